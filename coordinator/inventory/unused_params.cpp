#include "coordinator/inventory/unused_params.h"

#include <algorithm>

#include "common/text.h"

namespace ksweep {
namespace {

// Adds the names in all the formulas of a declaration.
template <class T>
void add_names(const T& part, std::set<std::string>& names) {
  if constexpr (std::is_same_v<T, Formula>) {
    if (part.is_expression) std::ranges::move(part.expression()->names(), std::inserter(names, names.end()));
  } else if constexpr (kIs<T, std::optional>) {
    if (part) add_names(*part, names);
  } else if constexpr (kIs<T, std::vector>) {
    for (const auto& item : part) add_names(item, names);
  } else if constexpr (Record<T>) {
    if constexpr (std::is_same_v<T, ArgDecl>) {
      if (part.kind != ArgKind::tensor && !part.value) names.insert(part.name);
    }
    for_each_field(part, [&](unsigned, const auto& field) { add_names(field, names); });
  }
}

void add_level(const Level& level, std::set<std::string>& names) {
  if (level.launch) add_names(*level.launch, names);
  for (const auto& [name, param] : level.params.by_name) add_names(param.formula, names);
}

// The inventory's params that derive from a tuned one. `plan --json` shows them for each point, which is a use.
std::set<std::string> shown_for_points(const InventoryDecl& inventory) {
  std::multimap<std::string, std::string> users;
  for (const auto& [name, param] : inventory.level.params.by_name) {
    std::set<std::string> operands;
    add_names(param.formula, operands);
    for (const std::string& operand : operands) users.emplace(operand, name);
  }
  std::vector<std::string> open;
  for (const KernelDecl& kernel : inventory.kernels) {
    if (kernel.tune) std::ranges::transform(kernel.tune->axes, std::back_inserter(open), &AxisDecl::name);
  }
  std::set<std::string> shown;
  while (!open.empty()) {
    const auto [first, last] = users.equal_range(open.back());
    open.pop_back();
    for (auto user = first; user != last; ++user) {
      if (shown.insert(user->second).second) open.push_back(user->second);
    }
  }
  return shown;
}

}  // namespace

UnusedParams::UnusedParams(const InventoryDecl& inventory) {
  constexpr std::size_t kMostOfLevel = 8;
  std::set<std::pair<const std::string*, const void*>> in_use;
  const auto identity = [](const Param& param) { return std::pair(param.formula.place.file, param.declaration); };
  visit_levels(inventory, [&](const Level& level, std::string_view, std::initializer_list<const Names*> used) {
    for (const auto& entry : level.params.by_name) {
      if (std::ranges::any_of(used, [&](const Names* names) { return names->contains(entry.first); }))
        in_use.insert(identity(entry.second));
    }
  });
  visit_levels(inventory, [&](const Level& level, std::string_view owner, std::initializer_list<const Names*> used) {
    for (const auto& [name, param] : level.params.by_name) {
      if (in_use.contains(identity(param))) continue;
      std::vector<Warning>& warnings = warnings_[&level];
      if (warnings.size() == kMostOfLevel) return;
      std::vector<std::string_view> known;
      for (const Names* names : used) known.insert(known.end(), names->begin(), names->end());
      warnings.push_back({WarningKind::unused_param,
                          fmt::format("nothing uses the param `{}` of {}{}", name, owner, suggestion(name, known))});
    }
  });
}

void UnusedParams::visit_levels(const InventoryDecl& inventory, const Visit& visit) {
  Names of_inventory;
  add_level(inventory.level, of_inventory);
  for (const Level& scenario : inventory.scenarios) add_level(scenario, of_inventory);
  Names of_kernels = shown_for_points(inventory);
  for (const auto* kernels : {&inventory.kernels, &inventory.other_kernels}) {
    for (const KernelDecl& kernel : *kernels) of_kernels.merge(visit_kernel(kernel, of_inventory, visit));
  }
  visit(inventory.level, "the inventory", {&of_inventory, &of_kernels});
  for (const Level& scenario : inventory.scenarios) visit(scenario, "the scenario", {&of_inventory, &of_kernels});
}

UnusedParams::Names UnusedParams::visit_kernel(const KernelDecl& kernel, const Names& of_inventory,
                                               const Visit& visit) {
  const std::span<const Level> scenarios = kernel.scenarios ? *kernel.scenarios : std::span<const Level>();
  Names shared;
  add_level(kernel.level, shared);
  for (const Level& scenario : scenarios) add_level(scenario, shared);
  if (kernel.tune) {
    add_names(kernel.tune->where, shared);
    add_names(kernel.tune->score, shared);
    for (const AxisDecl& axis : kernel.tune->axes) add_names(axis.items, shared);
  }
  Names all = shared;
  for (const VariantDecl& variant : kernel.variants) {
    Names own;
    add_level(variant.level, own);
    for (const auto* formula : {&variant.when, &variant.bytes, &variant.flops}) add_names(*formula, own);
    visit(variant.level, "the variant", {&own, &shared, &of_inventory});
    all.merge(own);
  }
  visit(kernel.level, "the kernel", {&all, &of_inventory});
  for (const Level& scenario : scenarios) visit(scenario, "the scenario", {&all, &of_inventory});
  return all;
}

std::vector<Warning> UnusedParams::warnings_for(std::span<const Level* const> levels) const {
  std::vector<Warning> all;
  for (const Level* level : levels) {
    if (const auto found = warnings_.find(level); found != warnings_.end())
      all.insert(all.end(), found->second.begin(), found->second.end());
  }
  return all;
}

}  // namespace ksweep
