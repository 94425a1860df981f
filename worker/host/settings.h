#pragma once

#include <string>

#include "common/files.h"

namespace ksweep {

struct WorkerSettings {
  fs::path state;
  std::string name;
  std::uint32_t slots = 1;
  std::string python;
  std::string cxx;                 // a program, and perhaps arguments
  std::uint64_t memory_limit = 0;  // for each compiler, kernel and oracle, and for the tensors of a case
  bool compile_while_timing = false;
};

}  // namespace ksweep
