#include "coordinator/cli/commands.h"

#include <unistd.h>

#include <charconv>

#include "common/state_dir.h"
#include "common/text.h"
#include "coordinator/audit/audit.h"
#include "coordinator/report/folder.h"
#include "coordinator/report/summary.h"

namespace ksweep {

void print(std::string_view text) { write_all(STDOUT_FILENO, text, "the output"); }

int report_command(const fs::path& state, const std::string& sweep, const fs::path& out, Format format) {
  SweepId id = 0;
  const char* end = sweep.data() + sweep.size();
  if (sweep != "last" && std::from_chars(sweep.data(), end, id).ptr != end)
    throw UsageError("`{}` is not a sweep's number or `last`", one_line(sweep));
  if (!Store::exists(coordinator_dir(state)))
    throw Error("{} holds no sweeps; name the state folder with --state", state.native());
  if (!out.empty()) check_report_folder(out);
  Store store(coordinator_dir(state));
  store.freeze_view();
  const SweepId last = store.last_sweep();
  const auto stored = store.sweep(sweep == "last" ? last : id);
  if (!stored)
    throw UsageError("{} has no sweep `{}`{}", state.native(), sweep,
                     last > 0 ? fmt::format("; its last is {}", last) : "");
  const Json report = make_report(store, *stored, out);
  print(format == Format::json ? format_report(report) : summarize(report, out));
  return report.at("counts").at("failed") == 0 ? kExitOk : kExitNotOk;
}

int audit_command(const fs::path& report) {
  constexpr std::size_t kMostShown = 100;
  const Audit audit = audit_report(report);
  if (audit.findings.empty()) {
    print(fmt::format("Audit passed: {} derived again from {}; {} match their hashes\n",
                      counted(audit.results, "result"), counted(audit.visits, "visit"), counted(audit.files, "file")));
    return kExitOk;
  }
  for (const auto& [flaw, file, detail] :
       std::span(audit.findings).first(std::min(audit.findings.size(), kMostShown))) {
    print(fmt::format("{}: {}: {}\n", name_of(flaw), one_line(file), one_line(detail)));
  }
  print(fmt::format(
      "Audit failed: {}{}\n", counted(audit.findings.size(), "finding"),
      audit.findings.size() > kMostShown ? fmt::format(", of which the first {} are shown", kMostShown) : ""));
  return kExitNotOk;
}

}  // namespace ksweep
