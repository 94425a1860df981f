#pragma once

#include <map>

#include "worker/device/shared_buffer.h"
#include "worker/gpu/fingerprinter.h"

namespace ksweep {

// What a table holds on the host in place of a buffer's address, which changes with each GPU process.
constexpr std::uint64_t placeholder_address(std::size_t buffer) { return (std::uint64_t{buffer} + 1) << 44; }

struct GpuBuffer {
  BufferSpec spec;
  std::int32_t file = -1;        // of the runner's copy
  std::int32_t image_file = -1;  // of a large input, which is uploaded from there
};
const JsonType& json_type(Of<GpuBuffer>);

struct BufferPart {
  std::size_t buffer = 0;
  ByteRange range;
};
const JsonType& json_type(Of<BufferPart>);

// As by Device::fill().
struct BufferFill {
  std::size_t buffer = 0;
  std::uint64_t word = 0;
};
const JsonType& json_type(Of<BufferFill>);

// What the runner knows of a part of a buffer: its fingerprint, or else that its own copy is up to date.
struct KnownPart {
  BufferPart part;
  std::optional<std::uint64_t> fingerprint;
};
const JsonType& json_type(Of<KnownPart>);

struct GpuRun {
  std::uint64_t instance = 0;
  std::optional<Executable> executable;   // only for the instance's first run
  std::vector<std::string> object_paths;  // of the executable's steps
  std::vector<std::size_t> buffers;       // of the executable's tensors
  std::vector<BufferPart> written;        // what the runner has changed
  std::vector<BufferFill> fills;
  Batches batches;
  LaterCalls later;
  bool only_prepares = false;  // it loads and uploads, and calls nothing
};
const JsonType& json_type(Of<GpuRun>);

// One heat's buffers and kernels on a device. A buffer is allocated when a kernel first needs it, so that a buffer that
// does not fit fails only the kernels that need it.
class GpuExecutor {
 public:
  // Without a key, it takes no fingerprints.
  GpuExecutor(GpuContext& context, const std::vector<GpuBuffer>& buffers, std::optional<std::uint64_t> fingerprint_key);

  // As Kernel::run().
  std::vector<double> run(const GpuRun& run);
  // Fingerprints or downloads the guard bands and the data of the buffers, except the data of large inputs.
  std::vector<KnownPart> survey(const std::vector<std::size_t>& buffers);
  void upload(const std::vector<BufferPart>& written);
  void download(const BufferPart& part);
  // These two take a buffer that is on the device.
  bool has_image(const BufferPart& part);
  std::uint64_t fingerprint(const BufferPart& part);

 private:
  struct Buffer {
    SharedBuffer host;
    std::optional<SharedBuffer> image;
    std::optional<GpuContext::Memory> memory;
    std::optional<GpuContext::Memory> saved;  // what it is restored to
  };

  struct Instance {
    GpuContext::Sequence sequence = 0;
    std::optional<std::pair<std::uint64_t, Cache>> warmed_up;
  };

  GpuContext::Memory allocate(std::string_view what, std::size_t bytes, std::size_t data_offset,
                              const SharedBuffer* image = nullptr);
  void prepare(const GpuRun& run);
  void fill(const BufferFill& fill);
  void translate_table(const Buffer& table, bool to_device);
  void restore(const GpuRun& run);
  double time_calls(const GpuRun& run, const Instance& instance, std::uint64_t calls, bool blocks_queue);

  GpuContext& context_;
  std::vector<Buffer> buffers_;
  std::map<std::uint64_t, Instance> instances_;
  std::optional<GpuContext::Memory> flush_;
  std::optional<Fingerprinter> fingerprinter_;
};

// Throws unless the device computes what it should.
void run_probe_kernel(GpuContext& context);

}  // namespace ksweep
