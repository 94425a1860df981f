#pragma once

#include <memory>

#include "common/json.h"
#include "common/process.h"
#include "worker/host/settings.h"

namespace ksweep {

// A warm Python process that runs one of the tools in worker/python, started when it is first needed.
class PythonHelper {
 public:
  struct Reply {
    Json value;
    std::string error;  // empty if all went well
    std::string log;
    bool died = false;
    bool timed_out = false;
  };

  PythonHelper(std::string tool, WorkerSettings settings, fs::path scratch);

  // A process that dies after it has served others is replaced, and the call is made again before it is blamed.
  // Throws Error if the tool cannot start.
  Reply call(const std::string& function, const Json& arguments, double timeout_seconds);

  // 0 if it is not running.
  pid_t pid() const { return process_ ? process_->pid() : 0; }

 private:
  void start();

  std::string tool_;
  WorkerSettings settings_;
  fs::path scratch_;
  std::unique_ptr<Process> process_;
};

// Changes with the tools' code, which is therefore part of the toolchains that they drive.
Digest python_tools_sha256();

}  // namespace ksweep
