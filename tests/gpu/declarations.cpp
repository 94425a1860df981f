// Compiles only if worker/gpu/vendor_api.h agrees with the vendors' own headers.
#include <cuda.h>
#include <hip/hip_runtime_api.h>
#include <nvml.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "worker/gpu/vendor_api.h"

namespace ksweep {
namespace {

using vendor::Address;
using vendor::Handle;

// A handle or an address stands for any pointer, and an integer for an enumeration of its size.
template <class Ours, class Theirs>
constexpr bool stands_for() {
  if constexpr (std::is_void_v<Ours> || std::is_function_v<Ours>) {
    return std::is_void_v<Ours> || std::is_same_v<Ours, Theirs>;
  } else if constexpr (std::is_pointer_v<Ours>) {
    return std::is_pointer_v<Theirs> && stands_for<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;  // NOLINT(bugprone-sizeof-expression)
  }
}

template <class... Ours, class Result, class... Theirs>
constexpr bool agrees(int (* /*ours*/)(Ours...), Result (* /*theirs*/)(Theirs...)) {
  return sizeof(Result) == sizeof(int) && (stands_for<Ours, Theirs>() && ...);
}

// A header makes a name a macro where the symbol has a later version.
#define EXPANDED(name) #name
#define CHECK(symbol, spelling, ...)                             \
  static_assert(std::string_view(spelling) == EXPANDED(symbol)); \
  static_assert(agrees(static_cast<int (*)(__VA_ARGS__)>(nullptr), symbol));
#define CHECK_ONE(symbol, ...) CHECK(symbol, #symbol, __VA_ARGS__)
#define CHECK_BOTH(name, cuda, hip, ...) CHECK(cuda, #cuda, __VA_ARGS__) CHECK(hip, #hip, __VA_ARGS__)
KSWEEP_DRIVER_FUNCTIONS(CHECK_BOTH)
KSWEEP_CUDA_FUNCTIONS(CHECK_ONE)
KSWEEP_HIP_FUNCTIONS(CHECK_ONE)
KSWEEP_NVML_FUNCTIONS(CHECK_ONE)

#define CHECK_VALUE(name, value, theirs) static_assert(vendor::name == static_cast<int>(theirs));
#define CHECK_VALUES(name, value, cuda, hip) CHECK_VALUE(name, value, cuda) CHECK_VALUE(name, value, hip)
KSWEEP_DRIVER_CONSTANTS(CHECK_VALUES)
KSWEEP_NVIDIA_CONSTANTS(CHECK_VALUE)
KSWEEP_AMD_CONSTANTS(CHECK_VALUE)

static_assert(sizeof(CUuuid) == 16 && sizeof(hipUUID) == 16 && sizeof(CUtensorMap) == 128);
static_assert(CU_EVENT_DEFAULT == 0 && hipEventDefault == 0);
static_assert(CU_TENSOR_MAP_DATA_TYPE_FLOAT64 == 8 && CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 == 9);
static_assert(sizeof(vendor::LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(vendor::LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(offsetof(vendor::LaunchConfig, block) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(vendor::LaunchConfig, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(vendor::LaunchConfig, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(vendor::LaunchConfig, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(vendor::LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
static_assert(offsetof(vendor::HipProperties, architecture) == offsetof(hipDeviceProp_t, gcnArchName));
static_assert(offsetof(vendor::HipProperties, memory_bytes) == offsetof(hipDeviceProp_t, totalGlobalMem));
static_assert(offsetof(vendor::HipProperties, shared_bytes) == offsetof(hipDeviceProp_t, sharedMemPerBlock));
static_assert(offsetof(vendor::HipProperties, threads) == offsetof(hipDeviceProp_t, maxThreadsPerBlock));
static_assert(offsetof(vendor::HipProperties, compute_units) == offsetof(hipDeviceProp_t, multiProcessorCount));

}  // namespace
}  // namespace ksweep

#if __has_include(<nvrtc.h>)
#include <nvrtc.h>
namespace ksweep {
KSWEEP_NVRTC_FUNCTIONS(CHECK_ONE)
}
#endif

#if __has_include(<hip/hiprtc.h>)
#include <hip/hiprtc.h>
namespace ksweep {
KSWEEP_HIPRTC_FUNCTIONS(CHECK_ONE)
}
#endif
