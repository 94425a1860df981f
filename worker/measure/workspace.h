#pragma once

#include <set>

#include "worker/measure/buffer_image.h"
#include "worker/measure/heat_host.h"

namespace ksweep {

// The tensors of some variants, with those that they have in common counted once.
class BufferPlan {
 public:
  // Returns the buffer of each of the tensors.
  std::vector<std::size_t> add(std::span<const Tensor> tensors);
  // What a Workspace of them takes, on the host and the device together.
  double bytes() const;

 private:
  friend class Workspace;
  struct Entry {
    Tensor tensor;
    std::vector<std::size_t> pointees;
    bool operator==(const Entry&) const = default;
  };
  std::vector<Entry> entries_;
};

// What a kernel did to memory that it must leave alone.
struct Damage {
  std::optional<std::string> guards;
  std::optional<std::string> inputs;
};

// Other bytes for a part of an image.
struct Patch {
  std::size_t buffer = 0;
  std::size_t offset = 0;
  Pages bytes;
};
using Patches = std::vector<Patch>;

// A device with buffers, and the images that they are reset to and checked against.
class Workspace {
 public:
  using Buffers = std::span<const std::size_t>;

  Workspace(HeatHost& host, const Target& target, const BufferPlan& plan, const DeviceOptions& options);

  Device& device() { return *device_; }
  const std::vector<BufferImage>& images() const { return images_; }
  const BufferImage* find(const Tensor& tensor) const;
  // The buffers of the outputs, which all variants share.
  const std::vector<std::size_t>& outputs() const { return outputs_; }
  FillPattern pattern() const { return pattern_; }

  // Gives each tensor that has an init the dense elements that `source` returns for it.
  void fill(const std::function<Pages(const Tensor&)>& source);
  // Of the inputs in the images, or of those that are on the device now.
  Digest inputs_sha256(bool on_device);

  // Swaps the patches' bytes with those of the images, so that a second call undoes the first.
  void exchange(Patches& patches);

  // Brings the buffers to the state in which a kernel must find them.
  void reset(Buffers buffers, FillPattern pattern);
  // Must follow each run of a kernel; after one that did not return, distrust() must.
  Damage inspect(Buffers buffers);
  void distrust() { trusted_.clear(); }

  Dense read(std::size_t buffer) { return images_[buffer].elements_in(device_->read(buffer)); }
  // The outputs that are on the device, dense and widened.
  Outputs read_outputs();

 private:
  std::unique_ptr<Device> device_;
  std::vector<BufferImage> images_;
  std::vector<std::size_t> outputs_;
  FillPattern pattern_ = FillPattern::nan;
  std::set<std::size_t> trusted_;  // the `in` buffers that equal their images on the device
};

// The workspace's images have the patches for as long as this lives.
class Patched {
 public:
  Patched(Workspace& workspace, Patches& patches) : workspace_(workspace), patches_(patches) {
    workspace_.exchange(patches_);
  }
  Patched(const Patched&) = delete;
  ~Patched() { workspace_.exchange(patches_); }

 private:
  Workspace& workspace_;
  Patches& patches_;
};

}  // namespace ksweep
