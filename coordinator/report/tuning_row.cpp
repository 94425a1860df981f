#include "coordinator/report/tuning_row.h"

#include <algorithm>
#include <set>

#include "coordinator/course/course.h"
#include "coordinator/course/race.h"
#include "coordinator/inventory/space.h"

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

class TuningRow {
 public:
  explicit TuningRow(const CaseFigures& figures)
      : figures_(figures),
        standing_(figures.standing()),
        tuning_(standing_.planned().tuning.value()),
        baseline_(standing_.twin(standing_.planned().baseline)),
        winner_(winner_of(standing_)) {
    for (const Placing& placing : placings(standing_)) placings_.emplace(placing.variant, placing);
    const auto& all = figures.comparisons();
    const auto found = std::ranges::find_if(all, [&](const CaseFigures::Compared& compared) {
      return !compared.is_to_previous && standing_.twin(compared.variant) == winner_.value_or(baseline_);
    });
    if (found != all.end()) replay_ = &*found;
    settle_best();
  }

  Json row() const {
    std::set<std::uint32_t> measured;
    Json points = Json::array();
    Json ties = Json::array();
    for (std::uint32_t i = standing_.declared(); i < standing_.size(); ++i) {
      if (figures_.timed_run(i)) measured.insert(standing_.twin(i));
      if (i != best_ && is_tied(i)) ties.push_back(standing_.variant(i).name);
      points.push_back(point_row(i));
    }
    const Case& planned = standing_.planned();
    if (best_ != planned.baseline && is_tied(planned.baseline)) ties.push_back(planned.variants[planned.baseline].name);
    // The baseline has no gain on itself.
    const bool has_gain = replay_ != nullptr && best_ && standing_.twin(*best_) != baseline_;
    const Comparison& gain = has_gain ? replay_->comparison : kNoGain;
    Json row = figures_.identity();
    row["device"] = figures_.result(planned.baseline).at("device");
    row["candidates"] = tuning_.candidates;
    row["measured"] = measured.size();
    row["best"] = best_params();
    row["variant"] = best_ ? Json(standing_.variant(*best_).name) : Json();
    row["mode"] = name_of(planned.timing.modes.at(0));
    row["ratio"] = best_ ? Json(gain.ratios.median) : Json();
    row["interval"] = best_ && gain.interval ? Json{gain.interval->low, gain.interval->high} : Json();
    row["verdict"] = best_ ? Json(name_of(gain.verdict)) : Json();
    row["ties"] = std::move(ties);
    row["method"] = tuning_.is_kept ? "kept" : tuning_.searched > 0 ? "search" : "list";
    row["space"] = size_of(tuning_.axes);
    row["tried"] = points.size();
    row["pruned"] =
        tuning_.candidates -
        std::min<std::uint64_t>(tuning_.candidates, tuning_.is_kept ? tuning_.points.size() : points.size());
    row["cost_model"] = cost_model();
    row["points"] = std::move(points);
    return row;
  }

 private:
  static inline const Comparison kNoGain{.interval = Interval{1, 1}, .verdict = Verdict::identical};

  const Point& point(std::uint32_t i) const { return standing_.record().points.at(i - standing_.declared()); }

  std::uint32_t position_of(const Point& one) const {
    return standing_.declared() + (&one - standing_.record().points.data());
  }

  // The first that has the launch.
  std::optional<std::uint32_t> point_with(std::uint32_t launch) const {
    for (std::uint32_t i = standing_.declared(); i < standing_.size(); ++i) {
      if (standing_.twin(i) == launch) return i;
    }
    return std::nullopt;
  }

  // The baseline stays best if it is ahead of the winner, or is one of the points and as fast.
  void settle_best() {
    if (standing_.record().failure || tuning_.is_kept) return;
    if (replay_ == nullptr) {
      const auto has_shortcut = [&](const Point& one) { return shortcut_of(standing_, position_of(one)).has_value(); };
      if (placings_.empty() && figures_.timed_run(standing_.planned().baseline) &&
          std::ranges::any_of(standing_.record().points, has_shortcut))
        best_ = standing_.planned().baseline;
      return;
    }
    const auto& new_inputs = replay_->comparison.new_inputs;
    const Shortcut shortcut = new_inputs ? new_inputs->shortcut : Shortcut::none;
    const Verdict verdict = replay_->comparison.verdict;
    const double ratio = replay_->comparison.ratios.median;
    const auto baseline_point = point_with(baseline_);
    const bool is_ahead = verdict == Verdict::same ? !baseline_point : ratio < 1;
    if (winner_ && (shortcut == Shortcut::none ? is_ahead : shortcut == Shortcut::baseline && new_inputs->ratio < 1)) {
      best_ = point_with(*winner_);
    } else if (winner_ || placings_.empty()) {
      best_ = baseline_point.value_or(standing_.planned().baseline);
    }
    if (!best_) return;
    tied_ = {standing_.twin(*best_)};
    if (!winner_ || shortcut != Shortcut::none || ratio > 1 + standing_.planned().timing.min_effect) return;
    for (const std::uint32_t launch : tied_in_final(standing_, *winner_)) tied_.insert(launch);
    tied_.insert(*winner_);
    if (verdict != Verdict::faster) tied_.insert(baseline_);
  }

