#include "worker/host/source_tree.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "common/codec/wire.h"

namespace ksweep {

SourceTree::SourceTree(const Digest& manifest, const BlobStore& blobs, const fs::path& parent)
    : root_(parent), manifest_(decode<Manifest>(blobs.read(manifest))), directory_(root_.path()) {
  if (manifest_.files.empty()) throw Error("manifest {} lists no file", manifest.hex());
  std::ptrdiff_t ascent = 0;
  for (const SourceFile& file : manifest_.files) {
    const fs::path path(file.path);
    ascent = std::max(ascent, std::count(path.begin(), path.end(), ".."));
  }
  for (; ascent > 0; --ascent) directory_ /= "_ksweep";

  const auto fixed_time =
      std::chrono::file_clock::from_sys(std::chrono::sys_seconds(std::chrono::hours(24 * 365 * 30)));
  // A header that is reached by two paths stays one file, as `#pragma once` needs.
  std::map<Digest, fs::path> written;
  for (const SourceFile& file : manifest_.files) {
    const auto path = locate(file.path);
    if (!path) throw Error("the source path `{}` leads out of the job's folder", file.path);
    fs::create_directories(path->parent_path());
    if (const auto [first, added] = written.emplace(file.sha256, *path); !added) {
      fs::create_hard_link(first->second, *path);
      continue;
    }
    write_file(*path, blobs.read(file.sha256));
    fs::last_write_time(*path, fixed_time);
  }
}

std::optional<fs::path> SourceTree::locate(const std::string& path) const {
  const fs::path inside = (directory_.lexically_relative(root_.path()) / path).lexically_normal();
  if (inside.is_absolute() || inside.empty() || *inside.begin() == "..") return std::nullopt;
  return root_.path() / inside;
}

void SourceTree::make_directory(const std::string& path) const {
  std::error_code not_a_folder;
  if (const auto located = locate(path)) fs::create_directories(*located, not_a_folder);
}

Manifest SourceTree::narrowed_to(const std::vector<std::string>& paths) const {
  std::set<std::string> wanted = {main_file()};
  for (const std::string& path : paths) wanted.insert(fs::path(path).lexically_normal());
  std::set<Digest> contents;
  for (const SourceFile& file : manifest_.files) {
    if (wanted.contains(file.path)) contents.insert(file.sha256);
  }
  // By content: a compiler lists a header under only the first of its paths.
  Manifest narrowed = manifest_;
  std::erase_if(narrowed.files, [&](const SourceFile& file) { return !contents.contains(file.sha256); });
  return narrowed;
}

}  // namespace ksweep
