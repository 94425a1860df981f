#include "worker/jobs/scan.h"

#include <algorithm>

#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "worker/host/environment.h"
#include "worker/host/source_tree.h"

namespace ksweep {

Answer run_scan(JobContext& context, const ScanJob& job) {
  // A copy, so that the program cannot harm the cache.
  const TempDir folder(context.scratch());
  const std::string name = fmt::format("{}.{}", job.object.hex(), job.extension);
  write_file(folder.path() / name, context.blobs().read(job.object));

  ProcessOptions options{
      .directory = folder.path(), .environment = scan_environment(), .memory_limit = context.settings().memory_limit};
  for (const std::string& word : job.scan.command)
    options.command.push_back(replaced(word, "{object}", (folder.path() / name).native()));
  std::optional<SourceTree> files;
  if (job.scan.manifest) {
    options.directory = files.emplace(job.scan.manifest, context.blobs(), context.scratch()).directory();
    const fs::path program = options.command.at(0);
    if (std::error_code ignored; program.is_relative() && fs::is_regular_file(options.directory / program, ignored)) {
      options.command[0] = options.directory / program;
      if (const std::string start = read_file(options.command[0], 2); start != "#!" && start != "\177E")
        return Aborted{fmt::format("`{}` does not start with a `#!` line", program.native()), Cause::host_differs};
      fs::permissions(options.command[0], fs::perms::owner_exec, fs::perm_options::add);
    }
  }
  if (find_program(options.command.at(0)).empty())
    return Aborted{fmt::format("there is no program `{}`", one_line(options.command[0])), Cause::host_differs};

  Process program(context.for_users_code(options));
  program.finish(job.scan.timeout_seconds);
  const std::string printed = replaced(program.take_output(), (folder.path() / "").native(), "objects/");
  std::string end = printable_lines(printed);
  if (end.size() > limits::kScanOutputBytes) {
    end.erase(0, end.size() - limits::kScanOutputBytes);
    end.erase(0, std::ranges::find_if(end, [](char byte) { return (byte & 0xC0) != 0x80; }) - end.begin());
  }
  return Scanned{.returncode = program.timed_out() ? -1 : program.exit_status(),
                 .timed_out = program.timed_out(),
                 .output = std::move(end),
                 .log = context.store_log(printed)};
}

}  // namespace ksweep
