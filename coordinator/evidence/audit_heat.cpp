#include "coordinator/evidence/audit_heat.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "common/stats/statistics.h"

namespace ksweep {
namespace {

bool are_times(const std::vector<double>& samples) {
  return !samples.empty() && std::ranges::all_of(samples, [](double time) { return time > 0 && std::isfinite(time); });
}

class HeatAudit {
 public:
  HeatAudit(const HeatJob& job, const HeatEvidence& evidence, const Findings& findings)
      : job_(job), heat_(evidence), findings_(findings) {}

  bool run() {
    if (!findings_.require(heat_.statistics_version == kStatisticsVersion, FindingKind::unreadable,
                           "statistics version {} needs another release of ksweep", heat_.statistics_version)) {
      return false;
    }
    if (!findings_.require(heat_.checks_version <= kChecksVersion, FindingKind::unreadable,
                           "checks version {} needs a newer ksweep", heat_.checks_version)) {
      return false;
    }
    const auto same_launch = [](const VariantEvidence& ran, const HeatVariant& asked) {
      return ran.variant.executable == asked.executable && ran.variant.deterministic == asked.deterministic;
    };
    if (!findings_.require(std::ranges::equal(heat_.variants, job_.variants, same_launch), FindingKind::wrong_plan,
                           "it ran other objects or launches than were built for the plan")) {
      return false;
    }
    findings_.require(heat_.threads == job_.timing.threads, FindingKind::wrong_worker_count,
                      "it ran {} threads, and the plan has {}", heat_.threads, job_.timing.threads);
    bool any_passed = false;
    for (std::uint32_t i = 0; i < heat_.variants.size(); ++i) {
      if (!heat_.variants[i].failure) check_passing(i);
      any_passed |= !heat_.variants[i].failure;
    }
    const auto modes = job_.until == Stage::time ? job_.timing.modes : std::vector<Mode>();
    bool whole = !any_passed ||
                 findings_.require(std::ranges::equal(heat_.series, modes, {}, &Series::mode),
                                   FindingKind::missing_visit, "it was not timed in exactly the modes of the plan");
    for (const Series& series : heat_.series) whole &= check_series(series);
    return whole;
  }

 private:
  std::string name(std::uint32_t variant) const {
    const ExecutableStep* first = job_.variants.at(variant).executable.first_launch();
    return fmt::format("variant {} (`{}`)", variant, first != nullptr ? first->symbol : "");
  }

  // Of a variant that passed.
  void check_buffers(std::uint32_t variant, const Check& check, bool fresh, const std::string& where) const {
    const VariantEvidence& ran = heat_.variants[variant];
    std::uint64_t elements = 0;
    for (const Tensor& tensor : ran.variant.executable.tensors) elements += tensor.is_output() ? tensor.elements() : 0;
    findings_.require(check.guards_intact, FindingKind::failed_guard, "{} passed, but its guard bands were damaged",
                      where);
    findings_.require(check.inputs_intact, FindingKind::failed_guard, "{} passed, but its inputs were changed", where);
    findings_.require(check.matches_reference, FindingKind::failed_oracle, "{} passed, but did not match the reference",
                      where);
    findings_.require(check.elements == elements, FindingKind::wrong_oracle_size,
                      "{} had {} elements checked, and the outputs have {}", where, check.elements, elements);
    findings_.require(check.inputs_sha256 == (fresh ? heat_.fresh_inputs_sha256 : heat_.inputs_sha256),
                      FindingKind::mixed_inputs, "{} had other inputs than the heat", where);
    if (fresh || !ran.variant.deterministic) return;
    findings_.require(check.output_sha256 == combined_sha256(ran.outputs), FindingKind::changed_bits,
                      "{} gave other bits than its first call", where);
  }

