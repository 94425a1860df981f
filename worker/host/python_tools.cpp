#include "worker/host/python_tools.h"

#include "common/base/text.h"
#include "common/helper/python_helper.h"
#include "worker/host/environment.h"

namespace ksweep {

Digest python_tools_sha256() {
  Hasher hasher;
  for (const auto& [name, text] : worker_python()) hasher.update(sha256(text).view());
  return hasher.finish();
}

Helper python_tool(const std::string& tool, const WorkerSettings& settings, const fs::path& scratch) {
  Environment environment = user_environment();
  const std::string cxx(split(settings.cxx, " ").back());
  environment.insert(environment.begin(),
                     {"PYTHONHASHSEED=0", "PYTHONUTF8=1", "TMPDIR=" + scratch.native(),
                      "CXX=" + (cxx.find('/') == std::string::npos ? cxx : fs::absolute(cxx).native())});
  return python_helper(tool, unpack_python(worker_python(), scratch),
                       {.command = {settings.python},
                        .directory = scratch,
                        .environment = environment,
                        .memory_limit = settings.memory_limit});
}

}  // namespace ksweep
