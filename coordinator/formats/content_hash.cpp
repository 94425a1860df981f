#include "coordinator/formats/content_hash.h"

#include <utility>

namespace ksweep {
namespace {

// Released reports hold these hashes, so the bytes that stand for each kind of value must not change.
class ContentHasher final : public JsonOut {
 public:
  ContentHasher() { wants_sorted_keys = true; }

  void null() override { put("0"); }
  void flag(bool value) override { put(value ? std::string_view("true") : "false"); }
  void integer(std::int64_t value) override { real(static_cast<double>(value)); }
  void natural(std::uint64_t value) override { real(static_cast<double>(value)); }
  void real(double value) override { put_tagged('n', value + 0.0); }
  void open_list(std::size_t size) override { put_tagged('a', std::uint64_t{size}); }
  void open_map(std::size_t size) override { put_tagged('o', std::uint64_t{size}); }
  void close() override {}

  void text(std::string_view value) override {
    put("s");
    key(value);
  }

  void key(std::string_view name) override {
    put_number(std::uint64_t{name.size()});
    put(name);
  }

  Digest finish() {
    flush_with({});
    return hasher_.finish();
  }

 private:
  template <class Number>
  void put_number(Number number) {
    put({reinterpret_cast<const char*>(&number), sizeof number});
  }

  template <class Number>
  void put_tagged(char tag, Number number) {
    put({&tag, 1});
    put_number(number);
  }

  void put(std::string_view bytes) {
    if (bytes.size() > buffer_.size() - used_) return flush_with(bytes);
    std::memcpy(buffer_.data() + used_, bytes.data(), bytes.size());
    used_ += bytes.size();
  }

  void flush_with(std::string_view bytes) {
    hasher_.update(buffer_.data(), std::exchange(used_, 0));
    hasher_.update(bytes);
  }

  Hasher hasher_;
  std::array<char, 4096> buffer_{};
  std::size_t used_ = 0;
};

}  // namespace

Digest content_sha256(const void* value, const JsonType& type) {
  ContentHasher hasher;
  type.write(value, hasher);
  return hasher.finish();
}

}  // namespace ksweep
