#include "coordinator/inventory/settings.h"

#include "common/base/text.h"

namespace ksweep {
namespace {

bool is_overridden(const std::string& name, const InventoryDecl& inventory) {
  const auto has_it = [&](const Level& level) { return level.params.by_name.contains(name); };
  const auto never_inherits = [&](const KernelDecl& kernel) {
    return has_it(kernel.level) ||
           (!kernel.scenarios && !inventory.scenarios.empty() && std::ranges::all_of(inventory.scenarios, has_it));
  };
  return !inventory.kernels.empty() && std::ranges::all_of(inventory.kernels, never_inherits);
}

void apply_setting(std::string_view setting, Place place, std::vector<InventoryDecl>& inventories) {
  const std::size_t equals = std::min(setting.find('='), setting.size());
  const std::string name(trim(setting.substr(0, equals)));
  const std::string value(trim(setting.substr(std::min(equals + 1, setting.size()))));
  if (value.empty()) throw Error("expected NAME=VALUE");
  const Formula formula =
      formula_in({.kind = value == "null" ? Node::Kind::null : Node::Kind::plain, .place = place, .text = value});
  std::vector<std::string_view> others;
  bool is_known = false;
  for (InventoryDecl& inventory : inventories) {
    is_known |= !inventory.complete;
    for (auto& [own, param] : inventory.level.params.by_name) {
      others.emplace_back(own);
      if (own != name) continue;
      if (is_overridden(name, inventory))
        throw Error("it would do nothing, since each scenario or kernel has its own `{}`", name);
      param.formula = formula;
      is_known = true;
    }
  }
  if (!is_known)
    throw Error("`{}` is not among the `params` at the top of an inventory{}", one_line(name),
                suggestion(name, others));
}

}  // namespace

void apply_settings(const std::vector<std::string>& settings, std::vector<InventoryDecl>& inventories,
                    Problems& problems) {
  for (const std::string& setting : settings) {
    const Place place{problems.start_of("--set " + one_line(setting)).file, /*line=*/0};
    problems.attempt(place, [&] { apply_setting(setting, place, inventories); });
  }
}

}  // namespace ksweep
