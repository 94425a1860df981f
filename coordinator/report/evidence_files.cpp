#include "coordinator/report/evidence_files.h"

#include <algorithm>

#include "common/key.h"

namespace ksweep {
namespace {

void append_content(std::string& content, const Json& json) {
  if (json.is_number()) {
    append_to_key(content += 'n', json.get<double>() + 0.0);
  } else if (json.is_string()) {
    append_to_key(content += 's', json.get_ref<const std::string&>());
  } else if (json.is_array()) {
    append_to_key(content += 'a', std::uint64_t{json.size()});
    for (const Json& item : json) append_content(content, item);
  } else if (json.is_object()) {
    append_to_key(content += 'o', std::uint64_t{json.size()});
    std::vector<std::pair<std::string_view, const Json*>> entries;
    entries.reserve(json.size());
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) entries.emplace_back(key, &value);
    std::ranges::sort(entries);
    for (const auto& [key, value] : entries) {
      append_to_key(content, key);
      append_content(content, *value);
    }
  } else {
    content += json.is_null() ? "0" : dump(json);
  }
}

// A name stays within one file name, and different names stay different.
std::string for_file_name(std::string_view name) {
  std::string safe;
  for (const char c : name) safe += c == '/' || c == '%' ? fmt::format("%{:02X}", c) : std::string(1, c);
  return safe;
}

}  // namespace

std::string survey_path(const std::string& model, const std::string& target) {
  return fmt::format("{}.{}.json", for_file_name(model), for_file_name(target));
}

Digest content_sha256(const Json& json) {
  std::string content;
  append_content(content, json);
  return sha256(content);
}

Digest content_sha256(const Index& index) {
  Hasher hasher;
  std::string content = "o";
  append_to_key(content, std::uint64_t{3});
  const auto add_list = [&](std::string_view key, const auto& items) {
    append_to_key(content, key);
    append_to_key(content += 'a', std::uint64_t{items.size()});
    for (const auto& item : items) {
      append_content(content, to_json(item));
      hasher.update(content);
      content.clear();
    }
  };
  add_list("evidence", index.evidence);
  add_list("files", index.files);
  append_to_key(content, std::string_view("schema_version"));
  append_content(content, kReportVersion);
  hasher.update(content);
  return hasher.finish();
}

}  // namespace ksweep
