#include "common/base/gzip.h"

#include <zlib.h>

#include <array>
#include <memory>

#include "common/base/error.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

auto open_gzip(const fs::path& path, const char* mode) {
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), mode), gzclose);
  if (!file) throw_errno("open", path.native());
  return file;
}

}  // namespace

void write_gzip_file(const fs::path& path, std::string_view text) {
  auto file = open_gzip(path, "wb1e");
  if (gzfwrite(text.data(), 1, text.size(), file.get()) != text.size() || gzclose(file.release()) != Z_OK)
    throw_errno("write", path.native());
}

std::string read_gzip_file(const fs::path& path, std::size_t most_bytes) {
  auto file = open_gzip(path, "rbe");
  std::string text;
  std::array<char, 1 << 16> piece;
  int got = 0;
  while ((got = gzread(file.get(), piece.data(), piece.size())) > 0) {
    text.append(piece.data(), got);
    if (text.size() > most_bytes)
      throw Error("{} holds more than {}", path.native(), format_bytes(static_cast<double>(most_bytes)));
  }
  if (got < 0 || gzclose(file.release()) != Z_OK) throw Error("{} is damaged", path.native());
  return text;
}

}  // namespace ksweep
