// As much of NVIDIA's and AMD's libraries as ksweep calls, so that it builds without their SDKs. Every function returns
// 0 or an error's number. tests/gpu holds each line against the vendors' headers, where the host has them.
#pragma once

#include <array>
#include <cstdint>

namespace ksweep::vendor {

using Handle = void*;
using Address = std::uint64_t;
using HostFunction = void (*)(void*);

struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<unsigned, 16> value{};
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  Handle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct alignas(8) HipProperties {
  std::array<char, 288> identity;
  std::uint64_t memory_bytes;
  std::uint64_t shared_bytes;
  std::array<char, 16> before_threads;
  int threads;
  std::array<char, 64> before_compute_units;
  int compute_units;
  std::array<char, 768> before_architecture;
  std::array<char, 256> architecture;
  std::array<char, 56> after;
};

struct NvmlProcess {
  unsigned pid;
  std::uint64_t memory;
  std::array<unsigned, 2> instances;
};

// HIP's module API mirrors CUDA's driver API: our name, each one's symbol, and the parameters.
#define KSWEEP_DRIVER_FUNCTIONS(F)                                                                          \
  F(init, cuInit, hipInit, unsigned)                                                                        \
  F(version, cuDriverGetVersion, hipRuntimeGetVersion, int*)                                                \
  F(error_name, cuGetErrorName, hipDrvGetErrorName, int, const char**)                                      \
  F(device_count, cuDeviceGetCount, hipGetDeviceCount, int*)                                                \
  F(get_device, cuDeviceGet, hipDeviceGet, int*, int)                                                       \
  F(device_name, cuDeviceGetName, hipDeviceGetName, char*, int, int)                                        \
  F(device_uuid, cuDeviceGetUuid_v2, hipDeviceGetUuid, void*, int)                                          \
  F(allocate, cuMemAlloc_v2, hipMalloc, Address*, std::size_t)                                              \
  F(release, cuMemFree_v2, hipFree, Address)                                                                \
  F(upload, cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, Address, const void*, std::size_t, Handle)            \
  F(download, cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, void*, Address, std::size_t, Handle)                \
  F(copy, cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync, Address, Address, std::size_t, Handle)                  \
  F(fill_8_bits, cuMemsetD8Async, hipMemsetD8Async, Address, unsigned char, std::size_t, Handle)            \
  F(fill_16_bits, cuMemsetD16Async, hipMemsetD16Async, Address, unsigned short, std::size_t, Handle)        \
  F(fill, cuMemsetD32Async, hipMemsetD32Async, Address, unsigned, std::size_t, Handle)                      \
  F(create_stream, cuStreamCreate, hipStreamCreateWithFlags, Handle*, unsigned)                             \
  F(synchronize, cuStreamSynchronize, hipStreamSynchronize, Handle)                                         \
  F(call_host, cuLaunchHostFunc, hipLaunchHostFunc, Handle, vendor::HostFunction, void*)                    \
  F(create_event, cuEventCreate, hipEventCreateWithFlags, Handle*, unsigned)                                \
  F(record, cuEventRecord, hipEventRecord, Handle, Handle)                                                  \
  F(elapsed_ms, cuEventElapsedTime, hipEventElapsedTime, float*, Handle, Handle)                            \
  F(load_module, cuModuleLoadData, hipModuleLoadData, Handle*, const void*)                                 \
  F(unload_module, cuModuleUnload, hipModuleUnload, Handle)                                                 \
  F(get_function, cuModuleGetFunction, hipModuleGetFunction, Handle*, Handle, const char*)                  \
  F(begin_capture, cuStreamBeginCapture_v2, hipStreamBeginCapture, Handle, int)                             \
  F(end_capture, cuStreamEndCapture, hipStreamEndCapture, Handle, Handle*)                                  \
  F(instantiate, cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, Handle*, Handle, std::uint64_t) \
  F(destroy_graph, cuGraphDestroy, hipGraphDestroy, Handle)                                                 \
  F(replay, cuGraphLaunch, hipGraphLaunch, Handle, Handle)                                                  \
  F(destroy_replay, cuGraphExecDestroy, hipGraphExecDestroy, Handle)

#define KSWEEP_CUDA_FUNCTIONS(F)                                                                       \
  F(cuDeviceGetAttribute, int*, int, int)                                                              \
  F(cuDevicePrimaryCtxRetain, Handle*, int)                                                            \
  F(cuCtxSetCurrent, Handle)                                                                           \
  F(cuFuncSetAttribute, Handle, int, int)                                                              \
  F(cuFuncSetCacheConfig, Handle, int)                                                                 \
  F(cuLaunchKernelEx, const vendor::LaunchConfig*, Handle, void**, void**)                             \
  F(cuTensorMapEncodeTiled, void*, int, unsigned, Address, const std::uint64_t*, const std::uint64_t*, \
    const std::uint32_t*, const std::uint32_t*, int, int, int, int)

#define KSWEEP_HIP_FUNCTIONS(F)                                                                                     \
  F(hipGetDevicePropertiesR0600, vendor::HipProperties*, int)                                                       \
  F(hipSetDevice, int)                                                                                              \
  F(hipModuleLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,    \
    void**, void**)                                                                                                 \
  F(hipModuleLaunchCooperativeKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    Handle, void**)

#define KSWEEP_NVML_FUNCTIONS(F)                                                      \
  F(nvmlInit_v2)                                                                      \
  F(nvmlSystemGetDriverVersion, char*, unsigned)                                      \
  F(nvmlDeviceGetHandleByUUID, const char*, Handle*)                                  \
  F(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, Handle, Handle*)                    \
  F(nvmlDeviceGetClockInfo, Handle, int, unsigned*)                                   \
  F(nvmlDeviceGetCurrentClocksThrottleReasons, Handle, std::uint64_t*)                \
  F(nvmlDeviceGetComputeRunningProcesses_v3, Handle, unsigned*, vendor::NvmlProcess*) \
  F(nvmlDeviceGetGraphicsRunningProcesses_v3, Handle, unsigned*, vendor::NvmlProcess*)

#define KSWEEP_NVRTC_FUNCTIONS(F)                                                                       \
  F(nvrtcVersion, int*, int*)                                                                           \
  F(nvrtcCreateProgram, Handle*, const char*, const char*, int, const char* const*, const char* const*) \
  F(nvrtcDestroyProgram, Handle*)                                                                       \
  F(nvrtcAddNameExpression, Handle, const char*)                                                        \
  F(nvrtcCompileProgram, Handle, int, const char* const*)                                               \
  F(nvrtcGetProgramLogSize, Handle, std::size_t*)                                                       \
  F(nvrtcGetProgramLog, Handle, char*)                                                                  \
  F(nvrtcGetLoweredName, Handle, const char*, const char**)                                             \
  F(nvrtcGetPTXSize, Handle, std::size_t*)                                                              \
  F(nvrtcGetPTX, Handle, char*)                                                                         \
  F(nvrtcGetCUBINSize, Handle, std::size_t*)                                                            \
  F(nvrtcGetCUBIN, Handle, char*)

#define KSWEEP_HIPRTC_FUNCTIONS(F)                                                                       \
  F(hiprtcCreateProgram, Handle*, const char*, const char*, int, const char* const*, const char* const*) \
  F(hiprtcDestroyProgram, Handle*)                                                                       \
  F(hiprtcCompileProgram, Handle, int, const char* const*)                                               \
  F(hiprtcGetCodeSize, Handle, std::size_t*)                                                             \
  F(hiprtcGetCode, Handle, char*)

// Our name, the value, and CUDA's and HIP's names.
#define KSWEEP_DRIVER_CONSTANTS(C)                                            \
  C(kOutOfMemory, 2, CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory)           \
  C(kNoDevice, 100, CUDA_ERROR_NO_DEVICE, hipErrorNoDevice)                   \
  C(kIllegalAddress, 700, CUDA_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress) \
  C(kWatchdog, 702, CUDA_ERROR_LAUNCH_TIMEOUT, hipErrorLaunchTimeOut)         \
  C(kAssertion, 710, CUDA_ERROR_ASSERT, hipErrorAssert)                       \
  C(kLaunchFailed, 719, CUDA_ERROR_LAUNCH_FAILED, hipErrorLaunchFailure)      \
  C(kNonBlocking, 1, CU_STREAM_NON_BLOCKING, hipStreamNonBlocking)            \
  C(kCaptureThisThread, 1, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, hipStreamCaptureModeThreadLocal)

#define KSWEEP_NVIDIA_CONSTANTS(C)                                                 \
  C(kUnavailable, 46, CUDA_ERROR_DEVICE_UNAVAILABLE)                               \
  C(kMostThreads, 1, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                    \
  C(kMultiprocessors, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)                \
  C(kResidentThreads, 39, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)      \
  C(kResidentShared, 81, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) \
  C(kMostShared, 97, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)        \
  C(kResidentBlocks, 106, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)       \
  C(kNoPtxCompiler, 221, CUDA_ERROR_JIT_COMPILER_NOT_FOUND)                        \
  C(kStackError, 714, CUDA_ERROR_HARDWARE_STACK_ERROR)                             \
  C(kCapabilityMajor, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)            \
  C(kCapabilityMinor, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)            \
  C(kMostDynamicShared, 8, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)        \
  C(kAllowLargeClusters, 14, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)  \
  C(kPreferShared, 1, CU_FUNC_CACHE_PREFER_SHARED)                                 \
  C(kCooperative, 2, CU_LAUNCH_ATTRIBUTE_COOPERATIVE)                              \
  C(kClusterSize, 4, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)                        \
  C(kClusterPolicy, 5, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)   \
  C(kStartEarly, 6, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)         \
  C(kSpreadClusters, 1, CU_CLUSTER_SCHEDULING_POLICY_SPREAD)                       \
  C(kNotInterleaved, 0, CU_TENSOR_MAP_INTERLEAVE_NONE)                             \
  C(kPromote128Bytes, 2, CU_TENSOR_MAP_L2_PROMOTION_L2_128B)                       \
  C(kPadWithZero, 0, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)                            \
  C(kPadWithNan, 1, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA)             \
  C(kCoreClock, 1, NVML_CLOCK_SM)                                                  \
  C(kMemoryClock, 2, NVML_CLOCK_MEM)                                               \
  C(kPowerCap, 0x4, nvmlClocksEventReasonSwPowerCap)                               \
  C(kHardwareSlowdown, 0x8, nvmlClocksThrottleReasonHwSlowdown)                    \
  C(kSoftwareThermal, 0x20, nvmlClocksEventReasonSwThermalSlowdown)                \
  C(kHardwareThermal, 0x40, nvmlClocksThrottleReasonHwThermalSlowdown)             \
  C(kPowerBrake, 0x80, nvmlClocksThrottleReasonHwPowerBrakeSlowdown)

#define KSWEEP_AMD_CONSTANTS(C) C(kEventWithoutFence, 0x20000000, hipEventDisableSystemFence)

#define KSWEEP_CONSTANT(name, value, ...) constexpr int name = (value);
KSWEEP_DRIVER_CONSTANTS(KSWEEP_CONSTANT)
KSWEEP_NVIDIA_CONSTANTS(KSWEEP_CONSTANT)
KSWEEP_AMD_CONSTANTS(KSWEEP_CONSTANT)
#undef KSWEEP_CONSTANT

// For the lists that have one symbol a line: a member of that name, and its binding to `library`.
#define KSWEEP_POINTER(symbol, ...) int (*symbol)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
#define KSWEEP_BIND(symbol, ...) library.bind(symbol, #symbol);

}  // namespace ksweep::vendor
