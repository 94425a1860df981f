// The raw evidence as a report folder holds it. docs/reports.md describes the files.
#pragma once

#include "common/json.h"
#include "common/records.h"
#include "coordinator/report/content_hash.h"

namespace ksweep {

// Of report.json, whose readers an added key does not disturb.
constexpr int kReportVersion = 1;
// Of the files below evidence/. The index states it, and it says which keys an audit expects in report.json.
constexpr int kEvidenceVersion = 2;

struct CaseEvidence {
  Case planned;
  std::optional<CaseRecord> record;  // absent if the sweep has not finished it
  KSWEEP_FIELDS(CaseEvidence, planned, record);
};

struct Sources {
  Digest manifest;
  std::vector<SourceFile> files;
  KSWEEP_FIELDS(Sources, manifest, files);
};

struct CasesFile {
  std::vector<CaseEvidence> cases;
  std::vector<Sources> sources;  // of the cases' builds and judges
  KSWEEP_FIELDS(CasesFile, cases, sources);
};

struct Seal {
  std::string path;
  Digest sha256;  // of its content
  KSWEEP_FIELDS(Seal, path, sha256);
};

struct Index {
  std::vector<Seal> evidence;
  std::vector<std::string> files;
  int schema_version = kEvidenceVersion;
  KSWEEP_FIELDS(Index, evidence, files, schema_version);
};

constexpr const char* kReportPath = "report.json";
constexpr const char* kPagePath = "report.html";
constexpr const char* kIndexPath = "evidence/index.json";
constexpr const char* kSweepPath = "evidence/sweep.json";
inline std::string cases_path(std::size_t batch) { return fmt::format("evidence/cases-{:04}.json", batch); }
inline std::string heat_path(const Digest& heat) { return fmt::format("evidence/heats/{}.json", heat.hex()); }
inline std::string log_path(const Digest& log) { return fmt::format("logs/{}.log", log.hex().substr(0, 16)); }
inline std::string object_path(const Digest& object, const std::string& extension) {
  return fmt::format("objects/{}.{}", object.hex(), extension);
}
std::string survey_path(const std::string& model, const std::string& target);

}  // namespace ksweep
