// Field and enumerator names for plain structs, so that one declaration serves the Cap'n Proto codec (wire.h), the
// JSON codec (json.h) and key hashing (key.h). These names appear in stored files: append, never rename or reorder.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#define KSWEEP_FIELDS(Type, ...)                                \
  static constexpr std::string_view kFieldNames = #__VA_ARGS__; \
  auto fields() { return std::tie(__VA_ARGS__); }               \
  auto fields() const { return std::tie(__VA_ARGS__); }         \
  bool operator==(const Type&) const = default

// An enumerator that would be a keyword takes a trailing underscore, which is not part of its name.
#define KSWEEP_ENUM(Type, ...)                    \
  enum class Type : std::uint8_t { __VA_ARGS__ }; \
  constexpr std::string_view enumerator_list(Type) { return #__VA_ARGS__; }

namespace ksweep {

template <class T>
concept Record = requires { T::kFieldNames; };

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIs<Template<Args...>, Template> = true;

std::vector<std::string_view> split_names(std::string_view list);

// The names of a record's fields or of an enumeration's values, in order.
template <class T>
const std::vector<std::string_view>& names_in() {
  static const std::vector<std::string_view> names = [] {
    if constexpr (Record<T>) {
      return split_names(T::kFieldNames);
    } else {
      return split_names(enumerator_list(T{}));
    }
  }();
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

// Calls visit(position, field) on each field of a record.
template <class T, class Visit>
void for_each_field(T& record, Visit visit) {
  std::apply(
      [&](auto&... field) {
        unsigned position = 0;
        (visit(position++, field), ...);
      },
      record.fields());
}

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace ksweep
