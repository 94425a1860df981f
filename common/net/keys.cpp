#include "common/net/keys.h"

#include <kj/encoding.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/codec/stored_json.h"

namespace ksweep {
namespace {

// After the prefix, in base64url: the coordinator's key, the secret, the role, the address, and a checksum.
constexpr std::string_view kTokenPrefix = "ksweep1_";
constexpr std::size_t kKeyBytes = sizeof(Digest);
constexpr std::size_t kChecksumBytes = 4;
constexpr std::size_t kLongestToken = 1024;
constexpr const char* kCredentialsFile = "credentials.json";
constexpr int kCredentialsVersion = 1;

struct CredentialsFile : Credentials {
  std::int32_t version = kCredentialsVersion;
};

KSWEEP_JSON(CredentialsFile, KSWEEP_KEY("version", version, required), KSWEEP_KEY("door", endpoint, required),
            KSWEEP_KEY("secret", secret, required), KSWEEP_KEY("name", name, always),
            KSWEEP_KEY("token", token, always))

std::string checksum(std::string_view bytes) { return std::string(sha256(bytes).view().substr(0, kChecksumBytes)); }

Digest key_in(std::string_view bytes) {
  Digest key;
  std::ranges::copy(bytes.substr(0, kKeyBytes), key.bytes.begin());
  return key;
}

}  // namespace

Digest public_key_of(const Digest& secret) {
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> pair(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, secret.bytes.data(), kKeyBytes), EVP_PKEY_free);
  Digest key;
  std::size_t size = kKeyBytes;
  if (!pair || EVP_PKEY_get_raw_public_key(pair.get(), key.bytes.data(), &size) != 1)
    throw Error("OpenSSL has no X25519");
  return key;
}

std::string format_token(const Token& token) {
  std::string bytes = fmt::format("{}{}{}{}", token.endpoint.key.view(), token.secret.view(), name_of(token.role)[0],
                                  token.endpoint.address);
  bytes += checksum(bytes);
  return std::string(kTokenPrefix) + kj::encodeBase64Url(kj::arrayPtr(bytes.data(), bytes.size()).asBytes()).cStr();
}

Token parse_token(std::string_view text) {
  text = trim(text);
  if (!text.starts_with(kTokenPrefix) || text.size() > kLongestToken)
    throw UsageError("that is not a token of this release of ksweep: one starts with `{}`", kTokenPrefix);
  std::string base64(text.substr(kTokenPrefix.size()));
  std::ranges::replace(base64, '-', '+');
  std::ranges::replace(base64, '_', '/');
  const auto decoded = kj::decodeBase64(kj::arrayPtr(base64.data(), base64.size()));
  const std::string_view bytes(decoded.asChars().begin(), decoded.size());
  constexpr std::size_t kFixedBytes = 2 * kKeyBytes + 1 + kChecksumBytes;
  if (!decoded.hadErrors && bytes.size() > kFixedBytes) {
    const Token token{{std::string(bytes.substr(2 * kKeyBytes + 1, bytes.size() - kFixedBytes)), key_in(bytes)},
                      key_in(bytes.substr(kKeyBytes)),
                      bytes[2 * kKeyBytes] == 'u' ? Role::user : Role::worker};
    if (format_token(token) == text) {
      parse_address(token.endpoint.address);
      return token;
    }
  }
  throw UsageError("the token is wrong: it is cut short or mistyped; copy it again");
}

Token read_token(const fs::path& file) {
  try {
    return parse_token(read_file(file, 2 * kLongestToken));
  } catch (const Error& error) {
    throw UsageError("{}: {}", file.native(), error.what());
  }
}

std::optional<Credentials> load_credentials(const fs::path& directory) {
  const fs::path file = directory / kCredentialsFile;
  if (!fs::exists(file)) return std::nullopt;
  const std::string text = read_file(file);
  try {
    if (auto credentials = from_json_text<CredentialsFile>(text); credentials.version == kCredentialsVersion) {
      parse_address(credentials.endpoint.address);
      if (credentials.secret && credentials.endpoint.key) return credentials;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its message could quote the secret
  }
  throw Error("{} is damaged, or from a newer ksweep; remove it and join again with a new token", file.native());
}

void save_credentials(const fs::path& directory, const Credentials& credentials) {
  write_secret_file(make_private_directory(directory) / kCredentialsFile,
                    json_text(CredentialsFile{credentials}, kIndentAll) + '\n');
}

std::string HostAndPort::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

HostAndPort parse_address(std::string_view address) {
  const std::size_t colon = std::min(address.rfind(':'), address.size());
  std::string_view host = address.substr(0, colon);
  const std::string_view port = address.substr(std::min(colon + 1, address.size()));
  const bool in_brackets = host.starts_with('[') && host.ends_with(']');
  if (in_brackets) host = host.substr(1, host.size() - 2);
  const auto belongs = [&](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || (in_brackets && (c == ':' || c == '%'));
  };
  HostAndPort parsed{std::string(host)};
  const auto [end, error] = std::from_chars(port.begin(), port.end(), parsed.port);
  if (host.empty() || !std::ranges::all_of(host, belongs) || error != std::errc{} || end != port.end())
    throw UsageError("`{}` is not HOST:PORT, as in 10.0.0.5:7420 or [::1]:7420", one_line(address));
  return parsed;
}

}  // namespace ksweep
