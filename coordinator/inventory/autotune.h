// Plans the configs of Triton launches as points: those of `@triton.autotune`, or those that `tune.configs` lists.
// Tracing finds the configs of Python functions.
#pragma once

#include "coordinator/inventory/declarations.h"
#include "coordinator/inventory/source_reader.h"

namespace ksweep {

bool is_autotuned(const KernelDecl& kernel, const VariantDecl& variant);

// Evaluates a declaration, with those params over all others.
using MakeVariant = std::function<Variant(const VariantDecl&, const Params&)>;

// Adds the variant to the case with the first config of each launch, and a point for each config. Throws Error.
void add_autotuned_variant(const KernelDecl& kernel, const VariantDecl& decl, const MakeVariant& make,
                           SourceReader& reader, Case& planned);

// The values that the variant at that position has from its configs.
Params first_config_of(const Case& planned, std::uint32_t variant);

// Once the case has all its variants, names its points and says whether it autotunes.
void settle_configs(const KernelDecl& kernel, Case& planned);

}  // namespace ksweep
