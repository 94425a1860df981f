// Writes JSON as text without building a document first, which is what makes large reports quick.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/codec/json.h"

namespace ksweep {
namespace {

class TextOut final : public JsonOut {
 public:
  TextOut(std::string& text, JsonLayout layout) : text_(text), layout_(layout) {}

  void null() override { put("null"); }
  void flag(bool value) override { put(value ? "true" : "false"); }
  void integer(std::int64_t value) override { put(fmt::format_int(value).c_str()); }
  void natural(std::uint64_t value) override { put(fmt::format_int(value).c_str()); }

  void real(double value) override {
    std::array<char, 32> digits{};
    const std::string_view shortest(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
    put(shortest);
    if (shortest.find_first_of(".e") == std::string_view::npos) text_ += ".0";
  }

  void text(std::string_view value) override {
    if (std::ranges::all_of(value, [](signed char c) { return c >= ' ' && c != '"' && c != '\\'; })) {
      put("\"");
      text_.append(value) += '"';
    } else {
      put(Json(value).dump(-1, ' ', false, Json::error_handler_t::replace));
    }
  }

  void open_list(std::size_t /*size*/) override { open("[", ']'); }
  void open_map(std::size_t /*size*/) override { open("{", '}'); }

  void key(std::string_view name) override {
    text(name);
    text_ += is_indented() ? ": " : ":";
    is_after_key_ = true;
  }

  void close() override {
    if (!is_first_ && is_indented()) start_line(closers_.size() - 1);
    text_ += closers_.back();
    closers_.pop_back();
    is_first_ = false;
  }

 private:
  bool is_indented() const { return std::ssize(closers_) <= layout_.indented; }
  void start_line(std::size_t depth) { (text_ += '\n').append(2 * (layout_.level + depth), ' '); }

  void put(std::string_view piece) {
    if (!std::exchange(is_after_key_, false) && !closers_.empty()) {
      if (!is_first_) text_ += ',';
      if (is_indented()) start_line(closers_.size());
    }
    is_first_ = false;
    text_ += piece;
  }

  void open(std::string_view opener, char closer) {
    put(opener);
    closers_ += closer;
    is_first_ = true;
  }

  std::string& text_;
  JsonLayout layout_;
  std::string closers_;  // of the lists and maps that are open
  bool is_first_ = true;
  bool is_after_key_ = false;
};

class DocumentType final : public JsonType {
 public:
  void write(const void* value, JsonOut& out) const override {
    const Json& json = *static_cast<const Json*>(value);
    if (json.is_structured()) {
      json.is_array() ? out.open_list(json.size()) : out.open_map(json.size());
      for (auto item = json.begin(); item != json.end(); ++item) {
        if (json.is_object()) out.key(item.key());
        write(&*item, out);
      }
      return out.close();
    }
    if (json.is_boolean()) return out.flag(json);
    if (json.is_number_unsigned()) return out.natural(json);
    if (json.is_number_integer()) return out.integer(json);
    if (json.is_number()) return json_type_of<double>().write(json.get_ptr<const double*>(), out);
    json.is_string() ? out.text(json.get_ref<const std::string&>()) : out.null();
  }
  void read(const Json& json, void* value) const override { *static_cast<Json*>(value) = json; }
  void clear(void* value) const override { *static_cast<Json*>(value) = nullptr; }
};

}  // namespace

const JsonType& json_type(Of<Json> /*type*/) {
  static const DocumentType type;
  return type;
}

void append_json(std::string& text, const void* value, const JsonType& type, JsonLayout layout) {
  TextOut out(text, layout);
  type.write(value, out);
}

Json parse_json_text(std::string_view text) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view words = error.what();
    throw Error("{}", trim(words.substr(words.find(']') + 1)));
  }
}

void read_json_text(std::string_view text, void* value, const JsonType& type) {
  type.read(parse_json_text(text), value);
}

}  // namespace ksweep
