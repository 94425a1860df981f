#include "worker/measure/variant_run.h"

#include <numeric>

#include "common/base/text.h"
#include "worker/measure/failing_step.h"

namespace ksweep {
namespace {

std::string layout_hint(Status status, const Executable& executable) {
  const auto wide =
      std::ranges::find_if(executable.tensors, [](const Tensor& tensor) { return tensor.extent() > INT32_MAX; });
  if ((status == Status::crashed || status == Status::out_of_bounds) && wide != executable.tensors.end())
    return fmt::format(" (`{}` spans {} elements, so a 32-bit index may have overflowed)", wide->name, wide->extent());
  const auto shifted =
      std::ranges::find_if(executable.tensors, [](const Tensor& tensor) { return tensor.offset != 0; });
  if (status != Status::crashed || shifted == executable.tensors.end()) return "";
  return fmt::format(" (`{}` has an `offset`, so it may not be aligned as the kernel assumes)", shifted->name);
}

}  // namespace

VariantRun::VariantRun(HeatHost& host, const HeatJob& job, std::uint32_t variant, std::vector<std::size_t> buffers,
                       Workspace& workspace, OutputChecker& checker)
    : host_(host),
      job_(job),
      variant_(variant),
      buffers_(std::move(buffers)),
      workspace_(workspace),
      checker_(checker) {
  evidence_.variant = job.variants[variant];
  has_state_ = std::ranges::any_of(evidence_.variant.executable.tensors, is_restored);
}

void VariantRun::fail(Status status, std::string reason, Digest log) {
  // Another variant may have changed what this one computed from.
  if (status == Status::wrong_output || status == Status::nondeterministic) workspace_.verify_inputs();
  workspace_.distrust_outputs();  // a stray write may have reached what they are restored from
  if (!evidence_.failure || status < evidence_.failure->status) evidence_.failure = {status, std::move(reason), log};
}

void VariantRun::warn(Warning warning) {
  if (is_about_kernel(warning.kind)) {
    if (job_.strict) return fail(Status::wrong_output, std::move(warning.text));
    if (std::ranges::count(evidence_.warning_kinds, warning.kind) > 0) return;
  }
  evidence_.add(std::move(warning));
}

void VariantRun::demote_to_warning(WarningKind kind) {
  warn({kind, std::exchange(evidence_.failure, std::nullopt).value().reason});
}

std::optional<std::vector<double>> VariantRun::run(Instance instance, FillPattern pattern, const Batches& batches,
                                                   double timeout_seconds, const LaterCalls& later) {
  auto& kernel = instances_[instance];
  if (!kernel) kernel = workspace_.device().load(evidence_.variant.executable, buffers_);
  workspace_.reset(buffers_, pattern);
  const Stopwatch watch(host_);
  std::optional<std::vector<double>> samples;
  try {
    samples = kernel->run(batches, later, timeout_seconds);
    // The warm-up ends with a whole batch.
    const double warmup_us =
        batches.warmup_ms > 0 && !samples->empty() ? 1e3 * batches.warmup_ms + samples->front() : 0;
    unreported_us_ = 1e6 * watch.seconds() - warmup_us - std::accumulate(samples->begin(), samples->end(), 0.0);
    if (auto change = kernel->float_mode_change()) warn({WarningKind::float_mode, std::move(*change)});
  } catch (const KernelFailure& failure) {
    const std::string output = kernel->take_output();
    const auto lines = split(output, "\n");
    const bool has_last_words =
        failure.status() == Status::crashed && !lines.empty() && !evidence_.variant.executable.runs_in_python();
    fail(failure.status(),
         fmt::format("{}{}{}{}", occasion_, failure.what(), layout_hint(failure.status(), evidence_.variant.executable),
                     has_last_words ? " after printing: " + one_line(lines.back(), 200) : ""));
    log_ = output;
    fault_pattern_ = pattern;
    instances_.clear();
    workspace_.distrust();
  }
  evidence_.seconds += watch.seconds();
  return samples;
}

const std::string& VariantRun::output_differing_from(const std::vector<OutputFigures>& others) const {
  return std::ranges::mismatch(outputs_, others, {}, &OutputFigures::sha256, &OutputFigures::sha256).in1->name;
}

Check VariantRun::inspect_memory() {
  const Damage damage = workspace_.inspect(buffers_);
  if (damage.guards || damage.inputs) fault_pattern_ = workspace_.pattern();
  if (damage.guards) fail(Status::out_of_bounds, occasion_ + *damage.guards);
  if (damage.inputs) fail(Status::input_modified, occasion_ + *damage.inputs);
  return {.inputs_sha256 = damage.inputs ? workspace_.inputs_sha256(/*on_device=*/true) : checker_.inputs_sha256(),
          .guards_intact = !damage.guards,
          .inputs_intact = !damage.inputs};
}

void VariantRun::fail_for(const CheckResult& checked) {
  if (alive() && checked.rounding) {
    rounding_ = checked.rounding;
    least_atol_ = checker_.least_atol();
  }
  fail(Status::wrong_output, occasion_ + checked.mismatch.value());
}

Check VariantRun::inspect_all() {
  Check check = inspect_memory();
  const CheckResult& checked = checker_.check();
  check.output_sha256 = checked.output_sha256;
  for (const OutputFigures& output : checked.outputs) check.elements += output.elements;
  // The reference cannot be wrong by its own standard; it can only be inconsistent.
  check.matches_reference = is_reference() || !checked.mismatch;
  if (checked.mismatch && !is_reference()) fail_for(checked);
  if (checked.mismatch && is_reference() && !evidence_.variant.deterministic &&
      std::ranges::count(evidence_.warning_kinds, WarningKind::unstable_reference) == 0) {
    warn({WarningKind::unstable_reference,
          "it differs from its own first answer, so it needs an `oracle` or a `check`: " + *checked.mismatch});
  }

  if (!output_sha256_) {
    output_sha256_ = checked.output_sha256;
    outputs_ = checked.outputs;
  } else if (evidence_.variant.deterministic && checked.output_sha256 != output_sha256_) {
    fail(Status::nondeterministic,
         fmt::format(
             "{}the same inputs gave `{}` other bits than before{}", occasion_, output_differing_from(checked.outputs),
             checked.mismatch ? ": " + *checked.mismatch : "; if that is intended, say `deterministic: false`"));
  }
  return check;
}

void VariantRun::confirm(const PoisonLeaks& leaks) {
  if (const auto found = leaks.confirm(workspace_)) fail(Status::wrong_output, *found);
}

void VariantRun::serve_as_reference() {
  if (!alive()) return;
  const bool is_first = evidence_.validation_calls.empty();
  occasion_ = is_first ? "" : "on fresh inputs, ";
  output_sha256_ = {};
  if (!run(Instance::reference, FillPattern::nan, {}, job_.timeout_seconds)) return;
  checker_.adopt_outputs();
  inspect_all();
  if (is_first) {
    const PoisonLeaks leaks(workspace_);
    if (run(Instance::reference, FillPattern::high, {}, job_.timeout_seconds)) {
      inspect_memory();
      confirm(leaks);
    }
  }
  discard(Instance::reference);
}

std::optional<Outputs> VariantRun::answer() {
  if (!alive()) return std::nullopt;
  std::optional<Outputs> outputs;
  if (run(Instance::reference, workspace_.pattern(), {}, patience_for(call_seconds_, job_.timeout_seconds)))
    inspect_memory();
  if (alive()) outputs = workspace_.read_outputs();
  evidence_.failure.reset();
  instances_.erase(Instance::reference);
  return outputs;
}

void VariantRun::validate(Phase phase) {
  constexpr double kLingerMs = 10;
  constexpr std::array<std::pair<FillPattern, std::string_view>, 4> kPhases = {
      {{FillPattern::nan, ""},
       {FillPattern::high, "on a second call, with other poison and guard values, "},
       {FillPattern::nan, "after timing, "},
       {FillPattern::low, "on fresh inputs, "}}};
  if (needs_tolerance() && phase == Phase::fresh_inputs &&
      run(Instance::main, FillPattern::nan, {}, job_.timeout_seconds)) {
    inspect_memory();
    least_atol_ = std::max(least_atol_, checker_.least_atol());
  }
  // A second look at a kernel that is only wrong may find a fault that takes precedence.
  if (!alive() && (phase != Phase::second_pattern || !instances_.contains(Instance::main))) return;
  const auto [pattern, occasion] = kPhases[static_cast<std::size_t>(phase)];
  occasion_ = occasion;
  if (phase == Phase::fresh_inputs && !is_reference()) output_sha256_ = {};
  const Stopwatch watch(host_);
  if (!run(Instance::main, pattern, {.linger_ms = kLingerMs}, job_.timeout_seconds)) return;
  if (phase == Phase::first) call_seconds_ = watch.seconds();
  if (const auto leaks = std::exchange(leaks_, std::nullopt)) confirm(*leaks);
  evidence_.validation_calls.push_back({phase, inspect_all()});
  if (phase != Phase::first) return;
  evidence_.outputs = checker_.check().outputs;
  if (job_.reference == ReferenceKind::check) leaks_.emplace(workspace_);
}

void VariantRun::repeat() {
  constexpr int kMostCalls = 30;
  constexpr double kMostSeconds = 0.01;
  occasion_ = "on a later call, ";
  const Stopwatch watch(host_);
  for (int call = 0; call < kMostCalls && alive() && watch.seconds() < kMostSeconds; ++call) {
    if (run(Instance::main, FillPattern::high, {}, job_.timeout_seconds)) inspect_all();
  }
}

VariantRun::Instance VariantRun::instance_for(Replica replica, bool control) {
  if (control) return replica == Replica::first ? Instance::first_control : Instance::second_control;
  return replica == Replica::first ? Instance::main : Instance::second_replica;
}

std::optional<Visit> VariantRun::visit(const Batches& batches, Replica replica, double expected_seconds, bool control) {
  occasion_ = "while being timed, ";
  const Instance instance = instance_for(replica, control);
  auto samples = run(instance, FillPattern::nan, batches, job_.timeout_seconds + expected_seconds);
  if (!samples) return std::nullopt;
  std::optional<Conditions> conditions = workspace_.device().conditions();
  const double unreported_us = unreported_us_;
  // The outputs of a kernel without state are checked as the timed calls left them.
  if (has_state_ && batches.calls > 1) {
    inspect_memory();
    if (!alive() || !run(instance, FillPattern::nan, {}, job_.timeout_seconds)) return std::nullopt;
  }
  const Check check = inspect_all();
  if (!alive()) return std::nullopt;
  unreported_us_ = unreported_us;
  for (double& sample : *samples) sample /= static_cast<double>(batches.calls);
  return Visit{.variant = variant_,
               .control = control,
               .calls = batches.calls,
               .samples_us = std::move(*samples),
               .threads = job_.timing.threads,
               .build_key = evidence_.variant.build_key,
               .check = check,
               .conditions = std::move(conditions)};
}

std::optional<std::vector<double>> VariantRun::run_unchecked(const Batches& batches, double expected_seconds) {
  occasion_ = "on a later call, ";
  auto samples = run(Instance::main, FillPattern::nan, batches, job_.timeout_seconds + expected_seconds);
  if (samples) inspect_memory();
  return alive() ? samples : std::nullopt;
}

bool VariantRun::was_reset() const {
  const auto main = instances_.find(Instance::main);
  return alive() && main != instances_.end() && main->second->was_reset();
}

void VariantRun::discard(Instance instance) {
  const auto kernel = instances_.extract(instance);
  if (kernel && log_.empty()) log_ = kernel.mapped()->take_output();
}

void VariantRun::name_failed_step() {
  const Executable& executable = evidence_.variant.executable;
  if (alive() || executable.steps.size() < 2 || executable.runs_in_python()) return;
  Failure& failure = *evidence_.failure;
  if (failure.status == Status::wrong_output || failure.status == Status::nondeterministic) {
    failure.reason += "; " + describe_last_writers(executable, failure.reason);
  } else if (fault_pattern_) {
    const auto step =
        find_failing_step(executable, failure.status, {workspace_, buffers_, *fault_pattern_, job_.timeout_seconds});
    if (step) failure.reason = fmt::format("{}: {}", executable.name_of_step(*step), failure.reason);
  }
}

VariantEvidence VariantRun::finish() {
  if (rounding_ && evidence_.failure->status == Status::wrong_output) {
    evidence_.failure->reason +=
        fmt::format("; {}. The smallest tolerance that passes is {}", *rounding_,
                    format_tolerance(least_atol_, std::ranges::max(outputs_, {}, &OutputFigures::rtol).rtol));
  }
  if (instances_.contains(Instance::main) && alive()) log_.clear();
  discard(Instance::main);
  instances_.clear();
  evidence_.log = host_.store_log(log_);
  return std::move(evidence_);
}

}  // namespace ksweep
