// Inventories and specs as written: checked for form, with their expressions not yet evaluated.
#pragma once

#include "common/plan.h"
#include "coordinator/inventory/scope.h"

namespace ksweep {

// For a setting whose default depends on the target.
constexpr double kUnstated = -1;

struct FileName {
  Place place;
  fs::path path;
};

struct ToleranceDecl {
  std::optional<double> atol;
  std::optional<double> rtol;
  KSWEEP_FIELDS(ToleranceDecl, atol, rtol);
};

struct InitDecl {
  Place place;
  InitKind kind = InitKind::zeros;
  std::vector<Formula> operands;  // randint's bounds, or the expression
  fs::path file;
  KSWEEP_FIELDS(InitDecl, kind, operands);
};

struct ArgDecl {
  Place place;
  std::string name;
  ArgKind kind = ArgKind::scalar;
  std::optional<Formula> dtype;
  std::optional<Formula> value;  // if absent, the param of the same name
  std::vector<Formula> shape;
  std::vector<Formula> strides;
  std::optional<Access> access;
  std::optional<InitDecl> init;
  ToleranceDecl tolerance;
  std::string alias;
  std::vector<std::string> pointers;
  std::vector<Formula> block_shape;
  std::string parent;
  bool passed = true;
  std::optional<Formula> offset;
  bool broken = false;  // its mistake is listed already
  KSWEEP_FIELDS(ArgDecl, name, kind, dtype, value, shape, strides, access, init, tolerance, alias, pointers,
                block_shape, parent, passed, offset);
};

// Each member that is present replaces that of an earlier level.
struct LaunchDecl {
  std::optional<std::vector<ArgDecl>> args;
  std::optional<std::vector<Formula>> grid;
  std::optional<std::vector<Formula>> block;
  std::optional<Formula> shared_bytes;
  std::optional<Formula> num_warps;
  std::optional<Formula> num_stages;
  KSWEEP_FIELDS(LaunchDecl, args, grid, block, shared_bytes, num_warps, num_stages);
};

// What every level from a scenario to a variant may set.
struct Level {
  std::string name;
  Place place;
  Params params;
  std::shared_ptr<const LaunchDecl> launch;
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

struct VariantDecl {
  Level level;
  ProgramDecl program;  // complete, with what it inherits
  bool deterministic = true;
  std::optional<Formula> when;
  std::optional<Formula> bytes;
  std::optional<Formula> flops;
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
};

struct KernelDecl {
  Level level;
  std::string spec;
  std::string role;
  std::string origin;
  std::optional<std::vector<Level>> scenarios;  // by default, the inventory's
  std::vector<VariantDecl> variants;
  std::size_t baseline = 0;
  Reference reference = Reference::baseline;
  ProgramDecl judge;
  ToleranceDecl tolerance;
  bool same_bits = false;
  double timeout_seconds = 300;
  Timing timing;
  std::optional<TuneDecl> tune;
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
  std::vector<std::string> targets = {"cpu"};
  Stage until = Stage::time;
  bool strict = false;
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
std::shared_ptr<const LaunchDecl> read_launch(const Node& node, Problems& problems);
TuneDecl read_tune(const Node& node, Problems& problems);
ToleranceDecl read_tolerance(const Node& node, Problems& problems);
Level read_scenario(const Node::Child& entry, Problems& problems);
void read_timing(const Node& node, Timing& timing, Problems& problems);

// A path that is relative to the file in which it stands.
fs::path path_in(const Node& node);
// Throws Error unless some language serves it.
void check_target(const std::string& target);

}  // namespace ksweep
