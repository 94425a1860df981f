// Typed reading of a document's nodes. The functions throw InputError where a node is something else.
#pragma once

#include "common/input/document.h"
#include "common/model/value.h"

namespace ksweep {

const std::string& text_of(const Node& node);
// Text that is fit to name something in a report.
const std::string& name_in(const Node& node);
const std::string& identifier_in(const Node& node);
// Identifiers with dots between them.
const std::string& dotted_name_in(const Node& node);
bool flag_in(const Node& node);
double number_in(const Node& node, double least, double most);
std::int64_t integer_in(const Node& node, std::int64_t least, std::int64_t most);
// By YAML 1.2's rules: null, true, false, a number, or else text.
Value literal_in(const Node& node);
// A single value counts as a list of one.
std::vector<const Node*> items_of(const Node& node);
// Null counts as an empty map.
const std::vector<Node::Child>& entries_of(const Node& node);
// The position of its text among the choices.
std::size_t choice_in(const Node& node, std::span<const std::string_view> choices);

template <class Enum>
Enum enum_in(const Node& node) {
  return static_cast<Enum>(choice_in(node, names_in<Enum>()));
}

// A map with a fixed set of keys. An unknown one is reported, and read as the key that it resembles, so that one
// misspelling is one mistake. Keys that start with `x-` are free, to hold anchors.
class Fields {
 public:
  Fields(const Node& map, std::string_view what, std::initializer_list<std::string_view> keys, Problems& problems);

  // Null if the key is absent.
  const Node* find(std::string_view key) const;
  bool has(std::string_view key) const { return find(key) != nullptr && find(key)->kind != Node::Kind::null; }

  // Calls read(node) if the key has a value, and lists what that throws.
  template <class Read>
  void read(std::string_view key, Read read) {
    if (has(key)) attempt(key, read);
  }

  template <class Read>
  void require(std::string_view key, Read read) {
    if (has(key)) return attempt(key, read);
    refuse(map_, fmt::format("{} needs `{}`", what_, key));
  }

  void refuse(const Node& node, std::string_view cause) {
    sound_ = false;
    problems_.add(node.place, cause);
  }

  // Whether all that was read so far could be.
  bool sound() const { return sound_; }

 private:
  template <class Read>
  void attempt(std::string_view key, Read read) {
    const Node& node = *find(key);
    sound_ &= problems_.attempt(node.place, [&] {
      try {
        read(node);
      } catch (const InputError& error) {
        throw InputError(error.place(), "{}: {}", key, error.what());
      }
    });
  }

  const Node& map_;
  std::string_view what_;
  Problems& problems_;
  std::vector<std::pair<std::string_view, const Node*>> values_;
  bool sound_ = true;
};

}  // namespace ksweep
