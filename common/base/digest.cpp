#include "common/base/digest.h"

#include <kj/encoding.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "common/base/error.h"

namespace ksweep {

std::optional<Digest> Digest::from_hex(std::string_view hex) {
  Digest digest;
  const auto decoded = kj::decodeHex(kj::arrayPtr(hex.data(), hex.size()));
  if (decoded.hadErrors || decoded.size() != digest.bytes.size()) return std::nullopt;
  std::memcpy(digest.bytes.data(), decoded.begin(), decoded.size());
  return digest;
}

// kj::encodeHex allocates for each byte, which took a seventh of a report's time.
std::string Digest::hex() const {
  std::string text(2 * bytes.size(), '0');
  for (std::size_t i = 0; i < text.size(); ++i) text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15];
  return text;
}

Hasher::Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  if (!context_ || EVP_DigestInit_ex(context_.get(), algorithm, nullptr) != 1) throw Error("OpenSSL has no SHA-256");
}

void Hasher::update(const void* data, std::size_t size) { EVP_DigestUpdate(context_.get(), data, size); }

Digest Hasher::finish() {
  Digest digest;
  EVP_DigestFinal_ex(context_.get(), digest.bytes.data(), nullptr);
  return digest;
}

Digest random_digest() {
  Digest digest;
  if (RAND_bytes(digest.bytes.data(), digest.bytes.size()) != 1) throw Error("OpenSSL has no random bytes");
  return digest;
}

Digest sha256(std::string_view data) { return sha256(std::as_bytes(std::span(data))); }

Digest sha256(std::span<const std::byte> data) {
  Hasher hasher;
  hasher.update(data.data(), data.size());
  return hasher.finish();
}

}  // namespace ksweep
