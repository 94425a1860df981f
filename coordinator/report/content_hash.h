// A hash of what a JSON file says, whatever the spacing, the order of keys and the spelling of numbers.
#pragma once

#include <algorithm>

#include "common/json.h"

namespace ksweep {

class ContentHasher {
 public:
  ContentHasher() = default;
  ContentHasher(const ContentHasher&) = delete;

  void add(const Json& json);

  // The same as adding `to_json(value)`, without the time that making that takes.
  template <class T>
  void add(const T& value) {
    if constexpr (Record<T>) {
      add_record(value, std::make_index_sequence<std::tuple_size_v<decltype(value.fields())>>());
    } else if constexpr (kIs<T, std::vector>) {
      add_tagged('a', std::uint64_t{value.size()});
      for (const auto& item : value) add(item);
    } else if constexpr (kIs<T, std::optional>) {
      value ? add(*value) : put("0");
    } else if constexpr (std::is_same_v<T, Digest>) {
      value ? add(value.hex()) : put("0");
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      add_tagged('s', std::uint64_t{value.size()});
      put(value);
    } else if constexpr (std::is_enum_v<T>) {
      add(name_of(value));
    } else if constexpr (std::is_same_v<T, bool>) {
      put(value ? std::string_view("true") : "false");
    } else if constexpr (std::is_arithmetic_v<T>) {
      const auto number = static_cast<double>(value);
      std::isfinite(number) ? add_tagged('n', number + 0.0) : add(to_json(number));
    } else {
      add(to_json(value));
    }
  }

  Digest finish();

 private:
  template <class T, std::size_t... Field>
  void add_record(const T& record, std::index_sequence<Field...> /*fields*/) {
    static constexpr std::array kAdders = {
        +[](ContentHasher& self, const T& from) { self.add(std::get<Field>(from.fields())); }...};
    static const auto by_name = [] {
      std::array keys = {std::pair(names_in<T>()[Field], Field)...};
      std::ranges::sort(keys);
      return keys;
    }();
    add_tagged('o', std::uint64_t{by_name.size()});
    for (const auto& [name, field] : by_name) {
      add_key(name);
      kAdders[field](*this, record);
    }
  }

  template <class Number>
  void put_number(Number number) {
    put({reinterpret_cast<const char*>(&number), sizeof number});
  }

  template <class Number>
  void add_tagged(char tag, Number number) {
    put({&tag, 1});
    put_number(number);
  }

  void add_key(std::string_view key) {
    put_number(std::uint64_t{key.size()});
    put(key);
  }

  void put(std::string_view bytes) {
    if (bytes.size() > buffer_.size() - used_) return flush_with(bytes);
    std::ranges::copy(bytes, buffer_.begin() + used_);
    used_ += bytes.size();
  }

  void flush_with(std::string_view bytes);

  Hasher hasher_;
  std::array<char, 4096> buffer_{};
  std::size_t used_ = 0;
};

// Of JSON, or of a struct as `to_json` gives it.
template <class T>
Digest content_sha256(const T& value) {
  ContentHasher hasher;
  hasher.add(value);
  return hasher.finish();
}

}  // namespace ksweep
