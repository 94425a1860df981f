#include "common/codec/json_type.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/enum_names.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/codec/json.h"

namespace ksweep {
namespace {

// Its message lacks a subject, which the struct that has the value adds.
class WrongForm : public Error {
 public:
  using Error::Error;
};

// Types are made once and last for the whole process, since threads may use them while it exits.
template <class Type, class... Args>
const JsonType& make_lasting(Args&&... args) {
  return *new Type(std::forward<Args>(args)...);
}

template <class T>
class PlainType final : public JsonType {
 public:
  void write(const void* value, JsonOut& out) const override { write_plain(*static_cast<const T*>(value), out); }
  void read(const Json& json, void* value) const override { *static_cast<T*>(value) = read_plain(json); }
  void clear(void* value) const override { *static_cast<T*>(value) = T{}; }
  bool is_empty(const void* value) const override { return *static_cast<const T*>(value) == T{}; }

 private:
  static void write_plain(const T& value, JsonOut& out) {
    if constexpr (std::is_same_v<T, bool>) {
      out.flag(value);
    } else if constexpr (std::is_same_v<T, double>) {
      std::isfinite(value) ? out.real(value) : out.text(std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    } else if constexpr (std::is_integral_v<T>) {
      std::is_signed_v<T> ? out.integer(value) : out.natural(value);
    } else if constexpr (std::is_same_v<T, Digest>) {
      value ? out.text(value.hex()) : out.null();
    } else {
      out.text(value);
    }
  }

  static T read_plain(const Json& json) {
    if constexpr (std::is_same_v<T, bool>) {
      expect_json(json.is_boolean(), json, "true or false");
    } else if constexpr (std::is_same_v<T, double>) {
      for (const auto& [word, number] : {std::pair("nan", double{NAN}), {"inf", HUGE_VAL}, {"-inf", -HUGE_VAL}}) {
        if (json.is_string() && json.get_ref<const std::string&>() == word) return number;
      }
      expect_json(json.is_number(), json, "a number");
    } else if constexpr (std::is_integral_v<T>) {
      expect_json(json.is_number(), json, "a number");
      const double number = json;
      expect_json(number == std::floor(number) && number >= static_cast<double>(std::numeric_limits<T>::min()) &&
                      number <= static_cast<double>(std::numeric_limits<T>::max()),
                  json, "a whole number in its range");
    } else {
      if (std::is_same_v<T, Digest> && json.is_null()) return {};
      expect_json(json.is_string(), json, "a string");
    }
    if constexpr (std::is_same_v<T, Digest>) {
      const auto digest = Digest::from_hex(json.get_ref<const std::string&>());
      expect_json(digest.has_value(), json, "a SHA-256");
      return *digest;
    } else {
      return json.get<T>();
    }
  }
};

class EnumType final : public JsonType {
 public:
  explicit EnumType(std::string_view names) : names_(split_names(names)) {}
  void write(const void* value, JsonOut& out) const override {
    out.text(names_.at(*static_cast<const std::uint8_t*>(value)));
  }
  void read(const Json& json, void* value) const override {
    expect_json(json.is_string(), json, "a string");
    const auto found = std::ranges::find(names_, json.get_ref<const std::string&>());
    expect_json(found != names_.end(), json, "a known value");
    *static_cast<std::uint8_t*>(value) = found - names_.begin();
  }
  void clear(void* value) const override { *static_cast<std::uint8_t*>(value) = 0; }

 private:
  std::vector<std::string_view> names_;
};

class ContainerType : public JsonType {
 public:
  explicit ContainerType(ItemAccess access) : access_(access) {}
  void clear(void* value) const final { access_.reset(value, 0); }
  bool is_empty(const void* value) const final { return size(value) == 0; }

 protected:
  std::size_t size(const void* value) const { return access_.size(value); }
  void reset(void* value, std::size_t size) const { access_.reset(value, size); }
  void* item(const void* value, std::size_t i) const {
    return static_cast<char*>(access_.first(const_cast<void*>(value))) + i * access_.item_bytes;
  }

 private:
  ItemAccess access_;
};

class ListType final : public ContainerType {
 public:
  ListType(ItemAccess access, JsonTypeRef item) : ContainerType(access), item_(item) {}
  void write(const void* value, JsonOut& out) const override {
    const std::size_t count = size(value);
    out.open_list(count);
    for (std::size_t i = 0; i < count; ++i) item_().write(item(value, i), out);
    out.close();
  }
  void read(const Json& json, void* value) const override {
    expect_json(json.is_array(), json, "a list");
    reset(value, json.size());
    for (std::size_t i = 0; i < json.size(); ++i) item_().read(json[i], item(value, i));
  }

 private:
  JsonTypeRef item_;
};

class OptionalType final : public ContainerType {
 public:
  OptionalType(ItemAccess access, JsonTypeRef item) : ContainerType(access), item_(item) {}
  void write(const void* value, JsonOut& out) const override {
    is_empty(value) ? out.null() : item_().write(item(value, 0), out);
  }
  void write_members(const void* value, JsonOut& out) const override {
    if (!is_empty(value)) item_().write_members(item(value, 0), out);
  }
  void read(const Json& json, void* value) const override {
    reset(value, json.is_null() ? 0 : 1);
    if (!json.is_null()) item_().read(json, item(value, 0));
  }

 private:
  JsonTypeRef item_;
};

class MapType final : public ContainerType {
 public:
  MapType(ItemAccess access, JsonField key, JsonField value) : ContainerType(access), key_(key), value_(value) {}

