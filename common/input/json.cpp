#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "common/input/document.h"

namespace ksweep {
namespace {

class JsonEvents : public nlohmann::json::json_sax_t {
 public:
  JsonEvents(const std::string& bytes, std::istream& stream, Document& document)
      : bytes_(bytes), stream_(stream), document_(document) {}

  bool null() override { return scalar(Node::Kind::null, "null"); }
  bool boolean(bool value) override { return scalar(Node::Kind::plain, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return scalar(Node::Kind::plain, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return scalar(Node::Kind::plain, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return scalar(Node::Kind::plain, text); }
  bool string(std::string& text) override { return scalar(Node::Kind::quoted, text); }
  bool key(std::string& text) override { return scalar(Node::Kind::quoted, text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Node::Kind::map); }
  bool start_array(std::size_t /*size*/) override { return open(Node::Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::string_view message = error.what();
    const std::size_t cause = message.find(": ");
    throw InputError(document_.at(line()), "this is not valid JSON in UTF-8: {}",
                     message.substr(cause == std::string_view::npos ? 0 : cause + 2));
  }

 private:
  // The last character read is left out: after a number it is the one that follows.
  int line() {
    const std::ptrdiff_t read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    const std::ptrdiff_t end = std::max(read - 1, counted_);
    line_ += static_cast<int>(std::count(bytes_.begin() + std::exchange(counted_, end), bytes_.begin() + end, '\n'));
    return line_;
  }

  bool scalar(Node::Kind kind, std::string text) {
    document_.scalar(kind, std::move(text), line());
    return true;
  }

  bool open(Node::Kind kind) {
    document_.open(kind, line());
    return true;
  }

  bool close() {
    document_.close();
    return true;
  }

  const std::string& bytes_;
  std::istream& stream_;
  Document& document_;
  std::ptrdiff_t counted_ = 0;
  int line_ = 1;
};

}  // namespace

void parse_json(const std::string& bytes, Document& document) {
  std::istringstream stream(bytes);
  JsonEvents events(bytes, stream, document);
  nlohmann::json::sax_parse(stream, &events, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
}

}  // namespace ksweep
