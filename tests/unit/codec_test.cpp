#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "common/json.h"
#include "common/key.h"
#include "common/protocol.h"
#include "common/records.h"
#include "common/wire.h"
#include "coordinator/report/evidence_files.h"
#include "tests/unit/arbitrary.h"

namespace ksweep {
namespace {

Envelope envelope(std::uint64_t seed) { return {.messages = {arbitrary<Message>(seed), arbitrary<Message>(~seed)}}; }

RC_GTEST_PROP(Wire, CarriesEveryField, (std::uint64_t seed)) {
  RC_ASSERT(decode<Envelope>(encode(envelope(seed))) == envelope(seed));
  RC_ASSERT(decode<CaseBatch>(encode(arbitrary<CaseBatch>(seed))) == arbitrary<CaseBatch>(seed));
  RC_ASSERT(decode<CaseRecord>(encode(arbitrary<CaseRecord>(seed))) == arbitrary<CaseRecord>(seed));
}

RC_GTEST_PROP(Wire, RefusesATruncatedMessage, (std::uint64_t seed)) {
  const std::string bytes = encode(envelope(seed));
  RC_ASSERT_THROWS_AS(decode<Envelope>(bytes.substr(0, seed % bytes.size())), Error);
}

RC_GTEST_PROP(Json, CarriesEveryFieldOfTheEvidence, (std::uint64_t seed)) {
  const auto evidence = arbitrary<HeatEvidence>(seed);
  RC_ASSERT(from_json<HeatEvidence>(Json::parse(dump(to_json(evidence)))) == evidence);
}

RC_GTEST_PROP(ContentHash, IsTheSameOfAStructAndOfItsFile, (std::uint64_t seed)) {
  const auto cases = arbitrary<CasesFile>(seed);
  RC_ASSERT(content_sha256(cases) == content_sha256(Json::parse(dump(to_json(cases)))));
}

TEST(Json, LoadsAFileFromBeforeAFieldExisted) {
  EXPECT_EQ(from_json<Timing>(Json::parse(R"({"rounds": 6})")), Timing{.rounds = 6});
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
