// Remembers what is slow to learn about this host, for as long as the files that it was learned from are untouched.
#pragma once

#include <map>
#include <vector>

#include "common/base/files.h"

namespace ksweep {

class MemoCache {
 public:
  explicit MemoCache(fs::path directory);

  std::optional<std::string> find(const Digest& key) const;
  // A file may be a folder, which changes when it gains an entry, or may not exist yet.
  void put(const Digest& key, std::string value, std::vector<std::string> files) const;
  // As sha256_of_files(), but each file is read only once for as long as it is untouched.
  Digest sha256_of(const std::vector<std::string>& files);

 private:
  struct Hashed {
    Digest stamp;
    Digest sha256;
  };

  fs::path directory_;
  std::map<std::string, Hashed> hashes_;
};

// One hash of the files' contents, whatever their paths.
Digest sha256_of_files(const std::vector<std::string>& files);

}  // namespace ksweep
