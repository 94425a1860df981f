// What a language must provide. A new one is a file in this folder and a row in common/model/language.h.
#pragma once

#include "common/model/job.h"
#include "worker/host/job_context.h"
#include "worker/host/source_tree.h"

namespace ksweep {

struct Toolchain {
  Digest identity;  // covers everything on the host that shapes the code
  std::string description;
  std::string instruction_set;
  bool is_known = true;  // false for a Triton that is not one of the supported releases
};

// What a request really depends on.
struct Dependencies {
  std::optional<Failure> failure;
  Program program;  // its manifest is set by the caller, from `sources`
  std::vector<std::string> sources;
  std::string specialization;
  std::vector<std::string> host_files;  // a change to any of them calls for resolving again
  // As in Resolution.
  bool is_incomplete = false;
  Digest runtime_files;
  std::optional<Autotuned> autotuned;
};

class Compiler {
 public:
  virtual ~Compiler() = default;

  // Throws Error, saying what to install, if the host cannot build for the target.
  virtual Toolchain probe(JobContext& context, const Target& target) const = 0;
  virtual Dependencies resolve(JobContext& context, const ResolveJob& job, const BuildRequest& request,
                               const SourceTree& sources) const = 0;
  virtual Compiled compile(JobContext& context, const CompileJob& job, const SourceTree& sources) const = 0;
  // Builds something that is known to be right. Throws Error if that fails, as a kernel's failure then proves nothing.
  virtual void check(JobContext& context, const Target& target) const = 0;
};

const Compiler& compiler_for(Language language);

// Each language's file defines one of these, as in cuda_compiler().
#define KSWEEP_COMPILER(name, ...) const Compiler& name##_compiler();
KSWEEP_LANGUAGES(KSWEEP_COMPILER)
#undef KSWEEP_COMPILER

}  // namespace ksweep
