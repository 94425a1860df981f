// What a heat needs from a device. Guards, oracles, rounds and evidence are built on this alone, so a new kind of
// device is a file in worker/backends and a line in devices.cpp there.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "common/codec/json_type.h"
#include "common/model/evidence.h"

namespace ksweep {

// Thrown where a kernel, and not the worker, is at fault.
class KernelFailure : public std::runtime_error {
 public:
  // Both may come from a process that runs users' code.
  KernelFailure(Status status, const std::string& reason)
      : std::runtime_error(reason.empty() ? "it wrote to a file descriptor that it did not open" : reason),
        status_(status == Status::ok ? Status::crashed : status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

struct ByteRange {
  std::size_t offset = 0;
  std::size_t bytes = 0;

  std::size_t end() const { return offset + bytes; }
  bool contains(const ByteRange& other) const { return offset <= other.offset && other.end() <= end(); }
  auto operator<=>(const ByteRange&) const = default;
  template <class Byte>
  std::span<Byte> of(std::span<Byte> whole) const {
    return whole.subspan(offset, bytes);
  }
};
const JsonType& json_type(Of<ByteRange>);

struct BufferSpec {
  std::string name;
  std::size_t bytes = 0;        // with its guard bands
  std::size_t data_offset = 0;  // where the pointer that kernels get points
  std::size_t data_bytes = 0;
  bool restored = false;    // before each batch, to what was last written
  bool is_uniform = false;  // it is large and starts as poison, which Device::fill() writes
  bool is_table = false;    // of other buffers' data_address()
  // An `in` tensor that is too large to be read back after every run.
  bool is_large_input = false;
  // The whole pages that have memory, in order. Where strides leave wide gaps there are several such ranges, and the
  // device must refuse any access between them.
  std::vector<ByteRange> ranges;

  ByteRange whole() const { return {0, bytes}; }
  ByteRange data() const { return {data_offset, data_bytes}; }
  // The part of the data that lies in one of the ranges.
  ByteRange data_in(ByteRange range) const {
    const std::size_t from = std::max(range.offset, data_offset);
    return {from, std::min(range.end(), data().end()) - from};
  }
  // The guard bands at both ends.
  std::array<ByteRange, 2> bands() const { return {{{0, data_offset}, {data().end(), bytes - data().end()}}}; }
};
const JsonType& json_type(Of<BufferSpec>);

struct Batches {
  std::uint64_t calls = 1;
  std::uint32_t samples = 1;
  double warmup_ms = 0;  // batches run untimed for this long first
  Mode mode = Mode::e2e_throughput;
  Cache cache = Cache::warm;
  bool idle_events = false;  // records events, though the mode does not read them
  double linger_ms = 0;      // how long threads that outlive the last call get to show themselves
  // From 1 to 3, the interpreter gives masked loads without `other` that kind of poison. At 1 it looks for races too.
  std::uint32_t sanitizer_pass = 0;
};
const JsonType& json_type(Of<Batches>);

struct Overwrite {
  std::size_t buffer = 0;
  std::size_t offset = 0;  // in the buffer
  std::size_t bytes = 0;
  std::size_t source = 0;  // the offset of the new bytes in the file
};
const JsonType& json_type(Of<Overwrite>);

// Single calls that follow the batches at once. Before each, the buffers are restored as for a batch and then
// overwritten in part, so the kernel finds its outputs as its last call left them.
struct LaterCalls {
  std::int32_t file = -1;  // of a SharedBuffer with the new bytes
  std::size_t bytes = 0;
  std::vector<std::vector<Overwrite>> calls;

  // Those that the kernel's process needs.
  std::vector<int> files() const { return calls.empty() ? std::vector<int>() : std::vector{file}; }
};
const JsonType& json_type(Of<LaterCalls>);

// One loaded instance of a variant. A call runs all of its steps. Its failure leaves the other instances usable.
class Kernel {
 public:
  virtual ~Kernel() = default;
  // Returns the microseconds of each sample's batch, and then of each later call. After a KernelFailure the instance
  // is unusable.
  virtual std::vector<double> run(const Batches& batches, const LaterCalls& later, double timeout_seconds) = 0;
  // What the kernel has printed.
  virtual std::string take_output() = 0;
  // True if the GPU context was restarted since this kernel last ran, which resets its device globals.
  virtual bool was_reset() const { return false; }
  // These two are known after a run. The first says how it changed its thread's floating-point mode, if it did.
  virtual std::optional<std::string> float_mode_change() const { return std::nullopt; }
  virtual bool uses_openmp() const { return false; }
};

// What a device knows of its last run's writes to large inputs.
enum class InputWrites : std::uint8_t { none, possible, costly_to_check };

class Device {
 public:
  virtual ~Device() = default;

  virtual std::uint64_t data_address(std::size_t buffer) const = 0;
  // Memory for the image of a large input, which no kernel can change, if the device offers any. All writes to that
  // buffer must then come from their own place in it, and cost no copy on the host.
  virtual std::span<std::byte> image_memory(std::size_t /*buffer*/) { return {}; }
  // A restored buffer is written whole.
  virtual void write(std::size_t buffer, std::size_t offset, std::span<const std::byte> bytes) = 0;
  // Gives the next run that word, repeated, as the data of a uniform buffer.
  virtual void fill(std::size_t buffer, std::uint64_t word) = 0;
  // Gives the next run a restored buffer as it was last written, guards and all. False if it must be written again.
  virtual bool rewind(std::size_t /*buffer*/) { return false; }
  // Valid until the buffer is next written, or a kernel runs. Only what has been fetched since the last run is sure to
  // be up to date.
  virtual std::span<const std::byte> read(std::size_t buffer) = 0;
  virtual void fetch(std::size_t /*buffer*/, ByteRange /*range*/) {}
  // True if the device can tell, without a fetch, that the range is as in image_memory().
  virtual bool has_image(std::size_t /*buffer*/, ByteRange /*range*/) { return false; }
  // A hash of the range, and of up to 7 bytes on each side, if the device can take one for less than a fetch costs.
  virtual std::optional<std::uint64_t> fingerprint(std::size_t /*buffer*/, ByteRange /*range*/) { return std::nullopt; }
  virtual InputWrites large_input_writes() const { return InputWrites::possible; }

  // `buffers` has an entry for each of the executable's tensors. Faults in loading are reported by the first run().
  virtual std::unique_ptr<Kernel> load(const Executable& executable, std::vector<std::size_t> buffers) = 0;

  // The same with that many OpenMP threads, spread over the cores.
  virtual std::unique_ptr<Kernel> load_on_threads(const Executable& executable, std::vector<std::size_t> buffers,
                                                  std::uint32_t /*threads*/) {
    return load(executable, std::move(buffers));
  }

  // Keeps other work off the device from now on. False if the host's timing lock was needed and not obtained.
  virtual bool hold() = 0;
  // The host cores that kernels are pinned to.
  virtual std::vector<std::uint32_t> cores() const = 0;

  // Tells the device that a kernel wrote out of bounds, perhaps also where no check looks. Nothing more can be fetched
  // of that run.
  virtual void note_stray_writes() {}
  // The device's state at the end of the last run, if that can be read.
  virtual std::optional<Conditions> conditions() const { return std::nullopt; }
  // A GPU's number among those that the environment leaves visible.
  virtual std::uint32_t ordinal() const { return 0; }
  // Adds what distinguishes this device from others of its model.
  virtual void identify(HeatEvidence& /*evidence*/) const {}
};

// Device::fill() for a buffer in the host's memory.
void fill_with_word(std::span<std::byte> data, std::uint64_t word);

struct DeviceOptions {
  std::uint32_t threads = 1;
  bool timed = false;
  bool has_python_calls = false;
};

}  // namespace ksweep