  bool is_tied(std::uint32_t i) const { return tied_.contains(standing_.twin(i)); }

  // Whether the best of the earlier report is ok on the same device model, and has not regressed.
  bool kept_best_stands() const {
    const Case& planned = standing_.planned();
    std::uint32_t best = planned.baseline;
    for (const std::uint64_t number : tuning_.points) {
      if (dump(to_object(values_of(tuning_.axes, number))) == tuning_.best)
        best = std::ranges::find(planned.variants, point_name(tuning_.axes, number), &Variant::name) -
               planned.variants.begin();
    }
    const auto has_regressed = [&](const CaseFigures::Compared& compared) {
      return compared.variant == best && compared.is_to_previous && compared.comparison.verdict == Verdict::slower;
    };
    if (best == standing_.size() || figures_.failure(best) || figures_.failure(planned.baseline)) return false;
    const auto& previous = standing_.variant(best).previous;
    return previous && figures_.result(best).at("device") == previous->device &&
           std::ranges::none_of(figures_.comparisons(), has_regressed);
  }

  Json best_params() const {
    if (tuning_.is_kept) return kept_best_stands() ? Json::parse(tuning_.best) : Json();
    if (!best_) return {};
    return to_object(*best_ < standing_.declared() ? Space(standing_.planned()).baseline_values()
                                                   : values_of(tuning_.axes, point(*best_).number));
  }

  // To the baseline, in the last stage of the race that it reached.
  std::optional<double> ratio_of(std::uint32_t i) const {
    if (!figures_.timed_run(i)) return std::nullopt;
    if (standing_.twin(i) == baseline_) return 1;
    const auto found = placings_.find(standing_.twin(i));
    return found != placings_.end() ? std::optional(found->second.ratio) : std::nullopt;
  }

  std::string_view outcome_of(std::uint32_t i) const {
    if (figures_.failure(i)) return standing_.is_unfit(i) ? "unfit" : "failed";
    if (i == best_) return "best";
    if (is_tied(i)) return "tied";
    return best_ ? "dropped" : "unranked";
  }

  Json point_row(std::uint32_t i) const {
    Json row = {{"name", point(i).variant.name},
                {"params", to_object(values_of(tuning_.axes, point(i).number))},
                {"score", to_json(point(i).score)},
                {"outcome", outcome_of(i)},
                {"race_ratio", to_json(ratio_of(i))}};
    if (const auto found = placings_.find(standing_.twin(i)); found != placings_.end())
      row["stage"] = found->second.run.bout->repeat + 1;
    if (standing_.twin(i) != i) row["same_as"] = standing_.variant(standing_.twin(i)).name;
    if (const auto& failure = figures_.failure(i)) {
      row["reason"] = failure->reason;
    } else if (const auto found = standing_.twin(i) != baseline_ ? shortcut_of(standing_, i) : std::nullopt) {
      row["reason"] =
          fmt::format("its speed comes from repeated inputs: on new ones its ratio is {:.3f}", found->ratio);
    }
    return row;
  }

  Json cost_model() const {
    std::vector<double> scores;
    std::vector<double> ratios;
    std::vector<std::uint32_t> positions;
    for (std::uint32_t i = standing_.declared(); i < standing_.size(); ++i) {
      const auto ratio = ratio_of(i);
      if (!point(i).score || !ratio) continue;
      scores.push_back(*point(i).score);
      ratios.push_back(*ratio);
      positions.push_back(i);
    }
    if (scores.empty() || !best_) return {};
    const std::size_t choice = std::ranges::min_element(scores) - scores.begin();
    Json model = {{"rank_correlation", to_json(rank_correlation(scores, ratios))},
                  {"choice", point(positions[choice]).variant.name},
                  {"choice_over_best", ratios[choice] / ratio_of(*best_).value_or(1)},
                  {"rank_of_best", nullptr}};
    if (*best_ >= standing_.declared())
      model["rank_of_best"] =
          1 + std::ranges::count_if(scores, [&](double score) { return score < point(*best_).score; });
    return model;
  }

  const CaseFigures& figures_;
  const Standing& standing_;
  const Tuning& tuning_;
  std::uint32_t baseline_;  // its launch, as with the winner and those tied
  std::optional<std::uint32_t> winner_;
  std::set<std::uint32_t> tied_;
  std::optional<std::uint32_t> best_;
  std::map<std::uint32_t, Placing> placings_;
  const CaseFigures::Compared* replay_ = nullptr;
};

}  // namespace

Json tuning_row(const CaseFigures& figures) { return TuningRow(figures).row(); }

}  // namespace ksweep
