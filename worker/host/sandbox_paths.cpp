#include "worker/host/sandbox_paths.h"

#include <algorithm>
#include <set>

#include "common/base/process.h"
#include "common/base/state_dir.h"
#include "common/base/text.h"
#include "worker/host/environment.h"

namespace ksweep {
namespace {

// /etc also has secrets, such as a worker's token.
constexpr std::string_view kSystemPaths =
    "/usr /bin /sbin /lib /lib32 /lib64 /opt /nix/store /proc /sys /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d "
    "/etc/OpenCL /etc/localtime /etc/passwd /etc/group /etc/nsswitch.conf /etc/os-release /etc/debian_version "
    "/etc/nvidia /etc/python3 /etc/mime.types";
// Of the folder above a program's `bin`, which may be somebody's home.
constexpr std::string_view kPartsOfPrefix = "bin include lib lib64 libexec nvvm targets x86_64-conda-linux-gnu";

void add_program(const std::string& name, std::vector<fs::path>& paths) {
  const fs::path found = find_program(name);
  if (found.empty()) return;
  for (const fs::path& program : {found, fs::canonical(found)}) {
    paths.push_back(program);
    if (program.parent_path().filename() != "bin") continue;
    for (const std::string_view part : split(kPartsOfPrefix, " "))
      paths.push_back(program.parent_path().parent_path() / part);
  }
}

void add_python(const std::string& python, std::vector<fs::path>& paths) {
  constexpr double kSeconds = 60;
  if (find_program(python).empty()) return;
  Process asked({.command = {python, "-c", "import sys; print(sys.executable, *sys.path[1:], sep='\\n')"},
                 .directory = "/",
                 .environment = user_environment()});
  asked.finish(kSeconds);
  const std::string lines = asked.take_output();
  for (const std::string_view line : split(lines, "\n")) {
    paths.emplace_back(line);
    add_program(std::string(line), paths);
  }
}

void add_search_paths(std::vector<fs::path>& paths) {
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "COMPILER_PATH", "CPATH", "C_INCLUDE_PATH",
                           "CPLUS_INCLUDE_PATH", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "OCL_ICD_VENDORS"}) {
    const char* value = std::getenv(name);
    for (const std::string_view folder : split(value != nullptr ? value : "", ":")) paths.emplace_back(folder);
  }
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Landlock only allows. So a folder that holds a hidden one is replaced by its other entries.
void add_without(const fs::path& path, const std::vector<fs::path>& hidden, std::set<fs::path>& kept) {
  if (std::ranges::any_of(hidden, [&](const fs::path& folder) { return lies_within(path, folder); })) return;
  if (std::ranges::none_of(hidden, [&](const fs::path& folder) { return lies_within(folder, path); })) {
    kept.insert(path);
    return;
  }
  for (std::error_code ignored; const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) {
    if (!entry.is_symlink()) add_without(entry, hidden, kept);
  }
}

}  // namespace

std::vector<fs::path> readable_in_sandbox(const WorkerSettings& settings) {
  std::vector<fs::path> paths(settings.sandbox_allowed.begin(), settings.sandbox_allowed.end());
  for (const std::string_view path : split(kSystemPaths, " ")) paths.emplace_back(path);
  add_search_paths(paths);
  std::vector<NamedProgram> programs = settings.toolchains;
  programs.insert(programs.end(), {{"", ProgramKind::cxx, settings.cxx},
                                   {"", ProgramKind::python, settings.python},
                                   {"", ProgramKind::nvcc, "nvcc"}});
  for (const auto& [toolchain, kind, command] : programs) {
    if (kind == ProgramKind::python) add_python(command, paths);
    for (const std::string_view word : split(command, kind == ProgramKind::cxx ? " " : "\n"))
      add_program(std::string(word), paths);
  }
  const std::vector<fs::path> hidden = {fs::weakly_canonical(settings.state),
                                        fs::weakly_canonical(fs::absolute(default_state_dir()) / "x").parent_path()};
  std::set<fs::path> kept;
  for (const fs::path& path : paths) {
    std::error_code absent;
    if (const fs::path real = fs::canonical(path, absent); path.is_absolute() && !absent)
      add_without(real, hidden, kept);
  }
  // A folder sorts right before what it holds.
  std::vector<fs::path> outermost;
  for (const fs::path& path : kept) {
    if (outermost.empty() || !lies_within(path, outermost.back())) outermost.push_back(path);
  }
  return outermost;
}

std::vector<fs::path> devices_in_sandbox() {
  std::vector<fs::path> devices;
  for (const std::string_view name : split("null zero full random urandom kfd dri dxg", " "))
    devices.push_back(fs::path("/dev") / name);
  std::error_code ignored;
  if (!fs::exists("/dev/nvidiactl", ignored)) return devices;
  for (const fs::directory_entry& entry : fs::directory_iterator("/dev", ignored)) {
    if (entry.path().filename().native().starts_with("nvidia")) devices.push_back(entry);
  }
  return devices;
}

}  // namespace ksweep
