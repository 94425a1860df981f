// The text of a kernel at one stage of its compiler.
#pragma once

#include <cstdint>
#include <string>

namespace ksweep {

enum class Dialect : std::uint8_t { mlir, llvm, ptx, sass, amdgcn, x86 };

struct Listing {
  Dialect dialect = Dialect::mlir;
  std::string text;
};

constexpr std::string_view comment_mark(Dialect dialect) {
  return dialect == Dialect::x86 ? "#" : dialect == Dialect::llvm || dialect == Dialect::amdgcn ? ";" : "//";
}

}  // namespace ksweep
