// What CUDA, HIP and OpenCL have in common.
#pragma once

#include "worker/compile/compiler.h"

namespace ksweep {

// How a language spells the 16-bit floats.
struct HalfTypes {
  std::string_view fp16;
  std::string_view bf16;
};

// A key covers every file that the sources name, as not each of these compilers can say which it reads.
class DeviceCompiler : public Compiler {
 public:
  Dependencies resolve(JobContext& context, const ResolveJob& job, const BuildRequest& request,
                       const SourceTree& sources) const override;
  Compiled compile(JobContext& context, const CompileJob& job, const SourceTree& sources) const override;
  void check(JobContext& context, const Target& target) const override;

 protected:
  struct Source {
    fs::path directory;
    std::string main_file;
    Program program;
    Target target;
    double timeout_seconds = 0;
    std::string host_headers;  // their hash
    bool omits_stages = false;

    // For a command line.
    std::string argument() const {
      return (main_file.starts_with('-') || main_file.starts_with('@') ? "./" : "") + main_file;
    }
    bool is_template() const { return program.entry.find('<') != std::string::npos; }
  };

  virtual Compiled build(JobContext& context, const Source& source) const = 0;
  virtual HalfTypes half_types() const = 0;
  // The folders that the compiler searches without a flag.
  virtual std::vector<fs::path> header_folders(const JobContext& /*context*/) const {
    return {"/usr/local/include", "/usr/include"};
  }
  // A kernel `sound` that is known to be right.
  virtual std::string_view sound_source() const { return "__global__ void sound(float* y) { y[threadIdx.x] = 1; }\n"; }

  // Returns what `learn` finds, which also lists the files that it depends on. The check has then passed once.
  Toolchain remembered(JobContext& context, const Digest& key, const Target& target,
                       const std::function<std::string(std::vector<std::string>& files)>& learn) const;
  // Makes a compiler that is a program instantiate a templated entry.
  static void instantiate(const Source& source);
  // Stores a cubin or hsaco. Without a `symbol`, it looks for the entry among the object's kernels.
  static Compiled store(JobContext& context, const Source& source, const std::string& object,
                        const std::string& extension, std::string symbol = "");
  // Runs a command, to which `-o FILE` is added, and stores what it writes.
  static Compiled run(JobContext& context, const Source& source, std::vector<std::string> command,
                      const std::string& extension);
  static Failure missing_kernel(const std::string& entry, const std::vector<std::string>& names);
};

}  // namespace ksweep
