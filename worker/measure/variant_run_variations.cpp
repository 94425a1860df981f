// The calls of a variant under other conditions than the case states: more threads, and changed or rescaled inputs.
#include "worker/device/parallel.h"
#include "worker/measure/variant_run.h"

namespace ksweep {

void VariantRun::call_on_threads(std::uint32_t threads) {
  constexpr int kMostCalls = 20;
  constexpr double kMostSeconds = 0.1;
  // The threads meet only once all of them are awake, so some calls come before the one that is checked.
  constexpr double kWarmupMs = 0.2;
  occasion_ = fmt::format("on {} OpenMP threads, ", threads);
  instances_[Instance::temporary] =
      workspace_.device().load_on_threads(evidence_.variant.executable, buffers_, threads);
  const Stopwatch watch(host_);
  for (int call = 0; call < kMostCalls && (call < 3 || watch.seconds() < kMostSeconds); ++call) {
    if (run(Instance::temporary, FillPattern::nan, {.warmup_ms = kWarmupMs},
            patience_for(call_seconds_, job_.timeout_seconds)))
      inspect_memory();
    // Its scratch may rightly be sized for the threads that the spec states.
    if (!alive()) return demote_to_warning(WarningKind::other_threads);
    const CheckResult& checked = checker_.check();
    if (!checked.mismatch) continue;
    if (!is_reference()) return fail_for(checked);
    return warn({WarningKind::other_threads, occasion_ + "it differs from its own first answer: " + *checked.mismatch});
  }
}

void VariantRun::try_other_threads(std::uint32_t cores) {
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

// No reference is needed for the changed inputs: another instance, which has not seen the inputs from before
// the change, must give the same outputs over poisoned ones.
std::optional<std::vector<double>> VariantRun::run_changed(Instance tested, Instance fresh, const Batches& batches,
                                                           InputChange& change, double timeout_seconds) {
  const auto run_fresh = [&] {
    if (run(fresh, FillPattern::nan, {}, job_.timeout_seconds)) inspect_memory();
    return alive();
  };
  // Large outputs that must have the same bits are first compared by their fingerprints, which takes no copy. If those
  // differ, the calls are made again to say how.
  bool have_differed = false;
  for (bool by_fingerprints = evidence_.variant.deterministic && has_large_outputs();; by_fingerprints = false) {
    auto times = run(tested, FillPattern::nan, batches, timeout_seconds, change.calls());
    if (!times) return std::nullopt;
    const double unreported_us = unreported_us_;
    const Patched patched(workspace_, change.patches());
    inspect_memory();
    if (!alive()) return std::nullopt;
    if (by_fingerprints) {
      const std::vector<std::uint64_t> before = workspace_.output_fingerprints();
      have_differed = run_fresh() && workspace_.output_fingerprints() != before;
      if (have_differed) continue;
    } else if (!evidence_.variant.deterministic && job_.reference == ReferenceKind::check) {
      if (const auto refusal = checker_.ask_check()) fail(Status::wrong_output, occasion_ + *refusal);
    } else {
      std::vector<Pages> outputs;
      for (const std::size_t buffer : workspace_.outputs())
        outputs.push_back(Pages::copy_of(workspace_.read(buffer).bytes()));
      if (run_fresh()) compare_with_fresh(outputs);
    }
    if (have_differed && alive())
      fail(Status::nondeterministic, occasion_ + "it gave other bits than a first call on those inputs");
    unreported_us_ = unreported_us;
    return alive() ? times : std::nullopt;
  }
}

bool VariantRun::has_large_outputs() const {
  return std::ranges::any_of(workspace_.outputs(), [&](std::size_t buffer) {
    return workspace_.images()[buffer].spec().data_bytes > kPieceBytes;
  });
}

void VariantRun::compare_with_fresh(const std::vector<Pages>& outputs) {
  // Both sides have their errors.
  constexpr double kWider = 4;
  if (std::ranges::count(evidence_.warning_kinds, WarningKind::unstable_reference) > 0) return;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Dense of_fresh = workspace_.read(workspace_.outputs()[i]);
    if (equal_bytes(of_fresh.bytes(), outputs[i].data())) continue;
    Tensor tensor = workspace_.images()[workspace_.outputs()[i]].tensor();
    tensor.rtol = evidence_.variant.deterministic ? 0 : kWider * tensor.rtol;
    if (evidence_.variant.deterministic) tensor.atol = 0;
    Expected expected(tensor, widen(tensor.dtype, of_fresh.bytes()));
    for (std::size_t row = 0; row < expected.rows() && !evidence_.variant.deterministic; ++row)
      expected.raise_atol(row, kWider * outputs_.at(i).atol);
    const Difference difference = expected.compare(outputs[i].bytes());
    if (difference.count == 0) continue;
    const bool is_near = is_float(tensor.dtype) && difference.max_abs_error <= outputs_.at(i).atol;
    return fail(is_near ? Status::nondeterministic : Status::wrong_output,
                fmt::format("{}its answer depends on its earlier calls or on what the outputs held: against a first "
                            "call on those inputs, {}",
                            occasion_, expected.describe(difference, outputs[i].bytes(), FillPattern::nan)));
  }
}

void VariantRun::try_change(InputChange& change) {
  if (!alive()) return;
  occasion_ = "on inputs that differ from the last call's in a few elements, ";
  run_changed(Instance::main, Instance::temporary, {}, change, 2 * job_.timeout_seconds);
  instances_.erase(Instance::temporary);
}

bool VariantRun::try_other_inputs(std::string occasion, const std::function<std::optional<std::string>()>& mismatch) {
  occasion_ = std::move(occasion);
  if (run(Instance::main, FillPattern::nan, {}, patience_for(call_seconds_, job_.timeout_seconds))) inspect_memory();
  if (const auto found = alive() ? mismatch() : std::nullopt) fail(Status::wrong_output, occasion_ + *found);
  if (alive()) return true;
  demote_to_warning(WarningKind::other_magnitudes);
  return false;
}

std::optional<NewInputsVisit> VariantRun::visit_new_inputs(const Batches& batches, Replica replica,
                                                           double expected_seconds, InputChange& change) {
  occasion_ = "while being timed on new inputs, ";
  const Replica other = replica == Replica::first ? Replica::second : Replica::first;
  const auto times = run_changed(instance_for(replica, false), instance_for(other, false), batches, change,
                                 3 * job_.timeout_seconds + expected_seconds);
  if (!times) return std::nullopt;
  return NewInputsVisit{.variant = variant_,
                        .batch_us = median({times->begin(), times->end() - 2}) / static_cast<double>(batches.calls),
                        .repeated_us = times->end()[-2],
                        .new_us = times->back()};
}

}  // namespace ksweep
