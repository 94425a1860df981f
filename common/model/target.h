#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ksweep {

// `any_gpu` is only for probes, and asks which GPUs a worker has. `unknown` is what no language serves.
enum class TargetKind : std::uint8_t { cpu, nvidia, amd, opencl, interpreter, any_gpu, unknown };

// Where a case runs, as a user writes it: an architecture, and after a colon perhaps a part of the device model's name,
// as in `sm_90:H100`.
class Target {
 public:
  Target() = default;
  explicit Target(std::string text);
  // A target of that kind, for asking whether a host has a toolchain: `sm_90` for NVIDIA's GPUs.
  static Target example_of(TargetKind kind);

  const std::string& text() const { return text_; }
  TargetKind kind() const { return kind_; }
  std::string_view architecture() const { return std::string_view(text_).substr(0, text_.find(':')); }
  // Without the letter by which one of NVIDIA's selects further features: sm_90 for sm_90a.
  std::string_view base_architecture() const;
  // "nvidia" or "amd", and for any other target its architecture.
  std::string_view vendor() const;
  // True if code for this target runs on a GPU of that architecture, as its driver names it.
  bool runs_on(std::string_view device) const;
  bool names_model() const { return architecture().size() < text_.size(); }
  // True if the target names no model, or a part of this one.
  bool accepts_model(std::string_view model) const;

  bool is_cpu() const { return kind_ == TargetKind::cpu; }
  bool is_interpreter() const { return kind_ == TargetKind::interpreter; }
  // True if its code is built for the device model that the compiler's own host has.
  bool is_built_in_place() const { return is_cpu() || kind_ == TargetKind::opencl; }

  // The GPU that a Python function is told it has: an H100, unless the target names an architecture as in `gfx942` or
  // `interpreter:gfx942`.
  Target gpu_in_tracing() const;

  auto operator<=>(const Target&) const = default;

 private:
  std::string text_;
  TargetKind kind_ = TargetKind::unknown;
};

}  // namespace ksweep
