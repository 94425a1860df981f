// Describes how a plain struct looks in JSON, so that one list of its keys serves writing, reading and hashing.
// Numbers that JSON lacks are the strings "nan", "inf" and "-inf".
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "common/base/digest.h"
#include "common/base/templates.h"

namespace ksweep {

// A parsed document. Only files that read or write JSON of no fixed form need its definition, in json.h.
using Json = nlohmann::json;

// Receives a document piece by piece.
class JsonOut {
 public:
  virtual ~JsonOut() = default;
  virtual void null() = 0;
  virtual void flag(bool value) = 0;
  virtual void integer(std::int64_t value) = 0;
  virtual void natural(std::uint64_t value) = 0;
  virtual void real(double finite_value) = 0;
  virtual void text(std::string_view value) = 0;
  virtual void open_list(std::size_t size) = 0;
  // The size is known only if `wants_sorted_keys`.
  virtual void open_map(std::size_t size) = 0;
  virtual void key(std::string_view name) = 0;
  virtual void close() = 0;

  bool wants_sorted_keys = false;
};

// The JSON form of one C++ type. Each `value` points to an object of that type.
class JsonType {
 public:
  virtual ~JsonType() = default;
  virtual void write(const void* value, JsonOut& out) const = 0;
  // Throws Error where the JSON has another form.
  virtual void read(const Json& json, void* value) const = 0;
  // Gives it the value that Cap'n Proto reads for a field that is missing: zero, empty, or the first enumerator.
  virtual void clear(void* value) const = 0;
  virtual bool is_empty(const void* /*value*/) const { return false; }
  // For a struct, or an optional one: writes its keys into the map that is open.
  virtual void write_members(const void* value, JsonOut& out) const;
};

using JsonTypeRef = const JsonType& (*)();

// A type T has a JSON form if there is a function `const JsonType& json_type(Of<T>)`.
template <class T>
struct Of {};

template <class T>
const JsonType& json_type_of() {
  return json_type(Of<T>{});
}

enum class Presence : std::uint8_t {
  always,         // it is always written; if a file lacks it, it is read as empty
  required,       // it is always written, and a file must have it
  null_if_empty,  // null stands for an empty value
  omit_if_empty,  // it is left out if it is empty, zero or false
  flattened,      // an optional struct whose keys stand among its parent's; it is present if a file has `key`
};

struct JsonField {
  std::string_view key;
  void* (*member_of)(void* record);
  JsonTypeRef type;
  Presence presence = Presence::always;
};

// `complete` is called after reading, with the map and the record.
const JsonType& make_record_type(std::initializer_list<JsonField> fields,
                                 void (*complete)(const Json& json, void* record) = nullptr);

// The parts of a JsonField for a member of the struct `Self`.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KSWEEP_ACCESSOR(member) [](void* record) -> void* { return &static_cast<Self*>(record)->member; }
#define KSWEEP_KEY(key, member, presence) \
  JsonField { key, KSWEEP_ACCESSOR(member), json_type_of<decltype(Self::member)>, Presence::presence }
// With another JSON form than the member's type has.
#define KSWEEP_KEY_AS(key, member, presence, ...) \
  JsonField { key, KSWEEP_ACCESSOR(member), __VA_ARGS__, Presence::presence }
// For messages between the processes of one build, whose keys need not be stable.
#define KSWEEP_MEMBER(member) KSWEEP_KEY(#member, member, always)

// Defines json_type() for a struct, from its fields.
#define KSWEEP_JSON(Type, ...)                                     \
  const JsonType& json_type(Of<Type>) {                            \
    using Self = Type;                                             \
    static const JsonType& type = make_record_type({__VA_ARGS__}); \
    return type;                                                   \
  }

const JsonType& json_type(Of<bool>);
const JsonType& json_type(Of<std::int32_t>);
const JsonType& json_type(Of<std::uint32_t>);
const JsonType& json_type(Of<std::int64_t>);
const JsonType& json_type(Of<std::uint64_t>);
const JsonType& json_type(Of<double>);
const JsonType& json_type(Of<std::string>);
const JsonType& json_type(Of<Digest>);

const JsonType& make_enum_type(std::string_view names);

template <class Enum>
  requires std::is_enum_v<Enum>
const JsonType& json_type(Of<Enum> /*type*/) {
  static_assert(sizeof(Enum) == 1);
  static const JsonType& type = make_enum_type(enumerator_list(Enum{}));
  return type;
}

// How to reach the items of a std::vector, or the value of a std::optional as if it were a list of at most one.
struct ItemAccess {
  std::size_t item_bytes;
  std::size_t (*size)(const void* container);
  void* (*first)(void* container);
  void (*reset)(void* container, std::size_t size);
};

template <class Container>
constexpr ItemAccess item_access() {
  using Item = Container::value_type;
  if constexpr (kIs<Container, std::optional>) {
    return {sizeof(Item),
            [](const void* self) -> std::size_t { return static_cast<const Container*>(self)->has_value(); },
            [](void* self) -> void* { return &**static_cast<Container*>(self); },
            [](void* self, std::size_t size) {
              static_cast<Container*>(self)->reset();
              if (size > 0) static_cast<Container*>(self)->emplace();
            }};
  } else {
    return {sizeof(Item), [](const void* self) { return static_cast<const Container*>(self)->size(); },
            [](void* self) -> void* { return static_cast<Container*>(self)->data(); },
            [](void* self, std::size_t size) { Container(size).swap(*static_cast<Container*>(self)); }};
  }
}

const JsonType& make_list_type(ItemAccess access, JsonTypeRef item);
const JsonType& make_optional_type(ItemAccess access, JsonTypeRef item);
// A vector as a map. `key` is the member of each item that names it, and `value` is what stands under that name.
const JsonType& make_map_type(ItemAccess access, JsonField key, JsonField value);

template <class T>
const JsonType& json_type(Of<std::vector<T>> /*type*/) {
  static const JsonType& type = make_list_type(item_access<std::vector<T>>(), json_type_of<T>);
  return type;
}

template <class T, JsonTypeRef Item = json_type_of<T>>
const JsonType& optional_json_type() {
  static const JsonType& type = make_optional_type(item_access<std::optional<T>>(), Item);
  return type;
}

template <class T>
const JsonType& json_type(Of<std::optional<T>> /*type*/) {
  return optional_json_type<T>();
}

// Defines a function `name` with the form of a vector of `Item` as a map, from its member `key` to the field `value`.
#define KSWEEP_JSON_MAP(name, Item, key, ...)                                                        \
  const JsonType& name() {                                                                           \
    using Self = Item;                                                                               \
    static const JsonType& type =                                                                    \
        make_map_type(item_access<std::vector<Item>>(), KSWEEP_KEY("", key, required), __VA_ARGS__); \
    return type;                                                                                     \
  }
// As that `value`: the item itself.
#define KSWEEP_WHOLE_ITEM                                       \
  JsonField {                                                   \
    "", [](void* record) { return record; }, json_type_of<Self> \
  }

// The first `indented` levels of nesting have each entry on a line of its own. The text is for use at `level`.
struct JsonLayout {
  int indented = 0;
  int level = 0;
};
constexpr JsonLayout kIndentAll{.indented = 1000};

// Text that is not UTF-8 gets replacement characters.
void append_json(std::string& text, const void* value, const JsonType& type, JsonLayout layout = {});
// Throws Error unless the text is JSON of the type's form.
void read_json_text(std::string_view text, void* value, const JsonType& type);

template <class T>
std::string json_text(const T& value, JsonLayout layout = {}) {
  std::string text;
  append_json(text, &value, json_type_of<T>(), layout);
  return text;
}

template <class T>
T from_json(const Json& json) {
  T value{};
  json_type_of<T>().read(json, &value);
  return value;
}

template <class T>
T from_json_text(std::string_view text) {
  T value{};
  read_json_text(text, &value, json_type_of<T>());
  return value;
}

// A type that has the JSON form of another, to which it converts.
template <class T, class Stored, Stored (*ToStored)(const T&), T (*FromStored)(Stored)>
class ConvertedJsonType final : public JsonType {
 public:
  void write(const void* value, JsonOut& out) const override {
    const Stored stored = ToStored(*static_cast<const T*>(value));
    json_type_of<Stored>().write(&stored, out);
  }
  void read(const Json& json, void* value) const override {
    *static_cast<T*>(value) = FromStored(from_json<Stored>(json));
  }
  void clear(void* value) const override { *static_cast<T*>(value) = T{}; }
};

}  // namespace ksweep
