// What a language must provide. A new one is a file in this folder and a line in compiler_for().
#pragma once

#include "worker/host/source_tree.h"
#include "worker/host/workbench.h"

namespace ksweep {

struct Toolchain {
  Digest identity;  // covers everything on the host that shapes the code
  std::string description;
  std::string instruction_set;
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
  virtual Toolchain probe(Workbench& bench, const std::string& target) const = 0;
  virtual Dependencies resolve(Workbench& bench, const ResolveJob& job, const BuildRequest& request,
                               const SourceTree& sources) const = 0;
  virtual Compiled compile(Workbench& bench, const CompileJob& job, const SourceTree& sources) const = 0;
  // Builds something that is known to be right. Throws Error if that fails, as a kernel's failure then proves nothing.
  virtual void check(Workbench& bench, const std::string& target) const = 0;
};

const Compiler& compiler_for(Language language);

const Compiler& cpp_compiler();
const Compiler& triton_compiler();
const Compiler& torch_compiler();
const Compiler& cuda_compiler();
const Compiler& hip_compiler();
const Compiler& opencl_compiler();
const Compiler& numpy_compiler();

}  // namespace ksweep
