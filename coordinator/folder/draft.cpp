#include "coordinator/folder/draft.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/codec/json.h"
#include "common/codec/stored_json.h"
#include "coordinator/folder/evidence_files.h"
#include "coordinator/formats/content_hash.h"
#include "coordinator/formats/plain_json.h"
#include "coordinator/results/paths.h"

namespace ksweep {
namespace {

constexpr const char* kDraftFolder = ".ksweep-draft";
constexpr const char* kNewFolder = ".ksweep-new";
constexpr const char* kStaleList = ".stale";  // within that: the files that only the earlier report has, as JSON

Json parse_or_nothing(std::string_view text) {
  try {
    return parse_plain_json(text);
  } catch (const Error&) {
    return {};
  }
}

Json read_json_or_nothing(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) ? parse_or_nothing(read_file(file)) : Json();
}

void add_paths(const Json& list, std::set<fs::path>& files) {
  for (const Json& entry : list) {
    const Json& name = entry.contains("path") ? entry["path"] : entry;
    const fs::path path = name.is_string() ? name.get<std::string>() : "";
    if (path.has_filename() && path.is_relative() && std::ranges::count(path, "..") == 0) files.insert(path);
  }
}

// A user may have put a file of their own in the place of either of a report's main files.
bool starts_as_ours(const fs::path& file, std::string_view mark) {
  constexpr std::size_t kStartBytes = 1 << 16;
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && read_file(file, kStartBytes).find(mark) != std::string::npos;
}

std::set<fs::path> files_of_report(const fs::path& folder) {
  const Json index = read_json_or_nothing(folder / kIndexPath);
  const bool has_json = starts_as_ours(folder / kReportPath, "\"evidence_sha256\"");
  if (!index.contains("evidence") && !(has_json && fs::exists(folder / kIndexPath))) return {};
  std::set<fs::path> files = {kIndexPath};
  if (has_json) files.insert(kReportPath);
  if (starts_as_ours(folder / kPagePath, "<title>ksweep</title>")) files.insert(kPagePath);
  for (const char* list : {"evidence", "files"}) {
    if (index.contains(list)) add_paths(index[list], files);
  }
  return files;
}

void refuse_to_overwrite(const fs::path& folder, const std::set<fs::path>& earlier, const fs::path& file) {
  if (std::error_code ignored; !earlier.contains(file) && fs::exists(fs::symlink_status(folder / file, ignored)))
    throw UsageError("the report would overwrite {}, which is no part of an earlier one; name another --out",
                     (folder / file).native());
}

std::vector<fs::path> files_below(const fs::path& top) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(top)) {
    if (!entry.is_directory()) files.push_back(entry.path().lexically_relative(top));
  }
  return files;
}

// Each step is safe to repeat after a kill.
void move_into_place(const fs::path& folder) {
  const fs::path from = folder / kNewFolder;
  if (!fs::exists(from)) return;
  std::vector<fs::path> files = files_below(from);
  std::erase(files, kStaleList);
  // A file that refers to other files is moved after them.
  std::ranges::stable_sort(files, {}, [](const fs::path& file) {
    return std::pair(file == kReportPath, !file.has_parent_path() || file == kIndexPath);
  });
  for (const fs::path& file : files) {
    fs::create_directories((folder / file).parent_path());
    fs::rename(from / file, folder / file);
  }
  std::set<fs::path> stale;
  add_paths(read_json_or_nothing(from / kStaleList), stale);
  for (fs::path path : stale) {
    // Also removes the folders that this leaves empty.
    for (std::error_code ignored; !path.empty() && fs::remove(folder / path, ignored);) {
      path = path.parent_path();
      if (fs::is_symlink(folder / path)) break;
    }
  }
  fs::create_directory(folder / "objects");
  fs::remove_all(from);
}

Fd lock_folder(const fs::path& folder) {
  Fd lock = open_file(folder / ".", O_RDONLY);
  flock(lock.get(), LOCK_EX);  // some network file systems have no locks
  return lock;
}

}  // namespace

void check_report_folder(const fs::path& folder, const std::set<std::string>& surveys) {
  check_output_folder(folder, "the report");
  finish_replacing(folder);
  const std::set<fs::path> earlier = files_of_report(folder);
  for (const char* file : {kReportPath, kPagePath, kIndexPath}) refuse_to_overwrite(folder, earlier, file);
  for (const std::string& file : surveys) refuse_to_overwrite(folder, earlier, file);
  for (const char* subfolder : {"evidence", "logs", "objects", "stages"}) {
    if (!fs::is_directory(folder / subfolder)) refuse_to_overwrite(folder, earlier, subfolder);
  }
  if (!earlier.empty()) return;
  for (const std::string& file : {std::string(kSweepPath), cases_path(0)}) refuse_to_overwrite(folder, earlier, file);
}

void finish_replacing(const fs::path& folder) {
  if (std::error_code ignored; !fs::exists(folder / kNewFolder, ignored)) return;
  const Fd lock = lock_folder(folder.empty() ? "." : folder);
  move_into_place(folder);
}

Digest evidence_in(const fs::path& folder) {
  const Json index = read_json_or_nothing(folder / kIndexPath);
  return index.is_object() ? content_sha256(index) : Digest{};
}

ReportDraft::ReportDraft(fs::path folder)
    : folder_(std::move(folder)),
      path_(folder_ / kDraftFolder),
      is_new_(fs::create_directories(folder_)),
      lock_(lock_folder(folder_)) {
  move_into_place(folder_);
  fs::remove_all(path_);
  fs::create_directories(path_);
}

ReportDraft::~ReportDraft() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  if (is_new_) fs::remove(folder_, ignored);  // if it is empty
}

void ReportDraft::commit() const {
  std::set<fs::path> stale = files_of_report(folder_);
  const bool has_report = !stale.empty();
  for (const fs::path& file : files_below(path_)) {
    // Other files are named by their content. An earlier report owns evidence/, even if its index is damaged.
    if (!file.has_parent_path() || (file.parent_path() == "evidence" && !has_report))
      refuse_to_overwrite(folder_, stale, file);
    if (fs::is_directory(folder_ / file)) throw Error("cannot write {}: it is a folder", (folder_ / file).native());
    fs::create_directories((folder_ / file).parent_path());
    stale.erase(file);
  }
  write_file(path_ / kStaleList, json_text(std::vector<std::string>(stale.begin(), stale.end())));
  fs::rename(path_, folder_ / kNewFolder);
  move_into_place(folder_);
}

}  // namespace ksweep
