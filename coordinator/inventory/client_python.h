#pragma once

#include "common/helper/python_helper.h"

namespace ksweep {

// One of the tools in coordinator/python, run in the user's own folder and environment. All but `autotuner` need only
// Python's standard library.
class ClientPython {
 public:
  // `python` is empty for the default.
  ClientPython(const std::string& tool, const std::string& python)
      : scratch_(fs::temp_directory_path()),
        package_(unpack_python(coordinator_python(), scratch_.path())),
        helper_(python_helper(tool, package_, {.command = {python.empty() ? default_python() : python}})) {}

  const fs::path& scratch() const { return scratch_.path(); }
  const fs::path& package() const { return package_; }

  // Throws Error with what the tool raises.
  Json call(const std::string& function, const Json& arguments) {
    constexpr double kSeconds = 300;
    Helper::Reply reply = helper_.call(function, arguments, kSeconds);
    if (!reply.error.empty()) throw Error("{}", reply.error);
    return std::move(reply.value);
  }

 private:
  TempDir scratch_;
  fs::path package_;
  Helper helper_;
};

}  // namespace ksweep
