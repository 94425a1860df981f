// The commands that read a sweep's results.
#include "common/base/exit_status.h"
#include "common/base/state_dir.h"
#include "common/base/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/report_folder.h"
#include "coordinator/client/connection.h"
#include "coordinator/evidence/audit.h"
#include "coordinator/evidence/merge.h"
#include "coordinator/folder/draft.h"
#include "coordinator/folder/open_report.h"
#include "coordinator/folder/sweep_report.h"
#include "coordinator/formats/logs.h"
#include "coordinator/store/store.h"

namespace ksweep {

int read_sweep(const SweepSource& source, const std::function<int(Archive&, const Snapshot&)>& read) {
  if (const Destination at = source.local ? fs::path() : coordinator_of(source.state);
      std::holds_alternative<Credentials>(at)) {
    Client client(at);
    RemoteArchive archive(client);
    return read(archive, archive.snapshot(source.sweep));
  }
  if (!Store::exists(coordinator_dir(source.state)))
    throw Error("{} holds no sweeps; name the state folder with --state", source.state.native());
  Store store(coordinator_dir(source.state));
  store.freeze_view();
  return read(store, store.snapshot(source.sweep));
}

int report_command(const SweepSource& source, const fs::path& out, Format format) {
  if (!out.empty()) check_report_folder(out);
  return read_sweep(source, [&](Archive& archive, const Snapshot& snapshot) {
    const fs::path folder = out.empty() ? out : report_folder_for(archive, snapshot, out);
    return export_sweep(archive, snapshot, format, print, folder).has_passed() ? kExitOk : kExitNotOk;
  });
}

int export_command(const fs::path& path, Format format) {
  ReportFile read = open_report(path);
  if (read.survey) throw UsageError("{} is a survey file; `ksweep merge` makes a report of it", read.file.native());
  // As JSON it is printed unchanged, with any keys that this release does not know.
  if (format == Format::json) {
    print(read_file(read.file));
  } else {
    const auto sink = make_export(format, print, read.folder(), logs_in(read.folder()));
    for (const CaseRows& rows : take_cases(read.report)) sink->add(rows);
    sink->finish(read.report);
  }
  return read.report.has_passed() ? kExitOk : kExitNotOk;
}

int merge_command(const std::vector<std::string>& inputs, const std::string& target, const fs::path& out,
                  Format format) {
  const auto sink = make_export(format, print, out, logs_in(out));
  return merge_reports({inputs.begin(), inputs.end()}, target, out, *sink).has_passed() ? kExitOk : kExitNotOk;
}

int log_command(const SweepSource& source, const std::vector<std::string>& globs) {
  return read_sweep(source, [&](Archive& archive, const Snapshot& snapshot) {
    if (write_logs(archive, snapshot, globs, print) > 0) return kExitOk;
    if (!globs.empty())
      throw UsageError("no result of sweep {} matches; name a kernel, then a scenario, then a variant",
                       snapshot.sweep.id);
    std::fprintf(stderr, "No result of sweep %ju has failed\n", std::uintmax_t{snapshot.sweep.id});
    return kExitOk;
  });
}

int audit_command(const fs::path& report) {
  constexpr std::size_t kMostShown = 100;
  const Audit audit = audit_report(report);
  if (audit.findings.empty()) {
    print(fmt::format("Audit passed: {} derived again from {}, and the hashes of {} match\n",
                      counted(audit.results, "result"), counted(audit.visits, "visit"), counted(audit.files, "file")));
    if (audit.imported > 0)
      print(fmt::format("No evidence: {} came from survey files\n", counted(audit.imported, "result")));
    return kExitOk;
  }
  for (const auto& [kind, file, detail] :
       std::span(audit.findings).first(std::min(audit.findings.size(), kMostShown))) {
    print(fmt::format("{}: {}: {}\n", name_of(kind), one_line(file), one_line(detail)));
  }
  print(fmt::format(
      "Audit failed: {}{}\n", counted(audit.findings.size(), "finding"),
      audit.findings.size() > kMostShown ? fmt::format(", of which the first {} are shown", kMostShown) : ""));
  return kExitNotOk;
}

}  // namespace ksweep
