// Finds params that no expression or argument names, as after a misspelling. It looks at the text alone, so what a
// sweep leaves out, by `roles`, a target or a filter, still counts as a use. So does a use by another kernel or
// variant that has the param from the same YAML anchor.
#pragma once

#include "coordinator/inventory/declarations.h"

namespace ksweep {

class UnusedParams {
 public:
  explicit UnusedParams(const InventoryDecl& inventory);

  // For a variant with those levels and steps.
  std::vector<Warning> warnings_for(std::span<const Level* const> levels, std::span<const StepDecl> steps) const;

 private:
  using Names = std::set<std::string>;

  // Calls `visit` for each level, with the names that its params may serve.
  using Visit = std::function<void(const Level&, std::string_view owner, std::initializer_list<const Names*> used)>;
  static void visit_levels(const InventoryDecl& inventory, const Visit& visit);
  static Names visit_kernel(const KernelDecl& kernel, const Names& of_inventory, const Visit& visit);

  std::map<const Level*, std::vector<Warning>> warnings_;
};

}  // namespace ksweep
