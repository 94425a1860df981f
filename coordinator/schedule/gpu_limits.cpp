#include "coordinator/schedule/gpu_limits.h"

namespace ksweep {
namespace {

constexpr std::uint64_t kKiB = 1024;

GpuLimits nvidia(std::uint64_t warps, std::uint64_t blocks, std::uint64_t shared_kib,
                 std::uint64_t tensor_columns = 0) {
  const bool is_turing = shared_kib == 64;
  const std::uint64_t reserved = is_turing ? 0 : kKiB;
  return {.threads = 1024,
          .block = {1024, 1024, 64},
          .grid = {INT32_MAX, 65535, 65535},
          .cluster_blocks = 16,
          .shared_bytes = shared_kib * kKiB - reserved,
          .tensor_memory_columns = tensor_columns,
          .warp_size = 32,
          .resident_warps = warps,
          .resident_blocks = blocks,
          .resident_shared_bytes = shared_kib * kKiB,
          .reserved_shared_bytes = reserved,
          .shared_granule = is_turing ? 256U : 128U,
          .lane_registers = 512,
          .register_granule = 8};
}

GpuLimits cdna(std::uint64_t shared_kib, std::uint64_t shared_granule) {
  return {.threads = 1024,
          .block = {1024, 1024, 1024},
          .grid = {UINT32_MAX, UINT32_MAX, UINT32_MAX},
          .grid_counts_threads = true,
          .shared_bytes = shared_kib * kKiB,
          .warp_size = 64,
          .resident_warps = 32,
          .resident_shared_bytes = shared_kib * kKiB,
          .shared_granule = shared_granule,
          .lane_registers = 512,
          .register_granule = 8,
          .scalar_registers = 800};
}

GpuLimits rdna(std::uint64_t lane_registers) {
  GpuLimits limits = cdna(64, 512);
  limits.warp_size = 32;
  limits.resident_warps = 64;
  limits.resident_shared_bytes = 128 * kKiB;
  limits.lane_registers = lane_registers;
  limits.register_granule = lane_registers / 64;
  limits.scalar_registers = 0;  // each warp has its own
  return limits;
}

GpuLimits limits_in_table(std::string_view architecture) {
  static const std::map<std::string_view, GpuLimits> table = {
      {"sm_75", nvidia(32, 16, 64)},
      {"sm_80", nvidia(64, 32, 164)},
      {"sm_86", nvidia(48, 16, 100)},
      {"sm_87", nvidia(48, 16, 164)},
      {"sm_88", nvidia(48, 16, 100)},
      {"sm_89", nvidia(48, 24, 100)},
      {"sm_90", nvidia(64, 32, 228)},
      {"sm_100", nvidia(64, 32, 228, 512)},
      {"sm_101", nvidia(48, 24, 228, 512)},  // sm_110, before CUDA 13
      {"sm_103", nvidia(64, 32, 228, 512)},
      {"sm_110", nvidia(48, 24, 228, 512)},
      {"sm_120", nvidia(48, 24, 100)},
      {"sm_121", nvidia(48, 24, 100)},
      {"gfx90a", cdna(64, 512)},
      {"gfx940", cdna(64, 512)},
      {"gfx941", cdna(64, 512)},
      {"gfx942", cdna(64, 512)},
      {"gfx950", cdna(160, 1280)},
      {"gfx1100", rdna(1536)},
      {"gfx1101", rdna(1536)},
      {"gfx1102", rdna(1024)},
      {"gfx1103", rdna(1024)},
      {"gfx1150", rdna(1024)},
      {"gfx1151", rdna(1536)},
      {"gfx1152", rdna(1024)},
      {"gfx1153", rdna(1024)},
      {"gfx1200", rdna(1536)},
      {"gfx1201", rdna(1536)},
  };
  const auto found = table.find(architecture);
  return found == table.end() ? GpuLimits() : found->second;
}

}  // namespace

GpuLimits limits_for(const Target& target, const Capability& device) {
  const bool has_device = !device.limits.empty();
  GpuLimits limits = limits_in_table(has_device ? device.instruction_set : target.base_architecture());
  limits.name = has_device ? "the " + device.description : std::string(target.architecture());
  const std::pair<std::string_view, std::uint64_t*> stated[] = {
      {"threads", &limits.threads},
      {"shared_bytes", &limits.shared_bytes},
      {"resident_warps", &limits.resident_warps},
      {"resident_blocks", &limits.resident_blocks},
      {"resident_shared_bytes", &limits.resident_shared_bytes}};
  for (const auto& [name, limit] : stated) {
    if (const std::uint64_t amount = amount_of(device.limits, name)) *limit = amount;
  }
  return limits;
}

}  // namespace ksweep
