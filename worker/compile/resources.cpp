#include "worker/compile/resources.h"

#include <algorithm>
#include <cstring>

#include "common/json.h"
#include "worker/compile/elf_file.h"

namespace ksweep {
namespace {

// From the MessagePack note that LLVM's AMDGPU guide describes under "Code Object V3 and Above Metadata".
std::vector<Resource> amd_resources(const ElfFile& elf, const std::string& symbol, std::uint64_t shared_bytes) {
  constexpr std::uint32_t kMetadataNote = 32;
  for (const auto& [type, body] : elf.notes) {
    if (type != kMetadataNote) continue;
    const Json metadata = Json::from_msgpack(body, /*strict=*/false);
    for (const Json& kernel : metadata.at("amdhsa.kernels")) {
      if (kernel.at(".name") != symbol) continue;
      const auto count = [&](const char* key) { return kernel.value(key, std::uint64_t{0}); };
      return {{"registers", count(".vgpr_count")},
              {"accumulator_registers", count(".agpr_count")},
              {"scalar_registers", count(".sgpr_count")},
              {"spills", count(".vgpr_spill_count") + count(".sgpr_spill_count")},
              {"scalar_spills", count(".sgpr_spill_count")},
              {"scratch_bytes", count(".private_segment_fixed_size")},
              {"shared_bytes", count(".group_segment_fixed_size") + shared_bytes}};
    }
  }
  return {};
}

// `.nv.info` is a list of records: a format, an attribute and 16 bits that, in format 4, are the size of what follows.
// The attributes read here have the number of a symbol and a value.
std::uint32_t cubin_attribute(const ElfFile& elf, const std::string& symbol, std::uint8_t attribute) {
  struct {
    std::uint8_t format, attribute;
    std::uint16_t size;
    std::uint32_t symbol, value;
  } record{};
  const auto info = std::ranges::find(elf.sections, ".nv.info", &ElfSection::name);
  for (std::size_t at = 0; info != elf.sections.end() && at + sizeof record <= info->bytes.size();) {
    std::memcpy(&record, &info->bytes[at], sizeof record);
    at += 4 + (record.format == 4 ? record.size : 0);
    if (record.format == 4 && record.attribute == attribute && record.symbol < elf.symbols.size() &&
        elf.symbols[record.symbol].name == symbol)
      return record.value;
  }
  return 0;
}

// A cubin does not count spills. Like Triton's `n_spills`, these are the words of the thread's stack.
std::vector<Resource> nvidia_resources(const ElfFile& elf, const std::string& symbol, std::uint64_t shared_bytes) {
  constexpr std::uint8_t kRegisterCount = 0x2f;
  constexpr std::uint8_t kStackSize = 0x12;
  const auto shared = std::ranges::find(elf.sections, ".nv.shared." + symbol, &ElfSection::name);
  const std::uint32_t stack = cubin_attribute(elf, symbol, kStackSize);
  return {{"registers", cubin_attribute(elf, symbol, kRegisterCount)},
          {"spills", stack / 4},
          {"scratch_bytes", stack},
          {"shared_bytes", (shared != elf.sections.end() ? shared->size : 0) + shared_bytes}};
}

}  // namespace

std::vector<Resource> resources_of(std::string_view object, const std::string& symbol,
                                   std::uint64_t launch_shared_bytes) {
  const ElfFile elf(object);
  std::vector<Resource> resources;
  if (elf.sections.empty()) return resources;
  if (elf.machine == EM_AMDGPU) resources = amd_resources(elf, symbol, launch_shared_bytes);
  if (elf.machine == EM_CUDA) resources = nvidia_resources(elf, symbol, launch_shared_bytes);
  std::uint64_t code_bytes = 0;
  for (const ElfSection& section : elf.sections) code_bytes += section.name.starts_with(".text") ? section.size : 0;
  resources.push_back({"code_bytes", code_bytes});
  return resources;
}

}  // namespace ksweep