  void write(const void* value, JsonOut& out) const override {
    std::vector<std::pair<std::string, void*>> entries(size(value));
    for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = {key_of_item(item(value, i)), item(value, i)};
    if (out.wants_sorted_keys) std::ranges::sort(entries);
    out.open_map(entries.size());
    for (const auto& [key, entry] : entries) {
      out.key(key);
      value_.type().write(value_.member_of(entry), out);
    }
    out.close();
  }

  void read(const Json& json, void* value) const override {
    expect_json(json.is_object(), json, "a map");
    reset(value, json.size());
    for (std::size_t i = 0; const auto& [key, entry] : json.get_ref<const Json::object_t&>()) {
      value_.type().read(entry, value_.member_of(item(value, i)));
      key_.type().read(Json(key), key_.member_of(item(value, i++)));
    }
  }

 private:
  // A key that is not a string is a hash or an enumerator's name, and so needs no escapes.
  std::string key_of_item(void* entry) const {
    if (key_.type == json_type_of<std::string>) return *static_cast<const std::string*>(key_.member_of(entry));
    std::string quoted;
    append_json(quoted, key_.member_of(entry), key_.type());
    return quoted.substr(1, quoted.size() - 2);
  }

  JsonField key_;
  JsonField value_;
};

class RecordType final : public JsonType {
 public:
  RecordType(std::initializer_list<JsonField> fields, void (*complete)(const Json&, void*))
      : fields_(fields), sorted_(fields), complete_(complete) {
    std::ranges::sort(sorted_, {}, &JsonField::key);
  }

  void write(const void* value, JsonOut& out) const override {
    const auto is_written = [&](const JsonField& field) {
      return field.presence != Presence::omit_if_empty ||
             !field.type().is_empty(field.member_of(const_cast<void*>(value)));
    };
    out.open_map(out.wants_sorted_keys ? std::ranges::count_if(fields_, is_written) : 0);
    write_members(value, out);
    out.close();
  }

  void write_members(const void* value, JsonOut& out) const override {
    for (const auto& [key, member_of, type_of, presence] : out.wants_sorted_keys ? sorted_ : fields_) {
      const JsonType& type = type_of();
      const void* member = member_of(const_cast<void*>(value));
      if (presence == Presence::flattened) {
        type.write_members(member, out);
        continue;
      }
      const bool is_special = presence >= Presence::null_if_empty && type.is_empty(member);
      if (is_special && presence == Presence::omit_if_empty) continue;
      out.key(key);
      is_special ? out.null() : type.write(member, out);
    }
  }

  void read(const Json& json, void* value) const override {
    expect_json(json.is_object(), json, "a map");
    for (const auto& [key, member_of, type_of, presence] : fields_) {
      const auto found = json.find(key);
      const bool is_missing = found == json.end() || (found->is_null() && presence != Presence::flattened);
      if (is_missing && presence == Presence::required) throw Error("`{}` is missing", key);
      try {
        is_missing ? type_of().clear(member_of(value))
                   : type_of().read(presence == Presence::flattened ? json : *found, member_of(value));
      } catch (const WrongForm& error) {
        throw Error("`{}` {}", key, error.what());
      }
    }
    if (complete_ != nullptr) complete_(json, value);
  }

  void clear(void* value) const override {
    for (const JsonField& field : fields_) field.type().clear(field.member_of(value));
  }

 private:
  std::vector<JsonField> fields_;
  std::vector<JsonField> sorted_;
  void (*complete_)(const Json&, void*);
};

}  // namespace

void expect_json(bool condition, const Json& found, std::string_view expected) {
  if (condition) return;
  throw WrongForm("must be {}, and is {}", expected,
                  found.is_structured() ? found.is_array() ? "a list" : "a map" : one_line(dump(found), 80));
}

void JsonType::write_members(const void* /*value*/, JsonOut& /*out*/) const {
  throw std::logic_error("only a struct can be flattened");
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define KSWEEP_PLAIN_TYPE(Type)                                    \
  const JsonType& json_type(Of<Type> /*type*/) {                   \
    static const JsonType& type = make_lasting<PlainType<Type>>(); \
    return type;                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
KSWEEP_PLAIN_TYPE(bool)
KSWEEP_PLAIN_TYPE(std::int32_t)
KSWEEP_PLAIN_TYPE(std::uint32_t)
KSWEEP_PLAIN_TYPE(std::int64_t)
KSWEEP_PLAIN_TYPE(std::uint64_t)
KSWEEP_PLAIN_TYPE(double)
KSWEEP_PLAIN_TYPE(std::string)
KSWEEP_PLAIN_TYPE(Digest)
#undef KSWEEP_PLAIN_TYPE

const JsonType& make_enum_type(std::string_view names) { return make_lasting<EnumType>(names); }

const JsonType& make_list_type(ItemAccess access, JsonTypeRef item) { return make_lasting<ListType>(access, item); }

const JsonType& make_optional_type(ItemAccess access, JsonTypeRef item) {
  return make_lasting<OptionalType>(access, item);
}

const JsonType& make_map_type(ItemAccess access, JsonField key, JsonField value) {
  return make_lasting<MapType>(access, key, value);
}

const JsonType& make_record_type(std::initializer_list<JsonField> fields, void (*complete)(const Json&, void*)) {
  return make_lasting<RecordType>(fields, complete);
}

}  // namespace ksweep
