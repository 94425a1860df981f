#include "coordinator/formats/difference_format.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/report_json.h"
#include "coordinator/formats/report_keys.h"
#include "coordinator/formats/table.h"

namespace ksweep {

#define KSWEEP_OLD_AND_NEW(before, after) KSWEEP_KEY("old", before, always), KSWEEP_KEY("new", after, always)

KSWEEP_JSON(ResultName::Setting, KSWEEP_KEY("device", device, null_if_empty),
            KSWEEP_KEY("toolchain", toolchain, always))
KSWEEP_JSON(AddedResult, KSWEEP_RESULT_KEYS, KSWEEP_KEY("status", status, always),
            KSWEEP_KEY("reason", reason, null_if_empty), KSWEEP_KEY("new_failure", new_failure, always))
KSWEEP_JSON(RemovedResult, KSWEEP_RESULT_KEYS, KSWEEP_KEY("status", status, always))
KSWEEP_JSON(StatusChange, KSWEEP_RESULT_KEYS, KSWEEP_OLD_AND_NEW(old_status, status),
            KSWEEP_KEY("reason", reason, null_if_empty), KSWEEP_KEY("new_failure", new_failure, always))
KSWEEP_JSON(ObjectChange, KSWEEP_OBJECT_CHANGE_KEYS)
KSWEEP_JSON(AmountChange, KSWEEP_OLD_AND_NEW(before, after))
KSWEEP_JSON_MAP(amounts_json_type, AmountChange, name, KSWEEP_WHOLE_ITEM)
KSWEEP_JSON(ResourceChange, KSWEEP_RESULT_KEYS, KSWEEP_KEY("step", step, omit_if_empty),
            KSWEEP_KEY("new_spills", new_spills, always), KSWEEP_KEY_AS("changes", changes, always, amounts_json_type))
KSWEEP_JSON(TimeChange, KSWEEP_RESULT_KEYS, KSWEEP_KEY("mode", mode, always), KSWEEP_KEY("old_us", old_us, always),
            KSWEEP_KEY("new_us", new_us, always), KSWEEP_KEY("ratio", ratio, always),
            KSWEEP_KEY("same_object", same_object, always))
KSWEEP_JSON(ToolchainChange, KSWEEP_KEY("language", language, always), KSWEEP_KEY("target", target, always),
            KSWEEP_KEY("name", name, omit_if_empty), KSWEEP_OLD_AND_NEW(old_version, new_version),
            KSWEEP_KEY("old_sha256", old_identity, always), KSWEEP_KEY("new_sha256", new_identity, always))
KSWEEP_JSON(DeviceChange, KSWEEP_KEY("target", target, always), KSWEEP_OLD_AND_NEW(before, after))
KSWEEP_JSON(ScansChange, KSWEEP_OLD_AND_NEW(before, after))
KSWEEP_JSON(DifferenceCounts, KSWEEP_KEY("matched", matched, always), KSWEEP_KEY("added", added, always),
            KSWEEP_KEY("removed", removed, always), KSWEEP_KEY("statuses", statuses, always),
            KSWEEP_KEY("objects", objects, always), KSWEEP_KEY("new_spills", new_spills, always),
            KSWEEP_KEY("new_failures", new_failures, always))
KSWEEP_JSON(ReportDifference, KSWEEP_KEY("schema_version", schema_version, always),
            KSWEEP_KEY("counts", counts, always), KSWEEP_KEY("added", added, always),
            KSWEEP_KEY("removed", removed, always), KSWEEP_KEY("statuses", statuses, always),
            KSWEEP_KEY("objects", objects, always), KSWEEP_KEY("resources", resources, always),
            KSWEEP_KEY("toolchains", toolchains, always), KSWEEP_KEY("devices", devices, always),
            KSWEEP_KEY("scans", scans, always), KSWEEP_KEY("times", times, always))

#undef KSWEEP_OLD_AND_NEW

namespace {

using Cells = std::vector<std::string>;

// A table of results, each with its name and then further cells.
class ChangeTable {
 public:
  ChangeTable(std::string_view title, const Cells& headings)
      : title_(title), table_(after_name({"model", "kernel", "scenario", "variant?", "target?"}, headings)) {}

  // The files may come from anywhere, so each cell is made safe for a terminal.
  void add(const ResultName& name, const Cells& more) {
    Cells cells = after_name(
        {name.model, name.kernel, name.scenario, name.variant == "default" ? "" : name.variant, name.target}, more);
    for (std::string& cell : cells) cell = one_line(cell, 400);
    table_.add(std::move(cells));
    is_empty_ = false;
  }

