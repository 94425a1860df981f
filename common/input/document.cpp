#include "common/input/document.h"

#include <algorithm>
#include <unordered_map>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace ksweep {

const Node& Document::scalar(Node::Kind kind, std::string text, int line) {
  const Node& node = nodes_.emplace_back(Node{.kind = kind, .place = at(line), .text = std::move(text)});
  attach(node);
  return node;
}

void Document::open(Node::Kind kind, int line) {
  if (open_.size() >= limits::kNesting)
    throw InputError(at(line), "this is nested more than {} deep", limits::kNesting);
  open_.push_back({&nodes_.emplace_back(Node{.kind = kind, .place = at(line)})});
}

const Node& Document::close() {
  Node& node = *open_.back().node;
  open_.pop_back();
  if (node.kind == Node::Kind::map) settle_keys(node);
  attach(node);
  return node;
}

void Document::attach(const Node& node) {
  // A value's own size is known only at its end.
  if (++values_ > limits::kValuesInFile)
    throw InputError(node.place, "the file has more than {} values", limits::kValuesInFile);
  if (open_.empty()) {
    if (node.kind == Node::Kind::null) return;
    if (root_ != nullptr) throw InputError(node.place, "a second document starts here; a file holds only one");
    root_ = &node;
    return;
  }
  auto& [parent, key] = open_.back();
  parent->size += node.size;
  parent->height = std::max<std::uint16_t>(parent->height, node.height + 1);
  if (parent->size > limits::kValuesInFile || parent->height > limits::kNesting) {
    throw InputError(parent->place,
                     "with its aliases expanded, this has more than {} values or is nested more than {} deep",
                     limits::kValuesInFile, limits::kNesting);
  }
  if (parent->kind == Node::Kind::map && key == nullptr) {
    if (!node.is_scalar() && node.kind != Node::Kind::null)
      throw InputError(node.place, "a key must be a name, not a list or map");
    key = &node;
  } else {
    parent->children.push_back({std::exchange(key, nullptr), &node});
  }
}

// Drops repeated keys, and replaces `<<` by the entries that it brings. A map's own entries win, then earlier merges.
void Document::settle_keys(Node& map) {
  const auto is_merge = [](const Node* key) { return key->kind == Node::Kind::plain && key->text == "<<"; };
  std::unordered_map<std::string_view, const Node*> keys;
  for (const auto& [key, value] : map.children) {
    const auto [first, is_new] = keys.emplace(key->text, key);
    if (!is_new && !is_merge(key)) {
      problems_.add(key->place,
                    fmt::format("duplicate key `{}`, first on line {}", key->text, first->second->place.line));
    }
  }
  std::vector<Node::Child> entries;
  entries.reserve(map.children.size());
  const auto merge = [&](const Node& from, Place place) {
    if (from.kind != Node::Kind::map) problems_.add(place, "`<<` takes a map or a list of maps");
    for (const Node::Child& entry : from.children) {
      if (entry.key != nullptr && keys.emplace(entry.key->text, entry.key).second) entries.push_back(entry);
    }
  };
  for (const auto& [key, value] : map.children) {
    if (!is_merge(key)) {
      if (keys.at(key->text) == key) entries.push_back({key, value});
    } else if (value->kind == Node::Kind::list) {
      for (const Node::Child& item : value->children) merge(*item.value, key->place);
    } else {
      merge(*value, key->place);
    }
  }
  map.children = std::move(entries);
}

std::string read_input_file(const fs::path& path) {
  std::string bytes = read_file(path, limits::kFileBytes + 1);
  if (bytes.size() > limits::kFileBytes)
    throw Error("{} is larger than {}", path.native(), format_bytes(limits::kFileBytes));
  return bytes;
}

void read_document(const fs::path& path, Document& document) {
  std::string bytes = read_input_file(path);
  // YAML lets a carriage return alone end a line, and yaml-cpp does not.
  if (bytes.find('\n') == std::string::npos) std::ranges::replace(bytes, '\r', '\n');
  (path.extension() == ".json" ? parse_json : parse_yaml)(bytes, document);
  if (document.root() == nullptr) throw InputError(document.at(1), "the file is empty");
}

}  // namespace ksweep
