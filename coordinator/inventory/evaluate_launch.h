#pragma once

#include <functional>

#include "coordinator/inventory/declarations.h"

namespace ksweep {

// What evaluating a launch needs besides the launch and its params.
struct LaunchContext {
  Place kernel;
  ToleranceDecl tolerance;
  Language language = Language::cpp;
  // The blob that a tensor is filled from. Throws Error.
  std::function<Digest(const fs::path&, const Tensor&)> data;
};

// Merges the levels' launches and evaluates the result. Lists its mistakes, and then throws AlreadyReported.
Launch evaluate_launch(std::span<const Level* const> levels, const LaunchContext& context, Scope& scope,
                       Problems& problems);

// 0 without a formula. Throws InputError.
double evaluate_amount(const std::optional<Formula>& formula, Scope& scope, std::string_view what);

// The name of a tensor, other than scratch, that the launches do not agree on.
std::optional<std::string> differing_tensor(const Launch& one, const Launch& other);
// Throws Error if there is one.
void check_same_tensors(const Variant& variant, const Variant& baseline);

}  // namespace ksweep
