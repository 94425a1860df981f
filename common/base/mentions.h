// The names of the files that a source might need, found without a compiler. Too many do no harm.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

// Whatever stands in quotes or angle brackets in a preprocessor line, which covers an include through a macro too.
std::vector<std::string> included_names(std::string_view source);

// The files that Python's import statements may load, relative to the importing file or to a folder of the path.
std::vector<std::string> imported_names(std::string_view source);

// Whether inline assembly in the text may read a file.
bool has_assembler_includes(std::string_view text);

}  // namespace ksweep
