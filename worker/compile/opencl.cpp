// The device's own platform builds the kernel, in a helper that holds a context only while it does so.
#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "common/codec/stored_json.h"
#include "common/helper/helper.h"
#include "worker/compile/device_compiler.h"
#include "worker/compile/run_compiler.h"
#include "worker/gpu/discovery.h"
#include "worker/gpu/opencl_api.h"

namespace ksweep {
namespace {

// PoCL's binary names a folder of its cache after a temporary file. It gets a name that depends on the code alone.
void settle_pocl_name(std::string& binary) {
  constexpr std::size_t kStart = 36;
  constexpr std::size_t kLength = 40;
  if (!binary.starts_with("poclbin") || binary.size() <= kStart + kLength || binary[kStart + 2] != '/') return;
  std::string name = sha256(std::string_view(binary).substr(kStart + kLength)).hex().substr(0, kLength);
  name[2] = '/';
  binary.replace(kStart, kLength, name);
}

class Builder : private OpenCl {
 public:
  // Returns {log} if it failed, the names of the {kernels} if none is the entry, or else {resources, metadata}.
  Json build(const Json& request) {
    fs::current_path(request.at("directory").get<std::string>());
    device_ = devices().at(request.at("ordinal"));
    const auto keep = [](cl_context /*context*/) { return CL_SUCCESS; };
    const Owned<cl_context> context(make("making a context", clCreateContext, nullptr, 1, &device_, nullptr, nullptr),
                                    request.at("is_last") ? +keep : clReleaseContext);
    const char* text = request.at("text").get_ref<const std::string&>().c_str();
    const Owned<cl_program> part(
        make("reading the source", clCreateProgramWithSource, context.get(), 1, &text, nullptr), clReleaseProgram);
    const std::string options = request.at("options");
    // In two steps, as PoCL otherwise leaves a temporary file's path in the code.
    cl_int code = clCompileProgram(part.get(), 1, &device_, options.c_str(), 0, nullptr, nullptr, nullptr, nullptr);
    if (code != CL_SUCCESS) return {{"log", log_of(part.get(), code)}};
    cl_program parts = part.get();
    const Owned<cl_program> whole(
        clLinkProgram(context.get(), 1, &device_, nullptr, 1, &parts, nullptr, nullptr, &code), clReleaseProgram);
    // A link that fails may leave no program to ask for its log.
    if (code != CL_SUCCESS) {
      const Owned<cl_program> again(
          make("reading the source", clCreateProgramWithSource, context.get(), 1, &text, nullptr), clReleaseProgram);
      clBuildProgram(again.get(), 1, &device_, options.c_str(), nullptr, nullptr);
      return {{"log", log_of(again.get(), code)}};
    }
    std::string binary = binary_of(whole.get());
    settle_pocl_name(binary);
    write_file(request.at("output").get<std::string>(), binary);
    const std::string entry = request.at("entry");
    const Owned<cl_kernel> kernel(clCreateKernel(whole.get(), entry.c_str(), nullptr), clReleaseKernel);
    if (!kernel) return {{"kernels", OpenCl::text(clGetProgramInfo, whole.get(), CL_PROGRAM_KERNEL_NAMES)}};
    return {{"resources", to_json(resources_of(kernel.get(), binary.size()))}, {"metadata", metadata_of(kernel.get())}};
  }

 private:
  template <class Handle>
  using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

  std::string log_of(cl_program program, cl_int code) const {
    const std::string log = text(clGetProgramBuildInfo, program, device_, CL_PROGRAM_BUILD_LOG);
    if (trim(log).empty()) check(code, "the build");
    return log;
  }

  // A binary does not keep the kinds of the parameters.
  Json metadata_of(cl_kernel kernel) const {
    std::vector<bool> takes_pointer;
    for (cl_uint i = 0; i < value<cl_uint>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS); ++i) {
      cl_kernel_arg_address_qualifier space = 0;
      if (clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, nullptr) != 0) break;
      takes_pointer.push_back(space != CL_KERNEL_ARG_ADDRESS_PRIVATE);
    }
    return {{"takes_pointer", takes_pointer}};
  }

