#pragma once

#include "common/statistics.h"
#include "worker/measure/referee.h"
#include "worker/measure/traces.h"

namespace ksweep {

// One entrant's way through a heat. Every run starts from reset buffers and ends with their inspection, so whatever is
// found is this entrant's doing. After a failure nothing more runs.
class Trial {
 public:
  Trial(const HeatJob& job, std::uint32_t entrant, std::vector<std::size_t> buffers, Workspace& workspace,
        Referee& referee);

  std::uint32_t entrant() const { return entrant_; }
  bool alive() const { return !evidence_.failure; }
  // Whether it is the baseline, and there is no oracle or check.
  bool is_reference() const { return job_.reference == Reference::baseline && job_.baseline == entrant_; }
  // Whether it has failed by an error that rounding explains, and its later errors are still to be measured.
  bool needs_tolerance() const { return rounding_.has_value(); }
  // Whether a call changes what the next one starts from.
  bool has_state() const { return has_state_; }
  // Of the current inputs.
  const Digest& output_sha256() const { return output_sha256_; }
  const std::vector<OutputFigures>& outputs() const { return outputs_; }
  // The name of the first output that has other bits there; one must.
  const std::string& output_differing_from(const std::vector<OutputFigures>& others) const;

  // Where there is no oracle, gives the referee its answers, from an instance that has seen no other inputs.
  void serve_as_reference();
  // As Referee::AskBaseline.
  std::optional<Outputs> answer();
  // One checked call.
  void screen(Phase phase);
  // More checked calls, for faults that come and go. Only a failure is recorded.
  void repeat();
  // Checked calls on several OpenMP threads, if it uses any. The host has that many cores.
  void try_other_threads(std::uint32_t cores);
  // A call whose inputs differ from those of the call before it, over that call's outputs.
  void try_change(InputChange& change);
  // A call on the workspace's inputs, whose failure is a warning. Returns whether there was none.
  bool try_other_inputs(std::string occasion, const std::function<std::optional<std::string>()>& objection);
  // Timed batches, and then the change's two calls. Nothing if it failed.
  std::optional<NewInputsVisit> visit_new_inputs(const Batches& batches, Twin twin, double expected_seconds,
                                                 InputChange& change);
  // Timed batches and their check. Nothing if it failed.
  std::optional<Visit> visit(const Batches& batches, Twin twin, double expected_seconds, bool control = false);
  // Batches whose outputs do not count. Nothing if it failed.
  std::optional<std::vector<double>> rehearse(const Batches& batches, double expected_seconds = 0);
  bool has_forgotten() const;
  // Keeps the failure that takes precedence.
  void fail(Status status, std::string reason, Digest log = {});
  // Keeps the first of each kind that is about the kernel, or fails it for that under `strict`.
  void warn(Warning warning);
  void note(Variation variation) { evidence_.variations.push_back(variation); }

  EntrantEvidence finish(Workbench& bench);

 private:
  enum class Instance : std::uint8_t { main, second_twin, first_control, second_control, reference, temporary };

  static Instance instance_for(Twin twin, bool control);
  std::optional<std::vector<double>> run(Instance instance, Paint paint, const Batches& batches, double timeout_seconds,
                                         const LaterCalls& later = {});
  std::optional<std::vector<double>> run_changed(Instance tested, Instance witness, const Batches& batches,
                                                 InputChange& change, double timeout_seconds);
  void hold_against_witness(const std::vector<Pages>& outputs);
  void call_on_threads(std::uint32_t threads);
  // Makes the failure that it has just had a warning.
  void excuse(WarningKind kind);
  void object(const Ruling& ruling);
  Check inspect_memory();
  Check inspect_all();
  void confirm(const Traces& traces);
  void discard(Instance instance);

  const HeatJob& job_;
  std::uint32_t entrant_;
  std::vector<std::size_t> buffers_;
  Workspace& workspace_;
  Referee& referee_;
  bool has_state_ = false;
  std::map<Instance, std::unique_ptr<Kernel>> instances_;
  std::string occasion_;                 // opens the reason of a failure
  double call_seconds_ = 0;              // of its first call
  std::optional<std::string> rounding_;  // how rounding may have caused its failure
  double least_atol_ = 0;                // with which it would then pass
  Digest output_sha256_;
  std::vector<OutputFigures> outputs_;  // that have that hash
  std::optional<Traces> traces_;        // of the first call, where a `check` judges
  std::string log_;
  EntrantEvidence evidence_;
};

}  // namespace ksweep
