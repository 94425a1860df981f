#include "worker/measure/heat.h"

#include "common/base/text.h"
#include "worker/device/parallel.h"
#include "worker/measure/accuracy.h"
#include "worker/measure/magnitudes.h"
#include "worker/measure/rounds.h"
#include "worker/measure/second_attempt.h"

namespace ksweep {
namespace {

// The reference outputs for two draws, and for an oracle the widened tensors with their images.
double reference_bytes(const HeatJob& job) {
  double total = 0;
  for (const Tensor& tensor :
       job.reference_program ? job.reference_program->launch.tensors : job.variants.at(0).executable.tensors) {
    Tensor wide = tensor;
    wide.dtype = widened(tensor.dtype);
    const bool keeps_strides = job.reference_program && job.reference_program->object;
    const auto bytes = static_cast<double>(
        std::max(keeps_strides ? bytes_in(buffer_spec(wide, Target::example_of(TargetKind::cpu)).ranges) : 0,
                 wide.elements() * size_of(wide.dtype)));
    total += bytes * ((job.reference_program ? 2 : 0) + (tensor.is_output() ? 2 : 0));
  }
  return total;
}

bool has_python_calls(const HeatJob& job) {
  return std::ranges::any_of(job.variants, &Executable::runs_in_python, &HeatVariant::executable);
}

double needed_bytes(const HeatJob& job, const BufferPlan& plan) {
  return plan.bytes() * (has_python_calls(job) ? 2 : 1) + reference_bytes(job);
}

// Names a tensor that is mostly gaps which take memory, if there is one.
std::string hint_at_strides(const HeatJob& job) {
  constexpr std::size_t kMostly = 16;
  for (const Tensor& tensor : job.variants.at(0).executable.tensors) {
    const std::size_t bytes = bytes_in(buffer_spec(tensor, job.device.need.target).ranges);
    if (bytes > kPieceBytes && bytes / kMostly > tensor.elements() * size_of(tensor.dtype))
      return fmt::format("; here `{}` takes memory for all {} that its strides span", tensor.name,
                         format_bytes(static_cast<double>(bytes)));
  }
  return "";
}

class Heat {
 public:
  Heat(HeatHost& host, const HeatJob& job, const BufferPlan& plan, std::vector<std::vector<std::size_t>> buffers,
       const std::map<std::size_t, Failure>& refused, bool may_defer)
      : host_(host),
        job_(job),
        spare_bytes_(static_cast<double>(host.memory_limit()) - needed_bytes(job, plan)),
        evidence_{.statistics_version = kStatisticsVersion,
                  .device = job.device.description,
                  .threads = job.timing.threads,
                  .checks_version = kChecksVersion},
        workspace_(host, plan, {job.timing.threads, job.until == Stage::time, has_python_calls(job)}, may_defer),
        checker_(host, job, workspace_,
                 [this] { return live_baseline() != nullptr ? live_baseline()->answer() : std::nullopt; }) {
    runs_.reserve(buffers.size());
    for (std::uint32_t i = 0; i < buffers.size(); ++i)
      runs_.emplace_back(host, job, i, std::move(buffers[i]), workspace_, checker_);
    for (const auto& [variant, failure] : refused) runs_[variant].fail(failure.status, failure.reason);
  }

  std::vector<std::optional<Failure>> failures() const {
    std::vector<std::optional<Failure>> found(runs_.size());
    std::ranges::transform(runs_, found.begin(), &VariantRun::failure);
    return found;
  }

  const Workspace& workspace() const { return workspace_; }

  HeatEvidence run() {
    workspace_.device().identify(evidence_);
    try {
      evidence_.inputs_sha256 = validate_on(Draw::first, {Phase::first, Phase::second_pattern});
      for (VariantRun& run : runs_) run.sanitize(evidence_.device_uuid);
      for (VariantRun& run : runs_) run.try_other_threads(host_.cores());
      apply_baseline_rules();
      if (job_.until == Stage::time && any_alive()) time();
      if (any_alive() || std::ranges::any_of(runs_, &VariantRun::needs_tolerance))
        evidence_.fresh_inputs_sha256 = validate_on(Draw::fresh, {Phase::fresh_inputs});
      try_few_changed_elements();
      accuracy_.warn(runs_, live_baseline());
      std::ranges::move(checker_.warnings(), std::back_inserter(warnings_));
      host_.record_reference_uses(evidence_);
      workspace_.verify_inputs();
      try_other_magnitudes(job_, workspace_, checker_, runs_, spare_bytes_);
      workspace_.verify_inputs();
      apply_baseline_rules();
    } catch (const ReferenceFailure& failure) {
      fail_remaining(Status::not_run, failure.what(), failure.log());
    } catch (const InitError& error) {
      fail_remaining(Status::launch_error, error.what());
    }
    for (VariantRun& run : runs_) {
      run.name_failed_step();
      for (const Warning& warning : warnings_) run.warn(warning);
      evidence_.variants.push_back(run.finish());
    }
    return std::move(evidence_);
  }

