#include "common/base/embedded_files.h"
#include "worker/gpu/driver.h"
#include "worker/objects/gpu_object.h"

namespace ksweep {
namespace {

constexpr const char* kProbe = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry probe(.param .u64 words) {
  .reg .b32 %index, %word;
  .reg .b64 %place, %offset;
  ld.param.u64 %place, [words];
  cvta.to.global.u64 %place, %place;
  mov.u32 %index, %tid.x;
  mul.wide.u32 %offset, %index, 4;
  add.u64 %place, %place, %offset;
  ld.global.u32 %word, [%place];
  add.u32 %word, %word, %index;
  st.global.u32 [%place], %word;
  ret;
}
)";

class Cuda : public Driver {
 public:
  explicit Cuda(const Library& library) : Driver(library, Vendor::nvidia) { KSWEEP_CUDA_FUNCTIONS(KSWEEP_BIND) }

  void describe(int device, GpuInfo& info) const override {
    const auto attribute = [&](int which) {
      int value = 0;
      check(cuDeviceGetAttribute(&value, which, device), "reading a device's attributes");
      return static_cast<std::uint64_t>(value);
    };
    const int number = version_number();
    info.uuid = format_uuid(info.uuid);
    info.architecture =
        fmt::format("sm_{}{}", attribute(vendor::kCapabilityMajor), attribute(vendor::kCapabilityMinor));
    info.driver = fmt::format("CUDA {}.{}", number / 1000, number % 1000 / 10);
    info.limits = {{"multiprocessors", attribute(vendor::kMultiprocessors)},
                   {"threads", attribute(vendor::kMostThreads)},
                   {"shared_bytes", attribute(vendor::kMostShared)},
                   {"resident_warps", attribute(vendor::kResidentThreads) / 32},
                   {"resident_blocks", attribute(vendor::kResidentBlocks)},
                   {"resident_shared_bytes", attribute(vendor::kResidentShared)}};
  }

  // A driver loads the cubins of any toolkit of its own major version, or of an earlier one.
  void check_version(const std::string& object) const override {
    const int needed = cuda_toolkit_of(ElfFile(object));
    if (const int own = version_number() / 1000; needed > own) {
      throw KernelFailure(Status::not_run,
                          fmt::format("CUDA {} built it, and the worker's driver is for CUDA {}; update the driver, or "
                                      "compile with an older toolkit",
                                      needed, own));
    }
  }

  void make_current(int device) const override {
    Handle context = nullptr;
    check(cuDevicePrimaryCtxRetain(&context, device), "making a context");
    check(cuCtxSetCurrent(context), "making a context");
  }

  void configure(Handle function, const Call& call) const override {
    constexpr std::uint32_t kSharedWithoutAsking = 48 << 10;
    constexpr std::uint32_t kPortableCluster = 8;
    if (call.shared_bytes > 0) {
      check(cuFuncSetAttribute(function, vendor::kMostDynamicShared, static_cast<int>(call.shared_bytes)),
            fmt::format("asking for {} bytes of shared memory", call.shared_bytes));
    }
    if (call.shared_bytes > kSharedWithoutAsking)
      check(cuFuncSetCacheConfig(function, vendor::kPreferShared), "preferring shared memory");
    if (call.cluster > kPortableCluster)
      check(cuFuncSetAttribute(function, vendor::kAllowLargeClusters, 1), "asking for a large cluster");
  }

  void encode(const TensorMap& map, Address address, std::string& bytes) const override {
    alignas(128) std::array<char, 128> encoded{};
    const std::vector<std::uint32_t> steps(map.shape.size(), 1);
    std::vector<std::uint64_t> strides = map.byte_strides;
    strides.push_back(0);  // so that one axis has an array too
    check(cuTensorMapEncodeTiled(encoded.data(), map.element_type, map.shape.size(), address, map.shape.data(),
                                 strides.data(), map.box.data(), steps.data(), vendor::kNotInterleaved, map.swizzle,
                                 vendor::kPromote128Bytes,
                                 map.pads_with_nan ? vendor::kPadWithNan : vendor::kPadWithZero),
          "making a tensor descriptor");
    bytes.assign(encoded.data(), encoded.size());
  }

  void launch(Handle function, const Call& call, Handle stream, void** parameters) const override {
    std::array<vendor::LaunchAttribute, 4> attributes;
    vendor::LaunchConfig config{call.grid, call.block, call.shared_bytes, stream, attributes.data(), 0};
    if (call.starts_early) attributes[config.attribute_count++] = {vendor::kStartEarly, {1}};
    if (call.is_cooperative) attributes[config.attribute_count++] = {vendor::kCooperative, {1}};
    if (call.cluster > 1) {
      attributes[config.attribute_count++] = {vendor::kClusterSize, {call.cluster, 1, 1}};
      attributes[config.attribute_count++] = {vendor::kClusterPolicy, {vendor::kSpreadClusters}};
    }
    check(cuLaunchKernelEx(&config, function, parameters, nullptr), "the launch");
  }

  // A container may have the driver without its PTX compiler.
  std::string probe_object() const override {
    Handle module = nullptr;
    const int code = load_module(&module, kProbe);
    if (code == 0) check(unload_module(module), "unloading an object");
    return code == vendor::kNoPtxCompiler ? "" : kProbe;
  }

  std::string fingerprint_object() const override {
    return std::string(embedded_text(device_kernels(), "fingerprint.ptx"));
  }

  // As Triton's do_bench has it; the largest L2 is half of that.
  std::size_t flush_bytes() const override { return std::size_t{256} << 20; }

 private:
  KSWEEP_CUDA_FUNCTIONS(KSWEEP_POINTER)
};

}  // namespace

std::unique_ptr<GpuPlatform> cuda_platform() {
  unsetenv("CUDA_LAUNCH_BLOCKING");
  return std::make_unique<Cuda>(Library({"libcuda.so.1"}, "it takes NVIDIA's driver 525 or newer"));
}

}  // namespace ksweep
