#include "coordinator/code/disassembler.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/helper/python_helper.h"

namespace ksweep {
namespace {

constexpr double kSecondsToDisassemble = 300;

std::string in_folder_of(const char* variable, const char* otherwise, const char* program) {
  const char* folder = std::getenv(variable);
  return fs::path(folder != nullptr && *folder != '\0' ? folder : otherwise) / program;
}

// An object from a new compiler may be too new for some of the programs, so each is tried in turn.
std::string output_of_first(const std::vector<std::string>& programs, const std::vector<std::string>& arguments,
                            std::string_view remedy) {
  const TempDir folder(fs::temp_directory_path());
  std::string trouble = fmt::format("there is no {}", fs::path(programs.at(0)).filename().native());
  for (const std::string& program : programs) {
    if (find_program(program).empty()) continue;
    ProcessOptions options{.command = arguments, .stdout_file = folder.path() / "listing"};
    options.command.insert(options.command.begin(), program);
    Process process(options);
    if (process.finish(kSecondsToDisassemble)) return read_file(options.stdout_file, limits::kStageBytes);
    trouble = fmt::format("{} {}: {}", program, process.ending(), one_line(process.take_output(), 200));
  }
  throw Error("{}; {}", trouble, remedy);
}

struct Function {
  std::string_view name;
  std::string text;
};

// `name_in` gives the function that a line starts, if it starts one.
std::vector<Function> functions_in(std::string_view listing, std::string_view (*name_in)(std::string_view)) {
  std::vector<Function> functions;
  for (const std::string_view line : split(listing, "\n")) {
    if (const std::string_view name = name_in(line); !name.empty()) functions.push_back({name});
    if (!functions.empty()) functions.back().text.append(line) += '\n';
  }
  return functions;
}

// As in `0000000000001100 <twice>:`. LLVM's labels, such as <L0>, start no function.
std::string_view name_in_objdump(std::string_view line) {
  if (line.starts_with("Disassembly of section")) return line;
  const std::size_t start = line.find('<');
  if (!line.ends_with(">:") || start == std::string_view::npos) return {};
  const std::string_view name = line.substr(start + 1, line.size() - start - 3);
  return name.starts_with('L') && name.find_first_not_of("0123456789", 1) == std::string_view::npos ? "" : name;
}

// As in `//------------ .text.twice ------------`.
std::string_view name_in_nvdisasm(std::string_view line) {
  if (!line.starts_with("//---")) return {};
  const auto words = split(line, " ");
  return words.size() < 2 ? "" : words[1].substr(words[1].starts_with(".text.") ? 6 : 0);
}

// An object has its file's other kernels too, and the linker's own functions.
std::string reached_from(const std::string& symbol, const std::vector<Function>& functions) {
  std::map<std::string_view, const Function*> unreached;
  for (const Function& function : functions) unreached[function.name] = &function;
  if (!unreached.contains(symbol)) throw Error("the disassembler shows no function `{}`", one_line(symbol));
  std::vector<const Function*> reached = {unreached.extract(symbol).mapped()};
  std::string text;
  for (std::size_t i = 0; i < reached.size(); ++i) {
    text += (i > 0 ? "\n" : "") + reached[i]->text;
    for (const std::string_view line : split(reached[i]->text, "\n")) {
      // What only reads data names the function that lies before that data.
      const bool is_jump = line.find('#') == std::string_view::npos || line.find("\tlea ") != std::string_view::npos;
      const std::size_t start = line.find_first_of("<`");
      if (!is_jump || start == std::string_view::npos) continue;
      const auto words = split(line.substr(start), "<>`()+-@");
      if (const auto callee = unreached.extract(words.empty() ? "" : words[0]); callee && callee.key() != "_fini")
        reached.push_back(callee.mapped());
    }
  }
  return text;
}

}  // namespace

const std::vector<std::string>& Disassembler::nvdisasms() {
  std::call_once(searched_, [this] {
    const std::string python = python_.empty() ? default_python() : python_;
    if (!find_program(python).empty()) {
      Process asked({.command = {python, "-c", "import importlib.util as u; print(u.find_spec('triton').origin)"},
                     .directory = "/"});
      if (asked.finish(kSecondsToDisassemble))
        nvdisasms_.push_back(fs::path(trim(asked.take_output())).parent_path() / "backends/nvidia/bin/nvdisasm");
    }
    nvdisasms_.insert(nvdisasms_.end(), {in_folder_of("CUDA_HOME", "/usr/local/cuda", "bin/nvdisasm"), "nvdisasm"});
  });
  return nvdisasms_;
}

Listing Disassembler::disassemble(const fs::path& object, const std::string& symbol) {
  const std::string file = fs::absolute(object);
  if (object.extension() == ".cubin") {
    const std::string all =
        output_of_first(nvdisasms(), {"--print-code", file},
                        "name a Python that has Triton with --python, or a CUDA toolkit with CUDA_HOME");
    return {Dialect::sass, reached_from(symbol, functions_in(all, name_in_nvdisasm))};
  }
  if (object.extension() == ".hsaco") {
    const std::string all = output_of_first(
        {in_folder_of("ROCM_PATH", "/opt/rocm", "llvm/bin/llvm-objdump"), "llvm-objdump-19", "llvm-objdump"},
        {"--disassemble", "--symbolize-operands", "--no-leading-addr", file},
        "install llvm-19, or name ROCm's folder with ROCM_PATH");
    return {Dialect::amdgcn, reached_from(symbol, functions_in(all, name_in_objdump))};
  }
  const std::string all =
      output_of_first({"objdump"}, {"--disassemble", "--no-show-raw-insn", "-Mintel", file}, "install binutils");
  return {Dialect::x86, reached_from(symbol, functions_in(all, name_in_objdump))};
}

}  // namespace ksweep
