#include "worker/measure/workspace.h"

#include <algorithm>

#include "worker/device/parallel.h"
#include "worker/measure/variations.h"

namespace ksweep {
namespace {

// The SHA-256 of up to 8 MiB. Of more, that of the hashes of its pieces, which all cores can work on.
Digest tree_sha256(std::span<const std::byte> bytes) {
  constexpr std::size_t kLeafBytes = std::size_t{8} << 20;
  if (bytes.size() <= kLeafBytes) return sha256(bytes);
  std::vector<Digest> leaves(pieces_in(bytes.size(), kLeafBytes));
  for_each_piece(
      bytes.size(),
      [&](std::size_t first, std::size_t length) { leaves[first / kLeafBytes] = sha256(bytes.subspan(first, length)); },
      kLeafBytes);
  return sha256(std::as_bytes(std::span(leaves)));
}

}  // namespace

std::vector<std::size_t> BufferPlan::add(std::span<const Tensor> tensors) {
  const auto buffer_of = [&](Entry entry) {
    const std::size_t buffer = std::ranges::find(entries_, entry) - entries_.begin();
    if (buffer == entries_.size()) entries_.push_back(std::move(entry));
    return buffer;
  };
  std::vector<std::size_t> buffers;
  for (const Tensor& tensor : tensors) {
    Entry entry{tensor};
    for (const std::string& name : tensor.init.pointers)
      entry.pointees.push_back(buffer_of({tensors[position_of_tensor(tensors, name)]}));
    buffers.push_back(buffer_of(std::move(entry)));
  }
  return buffers;
}

double BufferPlan::bytes() const {
  double total = 0;
  for (const Entry& entry : entries_) {
    const BufferSpec spec = buffer_spec(entry.tensor, target_);
    const std::size_t bytes = bytes_in(spec.ranges);
    total += static_cast<double>(bytes) * (spec.restored ? 3 : 2);
    // Its patch, and the two copies of that which the device is given.
    if (entry.tensor.is_random())
      total += 3.0 * static_cast<double>(varied_elements(entry.tensor) * size_of(entry.tensor.dtype));
    // Dense copies, and at worst a guard of two words in every second place.
    const std::size_t places = bytes / size_of(entry.tensor.dtype);
    if (!entry.tensor.strides.empty()) total += 8.0 * static_cast<double>(entry.tensor.elements() + places);
  }
  return total;
}

Workspace::Workspace(HeatHost& host, const BufferPlan& plan, const DeviceOptions& options, bool may_defer)
    : may_defer_(may_defer) {
  std::vector<BufferSpec> specs;
  specs.reserve(plan.entries_.size());
  for (const auto& entry : plan.entries_) specs.push_back(buffer_spec(entry.tensor, plan.target_));
  device_ = host.open_device(plan.target_, specs, options);
  for (const auto& [tensor, pointees] : plan.entries_) {
    const std::size_t buffer = images_.size();
    if (tensor.is_output()) outputs_.push_back(buffer);
    BufferImage& image = images_.emplace_back(tensor, std::move(specs[buffer]), buffer);
    image.fill_guards_and_poison(pattern_);
    std::vector<std::uint64_t> table;
    table.reserve(pointees.size());
    for (const std::size_t pointee : pointees) table.push_back(device_->data_address(pointee));
    if (!table.empty())
      image.assign(
          [&](std::span<std::byte> dense) { std::ranges::copy(std::as_bytes(std::span(table)), dense.begin()); });
  }
  distrust();
}

const BufferImage* Workspace::find(const Tensor& tensor) const {
  const auto found = std::ranges::find(images_, tensor, &BufferImage::tensor);
  return found == images_.end() ? nullptr : &*found;
}

void Workspace::fill(const std::function<void(const Tensor&, std::span<std::byte>)>& produce) {
  verify_inputs();
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    BufferImage& image = images_[buffer];
    const InitKind kind = image.tensor().init.kind;
    const bool is_drawn = kind == InitKind::randn || kind == InitKind::rand || kind == InitKind::randint;
    if (kind == InitKind::poison || kind == InitKind::pointers || (is_filled_ && !is_drawn)) continue;
    image.assign([&](std::span<std::byte> dense) { produce(image.tensor(), dense); });
    if (image.tensor().access == Access::in) stale_[buffer] = image.spec().ranges;
  }
  is_filled_ = true;
}

Digest Workspace::inputs_sha256(bool on_device) {
  std::map<std::string, Digest> by_name;
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    const Tensor& tensor = images_[buffer].tensor();
    if (!tensor.is_input() || tensor.init.kind == InitKind::pointers) continue;
    by_name[tensor.name] =
        tree_sha256((on_device && tensor.access == Access::in ? read(buffer) : images_[buffer].elements()).bytes());
  }
  Hasher hasher;
  for (const auto& [name, digest] : by_name) hasher.update(digest.view());
  return hasher.finish();
}

