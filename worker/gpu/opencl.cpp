#include <map>

#include "common/base/embedded_files.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "worker/device/parallel.h"
#include "worker/gpu/host_memory.h"
#include "worker/gpu/opencl_api.h"

namespace ksweep {
namespace {

class OpenClContext : public GpuContext, private OpenCl {
 public:
  OpenClContext(const OpenCl& api, const GpuInfo& info)
      : OpenCl(api),
        is_host_(info.is_host),
        device_(devices().at(info.ordinal)),
        context_(make("making a context", clCreateContext, nullptr, 1, &device_, nullptr, nullptr)),
        queue_(make("making a queue", clCreateCommandQueue, context_, device_, CL_QUEUE_PROFILING_ENABLE)) {}

  Memory allocate(std::size_t bytes, std::size_t data_offset) override {
    return add_memory(bytes, data_offset, nullptr);
  }

  Memory allocate_for(const SharedBuffer& image) override {
    return add_memory(image.spec().bytes, image.spec().data_offset, &image);
  }

  std::uint64_t data_address(Memory /*memory*/) const override {
    throw KernelFailure(Status::launch_error, "OpenCL's buffers have no addresses for a table of `pointers`");
  }

  void upload(Memory memory, std::size_t offset, std::span<const std::byte> bytes) override {
    if (is_host_ && bytes.size() > kPieceBytes) {
      return mapped(memory, {offset, bytes.size()}, CL_MAP_WRITE,
                    [&] { memories_.at(memory).host->write(offset, bytes); });
    }
    check(clEnqueueWriteBuffer(queue_, whole(memory), CL_TRUE, offset, bytes.size(), bytes.data(), 0, nullptr, nullptr),
          "uploading");
  }

  void download(Memory memory, std::size_t offset, std::span<std::byte> bytes) override {
    check(clEnqueueReadBuffer(queue_, whole(memory), CL_TRUE, offset, bytes.size(), bytes.data(), 0, nullptr, nullptr),
          "downloading");
  }

  bool has_bytes(Memory memory, std::size_t offset, std::span<const std::byte> bytes) override {
    if (!is_host_) return GpuContext::has_bytes(memory, offset, bytes);
    bool is_equal = false;
    mapped(memory, {offset, bytes.size()}, CL_MAP_READ,
           [&] { is_equal = memories_.at(memory).host->has(offset, bytes); });
    return is_equal;
  }

  void copy(Memory from, ByteRange range, Memory to, std::size_t offset) override {
    check(clEnqueueCopyBuffer(queue_, whole(from), whole(to), range.offset, offset, range.bytes, 0, nullptr, nullptr),
          "copying");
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
    cl_program program =
        build("kernel void probe(global uint* words) { words[get_global_id(0)] += get_global_id(0); }");
    std::string binary = binary_of(program);
    clReleaseProgram(program);
    return binary;
  }

  Sequence load(std::vector<GpuStep> steps, std::span<const Memory> tensors) override {
    std::vector<Command>& commands = sequences_.emplace_back();
    for (const GpuStep& step : steps) std::visit([&](const auto& kind) { add(kind, tensors, commands); }, step);
    return sequences_.size() - 1;
  }

  void launch(Sequence sequence, std::uint64_t calls, Queueing queueing) override {
    const std::vector<Command>& commands = sequences_.at(sequence);
    const std::uint64_t count = calls * commands.size();
    if (queueing != Queueing::plain) {
      for (cl_event event : std::exchange(events_, {})) clReleaseEvent(event);
      for (int i = 0; count == 0 && i < 2; ++i)
        check(clEnqueueMarkerWithWaitList(queue_, 0, nullptr, &events_.emplace_back()), "queueing a marker");
    }
    for (std::uint64_t i = 0; i < count; ++i) {
      const bool has_event = queueing != Queueing::plain && (i == 0 || i + 1 == count);
      commands[i % commands.size()](has_event ? &events_.emplace_back() : nullptr);
    }
  }

  void load_fingerprint_kernel() override {
    cl_program program = build(embedded_text(device_kernels(), "fingerprint.cl"));
    fingerprint_ = make("looking the kernel up", clCreateKernel, program, "fingerprint");
    clReleaseProgram(program);
  }

