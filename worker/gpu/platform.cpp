#include "worker/gpu/platform.h"

#include <fmt/core.h>

#include "common/codec/stored_json.h"
#include "worker/device/parallel.h"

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

bool GpuContext::has_bytes(Memory memory, std::size_t offset, std::span<const std::byte> bytes) {
  std::vector<std::byte> piece(kPieceBytes);
  for (std::size_t at = 0; at < bytes.size(); at += piece.size()) {
    piece.resize(std::min(piece.size(), bytes.size() - at));
    download(memory, offset + at, piece);
    if (std::memcmp(piece.data(), &bytes[at], piece.size()) != 0) return false;
  }
  return true;
}

}  // namespace ksweep
