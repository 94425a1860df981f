#include "coordinator/inventory/unused_params.h"

#include <algorithm>

#include "common/base/text.h"

namespace ksweep {
namespace {

using Names = std::set<std::string>;

// Each of these adds the names that the formulas of a declaration use.
void add_names(const Formula& formula, Names& names) {
  if (formula.is_expression) std::ranges::move(expression_of(formula)->names(), std::inserter(names, names.end()));
}

void add_names(const ArgDecl& arg, Names& names);

template <class T>
void add_names(const std::vector<T>& items, Names& names) {
  for (const T& item : items) add_names(item, names);
}

template <class T>
void add_names(const std::optional<T>& part, Names& names) {
  if (part) add_names(*part, names);
}

void add_names(const ArgDecl& arg, Names& names) {
  if (arg.kind != ArgKind::tensor && !arg.value && !arg.is_name_only) names.insert(arg.name);
  for (const auto* formula : {&arg.dtype, &arg.value, &arg.offset}) add_names(*formula, names);
  for (const auto* formulas : {&arg.shape, &arg.strides, &arg.block_shape}) add_names(*formulas, names);
  if (arg.init) add_names(arg.init->operands, names);
}

void add_names(const LaunchDecl& launch, Names& names) {
  add_names(launch.args, names);
  for (const auto* formulas : {&launch.grid, &launch.block}) add_names(*formulas, names);
  for (const auto* formula : {&launch.shared_bytes, &launch.num_warps, &launch.num_stages, &launch.cooperative})
    add_names(*formula, names);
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
    for (const StepDecl& step : variant.steps) add_level(step.level, own);
    for (const StepDecl& step : variant.steps) visit(step.level, "a step", {&own, &shared, &of_inventory});
    visit(variant.level, "the variant", {&own, &shared, &of_inventory});
    all.merge(own);
  }
  visit(kernel.level, "the kernel", {&all, &of_inventory});
  for (const Level& scenario : scenarios) visit(scenario, "the scenario", {&all, &of_inventory});
  return all;
}

std::vector<Warning> UnusedParams::warnings_for(std::span<const Level* const> levels,
                                                std::span<const StepDecl> steps) const {
  std::vector<Warning> all;
  const auto add = [&](const Level* level) {
    if (const auto found = warnings_.find(level); found != warnings_.end())
      all.insert(all.end(), found->second.begin(), found->second.end());
  };
  std::ranges::for_each(levels, add);
  for (const StepDecl& step : steps) add(&step.level);
  return all;
}

}  // namespace ksweep
