// A named toolchain is a name for programs that a worker uses in place of its default ones.
#pragma once

#include <string>

#include "common/base/enum_names.h"

namespace ksweep {

// In place of a name: the worker's default programs.
constexpr std::string_view kDefaultToolchain = "default";

KSWEEP_ENUM(ProgramKind, cxx, python, nvcc)

// As in "a C++ compiler".
constexpr std::string_view title_of(ProgramKind kind) {
  return kind == ProgramKind::cxx ? "a C++ compiler" : kind == ProgramKind::python ? "a Python" : "an nvcc";
}

// A toolchain has at most one program of each kind.
struct NamedProgram {
  std::string toolchain;
  ProgramKind kind = ProgramKind::cxx;
  std::string command;
  bool operator==(const NamedProgram&) const = default;
};

}  // namespace ksweep
