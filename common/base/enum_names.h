// Enumerations whose values have names, for messages, input files and JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ksweep {

// Declares an enumeration whose names are those of its enumerators. An enumerator that would be a keyword takes a
// trailing underscore, which is not part of its name.
#define KSWEEP_ENUM(Type, ...) KSWEEP_ENUM_NAMED(Type, #__VA_ARGS__, __VA_ARGS__)

// The same, where a released name differs from the enumerator. `names` has all of them, in order.
#define KSWEEP_ENUM_NAMED(Type, names, ...)       \
  enum class Type : std::uint8_t { __VA_ARGS__ }; \
  constexpr std::string_view enumerator_list(Type) { return names; }

std::vector<std::string_view> split_names(std::string_view list);

template <class Enum>
const std::vector<std::string_view>& names_in() {
  static const std::vector<std::string_view> names = split_names(enumerator_list(Enum{}));
  return names;
}

template <class Enum>
std::string_view name_of(Enum value) {
  return names_in<Enum>().at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> enum_named(std::string_view name) {
  const auto& names = names_in<Enum>();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace ksweep
