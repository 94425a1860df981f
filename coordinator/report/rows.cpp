#include "coordinator/report/rows.h"

#include <array>

#include "common/text.h"

namespace ksweep {

std::string format_time(double microseconds) {
  constexpr std::array kUnits = {"ns", "us", "ms", "s"};
  double value = microseconds * 1e3;
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < kUnits.size(); ++unit) value /= 1e3;
  return fmt::format("{:.{}f} {}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, kUnits[unit]);
}

std::string name_of_result(const Json& row) {
  const std::string& variant = text(row, "variant");
  return fmt::format("{} / {}{} on {}", text(row, "kernel"), text(row, "scenario"),
                     variant == "default" ? "" : " / " + variant, text(row, "target"));
}

void append_comparison(std::vector<std::string>& cells, const Json& comparison) {
  const Json& interval = comparison.at("interval");
  const bool was_raced = !comparison.at("rounds").empty();
  cells.push_back(was_raced ? fmt::format("{:.3f}", comparison.at("median").get<double>()) : "");
  cells.push_back(was_raced && !interval.is_null()
                      ? fmt::format("{:.3f} to {:.3f}", interval[0].get<double>(), interval[1].get<double>())
                      : "");
  cells.push_back(text(comparison, "verdict"));
  if (comparison.at("reason").is_null()) return;
  const std::string& reason = text(comparison, "reason");
  cells.back() += reason.starts_with("not confirmed") ? " (not confirmed)"
                  : reason.starts_with("noisy host")
                      ? fmt::format(" (noisy host: {:.1f}%)", 100 * comparison.at("noise_floor").get<double>())
                      : fmt::format(" (after {})", counted(comparison.at("rounds").size(), "round"));
}

}  // namespace ksweep
