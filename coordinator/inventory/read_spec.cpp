#include <ranges>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "coordinator/inventory/declarations.h"

namespace ksweep {
namespace {

// A variant while its kernel is being read.
struct OpenVariant {
  VariantDecl decl;
  ProgramDecl program;          // that its steps inherit
  const Node* steps = nullptr;  // its own, or the kernel's
};

// Reads what a kernel and its variants have in common, over what is inherited.
void read_overrides(Fields& fields, OpenVariant& open, Problems& problems) {
  VariantDecl& variant = open.decl;
  read_program(fields, open.program);
  if (const Node* steps = fields.find("steps")) open.steps = steps;
  fields.read("deterministic", [&](const Node& node) { variant.deterministic = flag_in(node); });
  fields.read("own_kernel", [&](const Node& node) { variant.needs_own_kernel = flag_in(node); });
  fields.read("not_run", [&](const Node& node) { variant.not_run = one_line(text_of(node)); });
  fields.read("toolchain", [&](const Node& node) {
    check_name(text_of(node));
    variant.toolchain = node.text == kDefaultToolchain ? "" : node.text;
    variant.toolchain_place = node.place;
  });
  fields.read("bytes", [&](const Node& node) { variant.bytes = formula_in(node); });
  fields.read("flops", [&](const Node& node) { variant.flops = formula_in(node); });
  fields.read("launch", [&](const Node& node) { variant.level.launch = read_launch(node, problems); });
  fields.read("params", [&](const Node& node) {
    for (const Node::Child& entry : entries_of(node)) read_params(entry, variant.level.params, problems);
  });
}

OpenVariant inherit(const OpenVariant& kernel, const std::string& name, Place place) {
  OpenVariant variant = kernel;
  variant.decl.level = {.name = name, .place = place};
  return variant;
}

// Returns whether all could be read.
bool read_variants(const Node& node, const OpenVariant& shared, std::vector<OpenVariant>& variants,
                   Problems& problems) {
  if (entries_of(node).size() > limits::kVariants)
    throw Error("a kernel may have at most {} variants", limits::kVariants);
  bool sound = true;
  for (const Node::Child& entry : entries_of(node)) {
    OpenVariant& variant = variants.emplace_back(inherit(shared, entry.key->text, entry.key->place));
    sound &= problems.attempt(entry.key->place, [&] {
      if (name_in(*entry.key) == "previous")
        throw Error("the name `previous` is reserved for an earlier report's object");
      Fields fields(
          *entry.value, "a variant",
          {"language", "source", "module", "import", "python_path", "globals", "entry", "flags", "params", "launch",
           "steps", "deterministic", "when", "bytes", "flops", "toolchain", "own_kernel", "not_run"},
          problems);
      read_overrides(fields, variant, problems);
      fields.read("when", [&](const Node& value) { variant.decl.when = formula_in(value); });
    });
  }
  return sound;
}

std::vector<Level> read_scenarios(const Node& node, const InventoryDecl& inventory, Problems& problems) {
  std::vector<Level> scenarios;
  if (node.kind == Node::Kind::map) {
    for (const Node::Child& entry : node.children) scenarios.push_back(read_scenario(entry, problems));
    return scenarios;
  }
  std::set<std::string_view> seen;
  for (const Node* item : items_of(node)) {
    problems.attempt(item->place, [&] {
      const std::string& name = name_in(*item);
      if (!inventory.scenario_positions.contains(name)) {
        const auto known = std::views::keys(inventory.scenario_positions);
        throw Error("{} has no scenario `{}`{}", inventory.model.inventory, name,
                    suggestion(name, std::vector<std::string_view>(known.begin(), known.end())));
      }
      if (!seen.insert(name).second) throw Error("duplicate scenario `{}`", name);
      scenarios.push_back({.name = name, .place = item->place});
    });
  }
  return scenarios;
}

void read_timeouts(const Node& node, KernelDecl& kernel, Problems& problems) {
  const auto into = [](double& seconds) {
    return [&seconds](const Node& value) { seconds = number_in(value, 0.001, limits::kSeconds); };
  };
  if (node.kind != Node::Kind::map) return into(kernel.timeout_seconds)(node);
  kernel.compile_timeout_seconds = kernel.reference_timeout_seconds = kernel.timeout_seconds;
  Fields fields(node, "`timeout_seconds`", {"compile", "call", "oracle"}, problems);
  fields.read("compile", into(kernel.compile_timeout_seconds));
  fields.read("call", into(kernel.timeout_seconds));
  fields.read("oracle", into(kernel.reference_timeout_seconds));
}

KernelDecl read_kernel(const Node& root, const InventoryDecl& inventory, const SearchPaths& search,
                       Problems& problems) {
  Fields fields(root, "a kernel",
                {"kernel",    "source",     "flat_file",     "module",    "language",        "entry",    "role",
                 "origin",    "scenarios",  "params",        "flags",     "timeout_seconds", "launch",   "oracle",
                 "check",     "tolerance",  "deterministic", "same_bits", "variants",        "baseline", "timing",
                 "tune",      "import",     "python_path",   "globals",   "bytes",           "flops",    "steps",
                 "toolchain", "own_kernel", "not_run",       "note",      "warning"},
                problems);
  KernelDecl kernel{.timing = inventory.timing};
  OpenVariant shared{{.level = {.place = root.place}}};
  fields.require("kernel", [&](const Node& node) {
    shared.decl.level.name = name_in(node);
    shared.program.entry = node.text.substr(0, node.text.find('@'));
  });
  fields.read("flat_file", [&](const Node& node) {
    if (fields.has("source") || fields.has("module"))
      throw Error("`flat_file` is another name for `source`; give one of them");
    fs::path path = path_in(node);
    if (std::error_code ignored; !search.source_dir.empty() && !fs::exists(path, ignored))
      path = search.source_dir / path.filename();
    shared.program.source = {node.place, path};
  });
  read_overrides(fields, shared, problems);
  kernel.broken = !fields.sound() && !shared.program.source;
  fields.read("tune", [&](const Node& node) {
    const bool was_broken = std::exchange(kernel.broken, true);
    read_tune(node, kernel, problems);
    kernel.broken = was_broken;
  });
  fields.read("role", [&](const Node& node) { kernel.role = name_in(node); });
  fields.read("origin", [&](const Node& node) { kernel.origin = text_of(node); });
  fields.read("note", [&](const Node& node) { kernel.note = one_line(text_of(node)); });
  fields.read("warning", [&](const Node& node) { kernel.warning = one_line(text_of(node)); });
  fields.read("scenarios", [&](const Node& node) { kernel.scenarios = read_scenarios(node, inventory, problems); });
  fields.read("timeout_seconds", [&](const Node& node) { read_timeouts(node, kernel, problems); });
  fields.read("tolerance", [&](const Node& node) { kernel.tolerance = read_tolerance(node, problems); });
  fields.read("same_bits", [&](const Node& node) { kernel.same_bits = flag_in(node); });
  fields.read("timing", [&](const Node& node) { read_timing(node, kernel.timing, problems); });
  fields.read("oracle", [&](const Node& node) {
    kernel.reference_program = read_reference(node, shared.program.entry, problems);
    kernel.reference = ReferenceKind::oracle;
  });
  fields.read("check", [&](const Node& node) {
    if (kernel.reference == ReferenceKind::oracle)
      throw Error("a `check` stands in place of an `oracle`; give one of them");
    kernel.reference_program = read_reference(node, shared.program.entry, problems);
    if (traits_of(*kernel.reference_program.language).writes_kernels)
      throw InputError(node.place, "expected a file of Python");
    if (traits_of(*kernel.reference_program.language).runs_in_own_dtypes)
      throw InputError(node.place, "only an `oracle` can be in torch; a check takes NumPy arrays");
    kernel.reference = ReferenceKind::check;
  });
  std::vector<OpenVariant> variants;
  fields.read("variants", [&](const Node& node) { kernel.broken |= !read_variants(node, shared, variants, problems); });
  if (variants.empty()) variants.push_back(inherit(shared, "default", root.place));
  fields.read("baseline", [&](const Node& node) {
    std::vector<std::string_view> names;
    names.reserve(variants.size());
    for (const OpenVariant& variant : variants) names.emplace_back(variant.decl.level.name);
    kernel.baseline = choice_in(node, names);
  });
  kernel.baseline_flags = variants[kernel.baseline].program.flags;
  for (OpenVariant& variant : variants) {
    VariantDecl& decl = kernel.variants.emplace_back(std::move(variant.decl));
    kernel.broken = kernel.broken || !problems.attempt(root.place, [&] {
      decl.steps = read_steps(variant.steps, variant.program, decl.level.place, problems);
    });
  }
  kernel.level = std::move(shared.decl.level);
  return kernel;
}

}  // namespace

std::vector<KernelDecl> read_spec(const Node& root, const InventoryDecl& inventory, const SearchPaths& search,
                                  Problems& problems) {
  if (root.kind != Node::Kind::list)
    throw InputError(root.place, "a spec is a list of kernels, each starting `- kernel: NAME`");
  std::vector<KernelDecl> kernels;
  std::map<std::string, int> lines;
  for (const Node::Child& item : root.children) {
    problems.attempt(item.value->place, [&] {
      KernelDecl kernel = read_kernel(*item.value, inventory, search, problems);
      const std::string& name = kernel.level.name;
      if (const auto [first, is_new] = lines.emplace(name, item.value->place.line); !is_new && !name.empty()) {
        throw Error("duplicate kernel `{0}`, first on line {1}; name a second use `{0}@tag`", name, first->second);
      }
      kernels.push_back(std::move(kernel));
    });
  }
  return kernels;
}

}  // namespace ksweep
