#include "common/model/npy.h"

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/model/value.h"

namespace ksweep {
namespace {

// The text between `open` and `close` that follows a key of the header's Python dictionary.
std::string_view entry(std::string_view header, std::string_view key, char open, char close) {
  const std::size_t at = header.find(key);
  const std::size_t start = at == std::string_view::npos ? at : header.find(open, at + key.size());
  const std::size_t end = start == std::string_view::npos ? start : header.find(close, start + 1);
  if (end == std::string_view::npos) throw Error("its .npy header has no {}", key);
  return header.substr(start + 1, end - start - 1);
}

DType dtype_of(std::string_view descr) {
  constexpr std::pair<std::string_view, DType> kTypes[] = {
      {"<f8", DType::fp64}, {"<f4", DType::fp32}, {"<f2", DType::fp16}, {"<i8", DType::i64},
      {"<i4", DType::i32},  {"<i2", DType::i16},  {"|i1", DType::i8},   {"<u8", DType::u64},
      {"<u4", DType::u32},  {"<u2", DType::u16},  {"|u1", DType::u8},   {"|b1", DType::bool_}};
  for (const auto& [name, dtype] : kTypes) {
    if (name == descr) return dtype;
  }
  throw Error("it holds `{}`; save little-endian floats, integers or booleans", one_line(descr, 40));
}

}  // namespace

NpyHeader read_npy_header(const fs::path& path) {
  constexpr std::size_t kLongestHeader = 65536;
  const std::string start = read_file(path, kLongestHeader);
  if (start.size() < 12 || !start.starts_with("\x93NUMPY"))
    throw Error("it is not a .npy file; write it with numpy.save");
  const std::size_t length_bytes = start[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, start.data() + 8, length_bytes);
  const std::string_view text = std::string_view(start).substr(8 + length_bytes, length);

  NpyHeader header;
  header.data_offset = 8 + length_bytes + length;
  header.dtype = dtype_of(entry(text, "'descr'", '\'', '\''));
  header.column_major = trim(entry(text, "'fortran_order'", ':', ',')) == "True";
  for (const std::string_view extent : split(entry(text, "'shape'", '(', ')'), ", ")) {
    header.shape.push_back(as_integer(parse_number(extent).value_or(Value(std::string(extent)))));
    if (header.shape.back() < 0 || __builtin_mul_overflow(header.elements, header.shape.back(), &header.elements)) {
      throw Error("its .npy header has an impossible shape");
    }
  }
  const std::uintmax_t size = fs::file_size(path);
  if (size < header.data_offset || (size - header.data_offset) / size_of(header.dtype) < header.elements) {
    throw Error("it is cut short: its header promises {} elements", header.elements);
  }
  return header;
}

}  // namespace ksweep
