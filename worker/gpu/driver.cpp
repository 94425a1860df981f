#include "worker/gpu/driver.h"

#include <atomic>
#include <deque>
#include <thread>

#include "common/base/process.h"
#include "worker/device/device.h"

namespace ksweep {
namespace {

using vendor::Address;
using vendor::Handle;

// A host function that holds the stream up. It times out at last, so that a driver that waits for the stream while work
// is being queued cannot hang.
struct QueueBlock {
  static constexpr double kMostSeconds = 10;

  std::atomic<bool> is_open = true;
  std::atomic<bool> timed_out = false;

  static void wait(void* block) {
    QueueBlock& self = *static_cast<QueueBlock*>(block);
    for (const auto start = Clock::now(); !self.is_open && !self.timed_out; std::this_thread::yield())
      self.timed_out = seconds_since(start) > kMostSeconds;
  }
};

class DriverContext : public GpuContext {
 public:
  explicit DriverContext(const Driver& api) : api_(api) {
    api_.check(api_.create_stream(&stream_, vendor::kNonBlocking), "making a stream");
    for (Handle& event : events_) api_.check(api_.create_event(&event, api_.event_flags()), "making an event");
  }

  Memory allocate(std::size_t bytes, std::size_t data_offset) override {
    Address start = 0;
    api_.check(api_.allocate(&start, bytes), "allocating");
    memories_.push_back({start, start + data_offset});
    return memories_.size() - 1;
  }

  std::uint64_t data_address(Memory memory) const override { return memories_.at(memory).data; }

  void upload(Memory memory, std::size_t offset, std::span<const std::byte> bytes) override {
    api_.check(api_.upload(start(memory) + offset, bytes.data(), bytes.size(), stream_), "uploading");
    finish();
  }

  void download(Memory memory, std::size_t offset, std::span<std::byte> bytes) override {
    api_.check(api_.download(bytes.data(), start(memory) + offset, bytes.size(), stream_), "downloading");
    finish();
  }

  void copy(Memory from, ByteRange range, Memory to, std::size_t offset) override {
    api_.check(api_.copy(start(to) + offset, start(from) + range.offset, range.bytes, stream_), "copying");
  }

  void fill(Memory memory, std::size_t bytes, std::uint32_t word) override {
    api_.check(api_.fill(start(memory), word, bytes / sizeof word, stream_), "filling");
  }

  std::size_t flush_bytes() const override { return api_.flush_bytes(); }
  std::string probe_object() override { return api_.probe_object(); }

  Sequence load(std::vector<GpuStep> steps, std::span<const Memory> tensors) override {
    Loaded& loaded = sequences_.emplace_back();
    for (GpuStep& step : steps) std::visit([&](auto& kind) { add(std::move(kind), tensors, loaded); }, step);
    return sequences_.size() - 1;
  }

  void launch(Sequence sequence, std::uint64_t calls, Queueing queueing) override {
    Loaded& loaded = sequences_.at(sequence);
    const bool replays = queueing == Queueing::replayed && loaded.can_be_captured && calls * loaded.commands.size() > 1;
    if (replays && loaded.replayed_calls != calls) capture(loaded, calls);
    if (queueing != Queueing::plain) api_.check(api_.record(events_[0], stream_), "recording an event");
    if (replays) {
      api_.check(api_.replay(loaded.replay, stream_), "replaying a graph");
    } else {
      enqueue(loaded, calls);
    }
    if (queueing != Queueing::plain) api_.check(api_.record(events_[1], stream_), "recording an event");
  }

  void load_fingerprint_kernel() override {
    fingerprint_.call = {
        .symbol = "fingerprint", .block = {FingerprintCall::kBlockThreads, 1, 1}, .object = api_.fingerprint_object()};
    load_module(fingerprint_);
  }

  void add_fingerprint(Memory words, Memory sums, FingerprintCall call) override {
    fingerprint_.call.grid = {call.blocks(), 1, 1};
    call.threads = std::uint64_t{call.blocks()} * FingerprintCall::kBlockThreads;
    std::vector<void*> pointers = {&memories_.at(words).start, &memories_.at(sums).start};
    for (std::uint64_t* value : call.values()) pointers.push_back(value);
    api_.launch(fingerprint_.function, fingerprint_.call, stream_, pointers.data());
  }

