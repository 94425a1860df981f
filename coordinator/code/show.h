// What `ksweep show` prints.
#pragma once

#include "coordinator/formats/report_file.h"

namespace ksweep {

struct ShowOptions {
  std::vector<std::string> globs;  // for the kernel, the scenario and the variant, as far as they go
  std::string target;              // a glob; empty for all
  CodeStage stage = CodeStage::asm_;
  std::string python;  // as Disassembler takes it
};

// Writes each distinct listing of the results that match, under comments that name its results. Returns why any other
// was left out. Throws UsageError if there is none to write.
std::vector<std::string> write_code(const ReportFile& report, const ShowOptions& options, const Write& write);

}  // namespace ksweep
