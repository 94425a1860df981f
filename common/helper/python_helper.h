#pragma once

#include "common/base/embedded_files.h"
#include "common/helper/helper.h"
#include "common/model/job.h"

namespace ksweep {

// The environment that ops/setup makes beside the binaries, if it is there.
std::string default_python();

// Writes the files as the package `ksweep_tools` below `parent`, unless it is there, and returns its folder.
fs::path unpack_python(EmbeddedFiles files, const fs::path& parent);

// A `Gpu` of common/python/stand_in_gpu.py.
Json stand_in_gpu(const TraceOptions& options);

// Runs one tool of such a package. `options.command` is the interpreter alone.
Helper python_helper(const std::string& tool, const fs::path& package, ProcessOptions options);

}  // namespace ksweep
