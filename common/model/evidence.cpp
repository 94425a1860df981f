#include "common/model/evidence.h"

#include <algorithm>

namespace ksweep {

void VariantEvidence::add(Warning warning) {
  warning_kinds.push_back(warning.kind);
  warnings.push_back(std::move(warning.text));
}

std::vector<Warning> VariantEvidence::all_warnings() const {
  std::vector<Warning> all;
  all.reserve(warnings.size());
  for (const std::string& text : warnings)
    all.push_back({all.size() < warning_kinds.size() ? warning_kinds[all.size()] : kind_of_old_warning(text), text});
  return all;
}

std::uint32_t Series::baseline_of(std::uint32_t variant) const {
  const std::uint32_t counterpart = variant < counterparts.size() ? counterparts[variant] : variant;
  return counterpart != variant && std::ranges::count(variants, counterpart) > 0 ? counterpart : variants.at(0);
}

Digest combined_sha256(std::vector<OutputFigures> outputs) {
  std::ranges::sort(outputs, {}, &OutputFigures::name);
  Hasher hasher;
  for (const OutputFigures& output : outputs) hasher.update(output.sha256.view());
  return hasher.finish();
}

}  // namespace ksweep
