#pragma once

#include <string_view>

namespace ksweep {

// What `hip/hip_runtime.h` is on a host without ROCm: as much of HIP as clang's builtins give. docs/gpus.md lists it.
constexpr std::string_view kHipWithoutRocm = R"hip(#pragma once
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define KSWEEP_FIRST(first, ...) first
#define __launch_bounds__(...) __attribute__((amdgpu_flat_work_group_size(1, KSWEEP_FIRST(__VA_ARGS__, 0))))
#define KSWEEP_INLINE static __device__ __forceinline__
typedef __SIZE_TYPE__ size_t;

#define KSWEEP_AXIS(axis, value) \
  KSWEEP_INLINE unsigned get_##axis() { return value; } \
  __declspec(property(get = get_##axis)) unsigned axis;
#define KSWEEP_AXES(name, value) \
  struct ksweep_##name { KSWEEP_AXIS(x, value(x)) KSWEEP_AXIS(y, value(y)) KSWEEP_AXIS(z, value(z)) }; \
  extern const __device__ __attribute__((weak)) ksweep_##name name;
#define KSWEEP_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define KSWEEP_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define KSWEEP_THREADS(axis) __builtin_amdgcn_workgroup_size_##axis()
#define KSWEEP_BLOCKS(axis) __builtin_amdgcn_grid_size_##axis() / KSWEEP_THREADS(axis)
KSWEEP_AXES(threadIdx, KSWEEP_THREAD)
KSWEEP_AXES(blockIdx, KSWEEP_BLOCK)
KSWEEP_AXES(blockDim, KSWEEP_THREADS)
KSWEEP_AXES(gridDim, KSWEEP_BLOCKS)
static constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE__;

KSWEEP_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
KSWEEP_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

KSWEEP_INLINE int __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
template <class T> KSWEEP_INLINE T ksweep_from_lane(T value, int lane) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof value);
  for (int& word : words) word = __builtin_amdgcn_ds_bpermute(4 * lane, word);
  __builtin_memcpy(&value, words, sizeof value);
  return value;
}
// By a place in the lane's own group of `width`; one that lies outside gives the lane's own value.
template <class T> KSWEEP_INLINE T ksweep_from_place(T value, int place, int width) {
  return ksweep_from_lane(value, place >= 0 && place < width ? (__lane_id() & -width) + place : __lane_id());
}
template <class T> KSWEEP_INLINE T __shfl(T value, int lane, int width = warpSize) {
  return ksweep_from_place(value, lane & (width - 1), width);
}
template <class T> KSWEEP_INLINE T __shfl_up(T value, int by, int width = warpSize) {
  return ksweep_from_place(value, (__lane_id() & (width - 1)) - by, width);
}
template <class T> KSWEEP_INLINE T __shfl_down(T value, int by, int width = warpSize) {
  return ksweep_from_place(value, (__lane_id() & (width - 1)) + by, width);
}
template <class T> KSWEEP_INLINE T __shfl_xor(T value, int mask, int width = warpSize) {
  const int lane = __lane_id() ^ mask;
  return ksweep_from_lane(value, lane < (__lane_id() & -width) + width ? lane : __lane_id());
}

#define KSWEEP_ATOMIC(name, operation) \
  template <class T, class U> KSWEEP_INLINE T name(T* place, U value) { \
    return __hip_atomic_##operation(place, T(value), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
  }
KSWEEP_ATOMIC(atomicAdd, fetch_add)
KSWEEP_ATOMIC(atomicMin, fetch_min)
KSWEEP_ATOMIC(atomicMax, fetch_max)
KSWEEP_ATOMIC(atomicExch, exchange)

#define KSWEEP_UNARY(name) KSWEEP_INLINE float name(float x) { return __builtin_##name(x); }
KSWEEP_UNARY(expf) KSWEEP_UNARY(exp2f) KSWEEP_UNARY(logf) KSWEEP_UNARY(log2f) KSWEEP_UNARY(sqrtf)
KSWEEP_UNARY(fabsf) KSWEEP_UNARY(floorf) KSWEEP_UNARY(ceilf) KSWEEP_UNARY(rintf)
KSWEEP_INLINE float rsqrtf(float x) { return 1 / sqrtf(x); }
KSWEEP_INLINE float fmaxf(float x, float y) { return __builtin_fmaxf(x, y); }
KSWEEP_INLINE float fminf(float x, float y) { return __builtin_fminf(x, y); }
KSWEEP_INLINE float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
template <class T> KSWEEP_INLINE T min(T x, T y) { return y < x ? y : x; }
template <class T> KSWEEP_INLINE T max(T x, T y) { return x < y ? y : x; }
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };
)hip";

}  // namespace ksweep
