#include "coordinator/report/folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <set>

#include "coordinator/web/page.h"

namespace ksweep {

namespace {

std::set<fs::path> files_of_report(const fs::path& folder) {
  if (!fs::exists(folder / kIndexPath)) return {};
  std::set<fs::path> files = {kReportPath, kPagePath};
  const Json index = Json::parse(read_file(folder / kIndexPath), nullptr, /*allow_exceptions=*/false);
  for (const char* list : {"evidence", "files"}) {
    if (!index.contains(list)) continue;
    for (const Json& entry : index[list]) {
      const Json& name = entry.contains("path") ? entry["path"] : entry;
      const fs::path path = name.is_string() ? name.get<std::string>() : "";
      if (path.has_filename() && path.is_relative() && std::ranges::count(path, "..") == 0) files.insert(path);
    }
  }
  return files;
}

}  // namespace

ReportDraft::ReportDraft(fs::path folder)
    : folder_(std::move(folder)),
      path_(folder_ / ".ksweep-draft"),
      is_new_(fs::create_directories(folder_)),
      lock_(open_file(folder_, O_RDONLY)) {
  flock(lock_.get(), LOCK_EX);  // some network file systems have no locks
  fs::remove_all(path_);
  fs::create_directories(path_);
}

ReportDraft::~ReportDraft() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  if (is_new_) fs::remove(folder_, ignored);  // if it is empty
}

// Files below the top are named by their content.
std::vector<fs::path> ReportDraft::conflicts() const {
  const std::set<fs::path> earlier = files_of_report(folder_);
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const fs::path name = entry.path().filename();
    if (!entry.is_directory() && !earlier.contains(name) && fs::exists(folder_ / name)) found.push_back(folder_ / name);
  }
  return found;
}

void ReportDraft::commit() const {
  std::set<fs::path> stale = files_of_report(folder_);
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path_)) {
    fs::path file = entry.path().lexically_relative(path_);
    if (entry.is_directory()) {
      fs::create_directory(folder_ / file);
    } else if (fs::is_directory(folder_ / file)) {
      throw Error("cannot write {}: it is a folder", (folder_ / file).native());
    } else {
      files.push_back(std::move(file));
    }
  }
  // What names other files comes after them.
  std::ranges::partition(files, [](const fs::path& file) { return file.has_parent_path() && file != kIndexPath; });
  for (const fs::path& file : files) {
    fs::rename(path_ / file, folder_ / file);
    stale.erase(file);
  }
  for (fs::path path : stale) {
    // With the folders that this leaves empty.
    for (std::error_code ignored; !path.empty() && fs::remove(folder_ / path, ignored);) {
      path = path.parent_path();
      if (fs::is_symlink(folder_ / path)) break;
    }
  }
  fs::create_directory(folder_ / "objects");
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
