#include "worker/measure/rounds.h"

#include "worker/measure/outside_clock.h"

namespace ksweep {
namespace {

constexpr double kFirstWarmupMs = 1;
// A call this long is its own warm-up, and one sample of it is steady enough.
constexpr double kLongCallUs = 10'000;
constexpr double kShortCallUs = 500;
// A batch between two events waits whole in the device's queue, which has only so much room.
constexpr std::uint64_t kMostQueuedSteps = 4096;

struct BatchPlan {
  Batches batches;
  double call_us = 0;

  double expected_seconds() const {
    return batches.warmup_ms / 1e3 + call_us * static_cast<double>(batches.calls) * (batches.samples + 1) / 1e6;
  }
};

// Gives an instance the start that the first had in its calibration. False if the variant dropped out.
bool catch_up(VariantRun& run, const BatchPlan& plan, Replica replica, bool control) {
  const Batches batches{.calls = plan.batches.calls, .warmup_ms = kFirstWarmupMs};
  return run.visit(batches, replica, plan.expected_seconds(), control).has_value();
}

// Warms both replicas up, and finds how many calls fill a batch.
std::optional<BatchPlan> calibrate(VariantRun& run, const Timing& timing, Mode mode) {
  // Only the first call of a batch would find the cache cold.
  const bool single_calls = mode == Mode::e2e_latency || mode == Mode::gpu_latency || timing.cache == Cache::cold;
  BatchPlan plan{{.warmup_ms = kFirstWarmupMs, .mode = mode, .cache = timing.cache}};
  for (int attempt = 0; attempt < 8; ++attempt) {
    const auto visit = run.visit(plan.batches, Replica::first, plan.expected_seconds());
    if (!visit) return std::nullopt;
    plan.call_us = std::ranges::min(visit->samples_us);
    auto calls = static_cast<std::uint64_t>(std::ceil(timing.batch_ms * 1e3 / plan.call_us));
    if (is_by_events(mode)) calls = std::min(calls, std::max<std::uint64_t>(kMostQueuedSteps / run.steps(), 1));
    // A first sample that something interrupted must not pass for a slow kernel.
    const bool settled =
        attempt > 0 ? single_calls || calls <= 2 * plan.batches.calls : plan.call_us > 10 * kLongCallUs;
    plan.batches = {.calls = single_calls ? 1 : calls, .samples = 3, .mode = mode, .cache = timing.cache};
    if (settled) break;
  }
  if (!catch_up(run, plan, Replica::second, /*control=*/false)) return std::nullopt;
  plan.batches.warmup_ms = plan.call_us >= kLongCallUs && timing.warmup_ms <= kFirstWarmupMs ? 0 : timing.warmup_ms;
  return plan;
}

// A kernel with state finds its inputs restored only in a batch's first call; the later ones may sort what is sorted,
// or run into infinities. So all variants get batches of one length, and single calls if any of them runs at another
// speed in a batch than alone. False if a variant dropped out.
bool level_batches(std::vector<VariantRun>& runs, const Series& series, std::vector<BatchPlan>& plans) {
  constexpr double kSameSpeed = 1.2;
  const double clock_us = 0.1 + (series.timer ? 2 * median(series.timer->empty_us) : 0);
  std::uint64_t calls = UINT64_MAX;
  for (const std::uint32_t variant : series.variants) {
    BatchPlan& plan = plans[variant];
    calls = std::min(calls, plan.batches.calls);
    if (calls == 1) break;
    const auto alone = runs[variant].visit({.samples = 5, .warmup_ms = plan.batches.warmup_ms, .mode = series.mode},
                                           Replica::first, plan.expected_seconds());
    if (!alone) return false;
    const auto [least, most] = std::minmax({plan.call_us, std::ranges::min(alone->samples_us)});
    if (most > kSameSpeed * least + clock_us) calls = 1;
  }
  for (BatchPlan& plan : plans) plan.batches.calls = calls;
  return true;
}

// Times a batch by the host's clock, with and without events around it, in a balanced order. False if the variant
// dropped out.
bool measure_disturbance(VariantRun& run, const BatchPlan& plan, TimerControl& timer) {
  Batches batches = plan.batches;
  batches.mode = Mode::e2e_throughput;
  for (const bool with_events : {true, false, false, true}) {
    batches.idle_events = with_events;
    const auto samples = run.run_unchecked(batches, plan.expected_seconds());
    if (!samples) return false;
    std::ranges::copy(*samples, std::back_inserter(with_events ? timer.with_events_us : timer.without_events_us));
  }
  return true;
}

std::uint32_t samples_for(const Timing& timing, double longest_call_us) {
  if (timing.samples > 0) return timing.samples;
  if (longest_call_us < kShortCallUs) return 5;
  return longest_call_us < kLongCallUs ? 3 : 1;
}

// The variants whose speed on repeated inputs could decide something.
std::vector<std::uint32_t> to_confirm(const HeatJob& job, const Series& series) {
  std::vector<std::uint32_t> variants;
  const RoundTable table(series, series.rounds);
  for (const std::uint32_t variant : std::span(series.variants).subspan(1)) {
    if (series.has_baseline && needs_new_inputs(job, series, table, variant)) variants.push_back(variant);
  }
  return variants;
}

// Each round has inputs of its own. A few are enough for most variants; more are spent on those that may have a
// shortcut. False if a variant dropped out.
bool time_on_new_inputs(const HeatHost& host, const HeatJob& job, std::vector<VariantRun>& runs,
                        const std::vector<BatchPlan>& plans, Workspace& workspace, Variations& variations,
                        OutsideClock& clock, Series& series) {
  constexpr std::uint32_t kMostRounds = 32;
  std::vector<std::uint32_t> open = to_confirm(job, series);
  if (!open.empty()) workspace.verify_inputs();
  series.has_fixed_inputs = variations.random_inputs().empty();
  const RoundTable table(series, series.rounds);
  const Stopwatch watch(host);
  for (std::uint32_t round = 0; round < kMostRounds && !open.empty(); ++round) {
    std::optional<InputChange> change;
    std::vector<std::uint32_t> order = open;
    for (const std::uint32_t variant : open) {
      if (std::ranges::count(order, series.baseline_of(variant)) == 0)
        order.insert(order.begin(), series.baseline_of(variant));
    }
    if (round % 2 == 1) std::ranges::reverse(order);
    for (const std::uint32_t variant : order) {
      const BatchPlan& plan = plans[variant];
      // A short call teaches the processor its branches, which would serve the next kernel on the same inputs.
      if (!change || plan.call_us < kShortCallUs) {
        change.emplace(workspace, series.has_fixed_inputs ? variations.with_outputs_poisoned() : variations.redrawn(),
                       /*repeats_first=*/true);
      }
      auto visit =
          runs[variant].visit_new_inputs(plan.batches, replica_of_round(round), plan.expected_seconds(), *change);
      if (!visit) return false;
      clock.add(OutsideClock::Kind::new_inputs, runs[variant]);
      visit->round = round;
      series.new_inputs.push_back(*visit);
    }
    if (round + 1 < kFewestNewInputsPairs) continue;
    if (round + 1 >= 2 * kFewestNewInputsPairs && watch.seconds() > job.timing.max_seconds) break;
    std::erase_if(open, [&](std::uint32_t variant) {
      return !compare_with_baseline(series, table, variant, job.timing).new_inputs.value().is_suspect;
    });
  }
  return true;
}

bool are_times_true(std::vector<VariantRun>& runs, const std::vector<BatchPlan>& plans, OutsideClock& clock,
                    const Series& series, const Timing& timing) {
  for (const std::uint32_t variant : std::span(series.variants).subspan(1))
    clock.check(runs[variant], runs[series.baseline_of(variant)], plans[variant].batches, series, timing);
  return std::ranges::all_of(series.variants, [&](std::uint32_t variant) { return runs[variant].alive(); });
}

// Nothing if a variant dropped out.
std::optional<Series> run_series(const HeatHost& host, const HeatJob& job, std::vector<VariantRun>& runs,
                                 Workspace& workspace, Variations& variations, Mode mode) {
  const Timing& timing = job.timing;
  Series series{
      .mode = mode, .cache = timing.cache, .confidence = confidence_of(timing), .counterparts = job.counterparts};
  std::vector<BatchPlan> plans(runs.size());
  for (VariantRun& run : runs) {
    if (!run.alive()) continue;
    const auto plan = calibrate(run, timing, mode);
    if (!plan) return std::nullopt;
    plans[run.variant()] = *plan;
    const bool is_baseline = job.baseline == run.variant();
    series.variants.insert(is_baseline ? series.variants.begin() : series.variants.end(), run.variant());
    series.has_baseline |= is_baseline;
    series.restored_before_each_batch |= run.has_state();
  }
  const std::uint32_t controlled = series.variants.front();
  if (is_by_events(mode)) {
    auto empty = runs[controlled].run_unchecked({.calls = 0, .samples = 9, .mode = mode});
    if (!empty) return std::nullopt;
    series.timer = TimerControl{std::move(*empty)};
  }
  if (series.restored_before_each_batch && !level_batches(runs, series, plans)) return std::nullopt;
  for (const Replica replica : {Replica::first, Replica::second}) {
    if (!catch_up(runs[controlled], plans[controlled], replica, /*control=*/true)) return std::nullopt;
  }
  series.samples = samples_for(timing, std::ranges::max(plans, {}, &BatchPlan::call_us).call_us);
  for (BatchPlan& plan : plans) plan.batches.samples = series.samples;
  if (series.timer && !measure_disturbance(runs[controlled], plans[controlled], *series.timer)) return std::nullopt;
  series.cap = round_cap(timing, series.variants.size());

  OutsideClock clock;
  for (const Stopwatch watch(host);;) {
    for (const Turn& turn : turns_of_round(series, series.rounds)) {
      const BatchPlan& plan = plans[turn.variant];
      auto visit = runs[turn.variant].visit(plan.batches, replica_of_round(series.rounds), plan.expected_seconds(),
                                            turn.control);
      if (!visit) return std::nullopt;
      clock.add(OutsideClock::Kind::round, runs[turn.variant]);
      visit->round = series.rounds;
      series.visits.push_back(std::move(*visit));
    }
    ++series.rounds;
    if (const auto stop = stop_after(series, series.rounds, timing, watch.seconds() > timing.max_seconds)) {
      series.stop = *stop;
      if (!time_on_new_inputs(host, job, runs, plans, workspace, variations, clock, series)) return std::nullopt;
      if (job.strict && series.has_baseline && !are_times_true(runs, plans, clock, series, timing)) return std::nullopt;
      return series;
    }
  }
}

}  // namespace

void time_variants(const HeatHost& host, const HeatJob& job, std::vector<VariantRun>& runs, Workspace& workspace,
                   Variations& variations, HeatEvidence& evidence) {
  while (evidence.series.size() < job.timing.modes.size() && std::ranges::any_of(runs, &VariantRun::alive)) {
    if (auto series = run_series(host, job, runs, workspace, variations, job.timing.modes[evidence.series.size()])) {
      evidence.series.push_back(std::move(*series));
    } else {
      evidence.series.clear();
      ++evidence.restarts;
    }
  }
}

}  // namespace ksweep
