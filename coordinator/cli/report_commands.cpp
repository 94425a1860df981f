// The commands that read a sweep's results.
#include "common/state_dir.h"
#include "common/text.h"
#include "coordinator/audit/audit.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/connection.h"
#include "coordinator/cli/report_folder.h"
#include "coordinator/compare/difference.h"
#include "coordinator/merge/merge.h"
#include "coordinator/report/folder.h"
#include "coordinator/report/logs.h"
#include "coordinator/report/report_file.h"
#include "coordinator/report/totals.h"
#include "coordinator/store/store.h"

namespace ksweep {
namespace {

// A store on this host is read directly, so that no coordinator need run.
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

}  // namespace

int report_command(const SweepSource& source, const fs::path& out, Format format) {
  if (!out.empty()) check_report_folder(out);
  return read_sweep(source, [&](Archive& archive, const Snapshot& snapshot) {
    const fs::path folder = out.empty() ? out : report_folder_for(archive, snapshot, out);
    return has_passed(export_sweep(archive, snapshot, format, print, folder)) ? kExitOk : kExitNotOk;
  });
}

int export_command(const fs::path& path, Format format) {
  ReportFile report = read_report_file(path);
  const int status = has_passed(report.head()) ? kExitOk : kExitNotOk;
  // Reading it has sorted its keys, so as JSON it is printed as it stands.
  if (format == Format::json) {
    print(read_file(report.file));
  } else {
    const auto sink = make_export(format, print, report.folder(), logs_in(report.folder()));
    replay(std::move(report), *sink);
  }
  return status;
}

int merge_command(const std::vector<std::string>& inputs, const std::string& target, const fs::path& out,
                  Format format) {
  const auto sink = make_export(format, print, out, logs_in(out));
  return has_passed(merge_reports({inputs.begin(), inputs.end()}, target, out, *sink)) ? kExitOk : kExitNotOk;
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

int diff_command(const fs::path& before, const fs::path& after, bool as_json) {
  const auto [old_listing, new_listing] = read_listings(before, after);
  const Json difference = difference_of(old_listing, new_listing);
  print(as_json ? format_report(difference) : describe_difference(difference));
  return difference.at("counts").at("new_failures") == 0 ? kExitOk : kExitNotOk;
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
