#include "worker/measure/workspace.h"

#include <algorithm>

#include "worker/measure/hashes.h"
#include "worker/measure/variations.h"

namespace ksweep {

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
    total += static_cast<double>(bytes) * (spec.restored                                                  ? 3
                                           : (spec.is_uniform || spec.is_large_input) && target_.is_cpu() ? 1
                                                                                                          : 2);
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
    BufferImage& image = images_.emplace_back(tensor, std::move(specs[buffer]), buffer, device_->image_memory(buffer));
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

void Workspace::fill(const std::function<void(const Tensor&, std::span<std::byte>)>& produce, Refill refill) {
  verify_inputs();
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    BufferImage& image = images_[buffer];
    const InitKind kind = image.tensor().init.kind;
    if (kind == InitKind::poison || kind == InitKind::pointers ||
        (is_filled_ && refill == Refill::drawn && !is_drawn(image.tensor().init)))
      continue;
    image.assign([&](std::span<std::byte> dense) { produce(image.tensor(), dense); });
    if (image.tensor().access == Access::in) stale_[buffer] = image.spec().ranges;
  }
  is_filled_ = true;
  state_ = ++states_;
  distrust_outputs();
}

Digest Workspace::inputs_sha256(bool on_device) {
  std::multimap<std::string, Digest> by_name;
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    const Tensor& tensor = images_[buffer].tensor();
    if (!tensor.is_input() || tensor.init.kind == InitKind::pointers) continue;
    const Dense elements = on_device && tensor.access == Access::in ? read(buffer) : images_[buffer].elements();
    by_name.emplace(tensor.name, tree_sha256(elements.bytes()));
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
    if (std::ranges::any_of(images_, [](const auto& image) { return image.spec().is_large_input && image.has_gaps(); }))
      verify_inputs();
    pattern_ = pattern;
    distrust_outputs();
    for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
      BufferImage& image = images_[buffer];
      image.fill_guards_and_poison(pattern);
      if (image.tensor().access != Access::in) continue;
      if (image.has_gaps()) {
        stale_[buffer] = image.spec().ranges;
      } else {
        std::ranges::copy(image.guards(), std::back_inserter(stale_[buffer]));
      }
    }
  }
  write_stale_inputs();
  for (const std::size_t buffer : buffers) {
    const BufferImage& image = images_[buffer];
    if (image.tensor().access == Access::in) continue;
    if (image.spec().is_uniform) {
      write(buffer, image.guards());
      device_->fill(buffer, image.poison_word());
    } else if (rewindable_.insert(buffer).second || image.has_gaps() || !device_->rewind(buffer)) {
      write(buffer, image.spec().ranges);
    }
  }
}

void Workspace::exchange(Patches& patches) {
  for (const Patch& patch : patches) {
    BufferImage& image = images_[patch.buffer];
    image.exchange(patch.offset, patch.bytes.bytes());
    rewindable_.erase(patch.buffer);
    if (image.tensor().access != Access::in) continue;
    std::vector<ByteRange>& stale = stale_[patch.buffer];
    const ByteRange range{patch.offset, patch.bytes.bytes().size()};
    if (stale.empty() || !stale.back().contains(range)) stale.push_back(range);
  }
}

void Workspace::distrust() {
  has_lost_a_check_ |= std::exchange(has_deferred_, false);
  distrust_outputs();
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    if (images_[buffer].tensor().access == Access::in) stale_[buffer] = images_[buffer].spec().ranges;
  }
}

std::span<const std::byte> Workspace::fetch(std::size_t buffer) {
  device_->fetch(buffer, images_[buffer].spec().whole());
  return device_->read(buffer);
}

bool Workspace::is_intact(std::size_t buffer, ByteRange range) {
  const BufferImage& image = images_[buffer];
  const bool has_guards = image.has_gaps() || !image.spec().data().contains(range);
  if (!has_guards && image.tensor().access != Access::in) return true;
  const std::optional<std::uint64_t> fingerprint = device_->fingerprint(buffer, range);
  const Sighting sighting{buffer, range, state_, has_guards ? std::optional(pattern_) : std::nullopt,
                          fingerprint.value_or(0)};
  if (fingerprint && intact_.contains(sighting)) return true;
  if (!device_->has_image(buffer, range)) {
    device_->fetch(buffer, range);
    if (!image.is_intact(device_->read(buffer), range)) return false;
  }
  if (fingerprint) intact_.insert(sighting);
  return true;
}

