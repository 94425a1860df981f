// Inventories and specs as written: checked for form, with their expressions not yet evaluated.
#pragma once

#include "common/input/fields.h"
#include "common/model/plan.h"
#include "coordinator/inventory/scope.h"

namespace ksweep {

// For a setting whose default depends on the target.
constexpr double kUnstated = -1;

// What `until` may say. `fit` is Stage::compile, with Triton's compiles stopped early.
KSWEEP_ENUM(Until, fit, compile, validate, time)

struct FileName {
  Place place;
  fs::path path;
};

// What every level from the inventory to a step may set.
struct Level {
  std::string name;
  Place place;
  Params params;
  std::shared_ptr<LaunchDecl> launch;
};

struct ProgramDecl {
  std::optional<Language> language;
  std::optional<FileName> source;
  std::string entry;
  std::vector<std::string> flags;
  // The rest is Triton's. With a `module`, `source` has only its place.
  std::string module;
  bool real_import = false;
  std::vector<fs::path> python_path;
  std::map<std::string, std::string> globals;  // as Python expressions
};

struct StepDecl {
  StepKind kind = StepKind::launch;
  Level level;
  ProgramDecl program;  // of a launch; complete, with what it inherits
};

struct VariantDecl {
  Level level;
  std::vector<StepDecl> steps;  // a variant that states none has one launch, which inherits everything
  bool deterministic = true;
  std::optional<Formula> when;
  std::optional<Formula> bytes;
  std::optional<Formula> flops;
  std::string toolchain;  // empty for the default
  Place toolchain_place;
  std::string counterpart;  // as in Variant
  bool needs_own_kernel = false;
  std::string not_run;  // the reason
  std::string note;
};

struct AxisDecl {
  Place place;
  std::string name;
  std::vector<std::vector<Formula>> items;  // each is a value, or a range's start, end and step
};

struct TuneDecl {
  Place place;
  std::vector<AxisDecl> axes;
  Params defaults;  // the first values, for a baseline that has none
  std::vector<Formula> where;
  std::optional<Formula> score;
  std::size_t keep = 0;
  std::size_t budget = 512;
  std::vector<std::vector<NamedFormula>> starts;
};

// Whose configs are the points of a kernel that has no tuning space.
enum class Autotuning : std::uint8_t { python_functions, none, all_variants, listed };

struct KernelDecl {
  Level level;
  std::string spec;
  std::string role;
  std::string origin;
  std::string note;
  std::string warning;
  std::optional<std::vector<Level>> scenarios;  // by default, the inventory's
  std::vector<VariantDecl> variants;
  std::size_t baseline = 0;
  std::vector<std::string> baseline_flags;
  ReferenceKind reference = ReferenceKind::baseline;
  ProgramDecl reference_program;
  ToleranceDecl tolerance;
  bool same_bits = false;
  double timeout_seconds = 300;
  double compile_timeout_seconds = 0;  // these two are as in Case
  double reference_timeout_seconds = 0;
  Timing timing;
  std::optional<TuneDecl> tune;
  Autotuning autotuning = Autotuning::python_functions;
  Place autotuning_place;
  std::vector<std::vector<Binding>> listed_configs;
  bool broken = false;  // so badly that it cannot be expanded
};

struct ScanDecl {
  Place place;
  Scan scan;                         // without its manifest
  std::vector<std::string> targets;  // globs
};

struct InventoryDecl {
  Level level;
  Model model;
  std::vector<Target> targets = {Target::example_of(TargetKind::cpu)};
  Until until = Until::time;
  bool strict = false;
  bool sandbox = false;
  bool sanitize = false;
  Timing timing = {.warmup_ms = kUnstated, .batch_ms = kUnstated};
  std::vector<Level> scenarios;
  std::map<std::string, std::size_t, std::less<>> scenario_positions;
  std::vector<ScanDecl> scans;
  std::optional<std::int64_t> expected_pairs;
  Place expected_pairs_place;
  std::vector<KernelDecl> kernels;  // those that `roles` keeps
  std::vector<KernelDecl> other_kernels;
  bool complete = true;  // whether all specs could be read
};

// Where files are looked for when they are not beside the file that names them.
struct SearchPaths {
  fs::path spec_dir;
  fs::path source_dir;
};

// These list mistakes and go on as far as they can.
InventoryDecl read_inventory(const fs::path& path, const SearchPaths& search, Problems& problems);
std::vector<KernelDecl> read_spec(const Node& root, const InventoryDecl& inventory, const SearchPaths& search,
                                  Problems& problems);
std::shared_ptr<LaunchDecl> read_launch(const Node& node, Problems& problems);
// The `args` and the geometry among a step's keys.
std::shared_ptr<LaunchDecl> read_step_launch(Fields& fields, Problems& problems);
// A tensor of a fill or a copy: a name, a view, or new scratch.
ArgDecl read_operand(const Node& node, Problems& problems);
// Reads the keys that name a program, over what it inherits.
void read_program(Fields& fields, ProgramDecl& program);
// An oracle or a check: a map, or just its source.
ProgramDecl read_reference(const Node& node, const std::string& entry, Problems& problems);
// `node` is null if the variant states no steps.
std::vector<StepDecl> read_steps(const Node* node, const ProgramDecl& inherited, Place variant, Problems& problems);
void read_tune(const Node& node, KernelDecl& kernel, Problems& problems);
ToleranceDecl read_tolerance(const Node& node, Problems& problems);
Level read_scenario(const Node::Child& entry, Problems& problems);
void read_timing(const Node& node, Timing& timing, Problems& problems);

// A path that is relative to the file in which it stands.
fs::path path_in(const Node& node);
// Throws Error unless some language serves it.
void check_target(const std::string& target);

}  // namespace ksweep
