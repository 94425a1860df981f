#pragma once

#include "worker/measure/compare.h"
#include "worker/measure/inputs.h"
#include "worker/measure/workspace.h"

namespace ksweep {

struct Ruling {
  std::vector<OutputFigures> outputs;
  Digest output_sha256;
  std::optional<std::string> objection;
};

// Owns the inputs of a heat and the right answers to them, and rules on the outputs that are on the device.
class Referee {
 public:
  Referee(Workbench& bench, const HeatJob& job, Workspace& workspace)
      : bench_(bench), job_(job), workspace_(workspace) {}

  // Fills the workspace with inputs and runs the oracle, if there is one. Throws InitError or JudgeFailure.
  void draw_inputs(Draw draw);
  // Changes the inputs, and not what the outputs are held against.
  void fill_inputs(Draw draw);
  const Digest& inputs_sha256() const { return inputs_sha256_; }

  // Where there is no oracle: takes the outputs on the device as the right ones.
  void adopt_outputs();
  void forget_outputs();

  // Bits that were ruled on before cost only a fingerprint. Throws JudgeFailure.
  const Ruling& rule();

  std::vector<std::string> warnings() const;

 private:
  void expect(std::size_t buffer, Pages values);
  Ruling rule_afresh(const std::vector<Dense>& outputs);

  Workbench& bench_;
  const HeatJob& job_;
  Workspace& workspace_;
  Draw draw_ = Draw::first;
  Digest inputs_sha256_;
  std::map<std::size_t, Expected> expected_;
  bool changed_an_output_ = true;
  std::map<std::vector<std::uint64_t>, Ruling> rulings_;
};

}  // namespace ksweep
