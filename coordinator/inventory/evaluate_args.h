// Evaluates single arguments. These functions throw Error, or AlreadyReported after they have listed a mistake.
#pragma once

#include "coordinator/inventory/scope.h"

namespace ksweep {

// Gives the blob that a tensor is filled from, by the name of its file. Throws Error.
using DataFiles = std::function<Digest(const fs::path&, const Tensor&)>;

// `what` names the value in messages.
std::int64_t integer_of(const Formula& formula, Scope& scope, std::string_view what, std::int64_t least);
std::vector<std::int64_t> integers_of(const std::vector<Formula>& formulas, Scope& scope, std::string_view what,
                                      std::int64_t least, Problems& problems);

// Without its tolerance.
Tensor evaluate_tensor(const ArgDecl& decl, Access default_access, Scope& scope, const DataFiles& data,
                       Problems& problems);
// Nothing if the argument passes the whole tensor.
std::optional<View> evaluate_view(const ArgDecl& decl, const Tensor& viewed, Scope& scope, Problems& problems);
// For any argument but a tensor.
Arg evaluate_scalar(const ArgDecl& decl, const LanguageTraits& language, Scope& scope);

// Whether the strides may give two elements one address.
bool has_overlap(const Tensor& tensor);

}  // namespace ksweep
