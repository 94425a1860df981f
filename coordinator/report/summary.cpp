#include "coordinator/report/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/text.h"
#include "coordinator/report/evidence_files.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/table.h"

namespace ksweep {
namespace {

// Values by name, in the order in which the names first came.
template <class T>
class Groups {
 public:
  template <class... Args>
  T& at(const std::string& name, Args&&... args) {
    const auto [position, is_new] = positions_.emplace(name, groups_.size());
    if (is_new) groups_.emplace_back(name, T(std::forward<Args>(args)...));
    return groups_[position->second].second;
  }
  const std::vector<std::pair<std::string, T>>& all() const { return groups_; }

 private:
  std::map<std::string, std::size_t> positions_;
  std::vector<std::pair<std::string, T>> groups_;
};

std::string format_rate(const Json& timing, const char* key, double unit) {
  if (!timing.contains(key)) return "";
  const double rate = timing[key].get<double>() / unit;
  return fmt::format("{:.{}f}", rate, rate >= 99.95 ? 0 : rate >= 0.995 ? 1 : 3);
}

// Messages with the results that have them. One that many results share is shown once.
std::string list_messages(const Groups<std::vector<const Json*>>& messages) {
  constexpr std::size_t kMostMessages = 50;
  constexpr std::size_t kMostNames = 3;
  std::string out;
  for (std::size_t i = 0; i < std::min(messages.all().size(), kMostMessages); ++i) {
    const auto& [message, rows] = messages.all()[i];
    for (std::size_t k = 0; k < std::min(rows.size(), kMostNames); ++k) {
      const std::size_t more = k + 1 == kMostNames ? rows.size() - kMostNames : 0;
      out += fmt::format("  {}: {}{}\n", text(*rows[k], "model"), name_of_result(*rows[k]),
                         more > 0 ? fmt::format(", and {} more", more) : "");
    }
    out += fmt::format("      {}\n", message);
  }
  if (messages.all().size() > kMostMessages)
    out += fmt::format("  ... and {} more {}\n", messages.all().size() - kMostMessages, kElsewhere);
  return out;
}

std::string failures_and_warnings(const Json& report, const fs::path& folder) {
  Groups<std::vector<const Json*>> failures;
  Groups<std::vector<const Json*>> warnings;
  for (const Json& row : report.at("results")) {
    for (const Json& warning : row.at("warnings")) warnings.at(warning.get<std::string>()).push_back(&row);
    if (row.at("ok").get<bool>()) continue;
    const std::string log =
        row.contains("log") && !folder.empty() ? "\n      log: " + (folder / text(row, "log")).native() : "";
    failures.at(fmt::format("{}: {}{}", text(row, "status"), text(row, "reason"), log)).push_back(&row);
  }
  std::string out;
  if (!failures.all().empty()) out += fmt::format("Failures\n{}\n", list_messages(failures));
  if (!warnings.all().empty()) out += fmt::format("Warnings\n{}\n", list_messages(warnings));
  return out;
}

std::string comparison_key(const Json& row, const char* variant, const std::string& mode) {
  return dump({row.at("model"), row.at("spec"), row.at("kernel"), row.at("scenario"), row.at("target"), row.at(variant),
               mode, member(row, "source")});
}

std::string times(const Json& report) {
  std::map<std::string, const Json*> comparisons;
  for (const Json& row : report.at("comparisons")) {
    if (row.at("baseline") != "previous") comparisons[comparison_key(row, "candidate", text(row, "mode"))] = &row;
  }
  Groups<Table> tables;
  std::map<std::string, std::string> last_case;
  for (const Json& row : report.at("results")) {
    if (!row.contains("timing") || (row.contains("against") && row["against"].at("change") == "changed")) continue;
    for (const auto& [mode, timing] : row.at("timing").get_ref<const Json::object_t&>()) {
      const auto found = comparisons.find(comparison_key(row, "variant", mode));
      // Of the points, only those that were replayed.
      if (row.contains("is_point") && (found == comparisons.end() || found->second->at("verdict") == "identical"))
        continue;
      const std::string title = fmt::format(
          "{} on {} ({}): {}, {} cache{}", text(row, "model"), text(row, "target"), text(row, "device"), mode,
          text(timing, "cache"), row.contains("device_uuid") ? "" : ", " + counted(timing.at("threads"), "thread"));
      const std::string this_case = comparison_key(row, "spec", mode);
      const bool repeats = std::exchange(last_case[title], this_case) == this_case;
      std::vector<std::string> cells = {
          repeats ? "" : text(row, "kernel"),
          repeats ? "" : text(row, "scenario"),
          text(row, "variant"),
          format_time(timing.at("median_us")),
          format_rate(timing, "gb_per_s", 1),
          format_rate(timing, "flop_per_s", 1e9),
          timing.contains("timer") ? fmt::format("{:.1f}%", 100 * timing["timer"].value("share", 0.0)) : ""};
      if (found != comparisons.end()) append_comparison(cells, *found->second);
      tables
          .at(title, std::vector<std::string>{"kernel", "scenario", "variant", ">time", ">GB/s?", ">GFLOP/s?",
                                              ">timers?", ">ratio", "interval", "verdict"})
          .add(std::move(cells));
    }
  }
  std::string out;
  for (const auto& [title, table] : tables.all()) out += fmt::format("{}\n{}\n", title, table.text(kElsewhere));
  return out;
}

std::string candidates(const Json& report) {
  const Json& rows = report.at("candidates");
  // The tuning and the gate have tables of their own.
  if (!report.at("tuning").empty() || report.contains("against") ||
      std::ranges::none_of(rows, [](const Json& row) { return row.at("cases") > 1; }))
    return "";
  Table table({"model", "mode", "ratio", ">cases", ">geomean", ">better median", ">always better", ">always worse",
               "verdicts"});
  for (const Json& row : rows) {
    std::vector<std::string> verdicts;
    for (const auto& [verdict, count] : row.at("verdicts").get_ref<const Json::object_t&>())
      verdicts.push_back(fmt::format("{} {}", dump(count), verdict));
    table.add({text(row, "model"), text(row, "mode"), text(row, "candidate") + " / " + text(row, "baseline"),
               dump(row.at("cases")), fmt::format("{:.3f}", row.at("geometric_mean").get<double>()),
               dump(row.at("better_medians")), dump(row.at("all_rounds_better")), dump(row.at("all_rounds_worse")),
               fmt::format("{}", fmt::join(verdicts, ", "))});
  }
  return fmt::format("Over all cases\n{}\n", table.text(kElsewhere));
}

const char* stage_of(const Json& result) {
  if (!result.contains("validation")) return "compiled";
  return is_unchecked(result) ? "ran, with no reference" : "validated";
}

// The results that are ok without being timed, by kernel.
std::string untimed(const Json& report) {
  struct Kernel {
    const Json* first;
    std::set<std::string> targets;
    std::set<std::string> objects;
    std::size_t results = 0;
  };
  Groups<Kernel> kernels;
  for (const Json& row : report.at("results")) {
    if (!row.at("ok").get<bool>() || row.contains("timing") || row.contains("against")) continue;
    Kernel& kernel = kernels.at(dump({row.at("model"), row.at("spec"), row.at("kernel"), stage_of(row)}), Kernel{&row});
    kernel.targets.insert(text(row, "target"));
    if (!row.at("code_object_sha256").is_null()) kernel.objects.insert(text(row, "code_object_sha256"));
    ++kernel.results;
  }
  Table table({"model", "kernel", "stage", ">results", ">objects", "targets"});
  for (const auto& [name, kernel] : kernels.all()) {
    table.add({text(*kernel.first, "model"), text(*kernel.first, "kernel"), stage_of(*kernel.first),
               std::to_string(kernel.results), std::to_string(kernel.objects.size()),
               fmt::format("{}", fmt::join(kernel.targets, " "))});
  }
  return kernels.all().empty() ? "" : fmt::format("Not timed\n{}\n", table.text(kElsewhere));
}

// One row for each object that spills, with the first result that has it.
std::string spills(const Json& report) {
  std::map<std::string, const Json*> unlisted;
  for (const auto& [hash, object] : report.at("code_objects").get_ref<const Json::object_t&>()) {
    if (object.at("resources").value("spills", 0) > 0) unlisted[hash] = &object;
  }
  if (unlisted.empty()) return "";
  Table table({"model", "kernel", "scenario", "target", "object", ">results", ">spills", ">registers", ">scratch"});
  for (const Json& row : report.at("results")) {
    if (row.at("code_object_sha256").is_null()) continue;
    if (row.contains("resources") && row["resources"].value("spills", 0) == 0) continue;
    const auto found = unlisted.extract(text(row, "code_object_sha256"));
    if (!found) continue;
    const Json& resources = found.mapped()->at("resources");
    table.add({text(row, "model"), text(row, "kernel"), text(row, "scenario"), text(row, "target"),
               found.key().substr(0, 12), dump(found.mapped()->at("results")), dump(resources.at("spills")),
               dump(resources.value("registers", 0)), format_bytes(resources.value("scratch_bytes", 0))});
  }
  return fmt::format("Objects that spill registers\n{}\n", table.text(kElsewhere));
}

std::string scans(const Json& report) {
  Groups<std::pair<std::size_t, std::size_t>> tallies;
  for (const Json& object : report.at("code_objects")) {
    for (const Json& scan : object.at("scans")) {
      auto& [passed, objects] = tallies.at(text(scan, "name"));
      passed += scan.at("ok").get<bool>() ? 1 : 0;
      ++objects;
    }
  }
  std::string out;
  for (const auto& [name, tally] : tallies.all())
    out += fmt::format("Scan {}: {} of {} passed\n", name, tally.first, counted(tally.second, "code object"));
  return out;
}

std::string disagreements(const Json& report) {
  if (member(report, "disagreements").empty()) return "";
  Table table({"model", "result", "kind", "what"});
  for (const Json& row : report["disagreements"])
    table.add({text(row, "model"), name_of_result(row), text(row, "kind"), text(row, "reason")});
  return fmt::format("Disagreements\n{}\n", table.text(kElsewhere));
}

std::string sources(const Json& report) {
  if (!report.contains("sources")) return "";
  Table table({"source", "what", "started", ">results", ">not ok", "evidence", "warning?"});
  for (const Json& row : report["sources"]) {
    table.add({text(row, "source"), text(row, "name"), text(row, "started"), dump(row.at("counts").at("results")),
               dump(row["counts"].at("failed")), row.at("has_evidence") == true ? "yes" : "none",
               text(row, "warning")});
  }
  return fmt::format("Sources\n{}\n", table.text(kElsewhere));
}

std::string totals(const Json& report) {
  const Json& work = report.at("work");
  const auto count = [&](const char* key) { return report.at("counts").at(key).get<std::size_t>(); };
  std::string out = describe_outcome(report) + '\n';
  if (report.contains("sources"))
    return out + fmt::format("Deduplication: {}\n", counted(count("code_objects"), "code object"));
  out += fmt::format("Deduplication: {} took {} and gave {}, saving {:.1f} s", counted(work.at("builds"), "build"),
                     counted(count("compiles"), "compile"), counted(count("code_objects"), "code object"),
                     work.at("compile_seconds_saved").get<double>());
  if (count("measurements") > 0)
    out += fmt::format("; {} took {}", counted(work.at("timed_results"), "timed result"),
                       counted(count("measurements"), "measurement"));
  return out + '\n';
}

}  // namespace

std::string summarize(const Json& report, const fs::path& folder) {
  return failures_and_warnings(report, folder) + disagreements(report) + times(report) + candidates(report) +
         summarize_tuning(report) + untimed(report) + spills(report) + sources(report) + summarize_gate(report) +
         describe_omissions(report) + totals(report) + scans(report) +
         (folder.empty()
              ? ""
              : fmt::format("Page: {}\nReport: {}\n", (folder / kPagePath).native(), (folder / kReportPath).native()));
}

}  // namespace ksweep
