// Who may connect, and as what: tokens, and the keys that were registered with them.
#pragma once

#include <map>

#include "common/model/requests.h"
#include "coordinator/store/database.h"

namespace ksweep {

// The owner is whoever can reach the Unix socket. A joiner holds a token.
KSWEEP_ENUM(CallerKind, stranger, joiner, worker, user, owner)

struct Caller {
  CallerKind kind = CallerKind::stranger;
  std::string name;
};

// The key that workers and users know this coordinator by. It is made on first use.
Digest coordinator_secret(const fs::path& directory);

class Authenticator {
 public:
  explicit Authenticator(Database& database);

  Caller identify(const Digest& key) const;
  std::optional<Role> role_of(const std::string& name) const;
  std::vector<std::string> names(Role role) const;

  // These throw UsageError.
  void issue(const NewToken& token, double unix_seconds);
  // Returns the new member's name. A worker that is not `present` loses its name to one that asks for exactly that.
  std::string join(const Digest& token_key, const Join& join, double unix_seconds,
                   const std::function<bool(const std::string&)>& present);
  void revoke(const std::string& name);
  void revoke_tokens();

 private:
  struct Member {
    std::string name;
    Role role = Role::worker;
  };

  struct IssuedToken {
    Role role = Role::worker;
    std::uint64_t expires = 0;
    std::uint64_t uses = 0;
    std::uint64_t used = 0;
  };

  std::optional<IssuedToken> issued_token(const Digest& key) const;

  Database& database_;
  std::unordered_map<Digest, Member> members_;
  std::map<std::string, Digest> keys_;
};

}  // namespace ksweep
