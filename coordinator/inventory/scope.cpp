#include "coordinator/inventory/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <ranges>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/input/fields.h"
#include "common/model/target.h"

namespace ksweep {

const Expression* expression_of(const Formula& formula) {
  try {
    if (formula.is_expression && !formula.parsed)
      formula.parsed = std::make_shared<Expression>(std::get<std::string>(formula.literal));
  } catch (const Error& error) {
    throw InputError(formula.place, "{}", error.what());
  }
  return formula.parsed.get();
}

Formula formula_in(const Node& node) {
  Formula formula{node.place, literal_in(node)};
  formula.is_expression = std::holds_alternative<std::string>(formula.literal);
  expression_of(formula);
  return formula;
}

void read_params(const Node::Child& entry, Params& params, Problems& problems) {
  Formula formula{.place = entry.key->place, .broken = true};
  problems.attempt(entry.key->place, [&] {
    if (entry.key->text.find(':') != std::string::npos)
      throw Error("`{}` needs a space after its colon", entry.key->text);
    if (identifier_in(*entry.key) == "target") throw Error("`target` is the target's name, and cannot be a param");
    if (params.by_name.contains(entry.key->text)) throw Error("duplicate param `{}`", entry.key->text);
    formula = formula_in(*entry.value);
  });
  Param& param = params.by_name[entry.key->text.substr(0, entry.key->text.find(':'))];
  param.formula = std::move(formula);
  param.declaration = entry.key;
}

Scope::Scope(std::vector<const Params*> layers, std::string_view target) : layers_(std::move(layers)), target_(target) {
  static std::atomic<std::uint64_t> scopes = 0;
  serial_ = ++scopes;
}

Scope Scope::with(const Params& inner) const {
  Scope scope(layers_, target_);
  scope.layers_.push_back(&inner);
  scope.records_ = records_;
  return scope;
}

const Param* Scope::find(const std::string& name) const {
  for (std::size_t i = layers_.size(); i-- > 0;) {
    if (const auto found = layers_[i]->by_name.find(name); found != layers_[i]->by_name.end()) return &found->second;
  }
  return nullptr;
}

Value Scope::evaluate(const Formula& formula) {
  if (formula.broken) throw AlreadyReported();
  if (!formula.is_expression) return formula.literal;
  try {
    return expression_of(formula)->evaluate([&](const std::string& name) { return lookup(name, formula.place); });
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw InputError(formula.place, "in `{}`: {}", one_line(expression_of(formula)->text(), 60), error.what());
  }
}

Value Scope::lookup(const std::string& name, Place place) {
  const Param* param = find(name);
  if (param == nullptr) {
    if (name == "target") return std::string(target_);
    if (name == "vendor") return std::string(Target(std::string(target_)).vendor());
    if (name == "architecture") return std::string(Target(std::string(target_)).base_architecture());
    if (const auto dtype = parse_dtype(name)) return *dtype;
    std::vector<std::string_view> known;
    for (const Params* layer : layers_) std::ranges::copy(std::views::keys(layer->by_name), std::back_inserter(known));
    std::ranges::copy(names_in<DType>(), std::back_inserter(known));
    const std::string hint = suggestion(name, known);
    throw InputError(place, "unknown name `{}`{}", name,
                     hint.empty() ? fmt::format("; text is written \"'{}'\"", name) : hint);
  }
  if (param->scope == serial_) {
    if (param->value) return *param->value;
    // Named from the same param wherever the cycle was entered, so that it is listed once.
    std::vector<std::string_view> cycle(std::ranges::find(chain_, name), chain_.end());
    std::ranges::rotate(cycle, std::ranges::min_element(cycle));
    throw InputError(find(std::string(cycle[0]))->formula.place, "params refer to each other in a cycle: {} -> {}",
                     fmt::join(cycle, " -> "), cycle[0]);
  }
  if (chain_.size() >= limits::kParamChain)
    throw InputError(place, "params refer to each other more than {} deep", limits::kParamChain);
  param->scope = serial_;
  param->value.reset();
  chain_.push_back(name);
  try {
    const Value& value = param->value.emplace(evaluate(param->formula));
    chain_.pop_back();
    param->ever_evaluated = true;
    if (records_) recorded_.push_back({name, value});
    return value;
  } catch (const std::exception&) {
    chain_.pop_back();
    param->scope = 0;
    throw;
  }
}

void Scope::try_unused(std::map<const Param*, InputError>& failures) {
  for (const Params* layer : layers_) {
    if (std::exchange(layer->all_evaluated, true)) continue;
    for (const auto& [name, param] : layer->by_name) {
      if (param.ever_evaluated || !param.formula.is_expression) continue;
      try {
        if (find(name) == &param) lookup(name, param.formula.place);
      } catch (const InputError& error) {
        failures.emplace(&param, error);
      } catch (const AlreadyReported&) {
        continue;
      }
      layer->all_evaluated &= param.ever_evaluated;
    }
  }
}

}  // namespace ksweep
