// One sweep or survey, as a merge takes it.
#pragma once

#include "common/files.h"
#include "common/plan.h"
#include "coordinator/report/sink.h"

namespace ksweep {

struct SourceCase {
  CaseRows rows;
  Stage until = Stage::compile;
  std::vector<Digest> keys;  // of each result's build, where known
};

struct MergeSource {
  Digest sha256;  // of its index, or of its survey
  Json head;
  std::vector<SourceCase> cases;
  Json survey;  // null if it has evidence

  // Where it was read.
  fs::path evidence_folder;
  std::vector<std::string> evidence_files;
  fs::path blob_folder;
  std::vector<std::string> blobs;
};

constexpr std::string_view kSourcesFolder = "sources/";
constexpr const char* kUnknownTarget = "unknown";
constexpr const char* kSurveyPath = "survey.json";
inline std::string source_id(const Digest& sha256) { return sha256.hex().substr(0, 16); }
inline std::string source_folder(const Digest& sha256) {
  return fmt::format("{}{}/", kSourcesFolder, source_id(sha256));
}

// From a survey file's content with its `target`, which is what a merged report keeps of it. Throws where it is no
// survey.
MergeSource survey_source(const Json& survey);

// Adds the target that the file's name gives, as in MODEL.TARGET.json, or else the fallback.
Json with_target(nlohmann::json survey, const fs::path& file, const std::string& fallback);

}  // namespace ksweep
