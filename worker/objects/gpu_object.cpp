#include "worker/objects/gpu_object.h"

#include <algorithm>
#include <map>

#include "common/codec/json.h"

namespace ksweep {
namespace {

// From the MessagePack note that LLVM's AMDGPU guide describes under "Code Object V3 and Above Metadata".
GpuKernel amd_kernel(const Json& kernel) {
  const auto count = [&](const char* key) { return kernel.value(key, std::uint64_t{0}); };
  GpuKernel found{.symbol = kernel.at(".name"),
                  .resources = {{"registers", count(".vgpr_count")},
                                {"accumulator_registers", count(".agpr_count")},
                                {"scalar_registers", count(".sgpr_count")},
                                {"spills", count(".vgpr_spill_count") + count(".sgpr_spill_count")},
                                {"scalar_spills", count(".sgpr_spill_count")},
                                {"scratch_bytes", count(".private_segment_fixed_size")},
                                {"shared_bytes", count(".group_segment_fixed_size")},
                                {"max_threads", count(".max_flat_workgroup_size")},
                                {"warp_size", count(".wavefront_size")}}};
  for (const Json& arg : kernel.value(".args", Json::array())) {
    if (!arg.at(".value_kind").get<std::string>().starts_with("hidden_"))
      found.parameter_sizes.push_back(arg.at(".size"));
  }
  return found;
}

std::vector<GpuKernel> amd_kernels(const ElfFile& elf) {
  constexpr std::uint32_t kMetadataNote = 32;
  std::vector<GpuKernel> kernels;
  for (const auto& [type, body] : elf.notes) {
    if (type != kMetadataNote) continue;
    const Json metadata = Json::from_msgpack(body, /*strict=*/false);
    for (const Json& kernel : metadata.at("amdhsa.kernels")) kernels.push_back(amd_kernel(kernel));
  }
  return kernels;
}

// A `.nv.info` section is a list of records: a format, an attribute and 16 bits that, in format 4, are the size of what
// follows. Returns the first three words of each of those.
std::vector<std::array<std::uint32_t, 3>> cubin_records(const ElfFile& elf, const std::string& section,
                                                        std::uint8_t attribute) {
  std::vector<std::array<std::uint32_t, 3>> records;
  const auto info = std::ranges::find(elf.sections, section, &ElfSection::name);
  for (std::string_view rest = info != elf.sections.end() ? info->bytes : ""; rest.size() >= 4;) {
    const auto byte = [&](std::size_t at) { return static_cast<std::size_t>(static_cast<std::uint8_t>(rest[at])); };
    const std::string_view body = rest.substr(4, byte(0) == 4 ? byte(2) | byte(3) << 8 : 0);
    if (!body.empty() && byte(1) == attribute)
      std::memcpy(records.emplace_back().data(), body.data(), std::min(body.size(), sizeof records[0]));
    rest.remove_prefix(4 + body.size());
  }
  return records;
}

std::vector<std::uint32_t> cubin_parameters(const ElfFile& elf, const std::string& symbol) {
  constexpr std::uint8_t kParameter = 0x17;
  constexpr std::uint8_t kLargeParameter = 0x45;  // where they have over 4 KiB in all
  std::vector<std::uint32_t> sizes;
  for (const std::uint8_t attribute : {kParameter, kLargeParameter}) {
    for (const auto& [index, place, packed] : cubin_records(elf, ".nv.info." + symbol, attribute)) {
      const std::size_t ordinal = place & 0xffff;
      sizes.resize(std::max(sizes.size(), ordinal + 1));
      sizes[ordinal] = attribute == kParameter ? packed >> 18 : packed & 0xffff;
    }
  }
  return sizes;
}

// From sm_90 on, the section also holds the memory that the driver reserves, which no limit of a block counts.
std::uint64_t static_shared_bytes(const ElfFile& elf, const std::string& symbol) {
  constexpr std::uint64_t kReserved = 1024;
  const auto shared = std::ranges::find(elf.sections, ".nv.shared." + symbol, &ElfSection::name);
  if (shared == elf.sections.end()) return 0;
  const bool has_reserved = std::ranges::count(elf.symbols, ".nv.reservedSmem.offset0", &ElfSymbol::name) > 0;
  return shared->size - (has_reserved ? std::min(kReserved, shared->size) : 0);
}

// A cubin does not count spills. Like Triton's `n_spills`, these are the words of the thread's stack.
std::vector<GpuKernel> nvidia_kernels(const ElfFile& elf) {
  constexpr int kIsKernel = 0x10;
  constexpr std::uint8_t kRegisterCount = 0x2f;
  constexpr std::uint8_t kStackSize = 0x12;
  constexpr std::uint8_t kLaunchBounds = 0x05;
  std::map<std::uint32_t, std::uint32_t> registers;
  std::map<std::uint32_t, std::uint32_t> stacks;
  for (const auto& record : cubin_records(elf, ".nv.info", kRegisterCount)) registers[record[0]] = record[1];
  for (const auto& record : cubin_records(elf, ".nv.info", kStackSize)) stacks[record[0]] = record[1];
  std::vector<GpuKernel> kernels;
  for (std::uint32_t i = 0; i < elf.symbols.size(); ++i) {
    const ElfSymbol& symbol = elf.symbols[i];
    if (symbol.type != STT_FUNC || (symbol.other & kIsKernel) == 0) continue;
    kernels.push_back({symbol.name,
                       cubin_parameters(elf, symbol.name),
                       {{"registers", registers[i]},
                        {"spills", stacks[i] / 4},
                        {"scratch_bytes", stacks[i]},
                        {"shared_bytes", static_shared_bytes(elf, symbol.name)}}});
    for (const auto& [x, y, z] : cubin_records(elf, ".nv.info." + symbol.name, kLaunchBounds))
      kernels.back().resources.push_back({"max_threads", std::uint64_t{x} * y * z});
  }
  return kernels;
}

}  // namespace

int cuda_toolkit_of(const ElfFile& elf) {
  constexpr std::uint32_t kInfoNote = 1000;
  for (const auto& [type, body] : elf.notes) {
    std::array<std::uint16_t, 3> fields{};  // the note's version, an architecture, and the toolkit's version times ten
    if (elf.machine != EM_CUDA || type != kInfoNote || body.size() < sizeof fields) continue;
    std::memcpy(fields.data(), body.data(), sizeof fields);
    if (fields[0] >= 2) return fields[2] / 10;
  }
  return 0;
}

std::vector<GpuKernel> gpu_kernels(const ElfFile& elf) {
  if (elf.machine == EM_AMDGPU) return amd_kernels(elf);
  return elf.machine == EM_CUDA ? nvidia_kernels(elf) : std::vector<GpuKernel>();
}

}  // namespace ksweep
