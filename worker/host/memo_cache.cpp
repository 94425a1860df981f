#include "worker/host/memo_cache.h"

#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/key.h"
#include "common/codec/wire.h"
#include "common/model/memo.h"

namespace ksweep {
namespace {

// Covers the value too, so that a memo that was damaged on disk is not believed.
Digest stamp_of(const Memo& memo) {
  std::vector<std::int64_t> facts;
  for (const std::string& file : memo.files) {
    struct stat status{};
    stat(file.c_str(), &status);
    facts.insert(facts.end(), {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec,
                               status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec});
  }
  return key_of("stamp 1", facts, memo.value);
}

}  // namespace

MemoCache::MemoCache(fs::path directory) : directory_(std::move(directory)) { fs::create_directories(directory_); }

std::optional<std::string> MemoCache::find(const Digest& key) const {
  try {
    auto memo = decode<Memo>(read_file(directory_ / key.hex()));
    if (memo.stamp != stamp_of(memo)) return std::nullopt;
    return std::move(memo.value);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void MemoCache::put(const Digest& key, std::string value, std::vector<std::string> files) const {
  Memo memo{.files = std::move(files), .value = std::move(value)};
  memo.stamp = stamp_of(memo);
  write_file(directory_ / key.hex(), encode(memo));
}

Digest MemoCache::sha256_of(const std::vector<std::string>& files) {
  constexpr std::uintmax_t kWorthAMemo = std::uintmax_t{1} << 20;
  Hasher hasher;
  for (const std::string& file : files) {
    Hashed& known = hashes_[file];
    if (const Digest stamp = stamp_of({{file}}); stamp != known.stamp) {
      const Digest key = key_of("file 1", file);
      const bool is_large = fs::file_size(file) > kWorthAMemo;
      const auto stored = is_large ? Digest::from_hex(find(key).value_or("")) : std::nullopt;
      known = {stamp, stored ? *stored : sha256_of_file(file)};
      if (is_large && !stored) put(key, known.sha256.hex(), {file});
    }
    hasher.update(known.sha256.view());
  }
  return hasher.finish();
}

Digest sha256_of_files(const std::vector<std::string>& files) {
  Hasher hasher;
  for (const std::string& file : files) hasher.update(sha256_of_file(file).view());
  return hasher.finish();
}

}  // namespace ksweep
