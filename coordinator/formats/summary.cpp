#include "coordinator/formats/summary.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/table.h"
#include "coordinator/results/excerpt.h"
#include "coordinator/results/paths.h"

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

using Messages = Groups<std::vector<const ResultRow*>>;

std::string format_rate(double rate) {
  return rate > 0 ? format_number(rate, rate >= 99.95 ? 0 : rate >= 0.995 ? 1 : 3) : "";
}

// Messages with the results that have them. One that many results share is shown once.
std::string list_messages(const Messages& messages, const fs::path& folder_of_logs = {}) {
  constexpr std::size_t kMostMessages = 50;
  constexpr std::size_t kMostNames = 3;
  std::string out;
  for (std::size_t i = 0; i < std::min(messages.all().size(), kMostMessages); ++i) {
    const auto& [message, rows] = messages.all()[i];
    for (std::size_t k = 0; k < std::min(rows.size(), kMostNames); ++k) {
      const std::size_t more = k + 1 == kMostNames ? rows.size() - kMostNames : 0;
      out += fmt::format("  {}: {}{}\n", rows[k]->model, name_of_result(*rows[k], rows[k]->variant),
                         more > 0 ? fmt::format(", and {} more", more) : "");
    }
    out += fmt::format("      {}\n", message);
    if (!rows[0]->log.empty() && !folder_of_logs.empty())
      out += fmt::format("      log: {}\n", (folder_of_logs / rows[0]->log).native());
  }
  if (messages.all().size() > kMostMessages)
    out += fmt::format("  ... and {} more {}\n", messages.all().size() - kMostMessages, kElsewhere);
  return out;
}

std::string failures_and_warnings(const Report& report, const fs::path& folder) {
  Messages failures;
  Messages warnings;
  Messages notes;
  for (const ResultRow& row : report.results) {
    for (const std::string& warning : row.warnings) warnings.at(warning).push_back(&row);
    for (const std::string& note : row.notes) notes.at(note).push_back(&row);
    if (!row.ok) failures.at(fmt::format("{}: {}", name_of(row.status), row.reason)).push_back(&row);
  }
  std::string out;
  if (!failures.all().empty()) out += fmt::format("Failures\n{}\n", list_messages(failures, folder));
  if (!warnings.all().empty()) out += fmt::format("Warnings\n{}\n", list_messages(warnings));
  if (!notes.all().empty()) out += fmt::format("Notes\n{}\n", list_messages(notes));
  return out;
}

std::string key_of_row(const CaseName& name, std::string_view variant, Mode mode, std::string_view source) {
  std::string key;
  append_all(key, name.model, name.spec, name.kernel, name.scenario, name.target, variant, mode, source);
  return key;
}

std::string times(const Report& report) {
  std::map<std::string, const ComparisonRow*> comparisons;
  for (const ComparisonRow& row : report.comparisons) {
    if (!row.is_to_previous()) comparisons[key_of_row(row, row.candidate, row.mode, row.source)] = &row;
  }
  std::set<std::string> other_baselines;
  for (const TuningRow& row : report.tuning)
    other_baselines.insert(key_of_row(row, row.baseline, row.mode, row.source));
  const bool has_toolchains =
      std::ranges::any_of(report.results, [](const ResultRow& row) { return !row.counterpart.empty(); });
  Groups<Table> tables;
  std::map<std::string, std::string> last_case;
  for (const ResultRow& row : report.results) {
    if (row.against && row.against->change == Change::changed) continue;
    for (const TimingRow& timing : row.timing) {
      const auto found = comparisons.find(key_of_row(row, row.variant, timing.mode, row.source));
      // Of the points, only those that were replayed are shown.
      if (row.is_point && !other_baselines.contains(key_of_row(row, row.variant, timing.mode, row.source)) &&
          (found == comparisons.end() || found->second->verdict == Verdict::identical))
        continue;
      const std::string title =
          fmt::format("{} on {} ({}): {}, {} cache{}", row.model, row.target, row.device, name_of(timing.mode),
                      name_of(timing.cache), row.device_uuid.empty() ? ", " + counted(timing.threads, "thread") : "");
      const std::string this_case = key_of_row(row, "", timing.mode, row.source);
      const bool repeats = std::exchange(last_case[title], this_case) == this_case;
      std::vector<std::string> cells = {repeats ? "" : row.kernel,
                                        repeats ? "" : row.scenario,
                                        row.variant,
                                        format_time(timing.median_us),
                                        format_rate(timing.gb_per_s),
                                        format_rate(timing.flop_per_s / 1e9),
                                        timing.timer ? format_number(100 * timing.timer->share, 1) + '%' : ""};
      if (found != comparisons.end()) {
        cells.push_back(has_toolchains ? found->second->baseline : "");
        append_comparison(cells, *found->second);
      }
      tables
          .at(title, std::vector<std::string>{"kernel", "scenario", "variant", ">time", ">GB/s?", ">GFLOP/s?",
                                              ">timers?", "against?", ">ratio", "interval", "verdict"})
          .add(std::move(cells));
    }
  }
  std::string out;
  for (const auto& [title, table] : tables.all()) out += fmt::format("{}\n{}\n", title, table.text(kElsewhere));
  return out;
}

