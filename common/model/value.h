#pragma once

#include <string>
#include <variant>

#include "common/model/dtype.h"

namespace ksweep {

// What an expression yields and a scalar or constexpr argument holds. The empty state is Python's None.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string, DType>;

// Whether a kernel would get the same bits: a NaN equals itself, and 0.0 differs from -0.0.
bool operator==(const Value& a, const Value& b);

// As Python would print it; strings are quoted.
std::string to_text(const Value& value);

// These throw Error where the value is of another kind. A float that is a whole number counts as an integer.
std::int64_t as_integer(const Value& value);
double as_number(const Value& value);
bool is_true(const Value& value);

// Stores a number as one element. Throws Error where an integer type cannot hold it.
void store_value(DType dtype, const Value& value, std::byte* element);

// A decimal or hexadecimal integer, or a float, with an optional sign and underscores. Nothing if the text is not a
// number; throws Error if it is one that is out of range or ambiguous.
std::optional<Value> parse_number(std::string_view text);

}  // namespace ksweep
