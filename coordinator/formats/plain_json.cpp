#include "coordinator/formats/plain_json.h"

#include <set>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/codec/json.h"

namespace ksweep {
namespace {

class Checker final : public Json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t size) override { return start_array(size); }
  bool end_object() override { return end_array(); }

  bool start_array(std::size_t /*size*/) override {
    constexpr std::size_t kDeepest = 100;
    if (keys_.size() == kDeepest) throw Error("it is nested more than {} deep", kDeepest);
    keys_.emplace_back();
    return true;
  }

  bool end_array() override {
    keys_.pop_back();
    return true;
  }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) throw Error("an object has the key `{}` twice", one_line(name));
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    throw Error("{}", error.what());
  }

 private:
  std::vector<std::set<std::string>> keys_;  // of each open object or array
};

}  // namespace

std::string with_emptied(std::string_view text, std::initializer_list<std::string_view> keys) {
  std::string kept;
  std::size_t copied = 0;
  std::size_t depth = 0;  // within a value that is skipped
  std::string_view key;
  const char* const bytes = text.data();
  for (std::size_t i = 0, size = text.size(); i < size; ++i) {
    const char byte = bytes[i];
    if (byte == '"') {
      const std::size_t start = ++i;
      while (i < size && bytes[i] != '"') i += bytes[i] == '\\' ? 2 : 1;
      key = i + 1 < size && bytes[i + 1] == ':' ? text.substr(start, i - start) : "";
    } else if (byte == '[' || byte == '{') {
      if ((depth > 0 || std::ranges::count(keys, std::exchange(key, "")) > 0) && depth++ == 0)
        kept += text.substr(copied, i + 1 - copied);
    } else if ((byte == ']' || byte == '}') && depth > 0 && --depth == 0) {
      copied = i;
      key = "";
    }
  }
  return depth > 0 ? kept : kept.append(text.substr(copied));
}

Json parse_plain_json(std::string_view text) {
  Checker checker;
  Json::sax_parse(text, &checker);
  return parse_json_text(text);
}

}  // namespace ksweep
