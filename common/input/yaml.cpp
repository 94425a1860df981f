// yaml-cpp's own tree accepts repeated keys, ignores `<<` and allows cycles, so the tree is built from its events.
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <istream>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/input/document.h"

namespace ksweep {
namespace {

// Whether the text opens a quote that it never closes. yaml-cpp takes the end of the file for the closing one.
bool opens_endless_quote(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) return false;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[0] == '"' ? text[i] == '\\' : text.substr(i, 2) == "''") {
      ++i;
    } else if (text[i] == text[0]) {
      return false;
    }
  }
  return true;
}

// The white space, if any, that may have caused a syntax error and that an editor does not show.
std::string unseen_cause(std::string_view text) {
  constexpr std::size_t kNone = std::string_view::npos;
  if (text.find("\n\t") != kNone) return " (indent with spaces, not tabs)";
  if (const std::size_t at = text.find("\u00a0"); at != kNone)
    return fmt::format(" (line {} has a no-break space)", std::ranges::count(text.substr(0, at), '\n') + 1);
  return "";
}

// yaml-cpp keeps every token of a bracketed value before it reports the first, so the document's limits would come too
// late. This gives it the text in pieces, and applies the limits to what it has read without reporting a value.
class LimitedText : public std::streambuf {
 public:
  LimitedText(std::string_view text, const Document& document) : text_(text), document_(document) {}

 private:
  int_type underflow() override {
    constexpr std::size_t kPieceBytes = 4096;
    constexpr std::int64_t kMostOpen = 10'000;  // above the limit, since brackets in text and comments count too
    if (std::exchange(values_, document_.values()) != values_) {
      marks_ = open_ = 0;
      start_ = read_;
    }
    const auto place = [&] {
      return document_.at(static_cast<int>(std::ranges::count(text_.substr(0, start_), '\n')) + 1);
    };
    if (open_ > kMostOpen) throw InputError(place(), "this is nested more than {} deep", limits::kNesting);
    if (marks_ > limits::kValuesInFile)
      throw InputError(place(), "this has more than {} values", limits::kValuesInFile);
    piece_ = text_.substr(read_, kPieceBytes);
    read_ += piece_.size();
    for (const char c : piece_) {
      open_ += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
      marks_ += std::string_view(",:[{?&*!").find(c) != std::string_view::npos || (c == ' ' && last_ == '-') ? 1 : 0;
      last_ = c;
    }
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    return piece_.empty() ? traits_type::eof() : traits_type::to_int_type(piece_[0]);
  }

  std::string_view text_;
  const Document& document_;
  std::string piece_;
  std::size_t read_ = 0;
  char last_ = 0;
  // Since the document last grew, at `start_`.
  std::size_t values_ = 0;
  std::size_t start_ = 0;
  std::size_t marks_ = 0;
  std::int64_t open_ = 0;
};

class YamlEvents : public YAML::EventHandler {
 public:
  YamlEvents(std::string_view source, Document& document) : source_(source), document_(document) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp makes no progress on some stray characters, and reports empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      throw InputError(document_.at(mark.line + 1), "this is not YAML");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    name(anchor, document_.scalar(Node::Kind::null, "null", mark.line + 1));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const bool is_text = tag == "!" || tag == "tag:yaml.org,2002:str";
    if (is_text && opens_endless_quote(source_.substr(std::min<std::size_t>(mark.pos, source_.size())))) {
      throw InputError(document_.at(mark.line + 1), "the quote that opens here is never closed");
    }
    if (tag.size() > 1 && tag[0] == '!') throw InputError(document_.at(mark.line + 1), "unknown tag `{}`", tag);
    name(anchor, document_.scalar(is_text ? Node::Kind::quoted : Node::Kind::plain, value, mark.line + 1));
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto named = anchors_.find(anchor);
    if (named == anchors_.end())
      throw InputError(document_.at(mark.line + 1), "this alias is inside its own anchor, which makes a cycle");
    document_.attach(*named->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    document_.open(kind, mark.line + 1);
    open_anchors_.push_back(anchor);
  }

  void close() {
    name(open_anchors_.back(), document_.close());
    open_anchors_.pop_back();
  }

  void name(YAML::anchor_t anchor, const Node& node) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &node;
  }

  std::string_view source_;
  Document& document_;
  std::map<YAML::anchor_t, const Node*> anchors_;
  std::vector<YAML::anchor_t> open_anchors_;
  int document_start_ = -1;
};

}  // namespace

void parse_yaml(const std::string& bytes, Document& document) {
  const std::string_view source = without_bom(bytes);  // which marks do not count
  LimitedText text(bytes, document);
  std::istream stream(&text);
  YamlEvents events(source, document);
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(events);) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError(document.at(std::max(error.mark.line, 0) + 1), "this is not valid YAML: {}{}", error.msg,
                     unseen_cause(source));
  }
}

}  // namespace ksweep
