#include <spawn.h>
#include <sys/wait.h>

#include <atomic>

#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/inventory/client_python.h"
#include "coordinator/schedule/tracing.h"

namespace ksweep {
namespace {

std::atomic<pid_t> child = 0;

// The program shares the terminal, and so gets its Ctrl-C, which is how a server is ended. Returns its wait status.
int run_in_foreground(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  for (const int signal : {SIGINT, SIGQUIT}) std::signal(signal, [](int) {});
  std::signal(SIGPIPE, SIG_DFL);
  pid_t pid = 0;
  if (const int error = posix_spawnp(&pid, arguments[0], nullptr, nullptr, arguments.data(), environ))
    throw UsageError("cannot run `{}`: {}", one_line(command[0]), std::generic_category().message(error));
  child = pid;
  std::signal(SIGTERM, [](int signal) { kill(child, signal); });
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM}) std::signal(signal, SIG_DFL);
  return status;
}

Json stand_in_for(const CaptureOptions& options) {
  if (options.target.empty()) return {};
  const Target target(options.target);
  if (!serves(Language::triton, target))
    throw UsageError("--target: Triton has no target `{}`; name one such as sm_90, gfx942 or interpreter",
                     one_line(options.target));
  return {{"target", target.text()},
          {"gpu", stand_in_gpu(trace_options({.target = target}, {}))},
          {"skips_launches", options.skip_launches}};
}

}  // namespace

int capture_command(const CaptureOptions& options) {
  const Json stand_in = stand_in_for(options);
  const fs::path inventory = options.out / "inventory.yaml";
  for (const fs::path& path : {inventory, options.out / "spec.yaml"}) {
    if (std::error_code ignored; fs::exists(path, ignored) && !options.force)
      throw UsageError("{} is there already; name another folder, or replace it with --force", path.native());
  }
  check_output_folder(options.out, "the inventory");
  ClientPython tool("capture", options.python);
  // Every Python process below the program starts the recorder, as it finds this `sitecustomize` first.
  const fs::path records = tool.scratch() / "records";
  tool.call("prepare", {{"records", records.native()}, {"stand_in", stand_in}});
  if (!options.target.empty()) unsetenv("TRITON_INTERPRET");
  const char* search_path = std::getenv("PYTHONPATH");
  const bool has_path = search_path != nullptr && *search_path != '\0';
  setenv("PYTHONPATH", (has_path ? fmt::format("{}:{}", records.native(), search_path) : records.native()).c_str(), 1);

  const int status = run_in_foreground(options.command);
  const Json written =
      tool.call("write", {{"records", records.native()}, {"out", options.out.native()}, {"model", options.model}});
  for (const Json& note : written.at("notes")) fmt::print(stderr, "ksweep: {}\n", one_line(note.get<std::string>()));
  if (status != 0) {
    fmt::print(stderr, "ksweep: the program {} {}\n",
               WIFSIGNALED(status) ? "was ended by signal" : "exited with status",
               WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
  }
  if (written.at("pairs") == 0) {
    fmt::print(
        stderr, "ksweep: no Triton launch was recorded, so nothing is written{}{}\n",
        status == 0 ? ". Python must see PYTHONPATH, which -E and -I hide" : "",
        options.target.empty() ? ". On a host without a GPU, name one to stand in for, as in --target sm_90" : "");
    return kExitNotOk;
  }
  print(fmt::format("Captured {} of {}, from {}\nInventory: {}\n", counted(written.at("pairs"), "pair"),
                    counted(written.at("kernels"), "kernel"),
                    fmt::format("{} launch{}", dump(written.at("launches")), written.at("launches") == 1 ? "" : "es"),
                    inventory.native()));
  return status == 0 && written.at("is_whole").get<bool>() ? kExitOk : kExitNotOk;
}

}  // namespace ksweep
