// JSON of no fixed form. This header is slow to compile, so a file that can do with json_type.h uses that.
#pragma once

#include <nlohmann/json.hpp>

#include "common/codec/json_type.h"

namespace ksweep {

// A document's keys are written in sorted order.
const JsonType& json_type(Of<Json>);

inline std::string dump(const Json& json) { return json_text(json); }

// Throws Error, with the parser's reason.
Json parse_json_text(std::string_view text);

template <class T>
Json to_json(const T& value) {
  return parse_json_text(json_text(value));
}

// Throws an Error that says what kind of value was expected, unless the condition holds.
void expect_json(bool condition, const Json& found, std::string_view expected);

}  // namespace ksweep
