#include "worker/compile/nvrtc.h"

#include "worker/gpu/vendor_api.h"
#include "worker/host/library.h"

namespace ksweep {
namespace {

class Nvrtc {
 public:
  explicit Nvrtc(const fs::path& file) {
    // It looks for these by their name alone, which finds them in a toolkit that the loader does not know only this
    // way.
    for (const auto& entry : fs::directory_iterator(file.parent_path())) {
      if (entry.path().filename().native().starts_with("libnvrtc-builtins.so.")) dlopen(entry.path().c_str(), RTLD_NOW);
    }
    const Library library({file}, "it takes CUDA 11.1 or newer");
    KSWEEP_NVRTC_FUNCTIONS(KSWEEP_BIND)
  }

  Json version() const {
    std::array<int, 2> numbers{};
    check(nvrtcVersion(&numbers[0], &numbers[1]));
    return numbers;
  }

  Json compile(const Json& request) const {
    fs::current_path(request.at("directory").get<std::string>());
    const std::string file = request.at("file");
    const std::string name = request.at("name");
    std::vector<const char*> options;
    for (const Json& option : request.at("options")) options.push_back(option.get_ref<const std::string&>().c_str());
    Handle program = nullptr;
    check(nvrtcCreateProgram(&program, read_file(file).c_str(), file.c_str(), 0, nullptr, nullptr));
    if (!name.empty()) check(nvrtcAddNameExpression(program, name.c_str()));
    const bool succeeded = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) == 0;
    Json answer = {{"log", fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str()}};
    if (succeeded) {
      const char* symbol = "";
      if (!name.empty()) check(nvrtcGetLoweredName(program, name.c_str(), &symbol));
      answer["symbol"] = symbol;
      fs::path output = request.at("output").get<std::string>();
      write_file(output, fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN));
      const std::string ptx = fetch(program, nvrtcGetPTXSize, nvrtcGetPTX);
      write_file(output.replace_extension("ptx"), ptx.substr(0, ptx.find('\0')));
    }
    check(nvrtcDestroyProgram(&program));
    return answer;
  }

 private:
  using Handle = vendor::Handle;

  static void check(int code) {
    if (code != 0) throw Error("NVRTC failed with error {}", code);
  }

  static std::string fetch(Handle program, int (*get_size)(Handle, std::size_t*), int (*get)(Handle, char*)) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  }

  KSWEEP_NVRTC_FUNCTIONS(KSWEEP_POINTER)
};

}  // namespace

Helper& nvrtc_helper(JobContext& context, const fs::path& library) {
  const auto serve = [library] {
    std::optional<Nvrtc> nvrtc;
    serve_calls([&](const std::string& function, const Json& arguments) {
      if (!nvrtc) nvrtc.emplace(library);
      return function == "version" ? nvrtc->version() : nvrtc->compile(arguments);
    });
  };
  return context.helper("NVRTC", serve, context.settings().memory_limit);
}

}  // namespace ksweep
