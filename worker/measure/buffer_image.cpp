#include "worker/measure/buffer_image.h"

#include <fmt/core.h>

#include "common/base/text.h"
#include "worker/measure/compare.h"

namespace ksweep {

BufferSpec BufferImage::spec_for(const Tensor& tensor) {
  const std::size_t data_bytes = tensor.extent() * size_of(tensor.dtype);
  const std::size_t data_offset = kGuardBytes + tensor.offset * size_of(tensor.dtype);
  return {.name = tensor.name,
          .bytes = (data_offset + data_bytes + 2 * kGuardBytes - 1) / kGuardBytes * kGuardBytes,
          .data_offset = data_offset,
          .data_bytes = data_bytes,
          .restored = tensor.access != Access::in && tensor.init.kind != InitKind::poison,
          .is_table = tensor.init.kind == InitKind::pointers};
}

BufferImage::BufferImage(Tensor tensor, std::size_t buffer)
    : tensor_(std::move(tensor)),
      buffer_(buffer),
      start_(spec_for(tensor_).data_offset),
      pages_(spec_for(tensor_).bytes) {
  const std::size_t size = size_of(tensor_.dtype);
  const auto add_guard = [&](std::size_t offset, std::size_t length) {
    if (guards_.empty() || guards_.back().offset + guards_.back().bytes != offset) guards_.push_back({offset, 0});
    guards_.back().bytes += length;
  };
  add_guard(0, start_);
  if (!tensor_.strides.empty()) {
    std::vector<bool> used(tensor_.extent());
    for_each_element(tensor_, [&](std::size_t, std::size_t offset) { used[offset] = true; });
    for (std::size_t offset = 0; offset < used.size(); ++offset) {
      if (!used[offset]) add_guard(start_ + offset * size, size);
    }
  }
  const std::size_t end = start_ + tensor_.extent() * size;
  add_guard(end, bytes().size() - end);
}

void BufferImage::assign(std::span<const std::byte> dense) { scatter(tensor_, dense, pages_.data() + start_); }

void BufferImage::exchange(std::size_t offset, std::span<std::byte> other) {
  std::ranges::swap_ranges(other, pages_.bytes().subspan(offset, other.size()));
}

void BufferImage::fill_guards_and_poison(FillPattern pattern) {
  const DType dtype = tensor_.dtype;
  if (tensor_.init.kind == InitKind::poison)
    fill_elements(pages_.bytes(), size_of(dtype), poison_element(dtype, pattern));
  const std::uint64_t guard = guard_element(dtype, pattern, buffer_);
  for (const Guard& run : guards_) fill_elements(pages_.bytes().subspan(run.offset, run.bytes), size_of(dtype), guard);
}

std::optional<std::string> BufferImage::damage_to_guards(std::span<const std::byte> buffer) const {
  const std::size_t size = size_of(tensor_.dtype);
  std::size_t count = 0;
  std::size_t first = 0;
  for (const Guard& run : guards_) {
    if (std::memcmp(&buffer[run.offset], &bytes()[run.offset], run.bytes) == 0) continue;
    for (std::size_t at = run.offset; at < run.offset + run.bytes; at += size) {
      if (std::memcmp(&buffer[at], &bytes()[at], size) != 0 && count++ == 0) first = at;
    }
  }
  if (count == 0) return std::nullopt;
  const auto offset =
      (static_cast<std::int64_t>(first) - static_cast<std::int64_t>(start_)) / static_cast<std::int64_t>(size);
  const auto extent = static_cast<std::int64_t>(tensor_.extent());
  const char* place = offset < extent ? "between the strided elements" : "past the end";
  return fmt::format("it wrote {} {} of `{}`, first at offset {} (the tensor has 0 to {})", counted(count, "element"),
                     offset < 0 ? "before the start" : place, tensor_.name, offset, extent - 1);
}

std::optional<std::string> BufferImage::damage_to_elements(std::span<const std::byte> buffer) const {
  if (std::memcmp(buffer.data(), bytes().data(), bytes().size()) == 0) return std::nullopt;
  const Dense now = elements_in(buffer);
  const Dense before = elements();
  const Difference changed = differing_bits(tensor_.dtype, now.bytes(), before.bytes());
  if (changed.count == 0) return std::nullopt;
  const auto shown = [&](const Dense& dense) { return format_element(tensor_.dtype, dense.bytes(), changed.first); };
  return fmt::format("it changed {} of {} of the input `{}`, first at {}: from {} to {}", changed.count,
                     counted(tensor_.elements(), "element"), tensor_.name, format_index(tensor_, changed.first),
                     shown(before), shown(now));
}

}  // namespace ksweep
