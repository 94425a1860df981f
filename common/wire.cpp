// A record's fields match the schema's by position. A std::variant is a struct that is one unnamed union. An absent
// std::optional is a null pointer, so one that holds no record is boxed in a struct of one field. The schema is read
// once, when its names are checked and its offsets noted: looking them up for each value takes five times as long.
#include "common/wire.h"

#include <capnp/common.h>
#include <kj/string.h>

#if CAPNP_VERSION < 10000
// Its headers count on the compiler to reverse a member `==`, which newer ones no longer do beside a member `!=`.
namespace kj {
inline bool operator==(const char* a, const StringPtr& b) { return b.operator==(a); }
}  // namespace kj
#endif

#include <capnp/any.h>
#include <capnp/message.h>
#include <capnp/schema.h>
#include <capnp/serialize.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>

#include "common/error.h"
#include "common/protocol.h"
#include "common/records.h"
#include "schemas/ksweep.capnp.h"

namespace ksweep {
namespace {

using capnp::AnyPointer;
using capnp::AnyStruct;

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

std::string folded(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (c != '_') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

template <class Members>
void check_names(const std::vector<std::string_view>& names, Members members) {
  for (unsigned i = 0; i < std::max<std::size_t>(names.size(), members.size()); ++i) {
    if (i >= names.size() || i >= members.size() ||
        folded(names[i]) != folded(members[i].getProto().getName().cStr())) {
      throw std::logic_error(
          fmt::format("ksweep.capnp differs at member {} of the type that starts with `{}`", i, names[0]));
    }
  }
}

// Where the schema puts a value, and what is inside it. A list has the layout of its items.
struct Layout {
  std::uint32_t offset = 0;  // among the pointers, or in the data in units of its own size
  bool is_text = false;
  std::uint16_t data_words = 0;
  std::uint16_t pointers = 0;
  std::uint32_t tag_offset = 0;
  std::vector<Layout> fields;
};

template <class T>
constexpr bool kIsStruct = Record<T> || kIs<T, std::variant>;
template <class T>
constexpr bool kIsNumber = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <class T>
using OnWire = std::conditional_t<std::is_enum_v<T>, std::uint16_t, T>;

template <class T>
Layout struct_layout(capnp::StructSchema schema);

template <class T>
Layout layout_of(capnp::Type type) {
  if constexpr (kIsStruct<T>) {
    return struct_layout<T>(type.asStruct());
  } else if constexpr (kIs<T, std::optional>) {
    return struct_layout<typename T::value_type>(type.asStruct());
  } else if constexpr (kIs<T, std::vector>) {
    return layout_of<typename T::value_type>(type.asList().getElementType());
  } else if constexpr (std::is_enum_v<T>) {
    check_names(names_in<T>(), type.asEnum().getEnumerants());
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (type != capnp::Type::from<T>()) throw std::logic_error("ksweep.capnp has another type for a number");
  }
  return {.is_text = type.isText()};
}

template <class T>
Layout struct_layout(capnp::StructSchema schema) {
  const auto shape = schema.getProto().getStruct();
  Layout layout{0, false, shape.getDataWordCount(), shape.getPointerCount(), shape.getDiscriminantOffset()};
  const auto add = [&]<class Field>(const Field* /*kind*/) {
    const auto field = schema.getFields()[layout.fields.size()];
    layout.fields.emplace_back(layout_of<Field>(field.getType())).offset = field.getProto().getSlot().getOffset();
  };
  if constexpr (Record<T>) {
    check_names(names_in<T>(), schema.getFields());
    const T sample{};
    for_each_field(sample, [&](unsigned, const auto& field) { add(&field); });
  } else if constexpr (kIs<T, std::variant>) {
    [&]<class... Members>(const std::variant<Members...>*) {
      (add(static_cast<Members*>(nullptr)), ...);
    }(static_cast<T*>(nullptr));
  } else {
    add(static_cast<T*>(nullptr));
  }
  return layout;
}

capnp::Data::Reader as_data(std::string_view bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}

template <class T>
void write_struct(AnyStruct::Builder builder, const Layout& layout, const T& value);

template <class T>
void write_list(AnyPointer::Builder pointer, const Layout& layout, const std::vector<T>& items) {
  const auto count = static_cast<unsigned>(items.size());
  if constexpr (kIsStruct<T>) {
    auto list = pointer.initAsListOfAnyStruct(layout.data_words, layout.pointers, count);
    for (unsigned i = 0; i < count; ++i) write_struct(list[i], layout, items[i]);
  } else if constexpr (kIsNumber<T>) {
    auto list = pointer.initAs<capnp::List<OnWire<T>>>(count);
    for (unsigned i = 0; i < count; ++i) list.set(i, static_cast<OnWire<T>>(items[i]));
  } else if constexpr (std::is_same_v<T, Digest>) {
    auto list = pointer.initAs<capnp::List<capnp::Data>>(count);
    for (unsigned i = 0; i < count; ++i) list.set(i, as_data(items[i].view()));
  } else {
    auto list = pointer.initAs<capnp::List<capnp::Text>>(count);
    for (unsigned i = 0; i < count; ++i) list.set(i, {items[i].c_str(), items[i].size()});
  }
}

template <class T>
void write_pointer(AnyPointer::Builder pointer, const Layout& layout, const T& value) {
  if constexpr (kIsStruct<T>) {
    write_struct(pointer.initAsAnyStruct(layout.data_words, layout.pointers), layout, value);
  } else if constexpr (kIs<T, std::optional>) {
    if (value) write_struct(pointer.initAsAnyStruct(layout.data_words, layout.pointers), layout, *value);
  } else if constexpr (kIs<T, std::vector>) {
    if (!value.empty()) write_list(pointer, layout, value);
  } else if constexpr (std::is_same_v<T, Digest>) {
    if (value) pointer.setAs<capnp::Data>(as_data(value.view()));
  } else if (layout.is_text) {
    pointer.setAs<capnp::Text>({value.c_str(), value.size()});
  } else {
    pointer.setAs<capnp::Data>(as_data(value));
  }
}

template <class T>
void write_field(AnyStruct::Builder parent, const Layout& layout, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    parent.getDataSection()[layout.offset / 8] |= static_cast<unsigned>(value) << layout.offset % 8;
  } else if constexpr (kIsNumber<T>) {
    const auto number = static_cast<OnWire<T>>(value);
    std::memcpy(&parent.getDataSection()[layout.offset * sizeof number], &number, sizeof number);
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    write_pointer(parent.getPointerSection()[layout.offset], layout, value);
  }
}

template <class T>
void write_struct(AnyStruct::Builder builder, const Layout& layout, const T& value) {
  if constexpr (Record<T>) {
    for_each_field(value, [&](unsigned i, const auto& field) { write_field(builder, layout.fields[i], field); });
  } else if constexpr (kIs<T, std::variant>) {
    write_field(builder, {layout.tag_offset}, static_cast<std::uint16_t>(value.index()));
    std::visit([&](const auto& member) { write_field(builder, layout.fields[value.index()], member); }, value);
  } else {
    write_field(builder, layout.fields[0], value);
  }
}

template <class T>
void read_struct(AnyStruct::Reader reader, const Layout& layout, T& value);

template <class T>
T from_wire(OnWire<T> number) {
  if constexpr (std::is_enum_v<T>) {
    if (number >= names_in<T>().size()) throw Error("a message has a value that only a newer ksweep knows");
  }
  return static_cast<T>(number);
}

Digest digest_from(capnp::Data::Reader data) {
  Digest digest;
  if (data.size() != 0 && data.size() != digest.bytes.size()) throw Error("a hash has {} bytes", data.size());
  std::copy(data.begin(), data.end(), digest.bytes.begin());
  return digest;
}

template <class T>
void read_list(AnyPointer::Reader pointer, const Layout& layout, std::vector<T>& items) {
  if constexpr (kIsStruct<T>) {
    const auto any = pointer.getAs<capnp::AnyList>();
    if (any.getElementSize() != capnp::ElementSize::INLINE_COMPOSITE)
      throw Error("a message is damaged: a list has no structs");
    const auto list = any.as<capnp::List<AnyStruct>>();
    items.resize(list.size());
    for (unsigned i = 0; i < list.size(); ++i) read_struct(list[i], layout, items[i]);
  } else if constexpr (kIsNumber<T>) {
    const auto list = pointer.getAs<capnp::List<OnWire<T>>>();
    items.resize(list.size());
    for (unsigned i = 0; i < list.size(); ++i) items[i] = from_wire<T>(list[i]);
  } else if constexpr (std::is_same_v<T, Digest>) {
    for (const auto data : pointer.getAs<capnp::List<capnp::Data>>()) items.push_back(digest_from(data));
  } else {
    for (const auto text : pointer.getAs<capnp::List<capnp::Text>>()) items.emplace_back(text.begin(), text.size());
  }
}

template <class T>
void read_pointer(AnyPointer::Reader pointer, const Layout& layout, T& value) {
  if constexpr (kIsStruct<T>) {
    read_struct(pointer.getAs<AnyStruct>(), layout, value);
  } else if constexpr (kIs<T, std::optional>) {
    read_struct(pointer.getAs<AnyStruct>(), layout, value.emplace());
  } else if constexpr (kIs<T, std::vector>) {
    read_list(pointer, layout, value);
  } else if constexpr (std::is_same_v<T, Digest>) {
    value = digest_from(pointer.getAs<capnp::Data>());
  } else {
    const auto chars = layout.is_text ? pointer.getAs<capnp::Text>().asArray() : pointer.getAs<capnp::Data>().asChars();
    value.assign(chars.begin(), chars.size());
  }
}

// A struct from an earlier schema is shorter, and what it lacks is zero or null.
template <class T>
void read_field(AnyStruct::Reader parent, const Layout& layout, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    std::uint8_t bits = 0;
    read_field(parent, {layout.offset / 8}, bits);
    value = (bits >> layout.offset % 8 & 1) != 0;
  } else if constexpr (kIsNumber<T>) {
    OnWire<T> number{};
    if (const auto data = parent.getDataSection(); (layout.offset + 1) * sizeof number <= data.size())
      std::memcpy(&number, &data[layout.offset * sizeof number], sizeof number);
    value = from_wire<T>(number);
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    const auto pointers = parent.getPointerSection();
    if (layout.offset < pointers.size() && !pointers[layout.offset].isNull())
      read_pointer(pointers[layout.offset], layout, value);
  }
}

template <class T>
void read_struct(AnyStruct::Reader reader, const Layout& layout, T& value) {
  if constexpr (Record<T>) {
    for_each_field(value, [&](unsigned i, auto& field) { read_field(reader, layout.fields[i], field); });
  } else if constexpr (kIs<T, std::variant>) {
    std::uint16_t tag = 0;
    read_field(reader, {layout.tag_offset}, tag);
    if (tag >= std::variant_size_v<T>) throw Error("a message is of a kind that only a newer ksweep knows");
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      ((tag == Index ? read_field(reader, layout.fields[Index], value.template emplace<Index>()) : void()), ...);
    }(std::make_index_sequence<std::variant_size_v<T>>());
  } else {
    read_field(reader, layout.fields[0], value);
  }
}

template <class T>
capnp::StructSchema schema_of();

template <class T>
const Layout& root_layout() {
  static const Layout layout = struct_layout<T>(schema_of<T>());
  return layout;
}

}  // namespace

template <class T>
std::string encode(const T& value) {
  // A pointer into another segment is slow to follow. Other messages keep their bytes, by which some are named.
  constexpr bool kIsInReports = std::is_same_v<T, Outcome> || std::is_same_v<T, CaseRecord>;
  capnp::MallocMessageBuilder message(kIsInReports ? 4096 : 256);
  write_pointer(message.getRoot<AnyPointer>(), root_layout<T>(), value);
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
  std::memcpy(words.asChars().begin(), bytes.data(), bytes.size());
  try {
    capnp::FlatArrayMessageReader message(words, {.traversalLimitInWords = 2 * words.size() + 64});
    T value;
    read_pointer(message.getRoot<AnyPointer>(), root_layout<T>(), value);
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
