// AddressSanitizer with UBSan, and then ThreadSanitizer for a kernel that has threads.
#include <sys/stat.h>

#include <algorithm>

#include "common/base/embedded_files.h"
#include "common/base/key.h"
#include "common/base/text.h"
#include "worker/backends/call_loop.h"
#include "worker/compile/host_cxx.h"
#include "worker/host/environment.h"
#include "worker/objects/elf_file.h"
#include "worker/sanitize/driver_plan.h"
#include "worker/sanitize/findings.h"
#include "worker/sanitize/sanitizers.h"

namespace ksweep {
namespace {

struct CpuTool {
  std::string_view name;
  std::string flag;
  std::string_view packages;
  Environment variables;
  std::vector<std::string> libraries;
  // It may run on more threads than the spec states, so only a race counts.
  bool finds_only_races = false;
};

bool is_rebuilt(const Step& step) {
  return step.kind == StepKind::launch && traits_of(step.program.language).has_c_entries;
}

bool calls_any(const SanitizerTask& task, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(task.executable().steps, [&](const ExecutableStep& step) {
    const std::string object = step.object ? task.context.blobs().read(step.object) : "";
    return std::ranges::any_of(ElfFile(object).dynamic_symbols, [&](const ElfSymbol& symbol) {
      return !symbol.is_defined &&
             std::ranges::any_of(prefixes, [&](std::string_view prefix) { return symbol.name.starts_with(prefix); });
    });
  });
}

// The folder that has Archer and LLVM's OpenMP, which serves g++'s objects too.
fs::path archer_folder() {
  std::vector<std::string> folders;
  for (std::error_code ignored; const fs::directory_entry& entry : fs::directory_iterator("/usr/lib", ignored)) {
    if (entry.path().filename().native().starts_with("llvm")) folders.push_back(entry.path() / "lib");
  }
  std::ranges::sort(folders, std::greater());
  std::vector<std::string> searched = library_path();
  searched.insert(searched.end(), folders.begin(), folders.end());
  searched.insert(searched.end(), {"/usr/lib64", "/usr/local/lib"});
  const auto found = std::ranges::find_if(searched, [](const fs::path& folder) {
    return fs::exists(folder / "libarcher.so") && fs::exists(folder / "libomp.so");
  });
  return found == searched.end() ? fs::path() : fs::path(*found);
}

// Throws Error if the compiler lacks the tool's runtime.
std::string driver_for(JobContext& context, const CpuTool& tool) {
  const std::string_view source = embedded_text(sanitizer_files(), "driver.c");
  const Digest key = key_of("sanitizer driver 1", source, tool.flag, tool.libraries, probe_cxx(context).identity);
  const auto known = Digest::from_hex(context.memos().find(key).value_or(""));
  if (known && context.blobs().verify(*known)) return context.blobs().read(*known);

  const TempDir folder(context.scratch());
  write_file(folder.path() / "driver.c", source);
  std::vector<std::string> arguments = {tool.flag, "-O1", "-x",     "c",    "driver.c",          "-x",
                                        "none",    "-o",  "driver", "-ldl", "-Wl,--no-as-needed"};
  arguments.insert(arguments.end(), tool.libraries.begin(), tool.libraries.end());
  if (const auto failure = run_cxx(context, arguments, folder.path(), kProbeSeconds).failure)
    throw Error("{}", failure->reason);
  std::string driver = read_file(folder.path() / "driver");
  context.memos().put(key, context.blobs().put(driver).hex(), {});
  return driver;
}

SanitizerResult run_tool(const SanitizerTask& task, const CpuTool& tool, const fs::path& folder) {
  // One process can have only one compiler's runtime.
  const std::string toolchain = std::ranges::find_if(task.steps(), is_rebuilt)->program.toolchain;
  JobContext& context = task.context.with_toolchain(toolchain);
  const TempDir own(context.scratch());
  const fs::path driver = own.path() / "driver";
  try {
    write_file(driver, driver_for(context.of_runner(), tool));
  } catch (const Error& error) {
    return task.failed(Status::not_run,
                       fmt::format("--sanitize needs {}; install {} ({})", tool.name, tool.packages, error.what()));
  }
  chmod(driver.c_str(), S_IRWXU);

  std::vector<std::string> command = {driver, folder / "plan", call_loop_object(context, task.executable())};
  context.let_read({folder, command.back()});
  for (std::size_t i = 0; i < task.steps().size(); ++i) {
    const ExecutableStep& step = task.executable().steps.at(i);
    if (step.kind != StepKind::launch) continue;
    Compiled built{.object = step.object};
    if (is_rebuilt(task.steps()[i])) {
      built = task.rebuild(context, task.steps()[i], {.identity = probe_cxx(context).identity},
                           {tool.flag, "-fno-sanitize-recover=all", "-g1", "-Wl,-z,undefs"});
    }
    if (built.failure) {
      return {Failure{Status::not_run, fmt::format("it cannot be built with {}: {}", tool.name, built.failure->reason),
                      built.failure->log}};
    }
    context.let_read({command.emplace_back(context.blobs().path(built.object))});
    command.push_back(step.symbol);
  }
  // The tools map terabytes, so there is no memory limit. Older ones cannot cope with today's random addresses.
  Process process(context.for_users_code({.command = command,
                                          .directory = own.path(),
                                          .environment = overridden(user_environment(), tool.variables),
                                          .has_fixed_addresses = true}));
  const bool is_clean = process.finish(task.job.timeout_seconds);
  const std::string log = process.take_output();
  if (const auto found = finding_on_cpu(log, task.call.buffers)) return task.failed(found->status, found->reason, log);
  const bool has_started = log.find("buffer 0 at") != std::string::npos || task.call.buffers.empty();
  if (is_clean || (tool.finds_only_races && has_started && log.find("DEADLYSIGNAL") != std::string::npos))
    return {.coverage = Variation::sanitized};
  return task.failed(Status::not_run,
                     process.timed_out()
                         ? fmt::format("{} did not finish within {:.3g} s; raise `timeout_seconds`", tool.name,
                                       task.job.timeout_seconds)
                         : fmt::format("under {} it {}: {}", tool.name, process.ending(), first_error(log)),
                     log);
}

}  // namespace

SanitizerResult sanitize_on_cpu(const SanitizerTask& task) {
  constexpr std::uint32_t kFewestThreads = 4;
  if (std::ranges::none_of(task.steps(), is_rebuilt)) return {};
  const TempDir folder(task.context.scratch());
  write_plan(folder.path() / "plan", task.executable(), task.call);
  const auto on_threads = [](std::uint32_t threads) { return fmt::format("OMP_NUM_THREADS={}", threads); };
  const std::uint32_t threads = task.job.timing.threads;
  SanitizerResult result = run_tool(task,
                                    {"AddressSanitizer",
                                     "-fsanitize=address,undefined",
                                     "libasan and libubsan for g++, or libclang-rt-dev for clang",
                                     {"ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1", on_threads(threads)}},
                                    folder.path());
  const bool has_openmp = calls_any(task, {"GOMP_", "__kmpc_"});
  if (result.failure || !(has_openmp || calls_any(task, {"pthread_create", "thrd_create", "_ZNSt6thread"})))
    return result;

  CpuTool tool{
      "ThreadSanitizer",
      "-fsanitize=thread",
      "libtsan for g++, or libclang-rt-dev for clang",
      {"TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1:report_thread_leaks=0:detect_deadlocks=0",
       on_threads(std::max(threads, kFewestThreads)), "OMP_WAIT_POLICY=passive"},
      {},
      /*finds_only_races=*/true};
  if (has_openmp) {
    const fs::path archer = archer_folder();
    if (archer.empty()) return task.failed(Status::not_run, "--sanitize needs Archer for OpenMP; install libomp-dev");
    tool.variables.push_back("OMP_TOOL_LIBRARIES=" + (archer / "libarcher.so").native());
    tool.libraries = {archer / "libomp.so", "-Wl,-rpath," + archer.native()};
  }
  return run_tool(task, tool, folder.path());
}

}  // namespace ksweep