 private:
  bool any_alive() const { return std::ranges::any_of(runs_, &VariantRun::alive); }
  VariantRun* live_baseline() {
    return job_.baseline && runs_[*job_.baseline].alive() ? &runs_[*job_.baseline] : nullptr;
  }

  void fail_remaining(Status status, const std::string& reason, Digest log = {}) {
    for (VariantRun& run : runs_) {
      if (run.alive()) run.fail(status, reason, log);
    }
  }

  // Validates every variant that has not failed on one draw of inputs, and returns the hash of those inputs.
  Digest validate_on(Draw draw, std::initializer_list<Phase> phases) {
    checker_.draw_inputs(draw);
    const bool baseline_is_reference = job_.reference == ReferenceKind::baseline;
    if (VariantRun* baseline = live_baseline(); baseline != nullptr && baseline_is_reference) {
      baseline->serve_as_reference();
      workspace_.verify_inputs();
    }
    const auto validate = [&](VariantRun& run) {
      if (draw == Draw::fresh && run.was_reset()) replay_first_inputs(run);
      for (const Phase phase : phases) run.validate(phase);
      if (draw == Draw::first) run.repeat();
      // The fresh inputs get one call, so here a kernel that undoes its change in the next call shows too.
      workspace_.verify_inputs();
    };
    // The baseline goes first: once it has failed, its answers must not count against the others.
    if (job_.baseline) validate(runs_[*job_.baseline]);
    if (baseline_is_reference && live_baseline() == nullptr) checker_.forget_outputs();
    for (VariantRun& run : runs_) {
      if (job_.baseline != run.variant()) validate(run);
    }
    apply_baseline_rules();
    if (job_.reference == ReferenceKind::oracle) accuracy_.add_draw(checker_.answers(), runs_);
    return checker_.inputs_sha256();
  }

  // Fresh inputs show a remembered answer only in an instance that has seen the first.
  void replay_first_inputs(VariantRun& run) {
    checker_.fill_inputs(Draw::first);
    run.run_unchecked({});
    checker_.fill_inputs(Draw::fresh);
  }

  // A kernel may remember by one input alone, or by a sum of its elements, so each input has a change of its own and
  // the last change is a swap. The interpreter's kernels have no memory but their tensors, and its calls are slow.
  void try_few_changed_elements() {
    constexpr std::size_t kMostGroups = 4;
    Variations& variations = checker_.variations();
    const std::vector<std::size_t>& inputs = variations.random_inputs();
    if (inputs.empty() || !any_alive()) return;
    const auto attempt = [&](Patches patches) {
      InputChange change(workspace_, std::move(patches), /*repeats_first=*/false);
      for (VariantRun& run : runs_) run.try_change(change);
    };
    const bool is_interpreted = job_.device.need.target.is_interpreter();
    std::vector<std::vector<std::size_t>> groups(is_interpreted ? 1 : std::min(inputs.size(), kMostGroups));
    for (std::size_t i = 0; i < inputs.size(); ++i) groups[i % groups.size()].push_back(inputs[i]);
    for (const auto& group : groups) attempt(variations.with_few_replaced(group));
    if (!is_interpreted) attempt(variations.with_two_swapped());
    for (VariantRun& run : runs_) run.note(Variation::few_elements);
    apply_baseline_rules();
  }

