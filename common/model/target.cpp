#include "common/model/target.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace ksweep {
namespace {

// In the order of TargetKind.
constexpr std::array<std::string_view, 6> kExamples = {"cpu", "sm_90", "gfx942", "opencl", "interpreter", "gpu"};

// Whether the name is the prefix, a number, and perhaps letters: sm_90, gfx90a.
bool is_numbered(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return name.size() >= 2 && name.size() <= 5 && std::isdigit(static_cast<unsigned char>(name[0])) != 0 &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

TargetKind kind_of_architecture(std::string_view name) {
  if (is_numbered(name, "sm_")) return TargetKind::nvidia;
  if (is_numbered(name, "gfx")) return TargetKind::amd;
  return static_cast<TargetKind>(std::ranges::find(kExamples, name) - kExamples.begin());
}

}  // namespace

Target::Target(std::string text) : text_(std::move(text)), kind_(kind_of_architecture(architecture())) {}

Target Target::example_of(TargetKind kind) { return Target(std::string(kExamples.at(static_cast<std::size_t>(kind)))); }

std::string_view Target::base_architecture() const {
  const std::string_view whole = architecture();
  return kind_ == TargetKind::nvidia ? whole.substr(0, whole.find_last_not_of("af") + 1) : whole;
}

std::string_view Target::vendor() const {
  return kind_ == TargetKind::nvidia ? "nvidia" : kind_ == TargetKind::amd ? "amd" : architecture();
}

// A cubin also runs on later GPUs of its major version, unless it uses features that only its own has. Triton always
// does from sm_90 on, so there only a target with `f` counts. The embedded sm_87 and sm_101 run only their own code.
bool Target::runs_on(std::string_view device) const {
  const std::string_view own = base_architecture();
  if (own == device) return true;
  const auto major = [](std::string_view name) { return name.substr(0, name.size() - 1); };
  const auto is_embedded = [](std::string_view name) { return name == "sm_87" || name == "sm_101"; };
  return kind_ == TargetKind::nvidia && major(own) == major(device) && own < device && !is_embedded(own) &&
         !is_embedded(device) && (major(own) == "sm_7" || major(own) == "sm_8" || architecture().ends_with('f'));
}

Target Target::gpu_in_tracing() const {
  Target gpu = is_interpreter() && names_model() ? Target(text_.substr(architecture().size() + 1)) : *this;
  return gpu.kind_ == TargetKind::nvidia || gpu.kind_ == TargetKind::amd ? gpu : example_of(TargetKind::nvidia);
}

bool Target::accepts_model(std::string_view model) const {
  return !names_model() || model.find(std::string_view(text_).substr(architecture().size() + 1)) != std::string::npos;
}

}  // namespace ksweep