  // A CPU runs each work-group on one core, and reads fastest in long runs.
  void add_fingerprint(Memory words, Memory sums, FingerprintCall call) override {
    const std::size_t one = 1;
    const std::size_t threads = std::size_t{call.blocks()} * (is_host_ ? 1 : FingerprintCall::kBlockThreads);
    call.threads = threads;
    call.run = is_host_ ? 1024 : 1;
    cl_uint position = 0;
    const auto pass = [&](const void* value, std::size_t bytes) {
      check(clSetKernelArg(fingerprint_, position++, bytes, value), "taking a fingerprint");
    };
    for (const Memory memory : {words, sums})
      pass(static_cast<const void*>(&memories_.at(memory).whole), sizeof(void*));
    for (const std::uint64_t* value : call.values()) pass(value, sizeof *value);
    check(clEnqueueNDRangeKernel(queue_, fingerprint_, 1, nullptr, &threads, is_host_ ? &one : nullptr, 0, nullptr,
                                 nullptr),
          "taking a fingerprint");
  }

  void block_queue() override {
    block_ = make("blocking the queue", clCreateUserEvent, context_);
    check(clEnqueueBarrierWithWaitList(queue_, 1, &block_, nullptr), "blocking the queue");
  }

  void release_queue() override {
    check(clSetUserEventStatus(block_, CL_COMPLETE), "releasing the queue");
    clReleaseEvent(block_);
  }

  void finish() override { check(clFinish(queue_), "running it", Status::crashed); }

  double event_microseconds() override {
    const auto start = value<cl_ulong>(clGetEventProfilingInfo, events_.front(), CL_PROFILING_COMMAND_START);
    const auto end = value<cl_ulong>(clGetEventProfilingInfo, events_.back(), CL_PROFILING_COMMAND_END);
    return static_cast<double>(std::max(start, end) - start) / 1e3;
  }

  void clear() override {
    for (cl_event event : std::exchange(events_, {})) clReleaseEvent(event);
    sequences_.clear();
    for (cl_kernel kernel : std::exchange(kernels_, {})) clReleaseKernel(kernel);
    for (cl_program program : std::exchange(programs_, {})) clReleaseProgram(program);
    for (const Allocation& memory : std::exchange(memories_, {})) {
      for (const auto& [offset, part] : memory.parts) clReleaseMemObject(part);
      clReleaseMemObject(memory.whole);
    }
  }

 private:
  struct Allocation {
    cl_mem whole = nullptr;
    std::size_t bytes = 0;
    std::size_t data_offset = 0;
    std::map<std::size_t, cl_mem> parts;  // that kernels get, by their offset
    std::optional<HostMemory> host;       // on the host's own CPU
  };
  // Queues one launch, fill or copy, and makes an event for it if the pointer is not null.
  using Command = std::function<void(cl_event*)>;

  Memory add_memory(std::size_t bytes, std::size_t data_offset, const SharedBuffer* image) {
    Allocation& memory = memories_.emplace_back(Allocation{.bytes = bytes, .data_offset = data_offset});
    void* own = is_host_ ? memory.host.emplace(bytes, image).bytes().data() : nullptr;
    memory.whole = make("allocating", clCreateBuffer, context_,
                        CL_MEM_READ_WRITE | (is_host_ ? CL_MEM_USE_HOST_PTR : 0), bytes, own);
    return memories_.size() - 1;
  }

  cl_mem whole(Memory memory) const { return memories_.at(memory).whole; }

  // Lets `use` work on the range in the HostMemory, with all cores. PoCL copies nothing for that.
  void mapped(Memory memory, ByteRange range, cl_map_flags access, const std::function<void()>& use) {
    void* start = make("mapping", clEnqueueMapBuffer, queue_, whole(memory), CL_TRUE, access, range.offset, range.bytes,
                       0, nullptr, nullptr);
    use();
    check(clEnqueueUnmapMemObject(queue_, whole(memory), start, 0, nullptr, nullptr), "mapping");
  }

  cl_program build(std::string_view source) {
    const char* text = source.data();
    const std::size_t length = source.size();
    cl_program program = make("loading ksweep's own kernel", clCreateProgramWithSource, context_, 1, &text, &length);
    check(clBuildProgram(program, 1, &device_, "", nullptr, nullptr), "building ksweep's own kernel");
    return program;
  }