  void check_passing(std::uint32_t variant) const {
    const VariantEvidence& ran = heat_.variants[variant];
    std::vector<Phase> phases = {Phase::first, Phase::second_pattern, Phase::after_timing, Phase::fresh_inputs};
    if (job_.until != Stage::time) std::erase(phases, Phase::after_timing);
    if (!findings_.require(std::ranges::equal(ran.validation_calls, phases, {}, &ValidationCall::phase),
                           FindingKind::missing_check, "{} passed without each of its checks, once", name(variant))) {
      return;
    }
    for (const auto& [phase, check] : ran.validation_calls) {
      check_buffers(variant, check, phase == Phase::fresh_inputs,
                    fmt::format("{} in the check `{}`", name(variant), name_of(phase)));
    }
    for (const Tensor& tensor : ran.variant.executable.tensors) {
      if (!tensor.is_output()) continue;
      const auto output = std::ranges::find(ran.outputs, tensor.name, &OutputFigures::name);
      const bool is_whole = output != ran.outputs.end() && output->elements == tensor.elements();
      if (!findings_.require(is_whole, FindingKind::wrong_oracle_size, "{} did not have all of `{}` checked",
                             name(variant), tensor.name))
        continue;
      findings_.require(job_.reference == ReferenceKind::check ||
                            (output->rtol == tensor.rtol && output->atol == tensor.atol.value_or(output->atol)),
                        FindingKind::wrong_plan, "{} had `{}` checked with another tolerance than the plan's",
                        name(variant), tensor.name);
    }
    if (job_.same_bits || job_.reference == ReferenceKind::baseline) check_against_baseline(variant);
    if (heat_.checks_version >= 2) check_variations(variant);
  }

  void check_variations(std::uint32_t variant) const {
    const VariantEvidence& ran = heat_.variants[variant];
    const std::vector<Tensor>& tensors = ran.variant.executable.tensors;
    for (const auto& [variation, allows] : {std::pair(Variation::few_elements, &Tensor::is_random),
                                            std::pair(Variation::other_magnitudes, &Tensor::is_random_float)}) {
      const auto is_varied = [&, allows = allows](const Tensor& tensor) {
        return (tensor.*allows)() && !is_only_a_source(job_, tensor);
      };
      findings_.require(std::ranges::none_of(tensors, is_varied) || std::ranges::count(ran.variations, variation) == 1,
                        FindingKind::missing_check, "{} passed without the check `{}`", name(variant),
                        name_of(variation));
    }
    findings_.require(!job_.strict || std::ranges::none_of(ran.warning_kinds, is_about_kernel),
                      FindingKind::failed_oracle, "{} passed a strict sweep with a warning about its values",
                      name(variant));
  }

  bool check_new_inputs(const Series& series) const {
    const auto is_sound = [&](const NewInputsVisit& visit) {
      return are_times({visit.batch_us, visit.repeated_us, visit.new_us});
    };
    if (!findings_.require(std::ranges::all_of(series.new_inputs, is_sound), FindingKind::bad_samples,
                           "{} has a call on new inputs without a time", name_of(series.mode)))
      return false;
    const RoundTable table(series, series.rounds);
    for (const std::uint32_t variant : std::span(series.variants).subspan(1)) {
      const bool is_due =
          heat_.checks_version >= 2 && series.has_baseline && needs_new_inputs(job_, series, table, variant);
      findings_.require(!is_due || on_new_inputs(series, variant, job_.timing.min_effect), FindingKind::missing_visit,
                        "{} was not timed on new inputs in {}", name(variant), name_of(series.mode));
    }
    return true;
  }

  void check_against_baseline(std::uint32_t variant) const {
    const VariantEvidence* baseline = job_.baseline ? &heat_.variants[*job_.baseline] : nullptr;
    if (baseline == nullptr || baseline->failure || baseline->validation_calls.empty()) {
      findings_.require(false, FindingKind::failed_oracle,
                        "{} passed, but the baseline that it is compared with did not", name(variant));
      return;
    }
    findings_.require(
        !job_.same_bits || combined_sha256(heat_.variants[variant].outputs) == combined_sha256(baseline->outputs),
        FindingKind::changed_bits, "{} passed `same_bits` without the baseline's bits", name(variant));
  }

  bool check_variants(const Series& series) const {
    bool whole = !series.variants.empty() && std::ranges::max(series.variants) < heat_.variants.size();
    for (std::uint32_t i = 0; i < heat_.variants.size(); ++i) {
      const auto times = std::ranges::count(series.variants, i);
      whole &= times == 1 || (times == 0 && heat_.variants[i].failure);
    }
    const bool has_baseline = job_.baseline && std::ranges::count(series.variants, *job_.baseline) > 0;
    whole = whole && series.has_baseline == has_baseline && (!has_baseline || series.variants[0] == job_.baseline);
    return findings_.require(whole, FindingKind::missing_visit,
                             "{} does not have each passing variant once, with the baseline first",
                             name_of(series.mode));
  }

