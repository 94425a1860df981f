#include "coordinator/schedule/fit.h"

#include <gmock/gmock.h>

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

namespace ksweep {
namespace {

LaunchNeeds block_of(std::uint64_t threads, std::uint64_t registers = 32, std::uint64_t shared_bytes = 0) {
  return {.grid = {1, 1, 1}, .block = {threads, 1, 1}, .registers = registers, .shared_bytes = shared_bytes};
}

std::string excesses_on(const char* target, const LaunchNeeds& needs) {
  return excesses_of(needs, limits_for(Target(target)));
}

TEST(Fit, AllowsSharedMemoryUpToTheLastByte) {
  const std::pair<const char*, std::uint64_t> kibibytes[] = {{"sm_75", 64},   {"sm_80", 163},   {"sm_89", 99},
                                                             {"sm_90a", 227}, {"sm_100f", 227}, {"sm_121", 99},
                                                             {"gfx90a", 64},  {"gfx950", 160},  {"gfx1201", 64}};
  for (const auto& [target, most] : kibibytes) {
    EXPECT_EQ(excesses_on(target, block_of(64, 32, most * 1024)), "");
    EXPECT_THAT(excesses_on(target, block_of(64, 32, most * 1024 + 1)), testing::HasSubstr("of shared memory"));
  }
}

TEST(Fit, GivesTheNeedAndTheLimit) {
  EXPECT_EQ(excesses_on("sm_90", block_of(1024, 65)),
            "its block has 1024 threads of 65 registers, and sm_90 has registers for 896 such threads");
  EXPECT_EQ(excesses_on("sm_90", {.block = {1, 1, 65}}), "its block has 65 threads along z, and sm_90 allows 64");
  EXPECT_EQ(excesses_on("sm_90", {.grid = {1, 65536, 1}}), "its grid has 65536 blocks along y, and sm_90 allows 65535");
  EXPECT_EQ(excesses_on("gfx942", {.grid = {1 << 24, 65536, 1}, .block = {256, 1, 1}}),
            "its grid has 4294967296 threads along x, and gfx942 allows 4294967295");
  EXPECT_EQ(excesses_on("sm_90", {.cluster_blocks = 32}),
            "its cluster has 32 blocks (`num_ctas`), and sm_90 allows at most 16");
  EXPECT_EQ(excesses_on("sm_100", {.tensor_memory_columns = 1024}),
            "it needs 1024 columns of tensor memory, and sm_100 has 512");
  EXPECT_THAT(excesses_on("sm_90", {.block = {1ULL << 32, 1ULL << 32, 1}}), testing::HasSubstr("allows 1024"));
}

TEST(Fit, GuessesNothingOfAnUnknownArchitectureButBelievesItsDevice) {
  const LaunchNeeds huge = block_of(64, 32, 1 << 20);
  EXPECT_EQ(excesses_on("sm_130", huge), "");
  EXPECT_FALSE(occupancy_of(huge, limits_for(Target("sm_130"))));
  const Capability device{.description = "X", .instruction_set = "sm_130", .limits = {{"shared_bytes", 1 << 19}}};
  EXPECT_THAT(excesses_of(huge, limits_for(Target("sm_130"), device)), testing::HasSubstr("the X allows 512 KiB"));
}

TEST(Occupancy, OnAmdFollowsRegistersAndSharedMemory) {
  const auto on = [](const char* target, const LaunchNeeds& needs) {
    const Occupancy found = occupancy_of(needs, limits_for(Target(target))).value();
    return fmt::format("{} {}", found.share, found.limit);
  };
  EXPECT_EQ(on("gfx942", block_of(256, 64)), "1 warps");
  EXPECT_EQ(on("gfx942", block_of(256, 65)), "0.875 registers");
  EXPECT_EQ(on("gfx942", block_of(256, 512)), "0.125 registers");
  EXPECT_EQ(on("gfx942", block_of(256, 32, 32769)), "0.125 shared_memory");
  EXPECT_EQ(on("gfx950", block_of(256, 32, 32769)), "0.5 shared_memory");
  EXPECT_EQ(on("gfx1100", block_of(128, 97)), "0.75 registers");
  EXPECT_EQ(on("gfx1102", block_of(128, 97)), "0.5625 registers");
}

TEST(Occupancy, IsThatOfTheToolkitsCalculator) {
#if __has_include(<cuda_occupancy.h>)
  for (const int capability : {75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121}) {
    const GpuLimits limits = limits_for(Target("sm_" + std::to_string(capability)));
    cudaOccDeviceProp device;
    device.computeMajor = capability / 10;
    device.computeMinor = capability % 10;
    device.maxThreadsPerBlock = 1024;
    device.maxThreadsPerMultiprocessor = static_cast<int>(32 * limits.resident_warps);
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.numSms = 1;
    device.sharedMemPerBlock = 48 << 10;
    device.sharedMemPerMultiprocessor = limits.resident_shared_bytes;
    device.sharedMemPerBlockOptin = limits.shared_bytes;
    device.reservedSharedMemPerBlock = limits.reserved_shared_bytes;
    const cudaOccDeviceState state;
    for (const int threads : {1, 32, 33, 96, 128, 200, 256, 416, 640, 1000, 1024, 1025}) {
      for (int registers = 8; registers < 256; registers += 7) {
        for (const std::uint64_t shared : {0, 1, 4000, 20'000, 49'152, 65'536, 101'376, 101'377, 166'912, 232'449}) {
          cudaOccFuncAttributes kernel;
          kernel.maxThreadsPerBlock = 1024;
          kernel.numRegs = registers;
          kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
          kernel.maxDynamicSharedSizeBytes = std::min(shared, limits.shared_bytes);
          cudaOccResult theirs{};
          const cudaOccError error =
              cudaOccMaxActiveBlocksPerMultiprocessor(&theirs, &device, &kernel, &state, threads, shared);
          if (error == CUDA_OCC_ERROR_UNKNOWN_DEVICE) GTEST_SKIP() << "the toolkit lacks sm_" << capability;
          const LaunchNeeds needs = block_of(threads, registers, shared);
          const int warps = theirs.activeBlocksPerMultiprocessor * ((threads + 31) / 32);
          ASSERT_DOUBLE_EQ(occupancy_of(needs, limits).value().share * limits.resident_warps, warps)
              << "sm_" << capability << ": " << threads << " threads, " << registers << " registers, " << shared;
          ASSERT_EQ(excesses_of(needs, limits).empty(), warps > 0);
        }
      }
    }
  }
#else
  GTEST_SKIP() << "there is no CUDA toolkit";
#endif
}

TEST(Target, RunsOnLaterGpusOfItsFamily) {
  const auto devices_for = [](const char* target) {
    std::string found;
    for (const char* device : {"sm_75", "sm_80", "sm_86", "sm_87", "sm_89", "sm_90", "sm_100", "sm_103", "gfx90a"})
      found += Target(target).runs_on(device) ? std::string(device) + ' ' : "";
    return found;
  };
  EXPECT_EQ(devices_for("sm_80"), "sm_80 sm_86 sm_89 ");
  EXPECT_EQ(devices_for("sm_86:A10"), "sm_86 sm_89 ");
  EXPECT_EQ(devices_for("sm_90a"), "sm_90 ");
  EXPECT_EQ(devices_for("sm_100"), "sm_100 ");
  EXPECT_EQ(devices_for("sm_100f"), "sm_100 sm_103 ");
  EXPECT_EQ(devices_for("gfx90a"), "gfx90a ");
}

}  // namespace
}  // namespace ksweep
