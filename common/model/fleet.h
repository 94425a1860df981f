// Hosts, leases and sweep options, which a coordinator, its workers and its clients all use.
#pragma once

#include "common/model/job.h"

namespace ksweep {

// One attempt at one job. No number is used twice, so a result from an attempt that was given up is recognized.
using Lease = std::uint64_t;
using SweepId = std::uint64_t;

// In place of a sweep's number in a request.
constexpr SweepId kLastSweep = UINT64_MAX;

constexpr std::uint32_t kMostSlots = 1024;

KSWEEP_ENUM(Role, worker, user)
KSWEEP_ENUM(SweepState, running, finished, cancelled)

KSWEEP_ENUM(SandboxUse, on_request, always, unavailable)

struct Host {
  std::string worker;
  std::string hostname;
  std::string system;
  std::string cpu;
  std::uint32_t cores = 0;
  std::uint64_t memory_bytes = 0;
  std::uint32_t slots = 0;
  bool compile_while_timing = false;
  std::string version;
  bool operator==(const Host&) const = default;
};

// What a worker announces when it starts.
struct Profile {
  Host host;
  std::vector<std::string> labels;
  std::uint64_t memory_limit = 0;
  std::uint64_t incarnation = 0;  // greater at each start
  std::vector<NamedProgram> toolchains;
  SandboxUse sandbox = SandboxUse::on_request;
};

// How a sweep is to be scheduled.
struct SweepOptions {
  std::int32_t priority = 0;        // higher goes first
  double budget_seconds = 0;        // 0: none
  std::vector<std::string> labels;  // that its workers must have
  bool local = false;               // of `ksweep run`
};

// What a job asks of its worker.
struct Requirement {
  std::vector<Capability> pins;
  std::vector<std::string> labels;
  std::uint64_t memory = 0;
};

// Which other jobs may run on a worker beside a job.
enum class Sharing : std::uint8_t { all, only_compiles, nothing };

// What a job occupies on its worker.
struct Footprint {
  Sharing sharing = Sharing::all;
  bool is_heat = false;
  Digest gpu;              // the identity of the GPU model that it takes one device of
  std::uint32_t gpus = 0;  // how many of those the worker has

  bool competes_with(const Footprint& other) const { return gpu && gpu == other.gpu; }
  bool tolerates(const Footprint& other) const {
    return sharing == Sharing::all || (sharing == Sharing::only_compiles && !other.is_heat) || competes_with(other);
  }
  bool fits_beside(const Footprint& other) const { return tolerates(other) && other.tolerates(*this); }

  // Whether it can start now, beside the values of a map that each have a `footprint`.
  template <class Leases>
  bool fits_among(const Leases& leases) const {
    std::uint32_t rivals = 0;
    for (const auto& entry : leases) {
      const Footprint& other = entry.second.footprint;
      if (!fits_beside(other) || (competes_with(other) && ++rivals >= gpus)) return false;
    }
    return true;
  }
};

// Timing has the host to itself, except that equal GPUs work side by side, and that a worker may allow compiles beside
// a single thread, on its other cores.
inline Footprint footprint_of(const Job& job, bool alone, bool compile_while_timing, std::uint32_t gpus = 0) {
  const auto* heat = std::get_if<HeatJob>(&job);
  if (alone) return {Sharing::nothing, heat != nullptr};
  if (heat == nullptr) return {};
  const Sharing timed = compile_while_timing && heat->timing.threads == 1 ? Sharing::only_compiles : Sharing::nothing;
  return {heat->until == Stage::time ? timed : Sharing::all, true, gpus > 0 ? heat->device.identity : Digest{}, gpus};
}

}  // namespace ksweep
