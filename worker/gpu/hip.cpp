#include <algorithm>
#include <cctype>

#include "common/base/embedded_files.h"
#include "worker/device/device.h"
#include "worker/gpu/driver.h"
#include "worker/host/rocm.h"

namespace ksweep {
namespace {

// A ROCm that the user names wins over the system's.
Library rocm_library(const std::string& file) {
  std::vector<std::string> files = {file, file + ".7", file + ".6"};
  files.insert(std::getenv("ROCM_PATH") != nullptr ? files.begin() : files.end(), rocm_folder() / "lib" / file);
  return {files, "it takes ROCm 6 or newer, in /opt/rocm or $ROCM_PATH"};
}

class Hip : public Driver {
 public:
  explicit Hip(const Library& library) : Driver(library, Vendor::amd) { KSWEEP_HIP_FUNCTIONS(KSWEEP_BIND) }

  void describe(int device, GpuInfo& info) const override {
    vendor::HipProperties properties{};
    const int number = version_number();
    check(hipGetDevicePropertiesR0600(&properties, device), "reading a device's properties");
    // Its bytes are the digits that ROCR_VISIBLE_DEVICES takes. Some cards have none.
    const bool has_digits = std::ranges::all_of(info.uuid, [](unsigned char byte) { return std::isxdigit(byte) != 0; });
    info.uuid = has_digits ? "GPU-" + info.uuid : fmt::format("AMD-{}", device);
    info.architecture = Target(properties.architecture.data()).architecture();
    info.driver = fmt::format("HIP {}.{}", number / 10'000'000, number / 100'000 % 100);
    // The name may be empty, or the same for several models, and a partition has that of its whole card.
    info.model = fmt::format("{} ({} CUs, {:.0f} GiB)", info.model.empty() ? info.architecture : info.model,
                             properties.compute_units, static_cast<double>(properties.memory_bytes) / (1 << 30));
    info.limits = {{"multiprocessors", static_cast<std::uint64_t>(properties.compute_units)},
                   {"threads", static_cast<std::uint64_t>(properties.threads)},
                   {"shared_bytes", properties.shared_bytes}};
  }

  // An ordinary event flushes the caches.
  unsigned event_flags() const override { return vendor::kEventWithoutFence; }

  // Before ROCm 6.4, a cooperative launch runs during a capture, and leaves the graph empty.
  bool can_capture(const Call& call) const override { return !call.is_cooperative || version_number() >= 60'400'000; }

  void make_current(int device) const override { check(hipSetDevice(device), "choosing the device"); }

  void configure(Handle /*function*/, const Call& call) const override {
    if (call.cluster > 1) throw KernelFailure(Status::launch_error, "ksweep launches no clusters on AMD's GPUs");
  }

  void encode(const TensorMap& /*map*/, Address /*address*/, std::string& /*bytes*/) const override {
    throw KernelFailure(Status::launch_error, "only NVIDIA's GPUs take a tensor map");
  }

  void launch(Handle function, const Call& call, Handle stream, void** parameters) const override {
    const auto [x, y, z] = call.grid;
    const auto [width, height, depth] = call.block;
    const int code = call.is_cooperative ? hipModuleLaunchCooperativeKernel(function, x, y, z, width, height, depth,
                                                                            call.shared_bytes, stream, parameters)
                                         : hipModuleLaunchKernel(function, x, y, z, width, height, depth,
                                                                 call.shared_bytes, stream, parameters, nullptr);
    // Here that is a refusal, and no fault of a running kernel.
    if (code == vendor::kLaunchFailed)
      throw KernelFailure(Status::launch_error, "the launch was refused; is the block within `__launch_bounds__`?");
    check(code, "the launch");
  }

  // HIP loads no source. Its `fill` is a kernel too.
  std::string probe_object() const override { return ""; }

  // hipRTC is a part of HIP's runtime, and compiles for the current device.
  std::string fingerprint_object() const override {
    const Library library = rocm_library("libhiprtc.so");
    KSWEEP_HIPRTC_FUNCTIONS(KSWEEP_POINTER)
    KSWEEP_HIPRTC_FUNCTIONS(KSWEEP_BIND)
    const auto require = [](int code) {
      if (code != 0) throw Error("hipRTC failed with error {}", code);
    };
    const std::string source(embedded_text(device_kernels(), "fingerprint.cl"));
    Handle program = nullptr;
    std::size_t size = 0;
    require(hiprtcCreateProgram(&program, source.c_str(), "fingerprint.hip", 0, nullptr, nullptr));
    require(hiprtcCompileProgram(program, 0, nullptr));
    require(hiprtcGetCodeSize(program, &size));
    std::string object(size, '\0');
    require(hiprtcGetCode(program, object.data()));
    require(hiprtcDestroyProgram(&program));
    return object;
  }

  // Twice the Infinity Cache of an MI300.
  std::size_t flush_bytes() const override { return std::size_t{512} << 20; }

 private:
  KSWEEP_HIP_FUNCTIONS(KSWEEP_POINTER)
};

}  // namespace

std::unique_ptr<GpuPlatform> hip_platform() {
  unsetenv("HIP_LAUNCH_BLOCKING");
  return std::make_unique<Hip>(rocm_library("libamdhip64.so"));
}

}  // namespace ksweep
