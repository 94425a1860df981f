#include "coordinator/inventory/candidates.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <unordered_set>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

constexpr std::uint64_t kMostExamined = 1'000'000;
constexpr std::size_t kDrawn = 4 * limits::kPoints;

Axis evaluate_axis(const AxisDecl& decl, Scope& scope) {
  Axis axis{decl.name};
  std::set<std::string> seen;
  const auto add = [&](const Value& value) {
    if (!is_printable(bare_text(value))) throw Error("`{}` has a value that is not one line of UTF-8", decl.name);
    if (seen.insert(bare_text(value)).second) axis.values.push_back(value);
    if (seen.size() > limits::kAxisValues) throw Error("`{}` has over {} values", decl.name, limits::kAxisValues);
  };
  for (const std::vector<Formula>& item : decl.items) {
    if (item.size() == 1) {
      add(scope.evaluate(item[0]));
      continue;
    }
    const auto operand = [&](std::size_t i) { return as_integer(scope.evaluate(item[i])); };
    const std::int64_t end = operand(1);
    const std::int64_t step = operand(2);
    if (step == 0) throw Error("the step of a `range` cannot be 0");
    for (std::int64_t next = operand(0); step > 0 ? next < end : next > end;) {
      add(next);
      if (__builtin_add_overflow(next, step, &next)) break;
    }
  }
  if (axis.values.empty()) throw Error("`{}` has no values", decl.name);
  return axis;
}

std::vector<Axis> evaluate_axes(const TuneDecl& tune, Scope scope, Problems& problems) {
  std::vector<Axis> axes;
  double size = 1;
  for (const AxisDecl& decl : tune.axes) {
    if (!problems.attempt(decl.place, [&] { axes.push_back(evaluate_axis(decl, scope)); })) throw AlreadyReported();
    size *= static_cast<double>(axes.back().values.size());
  }
  if (size > limits::kSpace) throw InputError(tune.place, "the space has {:.3g} points; the limit is 2^53", size);
  return axes;
}

std::vector<NamedFormula> formulas_of(const std::vector<const Params*>& layers) {
  std::map<std::string, Formula> params;
  for (const Params* layer : layers) {
    for (const auto& [name, param] : layer->by_name) params[name] = param.formula;
  }
  std::vector<NamedFormula> formulas;
  formulas.reserve(params.size());
  for (auto& [name, formula] : params) formulas.push_back({name, std::move(formula)});
  return formulas;
}

PointTemplate template_of(const KernelDecl& kernel, const VariantDecl& baseline, std::span<const Level* const> levels) {
  PointTemplate made{.params = formulas_of(layers_of(kernel, levels)),
                     .tolerance = kernel.tolerance,
                     .bytes = baseline.bytes,
                     .flops = baseline.flops,
                     .score = kernel.tune->score};
  const auto is_resource = [&](const std::string& name) {
    return std::ranges::count(kResourceNames, name) > 0 &&
           std::ranges::count(made.params, name, &NamedFormula::name) == 0;
  };
  for (const Formula& condition : kernel.tune->where) {
    const bool needs_build =
        condition.is_expression && std::ranges::any_of(expression_of(condition)->names(), is_resource);
    (needs_build ? made.where_built : made.where).push_back(condition);
  }
  for (const Level* level : levels) {
    if (level->launch) made.launches.push_back(*level->launch);
  }
  for (const auto& [kind, level, program] : baseline.steps)
    made.steps.push_back({kind, formulas_of({&level.params}), level.launch ? *level.launch : LaunchDecl{}});
  return made;
}

void refuse_tuned_params_in_steps(const TuneDecl& tune, const VariantDecl& baseline) {
  for (const StepDecl& step : baseline.steps) {
    for (const AxisDecl& axis : tune.axes) {
      if (const auto own = step.level.params.by_name.find(axis.name); own != step.level.params.by_name.end()) {
        throw InputError(own->second.formula.place,
                         "`{}` is tuned, so a step cannot set it; give the step's param another name", axis.name);
      }
    }
  }
}

// Those that `where` lets pass.
std::vector<Candidate> starting_points(const TuneDecl& tune, Space& space, Scope scope) {
  std::vector<Candidate> found;
  for (const std::vector<NamedFormula>& point : tune.starts) {
    std::vector<std::size_t> choices;
    for (const Axis& axis : space.axes()) {
      const Formula& formula = std::ranges::find(point, axis.name, &NamedFormula::name)->formula;
      const std::string value = bare_text(scope.evaluate(formula));
      choices.push_back(std::ranges::find(axis.values, value, bare_text) - axis.values.begin());
      if (choices.back() == axis.values.size())
        throw InputError(formula.place, "start: the space has no {}={}", axis.name, one_line(value));
    }
    const auto candidate = space.admit(number_of(space.axes(), choices));
    if (candidate && std::ranges::count(found, candidate->number, &Candidate::number) == 0) found.push_back(*candidate);
  }
  return found;
}

