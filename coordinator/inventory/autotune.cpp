#include "coordinator/inventory/autotune.h"

#include "common/base/limits.h"
#include "common/codec/json.h"
#include "common/codec/stored_json.h"
#include "coordinator/inventory/configs.h"
#include "coordinator/inventory/evaluate_variant.h"

namespace ksweep {
namespace {

using Config = std::vector<Binding>;

// What an autotuner's hooks do before a launch with one config.
struct HookEffects {
  bool is_pruned = false;
  std::vector<Binding> fills;    // by the name of the argument
  std::vector<Arg> descriptors;  // the names of those that get another block shape, with that shape
};

KSWEEP_JSON(HookEffects, KSWEEP_MEMBER(is_pruned), KSWEEP_MEMBER(fills), KSWEEP_MEMBER(descriptors))

struct TunedStep {
  std::size_t step = 0;
  std::vector<Config> configs;
  std::vector<std::string> key;
  bool has_hooks = false;
  std::vector<HookEffects> effects;  // of each config, once they are known
  std::size_t chosen = 0;
};

bool is_triton_launch(const StepDecl& step) {
  return step.kind == StepKind::launch && traits_of(step.program.language.value()).sources == SourceKind::python_slice;
}

void add_params(const Config& config, Place place, Params& params) {
  for (const auto& [name, value] : config) params.by_name[name].formula = {place, value};
}

// Triton gets a config's values as keywords, whether or not the launch names them.
void pass_config(const Config& config, Step& step) {
  for (const auto& [name, value] : config) {
    const auto stated = std::ranges::find(step.launch.args, name, &Arg::name);
    if (stated != step.launch.args.end() && stated->value != value)
      throw Error("the launch gives `{0}` a value, which is for the configs to give; write `{{name: {0}}}` alone",
                  name);
    if (name == "num_warps" || name == "num_stages") {
      (name == "num_warps" ? step.launch.num_warps : step.launch.num_stages) = as_integer(value);
    } else if (stated == step.launch.args.end()) {
      step.program.flags.push_back(fmt::format("{}={}", name, to_text(value)));
    }
  }
}

void apply(const HookEffects& effects, std::size_t position, Variant& variant) {
  std::vector<Arg>& args = variant.steps[position].launch.args;
  const auto named = [&](const std::string& name) -> Arg& { return *std::ranges::find(args, name, &Arg::name); };
  for (const Arg& descriptor : effects.descriptors) named(descriptor.name).block_shape = descriptor.block_shape;
  std::vector<Step> fills;
  for (const auto& [name, value] : effects.fills) {
    const Arg filled{.name = name, .kind = ArgKind::tensor, .tensor = named(name).tensor, .view = named(name).view};
    const Tensor tensor = as_passed(variant.tensors, filled);
    if (tensor.access == Access::in)
      throw Error("the autotuner fills `{}`, which is an input; make that `out`, `inout` or `scratch`", tensor.name);
    fills.push_back({StepKind::fill, {}, {{filled, {.name = "value", .dtype = tensor.dtype, .value = value}}}});
    transfer_of(StepKind::fill, fills.back().launch, variant.tensors);
  }
  variant.steps.insert(variant.steps.begin() + static_cast<std::ptrdiff_t>(position), fills.begin(), fills.end());
}

// The variant with the chosen config of each step. Where two have a name in common, the tensors see that of `varied`.
Variant with_configs(VariantDecl decl, const std::vector<TunedStep>& tuned, const TunedStep* varied,
                     const MakeVariant& make) {
  Params of_variant;
  for (auto step = tuned.rbegin(); step != tuned.rend(); ++step) {
    add_params(step->configs[step->chosen], decl.level.place, decl.steps[step->step].level.params);
    add_params(step->configs[step->chosen], decl.level.place, of_variant);
  }
  if (varied != nullptr) add_params(varied->configs[varied->chosen], decl.level.place, of_variant);
  Variant variant = make(decl, of_variant);
  for (const auto& [name, param] : of_variant.by_name) set_param(variant.params, {name, param.formula.literal});
  for (const TunedStep& step : tuned) pass_config(step.configs[step.chosen], variant.steps[step.step]);
  return variant;
}

Variant with_hooks(Variant variant, const std::vector<TunedStep>& tuned) {
  for (auto step = tuned.rbegin(); step != tuned.rend(); ++step)
    apply(step->effects[step->chosen], step->step, variant);
  return variant;
}

std::vector<TunedStep> tuned_steps(const KernelDecl& kernel, const VariantDecl& decl, SourceReader& reader,
                                   const Target& target) {
  std::vector<TunedStep> tuned;
  for (std::size_t i = 0; i < decl.steps.size(); ++i) {
    if (!is_triton_launch(decl.steps[i])) continue;
    if (kernel.autotuning == Autotuning::listed) {
      if (!tuned.empty()) throw Error("`tune.configs` is for variants of one Triton launch, and this has several");
      tuned.push_back({i, kernel.listed_configs});
    } else if (const Json found = reader.ask_autotuner(decl.steps[i].program, {}, target, "configs", {});
               !found.is_null()) {
      tuned.push_back({i, from_json<std::vector<Config>>(found.at("configs")), found.at("key"), found.at("has_hooks")});
    }
  }
  return tuned;
}

}  // namespace

bool is_autotuned(const KernelDecl& kernel, const VariantDecl& variant) {
  return (kernel.autotuning == Autotuning::all_variants || kernel.autotuning == Autotuning::listed) &&
         std::ranges::any_of(variant.steps, is_triton_launch);
}

void add_autotuned_variant(const KernelDecl& kernel, const VariantDecl& decl, const MakeVariant& make,
                           SourceReader& reader, Case& planned) {
  std::vector<TunedStep> tuned = tuned_steps(kernel, decl, reader, planned.target);
  for (TunedStep& step : tuned) {
    step.effects.resize(step.configs.size());
    if (!step.has_hooks) continue;
    Json launches = Json::array();
    Launch launch;
    for (step.chosen = 0; step.chosen < step.configs.size(); ++step.chosen) {
      const Variant variant = with_configs(decl, tuned, &step, make);
      launch = variant.steps[step.step].launch;
      launches.push_back(to_json(with_its_tensors(launch, variant.tensors)));
    }
    step.effects = from_json<std::vector<HookEffects>>(
        reader.ask_autotuner(decl.steps[step.step].program, launch, planned.target, "hooks", launches));
    step.chosen = std::ranges::find(step.effects, false, &HookEffects::is_pruned) - step.effects.begin();
  }
  const Variant first = with_configs(decl, tuned, nullptr, make);
  for (TunedStep& step : tuned) {
    Autotuner& autotuner =
        planned.autotuners.emplace_back(planned.variants.size(), decl.steps[step.step].program.entry);
    for (const Arg& arg : first.steps[step.step].launch.args) {
      if (std::ranges::count(step.key, arg.name) > 0) autotuner.key.push_back({arg.name, arg.value});
    }
    const std::size_t usual = step.chosen;
    for (; step.chosen < step.configs.size(); ++step.chosen) {
      if (step.effects[step.chosen].is_pruned) continue;
      if (std::ssize(planned.configs) == limits::kPoints)
        throw Error("a case may have at most {} configs", limits::kPoints);
      planned.configs.push_back({.number = step.chosen,
                                 .variant = with_hooks(with_configs(decl, tuned, &step, make), tuned),
                                 .race = static_cast<std::uint32_t>(planned.autotuners.size() - 1),
                                 .config = step.configs[step.chosen]});
      check_same_tensors(planned.configs.back().variant, first);
    }
    step.chosen = usual;
  }
  planned.variants.push_back(with_hooks(first, tuned));
}

Params first_config_of(const Case& planned, std::uint32_t variant) {
  Params params;
  for (auto point = planned.configs.rbegin(); point != planned.configs.rend(); ++point) {
    if (planned.autotuners[point->race].variant == variant) add_params(point->config, {}, params);
  }
  return params;
}

void settle_configs(const KernelDecl& kernel, Case& planned) {
  planned.autotunes = !planned.configs.empty() || (kernel.autotuning != Autotuning::none &&
                                                   std::ranges::any_of(planned.variants, &Variant::calls_python));
  name_configs(planned.variants, planned.autotuners, planned.configs);
}

}  // namespace ksweep
