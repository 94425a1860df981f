#pragma once

#include <fmt/core.h>

#include <random>

#include "common/digest.h"
#include "common/reflect.h"

namespace ksweep {

// Fills every field, so that one that a codec forgets cannot go unseen.
template <class T>
void scramble(T& value, std::mt19937_64& random) {
  if constexpr (Record<T>) {
    for_each_field(value, [&](unsigned, auto& field) { scramble(field, random); });
  } else if constexpr (kIs<T, std::vector>) {
    value.resize(random() % 3);
    for (auto& item : value) scramble(item, random);
  } else if constexpr (kIs<T, std::optional>) {
    if (random() % 4 != 0) scramble(value.emplace(), random);
  } else if constexpr (kIs<T, std::variant>) {
    [&, chosen = random() % std::variant_size_v<T>]<std::size_t... I>(std::index_sequence<I...>) {
      ((I == chosen ? scramble(value.template emplace<I>(), random) : void()), ...);
    }(std::make_index_sequence<std::variant_size_v<T>>());
  } else if constexpr (std::is_same_v<T, Digest>) {
    value = sha256(std::to_string(random()));
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = fmt::format("µ\"\n{}", random());
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(random() % names_in<T>().size());
  } else if constexpr (std::is_same_v<T, double>) {
    value = random() % 8 == 0 ? INFINITY : std::normal_distribution<double>()(random);
  } else if constexpr (std::is_same_v<T, bool>) {
    value = random() % 2 == 0;
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    value = static_cast<T>(random());
  }
}

template <class T>
T arbitrary(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  T value;
  scramble(value, random);
  return value;
}

}  // namespace ksweep
