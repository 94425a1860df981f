#include "coordinator/inventory/planner.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/codec/wire.h"
#include "coordinator/inventory/autotune.h"
#include "coordinator/inventory/batcher.h"
#include "coordinator/inventory/candidates.h"
#include "coordinator/inventory/evaluate_variant.h"
#include "coordinator/inventory/init_functions.h"
#include "coordinator/inventory/settings.h"
#include "coordinator/inventory/unused_params.h"

namespace ksweep {
namespace {

const std::vector<Level>& scenarios_of(const KernelDecl& kernel, const InventoryDecl& inventory) {
  static const std::vector<Level> only_default = {{.name = "default"}};
  if (kernel.scenarios) return *kernel.scenarios;
  return inventory.scenarios.empty() ? only_default : inventory.scenarios;
}

Digest data_for(const fs::path& file, const Tensor& tensor, Bundle& bundle) {
  const auto& [sha256, header] = bundle.add_data(file);
  if (header.shape == tensor.shape || (header.shape.size() <= 1 && header.elements == tensor.elements())) return sha256;
  throw Error("{} has the shape [{}], and `{}` has [{}]", file.native(), fmt::join(header.shape, ", "), tensor.name,
              fmt::join(tensor.shape, ", "));
}

bool serves(const VariantDecl& variant, const Target& target) {
  return std::ranges::all_of(variant.steps, [&](const StepDecl& step) {
    return step.kind != StepKind::launch || serves(step.program.language.value(), target);
  });
}

bool has_launch(const VariantDecl& variant) {
  return std::ranges::count(variant.steps, StepKind::launch, &StepDecl::kind) > 0;
}

bool serves_any_target(const VariantDecl& variant) {
  const auto launch = std::ranges::find(variant.steps, StepKind::launch, &StepDecl::kind);
  return launch == variant.steps.end() ||
         std::ranges::any_of(traits_of(launch->program.language.value()).targets,
                             [&](TargetKind kind) { return serves(variant, Target::example_of(kind)); });
}

// A variant of only fills and copies runs wherever the kernel's other variants do.
bool is_for_target(const KernelDecl& kernel, const VariantDecl& variant, const Target& target) {
  if (has_launch(variant)) return serves(variant, target);
  return std::ranges::none_of(kernel.variants, has_launch) ||
         std::ranges::any_of(kernel.variants,
                             [&](const VariantDecl& other) { return has_launch(other) && serves(other, target); });
}

// Device events exist only on devices, so a CPU takes the other modes of a list.
Timing timing_on(Timing timing, const Target& target) {
  const bool on_cpu = target.is_cpu();
  if (timing.modes.empty()) timing.modes = {on_cpu ? Mode::e2e_throughput : Mode::gpu_throughput};
  if (on_cpu) std::erase_if(timing.modes, is_by_events);
  // A pair of events takes microseconds, which only a longer batch hides.
  if (timing.batch_ms == kUnstated) timing.batch_ms = on_cpu ? Timing{}.batch_ms : 1;
  if (timing.warmup_ms == kUnstated) timing.warmup_ms = on_cpu ? Timing{}.warmup_ms : 1;
  if (timing.modes.empty()) throw Error("`timing` has only gpu modes, which a CPU lacks");
  return timing;
}

// The interpreter runs sources, and has no code objects to scan.
std::vector<Scan> scans_on(const InventoryDecl& inventory, const Target& target) {
  std::vector<Scan> scans;
  for (const ScanDecl& decl : inventory.scans) {
    if (target.is_interpreter() || !matches(decl.targets, std::string(target.architecture()))) continue;
    for (std::string& word : scans.emplace_back(decl.scan).command)
      word = replaced(word, "{target}", target.architecture());
  }
  return scans;
}

void refuse_to_read_configs(const KernelDecl& kernel) {
  if (kernel.autotuning != Autotuning::all_variants) return;
  throw InputError(
      kernel.autotuning_place,
      "`tune: autotune` would run a Triton kernel's decorators here, outside the sandbox; list the configs "
      "under `tune.configs`, or sweep the function that launches it with `language: python`");
}

class Planner {
 public:
  Planner(const PlanOptions& options, Bundle& bundle, const std::function<void(Case)>& consume)
      : options_(options), bundle_(bundle), consume_(consume), reader_(options.python, bundle) {}

