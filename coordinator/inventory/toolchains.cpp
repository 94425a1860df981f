#include "coordinator/inventory/toolchains.h"

#include <algorithm>
#include <set>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

bool is_known(const ToolchainOptions& options, const std::string& name) {
  return std::ranges::count(options.known, name, &NamedProgram::toolchain) > 0;
}

void require_known(const ToolchainOptions& options, const std::string& name) {
  if (!options.are_all_known || is_known(options, name)) return;
  std::vector<std::string_view> names;
  names.reserve(options.known.size());
  for (const NamedProgram& program : options.known) names.emplace_back(program.toolchain);
  const std::string near = suggestion(name, names);
  throw Error("there is no toolchain `{}`{}", name,
              near.empty() ? fmt::format("; add `--toolchain {}=PROGRAM`", name) : near);
}

// A toolchain that no worker has yet may turn out to have any program.
bool may_build(const ToolchainOptions& options, const std::string& name, const StepDecl& step) {
  if (step.kind != StepKind::launch || !step.program.language || name == kDefaultToolchain) return false;
  return is_known(options, name) ? builds(options.known, name, *step.program.language)
                                 : !traits_of(*step.program.language).built_by.empty();
}

bool may_build(const ToolchainOptions& options, const std::string& name, const VariantDecl& variant) {
  return std::ranges::any_of(variant.steps, [&](const StepDecl& step) { return may_build(options, name, step); });
}

void check_stated(const ToolchainOptions& options, const VariantDecl& variant) {
  require_known(options, variant.toolchain);
  const auto launch = std::ranges::find(variant.steps, StepKind::launch, &StepDecl::kind);
  if (launch == variant.steps.end() || may_build(options, variant.toolchain, variant)) return;
  const Language language = launch->program.language.value();
  if (traits_of(language).built_by.empty())
    throw Error("{} cannot be built by a named toolchain", traits_of(language).title);
  throw Error("{} is built by {}, which the toolchain `{}` does not have", traits_of(language).title,
              builders_of(language), variant.toolchain);
}

std::string name_under(const VariantDecl& variant, const std::string& toolchain) {
  return variant.level.name == "default" ? toolchain : variant.level.name + '@' + toolchain;
}

}  // namespace

void check_compared(const ToolchainOptions& options) {
  try {
    if (options.compared.size() == 1)
      throw Error("name at least two, as in `{},{}`", kDefaultToolchain,
                  options.compared[0] == kDefaultToolchain ? "NAME" : options.compared[0]);
    for (const std::string& name : options.compared) {
      check_name(name);
      if (name == "previous") throw Error("the name `previous` is reserved for an earlier report's object");
      if (name != kDefaultToolchain) require_known(options, name);
      if (std::ranges::count(options.compared, name) > 1) throw Error("`{}` is named twice", name);
    }
  } catch (const Error& error) {
    throw UsageError("--compare-toolchains: {}", error.what());
  }
}

void apply_toolchains(const ToolchainOptions& options, KernelDecl& kernel, Problems& problems) {
  const std::size_t baseline = kernel.baseline;
  std::size_t position = 0;
  for (VariantDecl& variant : std::exchange(kernel.variants, {})) {
    if (position++ == baseline) kernel.baseline = kernel.variants.size();
    if (!variant.toolchain.empty()) problems.attempt(variant.toolchain_place, [&] { check_stated(options, variant); });
    const auto has_say = [&](const std::string& name) { return may_build(options, name, variant); };
    if (!variant.toolchain.empty() || std::ranges::none_of(options.compared, has_say)) {
      if (!options.compared.empty())
        variant.note =
            variant.toolchain.empty()
                ? "--compare-toolchains left it alone, since none of the named toolchains builds its language"
                : "--compare-toolchains left it alone, since it names its own `toolchain`";
      kernel.variants.push_back(std::move(variant));
      continue;
    }
    for (const std::string& name : options.compared) {
      VariantDecl& copy = kernel.variants.emplace_back(variant);
      copy.level.name = name_under(variant, name);
      copy.toolchain = has_say(name) ? name : "";
      if (name != options.compared[0]) copy.counterpart = name_under(variant, options.compared[0]);
    }
  }
  if (options.compared.empty()) return;

  std::set<std::string_view> names;
  for (const VariantDecl& variant : kernel.variants) {
    if (!names.insert(variant.level.name).second)
      problems.add(variant.level.place,
                   fmt::format("--compare-toolchains makes a second variant `{}`", variant.level.name));
  }
  if (names.size() > limits::kVariants)
    problems.add(kernel.level.place,
                 fmt::format("--compare-toolchains makes more than {} variants", limits::kVariants));
}

std::string toolchain_of(const VariantDecl& variant, const StepDecl& step, const ToolchainOptions& options) {
  return !variant.toolchain.empty() && may_build(options, variant.toolchain, step) ? variant.toolchain : "";
}

}  // namespace ksweep
