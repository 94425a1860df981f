#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/net/keys.h"

namespace ksweep {
namespace {

const Token kToken{{"[::1]:7420", sha256("key")}, sha256("secret"), Role::user};

TEST(Token, SurvivesCopyingWithItsLineEnd) {
  const auto [endpoint, secret, role] = parse_token(" " + format_token(kToken) + "\r\n");
  EXPECT_EQ(std::tie(endpoint.address, endpoint.key, secret, role),
            std::tie(kToken.endpoint.address, kToken.endpoint.key, kToken.secret, kToken.role));
}

RC_GTEST_PROP(Token, IsRefusedAfterAnyTypingMistake, (std::size_t position, char typed)) {
  std::string text = format_token(kToken);
  RC_ASSERT_THROWS_AS(parse_token(text.substr(0, position % text.size())), UsageError);
  RC_PRE(std::exchange(text[position % text.size()], typed) != typed);
  RC_ASSERT_THROWS_AS(parse_token(text), UsageError);
}

// RFC 7748, section 6.1.
TEST(Keys, AreX25519) {
  const auto secret = Digest::from_hex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a");
  EXPECT_EQ(public_key_of(secret.value()).hex(), "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a");
}

TEST(Address, IsAHostAndAPortAndNothingElse) {
  for (const char* good : {"node-7.example.org:7420", "10.0.0.5:0", "[::1]:65535"})
    EXPECT_EQ(parse_address(good).text(), good);
  for (const char* bad : {"", "host", ":1", "host:", "host:65536", "host:-1", "::1:7420", "a;b:1", "tcp://host:1"})
    EXPECT_THROW(parse_address(bad), UsageError) << bad;
}

TEST(Duration, IsReadAsPeopleWriteIt) {
  for (const auto& [text, seconds] :
       {std::pair{"90", 90.0}, {"1.5h", 5400}, {"1h30m", 5400}, {"250ms", 0.25}, {"2d", 172800}})
    EXPECT_EQ(parse_duration(text), seconds) << text;
  for (const char* bad : {"", "h", "-1s", "1y", "nan", "inf", "1e999", "1h30"})
    EXPECT_THROW(parse_duration(bad), Error) << bad;
}

}  // namespace
}  // namespace ksweep
