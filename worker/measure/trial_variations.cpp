// The calls of a trial under other conditions than the case states: more threads, and changed or rescaled inputs.
#include <algorithm>
#include <cstring>

#include "common/process.h"
#include "common/statistics.h"
#include "worker/measure/trial.h"

namespace ksweep {

void Trial::call_on_threads(std::uint32_t threads) {
  constexpr int kMostCalls = 20;
  constexpr double kMostSeconds = 0.1;
  // The threads meet only once all of them are awake, so some calls come before the one that is checked.
  constexpr double kWarmupMs = 0.2;
  occasion_ = fmt::format("on {} OpenMP threads, ", threads);
  instances_[Instance::temporary] =
      workspace_.device().load_on_threads(evidence_.entrant.descriptor, buffers_, threads);
  const auto start = Clock::now();
  for (int call = 0; call < kMostCalls && (call < 3 || seconds_since(start) < kMostSeconds); ++call) {
    if (run(Instance::temporary, Paint::nan, {.warmup_ms = kWarmupMs}, patience_for(call_seconds_, job_)))
      inspect_memory();
    // Its scratch may rightly be sized for the threads that the spec states.
    if (!alive()) return excuse(WarningKind::other_threads);
    const Ruling& ruling = referee_.rule();
    if (!ruling.objection) continue;
    if (!is_reference()) return object(ruling);
    return warn({WarningKind::other_threads, occasion_ + "it differs from its own first answer: " + *ruling.objection});
  }
}

void Trial::try_other_threads(std::uint32_t cores) {
  const auto main = instances_.find(Instance::main);
  if (!alive() || main == instances_.end() || !main->second->uses_openmp()) return;
  note(Variation::other_threads);
  // As many as can run at once, for races, and a number that divides few sizes.
  const std::uint32_t most = std::clamp(cores, 2U, 8U);
  for (const std::uint32_t threads : {most, most == 3 ? 5U : 3U}) {
    if (alive()) call_on_threads(threads);
  }
  instances_.erase(Instance::temporary);
}

// No reference is needed for the changed inputs: the witness, another instance that has not seen the inputs from before
// the change, must give the same outputs over poisoned ones.
std::optional<std::vector<double>> Trial::run_changed(Instance tested, Instance witness, const Batches& batches,
                                                      InputChange& change, double timeout_seconds) {
  auto times = run(tested, Paint::nan, batches, timeout_seconds, change.calls());
  if (!times) return std::nullopt;
  const Patched patched(workspace_, change.patches());
  inspect_memory();
  if (!alive()) return std::nullopt;
  if (!evidence_.entrant.deterministic && job_.reference == Reference::check) {
    if (const auto refusal = referee_.ask_check()) fail(Status::wrong_output, occasion_ + *refusal);
  } else {
    std::vector<Pages> outputs;
    for (const std::size_t buffer : workspace_.outputs())
      outputs.push_back(Pages::copy_of(workspace_.read(buffer).bytes()));
    if (run(witness, Paint::nan, {}, job_.timeout_seconds)) inspect_memory();
    if (alive()) hold_against_witness(outputs);
  }
  return alive() ? times : std::nullopt;
}

void Trial::hold_against_witness(const std::vector<Pages>& outputs) {
  // Both sides have their errors.
  constexpr double kWider = 4;
  if (std::ranges::count(evidence_.warning_kinds, WarningKind::unstable_reference) > 0) return;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Dense witnessed = workspace_.read(workspace_.outputs()[i]);
    if (std::memcmp(witnessed.bytes().data(), outputs[i].data(), outputs[i].bytes().size()) == 0) continue;
    Tensor tensor = workspace_.images()[workspace_.outputs()[i]].tensor();
    tensor.rtol = evidence_.entrant.deterministic ? 0 : kWider * tensor.rtol;
    if (evidence_.entrant.deterministic) tensor.atol = 0;
    Expected expected(tensor, widen(tensor.dtype, witnessed.bytes()));
    for (std::size_t row = 0; row < expected.rows() && !evidence_.entrant.deterministic; ++row)
      expected.raise_atol(row, kWider * outputs_.at(i).atol);
    const Difference difference = expected.compare(outputs[i].bytes());
    if (difference.count == 0) continue;
    const bool is_near = is_float(tensor.dtype) && difference.max_abs_error <= outputs_.at(i).atol;
    return fail(is_near ? Status::nondeterministic : Status::wrong_output,
                fmt::format("{}its answer depends on its earlier calls or on what the outputs held: against a first "
                            "call on those inputs, {}",
                            occasion_, expected.describe(difference, outputs[i].bytes(), Paint::nan)));
  }
}

void Trial::try_change(InputChange& change) {
  if (!alive()) return;
  occasion_ = "on inputs that differ from the last call's in a few elements, ";
  run_changed(Instance::main, Instance::temporary, {}, change, 2 * job_.timeout_seconds);
  instances_.erase(Instance::temporary);
}

bool Trial::try_other_inputs(std::string occasion, const std::function<std::optional<std::string>()>& objection) {
  occasion_ = std::move(occasion);
  if (run(Instance::main, Paint::nan, {}, patience_for(call_seconds_, job_))) inspect_memory();
  if (const auto found = alive() ? objection() : std::nullopt) fail(Status::wrong_output, occasion_ + *found);
  if (alive()) return true;
  excuse(WarningKind::other_magnitudes);
  return false;
}

std::optional<NewInputsVisit> Trial::visit_new_inputs(const Batches& batches, Twin twin, double expected_seconds,
                                                      InputChange& change) {
  occasion_ = "while being timed on new inputs, ";
  const Twin other = twin == Twin::first ? Twin::second : Twin::first;
  const auto times = run_changed(instance_for(twin, false), instance_for(other, false), batches, change,
                                 3 * job_.timeout_seconds + expected_seconds);
  if (!times) return std::nullopt;
  return NewInputsVisit{.entrant = entrant_,
                        .batch_us = median({times->begin(), times->end() - 2}) / static_cast<double>(batches.calls),
                        .repeated_us = times->end()[-2],
                        .new_us = times->back()};
}

}  // namespace ksweep
