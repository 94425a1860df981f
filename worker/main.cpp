#include "common/base/log.h"
#include "common/base/state_dir.h"
#include "common/helper/python_helper.h"
#include "common/helper/toolchains.h"
#include "common/input/command_line.h"
#include "common/net/client.h"
#include "worker/daemon/daemon.h"
#include "worker/gpu/gpu_process.h"
#include "worker/host/machine.h"
#include "worker/host/sandbox.h"
#include "worker/jobs/jobs.h"
#include "worker/jobs/runner.h"

namespace ksweep {
namespace {

constexpr const char* kJoinVariable = "KSWEEP_JOIN";

struct Options {
  WorkerSettings settings;
  std::string token;
  fs::path token_file;
  fs::path config;
  std::vector<std::string> toolchains;
  bool has_name = false;
  bool has_temporary_state = false;
  bool is_runner = false;
  bool is_cuda_process = false;
  bool checks_sandbox = false;
};

void add_options(CLI::App& app, Options& options) {
  WorkerSettings& settings = options.settings;
  app.set_version_flag("--version", "ksweep-worker " KSWEEP_VERSION);
  add_settings_file(app, options.config);
  app.add_option("--join", options.token, "From `ksweep token`; later starts need none")
      ->envname(kJoinVariable)
      ->type_name("TOKEN")
      ->configurable(false);
  add_path(app, "--join-file", options.token_file, "A file that holds the token")->type_name("FILE");
  add_path(app, "--state", settings.state, "Where its key and caches are kept; by default " + settings.state.native());
  app.add_option("--name", settings.name, "The name that it joins under; by default the host's")->each(check_name);
  app.add_option("-j,--jobs", settings.slots, "Jobs at a time; by default one for each core")
      ->check(CLI::Range(1U, kMostSlots));
  add_labels(app, "--label,--labels", settings.labels, "For `ksweep submit --require`, such as rack=7; repeatable");
  app.add_option("--python", settings.python, "The interpreter for Triton, torch and NumPy")
      ->envname("KSWEEP_PYTHON")
      ->type_name("PROGRAM");
  app.add_option("--cxx", settings.cxx, "The C++ compiler")
      ->envname("CXX")
      ->type_name("PROGRAM")
      ->check([](const std::string& command) { return trim(command).empty() ? "it names no program" : ""; });
  app.add_option("--toolchain,--toolchains", options.toolchains, kToolchainHelp)
      ->allow_extra_args(false)
      ->type_name("NAME=PROGRAM");
  add_size(app, "--memory-limit", settings.memory_limit,
           "For each compiler, kernel and oracle, and for a case's tensors; by default 3/4 of the host's");
  add_size(app, "--cache-limit", settings.cache_limit, "For the sources and objects that it keeps; by default 10GiB");
  app.add_flag("--compile-while-timing", settings.compile_while_timing, "Go on compiling on the other cores");
  app.add_flag("--sandbox", settings.sandbox, "Confine the code of every job, and not only of sweeps that ask for it");
  app.add_option("--sandbox-allow", settings.sandbox_allowed,
                 "A further folder that confined code may read; repeatable")
      ->allow_extra_args(false)
      ->check(CLI::ExistingPath.description(""))
      ->type_name("DIR");
  add_size(app, "--sandbox-disk", settings.sandbox_disk,
           "What confined code may write in its folder; by default 16GiB");
  add_duration(app, "--exit-when-idle", settings.idle_seconds, "Leave after this long without work");
  app.add_flag("--temporary-state", options.has_temporary_state,
               "Use a new folder below --state or $TMPDIR, and remove it at the end");
  app.add_flag("--local", settings.local)->group("")->configurable(false);
  app.add_flag("--runner", options.is_runner)->group("")->configurable(false);
  app.add_flag("--cuda-process", options.is_cuda_process)->group("")->configurable(false);
  app.add_flag("--check-sandbox", options.checks_sandbox)->group("")->configurable(false);
}

// For `ksweep doctor`.
int check_sandbox() {
  const std::string why = why_no_sandbox();
  fmt::print("{}\n", why.empty() ? "Landlock and seccomp" : why);
  return why.empty() ? kExitOk : kExitNotOk;
}

// A process's arguments and first environment stay readable under /proc, also by the kernels that it runs.
void erase_token(std::span<char*> arguments, const std::string& token) {
  for (char* argument : arguments) {
    if (char* at = token.empty() ? nullptr : std::strstr(argument, token.c_str())) std::fill_n(at, token.size(), '*');
  }
  if (char* value = std::getenv(kJoinVariable)) std::fill_n(value, std::strlen(value), '*');
  unsetenv(kJoinVariable);
}

Destination enrol(const Options& options) {
  const WorkerSettings& settings = options.settings;
  const fs::path directory = worker_dir(settings.state);
  if (settings.local) return coordinator_dir(settings.state);
  auto credentials = load_credentials(directory);
  // A token's file may be gone once it has served.
  if (!options.token.empty() || (!options.token_file.empty() && (!credentials || fs::exists(options.token_file)))) {
    const Token token = options.token.empty() ? read_token(options.token_file) : parse_token(options.token);
    credentials = join_fleet(directory, token, {{}, Role::worker, settings.name, options.has_name});
  }
  if (credentials) {
    if (options.has_name && credentials->name != settings.name)
      log_line("--name is ignored: this worker joined as {}; a new token joins it anew", credentials->name);
    return *credentials;
  }
  if (fs::exists(coordinator_dir(settings.state))) return coordinator_dir(settings.state);
  throw UsageError("{} has not joined a fleet; pass a token from `ksweep token` with --join", settings.state.native());
}

std::vector<std::string> runner_command(const WorkerSettings& settings) {
  std::vector<std::string> command = {executable_path(),
                                      "--runner",
                                      "--state=" + settings.state.native(),
                                      "--python=" + settings.python,
                                      "--cxx=" + settings.cxx,
                                      fmt::format("--memory-limit={}", settings.memory_limit),
                                      fmt::format("--compile-while-timing={}", settings.compile_while_timing),
                                      fmt::format("--sandbox={}", settings.sandbox),
                                      fmt::format("--sandbox-disk={}", settings.sandbox_disk)};
  for (const std::string& folder : settings.sandbox_allowed)
    command.push_back("--sandbox-allow=" + fs::absolute(folder).native());
  std::ranges::transform(settings.toolchains, std::back_inserter(command), toolchain_option);
  return command;
}

int run(int argc, char** argv) {
  Options options{{.state = default_state_dir(),
                   .name = host_name(),
                   .slots = static_cast<std::uint32_t>(allowed_cores().size()),
                   .python = default_python(),
                   .cxx = "c++",
                   .memory_limit = usable_memory() / 4 * 3}};
  CLI::App app("Compiles, validates and times kernels for a coordinator.", "ksweep-worker");
  add_options(app, options);
  if (const auto status = parse_command_line(app, argc, argv)) return *status;
  if (options.checks_sandbox) return check_sandbox();
  if (options.is_cuda_process) serve_cuda();
  erase_token({argv, argv + argc}, options.token);
  if (!options.config.empty()) apply_settings_file(app, options.config);
  options.has_name = app.count("--name") > 0;
  WorkerSettings& settings = options.settings;
  settings.toolchains = parse_toolchains(options.toolchains);
  if (const std::string why = settings.sandbox ? why_no_sandbox() : ""; !why.empty())
    throw UsageError("--sandbox: {}. With `sandbox: false`, users' code runs with this worker's rights", why);
  std::optional<TempDir> temporary;
  if (options.has_temporary_state) {
    const fs::path parent = app.count("--state") > 0 ? settings.state : fs::temp_directory_path();
    fs::create_directories(parent);
    settings.state = temporary.emplace(parent).path();
  }
  settings.state = fs::weakly_canonical(fs::absolute(settings.state));

  if (options.is_runner) {
    serve_jobs(settings, perform_job);
  } else {
    run_daemon(settings, [&] { return enrol(options); }, runner_command(settings));
  }
  return kExitOk;
}

}  // namespace
}  // namespace ksweep

int main(int argc, char** argv) {
  return ksweep::run_program("ksweep-worker", [&] { return ksweep::run(argc, argv); });
}
