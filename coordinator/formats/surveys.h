// Survey files: one model's pairs on one target, in the format of ROCm/aorta.
#pragma once

#include <map>

#include "common/codec/json_type.h"
#include "coordinator/formats/spool.h"

namespace ksweep {

struct SurveyPair {
  std::string spec;
  std::string kernel;
  std::string scenario;
  bool ok = false;
  std::string reason;
  std::string symbol;
  Digest object;
  double seconds = 0;
};

// A survey file without its pairs.
struct SurveyHead : ScanSummary {
  std::string model;
  std::string inventory;
  std::vector<SurveyPair> no_pairs;
};

const JsonType& json_type(Of<SurveyPair>);
const JsonType& json_type(Of<SurveyHead>);

class SurveyWriter {
 public:
  void add(const CaseRows& rows);
  void write_to(const Write& write) const;

 private:
  SurveyHead head_;
  Spool pairs_;
};

// By their paths in a report's folder.
using SurveyWriters = std::map<std::string, SurveyWriter>;
void add_to_survey(SurveyWriters& surveys, const CaseRows& rows);

}  // namespace ksweep
