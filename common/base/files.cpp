#include "common/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "common/base/error.h"

namespace ksweep {
namespace {

template <class Consume>
void read_pieces(const fs::path& path, std::size_t limit, std::uint64_t offset, Consume consume) {
  const Fd fd = open_file(path, O_RDONLY);
  if (offset > 0 && lseek(fd.get(), static_cast<off_t>(offset), SEEK_SET) < 0) throw_errno("read", path.native());
  std::array<char, 65536> piece;
  while (limit > 0) {
    const ssize_t got = read(fd.get(), piece.data(), std::min(limit, piece.size()));
    if (got == 0) return;
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw_errno("read", path.native());
    consume(std::string_view(piece.data(), got));
    limit -= got;
  }
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Fd open_file(const fs::path& path, int flags, mode_t mode) {
  Fd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) throw_errno("open", path.native());
  return fd;
}

void write_all(int fd, std::string_view data, const fs::path& name) {
  while (!data.empty()) {
    const ssize_t written = write(fd, data.data(), data.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw_errno("write", name.native());
    data.remove_prefix(written);
  }
}

std::string read_file(const fs::path& path, std::size_t limit, std::uint64_t offset) {
  std::string content;
  read_pieces(path, limit, offset, [&](std::string_view piece) { content += piece; });
  return content;
}

Digest sha256_of_file(const fs::path& path) {
  Hasher hasher;
  read_pieces(path, SIZE_MAX, 0, [&](std::string_view piece) { hasher.update(piece); });
  return hasher.finish();
}

NewFile::NewFile(fs::path path, mode_t mode) : path_(std::move(path)) {
  static std::atomic<unsigned> serial = 0;
  draft_ = path_.parent_path() / fmt::format("{}{}-{}", kDraftPrefix, getpid(), serial++);
  fd_ = open_file(draft_, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

NewFile::~NewFile() {
  if (fd_) unlink(draft_.c_str());
}

void NewFile::write(std::string_view data) { write_all(fd_.get(), data, path_); }

void NewFile::commit(bool durable) {
  if (durable && fdatasync(fd_.get()) != 0) throw_errno("write", path_.native());
  if (rename(draft_.c_str(), path_.c_str()) != 0) throw_errno("write", path_.native());
  fd_ = Fd();
  if (durable && fsync(open_file(path_.parent_path(), O_RDONLY).get()) != 0) throw_errno("write", path_.native());
}

void write_file(const fs::path& path, std::string_view data) {
  NewFile file(path);
  file.write(data);
  file.commit();
}

void write_secret_file(const fs::path& path, std::string_view data) {
  NewFile file(path, 0600);
  file.write(data);
  file.commit(/*durable=*/true);
}

fs::path make_private_directory(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) throw Error("cannot create {}: {}", path.parent_path().native(), error.message());
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("create", path.native());
  const Fd fd = open_file(path, O_RDONLY | O_DIRECTORY);
  struct stat status{};
  if (fstat(fd.get(), &status) != 0 || status.st_uid != geteuid()) {
    throw Error("{} belongs to another user", path.native());
  }
  if (fchmod(fd.get(), 0700) != 0) throw_errno("protect", path.native());
  return path;
}

TempDir::TempDir(const fs::path& parent) {
  std::string name = parent / "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno("create a folder in", parent.native());
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void check_output_folder(const fs::path& folder, std::string_view what) {
  std::error_code error;
  fs::path existing = fs::absolute(folder, error);
  while (existing.has_relative_path() && !fs::exists(fs::symlink_status(existing, error)))
    existing = existing.parent_path();
  if (!fs::is_directory(existing, error))
    throw UsageError("cannot write {} to {}: {} is not a folder", what, folder.native(), existing.native());
  try {
    const TempDir run(existing);
  } catch (const Error& refusal) {
    throw UsageError("cannot write {} to {}: {}", what, folder.native(), refusal.what());
  }
}

fs::path executable_path() { return fs::read_symlink("/proc/self/exe"); }

}  // namespace ksweep
