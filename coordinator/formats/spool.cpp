#include "coordinator/formats/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.h"

namespace ksweep {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{1} << 20;

}  // namespace

void Spool::add(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() < kBufferBytes) return;
  std::string name = fs::temp_directory_path() / "ksweep-XXXXXX";
  if (!file_) {
    file_ = Fd(mkostemp(name.data(), O_CLOEXEC));
    if (!file_) throw_errno("create", name);
    unlink(name.c_str());
  }
  write_all(file_.get(), buffer_, name);
  filed_ += buffer_.size();
  buffer_.clear();
}

void Spool::add_item(std::string_view separator, std::string_view text) {
  if (!empty()) buffer_ += separator;
  add(text);
}

void Spool::write_to(const Write& write) const {
  std::string piece(file_ ? kBufferBytes : 0, '\0');
  for (off_t offset = 0; file_;) {
    const ssize_t size = pread(file_.get(), piece.data(), piece.size(), offset);
    if (size < 0) throw_errno("read", "a temporary file");
    if (size == 0) break;
    write(std::string_view(piece).substr(0, size));
    offset += size;
  }
  write(buffer_);
}

}  // namespace ksweep
