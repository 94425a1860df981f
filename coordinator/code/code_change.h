// What `ksweep diff --code` finds. docs/compilers.md says what each member means.
#pragma once

#include "coordinator/formats/report_file.h"
#include "coordinator/results/difference.h"

namespace ksweep {

struct CodeOptions {
  std::optional<CodeStage> stage;  // whose lines are shown; by default the first that differs
  std::uint64_t most_lines = 40;   // of each change
  std::string python;              // as Disassembler takes it
};

struct StageChange {
  CodeStage stage = CodeStage::ttir;
  std::uint64_t lines = 0;  // of the old text
  std::uint64_t removed = 0;
  std::uint64_t added = 0;
};

// Changed lines, with some equal ones around them.
struct Hunk {
  std::vector<std::string> before;
  std::vector<std::string> removed;
  std::vector<std::string> added;
  std::vector<std::string> after;
};

// How one object became another. It is named after the first result that has the change.
struct CodeChange : ObjectChange {
  std::uint64_t results = 0;
  std::optional<CodeStage> first_stage;  // absent if no stage that both have differs
  std::vector<StageChange> stages;
  std::vector<AmountChange> figures;  // of resources, occupancy and instructions, the greatest change first
  double score = 0;
  std::optional<CodeStage> shown_stage;
  std::vector<Hunk> hunks;
  std::uint64_t lines_left_out = 0;
  std::vector<std::string> notes;  // what could not be compared
};

// The greatest change comes first.
std::vector<CodeChange> code_changes(const ReportFile& before, const ReportFile& after,
                                     const std::vector<ObjectChange>& objects, const CodeOptions& options);

}  // namespace ksweep
