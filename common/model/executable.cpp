#include "common/model/executable.h"

#include <cxxabi.h>

#include "common/base/text.h"

namespace ksweep {

std::string source_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  if (!text) return symbol;
  std::string name = replaced(text.get(), "(anonymous namespace)::", "");
  for (int depth = 0; !name.empty();) {
    depth += name.back() == ')' ? 1 : name.back() == '(' ? -1 : 0;
    name.pop_back();
    if (depth == 0) break;
  }
  return name.starts_with("void ") ? name.substr(5) : name;
}

std::string Executable::name_of_step(std::size_t position) const {
  return ksweep::name_of_step(position, steps.at(position).kind, source_name(steps[position].symbol));
}

}  // namespace ksweep
