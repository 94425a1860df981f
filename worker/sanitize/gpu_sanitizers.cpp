// Oclgrind and compute-sanitizer. Each watches a GPU process that serves this one call.
#include <algorithm>
#include <cstring>

#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "worker/gpu/discovery.h"
#include "worker/gpu/executor.h"
#include "worker/gpu/gpu_process.h"
#include "worker/host/cuda_folder.h"
#include "worker/host/environment.h"
#include "worker/sanitize/findings.h"
#include "worker/sanitize/sanitizers.h"

namespace ksweep {
namespace {

// The tools know only where an allocation ends, so the tensors go without their guard bands.
std::vector<SharedBuffer> bare_buffers(const SanitizerTask& task) {
  const std::vector<Tensor>& tensors = task.executable().tensors;
  std::vector<SharedBuffer> buffers;
  for (const Tensor& tensor : tensors) {
    const SanitizedBuffer& guarded = task.call.buffers.at(buffers.size());
    const std::size_t offset = tensor.offset * size_of(tensor.dtype);
    BufferSpec spec{.name = tensor.name,
                    .bytes = std::max<std::size_t>(offset + guarded.spec.data_bytes, 1),
                    .data_offset = offset,
                    .data_bytes = guarded.spec.data_bytes,
                    .is_table = guarded.spec.is_table};
    const std::span<std::byte> data = spec.data().of(buffers.emplace_back(spec).bytes());
    if (guarded.spec.is_uniform) {
      fill_with_word(data, guarded.poison_word);
    } else {
      std::ranges::copy(guarded.spec.data().of(guarded.image), data.begin());
    }
    for (std::size_t entry = 0; const std::string& name : tensor.init.pointers) {
      const std::uint64_t address = placeholder_address(position_of_tensor(tensors, name));
      std::memcpy(&data[sizeof address * entry++], &address, sizeof address);
    }
  }
  return buffers;
}

struct WatchedCall {
  std::string error;
  std::string log;
};

WatchedCall call_once(const SanitizerTask& task, Helper& process, const std::string& uuid, Executable executable) {
  const std::vector<SharedBuffer> buffers = bare_buffers(task);
  std::vector<GpuBuffer> listed;
  std::vector<int> files;
  GpuRun run;
  for (const SharedBuffer& buffer : buffers) {
    run.buffers.push_back(listed.size());
    listed.push_back({buffer.spec(), files.emplace_back(buffer.file())});
  }
  for (const ExecutableStep& step : executable.steps)
    run.object_paths.push_back(task.context.blobs().path(step.object));
  run.executable = std::move(executable);

  WatchedCall watched;
  const auto ask = [&](const std::string& function, const Json& arguments, std::span<const int> shared = {}) {
    if (!watched.error.empty()) return Json();
    const auto reply = process.call_once(function, arguments, task.job.timeout_seconds, shared);
    watched = {reply.timed_out ? reply.error + "; raise `timeout_seconds`" : reply.error, watched.log + reply.log};
    return reply.value;
  };
  ask("borrow", uuid);
  const Json opened = ask("open", {{"buffers", to_json(listed)}, {"probe", false}, {"key", nullptr}}, files);
  if (opened.contains("busy")) watched.error = opened["busy"];
  const Json outcome = ask("run", to_json(run));
  if (const auto failure = watched.error.empty() ? from_json<GpuOutcome>(outcome).failure : std::nullopt)
    watched.error = failure->reason;
  if (process.pid() != 0) watched.log += process.call_once("exit", {}, task.job.timeout_seconds).log;
  return {watched.error, process.first_output() + watched.log};
}

fs::path oclgrind_library() {
  std::vector<std::string> folders = library_path();
  folders.insert(folders.end(), {"/usr/lib/oclgrind", "/usr/lib64", "/usr/local/lib"});
  for (const fs::path folder : folders) {
    if (fs::path library = folder / "liboclgrind-rt-icd.so"; fs::exists(library)) return library;
  }
  return {};
}

}  // namespace

SanitizerResult run_oclgrind(const SanitizerTask& task) {
  // It runs a few million instructions in a second, and keeps about this many bytes for each byte of a tensor.
  constexpr std::size_t kMostBytesForAllGroups = std::size_t{4} << 20;
  constexpr std::size_t kShadowBytes = 64;
  const fs::path library = oclgrind_library();
  if (library.empty()) return task.failed(Status::not_run, "--sanitize needs Oclgrind for OpenCL; install oclgrind");
  std::size_t bytes = 0;
  for (const SanitizedBuffer& buffer : task.call.buffers) bytes += buffer.spec.data_bytes;
  if (kShadowBytes * bytes > task.context.settings().memory_limit) {
    return task.failed(Status::not_run,
                       fmt::format("Oclgrind would need {} for these tensors; sanitize a smaller scenario",
                                   format_bytes(static_cast<double>(kShadowBytes * bytes))));
  }
  const bool is_quick = bytes > kMostBytesForAllGroups;
  const std::shared_ptr<JobContext> context = task.context.with_opencl_environment(
      {"OCL_ICD_VENDORS=" + library.native(), "OCLGRIND_DATA_RACES=1", "OCLGRIND_MAX_ERRORS=10",
       fmt::format("OCLGRIND_QUICK={:d}", is_quick), fmt::format("OCLGRIND_GLOBAL_MEM_SIZE={}", 2 * bytes + (1 << 27)),
       "OCLGRIND_LOCAL_MEM_SIZE=16777216", "OCLGRIND_CONSTANT_MEM_SIZE=16777216", "OCLGRIND_MAX_WGSIZE=8192"});
  const Target target = Target::example_of(TargetKind::opencl);
  const Capability toolchain{.need = {.target = target}, .identity = sha256_of_file(library)};
  Executable executable = task.executable();
  for (std::size_t i = 0; i < executable.steps.size(); ++i) {
    if (executable.steps[i].kind != StepKind::launch) continue;
    const Compiled built = task.rebuild(*context, task.steps().at(i), toolchain, {});
    if (built.failure)
      return {Failure{Status::not_run, "Oclgrind cannot build it: " + built.failure->reason, built.failure->log}};
    executable.steps[i].object = built.object;
  }
  const std::string uuid = usable_gpus(*context, target).at(0).uuid;
  // The process that has listed the devices may not read the objects.
  gpu_process_for(*context, target.kind()).stop();
  for (const ExecutableStep& step : executable.steps) context->let_read({context->blobs().path(step.object)});
  const auto [error, log] = call_once(task, gpu_process_for(*context, target.kind()), uuid, executable);
  if (const auto found = finding_of_oclgrind(log)) return task.failed(found->status, found->reason, log);
  const std::size_t fatal = log.find("OCLGRIND FATAL ERROR");
  if (error.empty() && fatal == std::string::npos)
    return {.coverage = is_quick ? Variation::sanitized_in_part : Variation::sanitized};
  return task.failed(Status::not_run,
                     "Oclgrind cannot run it: " + (error.empty() ? one_line(log.substr(fatal), 200) : error), log);
}

SanitizerResult run_compute_sanitizer(const SanitizerTask& task) {
  fs::path program = find_program("compute-sanitizer");
  if (program.empty()) program = find_program(cuda_folder(task.context.settings()) / "bin/compute-sanitizer");
  if (program.empty())
    return task.failed(Status::not_run, "--sanitize needs compute-sanitizer; install NVIDIA's CUDA toolkit");
  if (task.context.is_confined())
    return task.failed(Status::not_run, "compute-sanitizer controls another process, which the sandbox forbids");
  for (const std::string tool : {"memcheck", "racecheck", "synccheck"}) {
    Helper process("compute-sanitizer", {.command = {program, "--tool", tool, "--print-limit", "10",
                                                     "--report-api-errors", "no", executable_path(), "--cuda-process"},
                                         .directory = task.context.scratch(),
                                         .environment = overridden(user_environment(), gpu_environment())});
    WatchedCall watched;
    try {
      watched = call_once(task, process, task.call.device_uuid, task.executable());
    } catch (const Error& error) {
      watched.error = error.what();
    }
    if (const auto found = finding_of_compute_sanitizer(watched.log))
      return task.failed(found->status, found->reason, watched.log);
    // Where it cannot attach, it says so and lets the program run unwatched.
    if (watched.error.empty() && watched.log.find("SUMMARY: 0 ") == std::string::npos &&
        watched.log.find("(0 errors") == std::string::npos)
      watched.error = one_line(watched.log, 200);
    if (!watched.error.empty() || watched.log.empty())
      return task.failed(Status::not_run, fmt::format("compute-sanitizer's {} failed: {}", tool, watched.error),
                         watched.log);
  }
  return {.coverage = Variation::sanitized};
}

}  // namespace ksweep
