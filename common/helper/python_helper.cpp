#include "common/helper/python_helper.h"

namespace ksweep {

std::string default_python() {
  const fs::path beside = executable_path().parent_path().parent_path() / "venv/bin/python";
  return fs::exists(beside) ? beside.native() : "python3";
}

fs::path unpack_python(EmbeddedFiles files, const fs::path& parent) {
  fs::path package = parent / "ksweep_tools";
  if (fs::create_directory(package)) {
    for (const auto& [name, text] : files) write_file(package / name, text);
  }
  return package;
}

Json stand_in_gpu(const TraceOptions& options) {
  Json gpu = {{"architecture", options.target.gpu_in_tracing().architecture()}, {"model", options.device_model}};
  for (const auto& [name, amount] : options.device_limits) gpu[name] = amount;
  return gpu;
}

Helper python_helper(const std::string& tool, const fs::path& package, ProcessOptions options) {
  options.command.insert(options.command.end(), {"-u", "-Xutf8", package / "__main__.py", tool});
  return {"Python", std::move(options)};
}

}  // namespace ksweep
