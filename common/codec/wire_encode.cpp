#include "common/codec/stored_json.h"
#include "common/codec/wire_types.h"

namespace ksweep {
namespace {

// Becomes text or bytes, whichever the schema has.
struct Chars {
  const std::string& text;
  operator capnp::Text::Reader() const { return {text.c_str(), text.size()}; }
  operator capnp::Data::Reader() const { return kj::arrayPtr(text.data(), text.size()).asBytes(); }
};

// Becomes the schema's enumerant of the same number.
struct Enumerant {
  std::uint16_t number;
  template <class Enum>
  operator Enum() const {
    return static_cast<Enum>(number);
  }
};

template <class T>
auto to_wire(const T& value) {
  if constexpr (std::is_same_v<T, Language>) {
    return traits_of(value).number;
  } else if constexpr (std::is_enum_v<T>) {
    return Enumerant{static_cast<std::uint16_t>(value)};
  } else if constexpr (std::is_same_v<T, std::string>) {
    return Chars{value};
  } else if constexpr (std::is_same_v<T, Target>) {
    return Chars{value.text()};
  } else if constexpr (std::is_same_v<T, Digest>) {
    return capnp::Data::Reader(value.bytes.data(), value.bytes.size());
  } else {
    return value;
  }
}

#define STORED(Type, ...)  \
  template <class Builder> \
  void write_struct(Builder builder, const Type& record);
#define MESSAGE STORED
#define UNION STORED
#define OLD_STORED(...)
#define OLD_MESSAGE(...)
#include "common/codec/stored_fields.def"

void write_struct(schema::Need::Builder builder, const Need& need) { write_struct(builder, stored_form(need)); }

void write_struct(schema::Value::Builder builder, const Value& value) {
  std::visit(Overloaded{[&](std::monostate) { builder.setNone(); }, [&](bool flag) { builder.setFlag(flag); },
                        [&](std::int64_t integer) { builder.setInteger(integer); },
                        [&](double real) { builder.setReal(real); },
                        [&](const std::string& text) { builder.setText(to_wire(text)); },
                        [&](DType dtype) { builder.setDtype(to_wire(dtype)); }},
             value);
}

template <class ListBuilder, class T>
void write_list(ListBuilder list, const std::vector<T>& items) {
  for (unsigned i = 0; i < items.size(); ++i) {
    if constexpr (kIsScalar<T>) {
      list.set(i, to_wire(items[i]));
    } else {
      write_struct(list[i], items[i]);
    }
  }
}

template <class Builder, class T>
void write_present(Builder builder, const T& value) {
  if constexpr (kIsScalar<T>) {
    builder.setValue(to_wire(value));
  } else if constexpr (kIsBoxed<T>) {
    write_list(builder.initValue(value.size()), value);
  } else {
    write_struct(builder, value);
  }
}

// Makes a member's type depend on the builder's, so that the branches of WIRE that do not fit it are not compiled.
template <class Builder, class T>
const T& for_builder(const Builder& /*builder*/, const T& value) {
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it is given only members of a record
}

#define WIRE(member, Accessor)                                                   \
  if constexpr (const auto& value = for_builder(builder, record.member);         \
                std::is_same_v<decltype(record.member), Digest>) {               \
    if (value) builder.set##Accessor(to_wire(value));                            \
  } else if constexpr (kIsScalar<decltype(record.member)>) {                     \
    builder.set##Accessor(to_wire(value));                                       \
  } else if constexpr (kIs<decltype(record.member), std::vector>) {              \
    if (!value.empty()) write_list(builder.init##Accessor(value.size()), value); \
  } else if constexpr (kIs<decltype(record.member), std::optional>) {            \
    if (value) write_present(builder.init##Accessor(), *value);                  \
  } else {                                                                       \
    write_struct(builder.init##Accessor(), value);                               \
  }
#define FIELD(member, Accessor, key) WIRE(member, Accessor)
#define SPARSE FIELD
#define MEMBER(Type, Accessor) \
  if (const auto* member = std::get_if<Type>(&record)) write_struct(builder.init##Accessor(), *member);
#define STORED(Type, ...)                                  \
  template <class Builder>                                 \
  void write_struct(Builder builder, const Type& record) { \
    __VA_ARGS__                                            \
  }
#define MESSAGE STORED
#define UNION STORED
#define OLD_STORED(...)
#define OLD_MESSAGE(...)
#include "common/codec/stored_fields.def"

// A pointer into another segment is slow to follow, so the first is large. A builder zeroes only what it has used.
kj::ArrayPtr<capnp::word> first_segment() {
  constexpr std::size_t kWords = 1 << 16;
  thread_local std::vector<std::uint64_t> zeros(kWords);
  return {reinterpret_cast<capnp::word*>(zeros.data()), kWords};
}

template <class Schema, class T>
std::string encode_as(const T& value) {
  capnp::MallocMessageBuilder message(first_segment());
  write_struct(message.initRoot<Schema>(), value);
  std::string bytes(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word), '\0');
  kj::ArrayOutputStream stream(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
  capnp::writeMessage(stream, message);
  return bytes;
}

}  // namespace

#define KSWEEP_ENCODE(Type)                \
  template <>                              \
  std::string encode(const Type& value) {  \
    return encode_as<schema::Type>(value); \
  }
KSWEEP_WIRE_ROOTS(KSWEEP_ENCODE)
#undef KSWEEP_ENCODE

}  // namespace ksweep
