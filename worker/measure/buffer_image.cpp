#include "worker/measure/buffer_image.h"

#include <fmt/core.h>

#include "common/base/text.h"
#include "worker/device/parallel.h"
#include "worker/measure/compare.h"

namespace ksweep {

BufferImage::BufferImage(Tensor tensor, BufferSpec spec, std::size_t buffer, std::span<std::byte> memory)
    : tensor_(std::move(tensor)),
      spec_(std::move(spec)),
      buffer_(buffer),
      pages_(memory.empty() ? Pages(spec_.bytes, /*sparse=*/spec_.ranges.size() > 1 || spec_.is_uniform)
                            : Pages(nullptr, memory)),
      versions_(pieces_in(tensor_.elements() * size_of(tensor_.dtype), kVersionedBytes)) {
  if (tensor_.strides.empty()) {
    const std::size_t end = start() + spec_.data_bytes;
    guards_ = {{0, start()}, {end, spec_.bytes - end}};
    return;
  }
  const std::size_t size = size_of(tensor_.dtype);
  const std::vector<ByteRange>& ranges = spec_.ranges;
  std::vector<std::vector<bool>> used;
  used.reserve(ranges.size());
  for (const ByteRange& range : ranges) used.emplace_back(range.bytes / size);
  for_each_element(tensor_, [&](std::size_t, std::size_t offset) {
    const std::size_t at = start() + offset * size;
    const std::size_t range = ranges.size() == 1 ? 0 : range_with(ranges, at);
    used[range][(at - ranges[range].offset) / size] = true;
  });
  for (std::size_t range = 0; range < ranges.size(); ++range) {
    for (std::size_t i = 0; i < used[range].size(); ++i) {
      if (used[range][i]) continue;
      const std::size_t at = ranges[range].offset + i * size;
      if (guards_.empty() || guards_.back().end() != at) guards_.push_back({at, 0});
      guards_.back().bytes += size;
    }
  }
}

// No two images have a version in common, as a second heat has new ones for the same tensors.
void BufferImage::note_change(ByteRange range) {
  static std::uint64_t last = 0;
  if (!tensor_.strides.empty()) return static_cast<void>(std::ranges::fill(versions_, ++last));
  const std::size_t end =
      std::min(pieces_in(std::max(range.end(), start()) - start(), kVersionedBytes), versions_.size());
  for (std::size_t i = (std::max(range.offset, start()) - start()) / kVersionedBytes; i < end; ++i)
    versions_[i] = ++last;
}

void BufferImage::assign(const std::function<void(std::span<std::byte>)>& produce) {
  note_change(spec_.data());
  if (tensor_.strides.empty()) return produce(pages_.bytes().subspan(start(), spec_.data_bytes));
  const Pages dense(tensor_.elements() * size_of(tensor_.dtype));
  produce(dense.bytes());
  scatter(tensor_, dense.bytes(), pages_.data() + start());
}

void BufferImage::exchange(std::size_t offset, std::span<std::byte> other) {
  if (spec_.is_uniform) return;  // its only patch is its own poison
  note_change({offset, other.size()});
  std::ranges::swap_ranges(other, pages_.bytes().subspan(offset, other.size()));
}

void BufferImage::fill_guards_and_poison(FillPattern pattern) {
  const DType dtype = tensor_.dtype;
  fill_with_poison(dtype, pattern, std::as_writable_bytes(std::span(&poison_word_, 1)));
  if (tensor_.init.kind == InitKind::poison && !spec_.is_uniform) {
    for (const ByteRange& range : spec_.ranges) fill_with_poison(dtype, pattern, range.of(pages_.bytes()));
  }
  const std::uint64_t guard = guard_element(dtype, pattern, buffer_);
  for (const ByteRange& run : guards_) fill_elements(run.of(pages_.bytes()), size_of(dtype), guard);
}

Pages BufferImage::copy_of(ByteRange range) const {
  Pages copy = Pages::copy_of(range.of(bytes()));
  if (spec_.is_uniform) fill_with_word(spec_.data().of(copy.bytes()), poison_word_);
  return copy;
}

Dense BufferImage::elements() const {
  if (!spec_.is_uniform) return elements_in(bytes());
  Pages poison(spec_.data_bytes);
  fill_with_word(poison.bytes(), poison_word_);
  return Dense(std::move(poison));
}

bool BufferImage::is_intact(std::span<const std::byte> buffer, ByteRange range) const {
  const std::vector<ByteRange>& fixed = tensor_.access == Access::in ? spec_.ranges : guards_;
  for (auto part = std::ranges::upper_bound(fixed, range.offset, {}, &ByteRange::end);
       part != fixed.end() && part->offset < range.end(); ++part) {
    const std::size_t from = std::max(part->offset, range.offset);
    const ByteRange both{from, std::min(part->end(), range.end()) - from};
    if (!equal_bytes(both.of(buffer), both.of(bytes()).data())) return false;
  }
  return true;
}

std::optional<std::string> BufferImage::damage_to_guards(std::span<const std::byte> buffer) const {
  return damage_to(guards_, buffer);
}

std::optional<std::string> BufferImage::damage_to_bands(std::span<const std::byte> buffer) const {
  return damage_to(std::array{guards_.front(), guards_.back()}, buffer);
}

std::optional<std::string> BufferImage::damage_to(std::span<const ByteRange> guards,
                                                  std::span<const std::byte> buffer) const {
  const std::size_t size = size_of(tensor_.dtype);
  std::size_t count = 0;
  std::size_t first = 0;
  for (const ByteRange& run : guards) {
    if (std::memcmp(&buffer[run.offset], &bytes()[run.offset], run.bytes) == 0) continue;
    for (std::size_t at = run.offset; at < run.offset + run.bytes; at += size) {
      if (std::memcmp(&buffer[at], &bytes()[at], size) != 0 && count++ == 0) first = at;
    }
  }
  if (count == 0) return std::nullopt;
  const auto offset =
      (static_cast<std::int64_t>(first) - static_cast<std::int64_t>(start())) / static_cast<std::int64_t>(size);
  const auto extent = static_cast<std::int64_t>(tensor_.extent());
  const char* place = offset < extent ? "between the strided elements" : "past the end";
  return fmt::format("it wrote {} {} of `{}`, first at offset {} (the tensor has 0 to {})", counted(count, "element"),
                     offset < 0 ? "before the start" : place, tensor_.name, offset, extent - 1);
}

std::optional<std::string> BufferImage::damage_to_elements(std::span<const std::byte> buffer) const {
  if (is_intact(buffer, spec_.data())) return std::nullopt;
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
