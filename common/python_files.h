// The Python files that are compiled into each program, so that it needs none beside it. CMake writes the definitions.
#pragma once

#include <span>
#include <string_view>
#include <utility>

namespace ksweep {

// Names and texts: those of common/python, and of the program's own python folder.
using PythonFiles = std::span<const std::pair<std::string_view, std::string_view>>;

PythonFiles coordinator_python();
PythonFiles worker_python();

}  // namespace ksweep
