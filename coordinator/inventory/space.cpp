#include "coordinator/inventory/space.h"

#include <algorithm>
#include <cmath>

#include "coordinator/inventory/evaluate_variant.h"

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

bool is_same_point(const std::vector<Binding>& one, const std::vector<Binding>& other) {
  return std::ranges::is_permutation(one, other, [](const Binding& a, const Binding& b) {
    return a.name == b.name && bare_text(a.value) == bare_text(b.value);
  });
}

std::string bare_text(const Value& value) {
  return std::holds_alternative<std::string>(value) ? std::get<std::string>(value) : to_text(value);
}

std::string point_name(const std::vector<Axis>& axes, std::uint64_t number) {
  return point_name(values_of(axes, number));
}

std::string point_name(const std::vector<Binding>& values) {
  std::string text;
  for (const auto& [name, value] : values)
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, bare_text(value));
  return text;
}

Space::Space(const Tuning& tuning, const Case& planned)
    : template_(tuning.point_template),
      axes_(tuning.axes),
      baseline_(planned.variants.at(planned.baseline)),
      target_(planned.target) {
  for (const auto& [name, formula] : template_.params) inherited_.by_name[name].formula = formula;
  for (const Axis& axis : axes_) tuned_.by_name[axis.name];
  for (LaunchDecl& launch : template_.launches)
    levels_.emplace_back().launch = std::make_shared<LaunchDecl>(std::move(launch));
  for (StepTemplate& stored : template_.steps) {
    StepDecl step{stored.kind,
                  {.launch = std::make_shared<LaunchDecl>(std::move(stored.launch))},
                  {.language = baseline_.steps.at(steps_.size()).program.language}};
    for (const auto& [name, formula] : stored.params) step.level.params.by_name[name].formula = formula;
    steps_.push_back(std::move(step));
  }
}

Scope Space::scope_at(std::uint64_t number) {
  for (std::size_t i = 0; const std::size_t choice : choices_of(axes_, number)) {
    const Axis& axis = axes_[i++];
    tuned_.by_name[axis.name].formula.literal = axis.values[choice];
  }
  return {{&inherited_, &tuned_}, target_.text()};
}

std::optional<Candidate> Space::admit(std::uint64_t number) {
  if (template_.where.empty() && !template_.score) return Candidate{number};
  Scope scope = scope_at(number);
  for (const Formula& condition : template_.where) {
    if (!is_true(scope.evaluate(condition))) return std::nullopt;
  }
  if (!template_.score) return Candidate{number};
  const Value score = scope.evaluate(*template_.score);
  const bool is_number = std::holds_alternative<std::int64_t>(score) || std::holds_alternative<double>(score);
  if (is_number && std::isfinite(as_number(score))) return Candidate{number, as_number(score)};
  throw InputError(template_.score->place, "score: {} is not a finite number", to_text(score));
}

bool Space::is_resource(const std::string& name) const {
  return std::ranges::count(kResourceNames, name) > 0 && !inherited_.by_name.contains(name);
}

Space::ResourceCheck Space::check_resources(std::uint64_t number, const StepBuild& step,
                                            std::uint64_t launch_shared_bytes) {
  std::vector<Binding> resources;
  resources.reserve(step.resources.size() + 1);
  for (const auto& [name, amount] : step.resources)
    resources.push_back({name, static_cast<std::int64_t>(amount + (name == "shared_bytes" ? launch_shared_bytes : 0))});
  if (step.occupancy) resources.push_back({"occupancy", step.occupancy->share});
  ResourceCheck check;
  Params known;
  for (const auto& [name, amount] : resources) {
    if (is_resource(name)) known.by_name[name].formula.literal = amount;
  }
  for (const Formula& condition : template_.where_built) {
    std::vector<std::string> names = expression_of(condition)->names();
    std::erase_if(names, [&](const std::string& name) { return !is_resource(name); });
    std::vector<Binding> named;
    std::ranges::copy_if(resources, std::back_inserter(named),
                         [&](const Binding& resource) { return std::ranges::count(names, resource.name) > 0; });
    if (!std::ranges::all_of(names, [&](const std::string& name) { return known.by_name.contains(name); })) {
      if (step.key) check.unchecked = expression_of(condition)->text();
      continue;
    }
    std::string outcome = "it does not meet";
    try {
      if (is_true(scope_at(number).with(known).evaluate(condition))) continue;
    } catch (const Error&) {
      outcome = "there is no value for";
    }
    return {fmt::format("with {}, {} `{}`", point_name(named), outcome, expression_of(condition)->text())};
  }
  return check;
}

void Space::try_conditions_on_resources(std::uint64_t number) {
  for (const Formula& condition : template_.where_built) {
    for (const std::string& name : expression_of(condition)->names()) {
      if (!is_resource(name)) scope_at(number).lookup(name, condition.place);
    }
  }
}

Variant Space::variant(std::uint64_t number, Problems& problems) {
  const auto data = [&](const fs::path& /*file*/, const Tensor& tensor) {
    const Tensor* own = find_tensor(baseline_.tensors, tensor.name);
    if (own != nullptr && own->shape == tensor.shape) return own->init.file;
    throw Error("`{}` is read from a file, so its shape cannot be tuned", tensor.name);
  };
  std::vector<const Level*> levels;
  levels.reserve(levels_.size());
  for (const Level& level : levels_) levels.push_back(&level);
  Scope scope = scope_at(number);
  Variant made = evaluate_variant({{}, levels, steps_, template_.tolerance, data}, scope, problems);
  made.name = point_name(axes_, number);
  for (std::size_t i = 0; i < made.steps.size(); ++i) made.steps[i].program = baseline_.steps[i].program;
  made.deterministic = baseline_.deterministic;
  made.bytes = evaluate_amount(template_.bytes, scope, "bytes");
  made.flops = evaluate_amount(template_.flops, scope, "flops");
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
  for (const NamedFormula& param : template_.params) {
    if (!tuned_.by_name.contains(param.name))
      ignored.attempt({}, [&] { all.push_back({param.name, scope.lookup(param.name, {})}); });
  }
  return all;
}

std::vector<Binding> Space::baseline_values() {
  Scope scope({&inherited_}, target_.text());
  std::vector<Binding> values;
  values.reserve(axes_.size());
  for (const Axis& axis : axes_) values.push_back({axis.name, scope.lookup(axis.name, {})});
  return values;
}

}  // namespace ksweep
