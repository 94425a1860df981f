#include "coordinator/cli/report_folder.h"

#include <fmt/core.h>

#include "coordinator/folder/draft.h"
#include "coordinator/folder/sweep_report.h"
#include "coordinator/results/excerpt.h"

namespace ksweep {
namespace {

constexpr const char* kReportsFolder = "ksweep-reports";

// Another state folder numbers its sweeps anew, and must not replace this one's reports.
fs::path new_report_folder(SweepId sweep) {
  fs::path folder = fs::path(kReportsFolder) / std::to_string(sweep);
  for (int copy = 2; !fs::create_directories(folder); ++copy)
    folder.replace_filename(fmt::format("{}-{}", sweep, copy));
  return folder;
}

}  // namespace

void check_out(const fs::path& out) {
  out.empty() ? check_output_folder(kReportsFolder, "the report") : check_report_folder(out);
}

fs::path report_folder_for(Archive& archive, const Snapshot& snapshot, const fs::path& out) {
  if (out.empty()) return new_report_folder(snapshot.sweep.id);
  const Digest& against = snapshot.sweep.plan.against;
  if (!against || evidence_in(out) != against) return out;
  if (Excerpt nothing(0); SweepReport(archive, snapshot).make(nothing).has_passed()) return out;
  fs::path folder = new_report_folder(snapshot.sweep.id);
  std::fprintf(stderr, "The gate has not passed, so %s stays as it is, and the new report goes to %s\n", out.c_str(),
               folder.c_str());
  return folder;
}

}  // namespace ksweep
