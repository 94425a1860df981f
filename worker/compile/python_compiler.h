#pragma once

#include "common/codec/json_type.h"
#include "common/helper/helper.h"
#include "worker/compile/compiler.h"

namespace ksweep {

// An installed Python package, identified by the content of its files, without importing it. Throws Error if the
// worker's interpreter lacks it.
Toolchain probe_python_package(JobContext& context, const std::string& package);

// Unless the Triton is known, `check` must have passed once for that use. Throws Error if it throws.
void check_unknown_triton(JobContext& context, const Toolchain& toolchain, std::string_view use,
                          const std::function<void()>& check);

// Of a reply with an error.
Status status_of(const Helper::Reply& reply, Status otherwise);

// The tool in worker/python that builds for it.
std::string tool_for(const Need& toolchain);

// The part that languages driven by a tool in worker/python have in common.
class PythonCompiler : public Compiler {
 public:
  Dependencies resolve(JobContext& context, const ResolveJob& job, const BuildRequest& request,
                       const SourceTree& sources) const override;
  Compiled compile(JobContext& context, const CompileJob& job, const SourceTree& sources) const override;

 private:
  // Makes a code object of what the tool's `build` returned and left in `output`.
  virtual Compiled finish(JobContext& context, const CompileJob& job, const Json& built,
                          const fs::path& output) const = 0;
};

}  // namespace ksweep
