#include "coordinator/join/source.h"

#include <fmt/core.h>

#include <map>

#include "common/base/text.h"
#include "coordinator/results/paths.h"

namespace ksweep {

std::string source_id(const Digest& sha256) { return sha256.hex().substr(0, 16); }

std::string source_folder(const Digest& sha256) { return fmt::format("{}{}/", kSourcesFolder, source_id(sha256)); }

MergeSource survey_source(ReportFile file) {
  SurveyInfo& survey = file.survey.value();
  Report& report = file.report;
  if (report.results.empty()) file.refuse("`pairs` must be a list of at least one");
  if (survey_path(report.models[0].name, survey.target).size() > NAME_MAX)
    file.refuse("`model` is too long for a file's name");
  MergeSource source{.sha256 = survey.sha256, .survey_text = std::move(survey.text)};
  std::map<Digest, CodeObjectRow> objects;
  for (ResultRow& row : std::exchange(report.results, {})) {
    for (const auto& [key, name] : {std::pair("model", &row.model),
                                    {"spec", &row.spec},
                                    {"kernel", &row.kernel},
                                    {"scenario", &row.scenario},
                                    {"target", &row.target}}) {
      if (!is_printable(*name))
        file.refuse(fmt::format("pair {}: `{}` has a control character", source.cases.size() + 1, key));
    }
    if (!row.ok && row.reason.empty()) row.reason = "the survey gives no reason";
    if (row.object)
      objects.try_emplace(
          row.object,
          CodeObjectRow{.sha256 = row.object, .target = row.target, .symbol = row.symbol, .symbols = {row.symbol}});
    source.cases.push_back(
        {{.results = {std::move(row)}, .inventory = report.models[0].inventory, .scans = survey.scans}});
  }
  for (auto& [hash, object] : objects) report.code_objects.push_back(std::move(object));
  source.head = std::move(report);
  return source;
}

}  // namespace ksweep
