#pragma once

#include <elf.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ksweep {

struct ElfSection {
  std::string name;
  std::uint64_t size = 0;
  std::string_view bytes;  // empty if it takes no room in the file
};

struct ElfSymbol {
  std::string name;
  int type = 0;
  bool is_defined = false;
  int other = 0;
};

// What a code object says of itself. One that is no ELF file has nothing.
struct ElfFile {
  // `object` must outlive this.
  explicit ElfFile(std::string_view object);

  int machine = 0;
  std::vector<ElfSection> sections;
  std::vector<ElfSymbol> symbols;
  std::vector<ElfSymbol> dynamic_symbols;
  std::vector<std::pair<std::uint32_t, std::string>> notes;  // by type
};

}  // namespace ksweep
