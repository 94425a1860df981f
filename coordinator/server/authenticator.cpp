#include "coordinator/server/authenticator.h"

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/net/keys.h"
#include "coordinator/store/store.h"

namespace ksweep {
namespace {

constexpr std::size_t kMostMembers = 100'000;

std::uint64_t in_milliseconds(double seconds) { return static_cast<std::uint64_t>(seconds * 1e3); }

}  // namespace

Digest coordinator_secret(const fs::path& directory) {
  const fs::path file = directory / "secret.key";
  if (!fs::exists(file)) write_secret_file(file, random_digest().hex() + '\n');
  if (const auto secret = Digest::from_hex(trim(read_file(file)))) return *secret;
  throw Error("{} is damaged: restore it from a copy, or remove it and join all workers and users again",
              file.native());
}

Authenticator::Authenticator(Database& database) : database_(database) {
  database.run("SELECT key, name, role FROM members", {}, [&](const Database::Row& row) {
    members_[digest_in(row, 0)] = {std::string(row.bytes(1)), static_cast<Role>(row.integer(2))};
    keys_[std::string(row.bytes(1))] = digest_in(row, 0);
  });
}

std::optional<Authenticator::IssuedToken> Authenticator::issued_token(const Digest& key) const {
  std::optional<IssuedToken> found;
  database_.run("SELECT role, expires, uses, used FROM tokens WHERE hash = ?", {token_hash(key).view()},
                [&](const Database::Row& row) {
                  found = {static_cast<Role>(row.integer(0)), row.integer(1), row.integer(2), row.integer(3)};
                });
  return found;
}

// A token that is spent or has expired still connects, to be told so.
Caller Authenticator::identify(const Digest& key) const {
  if (const auto member = members_.find(key); member != members_.end())
    return {member->second.role == Role::user ? CallerKind::user : CallerKind::worker, member->second.name};
  return {issued_token(key) ? CallerKind::joiner : CallerKind::stranger};
}

std::optional<Role> Authenticator::role_of(const std::string& name) const {
  const auto key = keys_.find(name);
  return key == keys_.end() ? std::nullopt : std::optional(members_.at(key->second).role);
}

std::vector<std::string> Authenticator::names(Role role) const {
  std::vector<std::string> found;
  for (const auto& [name, key] : keys_) {
    if (members_.at(key).role == role) found.push_back(name);
  }
  return found;
}

void Authenticator::issue(const NewToken& token, double unix_seconds) {
  constexpr double kLongestLife = 1e9;
  if (!(token.ttl_seconds > 0 && token.ttl_seconds < kLongestLife)) throw UsageError("--ttl must be more than 0");
  database_.write("INSERT OR IGNORE INTO tokens (hash, role, expires, uses) VALUES (?, ?, ?, ?)",
                  {token.hash.view(), static_cast<std::uint64_t>(token.role),
                   in_milliseconds(unix_seconds + token.ttl_seconds), token.uses});
}

std::string Authenticator::join(const Digest& token_key, const Join& join, double unix_seconds,
                                const std::function<bool(const std::string&)>& present) {
  const IssuedToken token = issued_token(token_key).value();
  if (token.role != join.role) throw UsageError("that is a {}'s token", name_of(token.role));
  if (const auto known = members_.find(join.key); known != members_.end() && known->second.role == join.role)
    return known->second.name;
  if (join.name.empty()) return "";
  if (const std::uint64_t now = in_milliseconds(unix_seconds); now >= token.expires) {
    throw UsageError("the token expired {} ago; ask for a new one",
                     format_span(static_cast<double>(now - token.expires) / 1e3));
  }
  if (token.uses != 0 && token.used >= token.uses)
    throw UsageError("the token is spent: it was good for {}; ask for a new one", counted(token.uses, "use"));
  if (identify(join.key).kind != CallerKind::stranger) throw UsageError("that key is in use");
  if (members_.size() >= kMostMembers) throw Error("the fleet has {} members; revoke some", kMostMembers);
  check_name(join.name);

  std::string name = join.name;
  if (join.exact_name && join.role == Role::worker && role_of(name) == Role::worker && !present(name)) revoke(name);
  for (int number = 2; keys_.contains(name) || present(name); ++number) {
    if (join.exact_name)
      throw UsageError("the name `{}` is in use; choose another with --name, or revoke that one", name);
    name = fmt::format("{}-{}", join.name, number);
  }
  database_.write("UPDATE tokens SET used = used + 1 WHERE hash = ?", {token_hash(token_key).view()});
  database_.write("INSERT INTO members VALUES (?, ?, ?)",
                  {join.key.view(), name, static_cast<std::uint64_t>(join.role)});
  members_[join.key] = {name, join.role};
  keys_[name] = join.key;
  return name;
}

void Authenticator::revoke(const std::string& name) {
  const auto key = keys_.extract(name);
  if (!key) throw UsageError("no worker or user has joined as `{}`; `ksweep workers` lists them", one_line(name));
  members_.erase(key.mapped());
  database_.write("DELETE FROM members WHERE name = ?", {name});
}

void Authenticator::revoke_tokens() { database_.write("DELETE FROM tokens"); }

}  // namespace ksweep