  // OpenCL has no pointers on the host, so each address that a kernel gets is a buffer of its own.
  const cl_mem& part_of(Allocation& memory, std::size_t view_offset) {
    const std::size_t offset = memory.data_offset + view_offset;
    if (const auto known = memory.parts.find(offset); known != memory.parts.end()) return known->second;
    const cl_buffer_region region{offset, memory.bytes - offset};
    const cl_uint alignment = value<cl_uint>(clGetDeviceInfo, device_, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    if (offset % alignment == 0) {
      return memory.parts[offset] = make("allocating", clCreateSubBuffer, memory.whole, CL_MEM_READ_WRITE,
                                         CL_BUFFER_CREATE_TYPE_REGION, &region);
    }
    if (!is_host_) throw Error("this OpenCL device takes an `offset` only in steps of {} bytes", alignment);
    return memory.parts[offset] = make("allocating", clCreateBuffer, context_, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
                                       region.size, &memory.host->bytes()[offset]);
  }

  cl_kernel load_kernel(const Call& call) {
    const std::size_t size = call.object.size();
    const auto* binary = reinterpret_cast<const unsigned char*>(call.object.data());
    cl_program program = programs_.emplace_back(
        make("loading the object", clCreateProgramWithBinary, context_, 1, &device_, &size, &binary, nullptr));
    check(clBuildProgram(program, 1, &device_, "", nullptr, nullptr), "loading the object");
    return kernels_.emplace_back(make("looking the kernel up", clCreateKernel, program, call.symbol.c_str()));
  }

  void add(const Call& call, std::span<const Memory> tensors, std::vector<Command>& commands) {
    if (call.is_cooperative) throw Error("OpenCL has no `cooperative` launches");
    cl_kernel kernel = load_kernel(call);
    pass_arguments(kernel, call, tensors);
    // PoCL would end the process.
    const auto needed = value<cl_ulong>(clGetKernelWorkGroupInfo, kernel, device_, CL_KERNEL_LOCAL_MEM_SIZE);
    const auto most = value<cl_ulong>(clGetDeviceInfo, device_, CL_DEVICE_LOCAL_MEM_SIZE);
    if (std::max<cl_ulong>(needed, call.shared_bytes) > most)
      throw Error("it needs more local memory than the device's {}", format_bytes(static_cast<double>(most)));
    if (call.is_empty()) return;
    std::array<std::size_t, 3> all{};
    std::array<std::size_t, 3> group{};
    for (std::size_t axis = 0; axis < all.size(); ++axis)
      all[axis] = (group[axis] = call.block[axis]) * call.grid[axis];
    const cl_uint axes = all[2] > 1 ? 3 : all[1] > 1 ? 2 : 1;
    commands.emplace_back([=, this](cl_event* event) {
      check(clEnqueueNDRangeKernel(queue_, kernel, axes, nullptr, all.data(), group.data(), 0, nullptr, event),
            "the launch");
    });
  }

  void add(const Transfer& transfer, std::span<const Memory> tensors, std::vector<Command>& commands) {
    const Allocation& destination = memories_.at(tensors[transfer.destination]);
    const Allocation& source = transfer.source ? memories_.at(tensors[*transfer.source]) : destination;
    for (const Transfer::Run& run : transfer.runs) {
      const std::size_t from = source.data_offset + run.from;
      const std::size_t to = destination.data_offset + run.to;
      const std::size_t bytes = transfer.run_bytes;
      if (transfer.source) {
        commands.emplace_back([=, this, in = source.whole, out = destination.whole](cl_event* event) {
          check(clEnqueueCopyBuffer(queue_, in, out, from, to, bytes, 0, nullptr, event), "copying");
        });
        continue;
      }
      commands.emplace_back([=, this, out = destination.whole, element = transfer.element,
                             size = transfer.element_bytes](cl_event* event) {
        check(clEnqueueFillBuffer(queue_, out, &element, size, to, bytes, 0, nullptr, event), "filling");
      });
    }
  }

  // `shared_bytes` is the size of a last parameter in local memory.
  void pass_arguments(cl_kernel kernel, const Call& call, std::span<const Memory> tensors) {
    const auto declared = value<cl_uint>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
    if (declared != call.parameters.size() + (call.shared_bytes > 0 ? 1 : 0)) {
      throw Error("the kernel has {}, and the launch gives {}{}", counted(declared, "parameter"),
                  call.parameters.size(), call.shared_bytes > 0 ? " and `shared_bytes`" : "");
    }
    cl_uint position = 0;
    for (const Parameter& parameter : call.parameters) {
      const void* argument = parameter.bytes.data();
      if (parameter.kind == Parameter::Kind::tensor)
        argument = static_cast<const void*>(&part_of(memories_.at(tensors[parameter.tensor]), parameter.offset));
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
  cl_kernel fingerprint_ = nullptr;
  cl_event block_ = nullptr;
  std::vector<cl_event> events_;
  std::vector<Allocation> memories_;
  std::vector<cl_program> programs_;
  std::vector<cl_kernel> kernels_;
  std::vector<std::vector<Command>> sequences_;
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
