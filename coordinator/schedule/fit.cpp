#include "coordinator/schedule/fit.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/strategy/case_results.h"

namespace ksweep {
namespace {

constexpr std::uint64_t kPartsOfMultiprocessor = 4;

std::uint64_t rounded_up(std::uint64_t amount, std::uint64_t granule) {
  return (amount + granule - 1) / granule * granule;
}

std::uint64_t saturated_product(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

std::uint64_t threads_of(const LaunchNeeds& needs) {
  return saturated_product(saturated_product(needs.block[0], needs.block[1]), needs.block[2]);
}

std::uint64_t warp_size_of(const LaunchNeeds& needs, const GpuLimits& limits) {
  return needs.warp_size > 0 ? needs.warp_size : limits.warp_size;
}

// How many of the kernel's warps a multiprocessor has registers for. A warp of twice the width takes twice as many.
std::uint64_t warps_by_registers(const LaunchNeeds& needs, const GpuLimits& limits) {
  const std::uint64_t width = std::max<std::uint64_t>(warp_size_of(needs, limits) / limits.warp_size, 1);
  const std::uint64_t each = rounded_up(std::max<std::uint64_t>(needs.registers, 1) * width, limits.register_granule);
  std::uint64_t in_part = limits.lane_registers / each;
  if (limits.scalar_registers > 0 && needs.scalar_registers > 0)
    in_part = std::min(in_part, limits.scalar_registers / needs.scalar_registers);
  return kPartsOfMultiprocessor * in_part;
}

std::string exact_bytes(std::uint64_t bytes) {
  return fmt::format("{} ({} bytes)", format_bytes(static_cast<double>(bytes)), bytes);
}

std::array<std::uint64_t, 3> three_axes(const std::vector<std::int64_t>& sizes) {
  if (sizes.empty()) return {};
  std::array<std::uint64_t, 3> axes = {1, 1, 1};
  std::ranges::copy(std::span(sizes).first(std::min(sizes.size(), axes.size())), axes.begin());
  return axes;
}

LaunchNeeds needs_of(const ExecutableStep& step, const std::vector<Resource>& resources) {
  LaunchNeeds needs{.grid = three_axes(step.launch.grid),
                    .block = three_axes(step.launch.block),
                    .max_threads = amount_of(resources, "max_threads"),
                    .warp_size = amount_of(resources, "warp_size"),
                    .registers = amount_of(resources, "registers"),
                    .scalar_registers = amount_of(resources, "scalar_registers"),
                    .shared_bytes = amount_of(resources, "shared_bytes")};
  const std::optional<TritonInfo>& triton = step.info.triton;
  if (!triton) {
    needs.shared_bytes += step.launch.shared_bytes;
    return needs;
  }
  needs.grid[0] = saturated_product(needs.grid[0], std::max(triton->num_ctas, 1U));
  needs.cluster_blocks = triton->num_ctas;
  needs.block = {std::uint64_t{triton->num_warps} * triton->warp_size, 1, 1};
  needs.tensor_memory_columns = triton->tensor_memory_columns;
  return needs;
}

}  // namespace

std::string excesses_of(const LaunchNeeds& needs, const GpuLimits& limits) {
  const auto is_past = [](std::uint64_t need, std::uint64_t limit) { return limit > 0 && need > limit; };
  std::vector<std::string> found;
  const std::uint64_t threads = threads_of(needs);
  if (is_past(threads, limits.threads)) {
    found.push_back(fmt::format("its block has {} threads, and {} allows {}", threads, limits.name, limits.threads));
  } else if (is_past(threads, needs.max_threads)) {
    found.push_back(fmt::format(
        "its block has {} threads, and the kernel was compiled for at most {} (by `__launch_bounds__`, or by default)",
        threads, needs.max_threads));
  } else if (limits.lane_registers > 0) {
    const std::uint64_t most = warps_by_registers(needs, limits) * warp_size_of(needs, limits);
    if (threads > most) {
      found.push_back(fmt::format("its block has {} threads of {} registers, and {} has registers for {} such threads",
                                  threads, needs.registers, limits.name, most));
    }
  }
  for (std::size_t axis = 0; axis < needs.grid.size(); ++axis) {
    if (found.empty() && is_past(needs.block[axis], limits.block[axis])) {
      found.push_back(fmt::format("its block has {} threads along {}, and {} allows {}", needs.block[axis], "xyz"[axis],
                                  limits.name, limits.block[axis]));
    }
    const std::uint64_t length =
        saturated_product(needs.grid[axis], limits.grid_counts_threads ? needs.block[axis] : 1);
    if (is_past(length, limits.grid[axis])) {
      found.push_back(fmt::format("its grid has {} {} along {}{}, and {} allows {}", length,
                                  limits.grid_counts_threads ? "threads" : "blocks", "xyz"[axis],
                                  axis == 0 && needs.cluster_blocks > 1 ? ", with `num_ctas` for each program" : "",
                                  limits.name, limits.grid[axis]));
    }
  }
  if (is_past(needs.cluster_blocks, limits.cluster_blocks)) {
    found.push_back(fmt::format("its cluster has {} blocks (`num_ctas`), and {} allows at most {}",
                                needs.cluster_blocks, limits.name, limits.cluster_blocks));
  }
  if (is_past(needs.shared_bytes, limits.shared_bytes)) {
    found.push_back(fmt::format("it needs {} of shared memory, and {} allows {}", exact_bytes(needs.shared_bytes),
                                limits.name, exact_bytes(limits.shared_bytes)));
  }
  if (is_past(needs.tensor_memory_columns, limits.tensor_memory_columns)) {
    found.push_back(fmt::format("it needs {} columns of tensor memory, and {} has {}", needs.tensor_memory_columns,
                                limits.name, limits.tensor_memory_columns));
  }
  return fmt::format("{}", fmt::join(found, "; "));
}

std::optional<Occupancy> occupancy_of(const LaunchNeeds& needs, const GpuLimits& limits) {
  const std::uint64_t threads = threads_of(needs);
  if (limits.lane_registers == 0 || threads == 0) return std::nullopt;
  const std::uint64_t warps = (threads - 1) / warp_size_of(needs, limits) + 1;
  const std::uint64_t shared = rounded_up(needs.shared_bytes + limits.reserved_shared_bytes, limits.shared_granule);
  // Of equal bounds, the first is named.
  const std::pair<std::uint64_t, const char*> bounds[] = {
      {threads > limits.threads ? 0 : limits.resident_warps / warps, "warps"},
      {limits.resident_blocks > 0 ? limits.resident_blocks : UINT64_MAX, "blocks"},
      {warps_by_registers(needs, limits) / warps, "registers"},
      {needs.shared_bytes > limits.shared_bytes ? 0
       : shared > 0                             ? limits.resident_shared_bytes / shared
                                                : UINT64_MAX,
       "shared_memory"}};
  const auto& [blocks, limit] = *std::ranges::min_element(bounds, {}, [](const auto& bound) { return bound.first; });
  return Occupancy{static_cast<double>(blocks * warps) / static_cast<double>(limits.resident_warps), limit};
}

void check_conditions(const Point& point, Space& space, Build& build) {
  for (std::size_t i = 0; i < build.steps.size() && build.executable; ++i) {
    const ExecutableStep& step = build.executable->steps[i];
    const auto [refusal, unchecked] =
        space.check_resources(point.number, build.steps[i], step.info.triton ? 0 : step.launch.shared_bytes);
    if (!unchecked.empty() && build.note.empty())
      build.note =
          one_line(fmt::format("`{}` was not checked, since the build does not give that resource", unchecked));
    if (refusal) {
      build.failure = {Status::launch_error, in_step(point.variant, i, one_line(*refusal))};
      build.executable.reset();
    }
  }
}

void check_fit(const Variant& variant, const GpuLimits& limits, Build& build) {
  if (!build.executable) return;
  for (std::size_t i = 0; i < build.steps.size(); ++i) {
    const ExecutableStep& step = build.executable->steps[i];
    if (step.kind != StepKind::launch || step.info.is_python_call) continue;
    const LaunchNeeds needs = needs_of(step, build.steps[i].resources);
    const std::string excesses = excesses_of(needs, limits);
    // A launch that cannot start shows its occupancy only if that is 0, and so tells why.
    if (const auto occupancy = occupancy_of(needs, limits);
        step.object && occupancy && (excesses.empty() || occupancy->share == 0))
      build.steps[i].occupancy = occupancy;
    if (!excesses.empty() && !build.failure) build.failure = {Status::launch_error, in_step(variant, i, excesses)};
    if (limits.lane_registers > 0) continue;
    build.note = fmt::format("ksweep does not know the limits of {}, so it gives no occupancy{}", limits.name,
                             limits.threads > 0 ? "" : ", and has not checked that the launch fits");
  }
  if (build.failure) build.executable.reset();
}

}  // namespace ksweep
