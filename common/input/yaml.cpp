// yaml-cpp's own tree accepts repeated keys, ignores `<<` and allows cycles, so the tree is built from its events.
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>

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
  constexpr std::string_view kBom = "\xef\xbb\xbf";  // which marks do not count
  const std::string_view source = std::string_view(bytes).substr(bytes.starts_with(kBom) ? kBom.size() : 0);
  std::istringstream stream(bytes);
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
