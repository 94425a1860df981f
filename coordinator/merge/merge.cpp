#include "coordinator/merge/merge.h"

#include <set>

#include "coordinator/audit/audit.h"
#include "coordinator/merge/join.h"
#include "coordinator/report/folder.h"
#include "coordinator/report/report_file.h"
#include "coordinator/report/rows.h"

namespace ksweep {
namespace {

std::vector<MergeSource> sources_in(const fs::path& input, const std::string& target) {
  if (std::error_code ignored; !fs::is_directory(input, ignored)) {
    if (const ReportFile file = read_report_file(input); file.is_survey()) {
      try {
        return {survey_source(with_target(file.json, file.file, target))};
      } catch (const std::exception& error) {
        file.refuse(error);
      }
    }
  }
  return sound_report(input, "merge").sources;
}

Index copy_sources(const std::vector<MergeSource>& sources, const fs::path& folder) {
  Index index;
  std::set<std::string> files;
  const auto copy = [&](const fs::path& from, const std::string& path) {
    if (!files.insert(path).second) return;
    fs::create_directories((folder / path).parent_path());
    fs::copy_file(from, folder / path);
  };
  for (const MergeSource& source : sources) {
    const std::string root = source_folder(source.sha256);
    index.evidence.push_back({root + (source.survey.is_null() ? kIndexPath : kSurveyPath), source.sha256});
    if (!source.survey.is_null())
      write_in_pieces(folder / root / kSurveyPath, [&](const Write& write) { write(format_report(source.survey)); });
    for (const std::string& path : source.evidence_files) copy(source.evidence_folder / path, root + path);
    for (const std::string& path : source.blobs) copy(source.blob_folder / path, path);
  }
  for (const MergeSource& source : sources) {
    for (const SourceCase& said : source.cases)
      files.insert(survey_path(text(said.rows.results.at(0), "model"), text(said.rows.results[0], "target")));
  }
  index.files.assign(files.begin(), files.end());
  return index;
}

}  // namespace

Json merge_reports(const std::vector<fs::path>& inputs, const std::string& target, const fs::path& folder, Sink& sink) {
  check_report_folder(folder);
  const ReportDraft draft(folder);
  std::vector<MergeSource> sources;
  for (const fs::path& input : inputs) std::ranges::move(sources_in(input, target), std::back_inserter(sources));
  put_in_order(sources);

  const Index index = copy_sources(sources, draft.path());
  write_index(draft.path(), index);
  DerivedFiles files(draft.path());
  Json head = join_sources(sources, content_sha256(index), [&](const CaseRows& rows) {
    files.add(rows);
    sink.add(rows);
  });
  files.finish(head);
  draft.commit();
  sink.finish(head);
  return head;
}

}  // namespace ksweep
