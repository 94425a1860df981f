#include "coordinator/schedule/case_work.h"

#include <algorithm>
#include <cmath>

#include "common/error.h"
#include "common/key.h"
#include "common/text.h"

namespace ksweep {
namespace {

constexpr std::string_view kHostOf = "the host of ";

std::string missing_entry(const std::string& entry, const std::vector<std::string>& exports) {
  const std::string mangled = fmt::format("{}{}", entry.size(), entry);
  const bool is_mangled = std::ranges::any_of(exports, [&](const std::string& name) {
    return name.starts_with("_Z") && name.find(mangled) != std::string::npos;
  });
  const std::string near = suggestion(entry, std::vector<std::string_view>(exports.begin(), exports.end()));
  return one_line(fmt::format("the object has no function `{}`{}", entry,
                              is_mangled     ? "; declare it `extern \"C\"`"
                              : near.empty() ? "; name it with `entry`"
                                             : near));
}

}  // namespace

Digest strand_of(const Case& planned) {
  constexpr double kSmallBytes = 1 << 26;
  unsigned languages = planned.judge ? 1U << static_cast<unsigned>(planned.judge->language) : 0;
  for (const Variant& variant : planned.variants) languages |= 1U << static_cast<unsigned>(variant.program.language);
  double bytes = 0;
  for (const Tensor& tensor : planned.variants.at(planned.baseline).launch.tensors)
    bytes += static_cast<double>(tensor.extent() * size_of(tensor.dtype));
  const int size_class = planned.until == Stage::compile || bytes < kSmallBytes ? 0 : std::ilogb(bytes) / 2;
  return key_of("strand 1", planned.target, languages, planned.until, size_class);
}

Need toolchain_need(Language language, const std::string& target) {
  return {language, is_built_in_place(target) ? target : std::string(architecture_of(target))};
}

Need judge_need(Language language, const std::string& target) {
  return {language, architecture_of(target) == "cpu" ? target : std::string(kHostOf) + target};
}

// Code for a CPU or an OpenCL platform relies on the instructions and libraries of the kind of host that built it.
Need host_of(const Need& need) {
  if (need.target.starts_with(kHostOf)) return {std::nullopt, need.target.substr(kHostOf.size())};
  return is_built_in_place(need.target) ? Need{std::nullopt, need.target} : need;
}

BuildRequest build_request(const Program& program, const Launch& launch, const Timing& timing) {
  BuildRequest request{program, launch, program.language == Language::torch ? timing.threads : 1};
  if (program.language == Language::cpp) request.program.entry.clear();
  if (program.language != Language::triton && program.language != Language::torch) {
    request.launch = {};
    std::ranges::copy_if(launch.args, std::back_inserter(request.launch.args),
                         [](const Arg& arg) { return arg.kind == ArgKind::constexpr_; });
  }
  request.launch.grid.clear();
  for (Tensor& tensor : request.launch.tensors) {
    tensor.init = {.pointers = tensor.init.pointers};
    tensor.rtol = 0;
    tensor.atol.reset();
  }
  return request;
}

Launch described_launch(Launch launch, std::string_view target) {
  if (!is_interpreter(target))
    std::erase_if(launch.args, [](const Arg& arg) { return arg.kind == ArgKind::constexpr_; });
  return launch;
}

void describe(Build& build, const Compiled& compiled, const Program& program, const Launch& launch,
              const Capability& toolchain) {
  if (compiled.symbol.empty() && !std::ranges::binary_search(compiled.exports, program.entry)) {
    build.failure = {Status::compile_error, missing_entry(program.entry, compiled.exports)};
    return;
  }
  Descriptor descriptor{compiled.object, compiled.symbol.empty() ? program.entry : compiled.symbol,
                        described_launch(launch, toolchain.need.target), compiled.metadata, toolchain.instruction_set};
  if (is_interpreter(toolchain.need.target)) descriptor.sources = program.manifest;
  for (const Tensor& scratch : compiled.scratch) {
    descriptor.launch.tensors.push_back(scratch);
    descriptor.launch.args.push_back({scratch.name, ArgKind::tensor, scratch.name});
  }
  build.descriptor = std::move(descriptor);
  build.extension = compiled.extension;
  build.bytes = compiled.bytes;
  build.resources = compiled.resources;
}

Digest heat_key(HeatJob job) {
  for (Entrant& entrant : job.entrants) entrant.build_key = {};
  return key_of("heat 1", job);
}

}  // namespace ksweep
