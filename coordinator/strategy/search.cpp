#include "coordinator/strategy/search.h"

#include <algorithm>
#include <random>

#include "coordinator/inventory/space.h"
#include "coordinator/strategy/race.h"

namespace ksweep {
namespace {

constexpr std::size_t kPointsAtOnce = 15;
constexpr std::size_t kMostSearchRounds = 32;
constexpr std::size_t kLeaders = 4;
// The shares of a sweep's time after which no more points are started.
constexpr double kSamplingEnds = 0.35;
constexpr double kTryingEnds = 0.7;

class Search {
 public:
  explicit Search(const CaseResults& results)
      : results_(results), tuning_(results.planned().tuning.value()), random_(results.size()) {
    for (const Point& point : results.record().points) seen_.insert(point.number);
  }

  // In no order where time may end them early, unless a cost model has ranked them.
  std::vector<Point> planned_points(std::size_t most, bool may_end_early) {
    std::vector<std::uint64_t> left;
    std::ranges::copy_if(tuning_.points, std::back_inserter(left),
                         [&](auto number) { return !seen_.contains(number); });
    for (std::size_t i = 0; i < left.size() && found_.size() < most; ++i) {
      if (may_end_early && !space().has_score() && seen_.size() >= tuning_.starts)
        std::swap(left[i], left[i + below(left.size() - i)]);
      if (!attempt(left[i])) throw Error("its point {} cannot be made", point_name(tuning_.axes, left[i]));
    }
    return std::exchange(found_, {});
  }

  // Points one step from the best so far, and then random changes to any of the best few.
  std::vector<Point> points_near_leaders(std::size_t most) {
    constexpr std::size_t kTriesForPoint = 100;
    const std::vector<std::vector<std::size_t>> leaders = choices_of_leaders();
    if (leaders.empty()) return {};
    for (std::size_t i = 0; i < 2 * tuning_.axes.size() && found_.size() < (most + 1) / 2; ++i)
      attempt(number_of(tuning_.axes, moved(leaders[0], i / 2, i % 2 == 0 ? 1 : -1)));
    for (std::size_t tries = 0; tries < kTriesForPoint * most && found_.size() < most; ++tries)
      attempt(number_of(tuning_.axes, randomly_changed(leaders[below(below(leaders.size()) + 1)])));
    return std::exchange(found_, {});
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }
  Space& space() { return space_ ? *space_ : space_.emplace(results_.planned()); }

  bool attempt(std::uint64_t number) {
    auto point = seen_.insert(number).second ? space().point(number) : std::nullopt;
    if (!point) return false;
    if (const auto old = std::ranges::find(tuning_.previous, point->variant.name, &Variant::name);
        old != tuning_.previous.end())
      point->variant.previous = old->previous;
    found_.push_back(std::move(*point));
    return true;
  }

  std::vector<std::vector<std::size_t>> choices_of_leaders() const {
    std::vector<std::vector<std::size_t>> leaders;
    for (const Rank& rank : ranks(results_)) {
      std::uint32_t i = results_.declared();
      while (results_.first_identical(i) != rank.variant) ++i;
      leaders.push_back(choices_of(tuning_.axes, results_.point(i).number));
      if (leaders.size() == kLeaders) break;
    }
    return leaders;
  }

  std::vector<std::size_t> moved(std::vector<std::size_t> choices, std::size_t axis, std::int64_t steps) const {
    choices[axis] = std::clamp<std::int64_t>(static_cast<std::int64_t>(choices[axis]) + steps, 0,
                                             std::ssize(tuning_.axes[axis].values) - 1);
    return choices;
  }

  // Along one axis, or less often along more; a stride is as likely to be from 1 to 2 as from 64 to 128.
  std::vector<std::size_t> randomly_changed(std::vector<std::size_t> choices) {
    do {
      const std::size_t axis = below(choices.size());
      const std::size_t scale = std::size_t{1} << below(std::bit_width(tuning_.axes[axis].values.size() / 2 | 1));
      const auto stride = static_cast<std::int64_t>(scale + below(scale));
      choices = moved(std::move(choices), axis, below(2) == 0 ? stride : -stride);
    } while (below(2) == 0);
    return choices;
  }

  const CaseResults& results_;
  const Tuning& tuning_;
  std::mt19937_64 random_;
  std::optional<Space> space_;
  std::set<std::uint64_t> seen_;
  std::vector<Point> found_;
};

}  // namespace

std::vector<Point> next_points(const CaseResults& results, const TimeBudget& budget) {
  const Tuning& tuning = results.planned().tuning.value();
  const std::size_t tried = results.record().points.size();
  const bool is_timed = budget.spent && results.planned().until == Stage::time;
  const double spent = is_timed && tried > 0 ? *budget.spent : 0;
  const std::size_t left = results.planned().most_results() - results.size();
  if (left == 0 || spent >= kTryingEnds) return {};
  Search search(results);
  if (tuning.searched == 0 || spent < kSamplingEnds) {
    auto points =
        search.planned_points(is_timed ? std::min(left, std::max(kPointsAtOnce, 2 * budget.slots)) : left, is_timed);
    if (!points.empty() || tuning.searched == 0) return points;
  }
  return search.points_near_leaders(std::min(left, std::max(kPointsAtOnce, tuning.searched / kMostSearchRounds)));
}

}  // namespace ksweep
