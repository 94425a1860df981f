// NVRTC is ten times as fast as nvcc, but knows no host code. So it goes first, and nvcc gets what it refuses.
#include <fmt/format.h>

#include <algorithm>

#include "common/base/gzip.h"
#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "worker/compile/device_compiler.h"
#include "worker/compile/nvrtc.h"
#include "worker/compile/run_compiler.h"
#include "worker/host/cuda_folder.h"

namespace ksweep {
namespace {

struct Toolkit {
  fs::path root;
  fs::path nvcc;  // either may be empty
  fs::path nvrtc;
};

Toolkit find_toolkit(const JobContext& context) {
  Toolkit toolkit{cuda_folder(context.settings())};
  toolkit.nvcc = find_program(context.settings().nvcc.empty() ? toolkit.root / "bin/nvcc" : context.settings().nvcc);
  for (const char* folder : {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"}) {
    for (const char* name : {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"}) {
      if (toolkit.nvrtc.empty() && fs::exists(toolkit.root / folder / name))
        toolkit.nvrtc = toolkit.root / folder / name;
    }
  }
  if (toolkit.nvcc.empty() && toolkit.nvrtc.empty()) {
    throw Error(
        "{} has neither NVRTC nor nvcc; install NVIDIA's CUDA toolkit, which needs no GPU, or name its folder with "
        "CUDA_HOME",
        toolkit.root.native());
  }
  return toolkit;
}

// Without a seed, which only newer releases take, the symbols in an unnamed namespace differ from build to build.
std::vector<std::string> options_for(const Program& program, const Target& target, bool takes_seed) {
  std::vector<std::string> options = {fmt::format("--gpu-architecture={}", target.architecture())};
  if (takes_seed) options.emplace_back("--frandom-seed=1");
  if (std::ranges::none_of(
          program.flags, [](const std::string& flag) { return flag.starts_with("-std") || flag.starts_with("--std"); }))
    options.emplace_back("--std=c++20");
  options.insert(options.end(), program.flags.begin(), program.flags.end());
  return options;
}

Json nvrtc_version(JobContext& context, const Toolkit& toolkit) {
  const auto reply = nvrtc_helper(context, toolkit.nvrtc).call("version", {}, kProbeSeconds);
  if (!reply.error.empty()) throw Error("{}", reply.error);
  return reply.value;
}

std::string ask_nvcc(JobContext& context, const Toolkit& toolkit, const std::string& option) {
  const CompilerRun run = run_compiler(context, {toolkit.nvcc, option}, context.scratch(), kProbeSeconds);
  if (run.failure) throw Error("{} does not work: {}", toolkit.nvcc.native(), run.failure->reason);
  return run.output;
}

class CudaCompiler : public DeviceCompiler {
 public:
  Toolchain probe(JobContext& context, const Target& target) const override {
    const Toolkit toolkit = find_toolkit(context);
    const auto learn = [&](std::vector<std::string>& files) {
      for (const fs::path& file : {toolkit.nvrtc, toolkit.nvcc, toolkit.root / "bin/ptxas",
                                   toolkit.root / "nvvm/bin/cicc", toolkit.root / "include/cuda_runtime_api.h"}) {
        if (fs::exists(file)) files.push_back(file);
      }
      std::vector<std::string> parts;
      if (!toolkit.nvrtc.empty()) {
        nvrtc_helper(context, toolkit.nvrtc).stop();  // it may have an earlier one loaded
        parts.push_back(
            fmt::format("NVRTC {}", fmt::join(nvrtc_version(context, toolkit).get<std::vector<int>>(), ".")));
      }
      if (!toolkit.nvcc.empty()) {
        const std::string version = ask_nvcc(context, toolkit, "--version");
        const std::size_t start = version.find(", V") + 3;
        parts.push_back("nvcc " + version.substr(start, version.find('\n', start) - start));
      }
      return one_line(fmt::format("{}", fmt::join(parts, ", ")));
    };
    return remembered(context, key_of("cuda 1", toolkit.nvcc.native(), toolkit.nvrtc.native()), target, learn);
  }

 private:
  HalfTypes half_types() const override { return {"__half", "__nv_bfloat16"}; }

  std::vector<fs::path> header_folders(const JobContext& context) const override {
    std::vector<fs::path> folders = DeviceCompiler::header_folders(context);
    folders.insert(folders.end(),
                   {cuda_folder(context.settings()) / "include", cuda_folder(context.settings()) / "include/cccl"});
    return folders;
  }

  Compiled build(JobContext& context, const Source& source) const override {
    const Toolkit toolkit = find_toolkit(context);
    if (!toolkit.nvrtc.empty()) {
      if (auto compiled = build_with_nvrtc(context, source, toolkit)) return *compiled;
    }
    instantiate(source);
    const bool takes_seed = ask_nvcc(context, toolkit, "--help").find("--frandom-seed") != std::string::npos;
    std::vector<std::string> command = options_for(source.program, source.target, takes_seed);
    // The folder's name would be hashed into those symbols too.
    if (takes_seed) command.insert(command.end(), {"-Xcicc", "--orig_src_path_name=kernel"});
    command.insert(command.begin(), {toolkit.nvcc, "-cubin", "-x", "cu", source.argument()});
    const TempDir kept(context.scratch());
    command.insert(command.end(), {"--keep", "--keep-dir", kept.path()});
    return with_ptx(context, source, run(context, source, std::move(command), "cubin"), kept.path());
  }

  // Adds the PTX that the compiler has left in the folder.
  static Compiled with_ptx(JobContext& context, const Source& source, Compiled compiled, const fs::path& folder) {
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      if (source.omits_stages || !compiled.object || file.path().extension() != ".ptx") continue;
      const TempDir packed(context.scratch());
      write_gzip_file(packed.path() / "ptx", read_file(file));
      compiled.stages = {{CodeStage::ptx, context.blobs().put(read_file(packed.path() / "ptx"))}};
    }
    return compiled;
  }

  // Nothing if it is for nvcc to try.
  static std::optional<Compiled> build_with_nvrtc(JobContext& context, const Source& source, const Toolkit& toolkit) {
    const TempDir output(context.scratch());
    const auto version = nvrtc_version(context, toolkit).get<std::pair<int, int>>();
    std::vector<std::string> options = options_for(source.program, source.target, version.first >= 13);
    // NVRTC would start the GPU driver in order to use its cache.
    if (version >= std::pair(12, 9)) options.emplace_back("--no-cache");
    options.insert(options.end(), {"-I.", "-I" + (toolkit.root / "include").native(),
                                   "-I" + (toolkit.root / "include/cccl").native()});
    const auto reply = nvrtc_helper(context, toolkit.nvrtc)
                           .call("compile",
                                 {{"directory", source.directory.native()},
                                  {"file", source.main_file},
                                  {"name", source.is_template() ? source.program.entry : ""},
                                  {"options", options},
                                  {"output", (output.path() / "kernel.cubin").native()}},
                                 source.timeout_seconds);
    Compiled failed{.repeatable = reply.error.empty()};
    if (!reply.error.empty()) {
      failed.failure = {reply.timed_out ? Status::timed_out : Status::compile_error, "while compiling: " + reply.error};
    } else if (reply.value.contains("symbol")) {
      if (const auto object = read_object(output.path() / "kernel.cubin", failed))
        return with_ptx(context, source, store(context, source, *object, "cubin", reply.value["symbol"]),
                        output.path());
    } else if (toolkit.nvcc.empty()) {
      const std::string log = reply.value.at("log");
      failed.failure = {Status::compile_error,
                        first_error(log) + " (from NVRTC; the toolkit has no nvcc for host code)",
                        context.store_log(log)};
    }
    return failed.failure ? std::optional(failed) : std::nullopt;
  }
};

}  // namespace

const Compiler& cuda_compiler() {
  static const CudaCompiler compiler;
  return compiler;
}

}  // namespace ksweep
