#include "worker/gpu/survey.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/helper.h"
#include "common/key.h"
#include "common/state_dir.h"
#include "worker/gpu/keeper.h"

namespace ksweep {
namespace {

constexpr auto kBenchTime = std::chrono::minutes(10);

fs::path bench_note(const Workbench& bench, const GpuInfo& gpu) {
  return worker_dir(bench.settings().state) / "benched" / gpu.uuid;
}

bool is_benched(const Workbench& bench, const GpuInfo& gpu) {
  std::error_code error;
  const auto since = fs::last_write_time(bench_note(bench, gpu), error);
  return !error && fs::file_time_type::clock::now() < since + kBenchTime;
}

std::vector<GpuInfo> list_gpus(Workbench& bench, std::string_view target) {
  const auto reply = keeper_for(bench, target).call("list", {}, 120);
  if (!reply.error.empty()) throw Error("{}", reply.error);
  return from_json<std::vector<GpuInfo>>(reply.value);
}

// An OpenCL binary is for one driver.
Digest identity_of(const GpuInfo& gpu) {
  return key_of("gpu 1", gpu.architecture, gpu.model, gpu.architecture == "opencl" ? gpu.driver : "");
}

// "2 x NVIDIA H100 (sm_90), ...".
std::string listed(const Workbench& bench, const std::vector<GpuInfo>& gpus) {
  std::map<std::string, int> counts;
  for (const GpuInfo& gpu : gpus)
    ++counts[fmt::format("{} ({}{})", gpu.model, gpu.architecture, is_benched(bench, gpu) ? ", benched" : "")];
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [kind, count] : counts) kinds.push_back(count > 1 ? fmt::format("{} x {}", count, kind) : kind);
  return fmt::format("{}", fmt::join(kinds, ", "));
}

}  // namespace

std::vector<GpuInfo> usable_gpus(Workbench& bench, const std::string& target) {
  std::string_view architecture = architecture_of(target);
  if (target.starts_with("sm_")) architecture = architecture.substr(0, architecture.find_last_not_of("af") + 1);
  const std::vector<GpuInfo> all = list_gpus(bench, target);
  if (all.empty())
    throw Error("its driver sees no device{}", architecture == "opencl" ? "; pocl-opencl-icd gives one" : "");
  std::vector<GpuInfo> gpus = all;
  std::erase_if(
      gpus, [&](const GpuInfo& gpu) { return gpu.architecture != architecture || !is_of_model(target, gpu.model); });
  if (gpus.empty()) throw Error("it has {}", listed(bench, all));

  const Digest chosen = identity_of(std::ranges::max(gpus, {}, [&](const GpuInfo& gpu) {
    return std::pair(!gpu.is_host, std::ranges::count(gpus, identity_of(gpu), identity_of));
  }));
  std::erase_if(gpus, [&](const GpuInfo& gpu) { return identity_of(gpu) != chosen; });
  const GpuInfo first = gpus.front();
  std::erase_if(gpus, [&](const GpuInfo& gpu) { return is_benched(bench, gpu); });
  if (gpus.empty()) throw Error("{}", read_file(bench_note(bench, first)));
  return gpus;
}

Capability describe_gpus(const std::vector<GpuInfo>& gpus) {
  const GpuInfo& first = gpus.at(0);
  return {.identity = identity_of(first),
          .description = first.model,
          .instruction_set = first.architecture,
          .gpus = static_cast<std::uint32_t>(gpus.size())};
}

Capability describe_all_gpus(Workbench& bench) {
  std::vector<GpuInfo> all;
  std::vector<std::string> lacks;
  for (const std::string_view family : {"sm_", "gfx", "opencl"}) {
    try {
      std::ranges::copy(list_gpus(bench, family), std::back_inserter(all));
    } catch (const Error& error) {
      lacks.emplace_back(error.what());
    }
  }
  if (all.empty()) throw Error("no driver sees a device. {}", fmt::join(lacks, ". "));
  const std::string description = listed(bench, all);
  return {.identity = sha256(description), .description = description};
}

void bench_gpu(const Workbench& bench, const GpuInfo& gpu, const std::string& reason) {
  fs::create_directories(bench_note(bench, gpu).parent_path());
  write_file(bench_note(bench, gpu), reason);
}

bool was_benched(const Workbench& bench, const GpuInfo& gpu) { return fs::exists(bench_note(bench, gpu)); }

void clear_gpu(const Workbench& bench, const GpuInfo& gpu) { fs::remove(bench_note(bench, gpu)); }

}  // namespace ksweep
