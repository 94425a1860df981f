#include "coordinator/evidence/merge.h"

#include "coordinator/evidence/audit.h"
#include "coordinator/folder/derived_files.h"
#include "coordinator/folder/draft.h"
#include "coordinator/folder/open_report.h"
#include "coordinator/formats/content_hash.h"
#include "coordinator/join/join.h"
#include "coordinator/results/paths.h"

namespace ksweep {
namespace {

std::vector<MergeSource> sources_in(const fs::path& input, const std::string& target) {
  if (std::error_code ignored; !fs::is_directory(input, ignored)) {
    if (ReportFile file = open_report(input, target); file.survey) return {survey_source(std::move(file))};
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
    index.evidence.push_back({root + (source.has_evidence() ? kIndexPath : kSurveyPath), source.sha256});
    if (!source.has_evidence())
      write_in_pieces(folder / root / kSurveyPath, [&](const Write& write) { write(source.survey_text); });
    for (const std::string& path : source.evidence_files) copy(source.evidence_folder / path, root + path);
    for (const std::string& path : source.blobs) copy(source.blob_folder / path, path);
  }
  for (const MergeSource& source : sources) {
    for (const SourceCase& content : source.cases)
      files.insert(survey_path(content.rows.results.at(0).model, content.rows.results[0].target));
  }
  index.files.assign(files.begin(), files.end());
  return index;
}

}  // namespace

Report merge_reports(const std::vector<fs::path>& inputs, const std::string& target, const fs::path& folder,
                     Sink& sink) {
  check_report_folder(folder);
  const ReportDraft draft(folder);
  std::vector<MergeSource> sources;
  for (const fs::path& input : inputs) std::ranges::move(sources_in(input, target), std::back_inserter(sources));
  put_in_order(sources);

  const Index index = copy_sources(sources, draft.path());
  write_index(draft.path(), index);
  DerivedFiles files(draft.path());
  Report head = join_sources(sources, content_sha256(index), [&](const CaseRows& rows) {
    files.add(rows);
    sink.add(rows);
  });
  files.finish(head);
  draft.commit();
  sink.finish(head);
  return head;
}

}  // namespace ksweep
