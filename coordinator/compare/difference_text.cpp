#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/compare/difference.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/table.h"

namespace ksweep {
namespace {

using Cells = std::vector<std::string>;

// The files may come from anywhere.
std::string shown(const Json& row, const char* key, std::size_t limit = 200) {
  const Json& value = row.at(key);
  return value.is_null() ? "" : one_line(value.is_string() ? value.get<std::string>() : dump(value), limit);
}

std::string change(const Json& row) { return fmt::format("{} -> {}", shown(row, "old"), shown(row, "new")); }

template <class Describe>
std::string section(std::string_view title, const Json& rows, const Cells& headings, Describe describe) {
  if (rows.empty()) return "";
  Cells all = {"model", "kernel", "scenario", "variant?", "target?"};
  all.insert(all.end(), headings.begin(), headings.end());
  Table table(all);
  for (const Json& row : rows) {
    Cells cells = {shown(row, "model"), shown(row, "kernel"), shown(row, "scenario"),
                   row.at("variant") == "default" ? "" : shown(row, "variant"), shown(row, "target")};
    std::ranges::move(describe(row), std::back_inserter(cells));
    table.add(std::move(cells));
  }
  return fmt::format("{}\n{}\n", title, table.text("in --json"));
}

std::string mark(const Json& row, const char* key, const char* words) { return row.at(key) == true ? words : ""; }

Cells resource_cells(const Json& row) {
  Cells changes;
  for (const auto& [name, amounts] : row.at("changes").items())
    changes.insert(name == "spills" ? changes.begin() : changes.end(), one_line(name) + " " + change(amounts));
  return {mark(row, "new_spills", "NEW SPILLS"), fmt::format("{}", fmt::join(changes, ", "))};
}

std::string surroundings(const Json& difference) {
  std::string out;
  for (const Json& row : difference.at("toolchains")) {
    out += fmt::format("Toolchain of {} for {}: {}\n", shown(row, "language"), shown(row, "target"),
                       row.at("old") == row.at("new") ? "another build of " + shown(row, "new") : change(row));
  }
  for (const Json& row : difference.at("devices"))
    out += fmt::format("Device for {}: {}\n", shown(row, "target"), change(row));
  if (!difference.at("scans").is_null()) out += fmt::format("The scans' status: {}\n", change(difference["scans"]));
  return out.empty() ? out : out + '\n';
}

std::string times(const Json& difference) {
  constexpr double kNotable = 1.1;
  Json notable = Json::array();
  std::ranges::copy_if(difference.at("times"), std::back_inserter(notable), [](const Json& row) {
    const double ratio = row.at("ratio");
    return ratio > kNotable || ratio < 1 / kNotable;
  });
  return section(
      "Times that moved by over 10%. From two sweeps they are only indications; `run --against` gives verdicts",
      notable, {"mode", ">old", ">new", ">ratio", "object"}, [](const Json& row) -> Cells {
        return {shown(row, "mode"), format_time(row.at("old_us")), format_time(row.at("new_us")),
                fmt::format("{:.2f}", row.at("ratio").get<double>()),
                row.at("same_object") == true ? "the same" : "changed"};
      });
}

}  // namespace

std::string describe_difference(const Json& difference) {
  const auto count = [&](const char* key) { return difference.at("counts").at(key).get<std::size_t>(); };
  const auto status = [](const Json& row) -> Cells {
    return {mark(row, "new_failure", "NEW FAILURE"), row.contains("old") ? change(row) : shown(row, "status"),
            shown(row, "reason")};
  };
  const auto object = [](const Json& row) -> Cells {
    return {fmt::format("{:.12} -> {:.12}", shown(row, "old"), shown(row, "new")),
            row.at("old_symbol") == row.at("new_symbol")
                ? ""
                : shown(row, "old_symbol") + " -> " + shown(row, "new_symbol")};
  };
  return surroundings(difference) +
         section("Changed statuses", difference.at("statuses"), {"?", "status", "reason?"}, status) +
         section("Added", difference.at("added"), {"?", "status", "reason?"}, status) +
         section("Removed", difference.at("removed"), {}, [](const Json&) { return Cells(); }) +
         section("Changed resources", difference.at("resources"), {"?", "resources"}, resource_cells) +
         section("Changed objects", difference.at("objects"), {"object", "symbol?"}, object) + times(difference) +
         fmt::format(
             "{} in both, {} added, {} removed; {} changed status and {} their object, {} with new spills; {}\n",
             count("matched"), count("added"), count("removed"), count("statuses"), count("objects"),
             count("new_spills"), counted(count("new_failures"), "new failure"));
}

}  // namespace ksweep
