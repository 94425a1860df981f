// Keys name pieces of work: equal keys mean equal work. A key is the SHA-256 of a label, which carries its version,
// and of values in an encoding where every variable-length part is preceded by its length.
#pragma once

#include <string>

#include "common/digest.h"
#include "common/reflect.h"

namespace ksweep {

template <class T>
void append_to_key(std::string& key, const T& value) {
  if constexpr (Record<T>) {
    for_each_field(value, [&](unsigned, const auto& field) { append_to_key(key, field); });
  } else if constexpr (std::is_same_v<T, Digest>) {
    key += value.view();
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    append_to_key(key, std::uint64_t{std::string_view(value).size()});
    key += value;
  } else if constexpr (kIs<T, std::vector>) {
    append_to_key(key, std::uint64_t{value.size()});
    for (const auto& item : value) append_to_key(key, item);
  } else if constexpr (kIs<T, std::optional>) {
    append_to_key(key, value.has_value());
    if (value) append_to_key(key, *value);
  } else if constexpr (kIs<T, std::variant>) {
    append_to_key(key, std::uint64_t{value.index()});
    std::visit([&](const auto& member) { append_to_key(key, member); }, value);
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    static_assert(std::is_arithmetic_v<T> || std::is_enum_v<T>);
    key.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
}

template <class... Parts>
Digest key_of(std::string_view label, const Parts&... parts) {
  std::string key;
  append_to_key(key, label);
  (append_to_key(key, parts), ...);
  return sha256(key);
}

}  // namespace ksweep
