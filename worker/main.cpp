#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "common/state_dir.h"
#include "common/text.h"
#include "worker/daemon/daemon.h"
#include "worker/host/machine.h"
#include "worker/runner/runner.h"

namespace ksweep {
namespace {

// The environment that ops/setup makes beside the binaries, if it is there.
std::string default_python() {
  const fs::path beside = executable_path().parent_path().parent_path() / "venv/bin/python";
  return fs::exists(beside) ? beside.native() : "python3";
}

int run(int argc, char** argv) {
  WorkerSettings settings{.state = default_state_dir(),
                          .name = host_name(),
                          .slots = static_cast<std::uint32_t>(allowed_cores().size()),
                          .python = default_python(),
                          .cxx = "c++",
                          .memory_limit = usable_memory() / 4 * 3};
  std::string state = settings.state;
  bool is_runner = false;
  CLI::App app("Compiles, validates and times kernels for the coordinator that has the same state folder.",
               "ksweep-worker");
  app.set_version_flag("--version", "ksweep-worker " KSWEEP_VERSION);
  app.add_option("--state", state, "Where caches are kept")->type_name("DIR");
  app.add_option("--name", settings.name, "Its name in reports; by default the host's");
  app.add_option("-j,--jobs", settings.slots, "Jobs at a time; by default one for each core")
      ->check(CLI::Range(1, 1024));
  app.add_option("--python", settings.python, "The interpreter for Triton, torch and NumPy")->envname("KSWEEP_PYTHON");
  app.add_option("--cxx", settings.cxx, "The C++ compiler")->envname("CXX")->check([](const std::string& command) {
    return trim(command).empty() ? "it names no program" : "";
  });
  app.add_option("--memory-limit", settings.memory_limit,
                 "For each compiler, kernel and oracle, and for a case's tensors")
      ->transform(CLI::AsSizeValue(false));
  app.add_flag("--compile-while-timing", settings.compile_while_timing, "Go on compiling on the other cores");
  app.add_flag("--runner", is_runner)->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  settings.state = fs::weakly_canonical(fs::absolute(state));

  if (is_runner) {
    serve_jobs(settings);
    return 0;
  }
  std::vector<std::string> runner_command(argv, argv + argc);
  runner_command[0] = executable_path();
  runner_command.emplace_back("--runner");
  run_daemon(settings, coordinator_dir(settings.state), runner_command);
  return 0;
}

}  // namespace
}  // namespace ksweep

int main(int argc, char** argv) {
  try {
    return ksweep::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ksweep-worker: %s\n", error.what());
    return 3;
  }
}
