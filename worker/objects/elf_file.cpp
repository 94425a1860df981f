#include "worker/objects/elf_file.h"

#include <gelf.h>

#include <memory>

namespace ksweep {

ElfFile::ElfFile(std::string_view object) {
  elf_version(EV_CURRENT);
  std::string writable(object);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(writable.data(), writable.size()), elf_end);
  GElf_Ehdr file{};
  std::size_t section_names = 0;
  if (gelf_getehdr(elf.get(), &file) == nullptr || elf_getshdrstrndx(elf.get(), &section_names) != 0) return;
  machine = file.e_machine;
  const auto text = [&](std::size_t table, std::size_t offset) {
    const char* found = elf_strptr(elf.get(), table, offset);
    return std::string(found != nullptr ? found : "");
  };
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const bool has_bytes = header.sh_type != SHT_NOBITS && header.sh_offset <= object.size();
    sections.push_back({text(section_names, header.sh_name), header.sh_size,
                        has_bytes ? object.substr(header.sh_offset, header.sh_size) : ""});
    Elf_Data* data = elf_getdata(section, nullptr);
    if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) {
      GElf_Sym symbol{};
      for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
        (header.sh_type == SHT_SYMTAB ? symbols : dynamic_symbols)
            .push_back({text(header.sh_link, symbol.st_name), GELF_ST_TYPE(symbol.st_info),
                        symbol.st_shndx != SHN_UNDEF, symbol.st_other});
      }
    } else if (header.sh_type == SHT_NOTE) {
      GElf_Nhdr note{};
      for (std::size_t at = 0, name = 0, body = 0; (at = gelf_getnote(data, at, &note, &name, &body)) != 0;)
        notes.emplace_back(note.n_type, std::string(static_cast<const char*>(data->d_buf) + body, note.n_descsz));
    }
  }
}

}  // namespace ksweep
