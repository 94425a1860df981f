#include "worker/gpu/opencl_api.h"

#include <map>

#include "common/base/key.h"
#include "common/base/text.h"
#include "worker/gpu/vendor_api.h"
#include "worker/host/library.h"

namespace ksweep {

OpenCl::OpenCl() {
  const Library library({"libOpenCL.so.1"}, "install ocl-icd-libopencl1 and a platform, such as pocl-opencl-icd");
  KSWEEP_OPENCL_FUNCTIONS(KSWEEP_BIND)
}

void OpenCl::check(cl_int code, std::string_view doing, Status status) {
  if (code == CL_SUCCESS) return;
#define KSWEEP_NAMED(code) {code, #code}
  static const std::map<cl_int, std::string> names = {
      KSWEEP_NAMED(CL_DEVICE_NOT_AVAILABLE),   KSWEEP_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      KSWEEP_NAMED(CL_OUT_OF_RESOURCES),       KSWEEP_NAMED(CL_OUT_OF_HOST_MEMORY),
      KSWEEP_NAMED(CL_BUILD_PROGRAM_FAILURE),  KSWEEP_NAMED(CL_COMPILE_PROGRAM_FAILURE),
      KSWEEP_NAMED(CL_LINK_PROGRAM_FAILURE),   KSWEEP_NAMED(CL_INVALID_COMPILER_OPTIONS),
      KSWEEP_NAMED(CL_INVALID_BUILD_OPTIONS),  KSWEEP_NAMED(CL_INVALID_VALUE),
      KSWEEP_NAMED(CL_INVALID_COMMAND_QUEUE),  KSWEEP_NAMED(CL_INVALID_MEM_OBJECT),
      KSWEEP_NAMED(CL_INVALID_BINARY),         KSWEEP_NAMED(CL_INVALID_ARG_VALUE),
      KSWEEP_NAMED(CL_INVALID_ARG_SIZE),       KSWEEP_NAMED(CL_INVALID_WORK_GROUP_SIZE),
      KSWEEP_NAMED(CL_INVALID_WORK_ITEM_SIZE), KSWEEP_NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
      KSWEEP_NAMED(CL_INVALID_BUFFER_SIZE)};
#undef KSWEEP_NAMED
  const std::string name = names.contains(code) ? names.at(code) : fmt::format("OpenCL's error {}", code);
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_INVALID_BUFFER_SIZE)
    throw KernelFailure(Status::launch_error, fmt::format("the device is out of memory ({})", name));
  throw KernelFailure(status, fmt::format("{} failed with {}", doing, name));
}

std::vector<cl_device_id> OpenCl::devices() const {
  constexpr cl_uint kMost = 256;
  std::array<cl_platform_id, kMost> platforms{};
  std::vector<cl_device_id> all;
  cl_uint count = 0;
  if (clGetPlatformIDs(kMost, platforms.data(), &count) != CL_SUCCESS) return all;
  for (cl_platform_id platform : std::span(platforms).first(std::min(count, kMost))) {
    std::array<cl_device_id, kMost> own{};
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, kMost, own.data(), &count) == CL_SUCCESS)
      all.insert(all.end(), own.begin(), own.begin() + std::min(count, kMost));
  }
  return all;
}

GpuInfo OpenCl::describe(std::uint32_t ordinal) const {
  cl_device_id device = devices().at(ordinal);
  auto* platform = value<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  GpuInfo info{.model = one_line(text(clGetDeviceInfo, device, CL_DEVICE_NAME)),
               .architecture = "opencl",
               .driver = one_line(fmt::format("{} {}", text(clGetPlatformInfo, platform, CL_PLATFORM_NAME),
                                              text(clGetDeviceInfo, device, CL_DRIVER_VERSION))),
               .is_host = (value<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0,
               .ordinal = ordinal};
  if (text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS).find("cl_khr_device_uuid") == std::string::npos) {
    info.uuid = "CL-" + key_of("opencl device 1", info.model, info.driver, ordinal).hex().substr(0, 32);
  } else {
    const auto uuid = value<std::array<char, CL_UUID_SIZE_KHR>>(clGetDeviceInfo, device, CL_DEVICE_UUID_KHR);
    info.uuid = format_uuid({uuid.data(), uuid.size()});
  }
  return info;
}

std::string OpenCl::binary_of(cl_program program) const {
  std::string binary(value<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  std::array<char*, 1> places = {binary.data()};
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof places, static_cast<void*>(places.data()), nullptr),
        "reading the binary");
  return binary;
}

}  // namespace ksweep
