// The raw evidence as a report's folder holds it. docs/reports.md describes the files.
#pragma once

#include "common/codec/json_type.h"
#include "coordinator/results/case_figures.h"

namespace ksweep {

// Of the files below evidence/. The index states it, and it says which keys an audit expects in report.json.
constexpr int kEvidenceVersion = 2;

struct Sources {
  Digest manifest;
  std::vector<SourceFile> files;
};

struct CasesFile {
  std::vector<CaseEvidence> cases;
  std::vector<Sources> sources;  // of the cases' builds, oracles and checks
};

struct FileHash {
  std::string path;
  Digest sha256;  // as content_sha256() gives it
};

struct Index {
  std::vector<FileHash> evidence;
  std::vector<std::string> files;  // the folder's other files that belong to the report
  std::int32_t schema_version = kEvidenceVersion;
};

const JsonType& json_type(Of<CasesFile>);
const JsonType& json_type(Of<Index>);

constexpr const char* kIndexPath = "evidence/index.json";
constexpr const char* kSweepPath = "evidence/sweep.json";
std::string cases_path(std::size_t batch);

}  // namespace ksweep