  bool check_rounds(const Series& series) const {
    std::map<std::uint32_t, std::vector<Turn>> rounds;
    for (const Visit& visit : series.visits) rounds[visit.round].push_back({visit.variant, visit.control});
    bool whole = findings_.require(series.rounds > 0 && series.rounds <= series.cap, FindingKind::wrong_stop,
                                   "{} has {} rounds", name_of(series.mode), series.rounds);
    for (std::uint32_t round = 0; whole && round < series.rounds; ++round) {
      const std::vector<Turn> turns = std::move(rounds[round]);
      const std::vector<Turn> expected = turns_of_round(series, round);
      rounds.erase(round);
      for (const Turn& turn : expected) {
        const auto visits = std::ranges::count(turns, turn);
        whole &= findings_.require(visits == 1, visits == 0 ? FindingKind::missing_visit : FindingKind::duplicate_visit,
                                   "round {} of {} has {} visits of {}{}", round, name_of(series.mode), visits,
                                   turn.control ? "the control of " : "", name(turn.variant));
      }
      whole = whole && findings_.require(turns == expected, FindingKind::unbalanced_order,
                                         "round {} of {} is not in the balanced order", round, name_of(series.mode));
    }
    return whole &&
           findings_.require(rounds.empty(), FindingKind::duplicate_visit, "{} has visits beyond its last round",
                             name_of(series.mode)) &&
           findings_.require(std::ranges::is_sorted(series.visits, {}, &Visit::round), FindingKind::unbalanced_order,
                             "the rounds of {} are not in order", name_of(series.mode));
  }

  bool check_visit(const Series& series, const Visit& visit) const {
    const std::string where =
        fmt::format("{} in round {} of {}", name(visit.variant), visit.round, name_of(series.mode));
    const VariantEvidence& ran = heat_.variants[visit.variant];
    findings_.require(visit.threads == heat_.threads, FindingKind::worker_mismatch,
                      "{} ran {} threads, and the heat {}", where, visit.threads, heat_.threads);
    findings_.require(visit.build_key == ran.variant.build_key, FindingKind::wrong_toggle,
                      "{} ran another build than its own", where);
    if (!ran.failure) check_buffers(visit.variant, visit.check, /*fresh=*/false, where);
    findings_.require(!series.restored_before_each_batch || visit.calls == series.visits[0].calls,
                      FindingKind::bad_samples,
                      "{} has batches of another length than the others, though the kernels have state", where);
    return findings_.require(
        are_times(visit.samples_us) && visit.calls > 0 && visit.samples_us.size() == series.samples,
        FindingKind::bad_samples, "{} does not have {} positive samples", where, series.samples);
  }

  // Rounds that went on after a clear verdict, or ended before one, would void the stated error rate.
  void check_stop(const Series& series) const {
    const Timing& timing = job_.timing;
    std::size_t rounds = 1;
    while (rounds < series.rounds && !stop_after(series, rounds, timing, /*out_of_time=*/false)) ++rounds;
    findings_.require(
        rounds == series.rounds && stop_after(series, rounds, timing, series.stop == Stop::time_cap) == series.stop,
        FindingKind::wrong_stop, "{} stopped after {} rounds as `{}`, which is not what the stopping rule gives",
        name_of(series.mode), series.rounds, name_of(series.stop));
  }

  bool check_series(const Series& series) const {
    const Timing& timing = job_.timing;
    if (!check_variants(series)) return false;
    const bool as_planned = series.cache == timing.cache && series.counterparts == job_.counterparts &&
                            series.confidence == confidence_of(timing) &&
                            series.cap == round_cap(timing, series.variants.size()) &&
                            (timing.samples == 0 || series.samples == timing.samples);
    if (!findings_.require(as_planned, FindingKind::wrong_plan,
                           "{} has another cache, confidence, cap or number of samples than the plan",
                           name_of(series.mode)))
      return false;
    const auto& timer = series.timer;
    const bool has_control =
        timer && are_times(timer->empty_us) && are_times(timer->with_events_us) && are_times(timer->without_events_us);
    bool whole =
        findings_.require(is_by_events(series.mode) ? has_control : !timer, FindingKind::bad_samples,
                          "{} must have samples of the timers' cost exactly if it uses them", name_of(series.mode)) &&
        check_rounds(series);
    if (!whole) return false;
    for (const Visit& visit : series.visits) whole &= check_visit(series, visit);
    if (whole) check_stop(series);
    return whole && check_new_inputs(series);
  }

  const HeatJob& job_;
  const HeatEvidence& heat_;
  const Findings& findings_;
};

}  // namespace

bool audit_heat(const HeatJob& job, const HeatEvidence& evidence, const Findings& findings) {
  return HeatAudit(job, evidence, findings).run();
}

}  // namespace ksweep
