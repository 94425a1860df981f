// Where a report's folder has the files that its rows refer to.
#pragma once

#include "common/model/job.h"

namespace ksweep {

constexpr const char* kReportPath = "report.json";
constexpr const char* kPagePath = "report.html";

std::string heat_path(const Digest& heat);
std::string log_path(const Digest& log);
std::string object_path(const Digest& object, const std::string& extension);
std::string stage_path(const KeptStage& stage);
std::string survey_path(const std::string& model, const std::string& target);

}  // namespace ksweep
