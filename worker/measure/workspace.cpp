#include "worker/measure/workspace.h"

#include <algorithm>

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
    const BufferSpec spec = BufferImage::spec_for(entry.tensor);
    total += static_cast<double>(spec.bytes) * (spec.restored ? 3 : 2);
    // Its patch, and the two copies of that which the device is given.
    if (entry.tensor.is_random())
      total += 3.0 * static_cast<double>(varied_elements(entry.tensor) * size_of(entry.tensor.dtype));
    // Dense copies, and at worst a guard of two words in every second place.
    if (!entry.tensor.strides.empty())
      total += 8.0 * static_cast<double>(entry.tensor.elements() + entry.tensor.extent());
  }
  return total;
}

Workspace::Workspace(HeatHost& host, const Target& target, const BufferPlan& plan, const DeviceOptions& options) {
  std::vector<BufferSpec> specs;
  specs.reserve(plan.entries_.size());
  for (const auto& entry : plan.entries_) specs.push_back(BufferImage::spec_for(entry.tensor));
  device_ = host.open_device(target, std::move(specs), options);
  for (const auto& [tensor, pointees] : plan.entries_) {
    if (tensor.is_output()) outputs_.push_back(images_.size());
    BufferImage& image = images_.emplace_back(tensor, images_.size());
    image.fill_guards_and_poison(pattern_);
    std::vector<std::uint64_t> table;
    table.reserve(pointees.size());
    for (const std::size_t pointee : pointees) table.push_back(device_->data_address(pointee));
    if (!table.empty()) image.assign(std::as_bytes(std::span(table)));
  }
}

const BufferImage* Workspace::find(const Tensor& tensor) const {
  const auto found = std::ranges::find(images_, tensor, &BufferImage::tensor);
  return found == images_.end() ? nullptr : &*found;
}

void Workspace::fill(const std::function<Pages(const Tensor&)>& source) {
  for (BufferImage& image : images_) {
    const InitKind kind = image.tensor().init.kind;
    if (kind != InitKind::poison && kind != InitKind::pointers) image.assign(source(image.tensor()).bytes());
  }
  distrust();
}

Digest Workspace::inputs_sha256(bool on_device) {
  std::map<std::string, Digest> by_name;
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    const Tensor& tensor = images_[buffer].tensor();
    if (!tensor.is_input() || tensor.init.kind == InitKind::pointers) continue;
    by_name[tensor.name] =
        sha256((on_device && tensor.access == Access::in ? read(buffer) : images_[buffer].elements()).bytes());
  }
  Hasher hasher;
  for (const auto& [name, digest] : by_name) hasher.update(digest.view());
  return hasher.finish();
}

void Workspace::reset(Buffers buffers, FillPattern pattern) {
  if (pattern != pattern_) {
    pattern_ = pattern;
    for (BufferImage& image : images_) image.fill_guards_and_poison(pattern);
    distrust();
  }
  for (std::size_t buffer = 0; buffer < images_.size(); ++buffer) {
    const bool is_in = images_[buffer].tensor().access == Access::in;
    if (is_in ? trusted_.insert(buffer).second : std::ranges::count(buffers, buffer) > 0)
      device_->write(buffer, images_[buffer].bytes());
  }
}

void Workspace::exchange(Patches& patches) {
  for (const Patch& patch : patches) {
    images_[patch.buffer].exchange(patch.offset, patch.bytes.bytes());
    trusted_.erase(patch.buffer);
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
  Damage damage;
  for (const std::size_t buffer : buffers) {
    const BufferImage& image = images_[buffer];
    const std::span<const std::byte> bytes = device_->read(buffer);
    if (!damage.guards) damage.guards = image.damage_to_guards(bytes);
    if (!damage.inputs && image.tensor().access == Access::in) damage.inputs = image.damage_to_elements(bytes);
  }
  if (damage.guards) device_->note_stray_writes();
  if (damage.guards || damage.inputs) distrust();
  return damage;
}

}  // namespace ksweep