  Plan run() {
    check_compared(options_.toolchains);
    bundle_.hide(options_.state);
    std::vector<InventoryDecl> inventories;
    inventories.reserve(options_.inventories.size());
    for (const fs::path& path : options_.inventories)
      inventories.push_back(read_inventory(path, options_.search, problems_));
    apply_settings(options_.settings, inventories, problems_);
    for (InventoryDecl& inventory : inventories) admit(inventory);
    for (const InventoryDecl& inventory : inventories) {
      unused_params_.emplace(inventory);
      for (const KernelDecl& kernel : inventory.kernels) {
        if (!kernel.broken && matches(options_.kernels, kernel.level.name)) expand(inventory, kernel);
      }
    }
    problems_.set_context(" (no launch uses it)");
    for (const auto& [param, error] : unused_failures_) {
      if (!param->ever_evaluated) problems_.add(error.place(), error.what());
    }
    problems_.set_context("");
    if (plan_.cases == 0 && problems_.count() == 0)
      problems_.add(inventories.at(0).level.place, why_empty(inventories));
    problems_.throw_if_any();
    return plan_;
  }

 private:
  // What all cases of a kernel share.
  struct Programs {
    std::vector<std::vector<Program>> variants;  // for each step of each
    std::optional<Program> reference_program;
  };

  // Checks the counts before anything is expanded.
  void admit(InventoryDecl& inventory) {
    if (!options_.targets.empty())
      inventory.targets = std::vector<Target>(options_.targets.begin(), options_.targets.end());
    std::set<Target> seen;
    std::erase_if(inventory.targets, [&](const Target& target) { return !seen.insert(target).second; });
    if (!inventory.model.name.empty() && std::ranges::count(plan_.models, inventory.model.name, &Model::name) > 0) {
      problems_.add(inventory.level.place,
                    fmt::format("another inventory of this sweep also has the model `{}`", inventory.model.name));
    }
    plan_.models.push_back(inventory.model);
    for (KernelDecl& kernel : inventory.kernels) {
      if (!kernel.broken && matches(options_.kernels, kernel.level.name))
        apply_toolchains(options_.toolchains, kernel, problems_);
    }
    read_init_functions(inventory, reader_, bundle_, problems_);
    for (ScanDecl& decl : inventory.scans) {
      problems_.attempt(decl.place, [&] {
        decl.scan.manifest = bundle_.add_named_files(fs::path(*decl.place.file).parent_path(), decl.scan.command);
      });
    }
    std::int64_t pairs = 0;
    for (const KernelDecl& kernel : inventory.kernels) {
      const std::size_t scenarios = scenarios_of(kernel, inventory).size();
      pairs += static_cast<std::int64_t>(scenarios);
      most_pairs_ += scenarios;
      most_results_ += scenarios * inventory.targets.size() * kernel.variants.size();
    }
    if (inventory.complete && inventory.expected_pairs && inventory.expected_pairs != pairs) {
      problems_.add(inventory.expected_pairs_place,
                    fmt::format("expected_pairs is {}, but there are {}", *inventory.expected_pairs, pairs));
    }
    if (most_pairs_ <= limits::kPairs && most_results_ <= limits::kResults) return;
    problems_.add(inventory.level.place,
                  fmt::format("the sweep has {} pairs and up to {} results; the limits are {} and {}", most_pairs_,
                              most_results_, limits::kPairs, limits::kResults));
    problems_.throw_if_any();
  }

  Program prepare(const ProgramDecl& decl, std::vector<std::string> flags) {
    if (!decl.source || !decl.language) return {};
    const fs::path& source = decl.source->path;
    Program program{.language = *decl.language, .entry = decl.entry};
    program.flags = rebase_flags(std::move(flags), fs::path(*decl.source->place.file).parent_path(), source);
    const SourceKind kind = traits_of(program.language).sources;
    if (kind == SourceKind::python_slice) return program;
    if (!decl.module.empty()) {
      program.manifest = reader_.add_installed(decl.module);
      return program;
    }
    problems_.attempt(decl.source->place, [&] { program.manifest = bundle_.add_sources(source, kind, program.flags); });
    return program;
  }

