// A record's fields match the schema's by position, and the match of their names is checked on first use. A
// std::variant is a struct that is one unnamed union. An absent std::optional is a null pointer, so one that holds no
// record is boxed in a struct of one field.
#include "common/wire.h"

#include <capnp/common.h>
#include <kj/string.h>

#if CAPNP_VERSION < 10000
// Its headers count on the compiler to reverse a member `==`, which newer ones no longer do beside a member `!=`.
namespace kj {
inline bool operator==(const char* a, const StringPtr& b) { return b.operator==(a); }
}  // namespace kj
#endif

#include <capnp/dynamic.h>
#include <capnp/message.h>
#include <capnp/serialize.h>

#include <algorithm>
#include <cctype>

#include "common/error.h"
#include "common/protocol.h"
#include "common/records.h"
#include "schemas/ksweep.capnp.h"

namespace ksweep {
namespace {

using capnp::DynamicList;
using capnp::DynamicStruct;
using capnp::DynamicValue;

std::string folded(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (c != '_') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

template <class Members>
bool check_names(const std::vector<std::string_view>& names, Members members) {
  for (unsigned i = 0; i < std::max<std::size_t>(names.size(), members.size()); ++i) {
    if (i >= names.size() || i >= members.size() ||
        folded(names[i]) != folded(members[i].getProto().getName().cStr())) {
      throw std::logic_error(
          fmt::format("ksweep.capnp differs at member {} of the type that starts with `{}`", i, names[0]));
    }
  }
  return true;
}

template <class T, class Members>
Members checked(Members members) {
  [[maybe_unused]] static const bool once = check_names(names_in<T>(), members);
  return members;
}

// Where a value is written: a field of a struct, or an item of a list.
struct FieldSlot {
  DynamicStruct::Builder parent;
  capnp::StructSchema::Field field;
  capnp::Type type() const { return field.getType(); }
  void set(const DynamicValue::Reader& value) { parent.set(field, value); }
  DynamicStruct::Builder make_struct() { return parent.init(field).as<DynamicStruct>(); }
  DynamicList::Builder make_list(unsigned size) { return parent.init(field, size).as<DynamicList>(); }
};

struct ItemSlot {
  DynamicList::Builder parent;
  unsigned index;
  capnp::Type type() const { return parent.getSchema().getElementType(); }
  void set(const DynamicValue::Reader& value) { parent.set(index, value); }
  DynamicStruct::Builder make_struct() { return parent[index].as<DynamicStruct>(); }
};

capnp::Data::Reader as_data(std::string_view bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}

template <class T>
void write_struct(DynamicStruct::Builder builder, const T& value);

template <class Slot, class T>
void write(Slot slot, const T& value) {
  if constexpr (Record<T> || kIs<T, std::variant>) {
    write_struct(slot.make_struct(), value);
  } else if constexpr (kIs<T, std::optional>) {
    if (value) write_struct(slot.make_struct(), *value);
  } else if constexpr (kIs<T, std::vector>) {
    if (value.empty()) return;
    const DynamicList::Builder list = slot.make_list(value.size());
    for (unsigned i = 0; i < value.size(); ++i) write(ItemSlot{list, i}, value[i]);
  } else if constexpr (std::is_same_v<T, Digest>) {
    if (value) slot.set(as_data(value.view()));
  } else if constexpr (std::is_same_v<T, std::string>) {
    slot.set(slot.type().isData() ? DynamicValue::Reader(as_data(value))
                                  : DynamicValue::Reader(capnp::Text::Reader(value.c_str(), value.size())));
  } else if constexpr (std::is_enum_v<T>) {
    slot.set(capnp::DynamicEnum(checked<T>(slot.type().asEnum().getEnumerants())[static_cast<unsigned>(value)]));
  } else if constexpr (std::is_same_v<T, std::monostate>) {
    slot.set(capnp::VOID);
  } else {
    slot.set(value);
  }
}

template <class T>
void write_struct(DynamicStruct::Builder builder, const T& value) {
  const auto fields = builder.getSchema().getFields();
  if constexpr (Record<T>) {
    checked<T>(fields);
    for_each_field(value, [&](unsigned i, const auto& field) { write(FieldSlot{builder, fields[i]}, field); });
  } else if constexpr (kIs<T, std::variant>) {
    std::visit([&](const auto& member) { write(FieldSlot{builder, fields[value.index()]}, member); }, value);
  } else {
    write(FieldSlot{builder, fields[0]}, value);
  }
}

template <class T>
void read_struct(const DynamicStruct::Reader& reader, T& value);

template <class T>
void read(const DynamicValue::Reader& reader, T& value) {
  if constexpr (Record<T> || kIs<T, std::variant>) {
    read_struct(reader.as<DynamicStruct>(), value);
  } else if constexpr (kIs<T, std::optional>) {
    read_struct(reader.as<DynamicStruct>(), value.emplace());
  } else if constexpr (kIs<T, std::vector>) {
    const auto list = reader.as<DynamicList>();
    value.resize(list.size());
    for (unsigned i = 0; i < list.size(); ++i) read(list[i], value[i]);
  } else if constexpr (std::is_same_v<T, Digest>) {
    const auto data = reader.as<capnp::Data>();
    if (data.size() != 0 && data.size() != value.bytes.size()) throw Error("a hash has {} bytes", data.size());
    std::copy(data.begin(), data.end(), value.bytes.begin());
  } else if constexpr (std::is_same_v<T, std::string>) {
    const auto data = reader.as<capnp::Data>().asChars();
    value.assign(data.begin(), data.size());
  } else if constexpr (std::is_enum_v<T>) {
    const unsigned number = reader.as<capnp::DynamicEnum>().getRaw();
    if (number >= names_in<T>().size()) throw Error("a message has a value that only a newer ksweep knows");
    value = static_cast<T>(number);
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    value = reader.as<T>();
  }
}

template <class T, std::size_t... Index>
void read_member(const DynamicValue::Reader& reader, unsigned index, T& value, std::index_sequence<Index...> /*all*/) {
  ((index == Index ? read(reader, value.template emplace<Index>()) : void()), ...);
}

template <class T>
void read_struct(const DynamicStruct::Reader& reader, T& value) {
  const auto fields = reader.getSchema().getFields();
  if constexpr (Record<T>) {
    checked<T>(fields);
    for_each_field(value, [&](unsigned i, auto& field) {
      if (reader.has(fields[i])) read(reader.get(fields[i]), field);
    });
  } else if constexpr (kIs<T, std::variant>) {
    KJ_IF_MAYBE (field, reader.which()) {
      read_member(reader.get(*field), field->getIndex(), value, std::make_index_sequence<std::variant_size_v<T>>());
    } else {
      throw Error("a message is of a kind that only a newer ksweep knows");
    }
  } else {
    read(reader.get(fields[0]), value);
  }
}

template <class T>
capnp::StructSchema schema_of();

}  // namespace

template <class T>
std::string encode(const T& value) {
  capnp::MallocMessageBuilder message(256);
  write_struct(message.initRoot<DynamicStruct>(schema_of<T>()), value);
  std::string bytes(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word), '\0');
  kj::ArrayOutputStream stream(kj::arrayPtr(reinterpret_cast<kj::byte*>(bytes.data()), bytes.size()));
  capnp::writeMessage(stream, message);
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  if (bytes.empty() || bytes.size() % sizeof(capnp::word) != 0) throw Error("a message is cut short");
  // The copy aligns it. The traversal limit keeps the work in proportion to the size, whatever the pointers claim.
  auto words = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));
  std::ranges::copy(bytes, words.asChars().begin());
  try {
    capnp::FlatArrayMessageReader message(words, {.traversalLimitInWords = 2 * words.size() + 64});
    T value;
    read_struct(message.getRoot<DynamicStruct>(schema_of<T>()), value);
    return value;
  } catch (const kj::Exception& exception) {
    throw Error("a message is damaged: {}", exception.getDescription().cStr());
  }
}

#define KSWEEP_ROOT(Type)                         \
  namespace {                                     \
  template <>                                     \
  capnp::StructSchema schema_of<Type>() {         \
    return capnp::Schema::from<schema::Type>();   \
  }                                               \
  }                                               \
  template std::string encode<Type>(const Type&); \
  template Type decode<Type>(std::string_view);

KSWEEP_ROOT(Capability)
KSWEEP_ROOT(CaseBatch)
KSWEEP_ROOT(CaseRecord)
KSWEEP_ROOT(Envelope)
KSWEEP_ROOT(Host)
KSWEEP_ROOT(Job)
KSWEEP_ROOT(Manifest)
KSWEEP_ROOT(Memo)
KSWEEP_ROOT(Outcome)
KSWEEP_ROOT(Plan)
KSWEEP_ROOT(Preamble)
KSWEEP_ROOT(Terms)

}  // namespace ksweep
