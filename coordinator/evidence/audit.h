// Checks a report against its own evidence. docs/reports.md says what that proves.
#pragma once

#include "coordinator/evidence/findings.h"
#include "coordinator/join/source.h"
#include "coordinator/results/case_figures.h"

namespace ksweep {

struct Audit {
  std::vector<Finding> findings;  // the more specific first
  std::size_t results = 0;
  std::size_t imported = 0;  // from surveys, which have no evidence
  std::size_t visits = 0;
  std::size_t files = 0;  // objects and logs
  fs::path folder;
  Digest evidence_sha256;
  std::vector<MergeSource> sources;  // as derived; a sweep's own report has one
};

// Sees each case whose evidence could be read.
using CaseVisit = std::function<void(const StoredSweep&, const CaseFigures&)>;

// Of a report's folder, or its report.json. Throws UsageError if it is neither.
Audit audit_report(const fs::path& report, const CaseVisit& visit = {});

// The same, but it throws UsageError at a finding. `user` is the option or command that needs the report.
Audit sound_report(const fs::path& report, std::string_view user, const CaseVisit& visit = {});

}  // namespace ksweep