  // What is shipped of a sliced Python source depends on the functions that its launch passes.
  void add_program(const StepDecl& decl, const Program& program, Step& step) {
    step.program = program;
    if (decl.kind != StepKind::launch || traits_of(program.language).sources != SourceKind::python_slice ||
        broken_sources_.contains(&decl))
      return;
    if (!problems_.attempt(decl.program.source->place,
                           [&] { step.program.manifest = reader_.read(decl.program, step.launch); }))
      broken_sources_.insert(&decl);
  }

  Variant make_variant(const VariantDecl& decl, const VariantSource& source, const std::vector<Program>& programs,
                       Scope& scope) {
    Variant variant = evaluate_variant(source, scope, problems_);
    variant.name = decl.level.name;
    for (std::size_t i = 0; i < programs.size(); ++i) add_program(decl.steps[i], programs[i], variant.steps[i]);
    variant.counterpart = decl.counterpart;
    if (!decl.note.empty()) variant.notes.push_back(decl.note);
    if (!decl.not_run.empty()) variant.trace_failure = {Status::not_run, decl.not_run};
    if (decl.needs_own_kernel && variant.calls_python()) variant.steps[0].program.flags = {std::string(kOwnKernelFlag)};
    variant.deterministic = decl.deterministic;
    variant.warnings = unused_params_->warnings_for(source.levels, decl.steps);
    variant.bytes = evaluate_amount(decl.bytes, scope, "bytes");
    variant.flops = evaluate_amount(decl.flops, scope, "flops");
    return variant;
  }

  Programs prepare(const KernelDecl& kernel) {
    Programs programs;
    for (const VariantDecl& variant : kernel.variants) {
      if (!serves_any_target(variant)) {
        problems_.add(
            variant.level.place,
            fmt::format("the steps of `{}` are in languages that have no target in common", variant.level.name));
      }
      std::vector<Program>& of_steps = programs.variants.emplace_back();
      for (const StepDecl& step : variant.steps)
        of_steps.emplace_back(prepare(step.program, step.program.flags)).toolchain =
            toolchain_of(variant, step, options_.toolchains);
    }
    if (kernel.reference == ReferenceKind::baseline) return programs;
    // A C++ oracle finds the baseline's headers and macros, but none of the flags that trade accuracy for speed.
    std::vector<std::string> flags;
    if (kernel.reference_program.language && traits_of(*kernel.reference_program.language).has_c_entries) {
      flags = {"-ffp-contract=off"};
      std::ranges::copy_if(kernel.baseline_flags, std::back_inserter(flags), [](const std::string& flag) {
        return flag.starts_with("-I") || flag.starts_with("-D") || flag == "-fopenmp";
      });
      std::ranges::copy(kernel.reference_program.flags, std::back_inserter(flags));
    }
    programs.reference_program = prepare(kernel.reference_program, std::move(flags));
    return programs;
  }

