#include "common/input/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

[[noreturn]] void expected(const Node& node, std::string_view what) {
  std::string found = fmt::format("`{}`", one_line(node.text, 60));
  if (node.kind == Node::Kind::null) found = "nothing";
  if (node.kind == Node::Kind::list) found = "a list";
  if (node.kind == Node::Kind::map) found = "a map";
  throw InputError(node.place, "expected {}, found {}", what, found);
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, text) > 0;
}

std::optional<Value> number_of(const Node& node) {
  try {
    return parse_number(text_of(node));
  } catch (const Error& error) {
    throw InputError(node.place, "{}", error.what());
  }
}

}  // namespace

const std::string& text_of(const Node& node) {
  if (!node.is_scalar()) expected(node, "a single value");
  if (node.text.find('\0') != std::string::npos) expected(node, "text without NUL characters");
  return node.text;
}

const std::string& name_in(const Node& node) {
  if (!node.is_scalar() || node.text.empty() || node.text.size() > limits::kNameBytes || !is_printable(node.text)) {
    expected(node, fmt::format("a name of 1 to {} bytes of printable UTF-8", limits::kNameBytes));
  }
  return node.text;
}

const std::string& identifier_in(const Node& node) {
  if (!is_identifier(name_in(node))) expected(node, "a name of letters, digits and underscores");
  return node.text;
}

const std::string& dotted_name_in(const Node& node) {
  const auto parts = split(name_in(node), ".");
  if (std::ssize(parts) != std::ranges::count(node.text, '.') + 1 || !std::ranges::all_of(parts, is_identifier))
    expected(node, "a Python name, such as `package.module`");
  return node.text;
}

bool flag_in(const Node& node) {
  if (is_one_of(node.text, {"true", "True", "TRUE", "yes", "Yes", "on"})) return true;
  if (is_one_of(node.text, {"false", "False", "FALSE", "no", "No", "off"})) return false;
  expected(node, "true or false");
}

double number_in(const Node& node, double least, double most) {
  const auto number = number_of(node);
  if (!number || as_number(*number) < least || as_number(*number) > most)
    expected(node, fmt::format("a number from {} to {}", least, most));
  return as_number(*number);
}

std::int64_t integer_in(const Node& node, std::int64_t least, std::int64_t most) {
  const auto number = number_of(node);
  const double real = number ? as_number(*number) : NAN;
  if (real != std::floor(real) || real < static_cast<double>(least) || real > static_cast<double>(most)) {
    expected(node, fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<std::int64_t>(real);
}

Value literal_in(const Node& node) {
  if (node.kind == Node::Kind::null) return {};
  const std::string& text = text_of(node);
  if (node.kind == Node::Kind::quoted) return text;
  if (auto number = number_of(node)) return *number;
  if (is_one_of(text, {"true", "True", "TRUE"})) return true;
  if (is_one_of(text, {"false", "False", "FALSE"})) return false;
  if (is_one_of(text, {".inf", "+.inf", "-.inf"})) return text[0] == '-' ? -HUGE_VAL : HUGE_VAL;
  if (text == ".nan") return std::nan("");
  return text;
}

std::vector<const Node*> items_of(const Node& node) {
  if (node.is_scalar()) return {&node};
  if (node.kind != Node::Kind::list) expected(node, "a list");
  std::vector<const Node*> items;
  items.reserve(node.children.size());
  for (const Node::Child& child : node.children) items.push_back(child.value);
  return items;
}

const std::vector<Node::Child>& entries_of(const Node& node) {
  if (node.kind != Node::Kind::map && node.kind != Node::Kind::null) expected(node, "a map of `key: value`");
  return node.children;
}

std::size_t choice_in(const Node& node, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, text_of(node));
  if (found != choices.end()) return found - choices.begin();
  throw InputError(node.place, "`{}` is not one of {}{}", node.text, fmt::join(choices, ", "),
                   suggestion(node.text, choices));
}

Fields::Fields(const Node& map, std::string_view what, std::initializer_list<std::string_view> keys, Problems& problems)
    : map_(map), what_(what), problems_(problems) {
  if (map.kind != Node::Kind::map && map.kind != Node::Kind::null)
    expected(map, fmt::format("{} as a map of `key: value`", what));
  std::vector<std::pair<std::string_view, const Node*>> misspelt;
  for (const auto& [key, value] : map.children) {
    if (std::ranges::count(keys, key->text) > 0) {
      values_.emplace_back(key->text, value);
    } else if (!key->text.starts_with("x-")) {
      const std::string_view meant = nearest(key->text, keys);
      std::string hint = suggestion(key->text, keys);
      if (key->text.find(':') != std::string::npos) hint = "; a colon needs a space after it";
      if (hint.empty()) hint = fmt::format("; it takes {}", fmt::join(keys, ", "));
      problems.add(key->place, fmt::format("unknown key `{}` in {}{}", one_line(key->text, 60), what, hint));
      misspelt.emplace_back(meant, value);
    }
  }
  values_.insert(values_.end(), misspelt.begin(), misspelt.end());
}

const Node* Fields::find(std::string_view key) const {
  for (const auto& [name, value] : values_) {
    if (name == key) return value;
  }
  return nullptr;
}

}  // namespace ksweep
