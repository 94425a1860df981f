#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "common/base/key.h"
#include "common/codec/json.h"
#include "common/codec/keys.h"
#include "common/codec/stored_json.h"
#include "common/codec/wire.h"
#include "coordinator/formats/content_hash.h"
#include "tests/unit/arbitrary.h"

namespace ksweep {
namespace {

Envelope envelope(std::uint64_t seed) { return {.messages = {arbitrary<Message>(seed), arbitrary<Message>(~seed)}}; }

// Compares member by member, and relies on neither codec.
template <class T>
bool are_alike(T& a, T& b) {
  if constexpr (requires { listed_members(a); }) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return (are_alike(std::get<I>(listed_members(a)), std::get<I>(listed_members(b))) && ...);
    }(std::make_index_sequence<std::tuple_size_v<decltype(listed_members(a))>>());
  } else if constexpr (kIs<T, std::vector>) {
    bool all = a.size() == b.size();
    for (std::size_t i = 0; all && i < a.size(); ++i) all = are_alike(a[i], b[i]);
    return all;
  } else if constexpr (kIs<T, std::optional>) {
    return a && b ? are_alike(*a, *b) : !a && !b;
  } else if constexpr (kIs<T, std::variant>) {
    return a.index() == b.index() &&
           std::visit([&]<class Member>(Member& member) { return are_alike(member, std::get<Member>(b)); }, a);
  } else {
    return a == b;
  }
}

template <class T>
bool survives_the_wire(T value) {
  T decoded = decode<T>(encode(value));
  return are_alike(value, decoded);
}

template <class T>
bool survives_json(T value) {
  T read = from_json_text<T>(json_text(value));
  return are_alike(value, read);
}

RC_GTEST_PROP(Wire, CarriesEveryField, (std::uint64_t seed)) {
  RC_ASSERT(survives_the_wire(envelope(seed)));
  RC_ASSERT(survives_the_wire(arbitrary<CaseBatch>(seed)));
  RC_ASSERT(survives_the_wire(arbitrary<CaseRecord>(seed)));
}

RC_GTEST_PROP(Wire, RefusesATruncatedMessage, (std::uint64_t seed)) {
  const std::string bytes = encode(envelope(seed));
  RC_ASSERT_THROWS_AS(decode<Envelope>(bytes.substr(0, seed % bytes.size())), Error);
}

RC_GTEST_PROP(Json, CarriesEveryFieldOfTheEvidence, (std::uint64_t seed)) {
  RC_ASSERT(survives_json(arbitrary<Case>(seed)));
  RC_ASSERT(survives_json(arbitrary<CaseRecord>(seed)));
}

RC_GTEST_PROP(ContentHash, IsTheSameOfAStructAndOfItsFile, (std::uint64_t seed)) {
  const auto record = arbitrary<CaseRecord>(seed);
  RC_ASSERT(content_sha256(record) == content_sha256(to_json(record)));
}

// The structs give several of these members other values than zero.
TEST(Codecs, AgreeOnAFieldThatIsMissing) {
  // One segment of one word, which points to a struct without any field.
  const std::string empty_message("\0\0\0\0\1\0\0\0\xfc\xff\xff\xff\0\0\0\0", 16);
  const auto agree = [&]<class T>(T from_wire) {
    from_wire = decode<T>(empty_message);
    T from_text = from_json_text<T>("{}");
    return are_alike(from_wire, from_text);
  };
  EXPECT_TRUE(agree(Plan{}));
  EXPECT_TRUE(agree(CaseRecord{}));
  EXPECT_TRUE(agree(Host{}));

  const auto timing = from_json_text<Timing>(R"({"rounds": 6})");
  EXPECT_EQ(timing.rounds, 6);
  EXPECT_EQ(timing.max_rounds, 0);
  EXPECT_EQ(from_json_text<Case>("{}").timing.threads, 0);
  EXPECT_EQ(from_json_text<Case>("{}").until, Stage::compile);
  EXPECT_EQ(decode<Envelope>(empty_message).version, 0);
}

TEST(Key, TellsWherePartsEnd) {
  using Flags = std::vector<std::string>;
  EXPECT_NE(key_of("k", Flags{"-Da", "b"}), key_of("k", Flags{"-D", "ab"}));
  EXPECT_NE(key_of("k", Flags{"a"}, Flags{}), key_of("k", Flags{}, Flags{"a"}));
  EXPECT_NE(key_of("k", Value(true)), key_of("k", Value(std::int64_t{1})));
}

// Stored keys must go on matching: this is the SHA-256 of 01 00*7 "k" 02 00*7 "ab" 07 00*3.
TEST(Key, KeepsItsEncoding) {
  EXPECT_EQ(key_of("k", std::string("ab"), std::uint32_t{7}).hex(),
            "2bb83f7ab911792e6e1cbb4b4e8b4da6b9df4cd6e806c59d54147b7602fed162");
}

}  // namespace
}  // namespace ksweep
