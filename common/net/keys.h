// CURVE keys, the tokens that let their holder register one, and the files in which they are kept.
#pragma once

#include "common/base/files.h"
#include "common/model/requests.h"

namespace ksweep {

// Any 32 random bytes are a secret key.
Digest public_key_of(const Digest& secret);

// Its secret is a CURVE key, which opens a connection that can do nothing but join.
struct Token {
  Endpoint endpoint;
  Digest secret;
  Role role = Role::worker;
};

std::string format_token(const Token& token);
// Throws UsageError, whose message never repeats the text.
Token parse_token(std::string_view text);
Token read_token(const fs::path& file);

// All that a coordinator keeps of a token, from the public key of its secret.
inline Digest token_hash(const Digest& public_key) { return sha256(public_key.view()); }

// What a worker or a user needs to connect to its coordinator.
struct Credentials {
  Endpoint endpoint;
  Digest secret;
  std::string name;  // empty until the coordinator has confirmed the join
  Digest token;      // the hash of the one that was used
};

// Nothing if the folder has none. Throws Error if they are damaged.
std::optional<Credentials> load_credentials(const fs::path& directory);
void save_credentials(const fs::path& directory, const Credentials& credentials);

struct HostAndPort {
  std::string host;  // without the brackets of an IPv6 address
  std::uint16_t port = 0;

  std::string text() const;
};

// Throws UsageError unless it is HOST:PORT.
HostAndPort parse_address(std::string_view address);

}  // namespace ksweep
