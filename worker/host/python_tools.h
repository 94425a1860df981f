// The tools in worker/python.
#pragma once

#include "common/helper/helper.h"
#include "worker/host/settings.h"

namespace ksweep {

// Their folder, in which they are put if need be.
fs::path python_tools_in(const fs::path& scratch);

Helper python_tool(const std::string& tool, const WorkerSettings& settings, const fs::path& scratch);

// Changes with the tools' code, which is therefore part of the toolchains that they drive.
Digest python_tools_sha256();

}  // namespace ksweep
