// Whether a GPU can hold a launch, and how much of a multiprocessor the launch keeps busy.
#pragma once

#include "common/model/records.h"
#include "coordinator/inventory/space.h"
#include "coordinator/schedule/gpu_limits.h"

namespace ksweep {

// What a launch takes. An axis or a count of 0 is not known.
struct LaunchNeeds {
  std::array<std::uint64_t, 3> grid{};
  std::array<std::uint64_t, 3> block{};
  std::uint64_t cluster_blocks = 0;  // the grid counts each of them
  std::uint64_t max_threads = 0;     // that the kernel was compiled for
  std::uint64_t warp_size = 0;       // where the object chooses it
  std::uint64_t registers = 0;
  std::uint64_t scalar_registers = 0;
  std::uint64_t shared_bytes = 0;
  std::uint64_t tensor_memory_columns = 0;
};

// Each limit that the launch is past, with its need, in one sentence. Empty if it fits.
std::string excesses_of(const LaunchNeeds& needs, const GpuLimits& limits);

// Nothing if the block or the multiprocessor is not known.
std::optional<Occupancy> occupancy_of(const LaunchNeeds& needs, const GpuLimits& limits);

// Gives the build's steps their occupancy, and turns the build into a `launch_error` if a step does not fit.
void check_fit(const Variant& variant, const GpuLimits& limits, Build& build);
// Fails the build in the same way if a launch's resources do not meet the conditions of `where`.
void check_conditions(const Point& point, Space& space, Build& build);

}  // namespace ksweep
