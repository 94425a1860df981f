// Remembers what is slow to learn about this host, for as long as the files that it was learned from are untouched.
#pragma once

#include <optional>
#include <vector>

#include "common/files.h"

namespace ksweep {

class MemoCache {
 public:
  explicit MemoCache(fs::path directory);

  std::optional<std::string> find(const Digest& key) const;
  void put(const Digest& key, std::string value, std::vector<std::string> files) const;

 private:
  fs::path directory_;
};

// One hash of the files' contents, whatever their paths.
Digest sha256_of_files(const std::vector<std::string>& files);

}  // namespace ksweep
