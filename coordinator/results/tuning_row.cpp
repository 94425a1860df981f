#include "coordinator/results/tuning_row.h"

#include <algorithm>
#include <cmath>

#include "coordinator/inventory/space.h"
#include "coordinator/strategy/next_work.h"
#include "coordinator/strategy/race.h"

namespace ksweep {
namespace {

// From 0; equal values share the mean of theirs.
std::vector<double> ranks_of(const std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  ranks.reserve(values.size());
  for (const double value : values) {
    const auto equal = std::ranges::equal_range(sorted, value);
    ranks.push_back(static_cast<double>(equal.begin() - sorted.begin()) + static_cast<double>(equal.size() - 1) / 2);
  }
  return ranks;
}

// Spearman's. Nothing if either side is all the same.
std::optional<double> rank_correlation(const std::vector<double>& first, const std::vector<double>& second) {
  const std::vector<double> a = ranks_of(first);
  const std::vector<double> b = ranks_of(second);
  const double mean = (static_cast<double>(a.size()) - 1) / 2;
  double both = 0;
  double of_a = 0;
  double of_b = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    both += (a[i] - mean) * (b[i] - mean);
    of_a += (a[i] - mean) * (a[i] - mean);
    of_b += (b[i] - mean) * (b[i] - mean);
  }
  return of_a * of_b > 0 ? std::optional(both / std::sqrt(of_a * of_b)) : std::nullopt;
}

std::vector<Resource> largest_resources(const Build& build) {
  std::vector<Resource> largest;
  for (const StepBuild& step : build.steps) keep_largest(largest, step.resources);
  return largest;
}

class TuningFigures {
 public:
  TuningFigures(const CaseFigures& figures, std::uint32_t race)
      : figures_(figures),
        results_(figures.results()),
        race_(race),
        tuning_(results_.planned().tuning ? &*results_.planned().tuning : nullptr),
        baseline_(results_.first_identical(results_.baseline())),
        winner_(winner_of(results_, race)) {
    for (std::uint32_t i = results_.declared(); i < results_.size(); ++i) {
      if (point(i).race == race) points_.push_back(i);
    }
    for (const Rank& rank : ranks(results_, race)) ranks_.emplace(rank.variant, rank);
    const auto& all = figures.comparisons();
    const auto found = std::ranges::find_if(all, [&](const CaseFigures::Compared& compared) {
      return !compared.is_to_previous && results_.first_identical(compared.variant) == winner_.value_or(baseline_);
    });
    if (found != all.end()) replay_ = &*found;
    settle_best();
  }

  TuningRow row() const {
    const Case& planned = results_.planned();
    TuningRow row{figures_.name(), device_of(results_.baseline())};
    if (results_.has_other_baseline()) row.baseline = results_.variant(results_.baseline()).name;
    std::set<std::uint32_t> measured;
    for (const std::uint32_t i : points_) {
      if (figures_.timed_run(i)) measured.insert(results_.first_identical(i));
      if (i != best_ && is_tied(i)) row.ties.push_back(results_.variant(i).name);
      row.points.push_back(point_row(i));
    }
    if (tuning_ != nullptr && best_ != planned.baseline && is_tied(planned.baseline))
      row.ties.push_back(planned.variants[planned.baseline].name);
    if (best_) {
      // The baseline has no gain on itself.
      const bool has_gain = replay_ != nullptr && results_.first_identical(*best_) != baseline_;
      const Comparison& gain = has_gain ? replay_->comparison : kNoGain;
      row.variant = results_.variant(*best_).name;
      row.ratio = gain.ratios.median;
      row.interval = gain.interval;
      row.verdict = gain.verdict;
    }
    row.measured = measured.size();
    row.best = best_params();
    row.mode = planned.timing.modes.at(0);
    row.candidates = row.space = row.tried = row.points.size();
    row.cost_model = cost_model();
    if (tuning_ != nullptr) {
      describe_space(row);
    } else {
      row.tuned_variant = results_.variant(results_.tuned_variant(race_)).name;
      row.autotuner = planned.autotuners[race_].kernel;
      row.key = planned.autotuners[race_].key;
    }
    return row;
  }

 private:
  static inline const Comparison kNoGain{.interval = Interval{1, 1}, .verdict = Verdict::identical};

  const Point& point(std::uint32_t i) const { return results_.point(i); }

  std::vector<Binding> params_of(std::uint32_t i) const {
    return tuning_ != nullptr ? values_of(tuning_->axes, point(i).number) : point(i).config;
  }

