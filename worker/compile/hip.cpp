#include "common/base/key.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "worker/compile/device_compiler.h"
#include "worker/compile/hip_stand_alone.h"
#include "worker/compile/run_compiler.h"
#include "worker/host/rocm.h"

namespace ksweep {
namespace {

struct Clang {
  fs::path program;
  bool is_rocm = false;
};

Clang find_clang() {
  if (const fs::path own = find_program(rocm_folder() / "llvm/bin/clang++"); !own.empty()) return {own, true};
  if (const fs::path plain = find_program("clang++-19"); !plain.empty()) return {plain, false};
  throw Error(
      "there is neither ROCm in {} nor clang++-19; install clang-19 and lld-19, or name ROCm's folder with ROCM_PATH",
      rocm_folder().native());
}

class HipCompiler : public DeviceCompiler {
 public:
  Toolchain probe(JobContext& context, const Target& target) const override {
    const Clang clang = find_clang();
    const auto learn = [&](std::vector<std::string>& files) {
      const fs::path linker = fs::canonical(clang.program).parent_path() / "ld.lld";
      if (!fs::exists(linker)) throw Error("there is no {}; install lld-19", linker.native());
      files = llvm_libraries(clang.program);
      files.insert(files.end(), {clang.program, linker});
      if (clang.is_rocm) files.push_back(rocm_folder() / "include/hip/hip_version.h");
      const std::string version =
          run_compiler(context, {clang.program, "--version"}, context.scratch(), kProbeSeconds).output;
      return one_line(version.substr(0, version.find('\n'))) + (clang.is_rocm ? "" : ", without ROCm");
    };
    try {
      Toolchain found = remembered(context, key_of("hip 1", clang.program.native()), target, learn);
      if (!clang.is_rocm) found.identity = key_of("hip without rocm 1", found.identity, kHipWithoutRocm);
      return found;
    } catch (const Error& error) {
      throw Error("{}{}", error.what(), clang.is_rocm ? "" : "; ROCm's own compiler knows more targets");
    }
  }

 private:
  HalfTypes half_types() const override { return {"_Float16", "__bf16"}; }

  std::vector<fs::path> header_folders(const JobContext& context) const override {
    std::vector<fs::path> folders = DeviceCompiler::header_folders(context);
    folders.push_back(rocm_folder() / "include");
    return folders;
  }

  Compiled build(JobContext& context, const Source& source) const override {
    const Clang clang = find_clang();
    // The id of the compilation unit would depend on the folder.
    std::vector<std::string> command = {clang.program,
                                        "-O3",
                                        "-std=c++20",
                                        "--cuda-device-only",
                                        "--no-gpu-bundle-output",
                                        fmt::format("--offload-arch={}", source.target.architecture()),
                                        "-fuse-cuid=none",
                                        "-ffile-prefix-map=" + source.directory.native() + "=."};
    if (clang.is_rocm) {
      command.push_back("--rocm-path=" + rocm_folder().native());
    } else {
      const fs::path headers = context.scratch() / "without-rocm";
      if (fs::create_directories(headers / "hip")) write_file(headers / "hip/hip_runtime.h", kHipWithoutRocm);
      command.insert(command.end(),
                     {"-nogpulib", "-nogpuinc", "-isystem", headers, "-ffile-prefix-map=" + headers.native() + "=."});
    }
    command.insert(command.end(), {"-include", "hip/hip_runtime.h"});
    command.insert(command.end(), source.program.flags.begin(), source.program.flags.end());
    command.insert(command.end(), {"-x", "hip", source.argument()});
    instantiate(source);
    Compiled compiled = run(context, source, std::move(command), "hsaco");
    const auto says = [&](const char* words) { return compiled.failure->reason.find(words) != std::string::npos; };
    if (compiled.failure && !clang.is_rocm &&
        (says("undeclared") || says("not found") || says("no matching") || says("unknown type")))
      compiled.failure->reason += " (without ROCm there is only a part of HIP)";
    return compiled;
  }
};

}  // namespace

const Compiler& hip_compiler() {
  static const HipCompiler compiler;
  return compiler;
}

}  // namespace ksweep
