#include "worker/measure/trial.h"

#include <algorithm>
#include <array>

#include "common/process.h"
#include "common/text.h"

namespace ksweep {
namespace {

std::string alignment_hint(Status status, const Launch& launch) {
  const auto shifted = std::ranges::find_if(launch.tensors, [](const Tensor& tensor) { return tensor.offset != 0; });
  if (status != Status::crashed || shifted == launch.tensors.end()) return "";
  return fmt::format(" (`{}` has an `offset`, so it may not be aligned as the kernel assumes)", shifted->name);
}

}  // namespace

Trial::Trial(const HeatJob& job, std::uint32_t entrant, std::vector<std::size_t> buffers, Workspace& workspace,
             Referee& referee)
    : job_(job), entrant_(entrant), buffers_(std::move(buffers)), workspace_(workspace), referee_(referee) {
  evidence_.entrant = job.entrants[entrant];
  has_state_ = std::ranges::any_of(evidence_.entrant.descriptor.launch.tensors,
                                   [](const Tensor& tensor) { return Image::spec_for(tensor).restored; });
}

void Trial::fail(Status status, std::string reason, Digest log) {
  if (!evidence_.failure || status < evidence_.failure->status) evidence_.failure = {status, std::move(reason), log};
}

void Trial::warn(Warning warning) {
  if (is_about_kernel(warning.kind)) {
    if (job_.strict) return fail(Status::wrong_output, std::move(warning.text));
    if (std::ranges::count(evidence_.warning_kinds, warning.kind) > 0) return;
  }
  evidence_.add(std::move(warning));
}

void Trial::excuse(WarningKind kind) { warn({kind, std::exchange(evidence_.failure, std::nullopt).value().reason}); }

std::optional<std::vector<double>> Trial::run(Instance instance, Paint paint, const Batches& batches,
                                              double timeout_seconds, const LaterCalls& later) {
  auto& kernel = instances_[instance];
  if (!kernel) kernel = workspace_.device().load(evidence_.entrant.descriptor, buffers_);
  workspace_.reset(buffers_, paint);
  const auto start = Clock::now();
  std::optional<std::vector<double>> samples;
  try {
    samples = kernel->run(batches, later, timeout_seconds);
    if (auto change = kernel->float_mode_change()) warn({WarningKind::float_mode, std::move(*change)});
  } catch (const KernelFailure& failure) {
    const std::string output = kernel->take_output();
    const auto lines = split(output, "\n");
    const bool has_last_words = failure.status() == Status::crashed && !lines.empty();
    fail(failure.status(), fmt::format("{}{}{}{}", occasion_, failure.what(),
                                       alignment_hint(failure.status(), evidence_.entrant.descriptor.launch),
                                       has_last_words ? " after printing: " + one_line(lines.back(), 200) : ""));
    log_ = output;
    instances_.clear();
    workspace_.distrust();
  }
  evidence_.seconds += seconds_since(start);
  return samples;
}

const std::string& Trial::output_differing_from(const std::vector<OutputFigures>& others) const {
  return std::ranges::mismatch(outputs_, others, {}, &OutputFigures::sha256, &OutputFigures::sha256).in1->name;
}

Check Trial::inspect_memory() {
  const Damage damage = workspace_.inspect(buffers_);
  if (damage.guards) fail(Status::out_of_bounds, occasion_ + *damage.guards);
  if (damage.inputs) fail(Status::input_modified, occasion_ + *damage.inputs);
  return {.inputs_sha256 = damage.inputs ? workspace_.inputs_sha256(/*on_device=*/true) : referee_.inputs_sha256(),
          .guards_intact = !damage.guards,
          .inputs_intact = !damage.inputs};
}

void Trial::object(const Ruling& ruling) {
  if (alive() && ruling.rounding) {
    rounding_ = ruling.rounding;
    least_atol_ = referee_.least_atol();
  }
  fail(Status::wrong_output, occasion_ + ruling.objection.value());
}

Check Trial::inspect_all() {
  Check check = inspect_memory();
  const Ruling& ruling = referee_.rule();
  check.output_sha256 = ruling.output_sha256;
  for (const OutputFigures& output : ruling.outputs) check.elements += output.elements;
  // The reference cannot be wrong by its own standard; it can only be inconsistent.
  check.matches_reference = is_reference() || !ruling.objection;
  if (ruling.objection && !is_reference()) object(ruling);
  if (ruling.objection && is_reference() && !evidence_.entrant.deterministic &&
      std::ranges::count(evidence_.warning_kinds, WarningKind::unstable_reference) == 0) {
    warn({WarningKind::unstable_reference,
          "it differs from its own first answer, so it needs an `oracle` or a `check`: " + *ruling.objection});
  }

  if (!output_sha256_) {
    output_sha256_ = ruling.output_sha256;
    outputs_ = ruling.outputs;
  } else if (evidence_.entrant.deterministic && ruling.output_sha256 != output_sha256_) {
    fail(Status::nondeterministic,
         fmt::format(
             "{}the same inputs gave `{}` other bits than before{}", occasion_, output_differing_from(ruling.outputs),
             ruling.objection ? ": " + *ruling.objection : "; if that is intended, say `deterministic: false`"));
  }
  return check;
}

void Trial::confirm(const Traces& traces) {
  if (const auto found = traces.confirm(workspace_)) fail(Status::wrong_output, *found);
}

void Trial::serve_as_reference() {
  if (!alive()) return;
  const bool is_first = evidence_.screenings.empty();
  occasion_ = is_first ? "" : "on fresh inputs, ";
  output_sha256_ = {};
  if (!run(Instance::reference, Paint::nan, {}, job_.timeout_seconds)) return;
  referee_.adopt_outputs();
  inspect_all();
  if (is_first) {
    const Traces traces(workspace_);
    if (run(Instance::reference, Paint::high, {}, job_.timeout_seconds)) {
      inspect_memory();
      confirm(traces);
    }
  }
  discard(Instance::reference);
}

std::optional<Outputs> Trial::answer() {
  if (!alive()) return std::nullopt;
  std::optional<Outputs> outputs;
  if (run(Instance::reference, workspace_.paint(), {}, patience_for(call_seconds_, job_))) inspect_memory();
  if (alive()) outputs = workspace_.read_outputs();
  evidence_.failure.reset();
  instances_.erase(Instance::reference);
  return outputs;
}

void Trial::screen(Phase phase) {
  constexpr double kLingerMs = 10;
  constexpr std::array<std::pair<Paint, std::string_view>, 4> kPhases = {
      {{Paint::nan, ""},
       {Paint::high, "on a second call, with other poison and guard values, "},
       {Paint::nan, "after timing, "},
       {Paint::low, "on fresh inputs, "}}};
  if (needs_tolerance() && phase == Phase::fresh_inputs && run(Instance::main, Paint::nan, {}, job_.timeout_seconds)) {
    inspect_memory();
    least_atol_ = std::max(least_atol_, referee_.least_atol());
  }
  // A second look at a kernel that is only wrong may find a fault that takes precedence.
  if (!alive() && (phase != Phase::repainted || !instances_.contains(Instance::main))) return;
  const auto [paint, occasion] = kPhases[static_cast<std::size_t>(phase)];
  occasion_ = occasion;
  if (phase == Phase::fresh_inputs && !is_reference()) output_sha256_ = {};
  const auto start = Clock::now();
  if (!run(Instance::main, paint, {.linger_ms = kLingerMs}, job_.timeout_seconds)) return;
  if (phase == Phase::first) call_seconds_ = seconds_since(start);
  if (const auto traces = std::exchange(traces_, std::nullopt)) confirm(*traces);
  evidence_.screenings.push_back({phase, inspect_all()});
  if (phase != Phase::first) return;
  evidence_.outputs = referee_.rule().outputs;
  if (job_.reference == Reference::check) traces_.emplace(workspace_);
}

void Trial::repeat() {
  constexpr int kMostCalls = 30;
  constexpr double kMostSeconds = 0.01;
  occasion_ = "on a later call, ";
  const auto start = Clock::now();
  for (int call = 0; call < kMostCalls && alive() && seconds_since(start) < kMostSeconds; ++call) {
    if (run(Instance::main, Paint::high, {}, job_.timeout_seconds)) inspect_all();
  }
}

Trial::Instance Trial::instance_for(Twin twin, bool control) {
  if (control) return twin == Twin::first ? Instance::first_control : Instance::second_control;
  return twin == Twin::first ? Instance::main : Instance::second_twin;
}

std::optional<Visit> Trial::visit(const Batches& batches, Twin twin, double expected_seconds, bool control) {
  occasion_ = "while being timed, ";
  const Instance instance = instance_for(twin, control);
  auto samples = run(instance, Paint::nan, batches, job_.timeout_seconds + expected_seconds);
  if (!samples) return std::nullopt;
  std::optional<Conditions> conditions = workspace_.device().conditions();
  // The outputs of a kernel without state are checked as the timed calls left them.
  if (has_state_ && batches.calls > 1) {
    inspect_memory();
    if (!alive() || !run(instance, Paint::nan, {}, job_.timeout_seconds)) return std::nullopt;
  }
  const Check check = inspect_all();
  if (!alive()) return std::nullopt;
  for (double& sample : *samples) sample /= static_cast<double>(batches.calls);
  return Visit{.entrant = entrant_,
               .control = control,
               .calls = batches.calls,
               .samples_us = std::move(*samples),
               .threads = job_.timing.threads,
               .build_key = evidence_.entrant.build_key,
               .check = check,
               .conditions = std::move(conditions)};
}

std::optional<std::vector<double>> Trial::rehearse(const Batches& batches, double expected_seconds) {
  occasion_ = "on a later call, ";
  auto samples = run(Instance::main, Paint::nan, batches, job_.timeout_seconds + expected_seconds);
  if (samples) inspect_memory();
  return alive() ? samples : std::nullopt;
}

bool Trial::has_forgotten() const {
  const auto main = instances_.find(Instance::main);
  return alive() && main != instances_.end() && main->second->has_forgotten();
}

void Trial::discard(Instance instance) {
  const auto kernel = instances_.extract(instance);
  if (kernel && log_.empty()) log_ = kernel.mapped()->take_output();
}

EntrantEvidence Trial::finish(Workbench& bench) {
  if (rounding_ && evidence_.failure->status == Status::wrong_output) {
    evidence_.failure->reason +=
        fmt::format("; {}. The smallest tolerance that passes is {}", *rounding_,
                    format_tolerance(least_atol_, std::ranges::max(outputs_, {}, &OutputFigures::rtol).rtol));
  }
  if (instances_.contains(Instance::main) && alive()) log_.clear();
  discard(Instance::main);
  instances_.clear();
  evidence_.log = bench.store_log(log_);
  return std::move(evidence_);
}

}  // namespace ksweep