  void describe_space(TuningRow& row) const {
    row.method = tuning_->is_kept        ? TuningMethod::kept
                 : tuning_->searched > 0 ? TuningMethod::search
                                         : TuningMethod::list;
    row.candidates = tuning_->candidates;
    row.space = size_of(tuning_->axes);
    row.pruned =
        row.candidates - std::min<std::uint64_t>(row.candidates, tuning_->is_kept ? tuning_->points.size() : row.tried);
  }

  bool is_kept() const { return tuning_ != nullptr && tuning_->is_kept; }

  // The first point whose executable is that of the result.
  std::optional<std::uint32_t> point_with(std::uint32_t launch) const {
    for (const std::uint32_t i : points_) {
      if (results_.first_identical(i) == launch) return i;
    }
    return std::nullopt;
  }

  // A point that stands in for the baseline is no better a reference than those that disagree with it.
  bool has_no_trusted_reference() const {
    const auto is_wrong = [&](std::uint32_t i) {
      return figures_.failure(i) && figures_.failure(i)->status == Status::wrong_output;
    };
    return results_.has_other_baseline() && !results_.planned().reference_program &&
           std::ranges::any_of(points_, is_wrong);
  }

  // Whether the baseline has just the space's first values, and `where` refuses those or the resources of its launches.
  bool is_baseline_refused() const {
    if (tuning_ == nullptr || tuning_->rules_version < 1 || results_.has_other_baseline()) return false;
    Space space(results_.planned());
    if (!is_same_point(space.baseline_values(), values_of(tuning_->axes, 0))) return false;
    const Build& build = results_.build(results_.baseline());
    const auto is_refused = [&](const StepBuild& step) { return space.check_resources(0, step).refusal.has_value(); };
    Problems ignored;
    bool is_admitted = true;
    ignored.attempt({}, [&] { is_admitted = space.admit(0).has_value(); });
    return !is_admitted || std::ranges::any_of(build.steps, is_refused);
  }

  // The baseline stays best if it is ahead of the winner, or is one of the points and as fast.
  void settle_best() {
    if (results_.record().failure || is_kept() || has_no_trusted_reference()) return;
    if (results_.tuned_variant(race_) != results_.planned().baseline && !point_with(baseline_))
      return settle_best_of_candidate();
    if (replay_ == nullptr) {
      if (baseline_ >= results_.declared() && ranks_.empty() && figures_.timed_run(baseline_)) best_ = baseline_;
      const auto has_shortcut = [&](std::uint32_t i) { return shortcut_of(results_, i).has_value(); };
      if (ranks_.empty() && figures_.timed_run(results_.planned().baseline) &&
          std::ranges::any_of(points_, has_shortcut))
        best_ = tuning_ != nullptr ? results_.planned().baseline : point_with(baseline_);
      return;
    }
    if (is_baseline_refused()) return settle_best_of_candidate();
    const auto& new_inputs = replay_->comparison.new_inputs;
    const Shortcut shortcut = new_inputs ? new_inputs->shortcut : Shortcut::none;
    const Verdict verdict = replay_->comparison.verdict;
    const double ratio = replay_->comparison.ratios.median;
    const auto baseline_point = point_with(baseline_);
    const bool is_ahead = verdict == Verdict::same ? !baseline_point : ratio < 1;
    if (winner_ && (shortcut == Shortcut::none ? is_ahead : shortcut == Shortcut::baseline && new_inputs->ratio < 1)) {
      best_ = point_with(*winner_);
    } else if (winner_ || ranks_.empty()) {
      best_ = baseline_point || tuning_ == nullptr ? baseline_point : results_.planned().baseline;
    }
    if (!best_) return;
    tied_ = {results_.first_identical(*best_)};
    if (!winner_ || shortcut != Shortcut::none || ratio > 1 + results_.planned().timing.min_effect) return;
    for (const std::uint32_t launch : tied_in_final(results_, *winner_, race_)) tied_.insert(launch);
    tied_.insert(*winner_);
    if (verdict != Verdict::faster) tied_.insert(baseline_);
  }

  // The autotuner of another variant than the baseline has a best config, however that compares with the baseline.
  void settle_best_of_candidate() {
    if (!winner_ || replay_ == nullptr) return;
    best_ = point_with(*winner_);
    tied_ = {*winner_};
    for (const std::uint32_t launch : tied_in_final(results_, *winner_, race_)) tied_.insert(launch);
  }

  bool is_tied(std::uint32_t i) const { return tied_.contains(results_.first_identical(i)); }

