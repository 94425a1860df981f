// Reads what says which code runs: a program, and a variant's steps.
#include <algorithm>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "coordinator/inventory/declarations.h"

namespace ksweep {
namespace {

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

std::optional<Language> language_of(const fs::path& source) { return kernel_language_of(source.extension().native()); }

Language language_in(const Node& node) {
  std::vector<std::string_view> names;
  for (const Language language : all_languages()) {
    if (traits_of(language).writes_kernels) names.push_back(name_of(language));
  }
  return enum_named<Language>(names[choice_in(node, names)]).value();
}

bool is_traced(std::optional<Language> language) { return language && traits_of(*language).is_traced; }

bool is_found_by_module(std::optional<Language> language) {
  return is_traced(language) || (language && traits_of(*language).sources == SourceKind::python_slice);
}

void read_python_keys(Fields& fields, ProgramDecl& program) {
  fields.read("module", [&](const Node& node) {
    if (fields.has("source")) throw Error("`module` stands in place of `source`; give one of them");
    program.module = dotted_name_in(node);
    program.source = {node.place};
    if (!is_found_by_module(program.language)) program.language = kernel_language_of(".py");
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

void settle_language(ProgramDecl& program, Place place) {
  if (!program.source) throw InputError(place, "`source` is missing");
  if (!program.module.empty() && !is_found_by_module(program.language)) {
    throw InputError(program.source->place,
                     "only a Triton kernel or a Python function is found by `module`; name its file with `source`");
  }
  if (is_traced(program.language) && (!program.globals.empty() || !program.python_path.empty()))
    throw InputError(place, "a Python function's module runs whole, and takes no `globals` and no `python_path`");
  if (is_traced(program.language) && !program.flags.empty())
    throw InputError(place, "a Python function takes no `flags`; give options where it launches its kernels");
  if (program.real_import && !program.globals.empty())
    throw InputError(place, "with `import: true` the module runs whole, and takes no `globals`");
  if (!program.language) program.language = language_of(program.source->path);
  if (!program.language) {
    throw InputError(program.source->place, "the language of {} cannot be told from its name; state `language`",
                     program.source->path.native());
  }
}

bool has_key(const Node& map, std::string_view key) {
  return std::ranges::any_of(entries_of(map), [&](const Node::Child& entry) { return entry.key->text == key; });
}

// The arguments of a fill are its tensor and its value, and those of a copy are its source and its destination.
StepDecl read_transfer(const Node& node, StepKind kind, Problems& problems) {
  const bool is_copy = kind == StepKind::copy;
  Fields fields(node, is_copy ? "a copy" : "a fill", {name_of(kind), is_copy ? "to" : "value"}, problems);
  std::vector<ArgDecl> args;
  fields.require(name_of(kind), [&](const Node& tensor) { args.push_back(read_operand(tensor, problems)); });
  if (is_copy) {
    fields.require("to", [&](const Node& tensor) { args.push_back(read_operand(tensor, problems)); });
  } else {
    fields.require("value", [&](const Node& value) {
      args.push_back({.place = value.place, .name = "value", .value = formula_in(value)});
    });
  }
  if (!fields.sound()) throw AlreadyReported();
  return {kind, {.place = node.place, .launch = std::make_shared<LaunchDecl>(LaunchDecl{std::move(args)})}};
}

StepDecl read_step(const Node& node, const ProgramDecl& inherited, Problems& problems) {
  for (const StepKind kind : {StepKind::fill, StepKind::copy}) {
    if (has_key(node, name_of(kind))) return read_transfer(node, kind, problems);
  }
  Fields fields(node, "a step",
                {"args", "language", "source", "module", "import", "python_path", "globals", "entry", "flags", "params",
                 "grid", "block", "shared_bytes", "num_warps", "num_stages", "cooperative", "fill", "copy"},
                problems);
  StepDecl step{StepKind::launch, {.place = node.place}, inherited};
  read_program(fields, step.program);
  fields.read("params", [&](const Node& params) {
    for (const Node::Child& entry : entries_of(params)) read_params(entry, step.level.params, problems);
  });
  step.level.launch = read_step_launch(fields, problems);
  if (!fields.sound()) throw AlreadyReported();
  settle_language(step.program, node.place);
  if (is_traced(step.program.language)) throw Error("a Python function is a whole variant, and cannot be a step");
  return step;
}

}  // namespace

void read_program(Fields& fields, ProgramDecl& program) {
  fields.read("source", [&](const Node& node) {
    const FileName source{node.place, path_in(node)};
    // An inherited language does not fit a file of another kind.
    const auto inherited =
        program.module.empty() && program.source ? language_of(program.source->path) : kernel_language_of(".py");
    if (program.source && language_of(source.path) && language_of(source.path) != inherited) program.language.reset();
    program.source = source;
    program.module.clear();
  });
  read_python_keys(fields, program);
  fields.read("language", [&](const Node& node) { program.language = language_in(node); });
  fields.read("entry", [&](const Node& node) { program.entry = name_in(node); });
  fields.read("flags", [&](const Node& node) { append_flags(node, program.flags); });
}

ProgramDecl read_reference(const Node& node, const std::string& entry, Problems& problems) {
  ProgramDecl program{.entry = entry};
  if (node.is_scalar()) {
    program.source = {node.place, path_in(node)};
  } else {
    Fields fields(node, "an oracle or check", {"source", "entry", "flags", "language"}, problems);
    fields.read("language", [&](const Node& value) {
      constexpr std::string_view kNames[] = {"cpp", "numpy", "torch"};
      const std::string name(kNames[choice_in(value, kNames)]);
      // A language that has other uses too has a row of its own for references.
      program.language = enum_named<Language>(name + "_oracle").value_or(enum_named<Language>(name).value());
    });
    fields.require("source", [&](const Node& value) { program.source = {value.place, path_in(value)}; });
    fields.read("entry", [&](const Node& value) { program.entry = name_in(value); });
    fields.read("flags", [&](const Node& value) { append_flags(value, program.flags); });
  }
  if (!program.source) throw AlreadyReported();
  if (!program.language) program.language = reference_language_of(program.source->path.extension().native());
  if (!program.language) throw InputError(program.source->place, "expected a file of C++ or Python");
  return program;
}

std::vector<StepDecl> read_steps(const Node* node, const ProgramDecl& inherited, Place variant, Problems& problems) {
  std::vector<StepDecl> steps;
  if (node == nullptr || node->kind == Node::Kind::null) {
    settle_language(steps.emplace_back(StepDecl{StepKind::launch, {.place = variant}, inherited}).program, variant);
    return steps;
  }
  if (node->kind != Node::Kind::list || node->children.empty() || node->children.size() > limits::kSteps)
    throw InputError(node->place, "steps: expected a list of 1 to {} launches, fills and copies", limits::kSteps);
  for (const Node* item : items_of(*node))
    problems.attempt(item->place, [&] { steps.push_back(read_step(*item, inherited, problems)); });
  if (steps.size() < node->children.size()) throw AlreadyReported();
  return steps;
}

}  // namespace ksweep
