#pragma once

#include <set>

#include "worker/measure/buffer_image.h"
#include "worker/measure/heat_host.h"

namespace ksweep {

// The tensors of some variants, with those that they have in common counted once.
class BufferPlan {
 public:
  explicit BufferPlan(Target target) : target_(std::move(target)) {}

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
  Target target_;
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

// A large input has changed, and several runs have gone by since it was last checked.
struct InputChanged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A device with buffers, and the images that they are reset to and checked against.
//
// Where reading a large input back is costly, the workspace may defer its check. Then inspect() looks only at its guard
// bands and its patched parts, and verify_inputs() at all of it. Either throws InputChanged, since the culprit is not
// known.
class Workspace {
 public:
  using Buffers = std::span<const std::size_t>;

  Workspace(HeatHost& host, const BufferPlan& plan, const DeviceOptions& options, bool may_defer = false);

  Device& device() { return *device_; }
  const std::vector<BufferImage>& images() const { return images_; }
  const BufferImage* find(const Tensor& tensor) const;
  // The buffers of the outputs, which all variants share.
  const std::vector<std::size_t>& outputs() const { return outputs_; }
  FillPattern pattern() const { return pattern_; }

  enum class Refill : std::uint8_t { all, drawn };
  // Gives each tensor that has an init the dense elements that `produce` writes for it. With `drawn`, a later call
  // changes only the tensors whose init is random.
  void fill(const std::function<void(const Tensor&, std::span<std::byte>)>& produce, Refill refill);
  // Of the inputs in the images, or of those that are on the device now.
  Digest inputs_sha256(bool on_device);

  // Brings the buffers to the state in which a kernel must find them.
  void reset(Buffers buffers, FillPattern pattern);
  // Must follow each run of a kernel; after one that did not return, distrust() must.
  Damage inspect(Buffers buffers);
  void distrust();
  // The same for all but the `in` tensors, which have been checked.
  void distrust_outputs() { rewindable_.clear(); }
  // Makes the deferred checks. It must come before anything overwrites a large input, or relies on its being intact.
  void verify_inputs();
  // Whether distrust() came while a check was deferred, which then could not be made.
  bool has_lost_a_check() const { return has_lost_a_check_; }
  // Those that inspect() has found changed between their guard bands.
  const std::set<std::string>& changed_large_inputs() const { return changed_large_inputs_; }

  Dense read(std::size_t buffer) { return images_[buffer].elements_in(fetch(buffer)); }
  // The device's own fingerprints of the outputs if it takes any, and otherwise their hashes.
  std::vector<std::uint64_t> output_fingerprints();
  // Runs the action, and then puts back the outputs that were on the device before it.
  void keeping_outputs(const std::function<void()>& action);
  // The outputs that are on the device, dense and widened.
  Outputs read_outputs();

 private:
  friend class Patched;

  // A range of a buffer, a state of the images, the fill pattern if it matters there, and the range's fingerprint.
  using Sighting = std::tuple<std::size_t, ByteRange, std::uint64_t, std::optional<FillPattern>, std::uint64_t>;

  // Swaps the patches' bytes with those of the images, so that a second call undoes the first.
  void exchange(Patches& patches);
  void write(std::size_t buffer, std::span<const ByteRange> ranges);
  void write_stale_inputs();
  std::span<const std::byte> fetch(std::size_t buffer);
  // Whether the guards in that range are intact on the device, and of an `in` tensor its elements too. The range is
  // fetched only if its fingerprint is new.
  bool is_intact(std::size_t buffer, ByteRange range);
  void verify(std::size_t buffer, ByteRange range);
  void add_damage(std::size_t buffer, Damage& damage);

  std::unique_ptr<Device> device_;
  std::vector<BufferImage> images_;
  std::vector<std::size_t> outputs_;
  FillPattern pattern_ = FillPattern::nan;
  bool is_filled_ = false;
  std::map<std::size_t, std::vector<ByteRange>> stale_;  // where `in` buffers may differ from their images
  std::vector<const Patches*> patches_;                  // that the images have now
  std::set<std::size_t> rewindable_;  // the other buffers, if they were last written as their images are now
  std::uint64_t state_ = 0;           // names the elements that the images have now
  std::uint64_t states_ = 0;
  std::set<Sighting> intact_;
  bool may_defer_;
  bool has_deferred_ = false;
  bool has_lost_a_check_ = false;
  std::set<std::string> changed_large_inputs_;
};

// The workspace's images have the patches for as long as this lives.
class Patched {
 public:
  Patched(Workspace& workspace, Patches& patches)
      : workspace_(workspace), patches_(patches), state_before_(workspace.state_) {
    workspace_.state_ = ++workspace_.states_;
    workspace_.exchange(patches_);
    workspace_.patches_.push_back(&patches_);
  }
  Patched(const Patched&) = delete;
  ~Patched() {
    workspace_.patches_.pop_back();
    workspace_.exchange(patches_);
    workspace_.state_ = state_before_;
  }

 private:
  Workspace& workspace_;
  Patches& patches_;
  std::uint64_t state_before_;
};

}  // namespace ksweep
