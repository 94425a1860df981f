#include <algorithm>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "coordinator/inventory/declarations.h"

namespace ksweep {
namespace {

std::vector<Formula> formulas_in(const Node& node, std::size_t most) {
  const auto items = items_of(node);
  if (items.size() > most)
    throw InputError(node.place, "expected at most {} entries; an expression with a comma needs quotes", most);
  std::vector<Formula> formulas;
  formulas.reserve(items.size());
  for (const Node* item : items) formulas.push_back(formula_in(*item));
  return formulas;
}

void refuse_keys(Fields& fields, std::initializer_list<std::string_view> keys, std::string_view what) {
  for (const std::string_view key : keys) {
    if (fields.has(key)) fields.refuse(*fields.find(key), fmt::format("{} takes no `{}`", what, key));
  }
}

InitDecl read_init(const Node& node, Problems& problems) {
  InitDecl init{.place = node.place};
  if (node.is_scalar()) {
    constexpr std::string_view kNames[] = {"randn", "rand", "zeros", "ones", "arange"};
    init.kind = enum_named<InitKind>(kNames[choice_in(node, kNames)]).value_or(InitKind::zeros);
    return init;
  }
  Fields fields(node, "`init`", {"randint", "expr", "file", "source", "entry"}, problems);
  if (fields.has("source") || fields.has("entry")) {
    init.kind = InitKind::function;
    refuse_keys(fields, {"randint", "expr", "file"}, "an `init` with a function");
    fields.require("source", [&](const Node& value) { init.file = path_in(value).native(); });
    fields.require("entry", [&](const Node& value) { init.entry = identifier_in(value); });
    if (!fields.sound()) throw AlreadyReported();
    return init;
  }
  if (node.children.size() != 1)
    throw InputError(node.place, "expected one of `randint`, `expr` and `file`, or a `source` with an `entry`");
  fields.read("randint", [&](const Node& value) {
    init = {node.place, InitKind::randint, formulas_in(value, 2)};
    if (init.operands.size() != 2) throw InputError(value.place, "expected [low, high]");
  });
  fields.read("expr", [&](const Node& value) { init = {node.place, InitKind::expr, {formula_in(value)}}; });
  fields.read("file", [&](const Node& value) { init = {node.place, InitKind::file, {}, path_in(value).native()}; });
  if (!fields.sound()) throw AlreadyReported();
  if (init.kind == InitKind::zeros) throw InputError(node.place, "expected a value for `randint`, `expr` or `file`");
  return init;
}

Formula read_literal(const Node& node) {
  constexpr std::string_view kAmbiguous[] = {"yes", "no", "on", "off", "Yes", "No", "On", "Off", "None"};
  if (node.kind == Node::Kind::plain && std::ranges::count(kAmbiguous, node.text) > 0) {
    throw InputError(node.place, "`{0}` is ambiguous; write true, false or null, or \"{0}\" for the text", node.text);
  }
  return {node.place, literal_in(node)};
}

void read_layout(Fields& fields, ArgDecl& arg) {
  fields.read("strides", [&](const Node& node) {
    arg.strides = formulas_in(node, limits::kAxes);
    if (fields.sound() && arg.strides.size() != arg.shape.size())
      throw InputError(node.place, "expected one for each axis of `shape`");
  });
  fields.read("offset", [&](const Node& node) { arg.offset = formula_in(node); });
}

void read_view(Fields& fields, ArgDecl& arg) {
  refuse_keys(fields, {"dtype", "access", "init", "tolerance", "pass", "alias", "pointers"}, "a view");
  fields.read("view", [&](const Node& node) { arg.alias = identifier_in(node); });
  fields.read("shape", [&](const Node& node) { arg.shape = formulas_in(node, limits::kAxes); });
  read_layout(fields, arg);
}

void read_tensor(Fields& fields, ArgDecl& arg, Problems& problems) {
  refuse_keys(fields, {"value", "expr"}, "a tensor");
  if (!fields.has("block_shape")) refuse_keys(fields, {"padding"}, "a tensor without a `block_shape`");
  fields.read("block_shape", [&](const Node& node) { arg.block_shape = formulas_in(node, limits::kAxes); });
  fields.read("padding", [&](const Node& node) {
    constexpr std::string_view kPaddings[] = {"zero", "nan"};
    arg.value = {node.place, std::string(kPaddings[choice_in(node, kPaddings)])};
  });
  if (fields.has("view")) return read_view(fields, arg);
  if (fields.has("alias") || fields.has("pointers")) {
    refuse_keys(fields, {"dtype", "shape", "strides", "offset", "access", "init", "tolerance", "pass"},
                "an alias or a table of pointers");
    if (fields.has("alias")) refuse_keys(fields, {"pointers"}, "an alias");
    fields.read("alias", [&](const Node& node) { arg.alias = identifier_in(node); });
    fields.read("pointers", [&](const Node& node) {
      for (const Node* item : items_of(node)) arg.pointers.push_back(identifier_in(*item));
      if (arg.pointers.empty()) throw InputError(node.place, "expected the names of tensors");
    });
    return;
  }
  fields.require("dtype", [&](const Node& node) { arg.dtype = formula_in(node); });
  fields.require("shape", [&](const Node& node) { arg.shape = formulas_in(node, limits::kAxes); });
  read_layout(fields, arg);
  fields.read("access", [&](const Node& node) { arg.access = enum_in<Access>(node); });
  fields.read("init", [&](const Node& node) {
    if (arg.access == Access::out)
      throw Error("an `out` tensor is poisoned and takes no `init`; one that is written in part is `inout`");
    arg.init = read_init(node, problems);
  });
  fields.read("tolerance", [&](const Node& node) { arg.tolerance = read_tolerance(node, problems); });
  fields.read("pass", [&](const Node& node) { arg.passed = flag_in(node); });
}

void read_scalar(Fields& fields, ArgDecl& arg) {
  refuse_keys(fields,
              {"shape", "strides", "offset", "access", "init", "tolerance", "pass", "alias", "view", "pointers",
               "block_shape", "padding"},
              fields.has("kind") ? "a scalar or constexpr" : "an argument without a `shape`");
  if (fields.has("tuple") || fields.has("function")) {
    refuse_keys(fields, {"dtype", "value", "expr"}, "a tuple or function");
    if (fields.has("tuple")) refuse_keys(fields, {"function"}, "a tuple");
    arg.kind = fields.has("tuple") ? ArgKind::tuple : ArgKind::function;
    fields.read("function", [&](const Node& node) { arg.value = {node.place, dotted_name_in(node)}; });
    return;
  }
  fields.read("dtype", [&](const Node& node) { arg.dtype = formula_in(node); });
  fields.read("expr", [&](const Node& node) { arg.value = formula_in(node); });
  const Node* value = fields.find("value");
  if (value == nullptr) return;
  refuse_keys(fields, {"expr"}, "an argument with a `value`");
  arg.value = {value->place};
  fields.read("value", [&](const Node& node) {
    if (node.kind == Node::Kind::list) throw InputError(node.place, "a list goes under `tuple`");
    arg.value = read_literal(node);
    if (arg.kind == ArgKind::scalar && std::holds_alternative<std::string>(arg.value->literal)) {
      throw InputError(node.place, "`{}` is text, not a number; what is to be computed goes under `expr`", node.text);
    }
  });
}

// Returns the members of a tuple, or null.
const Node* read_arg(const Node& node, ArgDecl& arg, Problems& problems) {
  if (!arg.parent.empty() && node.kind == Node::Kind::list) {
    arg.kind = ArgKind::tuple;
    return &node;
  }
  if (!arg.parent.empty() && node.kind != Node::Kind::map) {
    arg.value = formula_in(node);
    return nullptr;
  }
  Fields fields(node, "an argument",
                {"name", "kind", "dtype", "shape", "strides", "access", "init", "tolerance", "value", "expr", "alias",
                 "pointers", "pass", "block_shape", "padding", "tuple", "function", "offset", "view"},
                problems);
  if (arg.name.empty() || fields.has("name"))
    fields.require("name", [&](const Node& value) { arg.name = identifier_in(value); });
  if (fields.has("shape") || fields.has("alias") || fields.has("view") || fields.has("pointers"))
    arg.kind = ArgKind::tensor;
  fields.read("kind", [&](const Node& value) {
    arg.kind = static_cast<ArgKind>(
        choice_in(value, std::span(names_in<ArgKind>()).first(static_cast<std::size_t>(ArgKind::tuple))));
  });
  if (arg.kind == ArgKind::tensor) {
    refuse_keys(fields, {"tuple", "function"}, "a tensor");
    read_tensor(fields, arg, problems);
  } else {
    read_scalar(fields, arg);
  }
  if (!fields.sound()) throw AlreadyReported();
  return arg.kind == ArgKind::tuple ? fields.find("tuple") : nullptr;
}

// A tuple's members follow it, and are by default named after it. A map of them is a named tuple.
void add_arg(const Node& node, ArgDecl arg, std::vector<ArgDecl>& args, Problems& problems) {
  if (args.size() == limits::kArgs) throw Error("a launch may have at most {} arguments", limits::kArgs);
  std::vector<std::pair<std::string, const Node*>> members;
  arg.broken = !problems.attempt(arg.place, [&] {
    const Node* tuple = read_arg(node, arg, problems);
    if (tuple == nullptr) return;
    if (tuple->is_scalar()) throw InputError(tuple->place, "tuple: expected a list, or a map for a named tuple");
    std::string fields;
    for (const auto& [key, member] : tuple->children) {
      members.emplace_back(key != nullptr ? identifier_in(*key) : std::to_string(members.size()), member);
      if (key != nullptr) fields += key->text + " ";
    }
    arg.value = {tuple->place, fields};
  });
  args.push_back(arg);
  for (const auto& [suffix, member] : members)
    add_arg(*member, {.place = member->place, .name = arg.name + "_" + suffix, .parent = arg.name}, args, problems);
}

// Aliases, views and tables must name tensors that have elements of their own.
void check_references(const ArgDecl& arg, const std::vector<ArgDecl>& args) {
  if (&*std::ranges::find(args, arg.name, &ArgDecl::name) != &arg) throw Error("duplicate argument `{}`", arg.name);
  for (const std::string& name : arg.alias.empty() ? arg.pointers : std::vector{arg.alias}) {
    std::vector<std::string_view> tensors;
    for (const ArgDecl& other : args) {
      if (other.kind == ArgKind::tensor && other.alias.empty() && other.pointers.empty())
        tensors.emplace_back(other.name);
    }
    if (std::ranges::count(tensors, name) == 0)
      throw Error("the launch has no tensor `{}` with a `shape`{}", name, suggestion(name, tensors));
  }
}

std::vector<ArgDecl> read_args(const Node& node, Problems& problems) {
  std::vector<ArgDecl> args;
  for (const Node* item : items_of(node)) add_arg(*item, {.place = item->place}, args, problems);
  for (ArgDecl& arg : args)
    arg.broken = arg.broken || !problems.attempt(arg.place, [&] { check_references(arg, args); });
  return args;
}

// Whether a name is declared depends on the scenario, so evaluating the step checks that.
void add_step_arg(const Node& node, ArgDecl arg, std::vector<ArgDecl>& args, Problems& problems) {
  if (node.is_scalar()) {
    if (args.size() == limits::kArgs) throw Error("a launch may have at most {} arguments", limits::kArgs);
    args.push_back({.place = node.place, .name = identifier_in(node), .is_name_only = true});
    return;
  }
  const std::size_t first = args.size();
  add_arg(node, std::move(arg), args, problems);
  for (const ArgDecl& added : std::span(args).subspan(first)) {
    if (added.broken) throw AlreadyReported();
    if (!added.pointers.empty() || added.init || added.access.value_or(Access::scratch) != Access::scratch) {
      throw InputError(
          added.place,
          "a tensor that a step introduces is `scratch` and takes no `init` or `pointers`; declare `{}` in "
          "`launch.args`",
          added.name);
    }
  }
}

std::vector<ArgDecl> read_step_args(const Node& node, Problems& problems) {
  std::vector<ArgDecl> args;
  for (const Node* item : items_of(node)) add_step_arg(*item, {.place = item->place}, args, problems);
  for (const ArgDecl& arg : args) {
    const ArgDecl& first = *std::ranges::find(args, arg.name, &ArgDecl::name);
    if (&first != &arg && !(first.is_name_only && arg.is_name_only))
      throw InputError(arg.place, "duplicate argument `{}`", arg.name);
  }
  return args;
}

void read_geometry(Fields& fields, LaunchDecl& launch) {
  fields.read("grid", [&](const Node& value) { launch.grid = formulas_in(value, 3); });
  fields.read("block", [&](const Node& value) { launch.block = formulas_in(value, 3); });
  fields.read("shared_bytes", [&](const Node& value) { launch.shared_bytes = formula_in(value); });
  fields.read("num_warps", [&](const Node& value) { launch.num_warps = formula_in(value); });
  fields.read("num_stages", [&](const Node& value) { launch.num_stages = formula_in(value); });
  fields.read("cooperative", [&](const Node& value) { launch.cooperative = formula_in(value); });
}

}  // namespace

ToleranceDecl read_tolerance(const Node& node, Problems& problems) {
  ToleranceDecl tolerance;
  Fields fields(node, "`tolerance`", {"atol", "rtol"}, problems);
  fields.read("atol", [&](const Node& value) { tolerance.atol = number_in(value, 0, 1e30); });
  fields.read("rtol", [&](const Node& value) { tolerance.rtol = number_in(value, 0, 1e30); });
  return tolerance;
}

std::shared_ptr<LaunchDecl> read_launch(const Node& node, Problems& problems) {
  auto launch = std::make_shared<LaunchDecl>();
  Fields fields(node, "a launch", {"args", "grid", "block", "shared_bytes", "num_warps", "num_stages", "cooperative"},
                problems);
  fields.read("args", [&](const Node& value) {
    launch->args.emplace(1, ArgDecl{.broken = true});
    launch->args = read_args(value, problems);
  });
  read_geometry(fields, *launch);
  return launch;
}

std::shared_ptr<LaunchDecl> read_step_launch(Fields& fields, Problems& problems) {
  auto launch = std::make_shared<LaunchDecl>();
  fields.read("args", [&](const Node& value) { launch->args = read_step_args(value, problems); });
  read_geometry(fields, *launch);
  return launch;
}

ArgDecl read_operand(const Node& node, Problems& problems) {
  const bool is_view = std::ranges::any_of(
      node.children, [](const Node::Child& entry) { return entry.key != nullptr && entry.key->text == "view"; });
  std::vector<ArgDecl> args;
  add_step_arg(node, {.place = node.place, .name = is_view ? "view" : ""}, args, problems);
  if (!args[0].is_name_only && args[0].kind != ArgKind::tensor) throw InputError(node.place, "expected a tensor");
  return std::move(args[0]);
}

}  // namespace ksweep