void Workspace::write(std::size_t buffer, std::span<const ByteRange> ranges) {
  for (const ByteRange& range : ranges) device_->write(buffer, range.offset, range.of(images_[buffer].bytes()));
}

void Workspace::write_stale_inputs() {
  for (const auto& [buffer, ranges] : std::exchange(stale_, {})) write(buffer, ranges);
}

void Workspace::reset(Buffers buffers, FillPattern pattern) {
  if (pattern != pattern_) {
    // The guards between strided elements are written with the elements.
    const auto has_gaps = [](const BufferImage& image) { return image.guards().size() > 2; };
    if (std::ranges::any_of(images_, [&](const auto& image) { return image.spec().is_large_input && has_gaps(image); }))
      verify_inputs();
    pattern_ = pattern;
    for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
      BufferImage& image = images_[buffer];
      image.fill_guards_and_poison(pattern);
      if (image.tensor().access != Access::in) continue;
      if (has_gaps(image)) {
        stale_[buffer] = image.spec().ranges;
      } else {
        std::ranges::copy(image.guards(), std::back_inserter(stale_[buffer]));
      }
    }
  }
  write_stale_inputs();
  for (const std::size_t buffer : buffers) {
    if (images_[buffer].tensor().access != Access::in) write(buffer, images_[buffer].spec().ranges);
  }
}

void Workspace::exchange(Patches& patches) {
  for (const Patch& patch : patches) {
    BufferImage& image = images_[patch.buffer];
    image.exchange(patch.offset, patch.bytes.bytes());
    if (image.tensor().access != Access::in) continue;
    std::vector<ByteRange>& stale = stale_[patch.buffer];
    const ByteRange range{patch.offset, patch.bytes.bytes().size()};
    if (stale.empty() || range.offset < stale.back().offset || range.end() > stale.back().end()) stale.push_back(range);
  }
}

void Workspace::distrust() {
  has_lost_a_check_ |= std::exchange(has_deferred_, false);
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    if (images_[buffer].tensor().access == Access::in) stale_[buffer] = images_[buffer].spec().ranges;
  }
}

void Workspace::verify(std::size_t buffer, std::span<const ByteRange> ranges) {
  for (const ByteRange& range : ranges) device_->fetch(buffer, range);
  if (!images_[buffer].matches(device_->read(buffer), ranges)) throw InputChanged(images_[buffer].tensor().name);
}

void Workspace::verify_inputs() {
  if (!std::exchange(has_deferred_, false)) return;
  write_stale_inputs();
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    if (images_[buffer].spec().is_large_input) verify(buffer, images_[buffer].spec().ranges);
  }
}

Outputs Workspace::read_outputs() {
  Outputs outputs;
  for (const std::size_t buffer : outputs_) {
    const Tensor& tensor = images_[buffer].tensor();
    outputs[tensor.name] = widen(tensor.dtype, read(buffer).bytes());
  }
  return outputs;
}

Damage Workspace::inspect(Buffers buffers) {
  const InputWrites writes = device_->large_input_writes();
  const bool defers = may_defer_ && writes == InputWrites::costly_to_check;
  bool has_skipped = false;
  Damage damage;
  for (const std::size_t buffer : buffers) {
    const BufferImage& image = images_[buffer];
    const bool is_large = image.spec().is_large_input;
    if (is_large && writes == InputWrites::none) continue;
    if (is_large && defers) {
      if (!damage.guards) damage.guards = image.damage_to_bands(device_->read(buffer));
      has_skipped = true;
      continue;
    }
    if (is_large) device_->fetch(buffer, {0, image.spec().bytes});
    const std::span<const std::byte> bytes = device_->read(buffer);
    const auto to_guards = image.damage_to_guards(bytes);
    const auto to_elements = image.tensor().access == Access::in ? image.damage_to_elements(bytes) : std::nullopt;
    if (is_large && (to_elements || (to_guards && !image.damage_to_bands(bytes))))
      changed_large_inputs_.insert(image.tensor().name);
    if (!damage.guards) damage.guards = to_guards;
    if (!damage.inputs) damage.inputs = to_elements;
  }
  if (damage.guards) device_->note_stray_writes();
  if (damage.guards || damage.inputs) {
    distrust();
    return damage;
  }
  has_deferred_ |= has_skipped;
  // What is patched will soon be overwritten.
  for (const Patches* patches : has_skipped ? patches_ : std::vector<const Patches*>()) {
    for (const Patch& patch : *patches) {
      if (images_[patch.buffer].spec().is_large_input)
        verify(patch.buffer, std::array{ByteRange{patch.offset, patch.bytes.bytes().size()}});
    }
  }
  return damage;
}

}  // namespace ksweep
