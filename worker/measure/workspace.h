#pragma once

#include "worker/measure/image.h"

namespace ksweep {

// The tensors of some launches, with those that they have in common counted once.
class BufferPlan {
 public:
  // Returns the buffer of each of the launch's tensors.
  std::vector<std::size_t> add(const Launch& launch);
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

// A device with buffers, and the images that they are reset to and checked against.
class Workspace {
 public:
  using Buffers = std::span<const std::size_t>;

  Workspace(Workbench& bench, const std::string& target, const BufferPlan& plan, const DeviceOptions& options);

  Device& device() { return *device_; }
  const std::vector<Image>& images() const { return images_; }
  const Image* find(const Tensor& tensor) const;
  // The buffers of the outputs, which all launches share.
  const std::vector<std::size_t>& outputs() const { return outputs_; }
  Paint paint() const { return paint_; }

  // Gives each tensor that has an init the dense elements that `source` returns for it.
  void fill(const std::function<Pages(const Tensor&)>& source);
  // Of the inputs in the images, or of those that are on the device now.
  Digest inputs_sha256(bool on_device);

  // Brings the buffers to the state in which a kernel must find them.
  void reset(Buffers buffers, Paint paint);
  // Must follow each run of a kernel; after one that did not return, distrust() must.
  Damage inspect(Buffers buffers);
  void distrust() { trusted_ = false; }

  Dense read(std::size_t buffer) { return images_[buffer].elements_in(device_->read(buffer)); }

 private:
  std::unique_ptr<Device> device_;
  std::vector<Image> images_;
  std::vector<std::size_t> outputs_;
  Paint paint_ = Paint::nan;
  bool trusted_ = false;  // that the device's `in` buffers equal their images
};

}  // namespace ksweep
