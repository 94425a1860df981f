// A key names a piece of work: equal keys mean equal work. It is the SHA-256 of a label, which carries the key's
// version, and of values. Each value of variable length is preceded by its length. common/codec/keys.h says which
// fields of the model's structs go into a key.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "common/base/digest.h"

namespace ksweep {

inline void append_to_key(std::string& key, const Digest& digest) { key += digest.view(); }
inline void append_to_key(std::string& /*key*/, std::monostate /*none*/) {}

template <class Number>
  requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
void append_to_key(std::string& key, Number number) {
  key.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append_to_key(std::string& key, std::string_view text);

template <class T>
void append_to_key(std::string& key, const std::optional<T>& value);
template <class... Members>
void append_to_key(std::string& key, const std::variant<Members...>& value);

template <class T>
void append_to_key(std::string& key, const std::vector<T>& items) {
  append_to_key(key, std::uint64_t{items.size()});
  for (const T& item : items) append_to_key(key, item);
}

template <class T>
void append_to_key(std::string& key, const std::optional<T>& value) {
  append_to_key(key, value.has_value());
  if (value) append_to_key(key, *value);
}

template <class... Members>
void append_to_key(std::string& key, const std::variant<Members...>& value) {
  append_to_key(key, std::uint64_t{value.index()});
  std::visit([&](const auto& member) { append_to_key(key, member); }, value);
}

template <class... Parts>
void append_all(std::string& key, const Parts&... parts) {
  (append_to_key(key, parts), ...);
}

template <class... Parts>
Digest key_of(std::string_view label, const Parts&... parts) {
  std::string key;
  key.reserve(1000);  // enough for most keys
  append_all(key, label, parts...);
  return sha256(key);
}

}  // namespace ksweep
