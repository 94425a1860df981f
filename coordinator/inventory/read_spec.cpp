#include <algorithm>
#include <ranges>

#include "common/input/fields.h"
#include "common/input/limits.h"
#include "coordinator/inventory/declarations.h"

namespace ksweep {
namespace {

std::optional<Language> language_of(const fs::path& source) {
  static const std::map<fs::path, Language> by_extension = {
      {".cpp", Language::cpp},   {".cc", Language::cpp},  {".cxx", Language::cpp}, {".c", Language::cpp},
      {".py", Language::triton}, {".cu", Language::cuda}, {".hip", Language::hip}, {".cl", Language::opencl}};
  const auto found = by_extension.find(source.extension());
  return found == by_extension.end() ? std::nullopt : std::optional(found->second);
}

// An item such as `-O2 -g` or `-I inc` is several words, as on a command line; a macro's value may hold spaces.
void append_flags(const Node& node, std::vector<std::string>& flags) {
  for (const Node* item : items_of(node)) {
    if (!is_printable(text_of(*item))) throw InputError(item->place, "expected one line of UTF-8");
    const std::string_view text = trim(item->text);
    const bool is_macro =
        text.starts_with("-D") && text.find('=') < text.find(' ') && text.find(" -") == std::string_view::npos;
    const bool is_folder = text.starts_with("-I") && text.find(" -") == std::string_view::npos;
    for (const std::string_view word :
         is_macro || is_folder || !text.starts_with('-') ? std::vector{text} : split(text, " ")) {
      if (!flags.empty() && (flags.back() == "-I" || flags.back() == "-D")) {
        flags.back() += word;
      } else if (!word.empty()) {
        flags.push_back(word.starts_with("-I") ? "-I" + std::string(trim(word.substr(2))) : std::string(word));
      }
    }
  }
}

// A string is a Python expression already.
std::string python_in(const Node& node) {
  const Value value = literal_in(node);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("float('{}')", *real);
  return std::holds_alternative<std::string>(value) ? node.text : to_text(value);
}

void read_python_keys(Fields& fields, ProgramDecl& program) {
  fields.read("module", [&](const Node& node) {
    if (fields.has("source")) throw Error("`module` stands in place of `source`; give one of them");
    program.module = dotted_name_in(node);
    program.source = {node.place};
    if (!fields.has("language")) program.language = Language::triton;
  });
  fields.read("import", [&](const Node& node) { program.real_import = flag_in(node); });
  fields.read("python_path", [&](const Node& node) {
    program.python_path.clear();
    for (const Node* item : items_of(node)) {
      if (std::error_code ignored; !fs::is_directory(program.python_path.emplace_back(path_in(*item)), ignored))
        throw Error("there is no folder {}", program.python_path.back().native());
    }
  });
  fields.read("globals", [&](const Node& node) {
    for (const auto& [name, value] : entries_of(node)) program.globals[dotted_name_in(*name)] = python_in(*value);
  });
}

// Reads what a kernel and its variants have in common, over what is inherited.
void read_overrides(Fields& fields, VariantDecl& variant, Problems& problems) {
  ProgramDecl& program = variant.program;
  fields.read("source", [&](const Node& node) {
    const FileName source{node.place, path_in(node)};
    // An inherited language does not fit a file of another kind.
    if (program.source && language_of(source.path) && language_of(source.path) != language_of(program.source->path))
      program.language.reset();
    program.source = source;
    program.module.clear();
  });
  read_python_keys(fields, program);
  fields.read("language", [&](const Node& node) {
    program.language = static_cast<Language>(
        choice_in(node, std::span(names_in<Language>()).first(static_cast<std::size_t>(Language::numpy))));
  });
  fields.read("entry", [&](const Node& node) { program.entry = name_in(node); });
  fields.read("flags", [&](const Node& node) { append_flags(node, program.flags); });
  fields.read("deterministic", [&](const Node& node) { variant.deterministic = flag_in(node); });
  fields.read("bytes", [&](const Node& node) { variant.bytes = formula_in(node); });
  fields.read("flops", [&](const Node& node) { variant.flops = formula_in(node); });
  fields.read("launch", [&](const Node& node) { variant.level.launch = read_launch(node, problems); });
  fields.read("params", [&](const Node& node) {
    for (const Node::Child& entry : entries_of(node)) read_params(entry, variant.level.params, problems);
  });
}

void settle_language(VariantDecl& variant) {
  ProgramDecl& program = variant.program;
  if (!program.source) throw InputError(variant.level.place, "`source` is missing");
  if (!program.module.empty() && program.language != Language::triton)
    throw InputError(program.source->place, "only a Triton kernel is found by `module`; name its file with `source`");
  if (program.real_import && !program.globals.empty())
    throw InputError(variant.level.place, "with `import: true` the module runs whole, and takes no `globals`");
  if (!program.language) program.language = language_of(program.source->path);
  if (!program.language) {
    throw InputError(program.source->place, "the language of {} cannot be told from its name; state `language`",
                     program.source->path.native());
  }
}

VariantDecl inherit(const VariantDecl& kernel, const std::string& name, Place place) {
  VariantDecl variant = kernel;
  variant.level = {.name = name, .place = place};
  return variant;
}

void read_variants(const Node& node, const VariantDecl& shared, KernelDecl& kernel, Problems& problems) {
  if (entries_of(node).size() > limits::kVariants)
    throw Error("a kernel may have at most {} variants", limits::kVariants);
  for (const Node::Child& entry : entries_of(node)) {
    VariantDecl& variant = kernel.variants.emplace_back(inherit(shared, entry.key->text, entry.key->place));
    kernel.broken |= !problems.attempt(entry.key->place, [&] {
      if (name_in(*entry.key) == "previous")
        throw Error("the name `previous` is reserved for an earlier report's object");
      Fields fields(*entry.value, "a variant",
                    {"language", "source", "module", "import", "python_path", "globals", "entry", "flags", "params",
                     "launch", "deterministic", "when", "bytes", "flops"},
                    problems);
      read_overrides(fields, variant, problems);
      fields.read("when", [&](const Node& value) { variant.when = formula_in(value); });
    });
  }
}

// An oracle or a check: a map, or just its source.
ProgramDecl read_judge(const Node& node, const std::string& entry, Problems& problems) {
  ProgramDecl judge{.entry = entry};
  if (node.is_scalar()) {
    judge.source = {node.place, path_in(node)};
  } else {
    Fields fields(node, "an oracle or check", {"source", "entry", "flags"}, problems);
    fields.require("source", [&](const Node& value) { judge.source = {value.place, path_in(value)}; });
    fields.read("entry", [&](const Node& value) { judge.entry = name_in(value); });
    fields.read("flags", [&](const Node& value) { append_flags(value, judge.flags); });
  }
  if (!judge.source) throw AlreadyReported();
  const auto language = language_of(judge.source->path);
  if (language != Language::cpp && language != Language::triton)
    throw InputError(judge.source->place, "expected a file of C++ or Python");
  judge.language = language == Language::cpp ? Language::cpp : Language::numpy;
  return judge;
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

KernelDecl read_kernel(const Node& root, const InventoryDecl& inventory, const SearchPaths& search,
                       Problems& problems) {
  Fields fields(root, "a kernel",
                {"kernel", "source",    "flat_file",     "module",    "language",        "entry",    "role",
                 "origin", "scenarios", "params",        "flags",     "timeout_seconds", "launch",   "oracle",
                 "check",  "tolerance", "deterministic", "same_bits", "variants",        "baseline", "timing",
                 "tune",   "import",    "python_path",   "globals",   "bytes",           "flops"},
                problems);
  KernelDecl kernel{.timing = inventory.timing};
  VariantDecl shared{.level = {.place = root.place}};
  fields.require("kernel", [&](const Node& node) {
    shared.level.name = name_in(node);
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
    kernel.tune = read_tune(node, problems);
    kernel.broken = was_broken;
  });
  fields.read("role", [&](const Node& node) { kernel.role = name_in(node); });
  fields.read("origin", [&](const Node& node) { kernel.origin = text_of(node); });
  fields.read("scenarios", [&](const Node& node) { kernel.scenarios = read_scenarios(node, inventory, problems); });
  fields.read("timeout_seconds",
              [&](const Node& node) { kernel.timeout_seconds = number_in(node, 0.001, limits::kSeconds); });
  fields.read("tolerance", [&](const Node& node) { kernel.tolerance = read_tolerance(node, problems); });
  fields.read("same_bits", [&](const Node& node) { kernel.same_bits = flag_in(node); });
  fields.read("timing", [&](const Node& node) { read_timing(node, kernel.timing, problems); });
  fields.read("oracle", [&](const Node& node) {
    kernel.judge = read_judge(node, shared.program.entry, problems);
    kernel.reference = Reference::oracle;
  });
  fields.read("check", [&](const Node& node) {
    if (kernel.reference == Reference::oracle) throw Error("a `check` judges instead of an `oracle`; give one of them");
    kernel.judge = read_judge(node, shared.program.entry, problems);
    if (kernel.judge.language != Language::numpy) throw InputError(node.place, "expected a file of Python");
    kernel.reference = Reference::check;
  });
  fields.read("variants", [&](const Node& node) { read_variants(node, shared, kernel, problems); });
  if (kernel.variants.empty()) kernel.variants.push_back(inherit(shared, "default", root.place));
  fields.read("baseline", [&](const Node& node) {
    std::vector<std::string_view> names;
    names.reserve(kernel.variants.size());
    for (const VariantDecl& variant : kernel.variants) names.emplace_back(variant.level.name);
    kernel.baseline = choice_in(node, names);
  });
  for (VariantDecl& variant : kernel.variants) {
    kernel.broken = kernel.broken || !problems.attempt(root.place, [&] { settle_language(variant); });
  }
  kernel.level = std::move(shared.level);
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
