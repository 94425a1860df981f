// The environment that users' code and compilers get. A variable that no key covers must not change a result, so each
// gets only the variables that it is known to need. Relative entries of search paths are made absolute.
#pragma once

#include <vector>

#include "common/base/digest.h"

namespace ksweep {

using Environment = std::vector<std::string>;

// For kernels, oracles and the Python tools: where programs, libraries and modules are found.
Environment user_environment();
// That, with the settings that compilers and their wrappers read.
Environment compiler_environment();
// Of those settings that can shape the code.
Digest compiler_settings_key();
// Those settings as the flags that they stand for.
std::vector<std::string> flags_from_environment();
// The folders of LD_LIBRARY_PATH.
std::vector<std::string> library_path();
// What chooses and sets up the host's GPUs, for a Python function that runs on one.
Environment gpu_environment();
// A scan's program may need anything, such as a licence, so it loses only what changes how Python runs.
Environment scan_environment();

// With those variables in place of any of their names.
Environment overridden(Environment environment, const Environment& variables);

// Makes it this process's own.
void adopt_environment(const Environment& environment);

}  // namespace ksweep
