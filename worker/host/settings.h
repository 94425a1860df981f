#pragma once

#include <vector>

#include "common/base/files.h"
#include "common/model/toolchain.h"

namespace ksweep {

struct WorkerSettings {
  fs::path state;
  std::string name;
  std::uint32_t slots = 1;
  std::string python;
  std::string cxx;                 // a program, and perhaps arguments
  std::uint64_t memory_limit = 0;  // for each compiler, kernel and oracle, and for the tensors of a case
  bool compile_while_timing = false;
  std::vector<std::string> labels;
  std::uint64_t cache_limit = std::uint64_t{10} << 30;
  double idle_seconds = 0;  // without work, after which it leaves; 0: never
  bool local = false;       // a child of `ksweep run`, which logs nothing and never drains
  std::vector<NamedProgram> toolchains;
  fs::path nvcc;         // of a named toolchain; otherwise the environment says where the toolkit is
  bool sandbox = false;  // for every job, and not only for those that ask for it
  std::vector<std::string> sandbox_allowed;  // further folders that confined code may read
  std::uint64_t sandbox_disk = std::uint64_t{16} << 30;
  std::vector<std::string> opencl_environment;  // NAME=VALUE, which put a sanitizer in place of the host's platforms
};

}  // namespace ksweep
