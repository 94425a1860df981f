#include "coordinator/schedule/case_needs.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/strategy/case_results.h"

namespace ksweep {
namespace {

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

bool takes_tensor(const std::vector<Arg>& args, const std::string& name) {
  return std::ranges::count(args, name, &Arg::tensor) > 0;
}

// Appends the scratch that the compiler asked for. Two steps may ask under the same name.
void add_compiler_scratch(std::vector<Tensor> scratch, Executable& executable) {
  for (Tensor& tensor : scratch) {
    if (find_tensor(executable.tensors, tensor.name) != nullptr)
      tensor.name += fmt::format(" of step {}", executable.steps.size());
    executable.steps.back().launch.args.push_back({tensor.name, ArgKind::tensor, tensor.name});
    executable.tensors.push_back(std::move(tensor));
  }
}

}  // namespace

Need toolchain_need(const Program& program, const Target& target) {
  return {program.language, target.is_built_in_place() ? target : Target(std::string(target.architecture())), false,
          program.toolchain};
}

Need reference_need(Language language, const Target& target) { return {language, target, !target.is_cpu()}; }

Need need_of_step(const Step& step, const Case& planned) {
  const bool is_called = step.calls_python() && planned.until != Stage::compile;
  if (!is_called) return toolchain_need(step.program, planned.target);
  return {step.program.language, planned.target, !planned.target.is_cpu(), step.program.toolchain};
}

// Code for a CPU or an OpenCL platform relies on the instructions and libraries of the kind of host that built it. An
// interpreted kernel needs its named toolchain again when it runs.
Need host_of(const Need& need) {
  const bool is_interpreted = need.target.is_interpreter() && !need.toolchain.empty();
  return need.is_on_device_host || need.target.is_built_in_place() || is_interpreted ? Need{std::nullopt, need.target}
                                                                                     : need;
}

BuildRequest build_request(const Variant& variant, std::size_t step, const Timing& timing) {
  const auto& [kind, program, launch, params] = variant.steps[step];
  const LanguageTraits& language = traits_of(program.language);
  BuildRequest request{program, {}, language.specializes_on_threads ? timing.threads : 1};
  if (language.has_c_entries) request.program.entry.clear();
  if (!language.specializes_on_args) {
    std::ranges::copy_if(launch.args, std::back_inserter(request.launch.args),
                         [](const Arg& arg) { return arg.kind == ArgKind::constexpr_; });
    return request;
  }
  request.launch = with_its_tensors(launch, variant.tensors);
  request.launch.grid.clear();
  for (Tensor& tensor : request.launch.tensors) {
    tensor.init = {.pointers = tensor.init.pointers};
    tensor.rtol = 0;
    tensor.atol.reset();
    // Scratch carries values from step to step, so a function may return it as it would an output.
    if (tensor.access == Access::scratch && variant.steps.size() > 1) tensor.access = Access::inout;
  }
  return request;
}

Variant reference_as_variant(const Case& planned) {
  const Variant& baseline = planned.variants.at(planned.baseline);
  const std::vector<Arg>& args =
      planned.reference_args.empty() ? baseline.steps.at(0).launch.args : planned.reference_args;
  Variant reference{.steps = {{.program = planned.reference_program.value(), .launch = {args}}}};
  std::ranges::copy_if(baseline.tensors, std::back_inserter(reference.tensors), [&](const Tensor& tensor) {
    const auto takes_it = [&](const Step& step) { return takes_tensor(step.launch.args, tensor.name); };
    const auto points_at_it = [&](const Tensor& table) {
      return std::ranges::count(table.init.pointers, tensor.name) > 0;
    };
    return tensor.access != Access::scratch || takes_tensor(args, tensor.name) ||
           std::ranges::none_of(baseline.steps, takes_it) || std::ranges::any_of(baseline.tensors, points_at_it);
  });
  return reference;
}

Launch launch_to_run(Launch launch, const Target& target) {
  if (!target.is_interpreter())
    std::erase_if(launch.args, [](const Arg& arg) { return arg.kind == ArgKind::constexpr_; });
  return launch;
}

Build assemble(const Variant& variant, std::vector<Built> steps, const Target& target) {
  Build build;
  Executable executable{variant.tensors};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto& [kind, program, launch, params] = variant.steps[i];
    auto& [failure, record, compiled, instruction_set, trace] = steps[i];
    ExecutableStep& step = executable.steps.emplace_back(ExecutableStep{kind, launch_to_run(launch, target)});
    if (compiled.object && compiled.symbol.empty() && !std::ranges::binary_search(compiled.exports, program.entry))
      failure = {Status::compile_error, missing_entry(program.entry, compiled.exports)};
    if (failure && !build.failure)
      build.failure = {failure->status, in_step(variant, i, failure->reason), failure->log};
    if (!failure && (compiled.object || compiled.info.triton)) {
      record.object = step.object = compiled.object;
      record.symbol = step.symbol = compiled.symbol.empty() ? program.entry : compiled.symbol;
      record.extension = std::move(compiled.extension);
      record.bytes = compiled.bytes;
      record.resources = std::move(compiled.resources);
      record.stages = std::move(compiled.stages);
      step.info = std::move(compiled.info);
      if (target.is_interpreter() || step.info.is_python_call) step.toolchain = program.toolchain;
      step.instruction_set = std::move(instruction_set);
      if (target.is_interpreter()) step.sources = program.manifest;
      add_compiler_scratch(std::move(compiled.scratch), executable);
    }
    build.steps.push_back(std::move(record));
  }
  if (!build.failure) build.executable = std::move(executable);
  return build;
}

}  // namespace ksweep