  void expand(const InventoryDecl& inventory, const KernelDecl& kernel) {
    problems_.set_context("");
    const Programs programs = prepare(kernel);
    const auto before = std::pair(plan_.cases, problems_.count());
    used_axes_.clear();
    has_tuned_configs_ = false;
    for (const Level& scenario : scenarios_of(kernel, inventory)) {
      if (!matches(options_.scenarios, scenario.name)) continue;
      ++selected_pairs_;
      problems_.set_context(fmt::format(" (kernel {}, scenario {})", kernel.level.name, scenario.name));
      const std::uint64_t cases_before = plan_.cases;
      for (const Target& target : inventory.targets) {
        problems_.attempt(kernel.level.place, [&] { add_case(inventory, kernel, programs, scenario, target); });
      }
      if (plan_.cases > cases_before) ++plan_.pairs;
    }
    if (plan_.cases == before.first || problems_.count() > before.second) return;
    problems_.set_context("");
    if (!has_tuned_configs_ &&
        (kernel.autotuning == Autotuning::all_variants || kernel.autotuning == Autotuning::listed))
      problems_.add(kernel.autotuning_place,
                    "tune: no variant is a Python function, or a Triton kernel that has configs");
    if (!kernel.tune) return;
    const bool has_others = kernel.variants.size() > 1;
    for (const AxisDecl& axis : kernel.tune->axes) {
      if (used_axes_.contains(axis.name)) continue;
      const bool is_option = axis.name == "num_warps" || axis.name == "num_stages";
      const std::string way = is_option ? fmt::format("the launch, as with `{0}: {0}`", axis.name)
                                        : fmt::format("the kernel, as with `{{name: {}, kind: constexpr}}`", axis.name);
      problems_.add(axis.place, fmt::format("`{}` is tuned, but nothing uses it{}; pass it to {}{}", axis.name,
                                            has_others ? " in the baseline" : "", way,
                                            has_others ? ", or name the variant to tune as `baseline`" : ""));
    }
  }

  void add_case(const InventoryDecl& inventory, const KernelDecl& kernel, const Programs& programs,
                const Level& scenario, const Target& target) {
    static const Level none;
    std::array<const Level*, 5> levels = {&inventory.level, &scenario, &kernel.level, &none};
    if (kernel.scenarios) {
      const auto shared = inventory.scenario_positions.find(scenario.name);
      levels[1] = shared == inventory.scenario_positions.end() ? &none : &inventory.scenarios[shared->second];
      levels[3] = &scenario;
    }
    Case planned{inventory.model.name, kernel.spec, kernel.level.name, scenario.name, target, kernel.origin};
    planned.variants.reserve(kernel.variants.size());
    std::vector<const VariantDecl*> decls;
    VariantSource source{
        .place = kernel.level.place,
        .levels = levels,
        .tolerance = kernel.tolerance,
        .data = [this](const fs::path& file, const Tensor& tensor) { return data_for(file, tensor, bundle_); },
        .with_params = options_.with_params};
    bool sound = true;
    for (std::size_t i = 0; i < kernel.variants.size(); ++i) {
      const VariantDecl& decl = kernel.variants[i];
      if (!is_for_target(kernel, decl, target)) continue;
      levels.back() = &decl.level;
      source.steps = decl.steps;
      Scope scope(layers_of(kernel, levels), target.text());
      sound &= problems_.attempt(decl.level.place, [&] {
        if (decl.when && !is_true(Scope(layers_of(kernel, levels), target.text()).evaluate(*decl.when))) return;
        if (i == kernel.baseline) planned.baseline = planned.variants.size();
        if (is_autotuned(kernel, decl)) {
          if (options_.sandbox || inventory.sandbox) refuse_to_read_configs(kernel);
          const auto make = [&](const VariantDecl& changed, const Params& config) {
            VariantSource with_config = source;
            with_config.steps = changed.steps;
            Scope inner = scope.with(config);
            Variant variant = make_variant(decl, with_config, programs.variants[i], inner);
            inner.try_unused(unused_failures_);
            return variant;
          };
          add_autotuned_variant(kernel, decl, make, reader_, planned);
        } else {
          planned.variants.push_back(make_variant(decl, source, programs.variants[i], scope));
        }
        decls.push_back(&decl);
      });
      scope.try_unused(unused_failures_);
    }
    if (!sound || planned.variants.empty()) return;

    const Variant& baseline = planned.variants[planned.baseline];
    for (std::size_t i = 0; i < decls.size(); ++i) {
      if (i != planned.baseline)
        problems_.attempt(decls[i]->level.place, [&] { check_same_tensors(planned.variants[i], baseline); });
    }
    if (programs.reference_program && std::ranges::none_of(baseline.tensors, &Tensor::is_output)) {
      throw Error("the {} has nothing to check: no tensor has `access: out` or `inout`", name_of(kernel.reference));
    }
    const VariantDecl& baseline_decl = *decls[planned.baseline];
    levels.back() = &baseline_decl.level;
    if (programs.reference_program && baseline_decl.steps[0].level.launch) {
      const Params config = first_config_of(planned, planned.baseline);
      Scope scope = Scope(layers_of(kernel, levels), target.text()).with(config);
      planned.reference_args = evaluate_declared_args(source, programs.reference_program->language, scope, problems_);
    }
    planned.reference = kernel.reference;
    planned.reference_program = programs.reference_program;
    planned.same_bits = kernel.same_bits;
    planned.strict = options_.strict || inventory.strict;
    planned.sandbox = options_.sandbox || inventory.sandbox;
    planned.sanitize = options_.sanitize || inventory.sanitize;
    for (Variant& variant : planned.variants) {
      if (!kernel.note.empty()) variant.notes.push_back(kernel.note);
      if (!kernel.warning.empty()) variant.warnings.push_back({WarningKind::weak_problem, kernel.warning});
    }
    planned.omits_stages = options_.omits_stages;
    planned.timeout_seconds = kernel.timeout_seconds;
    planned.compile_timeout_seconds = kernel.compile_timeout_seconds;
    planned.reference_timeout_seconds = kernel.reference_timeout_seconds;
    const Until until = options_.until.value_or(inventory.until);
    planned.stops_at_fit = until == Until::fit;
    planned.until = enum_named<Stage>(name_of(until)).value_or(Stage::compile);
    if (target.is_interpreter()) planned.until = std::min(planned.until, Stage::validate);
    planned.timing = timing_on(kernel.timing, target);
    planned.scans = scans_on(inventory, target);
    settle_configs(kernel, planned);
    has_tuned_configs_ |= planned.autotunes || planned.variants.size() < kernel.variants.size();
    if (kernel.tune) planned.tuning = plan_tuning(kernel, baseline_decl, levels, planned, used_axes_, problems_);
    ++plan_.cases;
    plan_.results += planned.most_results();
    if (plan_.results > limits::kResults) {
      problems_.add(kernel.level.place, fmt::format("the sweep has over {} results", limits::kResults));
      problems_.throw_if_any();
    }
    if (problems_.count() == 0) consume_(std::move(planned));
  }

