#pragma once

#include "common/base/files.h"

namespace ksweep {

// Equal texts give equal files. These throw Error.
void write_gzip_file(const fs::path& path, std::string_view text);
std::string read_gzip_file(const fs::path& path, std::size_t most_bytes);

}  // namespace ksweep