// The number of points stays the same.
void put_first(const std::vector<Candidate>& starts, std::vector<Candidate>& ranked) {
  const std::size_t size = ranked.size();
  std::erase_if(ranked,
                [&](const Candidate& one) { return std::ranges::count(starts, one.number, &Candidate::number); });
  ranked.insert(ranked.begin(), starts.begin(), starts.end());
  ranked.resize(size);
}

// A cost model picks half of the sample, and the rest is random.
void keep_sample(std::vector<Candidate>& ranked, std::size_t most, bool has_score) {
  const std::size_t size = std::min(most, ranked.size());
  std::mt19937_64 random;
  for (std::size_t i = has_score ? (size + 1) / 2 : 0; i < size; ++i)
    std::swap(ranked[i], ranked[i + random() % (ranked.size() - i)]);
  ranked.resize(size);
}

}  // namespace

std::vector<const Params*> layers_of(const KernelDecl& kernel, std::span<const Level* const> levels) {
  std::vector<const Params*> layers;
  layers.reserve(levels.size() + 1);
  if (kernel.tune) layers.push_back(&kernel.tune->defaults);
  for (const Level* level : levels) layers.push_back(&level->params);
  return layers;
}

Ranking rank_candidates(Space& space) {
  const std::uint64_t size = size_of(space.axes());
  Ranking ranking;
  const auto examine = [&](std::uint64_t number) {
    try {
      if (const auto candidate = space.admit(number)) ranking.candidates.push_back(*candidate);
    } catch (const InputError& error) {
      throw InputError(error.place(), "{}, at {}", error.what(), point_name(space.axes(), number));
    }
  };
  if (size <= kMostExamined) {
    for (std::uint64_t number = 0; number < size; ++number) examine(number);
    ranking.count = ranking.candidates.size();
  } else {
    std::mt19937_64 random;
    std::unordered_set<std::uint64_t> drawn;
    for (std::uint64_t draws = 0; draws < kMostExamined && ranking.candidates.size() < kDrawn; ++draws) {
      if (const std::uint64_t number = random() % size; drawn.insert(number).second) examine(number);
    }
    const double share = static_cast<double>(ranking.candidates.size()) / static_cast<double>(drawn.size());
    ranking.count = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(size)));
  }
  if (space.has_score()) std::ranges::stable_sort(ranking.candidates, {}, &Candidate::score);
  return ranking;
}

Tuning plan_tuning(const KernelDecl& kernel, const VariantDecl& baseline, std::span<const Level* const> levels,
                   const Case& planned, std::set<std::string>& used, Problems& problems) {
  const TuneDecl& tune = kernel.tune.value();
  refuse_tuned_params_in_steps(tune, baseline);
  Tuning tuning{evaluate_axes(tune, Scope(layers_of(kernel, levels), planned.target.text()), problems),
                template_of(kernel, baseline, levels)};
  Space space(tuning, planned);
  auto [ranked, count] = rank_candidates(space);
  if (ranked.empty()) {
    throw InputError(tune.where.at(0).place, "`where` leaves none of the {} that were examined",
                     counted(std::min(size_of(tuning.axes), kMostExamined), "point"));
  }
  tuning.candidates = count;
  if (tune.keep > 0) {
    ranked.resize(std::min(tune.keep, ranked.size()));
  } else if (count > tune.budget || count > ranked.size()) {
    const bool searches = planned.until == Stage::time;
    keep_sample(ranked, searches ? (tune.budget + 1) / 2 : tune.budget, space.has_score());
    if (searches) tuning.searched = tune.budget - ranked.size();
  }
  const auto starts = starting_points(tune, space, Scope(layers_of(kernel, levels), planned.target.text()));
  put_first(starts, ranked);
  tuning.starts = std::min(starts.size(), ranked.size());
  tuning.rules_version = 1;
  space.try_conditions_on_resources(ranked[0].number);
  for (const Candidate& candidate : ranked) {
    const std::string name = point_name(tuning.axes, candidate.number);
    problems.set_context(fmt::format(" (kernel {}, scenario {}, point {})", planned.kernel, planned.scenario, name));
    const bool is_sound = problems.attempt(tune.place, [&] {
      if (std::ranges::count(planned.variants, name, &Variant::name) > 0) throw Error("a variant has a point's name");
      space.variant(candidate.number, problems);
    });
    if (!is_sound) throw AlreadyReported();
    tuning.points.push_back(candidate.number);
  }
  problems.set_context(fmt::format(" (kernel {}, scenario {})", planned.kernel, planned.scenario));
  for (const Axis& axis : tuning.axes) {
    if (space.has_used(axis.name)) used.insert(axis.name);
  }
  return tuning;
}

}  // namespace ksweep
