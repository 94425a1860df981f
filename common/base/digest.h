#pragma once

struct evp_md_ctx_st;
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ksweep {

// A SHA-256 hash, or a key of the same size. All zeros stands for "none".
struct Digest {
  std::array<unsigned char, 32> bytes{};

  static std::optional<Digest> from_hex(std::string_view hex);
  std::string hex() const;
  std::string_view view() const { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
  explicit operator bool() const { return *this != Digest{}; }
  auto operator<=>(const Digest&) const = default;
};

class Hasher {
 public:
  Hasher();
  void update(const void* data, std::size_t size);
  void update(std::string_view data) { update(data.data(), data.size()); }
  Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// 32 bytes that nobody can guess.
Digest random_digest();

Digest sha256(std::string_view data);
Digest sha256(std::span<const std::byte> data);

}  // namespace ksweep

template <>
struct std::hash<ksweep::Digest> {
  std::size_t operator()(const ksweep::Digest& digest) const noexcept {
    std::size_t value = 0;
    std::memcpy(&value, digest.bytes.data(), sizeof value);
    return value;
  }
};
