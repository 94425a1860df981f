#include "worker/measure/variations.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "worker/device/parallel.h"
#include "worker/measure/inputs.h"

namespace ksweep {
namespace {

constexpr std::size_t kLargeBytes = std::size_t{64} << 20;
constexpr std::size_t kPartBytes = std::size_t{16} << 20;

// Narrow types get less, so that their own range is not what fails.
double shift_for(DType dtype) { return size_of(dtype) == 1 ? 8 : 128; }
int exponent_for(DType dtype) { return size_of(dtype) == 1 ? 3 : dtype == DType::fp16 ? 5 : 10; }

bool can_be_jittered(const Tensor& tensor) {
  return tensor.is_input() && is_float(tensor.dtype) && tensor.elements() > 0;
}

}  // namespace

std::size_t varied_elements(const Tensor& tensor) {
  if (tensor.elements() * size_of(tensor.dtype) <= kLargeBytes) return tensor.elements();
  const std::size_t part = kPartBytes / size_of(tensor.dtype);
  const auto row = static_cast<std::size_t>(tensor.shape.back());
  return row <= part ? part / row * row : part;
}

Variations::Variations(HeatHost& host, const HeatJob& job, const Workspace& workspace)
    : host_(host), workspace_(workspace), seed_(job.seed) {
  for (std::size_t buffer = 0; buffer < workspace.images().size(); ++buffer) {
    if (tensor(buffer).is_random() && !is_only_a_source(job, tensor(buffer))) random_inputs_.push_back(buffer);
  }
}

// If a function refuses the changed values, its sources stay as they are.
Patches Variations::with_dependents(Patches patches) const {
  const std::vector<BufferImage>& images = workspace_.images();
  const auto write_source = [&](const Tensor& source, std::span<std::byte> dense) {
    const auto has_name = [&](const BufferImage& image) { return image.tensor().name == source.name; };
    const auto image = std::ranges::find_if(images, has_name);
    const Pages bytes(image->bytes().size(), /*sparse=*/true);
    for (const ByteRange& range : image->spec().ranges)
      copy_bytes(range.of(image->bytes()), bytes.data() + range.offset);
    for (const Patch& patch : patches) {
      if (&images[patch.buffer] == &*image) copy_bytes(patch.bytes.bytes(), bytes.data() + patch.offset);
    }
    copy_bytes(image->elements_in(bytes.bytes()).bytes(), dense.data());
  };
  Patches computed;
  for (std::size_t buffer = 0; buffer < images.size(); ++buffer) {
    const auto is_its_source = [&](const Patch& patch) {
      return tensor(buffer).is_computed_from(tensor(patch.buffer).name);
    };
    if (std::ranges::none_of(patches, is_its_source)) continue;
    Pages dense(tensor(buffer).elements() * size_of(tensor(buffer).dtype));
    try {
      host_.compute_input(tensor(buffer), write_source, dense.bytes());
    } catch (const InitError&) {
      std::erase_if(patches, is_its_source);
      return with_dependents(std::move(patches));
    }
    add_patches(buffer, std::move(dense), computed);
  }
  std::ranges::move(computed, std::back_inserter(patches));
  return patches;
}

bool Variations::has_random_floats() const {
  return std::ranges::any_of(random_inputs_, [&](std::size_t buffer) { return tensor(buffer).is_random_float(); });
}

Pages Variations::draw(const Tensor& like, std::size_t elements) {
  const Tensor part{.name = fmt::format("{} {}", like.name, ++draws_),
                    .dtype = like.dtype,
                    .shape = {static_cast<std::int64_t>(elements)},
                    .init = like.init};
  return generate(part, seed_, Draw::further, host_.blobs());
}

void Variations::add_patches(std::size_t buffer, Pages dense, Patches& patches) const {
  const BufferImage& image = workspace_.images()[buffer];
  const Tensor& of = image.tensor();
  if (of.strides.empty()) return patches.push_back({buffer, image.start(), std::move(dense)});
  const std::vector<ByteRange>& ranges = image.spec().ranges;
  const std::size_t first = patches.size();
  for (const ByteRange& range : ranges) {
    const ByteRange data = image.spec().data_in(range);
    patches.push_back({buffer, data.offset, Pages::copy_of(data.of(image.bytes()))});
  }
  const std::size_t size = size_of(of.dtype);
  for_each_element(of, [&](std::size_t flat, std::size_t offset) {
    if (flat * size >= dense.bytes().size()) return;
    const std::size_t at = image.start() + offset * size;
    const Patch& patch = patches[first + range_with(ranges, at)];
    std::memcpy(patch.bytes.data() + (at - patch.offset), dense.data() + flat * size, size);
  });
}

Patch Variations::element_patch(std::size_t buffer, std::size_t flat, const std::byte* element) const {
  const std::size_t size = size_of(tensor(buffer).dtype);
  return {buffer, workspace_.images()[buffer].start() + offset_of(tensor(buffer), flat) * size,
          Pages::copy_of({element, size})};
}

Pages Variations::transformed(std::size_t buffer, std::size_t count,
                              const std::function<void(std::span<double>)>& transform) const {
  const DType dtype = tensor(buffer).dtype;
  const Dense present = workspace_.images()[buffer].elements();
  Pages dense(count * size_of(dtype));
  std::array<double, 1024> block;
  for (std::size_t start = 0; start < count; start += block.size()) {
    const std::span<double> values = std::span(block).first(std::min(block.size(), count - start));
    load_doubles(dtype, &present.bytes()[start * size_of(dtype)], values);
    transform(values);
    store_doubles(dtype, values, dense.data() + start * size_of(dtype));
  }
  return dense;
}

Patches Variations::redrawn() {
  Patches patches;
  for (const std::size_t buffer : random_inputs_)
    add_patches(buffer, draw(tensor(buffer), varied_elements(tensor(buffer))), patches);
  return with_dependents(std::move(patches));
}

Patches Variations::with_outputs_poisoned() const {
  Patches patches;
  for (const std::size_t buffer : workspace_.outputs()) {
    if (tensor(buffer).access != Access::out) continue;
    const BufferImage& image = workspace_.images()[buffer];
    for (const ByteRange& range : image.spec().ranges) patches.push_back({buffer, range.offset, image.copy_of(range)});
  }
  return patches;
}

// At most `count`, with addresses of their own.
std::vector<std::size_t> Variations::inner_places(const Tensor& of, std::size_t count) {
  const std::size_t elements = of.elements();
  // One more than a multiple of this is no multiple of 2, 3, 5 or 7.
  const std::size_t step = elements >= 4096 ? 210 : elements >= 64 ? 6 : elements >= 8 ? 2 : 1;
  std::mt19937_64 random(seed_ + ++draws_);
  std::map<std::size_t, std::size_t> by_offset;
  for (std::size_t tries = 0; tries < 4 * count && by_offset.size() < count; ++tries) {
    const std::size_t flat =
        std::min((elements / 4 + random() % (elements / 2 + 1)) / step * step + (step > 1 ? 1 : 0), elements - 1);
    by_offset.emplace(offset_of(of, flat), flat);
  }
  std::vector<std::size_t> places;
  places.reserve(count);
  for (const auto& [offset, flat] : by_offset) places.push_back(flat);
  return places;
}

Patches Variations::with_few_replaced(std::span<const std::size_t> buffers) {
  constexpr std::size_t kFew = 3;
  // A largest or a least value shows in more outputs than an ordinary one, which a maximum or a ReLU would drop.
  constexpr std::array<double, kFew> kOfRandn = {5, -5, 3};
  Patches patches;
  for (const std::size_t buffer : buffers) {
    const Tensor& of = tensor(buffer);
    const Pages values = draw(of, kFew);
    if (of.init.kind == InitKind::randn) store_doubles(of.dtype, kOfRandn, values.data());
    for (std::size_t i = 0; const std::size_t flat : inner_places(of, kFew))
      patches.push_back(element_patch(buffer, flat, values.data() + i++ * size_of(of.dtype)));
  }
  return with_dependents(std::move(patches));
}

Patches Variations::with_two_swapped() {
  Patches patches;
  for (const std::size_t buffer : random_inputs_) {
    const BufferImage& image = workspace_.images()[buffer];
    const std::vector<std::size_t> places = inner_places(image.tensor(), 2);
    for (std::size_t i = 0; places.size() == 2 && i < 2; ++i) {
      const std::size_t other =
          image.start() + offset_of(image.tensor(), places[1 - i]) * size_of(image.tensor().dtype);
      patches.push_back(element_patch(buffer, places[i], &image.bytes()[other]));
    }
  }
  return with_dependents(std::move(patches));
}

Patches Variations::rescaled(Magnitude magnitude, bool are_whole) const {
  Patches patches;
  for (const std::size_t buffer : random_inputs_) {
    if (!tensor(buffer).is_random_float()) continue;
    const double factor = std::ldexp(1, magnitude.scale * exponent_for(tensor(buffer).dtype));
    const double shift = magnitude.shift * shift_for(tensor(buffer).dtype);
    const auto rescale = [&](std::span<double> values) {
      for (double& value : values) value = value * factor + shift;
    };
    const std::size_t count = are_whole ? tensor(buffer).elements() : varied_elements(tensor(buffer));
    add_patches(buffer, transformed(buffer, count, rescale), patches);
  }
  return with_dependents(std::move(patches));
}

std::size_t Variations::bytes_beyond_parts() const {
  std::size_t bytes = 0;
  for (const std::size_t buffer : random_inputs_) {
    const Tensor& of = tensor(buffer);
    if (of.is_random_float()) bytes += (of.elements() - varied_elements(of)) * size_of(of.dtype);
  }
  return bytes;
}

std::string Variations::describe(Magnitude magnitude) const {
  std::map<std::string, std::vector<std::string>> names;
  for (const std::size_t buffer : random_inputs_) {
    const Tensor& of = tensor(buffer);
    if (!of.is_random_float()) continue;
    names[magnitude.shift != 0 ? fmt::format("shifted by {:+}", magnitude.shift * shift_for(of.dtype))
                               : fmt::format("scaled by 2^{}", magnitude.scale * exponent_for(of.dtype))]
        .push_back(fmt::format("`{}`", of.name));
  }
  std::vector<std::string> parts;
  parts.reserve(names.size());
  for (const auto& [change, tensors] : names) parts.push_back(fmt::format("{} {}", fmt::join(tensors, ", "), change));
  return fmt::format("{}", fmt::join(parts, " and "));
}

double Variations::jitter() const {
  double least = 0x1p-14;  // far above the rounding of an fp32 reference
  for (const BufferImage& image : workspace_.images()) {
    if (can_be_jittered(image.tensor())) least = std::max(least, 2 * limits_of(image.tensor().dtype).epsilon);
  }
  return least;
}

Patches Variations::jittered() {
  const double share = jitter();
  std::mt19937_64 random(seed_ + ++draws_);
  Patches patches;
  for (std::size_t buffer = 0; buffer < workspace_.images().size(); ++buffer) {
    if (!can_be_jittered(tensor(buffer))) continue;
    const auto shake = [&](std::span<double> values) {
      for (double& value : values) value *= random() % 2 == 0 ? 1 + share : 1 - share;
    };
    add_patches(buffer, transformed(buffer, varied_elements(tensor(buffer)), shake), patches);
  }
  return patches;
}

InputChange::InputChange(const Workspace& workspace, Patches patches, bool repeats_first)
    : patches_(std::move(patches)), calls_{.bytes = 1} {
  for (const Patch& patch : patches_) calls_.bytes += patch.bytes.bytes().size() * (repeats_first ? 2 : 1);
  calls_.file = source_.emplace(BufferSpec{.bytes = calls_.bytes}).file();
  std::size_t used = 0;
  const auto add = [&](const Patch& patch, std::span<const std::byte> bytes) {
    std::ranges::copy(bytes, &source_->bytes()[used]);
    calls_.calls.back().push_back({patch.buffer, patch.offset, bytes.size(), std::exchange(used, used + bytes.size())});
  };
  if (repeats_first) {
    calls_.calls.emplace_back();
    for (const Patch& patch : patches_) {
      const BufferImage& image = workspace.images()[patch.buffer];
      if (image.tensor().is_input()) add(patch, image.bytes().subspan(patch.offset, patch.bytes.bytes().size()));
    }
  }
  calls_.calls.emplace_back();
  for (const Patch& patch : patches_) add(patch, patch.bytes.bytes());
}

}  // namespace ksweep