std::string candidates(const Report& report) {
  // The tuning and the gate have tables of their own.
  if (!report.tuning.empty() || report.against ||
      std::ranges::none_of(report.candidates, [](const CandidateRow& row) { return row.cases > 1; }))
    return "";
  Table table({"model", "mode", "ratio", ">cases", ">geomean", ">better median", ">always better", ">always worse",
               "verdicts"});
  for (const CandidateRow& row : report.candidates) {
    std::string verdicts;
    for (const auto& [verdict, count] : row.verdicts)
      verdicts += fmt::format("{}{} {}", verdicts.empty() ? "" : ", ", count, name_of(verdict));
    table.add({row.model, std::string(name_of(row.mode)), row.candidate + " / " + row.baseline,
               std::to_string(row.cases), format_number(row.geometric_mean, 3), std::to_string(row.better_medians),
               std::to_string(row.all_rounds_better), std::to_string(row.all_rounds_worse), verdicts});
  }
  return fmt::format("Over all cases\n{}\n", table.text(kElsewhere));
}

std::string_view stage_of(const ResultRow& row) {
  const auto has_stopped = [](const StepRow& step) { return step.launch && !step.launch->object; };
  if (!row.run) return std::ranges::any_of(row.steps, has_stopped) ? "until fit" : "compiled";
  return row.is_unchecked() ? "ran, with no reference" : "validated";
}

// The results that are ok without being timed, by kernel.
std::string untimed(const Report& report) {
  struct KernelTotals {
    const ResultRow* first;
    std::set<std::string> targets;
    std::set<Digest> objects;
    std::size_t results = 0;
  };
  Groups<KernelTotals> kernels;
  for (const ResultRow& row : report.results) {
    if (!row.ok || !row.timing.empty() || row.against) continue;
    std::string key;
    append_all(key, row.model, row.spec, row.kernel, stage_of(row));
    KernelTotals& kernel = kernels.at(key, KernelTotals{&row});
    kernel.targets.insert(row.target);
    for (const Digest& object : row.objects()) kernel.objects.insert(object);
    ++kernel.results;
  }
  Table table({"model", "kernel", "stage", ">results", ">objects", "targets"});
  for (const auto& [name, kernel] : kernels.all()) {
    table.add({kernel.first->model, kernel.first->kernel, std::string(stage_of(*kernel.first)),
               std::to_string(kernel.results), std::to_string(kernel.objects.size()),
               fmt::format("{}", fmt::join(kernel.targets, " "))});
  }
  return kernels.all().empty() ? "" : fmt::format("Not timed\n{}\n", table.text(kElsewhere));
}

std::string named_toolchains(const Report& report) {
  std::set<std::string> lines;
  const std::vector<ToolchainRow>& all = report.environments.toolchains;
  for (const ToolchainRow& row : all) {
    const auto is_named_too = [&](const ToolchainRow& other) {
      return other.language == row.language && !other.name.empty();
    };
    const auto uses_it = [&](const ResultRow& result) {
      return result.toolchain == row.identity && result.toolchain_name == row.name;
    };
    if (std::ranges::any_of(all, is_named_too) && std::ranges::any_of(report.results, uses_it))
      lines.insert(fmt::format("Toolchain {}: {}\n", row.name.empty() ? kDefaultToolchain : row.name,
                               one_line(row.description)));
  }
  return fmt::format("{}", fmt::join(lines, ""));
}

std::string scans(const Report& report) {
  Groups<std::pair<std::size_t, std::size_t>> tallies;
  for (const CodeObjectRow& object : report.code_objects) {
    for (const ScanRow& scan : object.scans) {
      auto& [passed, objects] = tallies.at(scan.name);
      passed += scan.ok ? 1 : 0;
      ++objects;
    }
  }
  std::string out;
  for (const auto& [name, tally] : tallies.all())
    out += fmt::format("Scan {}: {} of {} passed\n", name, tally.first, counted(tally.second, "code object"));
  return out;
}

std::string disagreements(const Report& report) {
  if (report.all_disagreements().empty()) return "";
  Table table({"model", "result", "kind", "what"});
  for (const DisagreementRow& row : report.all_disagreements())
    table.add({row.model, name_of_result(row, row.variant), std::string(name_of(row.kind)), row.reason});
  return fmt::format("Disagreements\n{}\n", table.text(kElsewhere));
}

std::string sources(const Report& report) {
  if (report.sources.empty()) return "";
  Table table({"source", "what", "started", ">results", ">not ok", "evidence", "warning?"});
  for (const SourceRow& row : report.sources) {
    table.add({row.source, row.name, row.started, std::to_string(row.counts.results), std::to_string(row.counts.failed),
               row.has_evidence ? "yes" : "none", row.warning});
  }
  return fmt::format("Sources\n{}\n", table.text(kElsewhere));
}

std::string totals(const Report& report) {
  const Counts& counts = report.counts;
  const std::string objects = counted(counts.code_objects.value_or(0), "code object");
  std::string out = describe_outcome(report) + '\n';
  if (!report.sources.empty()) return out + fmt::format("Deduplication: {}\n", objects);
  out += fmt::format("Deduplication: {} took {} and gave {}, saving {:.1f} s", counted(report.work.builds, "build"),
                     counted(counts.compiles.value_or(0), "compile"), objects, report.work.compile_seconds_saved);
  if (counts.measurements.value_or(0) > 0)
    out += fmt::format("; {} took {}", counted(report.work.timed_results, "timed result"),
                       counted(*counts.measurements, "measurement"));
  return out + '\n';
}

}  // namespace

std::string summarize(const Report& report, const fs::path& folder) {
  std::string out = failures_and_warnings(report, folder);
  for (const auto part : {disagreements, times, candidates, summarize_tuning, untimed, summarize_resources, sources,
                          summarize_gate, describe_omissions, named_toolchains, summarize_fast_p, totals, scans})
    out += part(report);
  if (!folder.empty())
    out += fmt::format("Page: {}\nReport: {}\n", (folder / kPagePath).native(), (folder / kReportPath).native());
  return out;
}

}  // namespace ksweep
