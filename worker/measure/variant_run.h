#pragma once

#include "common/stats/statistics.h"
#include "worker/measure/output_checker.h"
#include "worker/measure/poison_leaks.h"

namespace ksweep {

// Validates and times one variant, and collects its evidence. Every run starts from reset buffers and ends with their
// inspection, so whatever is found is this variant's doing. After a failure nothing more runs.
class VariantRun {
 public:
  VariantRun(HeatHost& host, const HeatJob& job, std::uint32_t variant, std::vector<std::size_t> buffers,
             Workspace& workspace, OutputChecker& checker);

  std::uint32_t variant() const { return variant_; }
  std::size_t steps() const { return evidence_.variant.executable.steps.size(); }
  const std::optional<Failure>& failure() const { return evidence_.failure; }
  bool alive() const { return !evidence_.failure; }
  // Whether it is the baseline, and there is no oracle or check.
  bool is_reference() const { return job_.reference == ReferenceKind::baseline && job_.baseline == variant_; }
  // Whether it has failed by an error that rounding explains, and its later errors are still to be measured.
  bool needs_tolerance() const { return rounding_.has_value(); }
  // Whether a call changes what the next one starts from.
  bool has_state() const { return has_state_; }
  // Of the current inputs.
  const Digest& output_sha256() const { return output_sha256_; }
  const std::vector<OutputFigures>& outputs() const { return outputs_; }
  // The name of the first output that has other bits there; one must.
  const std::string& output_differing_from(const std::vector<OutputFigures>& others) const;

  // Where there is no oracle, gives the checker its answers, from an instance that has seen no other inputs.
  void serve_as_reference();
  // As OutputChecker::AskBaseline.
  std::optional<Outputs> answer();
  // One checked call.
  void validate(Phase phase);
  // More checked calls, for faults that come and go. Only a failure is recorded.
  void repeat();
  // If the job asks for it, after the first checked calls.
  void sanitize(const std::string& device_uuid);
  // Checked calls on several OpenMP threads, if it uses any. The host has that many cores.
  void try_other_threads(std::uint32_t cores);
  // A call whose inputs differ from those of the call before it, over that call's outputs.
  void try_change(InputChange& change);
  // A call on the workspace's inputs, whose failure is a warning. Returns whether there was none.
  bool try_other_inputs(std::string occasion, const std::function<std::optional<std::string>()>& mismatch);
  // Timed batches, and then the change's two calls. Nothing if it failed.
  std::optional<NewInputsVisit> visit_new_inputs(const Batches& batches, Replica replica, double expected_seconds,
                                                 InputChange& change);
  // Timed batches and their check. Nothing if it failed.
  std::optional<Visit> visit(const Batches& batches, Replica replica, double expected_seconds, bool control = false);
  // Batches whose outputs do not count. Nothing if it failed.
  std::optional<std::vector<double>> run_unchecked(const Batches& batches, double expected_seconds = 0);
  bool was_reset() const;
  bool runs_in_python() const { return evidence_.variant.executable.runs_in_python(); }
  // The time that the host's clock has seen the last visit take, beyond its warm-up and the times that it reported.
  double unreported_us() const { return unreported_us_; }
  // Keeps the failure that takes precedence.
  void fail(Status status, std::string reason, Digest log = {});
  // Keeps the first of each kind that is about the kernel, or fails it for that under `strict`.
  void warn(Warning warning);
  void note(Variation variation) { evidence_.variations.push_back(variation); }

  // Adds the step to the reason why a variant of several steps failed. It runs the variant again, so it comes last.
  void name_failed_step();
  VariantEvidence finish();

 private:
  enum class Instance : std::uint8_t { main, second_replica, first_control, second_control, reference, temporary };

  static Instance instance_for(Replica replica, bool control);
  std::optional<std::vector<double>> run(Instance instance, FillPattern pattern, const Batches& batches,
                                         double timeout_seconds, const LaterCalls& later = {});
  std::optional<std::vector<double>> run_changed(Instance tested, Instance fresh, const Batches& batches,
                                                 InputChange& change, double timeout_seconds);
  bool has_large_outputs() const;
  void compare_with_fresh(const std::vector<Pages>& outputs);
  void sanitize_in_interpreter(bool is_right);
  void call_on_threads(std::uint32_t threads);
  // Turns the failure that the variant has just had into a warning.
  void demote_to_warning(WarningKind kind);
  void fail_for(const CheckResult& checked);
  Check inspect_memory();
  Check inspect_all();
  void confirm(const PoisonLeaks& leaks);
  void discard(Instance instance);

  HeatHost& host_;
  const HeatJob& job_;
  std::uint32_t variant_;
  std::vector<std::size_t> buffers_;
  Workspace& workspace_;
  OutputChecker& checker_;
  bool has_state_ = false;
  std::map<Instance, std::unique_ptr<Kernel>> instances_;
  std::string occasion_;     // opens the reason of a failure
  double call_seconds_ = 0;  // of its first call
  double unreported_us_ = 0;
  std::optional<std::string> rounding_;  // how rounding may have caused its failure
  double least_atol_ = 0;                // with which it would then pass
  Digest output_sha256_;
  std::vector<OutputFigures> outputs_;        // that have that hash
  std::optional<PoisonLeaks> leaks_;          // of the first call, where a `check` decides
  std::optional<FillPattern> fault_pattern_;  // of the last call that did not return, or that damaged memory
  std::string log_;
  VariantEvidence evidence_;
};

}  // namespace ksweep
