#include "coordinator/formats/phrases.h"

#include <fmt/core.h>

#include "common/base/text.h"

namespace ksweep {

std::string describe_outcome(const Report& head) {
  const Counts& counts = head.counts;
  std::string words = fmt::format("{}: {} of {}, {}", head.name(), counted(counts.results, "result"),
                                  counted(counts.pairs.value_or(0), "pair"),
                                  counts.failed == 0 ? "all ok" : std::to_string(counts.failed) + " not ok");
  if (counts.regressions.value_or(0) > 0) words += ", " + counted(*counts.regressions, "regression");
  if (counts.disagreements.value_or(0) > 0) words += ", " + counted(*counts.disagreements, "disagreement");
  return words + describe_unchecked(head);
}

std::string describe_unchecked(const Report& head) {
  const std::size_t count = head.counts.unchecked.value_or(0);
  return count == 0 ? "" : fmt::format("; the values of {} were compared with nothing", counted(count, "result"));
}

std::string format_time(double microseconds) {
  constexpr std::array kUnits = {"ns", "us", "ms", "s"};
  double value = microseconds * 1e3;
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < kUnits.size(); ++unit) value /= 1e3;
  return format_number(value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2) + ' ' + kUnits[unit];
}

std::string format_number(std::optional<double> number, int decimals) {
  return number ? fmt::format("{:.{}f}", *number, decimals) : "";
}

std::string format_interval(const std::optional<Interval>& interval) {
  return interval ? fmt::format("{:.3f} to {:.3f}", interval->low, interval->high) : "";
}

void append_comparison(std::vector<std::string>& cells, const ComparisonRow& row) {
  const bool was_timed = !row.rounds.empty();
  cells.push_back(was_timed ? format_number(row.median, 3) : "");
  cells.push_back(was_timed ? format_interval(row.interval) : "");
  cells.emplace_back(name_of(row.verdict));
  if (row.reason.empty()) return;
  cells.back() += row.reason.starts_with("not confirmed") ? " (not confirmed)"
                  : row.has_shortcut()             ? fmt::format(" ({:.3f} on new inputs)", row.new_inputs->ratio)
                  : row.verdict == Verdict::faster ? " (on fixed inputs)"
                  : row.reason.starts_with("noisy host")
                      ? fmt::format(" (noisy host: {:.1f}%)", 100 * row.noise_floor.value_or(0))
                      : fmt::format(" (after {})", counted(row.rounds.size(), "round"));
}

std::string format_params(const std::vector<Binding>& params) {
  std::string text;
  for (const auto& [name, value] : params)
    text.append(text.empty() ? "" : " ").append(name).append("=") += to_text(value);
  return text;
}

std::vector<std::string> remarks_on(const ResultRow& row) {
  std::vector<std::string> remarks;
  if (row.is_unchecked()) remarks.emplace_back("Its values were compared with nothing.");
  for (const std::string& warning : row.warnings) remarks.push_back("Warning: " + warning + '.');
  for (const std::string& note : row.notes) remarks.push_back("Note: " + note + '.');
  return remarks;
}

}  // namespace ksweep