  // HIP writes a packet for each node of a graph into a ring of 16,384. CUDA does not state its limit.
  bool can_queue(Sequence sequence, std::uint64_t calls) const override {
    constexpr std::uint64_t kMostCommands = 8192;
    const Loaded& loaded = sequences_.at(sequence);
    return loaded.can_be_captured && calls * loaded.commands.size() <= kMostCommands;
  }

  void block_queue() override {
    block_.is_open = false;
    api_.check(api_.call_host(stream_, QueueBlock::wait, &block_), "blocking the queue");
  }

  void release_queue() override { block_.is_open = true; }

  void finish() override {
    api_.check(api_.synchronize(stream_), "running");
    if (block_.timed_out)
      throw KernelFailure(Status::launch_error, "the driver does not queue its calls, so only e2e modes can time it");
  }

  double event_microseconds() override {
    float milliseconds = 0;
    api_.check(api_.elapsed_ms(&milliseconds, events_[0], events_[1]), "reading the events");
    return 1e3 * milliseconds;
  }

  void clear() override {
    for (Loaded& loaded : std::exchange(sequences_, {})) forget_graph(loaded);
    for (const LoadedKernel& kernel : std::exchange(kernels_, {}))
      api_.check(api_.unload_module(kernel.module), "unloading an object");
    for (const Allocation& memory : std::exchange(memories_, {})) api_.check(api_.release(memory.start), "freeing");
  }

 private:
  struct Allocation {
    Address start;
    Address data;
  };

  struct LoadedKernel {
    Call call;                    // HIP may go on reading its object
    std::vector<void*> pointers;  // into the call's parameters
    Handle module = nullptr;
    Handle function = nullptr;
  };
  struct Loaded {
    std::vector<std::function<void()>> commands;  // each queues one launch, fill or copy
    bool can_be_captured = true;
    Handle replay = nullptr;
    std::uint64_t replayed_calls = 0;
  };

  Address start(Memory memory) const { return memories_.at(memory).start; }

  void load_module(LoadedKernel& kernel) const {
    api_.check(api_.load_module(&kernel.module, kernel.call.object.c_str()), "loading the object");
    api_.check(api_.get_function(&kernel.function, kernel.module, kernel.call.symbol.c_str()), "looking the kernel up");
  }

  void add(Call call, std::span<const Memory> tensors, Loaded& loaded) {
    api_.check_version(call.object);
    loaded.can_be_captured &= api_.can_capture(call);
    LoadedKernel& kernel = kernels_.emplace_back(LoadedKernel{std::move(call)});
    load_module(kernel);
    api_.configure(kernel.function, kernel.call);
    for (Parameter& parameter : kernel.call.parameters) {
      using enum Parameter::Kind;
      if (parameter.kind != value) {
        const Memory memory =
            parameter.kind == scratch ? allocate(kernel.call.scratch_bytes, 0) : tensors[parameter.tensor];
        const Address address = data_address(memory) + parameter.offset;
        std::memcpy(parameter.bytes.data(), &address, sizeof address);
        if (parameter.kind == tensor_map) api_.encode(parameter.map, address, parameter.bytes);
      }
      kernel.pointers.push_back(parameter.bytes.data());
    }
    if (kernel.call.is_empty()) return;
    loaded.commands.emplace_back(
        [this, &kernel] { api_.launch(kernel.function, kernel.call, stream_, kernel.pointers.data()); });
  }

  void add(const Transfer& transfer, std::span<const Memory> tensors, Loaded& loaded) {
    const std::size_t bytes = transfer.run_bytes;
    const std::uint64_t element = transfer.element;
    // The drivers fill with at most 32 bits. A wider pattern is copied from a buffer that is full of it.
    const bool is_wide = transfer.element_bytes == 8 && element >> 32 != (element & UINT32_MAX);
    const Address pattern = is_wide ? upload_pattern(transfer) : 0;
    for (const Transfer::Run& run : transfer.runs) {
      const Address to = data_address(tensors[transfer.destination]) + run.to;
      if (const Address from = transfer.source ? data_address(tensors[*transfer.source]) + run.from : pattern) {
        loaded.commands.emplace_back([=, this] { api_.check(api_.copy(to, from, bytes, stream_), "copying"); });
        continue;
      }
      loaded.commands.emplace_back([=, this, size = transfer.element_bytes] {
        api_.check(size == 1   ? api_.fill_8_bits(to, element, bytes, stream_)
                   : size == 2 ? api_.fill_16_bits(to, element, bytes / 2, stream_)
                               : api_.fill(to, element, bytes / 4, stream_),
                   "filling");
      });
    }
  }

