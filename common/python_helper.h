#pragma once

#include <memory>

#include "common/json.h"
#include "common/process.h"
#include "common/python_files.h"

namespace ksweep {

// The environment that ops/setup makes beside the binaries, if it is there.
std::string default_python();

// Writes the files as the package `ksweep_tools` below `parent`, unless it is there, and returns its folder.
fs::path unpack_python(PythonFiles files, const fs::path& parent);

// A warm Python process that runs one tool of such a package, started when it is first needed.
class PythonHelper {
 public:
  struct Reply {
    Json value;
    std::string error;  // empty if all went well
    std::string log;
    bool died = false;
    bool timed_out = false;
  };

  // `options.command` is the interpreter alone.
  PythonHelper(std::string tool, const fs::path& package, ProcessOptions options);

  // A process that dies after it has served others is replaced, and the call is made again before it is blamed.
  // Throws Error if the tool cannot start.
  Reply call(const std::string& function, const Json& arguments, double timeout_seconds);

  // 0 if it is not running.
  pid_t pid() const { return process_ ? process_->pid() : 0; }

 private:
  void start();

  std::string tool_;
  ProcessOptions options_;
  std::unique_ptr<Process> process_;
};

}  // namespace ksweep