  void apply_baseline_rules() {
    if (job_.reference != ReferenceKind::baseline && !job_.same_bits) return;
    const VariantRun* baseline = live_baseline();
    if (baseline == nullptr) {
      fail_remaining(Status::not_run, fmt::format("the baseline failed, and {}",
                                                  job_.same_bits ? "`same_bits` needs its output"
                                                                 : "without an oracle it is the reference"));
      return;
    }
    for (VariantRun& run : runs_) {
      if (job_.same_bits && run.alive() && run.output_sha256() != baseline->output_sha256()) {
        run.fail(Status::wrong_output,
                 fmt::format("`{}` is within tolerance but does not have the baseline's bits, as `same_bits` asks",
                             run.output_differing_from(baseline->outputs())));
      }
    }
  }

  void time() {
    evidence_.cores = workspace_.device().cores();
    if (!evidence_.cores.empty() && evidence_.cores.size() < job_.timing.threads) {
      warnings_.push_back({WarningKind::too_few_cores, fmt::format("{} threads were timed on {}", job_.timing.threads,
                                                                   counted(evidence_.cores.size(), "core"))});
    }
    if (!workspace_.device().hold()) {
      warnings_.push_back(
          {WarningKind::timing_lock,
           "it was timed without the host's timing lock, so another ksweep may have been busy on the host"});
    }
    time_variants(host_, job_, runs_, workspace_, checker_.variations(), evidence_);
    workspace_.verify_inputs();
    for (VariantRun& run : runs_) run.validate(Phase::after_timing);
  }

  HeatHost& host_;
  const HeatJob& job_;
  double spare_bytes_;
  HeatEvidence evidence_;
  Workspace workspace_;
  OutputChecker checker_;
  Accuracy accuracy_;
  std::vector<VariantRun> runs_;
  std::vector<Warning> warnings_;
};

// On a GPU, scratch that does not fit fails its own variant, whether the device or the host is short. The least
// demanding come first.
std::map<std::size_t, Failure> without_room(const HeatJob& job, double limit) {
  std::map<std::size_t, Failure> refused;
  const Target& target = job.device.need.target;
  if (target.is_cpu() || target.is_interpreter()) return refused;
  std::multimap<double, std::size_t> by_size;
  for (std::size_t i = 0; i < job.variants.size(); ++i) {
    BufferPlan alone(target);
    alone.add(job.variants[i].executable.tensors);
    by_size.emplace(alone.bytes(), i);
  }
  if (by_size.begin()->first > limit) return refused;
  for (BufferPlan admitted(target); const auto& [bytes, variant] : by_size) {
    BufferPlan wider = admitted;
    wider.add(job.variants[variant].executable.tensors);
    if (wider.bytes() <= limit) {
      admitted = std::move(wider);
      continue;
    }
    refused[variant] = {Status::launch_error,
                        fmt::format("it is out of memory: its scratch{} needs {} on the host, which has {} for it "
                                    "(--memory-limit)",
                                    bytes > limit ? "" : ", with the other variants',", format_bytes(wider.bytes()),
                                    format_bytes(limit))};
  }
  return refused;
}

}  // namespace

HeatEvidence run_heat(HeatHost& host, const HeatJob& job) {
  BufferPlan plan(job.device.need.target);
  std::vector<std::vector<std::size_t>> buffers;
  buffers.reserve(job.variants.size());
  const auto limit = static_cast<double>(host.memory_limit());
  const auto refused = without_room(job, limit - reference_bytes(job));
  for (const HeatVariant& variant : job.variants)
    buffers.push_back(
        plan.add(refused.contains(buffers.size()) ? std::span<const Tensor>() : variant.executable.tensors));

  if (const double needed = needed_bytes(job, plan); needed > limit) {
    throw TooLarge(
        "the case is too large: its tensors and their references need {} of memory, and the worker's limit is {} "
        "(--memory-limit){}",
        format_bytes(needed), format_bytes(limit), hint_at_strides(job));
  }
  FirstAttempt first;
  {
    Heat heat(host, job, plan, buffers, refused, /*may_defer=*/!has_python_calls(job));
    try {
      HeatEvidence evidence = heat.run();
      if (!heat.workspace().has_lost_a_check() || job.variants.size() == 1) return evidence;
      for (const VariantEvidence& variant : evidence.variants) first.failures.push_back(variant.failure);
    } catch (const InputChanged& changed) {
      first = {heat.failures(), changed.what()};
    }
  }
  Heat heat(host, job, plan, buffers, refused, /*may_defer=*/false);
  HeatEvidence evidence = heat.run();
  add_first_attempt(job, first, heat.workspace().changed_large_inputs(), evidence);
  return evidence;
}

}  // namespace ksweep
