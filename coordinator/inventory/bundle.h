// The files that a sweep ships, by hash.
#pragma once

#include <map>

#include "common/files.h"
#include "common/npy.h"
#include "common/plan.h"

namespace ksweep {

class Bundle {
 public:
  // Data files stay on disk. All else is kept as it was read, so that an edit meanwhile changes nothing.
  using Content = std::variant<std::string, fs::path>;

  struct Data {
    Digest sha256;
    NpyHeader header;
  };

  Digest add(std::string bytes);
  // The manifest of a source file and of all that it might include or import; a worker narrows it. Both throw Error.
  Digest add_sources(const fs::path& main_file, Language language, const std::vector<std::string>& flags);
  const Data& add_data(const fs::path& file);

  const std::map<Digest, Content>& blobs() const { return blobs_; }

 private:
  const Digest& add_file(const fs::path& file);

  std::map<Digest, Content> blobs_;
  std::map<fs::path, Digest> files_;
  std::map<std::tuple<fs::path, Language, std::vector<std::string>>, Digest> manifests_;
  std::map<fs::path, Data> data_;
};

// Makes the relative paths in `flags` that were written in a spec relative to the folder of the main file instead.
std::vector<std::string> rebase_flags(std::vector<std::string> flags, const fs::path& spec_folder,
                                      const fs::path& main_file);

}  // namespace ksweep
