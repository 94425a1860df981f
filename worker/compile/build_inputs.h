// What a build with the host's C++ compiler reads of the host, as its driver, assembler and linker tell.
#pragma once

#include "common/codec/json_type.h"
#include "worker/compile/compiler.h"

namespace ksweep {

struct BuildInputs {
  std::vector<std::string> files;        // whose content shapes the object
  std::vector<std::string> libraries;    // the shared ones among them, which the object may load
  std::vector<std::string> watched;      // folders and paths where a new file could take the place of one of them
  std::vector<std::string> header_path;  // the folders that the preprocessor searches
  bool is_incomplete = false;
};
const JsonType& json_type(Of<BuildInputs>);

// All that the flags bring in, whatever the source is: programs, plug-ins, libraries and linker scripts. It is learned
// from building an empty source in that folder.
BuildInputs inputs_of_flags(JobContext& context, const std::vector<std::string>& flags, const fs::path& directory,
                            double timeout_seconds);

// Adds the headers that the preprocessor has listed.
void add_headers(const std::vector<std::string>& headers, BuildInputs& inputs);

// Completes `found` with them, and with what it already has as its `specialization`.
void settle(JobContext& context, const BuildInputs& inputs, Dependencies& found);

// The prerequisites of the first rule of a makefile that a tool wrote.
std::vector<std::string> prerequisites(std::string_view rule);

// The absolute paths in a word of a command, as in `-I/a`, `-Wl,-T,/b` or `--c=/c`.
std::vector<std::string> paths_in(std::string_view word);

}  // namespace ksweep
