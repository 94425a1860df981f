// One sweep or survey, as a merge takes it.
#pragma once

#include "coordinator/formats/report_file.h"

namespace ksweep {

// The object that a compile key gave to one of a case's results.
struct KeyedObject {
  Digest key;
  Digest object;
  std::size_t result = 0;
};

struct SourceCase {
  CaseRows rows;
  Stage until = Stage::compile;
  std::vector<KeyedObject> objects;  // a survey has no keys
};

struct MergeSource {
  Digest sha256;  // of its index, or of its survey
  Report head;
  std::vector<SourceCase> cases;
  std::string survey_text;  // empty if it has evidence
  // Where its files were read.
  fs::path evidence_folder;
  std::vector<std::string> evidence_files;
  fs::path blob_folder;
  std::vector<std::string> blobs;

  bool has_evidence() const { return survey_text.empty(); }
};

constexpr std::string_view kSourcesFolder = "sources/";
constexpr const char* kSurveyPath = "survey.json";

std::string source_id(const Digest& sha256);
std::string source_folder(const Digest& sha256);

// The file must be a survey. Throws UsageError if a merged report could not hold it.
MergeSource survey_source(ReportFile file);

}  // namespace ksweep
