#include "common/model/value.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>

#include "common/base/error.h"
#include "common/base/templates.h"

namespace ksweep {

bool operator==(const Value& a, const Value& b) {
  const auto* x = std::get_if<double>(&a);
  const auto* y = std::get_if<double>(&b);
  if (x == nullptr || y == nullptr) return std::operator==(a, b);
  return std::bit_cast<std::uint64_t>(*x) == std::bit_cast<std::uint64_t>(*y) || (std::isnan(*x) && std::isnan(*y));
}

std::string to_text(const Value& value) {
  return std::visit(Overloaded{
                        [](std::monostate) { return std::string("None"); },
                        [](bool flag) { return std::string(flag ? "True" : "False"); },
                        [](std::int64_t integer) { return std::to_string(integer); },
                        [](double real) {
                          const std::string text = fmt::format("{}", real);
                          return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
                        },
                        [](const std::string& text) { return "'" + text + "'"; },
                        [](DType dtype) { return std::string(name_of(dtype)); },
                    },
                    value);
}

std::int64_t as_integer(const Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  const double real = as_number(value);
  if (real != std::floor(real)) throw Error("{} is not a whole number (`//` divides integers)", to_text(value));
  if (real < -0x1p63 || real >= 0x1p63) throw Error("{} overflows a 64-bit integer", to_text(value));
  return static_cast<std::int64_t>(real);
}

double as_number(const Value& value) {
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
  throw Error("{} is not a number", to_text(value));
}

bool is_true(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return !text->empty();
  if (std::holds_alternative<std::monostate>(value)) return false;
  return std::holds_alternative<DType>(value) || as_number(value) != 0;
}

void store_value(DType dtype, const Value& value, std::byte* element) {
  if (is_float(dtype)) {
    const double real = as_number(value);
    store_doubles(dtype, {&real, 1}, element);
    return;
  }
  const std::int64_t integer = as_integer(value);
  if (!fits(dtype, integer)) throw Error("{} overflows {}", integer, name_of(dtype));
  store_integer(dtype, integer, element);
}

std::optional<Value> parse_number(std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::string_view unsigned_text = text.substr(negative || text.starts_with('+') ? 1 : 0);
  if (unsigned_text.empty() ||
      (std::isdigit(static_cast<unsigned char>(unsigned_text[0])) == 0 && unsigned_text[0] != '.')) {
    return std::nullopt;
  }
  const bool hexadecimal = unsigned_text.starts_with("0x") || unsigned_text.starts_with("0X");
  std::string digits = negative ? "-" : "";
  std::ranges::remove_copy(unsigned_text.substr(hexadecimal ? 2 : 0), std::back_inserter(digits), '_');
  const char* end = digits.data() + digits.size();

  std::int64_t integer = 0;
  if (const auto read = std::from_chars(digits.data(), end, integer, hexadecimal ? 16 : 10);
      read.ptr == end && read.ec != std::errc::invalid_argument) {
    if (read.ec != std::errc{}) throw Error("{} overflows a 64-bit integer", text);
    if (!hexadecimal && integer != 0 && unsigned_text[0] == '0') {
      throw Error("{} could be octal or decimal; drop the leading zero", text);
    }
    return integer;
  }
  double real = 0;
  const auto read = std::from_chars(digits.data(), end, real);
  if (hexadecimal || read.ptr != end) return std::nullopt;
  if (read.ec != std::errc{}) throw Error("{} is beyond the range of a 64-bit float", text);
  return real;
}

}  // namespace ksweep
