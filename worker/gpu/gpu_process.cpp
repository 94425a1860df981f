#include "worker/gpu/gpu_process.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "common/codec/stored_json.h"
#include "worker/gpu/device_lock.h"
#include "worker/gpu/nvml.h"

namespace ksweep {
namespace {

using MakePlatform = std::unique_ptr<GpuPlatform> (*)();

class GpuServer {
 public:
  explicit GpuServer(MakePlatform make_platform) : make_platform_(make_platform) {}

  Json answer(const std::string& function, const Json& arguments) {
    if (!platform_) {
      auto platform = make_platform_();
      devices_ = platform->devices();
      platform_ = std::move(platform);
    }
    if (function == "list") return to_json(devices_);
    if (function == "claim") return claim(arguments.get<std::vector<std::string>>());
    if (function == "borrow") return borrow(arguments);
    if (function == "exit") std::exit(0);  // NOLINT(concurrency-mt-unsafe): a sanitizer reports at the exit
    if (function == "open") return open(arguments);
    if (function == "run") return to_json(run(from_json<GpuRun>(arguments)));
    if (function == "fetch" || function == "compare" || function == "fingerprint") {
      const auto part = from_json<BufferPart>(arguments.at("part"));
      executor_.value().upload(from_json<std::vector<BufferPart>>(arguments.at("written")));
      if (function == "compare") return executor_->has_image(part);
      if (function == "fingerprint") return executor_->fingerprint(part);
      executor_->download(part);
      return {};
    }
    executor_.reset();
    context_->clear();
    is_in_use_ = false;
    return {};
  }

  bool stays(double idle_seconds) const {
    constexpr double kMostIdleSeconds = 2;
    return is_in_use_ || (idle_seconds < kMostIdleSeconds && !is_wanted());
  }

 private:
  bool is_wanted() const { return device_ && locks_.at(device_->uuid).is_wanted(); }

  Json claim(const std::vector<std::string>& uuids) {
    // The runner then starts a new GPU process.
    if (device_ && (is_wanted() || std::ranges::count(uuids, device_->uuid) == 0)) _exit(0);
    is_in_use_ = true;
    for (const auto start = Clock::now(); !device_ && seconds_since(start) < 1;) {
      for (const GpuInfo& device : devices_) {
        if (std::ranges::count(uuids, device.uuid) == 0) continue;
        if (!locks_.try_emplace(device.uuid, device.uuid).first->second.try_lock()) continue;
        device_ = device;
        std::erase_if(locks_, [&](const auto& entry) { return entry.first != device.uuid; });
        return device.uuid;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return device_ ? Json(device_->uuid) : Json();
  }

  // Takes a device without its lock, which the heat's own GPU process holds.
  Json borrow(const std::string& uuid) {
    is_in_use_ = true;
    const auto found = std::ranges::find(devices_, uuid, &GpuInfo::uuid);
    if (found == devices_.end()) throw Error("the driver does not see {}", uuid);
    device_ = *found;
    return {};
  }

  Json open(const Json& arguments) {
    try {
      return start_heat(arguments);
    } catch (const DeviceFull& full) {
      return {{"busy", full.what()}};
    }
  }

  Json start_heat(const Json& arguments) {
    if (!context_) {
      context_ = platform_->open(device_.value());
      try {
        device_->driver += ", driver " + nvml_.emplace(device_->uuid).driver_version();
      } catch (const Error&) {
        nvml_.reset();
      }
    }
    if (arguments.at("probe").get<bool>()) run_probe_kernel(*context_);
    auto key = from_json<std::optional<std::uint64_t>>(arguments.at("key"));
    if (key && !std::exchange(has_tried_fingerprints_, true)) fingerprint_failure_ = prepare_fingerprints(*context_);
    std::string driver = device_->driver;
    if (key && fingerprint_failure_) {
      driver += fmt::format(" (no fingerprint kernel: {})", *fingerprint_failure_);
      key.reset();
    }
    executor_.emplace(*context_, from_json<std::vector<GpuBuffer>>(arguments.at("buffers")), key);
    return {{"driver", driver}, {"fingerprints", key.has_value()}};
  }

  GpuOutcome run(const GpuRun& run) {
    try {
      GpuOutcome outcome{.samples_us = executor_.value().run(run)};
      if (run.only_prepares) return outcome;
      if (nvml_) outcome.conditions = nvml_->conditions();
      outcome.known = executor_->survey(run.buffers);
      return outcome;
    } catch (const KernelFailure& failure) {
      return {Failure{failure.status(), failure.what()}};
    } catch (const Error& error) {
      return {Failure{Status::launch_error, error.what()}};
    }
  }

  MakePlatform make_platform_;
  std::unique_ptr<GpuPlatform> platform_;
  std::vector<GpuInfo> devices_;
  std::map<std::string, DeviceLock> locks_;  // the one that it holds, or those that it waits for
  std::optional<GpuInfo> device_;
  std::unique_ptr<GpuContext> context_;
  std::optional<Nvml> nvml_;
  std::optional<GpuExecutor> executor_;
  bool has_tried_fingerprints_ = false;
  std::optional<std::string> fingerprint_failure_;
  bool is_in_use_ = false;
};

void serve(MakePlatform make_platform) {
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  GpuServer server(make_platform);
  serve_calls([&](const std::string& function, const Json& arguments) { return server.answer(function, arguments); },
              [&](double idle_seconds) { return server.stays(idle_seconds); });
  _exit(0);  // with the lock, so that the context goes first
}

}  // namespace

void serve_cuda() { serve(cuda_platform); }

// No memory limit is set, as drivers map far more than they use.
Helper& gpu_process_for(JobContext& context, TargetKind kind) {
  if (kind == TargetKind::nvidia) return context.helper("its CUDA process", serve_cuda);
  if (kind == TargetKind::amd) return context.helper("its HIP process", [] { serve(hip_platform); });
  return context.helper("its OpenCL process", [] { serve(opencl_platform); });
}

KSWEEP_JSON(GpuOutcome, KSWEEP_MEMBER(failure), KSWEEP_MEMBER(samples_us), KSWEEP_MEMBER(conditions),
            KSWEEP_MEMBER(known))

}  // namespace ksweep
