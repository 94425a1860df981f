#pragma once

#include "common/codec/json_type.h"

namespace ksweep {

// Parses a file that may come from anywhere. Throws Error unless the text is JSON that every reader takes the same way,
// which rules out a key given twice, and that is shallow enough to recurse into.
Json parse_plain_json(std::string_view text);

// The text with empty lists and null in place of the lists and maps under those keys. Skipping them is far quicker than
// parsing.
std::string with_emptied(const std::string& whole, std::initializer_list<std::string_view> keys);

}  // namespace ksweep
