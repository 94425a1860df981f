// A daemon's settings file: a YAML map whose keys are the names of its options.
#pragma once

#include <functional>
#include <vector>

#include "common/base/files.h"

namespace ksweep {

// Calls `apply` with each key, spelled as in `options`, and its values. A map's entries become `KEY=VALUE`. Throws
// BadInput with the line of each unknown key, and of each Error that `apply` throws.
void read_settings_file(const fs::path& file, const std::vector<std::string>& options,
                        const std::function<void(const std::string&, const std::vector<std::string>&)>& apply);

}  // namespace ksweep
