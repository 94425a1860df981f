#pragma once

#include "common/base/blob_store.h"
#include "common/model/step.h"

namespace ksweep {

// A manifest's files, laid out in a folder of their own with a fixed modification time.
class SourceTree {
 public:
  // Throws Error if a path would lead out of that folder.
  SourceTree(const Digest& manifest, const BlobStore& blobs, const fs::path& parent);

  const Manifest& manifest() const { return manifest_; }
  // The folder of the main file, which all paths are relative to.
  const fs::path& directory() const { return directory_; }
  const std::string& main_file() const { return manifest_.files.front().path; }

  // Makes a folder exist, so that a path that enters it and leaves it again resolves.
  void make_directory(const std::string& path) const;
  // The manifest with only those of its files, and the main one.
  Manifest narrowed_to(const std::vector<std::string>& paths) const;

 private:
  std::optional<fs::path> locate(const std::string& path) const;

  TempDir root_;
  Manifest manifest_;
  fs::path directory_;
};

}  // namespace ksweep
