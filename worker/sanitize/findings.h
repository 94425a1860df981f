// Reads the first fault out of what a sanitizer has printed.
#pragma once

#include "common/model/plan.h"
#include "worker/device/sanitizer_call.h"

namespace ksweep {

// Of AddressSanitizer, UBSan or ThreadSanitizer, behind the lines of driver.c that say where those buffers lie.
std::optional<Failure> finding_on_cpu(std::string_view log, std::span<const SanitizedBuffer> buffers);
std::optional<Failure> finding_of_oclgrind(std::string_view log);
std::optional<Failure> finding_of_compute_sanitizer(std::string_view log);

}  // namespace ksweep
