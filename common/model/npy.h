#pragma once

#include "common/base/files.h"
#include "common/model/dtype.h"

namespace ksweep {

// What the header of a NumPy .npy file says.
struct NpyHeader {
  DType dtype = DType::fp32;
  std::vector<std::int64_t> shape;
  bool column_major = false;
  std::size_t data_offset = 0;
  std::size_t elements = 1;
};

// Throws Error unless the file holds a whole little-endian array of numbers.
NpyHeader read_npy_header(const fs::path& path);

}  // namespace ksweep
