#pragma once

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

 private:
  Digest add(const std::vector<std::pair<std::string, std::string>>& files);

  std::string python_;
  Bundle& bundle_;
  std::unique_ptr<ClientPython> tool_;  // started for the first kernel
  std::map<Digest, Digest> manifests_;
};

}  // namespace ksweep
