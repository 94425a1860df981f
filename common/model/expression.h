// The subset of Python's expressions that inventories use, with Python's meaning, on 64-bit integers and floats.
#pragma once

#include <functional>

#include "common/model/value.h"

namespace ksweep {

class Expression {
 public:
  static constexpr std::size_t kMaxLength = 4096;
  static constexpr int kMaxNesting = 64;

  // Gives a name's value, or throws.
  using Lookup = std::function<Value(const std::string& name)>;

  // Throws Error if the text is not an expression.
  explicit Expression(std::string_view text);

  // Throws Error on overflow, division by zero or operands of the wrong kind.
  Value evaluate(const Lookup& lookup) const { return evaluate(nodes_.back(), lookup); }

  const std::string& text() const { return text_; }
  // The names that it mentions, once each.
  std::vector<std::string> names() const;

  // clang-format off
  enum class Op : std::uint8_t {
    literal, name, choose, either, both, invert, negate,
    add, subtract, multiply, divide, floor_divide, modulo, power,
    chain, less, less_equal, greater, greater_equal, equal, not_equal,
    min, max, abs, cdiv, next_pow2, sqrt, sin, cos,
  };
  // clang-format on

  // Operands are positions of earlier nodes. Those of a `chain` are a first value, then comparisons with one operand.
  struct Node {
    Op op = Op::literal;
    Value value;
    std::vector<std::size_t> operands;
  };

 private:
  Value evaluate(const Node& node, const Lookup& lookup) const;

  std::string text_;
  std::vector<Node> nodes_;
};

}  // namespace ksweep
