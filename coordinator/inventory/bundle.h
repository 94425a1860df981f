// The files that a sweep ships, by hash.
#pragma once

#include <map>
#include <variant>

#include "common/model/language.h"
#include "common/model/npy.h"

namespace ksweep {

class Bundle {
 public:
  // Data files stay on disk. All else is kept as it was read, so that an edit meanwhile changes nothing.
  using Content = std::variant<std::string, fs::path>;

  struct Data {
    Digest sha256;
    NpyHeader header;
  };

  // No source can then include or import a file of that folder.
  void hide(const fs::path& folder);

  Digest add(std::string bytes);
  // The manifest of a source file and of all that it might include or import; a worker narrows it. Both throw Error.
  Digest add_sources(const fs::path& main_file, SourceKind kind, const std::vector<std::string>& flags);
  // The manifest of the files in `folder` that a command names, with what those of Python import; none without any.
  Digest add_named_files(const fs::path& folder, const std::vector<std::string>& command);
  // A file that stays on disk, and is known to have that hash.
  void add_hashed(const Digest& sha256, const fs::path& file) { blobs_.emplace(sha256, file); }
  const Data& add_data(const fs::path& file);

  const std::map<Digest, Content>& blobs() const { return blobs_; }

 private:
  const Digest& add_file(const fs::path& file);

  bool is_hidden(const fs::path& file) const;

  fs::path hidden_;
  std::map<Digest, Content> blobs_;
  std::map<fs::path, Digest> files_;
  std::map<std::tuple<fs::path, SourceKind, std::vector<std::string>>, Digest> manifests_;
  std::map<fs::path, Data> data_;
};

// Throws Error, with the nearest name, unless it is a file.
void require_file(const fs::path& path);

// Makes the relative paths in `flags` that were written in a spec relative to the folder of the main file instead.
std::vector<std::string> rebase_flags(std::vector<std::string> flags, const fs::path& spec_folder,
                                      const fs::path& main_file);

}  // namespace ksweep
