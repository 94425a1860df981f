#include "worker/measure/race.h"

#include <algorithm>
#include <cmath>

#include "common/process.h"
#include "common/statistics.h"

namespace ksweep {
namespace {

constexpr double kFirstWarmupMs = 1;
// A call this long is its own warm-up, and one sample of it is steady enough.
constexpr double kLongCallUs = 10'000;
constexpr double kShortCallUs = 500;

struct Pace {
  Batches batches;
  double call_us = 0;

  double expected_seconds() const {
    return batches.warmup_ms / 1e3 + call_us * static_cast<double>(batches.calls) * (batches.samples + 1) / 1e6;
  }
};

// Gives an instance the start that the first had in its calibration. False if the trial dropped out.
bool catch_up(Trial& trial, const Pace& pace, Twin twin, bool control) {
  const Batches batches{.calls = pace.batches.calls, .warmup_ms = kFirstWarmupMs};
  return trial.visit(batches, twin, pace.expected_seconds(), control).has_value();
}

// Warms both twins up, and finds how many calls fill a batch.
std::optional<Pace> calibrate(Trial& trial, const Timing& timing, Mode mode) {
  // Only the first call of a batch would find the cache cold.
  const bool single_calls = mode == Mode::e2e_latency || mode == Mode::gpu_latency || timing.cache == Cache::cold;
  Pace pace{{.warmup_ms = kFirstWarmupMs, .mode = mode, .cache = timing.cache}};
  for (int attempt = 0; attempt < 8; ++attempt) {
    const auto visit = trial.visit(pace.batches, Twin::first, pace.expected_seconds());
    if (!visit) return std::nullopt;
    pace.call_us = std::ranges::min(visit->samples_us);
    const auto calls = static_cast<std::uint64_t>(std::ceil(timing.batch_ms * 1e3 / pace.call_us));
    // A first sample that something interrupted must not pass for a slow kernel.
    const bool settled =
        attempt > 0 ? single_calls || calls <= 2 * pace.batches.calls : pace.call_us > 10 * kLongCallUs;
    pace.batches = {.calls = single_calls ? 1 : calls, .samples = 3, .mode = mode, .cache = timing.cache};
    if (settled) break;
  }
  if (!catch_up(trial, pace, Twin::second, /*control=*/false)) return std::nullopt;
  pace.batches.warmup_ms = pace.call_us >= kLongCallUs && timing.warmup_ms <= kFirstWarmupMs ? 0 : timing.warmup_ms;
  return pace;
}

// A kernel with state finds its inputs restored only in a batch's first call; the later ones may sort what is sorted,
// or run into infinities. So all variants get batches of one length, and single calls if any of them runs at another
// speed in a batch than alone. False if a trial dropped out.
bool level_batches(std::vector<Trial>& trials, const Series& series, std::vector<Pace>& paces) {
  constexpr double kSameSpeed = 1.2;
  const double clock_us = 0.1 + (series.timer ? 2 * median(series.timer->empty_us) : 0);
  std::uint64_t calls = UINT64_MAX;
  for (const std::uint32_t entrant : series.entrants) {
    Pace& pace = paces[entrant];
    calls = std::min(calls, pace.batches.calls);
    if (calls == 1) break;
    const auto alone = trials[entrant].visit({.samples = 5, .warmup_ms = pace.batches.warmup_ms, .mode = series.mode},
                                             Twin::first, pace.expected_seconds());
    if (!alone) return false;
    const auto [least, most] = std::minmax({pace.call_us, std::ranges::min(alone->samples_us)});
    if (most > kSameSpeed * least + clock_us) calls = 1;
  }
  for (Pace& pace : paces) pace.batches.calls = calls;
  return true;
}

// Times a batch by the host's clock, with and without events around it, in a balanced order. False if the trial dropped
// out.
bool measure_disturbance(Trial& trial, const Pace& pace, TimerControl& timer) {
  Batches batches = pace.batches;
  batches.mode = Mode::e2e_throughput;
  for (const bool with_events : {true, false, false, true}) {
    batches.idle_events = with_events;
    const auto samples = trial.rehearse(batches, pace.expected_seconds());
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

// Those whose speed on repeated inputs could decide something.
std::vector<std::uint32_t> to_confirm(const HeatJob& job, const Series& series) {
  std::vector<std::uint32_t> entrants;
  const RoundTable table(series, series.rounds);
  for (const std::uint32_t entrant : std::span(series.entrants).subspan(1)) {
    if (series.has_baseline && needs_new_inputs(job, series, table, entrant)) entrants.push_back(entrant);
  }
  return entrants;
}

// Each round has inputs of its own. A few are enough for most entrants; more are spent on those that may have a
// shortcut. False if a trial dropped out.
bool time_on_new_inputs(const HeatJob& job, std::vector<Trial>& trials, const std::vector<Pace>& paces,
                        Workspace& workspace, Variations& variations, Series& series) {
  constexpr std::uint32_t kMostRounds = 32;
  std::vector<std::uint32_t> open = to_confirm(job, series);
  series.has_fixed_inputs = variations.random_inputs().empty();
  const RoundTable table(series, series.rounds);
  const auto start = Clock::now();
  for (std::uint32_t round = 0; round < kMostRounds && !open.empty(); ++round) {
    std::optional<InputChange> change;
    std::vector<std::uint32_t> order = open;
    order.insert(order.begin(), series.entrants[0]);
    if (round % 2 == 1) std::ranges::reverse(order);
    for (const std::uint32_t entrant : order) {
      const Pace& pace = paces[entrant];
      // A short call teaches the processor its branches, which would serve the next kernel on the same inputs.
      if (!change || pace.call_us < kShortCallUs) {
        change.emplace(workspace, series.has_fixed_inputs ? variations.with_outputs_poisoned() : variations.redrawn(),
                       /*repeats_first=*/true);
      }
      auto visit =
          trials[entrant].visit_new_inputs(pace.batches, twin_of_round(round), pace.expected_seconds(), *change);
      if (!visit) return false;
      visit->round = round;
      series.new_inputs.push_back(*visit);
    }
    if (round + 1 < kFewestNewInputsPairs) continue;
    if (round + 1 >= 2 * kFewestNewInputsPairs && seconds_since(start) > job.timing.max_seconds) break;
    std::erase_if(open, [&](std::uint32_t entrant) {
      return !compare_with_baseline(series, table, entrant, job.timing).new_inputs.value().is_suspect;
    });
  }
  return true;
}

// Nothing if a trial dropped out.
std::optional<Series> run_series(const HeatJob& job, std::vector<Trial>& trials, Workspace& workspace,
                                 Variations& variations, Mode mode) {
  const Timing& timing = job.timing;
  Series series{.mode = mode, .cache = timing.cache, .confidence = confidence_of(timing)};
  std::vector<Pace> paces(trials.size());
  for (Trial& trial : trials) {
    if (!trial.alive()) continue;
    const auto pace = calibrate(trial, timing, mode);
    if (!pace) return std::nullopt;
    paces[trial.entrant()] = *pace;
    const bool is_baseline = job.baseline == trial.entrant();
    series.entrants.insert(is_baseline ? series.entrants.begin() : series.entrants.end(), trial.entrant());
    series.has_baseline |= is_baseline;
    series.restored_before_each_batch |= trial.has_state();
  }
  const std::uint32_t controlled = series.entrants.front();
  if (is_by_events(mode)) {
    auto empty = trials[controlled].rehearse({.calls = 0, .samples = 9, .mode = mode});
    if (!empty) return std::nullopt;
    series.timer = TimerControl{std::move(*empty)};
  }
  if (series.restored_before_each_batch && !level_batches(trials, series, paces)) return std::nullopt;
  for (const Twin twin : {Twin::first, Twin::second}) {
    if (!catch_up(trials[controlled], paces[controlled], twin, /*control=*/true)) return std::nullopt;
  }
  series.samples = samples_for(timing, std::ranges::max(paces, {}, &Pace::call_us).call_us);
  for (Pace& pace : paces) pace.batches.samples = series.samples;
  if (series.timer && !measure_disturbance(trials[controlled], paces[controlled], *series.timer)) return std::nullopt;
  series.cap = round_cap(timing, series.entrants.size());

  for (const auto start = Clock::now();;) {
    for (const Turn& turn : turns_of_round(series, series.rounds)) {
      const Pace& pace = paces[turn.entrant];
      auto visit =
          trials[turn.entrant].visit(pace.batches, twin_of_round(series.rounds), pace.expected_seconds(), turn.control);
      if (!visit) return std::nullopt;
      visit->round = series.rounds;
      series.visits.push_back(std::move(*visit));
    }
    ++series.rounds;
    if (const auto stop = stop_after(series, series.rounds, timing, seconds_since(start) > timing.max_seconds)) {
      series.stop = *stop;
      if (!time_on_new_inputs(job, trials, paces, workspace, variations, series)) return std::nullopt;
      return series;
    }
  }
}

}  // namespace

void race(const HeatJob& job, std::vector<Trial>& trials, Workspace& workspace, Variations& variations,
          HeatEvidence& evidence) {
  while (evidence.series.size() < job.timing.modes.size() && std::ranges::any_of(trials, &Trial::alive)) {
    if (auto series = run_series(job, trials, workspace, variations, job.timing.modes[evidence.series.size()])) {
      evidence.series.push_back(std::move(*series));
    } else {
      evidence.series.clear();
      ++evidence.restarts;
    }
  }
}

}  // namespace ksweep
