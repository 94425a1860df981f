#include "coordinator/inventory/space.h"

#include <cmath>

#include "common/json.h"
#include "coordinator/inventory/evaluate_launch.h"

namespace ksweep {

std::vector<std::size_t> choices_of(const std::vector<Axis>& axes, std::uint64_t number) {
  std::vector<std::size_t> choices(axes.size());
  for (std::size_t i = axes.size(); i-- > 0; number /= axes[i].values.size()) {
    if (axes[i].values.empty()) throw Error("`{}` has no values", axes[i].name);
    choices[i] = number % axes[i].values.size();
  }
  return choices;
}

std::uint64_t number_of(const std::vector<Axis>& axes, const std::vector<std::size_t>& choices) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) number = number * axes[i].values.size() + choices[i];
  return number;
}

std::uint64_t size_of(const std::vector<Axis>& axes) {
  std::uint64_t size = 1;
  for (const Axis& axis : axes) size *= axis.values.size();
  return size;
}

std::vector<Binding> values_of(const std::vector<Axis>& axes, std::uint64_t number) {
  std::vector<Binding> values;
  for (const std::size_t choice : choices_of(axes, number)) {
    const Axis& axis = axes[values.size()];
    values.push_back({axis.name, axis.values[choice]});
  }
  return values;
}

Json to_object(const std::vector<Binding>& values) {
  Json object = Json::object();
  for (const auto& [name, value] : values)
    object[name] = std::visit([](const auto& one) { return to_json(one); }, value);
  return object;
}

std::string bare_text(const Value& value) {
  return std::holds_alternative<std::string>(value) ? std::get<std::string>(value) : to_text(value);
}

std::string point_name(const std::vector<Axis>& axes, std::uint64_t number) {
  std::string text;
  for (const auto& [name, value] : values_of(axes, number))
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, bare_text(value));
  return text;
}

Space::Space(Recipe recipe, std::vector<Axis> axes, const Case& planned)
    : recipe_(std::move(recipe)),
      axes_(std::move(axes)),
      baseline_(planned.variants.at(planned.baseline)),
      target_(planned.target) {
  for (const auto& [name, formula] : recipe_.params) inherited_.by_name[name].formula = formula;
  for (const Axis& axis : axes_) tuned_.by_name[axis.name];
  for (LaunchDecl& launch : recipe_.launches)
    levels_.emplace_back().launch = std::make_shared<LaunchDecl>(std::move(launch));
}

Space::Space(const Case& planned)
    : Space(from_json<Recipe>(Json::parse(planned.tuning.value().recipe)), planned.tuning->axes, planned) {}

Scope Space::scope_at(std::uint64_t number) {
  for (std::size_t i = 0; const std::size_t choice : choices_of(axes_, number)) {
    const Axis& axis = axes_[i++];
    tuned_.by_name[axis.name].formula.literal = axis.values[choice];
  }
  return {{&inherited_, &tuned_}, target_};
}

std::optional<Candidate> Space::admit(std::uint64_t number) {
  if (recipe_.where.empty() && !recipe_.score) return Candidate{number};
  Scope scope = scope_at(number);
  for (const Formula& condition : recipe_.where) {
    if (!is_true(scope.evaluate(condition))) return std::nullopt;
  }
  if (!recipe_.score) return Candidate{number};
  const Value score = scope.evaluate(*recipe_.score);
  const bool is_number = std::holds_alternative<std::int64_t>(score) || std::holds_alternative<double>(score);
  if (is_number && std::isfinite(as_number(score))) return Candidate{number, as_number(score)};
  throw InputError(recipe_.score->place, "score: {} is not a finite number", to_text(score));
}

Variant Space::variant(std::uint64_t number, Problems& problems) {
  const auto data = [&](const fs::path& /*file*/, const Tensor& tensor) {
    const Tensor* twin = baseline_.launch.find_tensor(tensor.name);
    if (twin != nullptr && twin->shape == tensor.shape) return twin->init.file;
    throw Error("`{}` is read from a file, so its shape cannot be tuned", tensor.name);
  };
  std::vector<const Level*> levels;
  levels.reserve(levels_.size());
  for (const Level& level : levels_) levels.push_back(&level);
  Scope scope = scope_at(number);
  Variant made{point_name(axes_, number),
               baseline_.program,
               evaluate_launch(levels, {{}, recipe_.tolerance, baseline_.program.language, data}, scope, problems),
               baseline_.deterministic,
               evaluate_amount(recipe_.bytes, scope, "bytes"),
               evaluate_amount(recipe_.flops, scope, "flops")};
  check_same_tensors(made, baseline_);
  return made;
}

std::optional<Point> Space::point(std::uint64_t number) {
  std::optional<Point> made;
  Problems ignored;
  ignored.attempt({}, [&] {
    if (const auto candidate = admit(number)) made = {number, candidate->score, variant(number, ignored)};
  });
  return made;
}

std::vector<Binding> Space::params(std::uint64_t number) {
  std::vector<Binding> all = values_of(axes_, number);
  Scope scope = scope_at(number);
  Problems ignored;
  for (const NamedFormula& param : recipe_.params) {
    if (!tuned_.by_name.contains(param.name))
      ignored.attempt({}, [&] { all.push_back({param.name, scope.lookup(param.name, {})}); });
  }
  return all;
}

std::vector<Binding> Space::baseline_values() {
  Scope scope({&inherited_}, target_);
  std::vector<Binding> values;
  values.reserve(axes_.size());
  for (const Axis& axis : axes_) values.push_back({axis.name, scope.lookup(axis.name, {})});
  return values;
}

}  // namespace ksweep
