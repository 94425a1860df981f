#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <utility>

#include "common/base/digest.h"

namespace ksweep {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

Fd open_file(const fs::path& path, int flags, mode_t mode = 0666);
void write_all(int fd, std::string_view data, const fs::path& name);

// Up to `limit` bytes from `offset` on.
std::string read_file(const fs::path& path, std::size_t limit = SIZE_MAX, std::uint64_t offset = 0);
Digest sha256_of_file(const fs::path& path);

// A file that takes its name only once it is whole, so that readers see the old content or the new.
class NewFile {
 public:
  static constexpr std::string_view kDraftPrefix = ".draft-";

  explicit NewFile(fs::path path, mode_t mode = 0666);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  void write(std::string_view data);
  // With `durable`, the file and its name survive a power cut once this returns.
  void commit(bool durable = false);

 private:
  fs::path path_;
  fs::path draft_;
  Fd fd_;
};

void write_file(const fs::path& path, std::string_view data);

// Durably, and for this user's eyes only.
void write_secret_file(const fs::path& path, std::string_view data);

// Makes the folder if need be, checks that it is this user's, and closes it to everybody else.
fs::path make_private_directory(const fs::path& path);

// A new folder that is removed with all its content.
class TempDir {
 public:
  explicit TempDir(const fs::path& parent);
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// Throws UsageError unless files can be written in the folder, once it is made.
void check_output_folder(const fs::path& folder, std::string_view what);

fs::path executable_path();

}  // namespace ksweep