  std::string text() const { return is_empty_ ? "" : fmt::format("{}\n{}\n", title_, table_.text("in --json")); }

 private:
  static Cells after_name(Cells name, const Cells& more) {
    name.insert(name.end(), more.begin(), more.end());
    return name;
  }

  std::string_view title_;
  Table table_;
  bool is_empty_ = true;
};

std::string arrow(std::string_view before, std::string_view after) {
  return one_line(before, 200) + " -> " + one_line(after, 200);
}

std::string step_cell(std::uint64_t step) { return step > 0 ? std::to_string(step) : ""; }

std::string surroundings(const ReportDifference& difference) {
  std::string out;
  for (const ToolchainChange& row : difference.toolchains) {
    out += fmt::format("Toolchain {}of {} for {}: {}\n", row.name.empty() ? "" : one_line(row.name) + ' ',
                       name_of(row.language), one_line(row.target),
                       row.old_version == row.new_version ? "another build of " + one_line(row.new_version)
                                                          : arrow(row.old_version, row.new_version));
  }
  for (const auto& [target, before, after] : difference.devices)
    out += fmt::format("Device for {}: {}\n", one_line(target), arrow(before, after));
  if (difference.scans)
    out += fmt::format("The scans' status: {} -> {}\n", difference.scans->before, difference.scans->after);
  return out.empty() ? out : out + '\n';
}

std::string changed_results(const ReportDifference& difference) {
  ChangeTable statuses("Changed statuses", {"?", "status", "reason?"});
  for (const StatusChange& row : difference.statuses)
    statuses.add(row,
                 {row.new_failure ? "NEW FAILURE" : "", arrow(row.old_status, row.status), one_line(row.reason, 200)});
  ChangeTable added("Added", {"?", "status", "reason?"});
  for (const AddedResult& row : difference.added)
    added.add(row, {row.new_failure ? "NEW FAILURE" : "", row.status, one_line(row.reason, 200)});
  ChangeTable removed("Removed", {});
  for (const RemovedResult& row : difference.removed) removed.add(row, {});
  return statuses.text() + added.text() + removed.text();
}

std::string changed_code(const ReportDifference& difference) {
  ChangeTable resources("Changed resources", {">step?", "?", "resources"});
  for (const ResourceChange& row : difference.resources) {
    Cells changes;
    for (const auto& [name, before, after] : row.changes)
      changes.insert(name == "spills" ? changes.begin() : changes.end(),
                     fmt::format("{} {} -> {}", name, before, after));
    resources.add(
        row, {step_cell(row.step), row.new_spills ? "NEW SPILLS" : "", fmt::format("{}", fmt::join(changes, ", "))});
  }
  ChangeTable objects("Changed objects", {">step?", "object", "symbol?"});
  const auto brief = [](const Digest& object) { return object ? object.hex().substr(0, 12) : "none"; };
  for (const ObjectChange& row : difference.objects) {
    objects.add(row, {step_cell(row.step), arrow(brief(row.old_object), brief(row.new_object)),
                      row.old_symbol == row.new_symbol ? "" : arrow(row.old_symbol, row.new_symbol)});
  }
  return resources.text() + objects.text();
}

std::string changed_times(const ReportDifference& difference) {
  constexpr double kNotable = 1.1;
  ChangeTable table(
      "Times that moved by over 10%. From two sweeps they are only indications; `run --against` gives verdicts",
      {"mode", ">old", ">new", ">ratio", "object"});
  for (const TimeChange& row : difference.times) {
    if (row.ratio <= kNotable && row.ratio >= 1 / kNotable) continue;
    table.add(row, {std::string(name_of(row.mode)), format_time(row.old_us), format_time(row.new_us),
                    format_number(row.ratio, 2), row.same_object ? "the same" : "changed"});
  }
  return table.text();
}

}  // namespace

std::string difference_json(const ReportDifference& difference) { return json_text(difference, kReportLayout) + '\n'; }

std::string difference_text(const ReportDifference& difference, bool lists_objects) {
  const DifferenceCounts& counts = difference.counts;
  return surroundings(difference) + changed_results(difference) + (lists_objects ? changed_code(difference) : "") +
         changed_times(difference) +
         fmt::format(
             "{} in both, {} added, {} removed; {} changed status and {} their object, {} with new spills; {}\n",
             counts.matched, counts.added, counts.removed, counts.statuses, counts.objects, counts.new_spills,
             counted(counts.new_failures, "new failure"));
}

}  // namespace ksweep
