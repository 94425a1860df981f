#include "coordinator/report/content_hash.h"

namespace ksweep {

void ContentHasher::add(const Json& json) {
  if (json.is_number()) {
    add_tagged('n', json.get<double>() + 0.0);
  } else if (json.is_string()) {
    add(json.get_ref<const std::string&>());
  } else if (json.is_array()) {
    add(json.get_ref<const Json::array_t&>());
  } else if (json.is_object()) {
    add_tagged('o', std::uint64_t{json.size()});
    std::vector<std::pair<std::string_view, const Json*>> entries;
    entries.reserve(json.size());
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) entries.emplace_back(key, &value);
    std::ranges::sort(entries);
    for (const auto& [key, value] : entries) {
      add_key(key);
      add(*value);
    }
  } else {
    put(json.is_null() ? "0" : dump(json));
  }
}

void ContentHasher::flush_with(std::string_view bytes) {
  hasher_.update(buffer_.data(), std::exchange(used_, 0));
  hasher_.update(bytes);
}

Digest ContentHasher::finish() {
  flush_with({});
  return hasher_.finish();
}

}  // namespace ksweep
