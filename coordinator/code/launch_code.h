#pragma once

#include "coordinator/code/disassembler.h"
#include "coordinator/formats/report_file.h"

namespace ksweep {

// The code of one launch, as a report's folder holds it. The report and the launch must outlive it.
class LaunchCode {
 public:
  LaunchCode(const ReportFile& report, const LaunchRow& launch);

  const LaunchRow& launch() const { return launch_; }
  // In the compiler's order: those that were kept, and `asm` if the object can be disassembled.
  std::vector<CodeStage> stages() const;
  // Throws Error, which says why it cannot be had.
  Listing read(CodeStage stage, Disassembler& disassembler) const;

 private:
  bool is_machine_code() const;
  fs::path checked_path(const std::string& path, std::string_view subfolder) const;

  fs::path folder_;
  const LaunchRow& launch_;
  std::string object_path_;
};

}  // namespace ksweep
