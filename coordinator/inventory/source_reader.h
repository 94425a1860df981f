#pragma once

#include "common/codec/json_type.h"
#include "coordinator/inventory/bundle.h"
#include "coordinator/inventory/declarations.h"

namespace ksweep {

class ClientPython;

// Takes from Python sources what a Triton kernel needs, without running them. docs/triton.md has the rules.
class SourceReader {
 public:
  SourceReader(std::string python, Bundle& bundle);
  ~SourceReader();

  // The manifest of what is shipped for a kernel and the functions that its launch passes. Throws Error.
  Digest read(const ProgramDecl& program, const Launch& launch);
  // The manifest of a module that the worker imports from its own packages.
  Digest add_installed(const std::string& module) { return add({{"installed.module", module}}); }
  // Calls a function of autotuner_tool.py for the kernel, which takes a Python that has Triton. Throws Error.
  Json ask_autotuner(const ProgramDecl& program, const Launch& launch, const Target& target,
                     const std::string& function, const Json& launches);
  // Of a plain function: those without a default, and those with one. Throws Error.
  using Parameters = std::pair<std::vector<std::string>, std::vector<std::string>>;
  Parameters parameters_of(const fs::path& file, const std::string& entry);

 private:
  Digest add(const std::vector<std::pair<std::string, std::string>>& files);

  std::string python_;
  Bundle& bundle_;
  std::unique_ptr<ClientPython> tool_;  // started for the first kernel
  std::unique_ptr<ClientPython> autotuner_tool_;
  std::map<Digest, Digest> manifests_;
  std::map<Digest, std::string> answers_;  // of that tool, by request
};

}  // namespace ksweep
