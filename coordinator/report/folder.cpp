#include "coordinator/report/folder.h"

#include <algorithm>

#include "coordinator/web/page.h"

namespace ksweep {

void remove_report(const fs::path& folder) {
  if (!fs::exists(folder / kIndexPath)) return;
  for (const char* path : {kReportPath, kPagePath}) fs::remove(folder / path);
  const Json index = Json::parse(read_file(folder / kIndexPath), nullptr, /*allow_exceptions=*/false);
  for (const char* list : {"evidence", "files"}) {
    if (!index.contains(list)) continue;
    for (const Json& entry : index[list]) {
      const Json& name = entry.contains("path") ? entry["path"] : entry;
      fs::path path = name.is_string() ? name.get<std::string>() : "";
      if (!path.has_filename() || !path.is_relative() || std::ranges::count(path, "..") > 0) continue;
      // With the folders that this leaves empty.
      for (std::error_code ignored; !path.empty() && fs::remove(folder / path, ignored);) {
        path = path.parent_path();
        if (fs::is_symlink(folder / path)) break;
      }
    }
  }
}

void write_in_pieces(const fs::path& path, const std::function<void(const Write&)>& produce) {
  fs::create_directories(path.parent_path());
  NewFile file(path);
  produce([&](std::string_view piece) { file.write(piece); });
  file.commit();
}

void write_index(const fs::path& folder, const Index& index) {
  Spool text;
  text.add(fmt::format("{{\n  \"schema_version\": {},\n  \"evidence\": [", kReportVersion));
  const char* comma = "";
  for (const Seal& seal : index.evidence)
    text.add(fmt::format("{}\n    {}", std::exchange(comma, ","), dump(to_json(seal))));
  text.add("\n  ],\n  \"files\": [");
  comma = "";
  for (const std::string& path : index.files)
    text.add(fmt::format("{}\n    {}", std::exchange(comma, ","), dump(path)));
  text.add("\n  ]\n}\n");
  write_in_pieces(folder / kIndexPath, [&](const Write& write) { text.write_to(write); });
}

void DerivedFiles::add(const CaseRows& rows) {
  add_to_survey(surveys_, rows);
  excerpt_.add(rows);
  json_.add(rows);
}

void DerivedFiles::finish(const Json& head) {
  fs::create_directories(folder_ / "objects");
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
