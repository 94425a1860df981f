#include <sys/mman.h>

#include <algorithm>

#include "common/error.h"
#include "common/text.h"
#include "worker/gpu/opencl_api.h"

namespace ksweep {
namespace {

// On the host's own CPU, this much is unmapped around a buffer, so that a stray access faults and harms nothing else.
constexpr std::size_t kGap = std::size_t{256} << 20;

class OpenClContext : public GpuContext, private OpenCl {
 public:
  OpenClContext(const OpenCl& api, const GpuInfo& info)
      : OpenCl(api),
        is_host_(info.is_host),
        device_(devices().at(info.ordinal)),
        context_(make("making a context", clCreateContext, nullptr, 1, &device_, nullptr, nullptr)),
        queue_(make("making a queue", clCreateCommandQueue, context_, device_, CL_QUEUE_PROFILING_ENABLE)) {}

  Memory allocate(std::size_t bytes, std::size_t data_offset) override {
    Allocation& memory = memories_.emplace_back();
    void* own = nullptr;
    if (is_host_) {
      void* space = mmap(nullptr, bytes + 2 * kGap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (space == MAP_FAILED) check(CL_MEM_OBJECT_ALLOCATION_FAILURE, "allocating");
      memory.space = {static_cast<std::byte*>(space), bytes + 2 * kGap};
      own = &memory.space[kGap];
      if (mprotect(own, bytes, PROT_READ | PROT_WRITE) != 0) check(CL_MEM_OBJECT_ALLOCATION_FAILURE, "allocating");
    }
    const cl_buffer_region region{data_offset, bytes - data_offset};
    memory.whole = make("allocating", clCreateBuffer, context_,
                        CL_MEM_READ_WRITE | (is_host_ ? CL_MEM_USE_HOST_PTR : 0), bytes, own);
    const cl_uint alignment = value<cl_uint>(clGetDeviceInfo, device_, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    if (data_offset % alignment == 0) {
      memory.data =
          make("allocating", clCreateSubBuffer, memory.whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
    } else if (is_host_) {
      memory.data = make("allocating", clCreateBuffer, context_, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, region.size,
                         static_cast<std::byte*>(own) + data_offset);
    } else {
      throw KernelFailure(Status::launch_error,
                          fmt::format("this OpenCL device takes an `offset` only in steps of {} bytes", alignment));
    }
    return memories_.size() - 1;
  }

  std::uint64_t data_address(Memory /*memory*/) const override {
    throw KernelFailure(Status::launch_error, "OpenCL's buffers have no addresses for a table of `pointers`");
  }

  void upload(Memory memory, std::size_t offset, std::span<const std::byte> bytes) override {
    check(clEnqueueWriteBuffer(queue_, whole(memory), CL_TRUE, offset, bytes.size(), bytes.data(), 0, nullptr, nullptr),
          "uploading");
  }

  void download(Memory memory, std::span<std::byte> bytes) override {
    check(clEnqueueReadBuffer(queue_, whole(memory), CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr),
          "downloading");
  }

  void copy(Memory from, Memory to, std::size_t offset, std::size_t bytes) override {
    check(clEnqueueCopyBuffer(queue_, whole(from), whole(to), offset, offset, bytes, 0, nullptr, nullptr), "copying");
  }

  void fill(Memory memory, std::size_t bytes, std::uint32_t word) override {
    check(clEnqueueFillBuffer(queue_, whole(memory), &word, sizeof word, 0, bytes, 0, nullptr, nullptr), "filling");
  }

  // A GPU may report a cache other than its last.
  std::size_t flush_bytes() const override {
    const auto cache = value<cl_ulong>(clGetDeviceInfo, device_, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    const auto most = value<cl_ulong>(clGetDeviceInfo, device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    return std::min(most, std::max<cl_ulong>(2 * cache, (is_host_ ? 16 : 256) << 20)) / 4096 * 4096;
  }

  std::string probe_object() override {
    const char* source = "kernel void probe(global uint* words) { words[get_global_id(0)] += get_global_id(0); }";
    cl_program program = make("loading the probe", clCreateProgramWithSource, context_, 1, &source, nullptr);
    check(clBuildProgram(program, 1, &device_, "", nullptr, nullptr), "building the probe");
    std::string binary = binary_of(program);
    clReleaseProgram(program);
    return binary;
  }

  Function load(const std::string& object, const Call& call, std::span<const Memory> tensors) override {
    const std::size_t size = object.size();
    const auto* binary = reinterpret_cast<const unsigned char*>(object.data());
    Loaded& loaded = functions_.emplace_back(Loaded{call});
    loaded.program =
        make("loading the object", clCreateProgramWithBinary, context_, 1, &device_, &size, &binary, nullptr);
    check(clBuildProgram(loaded.program, 1, &device_, "", nullptr, nullptr), "loading the object");
    loaded.kernel = make("looking the kernel up", clCreateKernel, loaded.program, call.symbol.c_str());
    pass_arguments(loaded.kernel, call, tensors);
    // PoCL would end the process.
    const auto needed = value<cl_ulong>(clGetKernelWorkGroupInfo, loaded.kernel, device_, CL_KERNEL_LOCAL_MEM_SIZE);
    const auto most = value<cl_ulong>(clGetDeviceInfo, device_, CL_DEVICE_LOCAL_MEM_SIZE);
    if (std::max<cl_ulong>(needed, call.shared_bytes) > most)
      throw Error("it needs more local memory than the device's {}", format_bytes(static_cast<double>(most)));
    return functions_.size() - 1;
  }

  void launch(Function function, std::uint64_t calls, Queueing queueing) override {
    const auto& [call, program, kernel] = functions_.at(function);
    std::array<std::size_t, 3> all{};
    std::array<std::size_t, 3> group{};
    for (std::size_t axis = 0; axis < all.size(); ++axis)
      all[axis] = (group[axis] = call.block[axis]) * call.grid[axis];
    const cl_uint axes = all[2] > 1 ? 3 : all[1] > 1 ? 2 : 1;
    if (call.is_empty()) calls = 0;
    if (queueing != Queueing::plain) {
      for (cl_event event : std::exchange(events_, {})) clReleaseEvent(event);
      for (int i = 0; calls == 0 && i < 2; ++i)
        check(clEnqueueMarkerWithWaitList(queue_, 0, nullptr, &events_.emplace_back()), "queueing a marker");
    }
    for (std::uint64_t i = 0; i < calls; ++i) {
      cl_event* event = queueing != Queueing::plain && (i == 0 || i + 1 == calls) ? &events_.emplace_back() : nullptr;
      check(clEnqueueNDRangeKernel(queue_, kernel, axes, nullptr, all.data(), group.data(), 0, nullptr, event),
            "the launch");
    }
  }

  void close_gate() override {
    gate_ = make("closing the gate", clCreateUserEvent, context_);
    check(clEnqueueBarrierWithWaitList(queue_, 1, &gate_, nullptr), "closing the gate");
  }

  void open_gate() override {
    check(clSetUserEventStatus(gate_, CL_COMPLETE), "opening the gate");
    clReleaseEvent(gate_);
  }

  void finish() override { check(clFinish(queue_), "running it", Status::crashed); }

  double event_microseconds() override {
    const auto start = value<cl_ulong>(clGetEventProfilingInfo, events_.front(), CL_PROFILING_COMMAND_START);
    const auto end = value<cl_ulong>(clGetEventProfilingInfo, events_.back(), CL_PROFILING_COMMAND_END);
    return static_cast<double>(std::max(start, end) - start) / 1e3;
  }

  void clear() override {
    for (cl_event event : std::exchange(events_, {})) clReleaseEvent(event);
    for (const Loaded& loaded : std::exchange(functions_, {})) {
      clReleaseKernel(loaded.kernel);
      clReleaseProgram(loaded.program);
    }
    for (const Allocation& memory : std::exchange(memories_, {})) {
      clReleaseMemObject(memory.data);
      clReleaseMemObject(memory.whole);
      if (is_host_) munmap(memory.space.data(), memory.space.size());
    }
  }

 private:
  struct Allocation {
    cl_mem whole = nullptr;
    cl_mem data = nullptr;
    std::span<std::byte> space;
  };

  struct Loaded {
    Call call;
    cl_program program = nullptr;
    cl_kernel kernel = nullptr;
  };

  cl_mem whole(Memory memory) const { return memories_.at(memory).whole; }

  // `shared_bytes` is the size of a last parameter in local memory.
  void pass_arguments(cl_kernel kernel, const Call& call, std::span<const Memory> tensors) const {
    const auto declared = value<cl_uint>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
    if (declared != call.parameters.size() + (call.shared_bytes > 0 ? 1 : 0)) {
      throw Error("the kernel has {}, and the launch gives {}{}", counted(declared, "parameter"),
                  call.parameters.size(), call.shared_bytes > 0 ? " and `shared_bytes`" : "");
    }
    cl_uint position = 0;
    for (const Parameter& parameter : call.parameters) {
      const void* argument = parameter.bytes.data();
      if (parameter.kind == Parameter::Kind::tensor)
        argument = static_cast<const void*>(&memories_.at(tensors[parameter.tensor]).data);
      check(clSetKernelArg(kernel, position++, parameter.bytes.size(), argument),
            fmt::format("passing `{}`", parameter.name));
    }
    if (call.shared_bytes > 0)
      check(clSetKernelArg(kernel, position, call.shared_bytes, nullptr), "passing `shared_bytes`");
  }

  bool is_host_;
  cl_device_id device_;
  cl_context context_;
  cl_command_queue queue_;
  cl_event gate_ = nullptr;
  std::vector<cl_event> events_;
  std::vector<Allocation> memories_;
  std::vector<Loaded> functions_;
};

class OpenClPlatform : public GpuPlatform {
 public:
  std::vector<GpuInfo> devices() override {
    std::vector<GpuInfo> found(api_.devices().size());
    for (std::uint32_t ordinal = 0; ordinal < found.size(); ++ordinal) found[ordinal] = api_.describe(ordinal);
    return found;
  }

  std::unique_ptr<GpuContext> open(const GpuInfo& device) override {
    return std::make_unique<OpenClContext>(api_, device);
  }

 private:
  OpenCl api_;
};

}  // namespace

std::unique_ptr<GpuPlatform> opencl_platform() {
  setenv("POCL_CACHE_DIR", (fs::current_path() / "pocl-run").c_str(), 1);
  return std::make_unique<OpenClPlatform>();
}

}  // namespace ksweep
