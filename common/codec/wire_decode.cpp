#include <algorithm>

#include "common/base/limits.h"
#include "common/codec/stored_json.h"
#include "common/codec/wire_types.h"

namespace ksweep {
namespace {

[[noreturn]] void refuse_newer() { throw Error("a message has a value that only a newer ksweep knows"); }

Language language_numbered(std::uint16_t number) {
  for (const Language language : all_languages()) {
    if (traits_of(language).number == number) return language;
  }
  refuse_newer();
}

void read_bytes(capnp::Data::Reader data, Digest& digest) {
  if (data.size() != 0 && data.size() != digest.bytes.size()) throw Error("a hash has {} bytes", data.size());
  std::copy(data.begin(), data.end(), digest.bytes.begin());
}

void read_bytes(capnp::Data::Reader data, std::string& bytes) { bytes.assign(data.asChars().begin(), data.size()); }
void read_bytes(capnp::Text::Reader text, std::string& chars) { chars.assign(text.begin(), text.size()); }
void read_bytes(capnp::Text::Reader text, Target& target) { target = Target({text.begin(), text.size()}); }

#define STORED(Type, ...) \
  template <class Reader> \
  void read_fields(Reader reader, Type& record);
#define MESSAGE STORED
#define UNION STORED
#define OLD_STORED STORED
#define OLD_MESSAGE STORED
#include "common/codec/stored_fields.def"

void read_fields(schema::Need::Reader reader, Need& need) {
  StoredNeed stored;
  read_fields(reader, stored);
  need = need_from(std::move(stored));
}

void read_fields(schema::Value::Reader reader, Value& value);

template <class Reader, class T>
void read_value(Reader reader, T& value) {
  if constexpr (std::is_same_v<T, Language>) {
    value = language_numbered(reader);
  } else if constexpr (std::is_enum_v<T>) {
    if (static_cast<std::size_t>(reader) >= names_in<T>().size()) refuse_newer();
    value = static_cast<T>(reader);
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = reader;
  } else if constexpr (kIsScalar<T>) {
    read_bytes(reader, value);
  } else if constexpr (kIs<T, std::vector>) {
    if (reader.size() == 0) return;
    // A list of bytes would pass for a list of structs, and each byte would cost a whole struct's memory.
    if (!kIsScalar<typename T::value_type> &&
        capnp::AnyList::Reader(reader).getElementSize() != capnp::ElementSize::INLINE_COMPOSITE)
      throw Error("a message is damaged: a list has no structs");
    T(reader.size()).swap(value);
    for (unsigned i = 0; i < reader.size(); ++i) read_value(reader[i], value[i]);
  } else if constexpr (kIs<T, std::optional>) {
    if constexpr (kIsBoxed<typename T::value_type>) {
      read_value(reader.getValue(), value.emplace());
    } else {
      read_value(reader, value.emplace());
    }
  } else {
    read_fields(reader, value);
    if constexpr (!std::is_void_v<OldFieldsOf<T>>) {
      if constexpr (requires { value.steps; }) {
        if (!value.steps.empty()) return;  // the old formats had no steps
      }
      OldFieldsOf<T> old;
      read_fields(reader, old);
      upgrade(value, std::move(old));
    }
  }
}

void read_fields(schema::Value::Reader reader, Value& value) {
  switch (reader.which()) {
    case schema::Value::NONE: return;
    case schema::Value::FLAG: return read_value(reader.getFlag(), value.emplace<bool>());
    case schema::Value::INTEGER: return read_value(reader.getInteger(), value.emplace<std::int64_t>());
    case schema::Value::REAL: return read_value(reader.getReal(), value.emplace<double>());
    case schema::Value::TEXT: return read_value(reader.getText(), value.emplace<std::string>());
    case schema::Value::DTYPE: return read_value(reader.getDtype(), value.emplace<DType>());
  }
  refuse_newer();
}

#define WIRE(member, Accessor)                                                     \
  if constexpr (kIs<decltype(record.member), std::optional>) {                     \
    if (reader.has##Accessor()) read_value(reader.get##Accessor(), record.member); \
  } else {                                                                         \
    read_value(reader.get##Accessor(), record.member);                             \
  }
#define FIELD(member, Accessor, key) WIRE(member, Accessor)
#define SPARSE FIELD
#define MEMBER(Type, Accessor) \
  if (reader.is##Accessor()) return read_value(reader.get##Accessor(), record.emplace<Type>());
#define STORED(Type, ...)                         \
  template <class Reader>                         \
  void read_fields(Reader reader, Type& record) { \
    __VA_ARGS__                                   \
  }
#define MESSAGE STORED
#define UNION(Type, ...) STORED(Type, __VA_ARGS__ refuse_newer();)
#define OLD_STORED STORED
#define OLD_MESSAGE STORED
#include "common/codec/stored_fields.def"

template <class Schema, class T>
T decode_as(std::string_view bytes) {
  // Enough for a FreeForm, which is two levels for each of an input file's.
  constexpr int kDeepest = 2 * limits::kNesting + 32;
  if (bytes.empty() || bytes.size() % sizeof(capnp::word) != 0) throw Error("a message is cut short");
  // The copy aligns it. The traversal limit keeps the work in proportion to the size, whatever the pointers claim.
  auto words = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));
  std::memcpy(words.asChars().begin(), bytes.data(), bytes.size());
  try {
    capnp::FlatArrayMessageReader message(words, {2 * words.size() + 64, kDeepest});
    T value;
    read_value(message.getRoot<Schema>(), value);
    return value;
  } catch (const kj::Exception& exception) {
    throw Error("a message is damaged: {}", exception.getDescription().cStr());
  }
}

}  // namespace

#define KSWEEP_DECODE(Type)                      \
  template <>                                    \
  Type decode(std::string_view bytes) {          \
    return decode_as<schema::Type, Type>(bytes); \
  }
KSWEEP_WIRE_ROOTS(KSWEEP_DECODE)
#undef KSWEEP_DECODE

}  // namespace ksweep
