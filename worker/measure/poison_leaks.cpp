#include "worker/measure/poison_leaks.h"

#include <algorithm>

#include "common/base/text.h"

namespace ksweep {
namespace {

bool is_leak(Origin origin) { return origin != Origin::kernel; }

std::vector<Origin> origins_in(Workspace& workspace, std::size_t buffer) {
  const Tensor& tensor = workspace.images()[buffer].tensor();
  std::vector<Origin> origins = origins_of(tensor.dtype, workspace.pattern(), workspace.read(buffer).bytes());
  if (tensor.access != Access::out) std::ranges::replace(origins, Origin::unwritten, Origin::kernel);
  return origins;
}

}  // namespace

PoisonLeaks::PoisonLeaks(Workspace& workspace) {
  for (const std::size_t buffer : workspace.outputs()) {
    std::vector<Origin> origins = origins_in(workspace, buffer);
    if (std::ranges::any_of(origins, is_leak)) suspects_[buffer] = std::move(origins);
  }
}

std::optional<std::string> PoisonLeaks::confirm(Workspace& workspace) const {
  for (const auto& [buffer, before] : suspects_) {
    std::vector<Origin> origins = origins_in(workspace, buffer);
    for (std::size_t i = 0; i < origins.size(); ++i) {
      // The poison must be the new fill pattern's, and a marked NaN must be gone.
      const bool followed = before[i] == Origin::unwritten ? origins[i] == before[i] : origins[i] != before[i];
      origins[i] = followed ? before[i] : Origin::kernel;
    }
    if (auto leaks = describe_leaks(workspace.images()[buffer].tensor(), origins)) return leaks;
  }
  return std::nullopt;
}

std::optional<std::string> describe_leaks(const Tensor& tensor, std::span<const Origin> origins) {
  const auto first = std::ranges::find_if(origins, is_leak);
  if (first == origins.end()) return std::nullopt;
  return fmt::format("`{}` has {} of {} wrong, first at {}{}", tensor.name, std::ranges::count(origins, *first),
                     counted(origins.size(), "element"), format_index(tensor, first - origins.begin()),
                     explain(*first));
}

}  // namespace ksweep
