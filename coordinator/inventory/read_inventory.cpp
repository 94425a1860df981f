#include <algorithm>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "coordinator/inventory/declarations.h"

namespace ksweep {
namespace {

FreeForm free_form_in(const Node& node) {
  if (node.kind != Node::Kind::list && node.kind != Node::Kind::map) return {.scalar = literal_in(node)};
  FreeForm value{node.kind == Node::Kind::list ? FreeForm::Kind::list : FreeForm::Kind::map};
  for (const auto& [key, item] : node.children)
    value.items.emplace_back(free_form_in(*item)).key = key != nullptr ? key->text : "";
  std::ranges::stable_sort(value.items, {}, &FreeForm::key);
  return value;
}

void add_kernels(const Node& list, const std::string& spec, const SearchPaths& search, InventoryDecl& inventory,
                 Problems& problems) {
  for (KernelDecl& kernel : read_spec(list, inventory, search, problems)) {
    kernel.spec = spec;
    inventory.kernels.push_back(std::move(kernel));
  }
}

void add_spec(const Node& name, const SearchPaths& search, InventoryDecl& inventory, Problems& problems) {
  fs::path path = path_in(name);
  std::error_code ignored;
  if (!search.spec_dir.empty() && !fs::exists(path, ignored)) path = search.spec_dir / name.text;
  Document document(problems.start_of(path), problems);
  read_document(path, document);
  add_kernels(*document.root(), name.text, search, inventory, problems);
}

void add_scan(const Node& node, InventoryDecl& inventory, Problems& problems) {
  ScanDecl decl{node.place, {.timeout_seconds = 300}};
  Fields fields(node, "a scan", {"name", "command", "timeout_seconds", "targets"}, problems);
  fields.require("name", [&](const Node& value) {
    decl.scan.name = name_in(value);
    if (std::ranges::any_of(inventory.scans, [&](const ScanDecl& other) { return other.scan.name == value.text; }))
      throw Error("duplicate scan `{}`", value.text);
  });
  fields.require("command", [&](const Node& value) {
    if (value.kind != Node::Kind::list || value.children.empty())
      throw Error(R"(expected a list of words, as in [checker, "{{object}}"]; no shell reads it)");
    for (const Node* word : items_of(value)) {
      if (word->kind == Node::Kind::map) throw Error(R"(a word with braces needs quotes, as in "{{object}}")");
      decl.scan.command.push_back(text_of(*word));
    }
    if (std::ranges::none_of(decl.scan.command, [](auto& word) { return word.find("{object}") != std::string::npos; }))
      throw Error(R"(no word has "{{object}}", which stands for the code object's path)");
  });
  fields.read("timeout_seconds",
              [&](const Node& value) { decl.scan.timeout_seconds = number_in(value, 0.001, limits::kSeconds); });
  fields.read("targets", [&](const Node& value) {
    for (const Node* target : items_of(value)) {
      decl.targets.push_back(name_in(*target));
      if (target->text.find_first_of("*?[") == std::string::npos) check_target(target->text);
    }
  });
  if (fields.sound()) inventory.scans.push_back(std::move(decl));
}

void read_fields(const Node& root, const SearchPaths& search, InventoryDecl& inventory, Problems& problems) {
  if (root.kind == Node::Kind::list)
    throw Error("this is a list, as a spec is; name the inventory that has it under `specs`");
  Fields fields(
      root, "an inventory",
      {"schema_version", "model", "specs", "kernels", "targets", "params", "scenarios", "roles", "expected_pairs",
       "scans", "timing", "until", "strict", "sandbox", "sanitize", "asset_version", "consan", "fpsan", "origin"},
      problems);
  fields.read("schema_version", [](const Node& node) {
    if (integer_in(node, 1, INT32_MAX) != 1)
      throw Error("schema_version {} needs a newer ksweep; this one reads 1", node.text);
  });
  fields.require("model", [&](const Node& node) {
    inventory.model.name = name_in(node);
    inventory.level.place = node.place;
  });
  fields.read("targets", [&](const Node& node) {
    inventory.targets.clear();
    for (const Node* target : items_of(node)) {
      if (problems.attempt(target->place, [&] { check_target(name_in(*target)); }))
        inventory.targets.emplace_back(target->text);
    }
  });
  fields.read("until", [&](const Node& node) { inventory.until = enum_in<Until>(node); });
  fields.read("strict", [&](const Node& node) { inventory.strict = flag_in(node); });
  fields.read("sandbox", [&](const Node& node) { inventory.sandbox = flag_in(node); });
  fields.read("sanitize", [&](const Node& node) { inventory.sanitize = flag_in(node); });
  fields.read("timing", [&](const Node& node) { read_timing(node, inventory.timing, problems); });
  fields.read("params", [&](const Node& node) {
    for (const Node::Child& entry : entries_of(node)) read_params(entry, inventory.level.params, problems);
  });
  fields.read("scenarios", [&](const Node& node) {
    for (const Node::Child& entry : entries_of(node)) {
      inventory.scenario_positions[entry.key->text] = inventory.scenarios.size();
      inventory.scenarios.push_back(read_scenario(entry, problems));
    }
  });
  fields.read("expected_pairs", [&](const Node& node) {
    inventory.expected_pairs = integer_in(node, 0, limits::kPairs);
    inventory.expected_pairs_place = node.place;
  });
  fields.read("scans", [&](const Node& node) {
    if (items_of(node).size() > limits::kScans) throw Error("an inventory may have at most {} scans", limits::kScans);
    for (const Node* item : items_of(node))
      problems.attempt(item->place, [&] { add_scan(*item, inventory, problems); });
  });
  fields.read("asset_version", [&](const Node& node) { inventory.model.asset_version = free_form_in(node); });
  fields.read("consan", [&](const Node& node) { inventory.model.consan = free_form_in(node); });
  fields.read("fpsan", [&](const Node& node) { inventory.model.fpsan = free_form_in(node); });
  fields.read("origin", [&](const Node& node) { inventory.model.origin = free_form_in(node); });
  if (!fields.has("specs") && !fields.has("kernels")) fields.refuse(root, "an inventory needs `specs` or `kernels`");
  fields.read("kernels", [&](const Node& node) {
    inventory.complete &= problems.attempt(
        node.place, [&] { add_kernels(node, inventory.model.inventory, search, inventory, problems); });
  });
  fields.read("specs", [&](const Node& node) {
    std::set<std::string_view> seen;
    for (const Node* name : items_of(node)) {
      inventory.complete &= problems.attempt(name->place, [&] {
        if (!seen.insert(text_of(*name)).second) throw Error("duplicate spec `{}`", name->text);
        add_spec(*name, search, inventory, problems);
      });
    }
  });
  fields.read("roles", [&](const Node& node) {
    std::set<std::string> roles;
    for (const Node* role : items_of(node)) roles.insert(name_in(*role));
    for (KernelDecl& kernel : std::exchange(inventory.kernels, {}))
      (roles.contains(kernel.role) ? inventory.kernels : inventory.other_kernels).push_back(std::move(kernel));
  });
}

}  // namespace

fs::path path_in(const Node& node) {
  if (text_of(node).empty() || !is_printable(node.text))
    throw InputError(node.place, "expected a file's name in UTF-8");
  return fs::path(*node.place.file).parent_path() / node.text;
}

void check_target(const std::string& target) {
  constexpr std::size_t kLongest = 48;  // it is part of a file's name
  if (target.size() <= kLongest && is_printable(target) &&
      std::ranges::any_of(all_languages(), [&](Language language) { return serves(language, Target(target)); }))
    return;
  throw Error("unknown target `{}`; targets are cpu, sm_90 and the like, gfx942 and the like, opencl and interpreter",
              one_line(target));
}

// Params may stand in it directly, or under `params`.
Level read_scenario(const Node::Child& entry, Problems& problems) {
  Level scenario{.name = entry.key->text, .place = entry.key->place};
  problems.attempt(scenario.place, [&] {
    name_in(*entry.key);
    for (const Node::Child& field : entries_of(*entry.value)) {
      if (field.key->text == "launch") {
        scenario.launch = read_launch(*field.value, problems);
      } else if (field.key->text == "params") {
        for (const Node::Child& param : entries_of(*field.value)) read_params(param, scenario.params, problems);
      } else if (field.value->kind == Node::Kind::map) {
        constexpr std::string_view kMaps[] = {"params", "launch"};
        problems.add(field.key->place, fmt::format("unknown key `{}` in a scenario{}", field.key->text,
                                                   suggestion(field.key->text, kMaps)));
      } else {
        read_params(field, scenario.params, problems);
      }
    }
  });
  return scenario;
}

void read_timing(const Node& node, Timing& timing, Problems& problems) {
  constexpr double kLongestMs = 60'000;
  Fields fields(node, "`timing`",
                {"min_effect", "rounds", "max_rounds", "max_seconds", "samples", "warmup_ms", "batch_ms", "modes",
                 "cache", "threads"},
                problems);
  fields.read("min_effect", [&](const Node& value) { timing.min_effect = number_in(value, 0, 0.9); });
  fields.read("rounds", [&](const Node& value) { timing.rounds = integer_in(value, 1, limits::kRounds); });
  fields.read("max_rounds", [&](const Node& value) { timing.max_rounds = integer_in(value, 10, limits::kRounds); });
  fields.read("max_seconds", [&](const Node& value) { timing.max_seconds = number_in(value, 0, limits::kSeconds); });
  fields.read("samples", [&](const Node& value) { timing.samples = integer_in(value, 1, limits::kRounds); });
  fields.read("warmup_ms", [&](const Node& value) { timing.warmup_ms = number_in(value, 0, kLongestMs); });
  fields.read("batch_ms", [&](const Node& value) { timing.batch_ms = number_in(value, 0.001, kLongestMs); });
  fields.read("cache", [&](const Node& value) { timing.cache = enum_in<Cache>(value); });
  fields.read("threads", [&](const Node& value) { timing.threads = integer_in(value, 1, limits::kThreads); });
  fields.read("modes", [&](const Node& value) {
    timing.modes.clear();
    for (const Node* item : items_of(value)) {
      if (const Mode mode = enum_in<Mode>(*item); std::ranges::count(timing.modes, mode) == 0)
        timing.modes.push_back(mode);
    }
  });
}

InventoryDecl read_inventory(const fs::path& path, const SearchPaths& search, Problems& problems) {
  // The name has no folder, so the paths in such an inventory are relative to the current one.
  const fs::path name = path == "-" ? "stdin" : path;
  InventoryDecl inventory{.level = {.place = problems.start_of(name)}, .model = {.inventory = name.filename()}};
  inventory.complete &= problems.attempt(inventory.level.place, [&] {
    Document document(inventory.level.place, problems);
    read_document(path == "-" ? "/dev/stdin" : path, document);
    read_fields(*document.root(), search, inventory, problems);
  });
  return inventory;
}

}  // namespace ksweep
