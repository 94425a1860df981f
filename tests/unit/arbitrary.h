#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>

#include "common/base/limits.h"
#include "common/base/templates.h"
#include "common/codec/old_formats.h"
#include "common/model/memo.h"
#include "common/model/protocol.h"

namespace ksweep {

// The members of a struct that stored_fields.def lists, as a tuple of references.
#define STORED(Type, ...) \
  inline auto listed_members([[maybe_unused]] Type& record) { return std::tuple_cat(__VA_ARGS__ std::tuple<>()); }
#define MESSAGE STORED
#define FIELD(member, ...) std::tie(record.member),
#define SPARSE FIELD
#define WIRE FIELD
#define UNION(...)
#define OLD_STORED(...)
#define OLD_MESSAGE(...)
#include "common/codec/stored_fields.def"

// Fills every field, so that one that a codec forgets cannot go unseen.
template <class T>
void scramble(T& value, std::mt19937_64& random) {
  if constexpr (std::is_same_v<T, Need>) {
    value = standard_needs()[random() % standard_needs().size()];
    value.is_on_device_host = random() % 2 == 0;
  } else if constexpr (std::is_same_v<T, Target>) {
    value = Target(fmt::format("sm_90:{}", random()));
  } else if constexpr (std::is_same_v<T, FreeForm>) {
    value = {.kind = FreeForm::Kind::map, .items = {{.key = "k", .scalar = static_cast<std::int64_t>(random())}}};
  } else if constexpr (requires { listed_members(value); }) {
    std::apply([&](auto&... members) { (scramble(members, random), ...); }, listed_members(value));
    // A build without steps is one of the old format, and JSON has the outputs of a validation as a map.
    if constexpr (std::is_same_v<T, Build>) value.steps.resize(std::max<std::size_t>(value.steps.size(), 1));
    if constexpr (std::is_same_v<T, Validation>) std::ranges::sort(value.outputs, {}, &OutputValidation::name);
  } else if constexpr (kIs<T, std::vector>) {
    // A tensor's `init` has tensors in turn, but only as deep as a plan allows.
    static std::size_t depth = 0;
    value.resize(depth > limits::kInitChain ? 0 : random() % 3);
    ++depth;
    for (auto& item : value) scramble(item, random);
    --depth;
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
