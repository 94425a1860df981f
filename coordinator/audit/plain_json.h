#pragma once

#include <string_view>

namespace ksweep {

// Throws Error unless the text is JSON that every reader takes the same way, which rules out a key given twice, and
// that is shallow enough to recurse into.
void require_plain_json(std::string_view text);

}  // namespace ksweep
