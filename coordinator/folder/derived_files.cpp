#include "coordinator/folder/derived_files.h"

#include "common/codec/stored_json.h"
#include "coordinator/formats/page.h"
#include "coordinator/results/paths.h"

namespace ksweep {

void write_in_pieces(const fs::path& path, const std::function<void(const Write&)>& produce) {
  fs::create_directories(path.parent_path());
  NewFile file(path);
  produce([&](std::string_view piece) { file.write(piece); });
  file.commit();
}

void write_index(const fs::path& folder, const Index& index) {
  write_in_pieces(folder / kIndexPath, [&](const Write& write) { write(json_text(index, kReportLayout) + '\n'); });
}

void DerivedFiles::add(const CaseRows& rows) {
  add_to_survey(surveys_, rows);
  excerpt_.add(rows);
  json_.add(rows);
}

void DerivedFiles::finish(const Report& head) {
  for (const auto& survey : surveys_)
    write_in_pieces(folder_ / survey.first, [&](const Write& write) { survey.second.write_to(write); });
  excerpt_.finish(head);
  write_file(folder_ / kPagePath, report_page(excerpt_.report(), logs_in(folder_)));
  write_in_pieces(folder_ / kReportPath, [&](const Write& write) {
    write_json_ = write;
    json_.finish(head);
  });
}

}  // namespace ksweep