  Address upload_pattern(const Transfer& fill) {
    std::vector<std::byte> bytes(fill.run_bytes);
    fill_elements(bytes, fill.element_bytes, fill.element);
    const Memory memory = allocate(bytes.size(), 0);
    upload(memory, 0, bytes);
    return start(memory);
  }

  static void enqueue(const Loaded& loaded, std::uint64_t calls) {
    for (; calls > 0; --calls) {
      for (const auto& command : loaded.commands) command();
    }
  }

  void forget_graph(Loaded& loaded) {
    if (Handle replay = std::exchange(loaded.replay, nullptr))
      api_.check(api_.destroy_replay(replay), "freeing a graph");
  }

  // A graph is one entry in the stream's queue, which single launches would fill while the queue is blocked.
  void capture(Loaded& loaded, std::uint64_t calls) {
    finish();
    forget_graph(loaded);
    Handle graph = nullptr;
    api_.check(api_.begin_capture(stream_, vendor::kCaptureThisThread), "capturing a graph");
    enqueue(loaded, calls);
    api_.check(api_.end_capture(stream_, &graph), "capturing a graph");
    api_.check(api_.instantiate(&loaded.replay, graph, 0), "instantiating a graph");
    api_.check(api_.destroy_graph(graph), "freeing a graph");
    loaded.replayed_calls = calls;
  }

  const Driver& api_;
  Handle stream_ = nullptr;
  std::array<Handle, 2> events_{};
  QueueBlock block_;
  std::vector<Allocation> memories_;
  std::deque<LoadedKernel> kernels_;
  LoadedKernel fingerprint_;
  std::vector<Loaded> sequences_;
};

}  // namespace

Driver::Driver(const Library& library, Vendor vendor) {
#define KSWEEP_BIND_EITHER(name, cuda, hip, ...) library.bind(name, vendor == Vendor::nvidia ? #cuda : #hip);
  KSWEEP_DRIVER_FUNCTIONS(KSWEEP_BIND_EITHER)
#undef KSWEEP_BIND_EITHER
}

void Driver::check(int code, std::string_view doing) const {
  if (code == 0) return;
  const char* known = nullptr;
  const std::string name = error_name(code, &known) == 0 && known != nullptr ? known : fmt::format("error {}", code);
  // A kernel's fault is reported by whichever call comes next.
  if (code == vendor::kIllegalAddress)
    throw KernelFailure(Status::out_of_bounds, fmt::format("it made an illegal memory access ({})", name));
  if (code == vendor::kWatchdog)
    throw KernelFailure(Status::timed_out, fmt::format("the display's watchdog ended it ({})", name));
  if (code == vendor::kAssertion || (code >= vendor::kStackError && code <= vendor::kLaunchFailed))
    throw KernelFailure(Status::crashed, fmt::format("it faulted on the device ({})", name));
  if (code == vendor::kOutOfMemory) throw DeviceFull(fmt::format("the device is out of memory ({})", name));
  if (code == vendor::kUnavailable)
    throw DeviceFull(fmt::format("another process has the device to itself ({})", name));
  throw KernelFailure(Status::launch_error, fmt::format("{} failed with {}", doing, name));
}

int Driver::version_number() const {
  int number = 0;
  check(version(&number), "reading the driver's version");
  return number;
}

std::vector<GpuInfo> Driver::devices() {
  int count = 0;
  int code = init(0);
  if (code == 0) code = device_count(&count);
  if (code == vendor::kNoDevice) return {};
  check(code, "starting the driver");
  std::vector<GpuInfo> found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    std::array<char, 256> name{};
    std::array<char, 16> uuid{};
    check(get_device(&device, ordinal), "finding a device");
    check(device_name(name.data(), name.size() - 1, device), "reading a device's name");
    check(device_uuid(uuid.data(), device), "reading a device's UUID");
    found.push_back(
        {.uuid = {uuid.data(), uuid.size()}, .model = name.data(), .ordinal = static_cast<std::uint32_t>(device)});
    describe(device, found.back());
  }
  return found;
}

std::unique_ptr<GpuContext> Driver::open(const GpuInfo& device) {
  make_current(static_cast<int>(device.ordinal));
  return std::make_unique<DriverContext>(*this);
}

}  // namespace ksweep
