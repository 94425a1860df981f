// The files that are compiled into each program, so that it needs none beside it. CMake writes the definitions.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "common/base/error.h"

namespace ksweep {

// Names and texts.
using EmbeddedFiles = std::span<const std::pair<std::string_view, std::string_view>>;

// Those of common/python, and of the program's own python folder.
EmbeddedFiles coordinator_python();
EmbeddedFiles worker_python();

EmbeddedFiles device_kernels();
EmbeddedFiles web_files();
EmbeddedFiles importer_files();   // coordinator/package/ksweep/importers
EmbeddedFiles sanitizer_files();  // worker/sanitize
EmbeddedFiles starter_files();
EmbeddedFiles shell_files();

inline std::string_view embedded_text(EmbeddedFiles files, std::string_view name) {
  const auto found = std::ranges::find(files, name, &EmbeddedFiles::value_type::first);
  if (found == files.end()) throw Error("this program was built without {}", name);
  return found->second;
}

}  // namespace ksweep
