#include "coordinator/formats/attempts.h"

#include <fmt/format.h>

#include "coordinator/formats/export.h"

namespace ksweep {
namespace {

const ResultRow* deciding_row(const CaseRows& rows, const ResultRow& declared) {
  const ResultRow* deciding = &declared;
  for (const TuningRow& race : rows.tuning) {
    if (race.tuned_variant != declared.variant) continue;
    for (const PointRow& point : race.points) {
      const auto row = std::ranges::find(rows.results, point.name, &ResultRow::variant);
      if (row == rows.results.end() || !deciding->ok || point.outcome == PointOutcome::unfit) continue;
      if (row->has_failed() || (row->variant == race.variant && !row->timing.empty())) deciding = &*row;
    }
  }
  return deciding;
}

}  // namespace

double Attempt::proven_speedup() const {
  const bool is_clear = comparison != nullptr && comparison->verdict == Verdict::faster && comparison->interval;
  return is_clear && deciding->ok ? 1 / comparison->interval->high : 0;
}

double Attempt::milliseconds(double microseconds) const {
  const bool has_shortcut = comparison != nullptr && comparison->has_shortcut();
  return microseconds / 1e3 * (has_shortcut ? std::max(comparison->new_inputs->ratio / comparison->median, 1.0) : 1);
}

std::string Attempt::remarks() const {
  std::vector<std::string> parts = declared->warnings;
  parts.insert(parts.end(), declared->notes.begin(), declared->notes.end());
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::vector<Attempt> attempts_in(const CaseRows& rows) {
  std::vector<Attempt> attempts;
  for (const ResultRow& row : rows.results) {
    const ResultRow& reference = rows.results.front();
    if (row.is_point || row.variant == reference.variant) continue;
    Attempt& attempt = attempts.emplace_back(&row, deciding_row(rows, row));
    if (!attempt.deciding->ok || attempt.deciding->timing.empty()) continue;
    attempt.timing = attempt.deciding->timings_by_preference().front();
    const auto same_mode = std::ranges::find(reference.timing, attempt.timing->mode, &TimingRow::mode);
    if (same_mode != reference.timing.end()) attempt.reference_timing = &*same_mode;
    const ComparisonRow* comparison = comparison_of(rows, *attempt.deciding, attempt.timing->mode, false);
    if (comparison != nullptr && comparison->baseline == reference.variant) attempt.comparison = comparison;
  }
  return attempts;
}

std::string name_in_origin(const ResultRow& row, std::string_view prefix) {
  return row.origin.starts_with(prefix) ? row.origin.substr(prefix.size()) : row.kernel;
}

}  // namespace ksweep
