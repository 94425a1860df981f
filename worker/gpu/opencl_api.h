// OpenCL 1.2 through the ICD loader, for its compiler and its devices alike.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

#include "worker/device/device.h"
#include "worker/gpu/platform.h"

// clang-format off
#define KSWEEP_OPENCL_FUNCTIONS(F) \
  F(clGetPlatformIDs) F(clGetPlatformInfo) F(clGetDeviceIDs) F(clGetDeviceInfo) F(clCreateContext) \
  F(clReleaseContext) F(clCreateCommandQueue) F(clFinish) F(clCreateBuffer) F(clCreateSubBuffer) \
  F(clReleaseMemObject) F(clEnqueueWriteBuffer) F(clEnqueueReadBuffer) F(clEnqueueCopyBuffer) F(clEnqueueFillBuffer) \
  F(clCreateProgramWithSource) F(clCreateProgramWithBinary) F(clCompileProgram) F(clLinkProgram) F(clBuildProgram) \
  F(clGetProgramInfo) F(clGetProgramBuildInfo) F(clReleaseProgram) F(clCreateKernel) F(clGetKernelInfo) \
  F(clGetKernelArgInfo) F(clGetKernelWorkGroupInfo) F(clSetKernelArg) F(clReleaseKernel) F(clEnqueueNDRangeKernel) \
  F(clEnqueueMarkerWithWaitList) F(clEnqueueBarrierWithWaitList) F(clCreateUserEvent) F(clSetUserEventStatus) \
  F(clEnqueueMapBuffer) F(clEnqueueUnmapMemObject) F(clGetEventProfilingInfo) F(clReleaseEvent)
// clang-format on

namespace ksweep {

struct OpenCl {
  // Throws Error, saying what to install, if there is no loader.
  OpenCl();

  // Throws KernelFailure unless the code is CL_SUCCESS.
  static void check(cl_int code, std::string_view doing, Status status = Status::launch_error);

  // Calls a function that returns its error through its last parameter.
  template <class Create, class... Args>
  static auto make(std::string_view doing, Create create, Args... args) {
    cl_int code = CL_SUCCESS;
    const auto made = create(args..., &code);
    check(code, doing);
    return made;
  }

  // These call a clGet...Info function with the arguments up to the property's name.
  template <class T, class Get, class... Args>
  static T value(Get get, Args... args) {
    T found{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are handles
    check(get(args..., sizeof(T), static_cast<void*>(&found), nullptr), "a query");
    return found;
  }
  template <class Get, class... Args>
  static std::string text(Get get, Args... args) {
    std::size_t size = 0;
    check(get(args..., 0, nullptr, &size), "a query");
    std::string found(size, '\0');
    check(get(args..., size, found.data(), nullptr), "a query");
    found.resize(std::min(size, found.find('\0')));
    return found;
  }

  // Of all platforms. A device's position is its GpuInfo's ordinal.
  std::vector<cl_device_id> devices() const;
  GpuInfo describe(std::uint32_t ordinal) const;
  std::string binary_of(cl_program program) const;

#define KSWEEP_OPENCL_POINTER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  KSWEEP_OPENCL_FUNCTIONS(KSWEEP_OPENCL_POINTER)
#undef KSWEEP_OPENCL_POINTER
};

}  // namespace ksweep
