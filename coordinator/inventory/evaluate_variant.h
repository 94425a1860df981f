// Evaluates a variant's tensors and steps, for one case or one point.
#pragma once

#include "coordinator/inventory/declarations.h"
#include "coordinator/inventory/evaluate_args.h"

namespace ksweep {

struct VariantSource {
  Place place;
  std::span<const Level* const> levels;  // whose launches it inherits, the outermost first
  std::span<const StepDecl> steps;
  ToleranceDecl tolerance;
  DataFiles data;
  bool with_params = true;
};

// Gives a variant with only its tensors, its params, and its steps without their programs. Lists its mistakes, and then
// throws AlreadyReported.
Variant evaluate_variant(const VariantSource& source, Scope& scope, Problems& problems);

// The arguments that `launch.args` declares, as an oracle or a check in that language takes them.
std::vector<Arg> evaluate_declared_args(const VariantSource& source, Language language, Scope& scope,
                                        Problems& problems);

// 0 without a formula. Throws InputError.
double evaluate_amount(const std::optional<Formula>& formula, Scope& scope, std::string_view what);

// The name of a tensor, other than a variant's own, that the two lists do not agree on.
std::optional<std::string> differing_tensor(const std::vector<Tensor>& one, const std::vector<Tensor>& other);
// Throws Error if there is such a tensor.
void check_same_tensors(const Variant& variant, const Variant& baseline);

}  // namespace ksweep
