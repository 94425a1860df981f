#include "coordinator/formats/plain_json.h"

#include <cstring>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/codec/json.h"

namespace ksweep {
namespace {

class DocumentBuilder final : public Json::json_sax_t {
 public:
  explicit DocumentBuilder(Json& document) : member_(&document) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) override { return open(Json::value_t::array); }
  bool end_object() override { return end_array(); }

  bool end_array() override {
    open_.pop_back();
    return true;
  }

  bool key(string_t& name) override {
    const auto [member, is_new] = open_.back()->get_ref<Json::object_t&>().try_emplace(name);
    if (!is_new) throw Error("an object has the key `{}` twice", one_line(name));
    member_ = &member->second;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    throw Error("{}", error.what());
  }

 private:
  Json& next() {
    return !open_.empty() && open_.back()->is_array() ? open_.back()->get_ref<Json::array_t&>().emplace_back()
                                                      : *member_;
  }

  bool add(Json value) {
    next().swap(value);
    return true;
  }

  bool open(Json::value_t kind) {
    constexpr std::size_t kDeepest = 100;
    if (open_.size() == kDeepest) throw Error("it is nested more than {} deep", kDeepest);
    open_.push_back(&(next() = Json(kind)));
    return true;
  }

  std::vector<Json*> open_;  // objects and arrays
  Json* member_;             // of the last key
};

}  // namespace

std::string with_emptied(const std::string& whole, std::initializer_list<std::string_view> keys) {
  const std::string_view text = whole;
  std::string kept;
  kept.reserve(text.size());
  std::size_t copied = 0;
  std::size_t depth = 0;  // within a value that is skipped
  std::string_view key;
  const char* const bytes = whole.c_str();
  for (std::size_t i = 0, size = text.size(); i < size; ++i) {
    const char byte = bytes[i];
    if (byte == '"') {
      const std::size_t start = ++i;
      while (i < size && bytes[i] != '"') i += bytes[i] == '\\' ? 2 : 1;
      key = i + 1 < size && bytes[i + 1] == ':' ? std::string_view(bytes + start, i - start) : "";
    } else if (byte == '[' || byte == '{') {
      if (depth == 0 && std::ranges::count(keys, std::exchange(key, "")) == 0) continue;
      if (depth++ == 0) kept.append(text.substr(copied, i - copied)).append(byte == '[' ? "[]" : "null");
    } else if ((byte == ']' || byte == '}') && depth > 0) {
      if (--depth > 0) continue;
      copied = i + 1;
      key = "";
    } else if (depth > 0) {
      i += std::strcspn(bytes + i + 1, "\"[]{}");
    }
  }
  return depth > 0 ? kept : std::move(kept.append(text.substr(copied)));
}

Json parse_plain_json(std::string_view text) {
  Json document;
  DocumentBuilder builder(document);
  Json::sax_parse(text, &builder);
  return document;
}

}  // namespace ksweep
