// The importers are in the Python package. The program carries a copy, since its Python need not have that package.
#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "common/helper/python_helper.h"
#include "coordinator/cli/commands.h"

namespace ksweep {

int import_command(const ImportOptions& options) {
  if (std::error_code ignored; fs::exists(options.out / "inventory.yaml", ignored) && !options.force) {
    throw UsageError("{} is there already; name another folder, or replace it with --force",
                     (options.out / "inventory.yaml").native());
  }
  check_output_folder(options.out, "the inventory");
  const Json request = {{"format", options.format},
                        {"paths", options.paths},
                        {"out", options.out.native()},
                        {"settings", options.settings},
                        {"targets", options.targets},
                        {"size", options.size},
                        {"allows_torch", options.allows_torch}};
  const TempDir scratch(fs::temp_directory_path());
  unpack_python(importer_files(), scratch.path());
  write_file(scratch.path() / "request.json", dump(request));
  write_file(scratch.path() / "start.py", "from ksweep_tools.command import main\nmain()\n");
  Process importer({.command = {options.python.empty() ? default_python() : options.python, "-Xutf8",
                                scratch.path() / "start.py", scratch.path() / "request.json"},
                    .capture_output = false,
                    .stdout_file = scratch.path() / "summary"});
  importer.finish(HUGE_VAL);
  if (importer.exit_status() > kExitUsage) throw Error("the importer {}", importer.ending());
  print(printable_lines(read_file(scratch.path() / "summary")));
  return importer.exit_status();
}

}  // namespace ksweep