void Workspace::verify(std::size_t buffer, ByteRange range) {
  if (!is_intact(buffer, range)) throw InputChanged(images_[buffer].tensor().name);
}

void Workspace::verify_inputs() {
  if (!std::exchange(has_deferred_, false)) return;
  write_stale_inputs();
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    const BufferSpec& spec = images_[buffer].spec();
    if (!spec.is_large_input) continue;
    for (const ByteRange& range : {spec.bands()[0], spec.data(), spec.bands()[1]}) verify(buffer, range);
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

std::vector<std::uint64_t> Workspace::output_fingerprints() {
  std::vector<std::uint64_t> fingerprints;
  for (const std::size_t buffer : outputs_) {
    const std::optional<std::uint64_t> fingerprint = device_->fingerprint(buffer, images_[buffer].spec().data());
    if (fingerprint) {
      fingerprints.push_back(*fingerprint);
    } else {
      std::ranges::copy(quick_hash(read(buffer).bytes()), std::back_inserter(fingerprints));
    }
  }
  return fingerprints;
}

void Workspace::keeping_outputs(const std::function<void()>& action) {
  Patches kept;
  for (const std::size_t buffer : outputs_) {
    for (const ByteRange& range : images_[buffer].spec().ranges)
      kept.push_back({buffer, range.offset, Pages::copy_of(range.of(fetch(buffer)))});
  }
  action();
  for (const Patch& part : kept) device_->write(part.buffer, part.offset, part.bytes.bytes());
  distrust_outputs();
}

void Workspace::add_damage(std::size_t buffer, Damage& damage) {
  const BufferImage& image = images_[buffer];
  const std::span<const std::byte> bytes = fetch(buffer);
  const auto to_guards = image.damage_to_guards(bytes);
  const auto to_elements = image.tensor().access == Access::in ? image.damage_to_elements(bytes) : std::nullopt;
  if (image.spec().is_large_input && (to_elements || (to_guards && !image.damage_to_bands(bytes))))
    changed_large_inputs_.insert(image.tensor().name);
  if (!damage.guards) damage.guards = to_guards;
  if (!damage.inputs) damage.inputs = to_elements;
}

Damage Workspace::inspect(Buffers buffers) {
  const InputWrites writes = device_->large_input_writes();
  const bool defers = may_defer_ && writes == InputWrites::costly_to_check;
  bool has_skipped = false;
  Damage damage;
  for (const std::size_t buffer : buffers) {
    const BufferSpec& spec = images_[buffer].spec();
    if (spec.is_large_input && writes == InputWrites::none) continue;
    const bool are_bands_intact =
        std::ranges::count_if(spec.bands(), [&](ByteRange band) { return is_intact(buffer, band); }) == 2;
    if (spec.is_large_input && defers) {
      if (!are_bands_intact && !damage.guards) damage.guards = images_[buffer].damage_to_bands(device_->read(buffer));
      has_skipped = true;
    } else if (!are_bands_intact || !is_intact(buffer, spec.data())) {
      add_damage(buffer, damage);
    }
  }
  if (damage.guards) {
    for (const std::size_t buffer : outputs_) fetch(buffer);
    device_->note_stray_writes();
  }
  if (damage.guards || damage.inputs) {
    distrust();
    return damage;
  }
  has_deferred_ |= has_skipped;
  // What is patched will soon be overwritten.
  for (const Patches* patches : has_skipped ? patches_ : std::vector<const Patches*>()) {
    for (const Patch& patch : *patches) {
      if (images_[patch.buffer].spec().is_large_input) verify(patch.buffer, {patch.offset, patch.bytes.bytes().size()});
    }
  }
  return damage;
}

}  // namespace ksweep
