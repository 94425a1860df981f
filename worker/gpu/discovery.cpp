#include "worker/gpu/discovery.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/key.h"
#include "common/base/state_dir.h"
#include "common/codec/stored_json.h"
#include "worker/gpu/gpu_process.h"

namespace ksweep {
namespace {

constexpr auto kSuspensionTime = std::chrono::minutes(10);

// The folder's name is in workers' state folders, and stays.
fs::path suspension_note(const JobContext& context, const GpuInfo& gpu) {
  return worker_dir(context.settings().state) / "benched" / gpu.uuid;
}

bool is_suspended(const JobContext& context, const GpuInfo& gpu) {
  std::error_code error;
  const auto since = fs::last_write_time(suspension_note(context, gpu), error);
  return !error && fs::file_time_type::clock::now() < since + kSuspensionTime;
}

std::vector<GpuInfo> list_gpus(JobContext& context, TargetKind kind) {
  JobContext& asked = context.settings().opencl_environment.empty() ? context.of_runner() : context;
  const auto reply = gpu_process_for(asked, kind).call("list", {}, 120);
  if (!reply.error.empty()) throw Error("{}", reply.error);
  return from_json<std::vector<GpuInfo>>(reply.value);
}

// An OpenCL binary is for one driver.
Digest identity_of(const GpuInfo& gpu) {
  return key_of("gpu 1", gpu.architecture, gpu.model, gpu.architecture == "opencl" ? gpu.driver : "");
}

// "2 x NVIDIA H100 (sm_90), ...".
std::string listed(const JobContext& context, const std::vector<GpuInfo>& gpus) {
  std::map<std::string, int> counts;
  for (const GpuInfo& gpu : gpus)
    ++counts[fmt::format("{} ({}{})", gpu.model, gpu.architecture, is_suspended(context, gpu) ? ", suspended" : "")];
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [kind, count] : counts) kinds.push_back(count > 1 ? fmt::format("{} x {}", count, kind) : kind);
  return fmt::format("{}", fmt::join(kinds, ", "));
}

}  // namespace

std::vector<GpuInfo> usable_gpus(JobContext& context, const Target& target) {
  const std::string_view architecture = target.base_architecture();
  const std::vector<GpuInfo> all = list_gpus(context, target.kind());
  if (all.empty())
    throw Error("its driver sees no device{}", architecture == "opencl" ? "; pocl-opencl-icd gives one" : "");
  std::vector<GpuInfo> gpus = all;
  std::erase_if(
      gpus, [&](const GpuInfo& gpu) { return !target.runs_on(gpu.architecture) || !target.accepts_model(gpu.model); });
  if (gpus.empty()) throw Error("it has {}", listed(context, all));

  const Digest chosen = identity_of(std::ranges::max(gpus, {}, [&](const GpuInfo& gpu) {
    return std::tuple(gpu.architecture == architecture, !gpu.is_host,
                      std::ranges::count(gpus, identity_of(gpu), identity_of));
  }));
  std::erase_if(gpus, [&](const GpuInfo& gpu) { return identity_of(gpu) != chosen; });
  const GpuInfo first = gpus.front();
  std::erase_if(gpus, [&](const GpuInfo& gpu) { return is_suspended(context, gpu); });
  if (gpus.empty()) throw Error("{}", read_file(suspension_note(context, first)));
  return gpus;
}

Capability describe_gpus(const std::vector<GpuInfo>& gpus) {
  const GpuInfo& first = gpus.at(0);
  return {.identity = identity_of(first),
          .description = first.model,
          .instruction_set = first.architecture,
          .gpus = static_cast<std::uint32_t>(gpus.size()),
          .limits = first.limits};
}

Capability describe_all_gpus(JobContext& context) {
  std::vector<GpuInfo> all;
  std::vector<std::string> lacks;
  for (const TargetKind kind : {TargetKind::nvidia, TargetKind::amd, TargetKind::opencl}) {
    try {
      std::ranges::copy(list_gpus(context, kind), std::back_inserter(all));
    } catch (const Error& error) {
      lacks.emplace_back(error.what());
    }
  }
  if (all.empty()) throw Error("no driver sees a device. {}", fmt::join(lacks, ". "));
  const std::string description = listed(context, all);
  return {.identity = sha256(description), .description = description};
}

void suspend_gpu(const JobContext& context, const GpuInfo& gpu, const std::string& reason) {
  fs::create_directories(suspension_note(context, gpu).parent_path());
  write_file(suspension_note(context, gpu), reason);
}

bool was_suspended(const JobContext& context, const GpuInfo& gpu) { return fs::exists(suspension_note(context, gpu)); }

void clear_gpu(const JobContext& context, const GpuInfo& gpu) { fs::remove(suspension_note(context, gpu)); }

}  // namespace ksweep
