#include "worker/compile/device_compiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "common/codec/wire.h"
#include "worker/compile/device_inputs.h"
#include "worker/compile/run_compiler.h"
#include "worker/host/environment.h"
#include "worker/objects/gpu_object.h"
#include "worker/objects/resources.h"

namespace ksweep {
namespace {

// A format that the language lacks is its bits.
std::string type_name(DType dtype, const HalfTypes& halves) {
  if (dtype == DType::fp64 || dtype == DType::fp32 || dtype == DType::bool_) return std::string(c_type(dtype));
  if (dtype == DType::fp16 || dtype == DType::bf16)
    return std::string(dtype == DType::fp16 ? halves.fp16 : halves.bf16);
  const bool is_signed = dtype >= DType::i64 && dtype < DType::u64;
  const std::map<std::size_t, const char*> by_size = {{1, "char"}, {2, "short"}, {4, "int"}, {8, "long"}};
  return fmt::format("{}{}", is_signed ? "" : "unsigned ", by_size.at(size_of(dtype)));
}

std::string macro_text(const Value& value, const HalfTypes& halves) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "1" : "0";
  if (const auto* dtype = std::get_if<DType>(&value)) return type_name(*dtype, halves);
  if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isfinite(*real))
    return std::isnan(*real) ? "(0.0f/0.0f)" : *real < 0 ? "(-1.0f/0.0f)" : "(1.0f/0.0f)";
  return to_text(value);
}

// `scale<T, N>` with the macros' values.
std::string expanded(std::string_view entry, const std::map<std::string, std::string>& macros) {
  std::string text;
  while (!entry.empty()) {
    const auto is_in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    const std::string word(
        entry.substr(0, std::max<std::size_t>(1, std::ranges::find_if_not(entry, is_in_word) - entry.begin())));
    text += macros.contains(word) ? macros.at(word) : word;
    entry.remove_prefix(word.size());
  }
  return text;
}

}  // namespace

Dependencies DeviceCompiler::resolve(JobContext& context, const ResolveJob& /*job*/, const BuildRequest& request,
                                     const SourceTree& sources) const {
  Dependencies found{.program = request.program};
  std::map<std::string, std::string> macros;
  for (const Arg& arg : request.launch.args) {
    if (arg.kind != ArgKind::constexpr_ || arg.value == Value{}) continue;
    macros[arg.name] = macro_text(arg.value, half_types());
    found.program.flags.push_back(fmt::format("-D{}={}", arg.name, macros[arg.name]));
  }
  found.program.entry = expanded(request.program.entry, macros);
  for (const SourceFile& file : sources.manifest().files) found.sources.push_back(file.path);
  std::vector<std::string> flags = flags_from_environment();
  flags.insert(flags.end(), found.program.flags.begin(), found.program.flags.end());
  settle(context, inputs_of_device_build(sources, flags, header_folders(context)), found);
  return found;
}

Compiled DeviceCompiler::compile(JobContext& context, const CompileJob& job, const SourceTree& sources) const {
  for (const std::string& flag : job.unit.program.flags) {
    if (flag.starts_with("-I")) sources.make_directory(flag.substr(2));
  }
  return build(context, {sources.directory(), sources.main_file(), job.unit.program, job.toolchain.need.build_target(),
                         job.timeout_seconds, job.unit.specialization, job.omits_stages});
}

void DeviceCompiler::check(JobContext& context, const Target& target) const {
  const TempDir directory(context.scratch());
  write_file(directory.path() / "sound", sound_source());
  if (const auto failure =
          build(context, {directory.path(), "sound", {.entry = "sound"}, target, kProbeSeconds}).failure)
    throw Error("its compiler cannot build for {}: {}", target.text(), failure->reason);
}

Toolchain DeviceCompiler::remembered(JobContext& context, const Digest& key, const Target& target,
                                     const std::function<std::string(std::vector<std::string>&)>& learn) const {
  const std::string architecture(target.architecture());
  const Digest memo_key = key_of("device compiler probe 1", key, architecture, KSWEEP_VERSION);
  Capability found;
  if (const auto memo = context.memos().find(memo_key)) {
    found = decode<Capability>(*memo);
  } else {
    std::vector<std::string> files;
    found.description = learn(files);
    check(context, target);
    found.identity = key_of("device compiler 1", found.description, architecture, sha256_of_files(files));
    context.memos().put(memo_key, encode(found), files);
  }
  return {found.identity, found.description, architecture};
}

void DeviceCompiler::instantiate(const Source& source) {
  const fs::path file = source.directory / source.main_file;
  if (source.is_template())
    write_file(file, fmt::format("{}\n\nauto* ksweep_entry = &{};\n", read_file(file), source.program.entry));
}

Failure DeviceCompiler::missing_kernel(const std::string& entry, const std::vector<std::string>& names) {
  return {Status::compile_error,
          one_line(names.empty()
                       ? fmt::format(
                             "there is no kernel `{0}`; a template needs its arguments in `entry`, as in `{0}<float>`",
                             entry)
                       : fmt::format("no single kernel is named `{}`; name one of these with `entry`: {}", entry,
                                     fmt::join(names, "; ")))};
}

Compiled DeviceCompiler::store(JobContext& context, const Source& source, const std::string& object,
                               const std::string& extension, std::string symbol) {
  if (symbol.empty()) {
    const std::string& entry = source.program.entry;
    const auto stem = [](const std::string& name) { return name.substr(0, name.find('<')); };
    std::vector<std::string> names;
    std::vector<std::string> exact;
    std::vector<std::string> of_template;  // whose arguments may be spelt in another way
    for (const GpuKernel& kernel : gpu_kernels(ElfFile(object))) {
      const std::string& name = names.emplace_back(source_name(kernel.symbol));
      if (kernel.symbol == entry || replaced(name, " ", "") == replaced(entry, " ", "")) exact.push_back(kernel.symbol);
      if (source.is_template() && name != stem(name) && stem(name) == stem(entry)) of_template.push_back(kernel.symbol);
    }
    const std::vector<std::string>& matching = exact.empty() ? of_template : exact;
    if (matching.size() != 1) return {.failure = missing_kernel(entry, names)};
    symbol = matching[0];
  }
  return {.object = context.blobs().put(object),
          .extension = extension,
          .bytes = object.size(),
          .symbol = symbol,
          .resources = resources_of(object, symbol, 0)};
}

Compiled DeviceCompiler::run(JobContext& context, const Source& source, std::vector<std::string> command,
                             const std::string& extension) {
  const TempDir output(context.scratch());
  const fs::path file = output.path() / ("kernel." + extension);
  command.insert(command.end(), {"-o", file});
  CompilerRun ran = run_compiler(context, std::move(command), source.directory, source.timeout_seconds);
  Compiled failed{.failure = std::move(ran.failure), .repeatable = ran.repeatable};
  const auto object = failed.failure ? std::nullopt : read_object(file, failed);
  return object ? store(context, source, *object, extension) : failed;
}

}  // namespace ksweep
