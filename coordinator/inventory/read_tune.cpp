#include "common/base/limits.h"
#include "common/base/text.h"
#include "coordinator/inventory/declarations.h"

namespace ksweep {
namespace {

// A value, or Python's `range`.
std::vector<Formula> read_item(const Node& node) {
  constexpr std::string_view kRange = "range(";
  const std::string_view text = trim(node.text);
  if (!text.starts_with(kRange)) return {formula_in(node)};
  if (!text.ends_with(')')) throw InputError(node.place, "expected `range(...)`; inside [] or {{}} it needs quotes");
  std::vector<std::string> operands(1);
  for (int depth = 0; const char letter : text.substr(kRange.size(), text.size() - kRange.size() - 1)) {
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
    if (letter == ',' && depth == 0) {
      operands.emplace_back();
    } else {
      operands.back() += letter;
    }
  }
  if (operands.size() == 1) operands.insert(operands.begin(), "0");
  if (operands.size() == 2) operands.emplace_back("1");
  if (operands.size() > 3) throw InputError(node.place, "`range` takes a start, an end and a step");
  std::vector<Formula> formulas;
  for (std::string& operand : operands)
    expression_of(formulas.emplace_back(Formula{node.place, std::move(operand), /*is_expression=*/true}));
  return formulas;
}

void read_space(const Node& node, TuneDecl& tune) {
  if (entries_of(node).empty() || entries_of(node).size() > limits::kTunedNames)
    throw InputError(node.place, "expected from 1 to {} names, each with its values", limits::kTunedNames);
  for (const auto& [key, value] : entries_of(node)) {
    AxisDecl axis{key->place};
    if (value->kind != Node::Kind::null) {
      for (const Node* item : items_of(*value)) axis.items.push_back(read_item(*item));
    }
    axis.name = identifier_in(*key);
    if (axis.name == "target") throw InputError(key->place, "`target` is the target's name, and cannot be tuned");
    if (axis.items.empty()) throw InputError(key->place, "`{}` has no values", axis.name);
    tune.defaults.by_name[axis.name].formula = axis.items[0][0];
    tune.axes.push_back(std::move(axis));
  }
}

std::vector<std::vector<Binding>> read_configs(const Node& node) {
  if (node.kind != Node::Kind::list || node.children.empty() || std::ssize(node.children) > limits::kPoints)
    throw Error("expected a list of 1 to {} maps, as in [{{BLOCK: 64, num_warps: 4}}]", limits::kPoints);
  std::vector<std::vector<Binding>> configs;
  for (const Node* item : items_of(node)) {
    std::vector<Binding>& config = configs.emplace_back();
    for (const auto& [key, value] : entries_of(*item)) config.push_back({identifier_in(*key), literal_in(*value)});
    if (config.empty()) throw InputError(item->place, "this config has no values");
  }
  return configs;
}

TuneDecl read_space_and_search(Fields& fields, Place place) {
  TuneDecl tune{place};
  fields.require("space", [&](const Node& value) { read_space(value, tune); });
  fields.read("where", [&](const Node& value) {
    for (const Node* item : items_of(value)) tune.where.push_back(formula_in(*item));
  });
  fields.read("score", [&](const Node& value) { tune.score = formula_in(value); });
  fields.read("keep", [&](const Node& value) {
    if (!fields.has("score")) throw Error("`keep` needs a `score` to rank by; `budget` takes a sample instead");
    if (fields.has("budget")) throw Error("`keep` measures exactly that many, and takes no `budget`");
    tune.keep = integer_in(value, 1, limits::kPoints);
  });
  fields.read("budget", [&](const Node& value) { tune.budget = integer_in(value, 1, limits::kPoints); });
  fields.read("start", [&](const Node& value) {
    for (const Node* item : items_of(value)) {
      std::vector<NamedFormula>& point = tune.starts.emplace_back();
      for (const auto& [key, entry] : entries_of(*item)) point.push_back({identifier_in(*key), formula_in(*entry)});
      const auto is_given = [&](const AxisDecl& axis) {
        return std::ranges::count(point, axis.name, &NamedFormula::name);
      };
      if (fields.sound() && (point.size() != tune.axes.size() || !std::ranges::all_of(tune.axes, is_given)))
        throw InputError(item->place, "expected a map with just the names of the `space`, each with one value");
    }
  });
  return tune;
}

}  // namespace

void read_tune(const Node& node, KernelDecl& kernel, Problems& problems) {
  kernel.autotuning_place = node.place;
  kernel.autotuning = Autotuning::none;
  if (node.is_scalar()) {
    if (node.text == "autotune") {
      kernel.autotuning = Autotuning::all_variants;
    } else if (literal_in(node) != Value(false)) {
      throw Error("expected `autotune`, `false`, or a map with a `space` or `configs`");
    }
    return;
  }
  Fields fields(node, "`tune`", {"space", "where", "score", "keep", "budget", "start", "configs"}, problems);
  fields.read("configs", [&](const Node& value) {
    for (const char* key : {"space", "where", "score", "keep", "budget", "start"}) {
      if (fields.has(key)) throw Error("all of them are tried, so there is no `{}` beside them", key);
    }
    kernel.listed_configs = read_configs(value);
    kernel.autotuning = Autotuning::listed;
  });
  if (!fields.has("configs")) {
    TuneDecl tune = read_space_and_search(fields, node.place);
    if (fields.sound()) kernel.tune = std::move(tune);
  }
  if (!fields.sound()) throw AlreadyReported();
}

}  // namespace ksweep
