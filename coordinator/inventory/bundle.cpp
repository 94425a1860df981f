#include "coordinator/inventory/bundle.h"

#include <algorithm>

#include "common/base/limits.h"
#include "common/base/mentions.h"
#include "common/base/text.h"
#include "common/codec/wire.h"
#include "common/input/document.h"
#include "common/model/step.h"

namespace ksweep {
namespace {

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool names_folder(const std::string& flag) { return flag == "-isystem" || flag == "-iquote" || flag == "-idirafter"; }
bool names_header(const std::string& flag) { return flag == "-include" || flag == "-imacros"; }

// The places where the files that `file` mentions may be. All paths are relative to the main file's folder.
std::vector<fs::path> candidates(const fs::path& file, const std::vector<std::string>& mentioned,
                                 const std::vector<fs::path>& folders) {
  std::vector<fs::path> paths;
  for (const std::string& name : mentioned) {
    paths.push_back(file.parent_path() / name);
    for (const fs::path& folder : folders) paths.push_back(folder / name);
  }
  return paths;
}

}  // namespace

void require_file(const fs::path& path) {
  if (is_file(path)) return;
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(path.parent_path() / ".", error)) {
    if (entry.is_regular_file(error)) names.push_back(entry.path().filename());
  }
  throw Error("there is no file {}{}", path.native(),
              suggestion(path.filename().native(), std::vector<std::string_view>(names.begin(), names.end())));
}

void Bundle::hide(const fs::path& folder) {
  std::error_code absent;
  hidden_ = fs::canonical(folder, absent);
}

// A user may keep sources in the folder that `--state` names, but not in those that ksweep makes there.
bool Bundle::is_hidden(const fs::path& file) const {
  if (hidden_.empty()) return false;
  const fs::path below = fs::canonical(file).lexically_relative(hidden_);
  return *below.begin() == "coordinator" || *below.begin() == "worker" || *below.begin() == "client";
}

Digest Bundle::add(std::string bytes) {
  const Digest digest = sha256(bytes);
  blobs_.insert_or_assign(digest, std::move(bytes));
  return digest;
}

const Digest& Bundle::add_file(const fs::path& file) {
  const auto known = files_.find(file);
  return known != files_.end() ? known->second : files_[file] = add(read_input_file(file));
}

Digest Bundle::add_sources(const fs::path& main_file, SourceKind kind, const std::vector<std::string>& flags) {
  if (const auto known = manifests_.find({main_file, kind, flags}); known != manifests_.end()) return known->second;
  require_file(main_file);
  const bool is_python = kind != SourceKind::includes;
  std::vector<fs::path> folders = {""};
  std::vector<std::string> from_flags;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i].starts_with("-I")) folders.emplace_back(flags[i].substr(2));
    if (flags[i].starts_with("-D"))
      std::ranges::copy(included_names("#define " + flags[i]), std::back_inserter(from_flags));
    if (i > 0 && names_folder(flags[i - 1])) folders.emplace_back(flags[i]);
    if (i > 0 && names_header(flags[i - 1])) from_flags.push_back(flags[i]);
  }

  Manifest manifest;
  std::set<fs::path> seen;
  std::vector<fs::path> pending = candidates("", from_flags, folders);
  pending.push_back(main_file.filename());
  while (!pending.empty()) {
    const fs::path written = std::move(pending.back());
    pending.pop_back();
    // An absolute path names a file of the worker's host, like a system header.
    const fs::path path = written.lexically_normal();
    if (path.is_absolute() || seen.contains(path) || !is_file(main_file.parent_path() / written)) continue;
    // Python cannot import from above the main file's folder, where an imported benchmark has its reference.
    if (!seen.empty() && ((is_python && *path.begin() == "..") || is_hidden(main_file.parent_path() / written)))
      continue;
    seen.insert(path);
    if (seen.size() > limits::kSourceFiles)
      throw Error("{} needs more than {} files", main_file.native(), limits::kSourceFiles);
    const Digest& digest = add_file(main_file.parent_path() / written);
    manifest.files.push_back({path, digest});
    const auto& text = std::get<std::string>(blobs_.at(digest));
    std::ranges::move(candidates(written, is_python ? imported_names(text) : included_names(text), folders),
                      std::back_inserter(pending));
  }
  return manifests_[{main_file, kind, flags}] = add(encode(manifest));
}

Digest Bundle::add_named_files(const fs::path& folder, const std::vector<std::string>& command) {
  if (fs::path(command.at(0)).is_relative() && command[0].find('/') != std::string::npos)
    require_file(folder / command[0]);
  std::map<fs::path, Digest> files;
  for (const std::string& word : command) {
    const fs::path path = word.starts_with('-') ? word.substr(word.find('=') + 1) : word;
    if (path.is_absolute() || !is_file(folder / path)) continue;
    files[path.lexically_normal()] = add_file(folder / path);
    if (path.extension() != ".py") continue;
    const Digest imported = add_sources(folder / path, SourceKind::python_imports, {});
    for (const SourceFile& file : decode<Manifest>(std::get<std::string>(blobs_.at(imported))).files)
      files[(path.parent_path() / file.path).lexically_normal()] = file.sha256;
  }
  Manifest manifest;
  for (const auto& [path, digest] : files) manifest.files.push_back({path, digest});
  return files.empty() ? Digest{} : add(encode(manifest));
}

const Bundle::Data& Bundle::add_data(const fs::path& file) {
  if (const auto known = data_.find(file); known != data_.end()) return known->second;
  require_file(file);
  if (fs::file_size(file) > limits::kDataFileBytes)
    throw Error("{} is larger than {}", file.native(), format_bytes(limits::kDataFileBytes));
  NpyHeader header = read_npy_header(file);
  const Data& data = data_[file] = {sha256_of_file(file), std::move(header)};
  blobs_.emplace(data.sha256, file);
  return data;
}

std::vector<std::string> rebase_flags(std::vector<std::string> flags, const fs::path& spec_folder,
                                      const fs::path& main_file) {
  const auto rebase = [&](const fs::path& path) -> std::string {
    std::error_code error;
    if (path.is_absolute() || !fs::exists(spec_folder / path, error)) return path;
    return fs::relative(spec_folder / path, main_file.parent_path() / ".", error);
  };
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i].starts_with("-I")) flags[i] = "-I" + rebase(flags[i].substr(2));
    if (i > 0 && (names_folder(flags[i - 1]) || names_header(flags[i - 1]))) flags[i] = rebase(flags[i]);
  }
  return flags;
}

}  // namespace ksweep
