// Finds params that no expression or argument names, as after a misspelling. It looks at the text alone, so what a
// sweep leaves out, by `roles`, a target or a filter, still counts as a use.
#pragma once

#include <set>

#include "coordinator/inventory/declarations.h"

namespace ksweep {

class UnusedParams {
 public:
  explicit UnusedParams(const InventoryDecl& inventory);

  // For a variant under those levels of the inventory.
  std::vector<Warning> warnings_for(std::span<const Level* const> levels) const;

 private:
  using Names = std::set<std::string>;

  // `used` has the names that the level's params may serve.
  void check(const Level& level, const std::string& owner, std::initializer_list<const Names*> used);
  Names add_kernel(const KernelDecl& kernel, const Names& of_inventory);

  std::map<const Level*, std::vector<Warning>> warnings_;
};

}  // namespace ksweep
