#include "common/plan.h"

#include <algorithm>
#include <cctype>

namespace ksweep {
namespace {

// Whether the name is the prefix, a number, and perhaps letters: sm_90, gfx90a.
bool is_numbered(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return name.size() >= 2 && name.size() <= 5 && std::isdigit(static_cast<unsigned char>(name[0])) != 0 &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::size_t Tensor::elements() const {
  std::size_t count = 1;
  for (const std::int64_t length : shape) count *= length;
  return count;
}

std::size_t Tensor::extent() const {
  if (strides.empty() || elements() == 0) return elements();
  std::size_t last = 0;
  for (std::size_t axis = 0; axis < std::min(shape.size(), strides.size()); ++axis)
    last += (shape[axis] - 1) * strides[axis];
  return last + 1;
}

const Tensor* Launch::find_tensor(std::string_view name) const {
  const auto found = std::ranges::find(tensors, name, &Tensor::name);
  return found == tensors.end() ? nullptr : &*found;
}

bool serves(Language language, std::string_view target) {
  const std::string_view architecture = architecture_of(target);
  switch (language) {
    case Language::triton:
      return is_numbered(architecture, "sm_") || is_numbered(architecture, "gfx") || is_interpreter(target);
    case Language::cuda: return is_numbered(architecture, "sm_");
    case Language::hip: return is_numbered(architecture, "gfx");
    case Language::opencl: return architecture == "opencl";
    default: return architecture == "cpu";
  }
}

}  // namespace ksweep