  // Whether the best of the earlier report is ok on the same device model, and has not regressed.
  bool is_kept_best_still_valid() const {
    const Case& planned = results_.planned();
    std::uint32_t best = planned.baseline;
    for (const std::uint64_t number : tuning_->points) {
      if (is_same_point(values_of(tuning_->axes, number), tuning_->best))
        best = std::ranges::find(planned.variants, point_name(tuning_->axes, number), &Variant::name) -
               planned.variants.begin();
    }
    const auto has_regressed = [&](const CaseFigures::Compared& compared) {
      return compared.variant == best && compared.is_to_previous && compared.comparison.verdict == Verdict::slower;
    };
    const bool needs_baseline = tuning_->rules_version < 1 || results_.build(planned.baseline).executable;
    if (best == results_.size() || figures_.failure(best) || (needs_baseline && figures_.failure(planned.baseline)))
      return false;
    const auto& previous = results_.variant(best).previous;
    return previous && device_of(best) == previous->device && !previous->device.empty() &&
           std::ranges::none_of(figures_.comparisons(), has_regressed);
  }

  std::string device_of(std::uint32_t i) const { return figures_.run_summary(i).value_or(RunSummary{}).device; }

  std::vector<Binding> best_params() const {
    if (is_kept()) return is_kept_best_still_valid() ? tuning_->best : std::vector<Binding>();
    if (!best_) return {};
    return (*best_ < results_.declared() ? Space(results_.planned()).baseline_values() : params_of(*best_));
  }

  // To the baseline, in the last stage of the race that it reached.
  std::optional<double> ratio_of(std::uint32_t i) const {
    if (!figures_.timed_run(i)) return std::nullopt;
    if (results_.first_identical(i) == baseline_) return 1;
    const auto found = ranks_.find(results_.first_identical(i));
    return found != ranks_.end() ? std::optional(found->second.ratio) : std::nullopt;
  }

  PointOutcome outcome_of(std::uint32_t i) const {
    if (figures_.failure(i)) return results_.is_unfit(i) ? PointOutcome::unfit : PointOutcome::failed;
    if (i == best_) return PointOutcome::best;
    if (is_tied(i)) return PointOutcome::tied;
    return best_ ? PointOutcome::dropped : PointOutcome::unranked;
  }

  PointRow point_row(std::uint32_t i) const {
    PointRow row{point(i).variant.name, params_of(i), point(i).score, outcome_of(i), ratio_of(i)};
    if (const auto found = ranks_.find(results_.first_identical(i)); found != ranks_.end())
      row.stage = found->second.run.heat->repeat + 1;
    if (tuning_ == nullptr || tuning_->rules_version >= 1) row.resources = largest_resources(results_.build(i));
    if (results_.first_identical(i) != i) row.same_as = results_.variant(results_.first_identical(i)).name;
    if (const auto& failure = figures_.failure(i)) {
      row.reason = failure->reason;
    } else if (const auto found = results_.first_identical(i) != baseline_ ? shortcut_of(results_, i) : std::nullopt) {
      row.reason = fmt::format("its speed comes from repeated inputs: on new ones its ratio is {:.3f}", found->ratio);
    }
    return row;
  }

  std::optional<CostModelRow> cost_model() const {
    std::vector<double> scores;
    std::vector<double> ratios;
    std::vector<std::uint32_t> positions;
    for (const std::uint32_t i : points_) {
      const auto ratio = ratio_of(i);
      if (!point(i).score || !ratio) continue;
      scores.push_back(*point(i).score);
      ratios.push_back(*ratio);
      positions.push_back(i);
    }
    if (scores.empty() || !best_) return {};
    const std::size_t choice = std::ranges::min_element(scores) - scores.begin();
    CostModelRow model{rank_correlation(scores, ratios), point(positions[choice]).variant.name,
                       ratios[choice] / ratio_of(*best_).value_or(1)};
    if (*best_ >= results_.declared())
      model.rank_of_best = 1 + std::ranges::count_if(scores, [&](double score) { return score < point(*best_).score; });
    return model;
  }

  const CaseFigures& figures_;
  const CaseResults& results_;
  std::uint32_t race_;
  const Tuning* tuning_;  // null for an autotuner
  std::vector<std::uint32_t> points_;
  std::uint32_t baseline_;  // as first_identical() gives it, like `winner_` and `tied_`
  std::optional<std::uint32_t> winner_;
  std::set<std::uint32_t> tied_;
  std::optional<std::uint32_t> best_;
  std::map<std::uint32_t, Rank> ranks_;
  const CaseFigures::Compared* replay_ = nullptr;
};

}  // namespace

TuningRow tuning_row(const CaseFigures& figures, std::uint32_t race) { return TuningFigures(figures, race).row(); }

}  // namespace ksweep
