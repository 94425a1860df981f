// Runs the vendors' disassemblers on code objects.
#pragma once

#include <mutex>
#include <vector>

#include "common/base/files.h"
#include "coordinator/code/listing.h"

namespace ksweep {

// It may be used from several threads.
class Disassembler {
 public:
  // `python` is empty for the default. Its Triton has an nvdisasm.
  explicit Disassembler(std::string python) : python_(std::move(python)) {}

  // The entry and the functions that it calls. Throws Error, which says what to install.
  Listing disassemble(const fs::path& object, const std::string& symbol);

 private:
  const std::vector<std::string>& nvdisasms();

  std::string python_;
  std::once_flag searched_;
  std::vector<std::string> nvdisasms_;
};

}  // namespace ksweep
