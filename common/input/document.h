// A YAML or JSON file as a tree that knows its lines, with aliases and merge keys applied.
#pragma once

#include <deque>

#include "common/base/files.h"
#include "common/input/problems.h"

namespace ksweep {

struct Node {
  // A plain scalar may be a number or a truth value; a quoted one is text.
  enum class Kind : std::uint8_t { null, plain, quoted, list, map };
  struct Child {
    const Node* key;  // null in a list
    const Node* value;
  };

  Kind kind = Kind::null;
  std::uint16_t height = 0;
  std::uint32_t size = 1;  // in nodes, with aliases expanded
  Place place;
  std::string text;
  std::vector<Child> children;

  bool is_scalar() const { return kind == Kind::plain || kind == Kind::quoted; }
};

// Built by a parser's events, in the order of the text.
class Document {
 public:
  Document(Place start, Problems& problems) : start_(start), problems_(problems) {}

  // Null for an empty file.
  const Node* root() const { return root_; }
  Place at(int line) const { return {start_.file, line}; }

  // How many it has been given so far.
  std::size_t values() const { return values_; }

  const Node& scalar(Node::Kind kind, std::string text, int line);
  void open(Node::Kind kind, int line);
  const Node& close();
  // Also for a node that is in the tree already.
  void attach(const Node& node);

 private:
  struct Open {
    Node* node;
    const Node* key = nullptr;
  };
  void settle_keys(Node& map);

  Place start_;
  Problems& problems_;
  std::deque<Node> nodes_;
  std::vector<Open> open_;
  const Node* root_ = nullptr;
  std::size_t values_ = 0;
};

// Both throw InputError at the first mistake of syntax.
void parse_yaml(const std::string& bytes, Document& document);
void parse_json(const std::string& bytes, Document& document);

// Throws Error if it is unreadable or past the size limit.
std::string read_input_file(const fs::path& path);
// JSON if the name says so, otherwise YAML.
void read_document(const fs::path& path, Document& document);

}  // namespace ksweep