  std::string why_empty(const std::vector<InventoryDecl>& inventories) const {
    if (most_pairs_ == 0) return "there is nothing to sweep: `specs` and `roles` leave no kernel with a scenario";
    if (selected_pairs_ == 0) return "no pair matches --kernel and --scenario; `ksweep plan` lists the names";
    std::set<std::string> targets;
    for (const InventoryDecl& inventory : inventories) {
      for (const Target& target : inventory.targets) targets.insert(target.text());
    }
    return fmt::format("no kernel is in a language that serves the targets [{}]; set `targets` or --target",
                       fmt::join(targets, ", "));
  }

  const PlanOptions& options_;
  Bundle& bundle_;
  const std::function<void(Case)>& consume_;
  SourceReader reader_;
  Problems problems_;
  Plan plan_;
  std::optional<UnusedParams> unused_params_;  // of the inventory that is being expanded
  std::map<const Param*, InputError> unused_failures_;
  std::set<const StepDecl*> broken_sources_;
  std::set<std::string> used_axes_;  // of the kernel that is being expanded
  bool has_tuned_configs_ = false;   // or a variant that was left out, and may have some
  std::size_t most_pairs_ = 0;
  std::size_t most_results_ = 0;
  std::size_t selected_pairs_ = 0;
};

}  // namespace

Plan plan_cases(const PlanOptions& options, Bundle& bundle, const std::function<void(Case)>& consume) {
  return Planner(options, bundle, consume).run();
}

Plan plan_sweep(const PlanOptions& options, Bundle& bundle, const std::function<void(Case&)>& amend) {
  Batcher batcher([&](const CaseBatch& batch) { return bundle.add(encode(batch)); }, options.is_resumable);
  return batcher.complete(plan_cases(options, bundle, [&](Case planned) {
    if (amend) amend(planned);
    batcher.add(std::move(planned));
  }));
}

}  // namespace ksweep
