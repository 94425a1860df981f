#include "coordinator/report/rows.h"

#include <array>

#include "common/key.h"
#include "common/text.h"

namespace ksweep {

const Json& member(const Json& row, const char* key) {
  static const Json kNull;
  const auto found = row.find(key);
  return found == row.end() ? kNull : *found;
}

const std::string& text(const Json& row, const char* key) {
  static const std::string kEmpty;
  const Json& value = row.at(key);
  return value.is_null() ? kEmpty : value.get_ref<const std::string&>();
}

Json picked(const Json& row, std::span<const char* const> keys) {
  Json some = Json::object();
  for (const char* key : keys) some[key] = row.at(key);
  return some;
}

std::string key_from(const Json& row, std::span<const char* const> keys) {
  std::string joined;
  for (const char* key : keys) append_to_key(joined, text(row, key));
  return joined;
}

std::vector<std::string> modes_of(const Json& result) {
  std::vector<std::string> modes;
  for (const char* mode : {"gpu_throughput", "e2e_throughput", "gpu_latency", "e2e_latency"}) {
    if (member(result, "timing").contains(mode)) modes.emplace_back(mode);
  }
  return modes;
}

std::string describe_outcome(const Json& head) {
  const Json& counts = head.at("counts");
  std::string words = fmt::format("{}: {} of {}, {}", name_of_report(head), counted(counts.at("results"), "result"),
                                  counted(counts.at("pairs"), "pair"),
                                  counts.at("failed") == 0 ? "all ok" : dump(counts["failed"]) + " not ok");
  for (const std::string noun : {"regression", "disagreement"}) {
    if (const std::size_t count = counts.value(noun + 's', 0U); count > 0) words += ", " + counted(count, noun);
  }
  return words + describe_unchecked(head);
}

std::string describe_unchecked(const Json& head) {
  const std::size_t count = head.at("counts").value("unchecked", 0U);
  return count == 0 ? "" : fmt::format("; the values of {} were compared with nothing", counted(count, "result"));
}

std::string name_of_report(const Json& head) {
  const Json& sweep = head.at("sweep");
  return (head.contains("sources") ? "Merge of " + counted(head["sources"].size(), "source")
                                   : fmt::format("Sweep {}", sweep.at("id").get<std::uint64_t>())) +
         (sweep.at("state") == "running" ? " (unfinished)"
          : sweep.contains("cut_short")  ? " (cut short)"
                                         : "");
}

std::string format_time(double microseconds) {
  constexpr std::array kUnits = {"ns", "us", "ms", "s"};
  double value = microseconds * 1e3;
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < kUnits.size(); ++unit) value /= 1e3;
  return fmt::format("{:.{}f} {}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, kUnits[unit]);
}

std::string name_of_result(const Json& row) {
  const std::string& variant = text(row, row.contains("candidate") ? "candidate" : "variant");
  return fmt::format("{} / {}{} on {}", text(row, "kernel"), text(row, "scenario"),
                     variant == "default" ? "" : " / " + variant, text(row, "target"));
}

void append_comparison(std::vector<std::string>& cells, const Json& comparison) {
  const Json& interval = comparison.at("interval");
  const bool was_raced = !comparison.at("rounds").empty();
  cells.push_back(was_raced ? fmt::format("{:.3f}", comparison.at("median").get<double>()) : "");
  cells.push_back(was_raced && !interval.is_null()
                      ? fmt::format("{:.3f} to {:.3f}", interval.at(0).get<double>(), interval.at(1).get<double>())
                      : "");
  cells.push_back(text(comparison, "verdict"));
  if (comparison.at("reason").is_null()) return;
  const std::string& reason = text(comparison, "reason");
  cells.back() += reason.starts_with("not confirmed") ? " (not confirmed)"
                  : has_shortcut(comparison)
                      ? fmt::format(" ({:.3f} on new inputs)", comparison["new_inputs"].at("ratio").get<double>())
                  : comparison.at("verdict") == "faster" ? " (on fixed inputs)"
                  : reason.starts_with("noisy host")
                      ? fmt::format(" (noisy host: {:.1f}%)", 100 * comparison.at("noise_floor").get<double>())
                      : fmt::format(" (after {})", counted(comparison.at("rounds").size(), "round"));
}

}  // namespace ksweep
