#include "worker/host/python_tools.h"

#include "common/base/text.h"
#include "common/helper/python_helper.h"
#include "worker/host/cuda_folder.h"
#include "worker/host/environment.h"

namespace ksweep {

Digest python_tools_sha256() {
  Hasher hasher;
  // What has been compiled differs between two builds of one release.
  for (const auto& [name, text] : worker_python()) {
    if (name.ends_with(".py")) hasher.update(sha256(text).view());
  }
  return hasher.finish();
}

fs::path python_tools_in(const fs::path& scratch) { return unpack_python(worker_python(), scratch); }

Helper python_tool(const std::string& tool, const WorkerSettings& settings, const fs::path& scratch) {
  Environment environment = user_environment();
  const std::string cxx(split(settings.cxx, " ").back());
  environment.insert(environment.begin(),
                     {"PYTHONHASHSEED=0", "PYTHONUTF8=1", "TMPDIR=" + scratch.native(),
                      "CXX=" + (cxx.find('/') == std::string::npos ? cxx : fs::absolute(cxx).native())});
  if (tool == "python") environment.push_back("CUDA_HOME=" + cuda_folder(settings).native());
  // Triton's compiler takes a quarter less time with mimalloc, and a sixth less with glibc's allocator set like this.
  if (tool == "triton") {
    environment.emplace_back(
        "GLIBC_TUNABLES=glibc.malloc.tcache_count=10000:glibc.malloc.top_pad=33554432:"
        "glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=268435456");
    if (fs::exists(KSWEEP_MIMALLOC))
      environment.insert(environment.end(), {"LD_PRELOAD=" KSWEEP_MIMALLOC, "MIMALLOC_LARGE_OS_PAGES=1"});
  }
  return python_helper(tool, python_tools_in(scratch),
                       {.command = {settings.python},
                        .directory = scratch,
                        .environment = environment,
                        .memory_limit = settings.memory_limit});
}

}  // namespace ksweep
