#include "coordinator/results/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"

namespace ksweep {

bool Report::has_passed() const {
  if (against) return against->new_failures == 0 && against->regressions == 0;
  return counts.failed == 0 && counts.regressions.value_or(0) == 0;
}

const CodeObjectRow* Report::find_object(const Digest& sha256) const {
  const auto found = std::ranges::lower_bound(code_objects, sha256, {}, &CodeObjectRow::sha256);
  return found != code_objects.end() && found->sha256 == sha256 ? &*found : nullptr;
}

std::span<const DisagreementRow> Report::all_disagreements() const {
  return disagreements ? *disagreements : std::span<const DisagreementRow>();
}

std::string Report::name() const {
  return (sources.empty() ? fmt::format("Sweep {}", sweep.id) : "Merge of " + counted(sources.size(), "source")) +
         (sweep.state == SweepState::running ? " (unfinished)"
          : sweep.cut_short.empty()          ? ""
                                             : " (cut short)");
}

double rounded_to_milliseconds(double seconds) { return std::round(seconds * 1e3) / 1e3; }

}  // namespace ksweep
