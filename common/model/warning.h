#pragma once

#include <string>

#include "common/base/enum_names.h"

namespace ksweep {

// docs/validation.md says what each kind means.
KSWEEP_ENUM(WarningKind, other_magnitudes, other_threads, large_error, float_mode, zeros_pass, constant_passes,
            no_finite_reference, no_output_changed, unstable_reference, unused_param, autotune_configs,
            autotune_options, too_few_cores, timing_lock, device_throttled, device_clock, device_shared, weak_problem)

// `--strict` makes a warning of such a kind a failure. The other kinds are about the spec or the host.
constexpr bool is_about_kernel(WarningKind kind) {
  using enum WarningKind;
  return kind == other_magnitudes || kind == other_threads || kind == large_error || kind == float_mode;
}

struct Warning {
  WarningKind kind = WarningKind::other_magnitudes;
  std::string text;
};

// For evidence from before warnings had kinds.
WarningKind kind_of_old_warning(std::string_view text);

}  // namespace ksweep
