#include "coordinator/course/search.h"

#include <algorithm>
#include <bit>
#include <random>
#include <set>

#include "coordinator/course/race.h"
#include "coordinator/inventory/space.h"

namespace ksweep {
namespace {

constexpr std::size_t kWave = 15;
constexpr std::size_t kMostWaves = 32;
constexpr std::size_t kLeaders = 4;
// The shares of a sweep's time after which no more points are started.
constexpr double kSamplingEnds = 0.35;
constexpr double kTryingEnds = 0.7;

class Search {
 public:
  explicit Search(const Standing& standing)
      : standing_(standing), tuning_(standing.planned().tuning.value()), random_(standing.size()) {
    for (const Point& point : standing.record().points) seen_.insert(point.number);
  }

  // In no order where time may end them early, unless a cost model has ranked them.
  std::vector<Point> planned_points(std::size_t most, bool may_end_early) {
    std::vector<std::uint64_t> left;
    std::ranges::copy_if(tuning_.points, std::back_inserter(left),
                         [&](auto number) { return !seen_.contains(number); });
    for (std::size_t i = 0; i < left.size() && found_.size() < most; ++i) {
      if (may_end_early && !space().has_score()) std::swap(left[i], left[i + below(left.size() - i)]);
      if (!attempt(left[i])) throw Error("its point {} cannot be made", point_name(tuning_.axes, left[i]));
    }
    return std::exchange(found_, {});
  }

  // The leader's next neighbours, and then leaps from any of the first few.
  std::vector<Point> points_near_leaders(std::size_t most) {
    constexpr std::size_t kTriesForPoint = 100;
    const std::vector<std::vector<std::size_t>> leaders = choices_of_leaders();
    if (leaders.empty()) return {};
    for (std::size_t i = 0; i < 2 * tuning_.axes.size() && found_.size() < (most + 1) / 2; ++i)
      attempt(number_of(tuning_.axes, moved(leaders[0], i / 2, i % 2 == 0 ? 1 : -1)));
    for (std::size_t tries = 0; tries < kTriesForPoint * most && found_.size() < most; ++tries)
      attempt(number_of(tuning_.axes, leap(leaders[below(below(leaders.size()) + 1)])));
    return std::exchange(found_, {});
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }
  Space& space() { return space_ ? *space_ : space_.emplace(standing_.planned()); }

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
    for (const Placing& placing : placings(standing_)) {
      std::uint32_t i = standing_.declared();
      while (standing_.twin(i) != placing.variant) ++i;
      leaders.push_back(choices_of(tuning_.axes, standing_.record().points[i - standing_.declared()].number));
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
  std::vector<std::size_t> leap(std::vector<std::size_t> choices) {
    do {
      const std::size_t axis = below(choices.size());
      const std::size_t scale = std::size_t{1} << below(std::bit_width(tuning_.axes[axis].values.size() / 2 | 1));
      const auto stride = static_cast<std::int64_t>(scale + below(scale));
      choices = moved(std::move(choices), axis, below(2) == 0 ? stride : -stride);
    } while (below(2) == 0);
    return choices;
  }

  const Standing& standing_;
  const Tuning& tuning_;
  std::mt19937_64 random_;
  std::optional<Space> space_;
  std::set<std::uint64_t> seen_;
  std::vector<Point> found_;
};

}  // namespace

std::vector<Point> next_points(const Standing& standing, const Allowance& allowance) {
  const Tuning& tuning = standing.planned().tuning.value();
  const std::size_t tried = standing.record().points.size();
  const bool is_timed = allowance.spent && standing.planned().until == Stage::time;
  const double spent = is_timed && tried > 0 ? *allowance.spent : 0;
  const std::size_t left = standing.planned().most_results() - standing.size();
  if (left == 0 || spent >= kTryingEnds) return {};
  Search search(standing);
  if (tuning.searched == 0 || spent < kSamplingEnds) {
    auto points =
        search.planned_points(is_timed ? std::min(left, std::max(kWave, 2 * allowance.slots)) : left, is_timed);
    if (!points.empty() || tuning.searched == 0) return points;
  }
  return search.points_near_leaders(std::min(left, std::max(kWave, tuning.searched / kMostWaves)));
}

}  // namespace ksweep