  std::vector<Resource> resources_of(cl_kernel kernel, std::size_t bytes) const {
    const auto amount = [&](cl_kernel_work_group_info what) {
      return value<cl_ulong>(clGetKernelWorkGroupInfo, kernel, device_, what);
    };
    return {{"scratch_bytes", amount(CL_KERNEL_PRIVATE_MEM_SIZE)},
            {"shared_bytes", amount(CL_KERNEL_LOCAL_MEM_SIZE)},
            {"max_threads", amount(CL_KERNEL_WORK_GROUP_SIZE)},
            {"code_bytes", bytes}};
  }

  cl_device_id device_ = nullptr;
};

void serve() {
  const fs::path cache = fs::current_path() / "pocl-build";
  setenv("POCL_CACHE_DIR", cache.c_str(), 1);
  // No key covers the options that a platform takes from these.
  for (const char* name : {"POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND",
                           "AMD_OCL_LINK_OPTIONS", "AMD_OCL_LINK_OPTIONS_APPEND"})
    unsetenv(name);
  std::optional<Builder> builder;
  serve_calls([&](const std::string& /*function*/, const Json& arguments) {
    if (!builder) builder.emplace();
    fs::remove_all(cache);
    fs::create_directory(cache);
    return builder->build(arguments);
  });
}

class OpenClCompiler : public DeviceCompiler {
 public:
  Toolchain probe(JobContext& context, const Target& target) const override {
    const std::vector<GpuInfo> gpus = usable_gpus(context, target);
    return {key_of("opencl 1", describe_gpus(gpus).identity), gpus[0].driver, gpus[0].model};
  }

 private:
  HalfTypes half_types() const override { return {"half", "unsigned short"}; }
  std::string_view sound_source() const override { return "kernel void sound(global float* y) { y[0] = 1; }\n"; }

  // A platform splits its options at spaces, so macros are defined in the text. A driver's own cache may not look into
  // headers, so the text has their hash.
  static std::pair<std::string, std::string> text_and_options(const Source& source) {
    std::string text = fmt::format("// {}\n", key_of("opencl source 1", source.program, source.host_headers).hex());
    std::string options = "-I . -cl-kernel-arg-info";
    for (const std::string& flag : source.program.flags) {
      const std::size_t equals = flag.find('=');
      if (!flag.starts_with("-D")) {
        options += " " + flag;
      } else if (equals == std::string::npos) {
        text += fmt::format("#define {} 1\n", flag.substr(2));
      } else {
        text += fmt::format("#define {} {}\n", flag.substr(2, equals - 2), flag.substr(equals + 1));
      }
    }
    return {text + fmt::format("#include \"{}\"\n", source.main_file), options};
  }

  Compiled build(JobContext& context, const Source& source) const override {
    const TempDir output(context.scratch());
    const fs::path file = output.path() / "kernel.bin";
    const auto [text, options] = text_and_options(source);
    const GpuInfo device = usable_gpus(context, source.target).at(0);
    Helper& builder = context.helper("the OpenCL compiler", serve);
    const auto reply = builder.call("build",
                                    {{"directory", source.directory.native()},
                                     {"ordinal", device.ordinal},
                                     {"is_last", device.is_host},
                                     {"text", text},
                                     {"options", options},
                                     {"entry", source.program.entry},
                                     {"output", file.native()}},
                                    source.timeout_seconds);
    // PoCL takes longer to free a context than a new process takes to load it.
    if (device.is_host) builder.stop();
    Compiled compiled{.repeatable = reply.error.empty()};
    if (!reply.error.empty() || reply.value.contains("log")) {
      const std::string log = reply.error.empty() ? reply.value["log"].get<std::string>() : reply.log;
      compiled.failure = {reply.timed_out ? Status::timed_out : Status::compile_error,
                          reply.error.empty() ? first_error(log) : "while compiling: " + reply.error,
                          context.store_log(log)};
    } else if (reply.value.contains("kernels")) {
      const auto names = split(reply.value.at("kernels").get_ref<const std::string&>(), ";");
      compiled.failure = missing_kernel(source.program.entry, {names.begin(), names.end()});
    } else if (const auto object = read_object(file, compiled)) {
      compiled = {.object = context.blobs().put(*object),
                  .extension = "clbin",
                  .bytes = object->size(),
                  .symbol = source.program.entry,
                  .info = launch_info_from(reply.value["metadata"]),
                  .resources = from_json<std::vector<Resource>>(reply.value["resources"])};
    }
    return compiled;
  }
};

}  // namespace

const Compiler& opencl_compiler() {
  static const OpenClCompiler compiler;
  return compiler;
}

}  // namespace ksweep
