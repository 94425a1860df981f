#pragma once

#include "worker/measure/inputs.h"
#include "worker/measure/native_oracle.h"
#include "worker/measure/rounding.h"
#include "worker/measure/weak_reference.h"

namespace ksweep {

struct CheckResult {
  std::vector<OutputFigures> outputs;
  Digest output_sha256;
  std::optional<std::string> mismatch;
  std::optional<std::string> rounding;  // how rounding alone may have caused the mismatch
};

// Owns the inputs of a heat and the right answers to them, and checks the outputs that are on the device.
class OutputChecker {
 public:
  // Runs the baseline on the workspace's inputs. Nothing if it fails, which then does not count against it.
  using AskBaseline = std::function<std::optional<Outputs>()>;

  OutputChecker(HeatHost& host, const HeatJob& job, Workspace& workspace, AskBaseline ask_baseline);

  // Fills the workspace with inputs and runs the oracle, if there is one. Throws InitError or ReferenceFailure.
  void draw_inputs(Draw draw);
  // Changes the inputs, and not what the outputs are held against.
  void fill_inputs(Draw draw);
  const Digest& inputs_sha256() const { return inputs_sha256_; }
  Variations& variations() { return variations_; }

  // Where there is no oracle: takes the outputs on the device as the right ones.
  void adopt_outputs();
  void forget_outputs();
  const Answers& answers() const { return answers_; }
  // Makes room for the answers to other inputs. Nothing can be checked after it.
  void drop_answer_values();

  // Checks the outputs on the device. Bits that were checked before cost only a fingerprint. Throws ReferenceFailure.
  const CheckResult& check();
  // Whether check() has had the bits that are on the device, since the last draw.
  bool has_seen_outputs() { return results_.contains(workspace_.output_fingerprints()); }
  // The least atol with which the outputs on the device would pass.
  double least_atol();

  // These are about whatever inputs the workspace has now. The first gives the reference's outputs for those inputs
  // with the patches, unless it fails on them, and leaves the outputs on the device as they are.
  std::optional<Outputs> ask_reference(Patches patches = {});
  std::optional<std::string> ask_check();

  std::vector<Warning> warnings() const;

 private:
  void expect(Outputs outputs);
  CheckResult check_new_bits(const std::vector<Dense>& outputs);
  void judge(const Expected& expected, std::span<const std::byte> dense, Difference difference, OutputFigures& figures,
             CheckResult& checked);

  HeatHost& host_;
  const HeatJob& job_;
  Workspace& workspace_;
  AskBaseline ask_baseline_;
  NativeOracle native_oracle_;
  Variations variations_;
  Draw draw_ = Draw::first;
  Digest inputs_sha256_;
  Answers answers_;
  std::map<std::string, double> oracle_rms_errors_;  // of those answers, in the tensors' own dtypes
  double oracle_seconds_ = 0;
  std::optional<Rounding> rounding_;  // of these answers, once an output has missed them
  WeakReferences weak_references_;
  bool changed_an_output_ = true;
  std::map<std::vector<std::uint64_t>, CheckResult> results_;
};

// How long a call may take on unusual inputs, where it may well never end, if an ordinary call takes that long.
double patience_for(double ordinary_seconds, double timeout_seconds);

}  // namespace ksweep
