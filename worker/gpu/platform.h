// What a vendor's API must provide. All of it runs in the GPU process, which is ended after any failure.
#pragma once

#include "common/codec/json_type.h"
#include "common/model/job.h"
#include "worker/device/shared_buffer.h"
#include "worker/gpu/call.h"

namespace ksweep {

struct GpuInfo {
  std::string uuid;
  std::string model;
  std::string architecture;  // as a target names it
  std::string driver;
  bool is_host = false;  // OpenCL on the host's own CPU
  std::uint32_t ordinal = 0;
  std::vector<Resource> limits;  // as in Capability

  bool operator==(const GpuInfo&) const = default;
};
const JsonType& json_type(Of<GpuInfo>);

// "GPU-" and the usual groups of hexadecimal digits, as NVML spells it.
std::string format_uuid(std::string_view sixteen_bytes);

// The device has no room for a context or an allocation. Another process may have taken it.
class DeviceFull : public KernelFailure {
 public:
  explicit DeviceFull(const std::string& reason) : KernelFailure(Status::launch_error, reason) {}
};

// The arguments of fingerprint.cl after its two pointers. The context sets the last two.
struct FingerprintCall {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::uint64_t key = 0;
  std::uint64_t slot = 0;
  std::uint64_t threads = 0;
  std::uint64_t run = 1;

  static constexpr std::uint32_t kBlockThreads = 256;
  // Enough blocks to keep a GPU's memory busy.
  std::uint32_t blocks() const {
    return std::min<std::uint64_t>((end - first) / (std::uint64_t{16} * kBlockThreads) + 1, 512);
  }
  std::array<std::uint64_t*, 6> values() { return {&first, &end, &key, &slot, &threads, &run}; }
};

// One device with one queue. Work is only queued, unless it says otherwise. Errors are KernelFailures.
class GpuContext {
 public:
  using Memory = std::size_t;
  using Sequence = std::size_t;  // the loaded steps of a variant
  // `timed` puts events around the calls. `replayed` does too, and queues them as cheaply as it can.
  enum class Queueing : std::uint8_t { plain, timed, replayed };

  virtual ~GpuContext() = default;

  // Kernels get a pointer to `data_offset`.
  virtual Memory allocate(std::size_t bytes, std::size_t data_offset) = 0;
  // For a large input. A device that runs on the host may share the image's pages, and knows uploads from it by
  // address.
  virtual Memory allocate_for(const SharedBuffer& image) {
    return allocate(image.spec().bytes, image.spec().data_offset);
  }
  virtual std::uint64_t data_address(Memory memory) const = 0;
  // These two wait until the bytes have arrived.
  virtual void upload(Memory memory, std::size_t offset, std::span<const std::byte> bytes) = 0;
  virtual void download(Memory memory, std::size_t offset, std::span<std::byte> bytes) = 0;
  // Whether the device has those bytes there.
  virtual bool has_bytes(Memory memory, std::size_t offset, std::span<const std::byte> bytes);
  virtual void copy(Memory from, ByteRange range, Memory to, std::size_t offset) = 0;
  virtual void fill(Memory memory, std::size_t bytes, std::uint32_t word) = 0;
  // Filling this much leaves nothing else in the device's caches.
  virtual std::size_t flush_bytes() const = 0;

  // `tensors` has the memory of each of the executable's tensors.
  virtual Sequence load(std::vector<GpuStep> steps, std::span<const Memory> tensors) = 0;
  // The source of a kernel `probe` that adds to each of an array's 32-bit words its index; empty if the API takes none.
  virtual std::string probe_object() = 0;
  // Each call runs all of the steps.
  virtual void launch(Sequence sequence, std::uint64_t calls, Queueing queueing) = 0;

  // The kernel stays loaded for as long as the context lives. Throws if the host cannot build it.
  virtual void load_fingerprint_kernel() = 0;
  // Both pointers are those of the memories' first bytes.
  virtual void add_fingerprint(Memory words, Memory sums, FingerprintCall call) = 0;

  // False if queueing that many calls may need the queue to run, so that it must not be blocked.
  virtual bool can_queue(Sequence /*sequence*/, std::uint64_t /*calls*/) const { return true; }
  // What is queued between these two does not start before the second.
  virtual void block_queue() = 0;
  virtual void release_queue() = 0;
  virtual void finish() = 0;
  // Between the last pair of events, once they have finished.
  virtual double event_microseconds() = 0;

  // Frees all memory and sequences.
  virtual void clear() = 0;
};

class GpuPlatform {
 public:
  virtual ~GpuPlatform() = default;
  // Those that the environment leaves visible.
  virtual std::vector<GpuInfo> devices() = 0;
  virtual std::unique_ptr<GpuContext> open(const GpuInfo& device) = 0;
};

// These throw Error, saying what to install, if the host lacks the library.
std::unique_ptr<GpuPlatform> cuda_platform();
std::unique_ptr<GpuPlatform> hip_platform();
std::unique_ptr<GpuPlatform> opencl_platform();

}  // namespace ksweep
