#include "worker/gpu/platform.h"

#include <fmt/core.h>

#include "common/codec/stored_json.h"

namespace ksweep {

std::string format_uuid(std::string_view sixteen_bytes) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < sixteen_bytes.size(); ++i) {
    const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(sixteen_bytes[i]));
  }
  return text;
}

KSWEEP_JSON(GpuInfo, KSWEEP_MEMBER(uuid), KSWEEP_MEMBER(model), KSWEEP_MEMBER(architecture), KSWEEP_MEMBER(driver),
            KSWEEP_MEMBER(is_host), KSWEEP_MEMBER(ordinal), KSWEEP_MEMBER(limits))

}  // namespace ksweep
