#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/model/expression.h"

namespace ksweep {
namespace {

using Op = Expression::Op;

struct Function {
  std::string_view name;
  Op op;
  std::size_t fewest;
  std::size_t most;
};
constexpr std::array<Function, 8> kFunctions = {{{"min", Op::min, 2, SIZE_MAX},
                                                 {"max", Op::max, 2, SIZE_MAX},
                                                 {"abs", Op::abs, 1, 1},
                                                 {"cdiv", Op::cdiv, 2, 2},
                                                 {"next_pow2", Op::next_pow2, 1, 1},
                                                 {"sqrt", Op::sqrt, 1, 1},
                                                 {"sin", Op::sin, 1, 1},
                                                 {"cos", Op::cos, 1, 1}}};

using Operators = std::initializer_list<std::pair<std::string_view, Op>>;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; }

// Recursive descent, one function for each level of Python's precedence. Each returns its node's position.
class Parser {
 public:
  Parser(std::string_view text, std::vector<Expression::Node>& nodes) : rest_(text), nodes_(nodes) { advance(); }

  void parse() {
    conditional();
    if (!token_.empty()) unexpected();
  }

 private:
  class Nested {
   public:
    explicit Nested(int& depth) : depth_(depth) {
      if (++depth_ > Expression::kMaxNesting)
        throw Error("it nests deeper than the limit of {}", Expression::kMaxNesting);
    }
    ~Nested() { --depth_; }

   private:
    int& depth_;
  };

  std::size_t token_length() const {
    if (rest_.empty()) return 0;
    if (rest_[0] == '"' || rest_[0] == '\'') {
      const std::size_t close = rest_.find(rest_[0], 1);
      if (close == std::string_view::npos) throw Error("a quote is not closed");
      return close + 1;
    }
    if (!is_word_character(rest_[0])) {
      constexpr std::array<std::string_view, 6> kPairs = {"**", "//", "<=", ">=", "==", "!="};
      if (std::ranges::count(kPairs, rest_.substr(0, 2)) > 0) return 2;
      return static_cast<unsigned char>(rest_[0]) < 0x80 ? 1 : rest_.size();
    }
    const bool decimal = !is_identifier(rest_.substr(0, 1)) && !rest_.starts_with("0x") && !rest_.starts_with("0X");
    const auto is_exponent_sign = [&](std::size_t i) {
      return decimal && (rest_[i] == '-' || rest_[i] == '+') && (rest_[i - 1] == 'e' || rest_[i - 1] == 'E');
    };
    std::size_t length = 1;
    while (length < rest_.size() && (is_word_character(rest_[length]) || is_exponent_sign(length))) ++length;
    return length;
  }

  void advance() {
    rest_ = trim(rest_);
    token_ = rest_.substr(0, token_length());
    rest_.remove_prefix(token_.size());
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  std::optional<Op> accept_any(Operators operators) {
    for (const auto& [token, op] : operators) {
      if (accept(token)) return op;
    }
    return std::nullopt;
  }

  void expect(std::string_view token) {
    if (token_.empty()) throw Error("`{}` is missing", token);
    if (!accept(token)) unexpected();
  }

  [[noreturn]] void unexpected() const {
    if (token_.empty()) throw Error("it ends too early");
    throw Error("unexpected `{}`{}", token_, token_ == "^" ? " (a power is `**`)" : "");
  }

  std::size_t add(Op op, std::vector<std::size_t> operands, Value value = {}) {
    nodes_.push_back({op, std::move(value), std::move(operands)});
    return nodes_.size() - 1;
  }

  std::size_t left_to_right(Operators operators, std::size_t (Parser::*operand)()) {
    std::size_t left = (this->*operand)();
    while (const auto op = accept_any(operators)) left = add(*op, {left, (this->*operand)()});
    return left;
  }

  std::size_t conditional() {
    const Nested nested(depth_);
    const std::size_t chosen = disjunction();
    if (!accept("if")) return chosen;
    const std::size_t condition = disjunction();
    expect("else");
    return add(Op::choose, {condition, chosen, conditional()});
  }

  std::size_t disjunction() { return left_to_right({{"or", Op::either}}, &Parser::conjunction); }
  std::size_t conjunction() { return left_to_right({{"and", Op::both}}, &Parser::inversion); }

  std::size_t inversion() {
    if (!accept("not")) return comparison();
    const Nested nested(depth_);
    return add(Op::invert, {inversion()});
  }

  std::size_t comparison() {
    std::vector<std::size_t> links = {sum()};
    while (const auto op = accept_any({{"<", Op::less},
                                       {"<=", Op::less_equal},
                                       {">", Op::greater},
                                       {">=", Op::greater_equal},
                                       {"==", Op::equal},
                                       {"!=", Op::not_equal}})) {
      links.push_back(add(*op, {sum()}));
    }
    return links.size() == 1 ? links[0] : add(Op::chain, links);
  }

  std::size_t sum() { return left_to_right({{"+", Op::add}, {"-", Op::subtract}}, &Parser::product); }

  std::size_t product() {
    return left_to_right({{"*", Op::multiply}, {"/", Op::divide}, {"//", Op::floor_divide}, {"%", Op::modulo}},
                         &Parser::factor);
  }

  std::size_t factor() {
    if (token_ == "-" || token_ == "+") {
      const Nested nested(depth_);
      if (accept("+")) return factor();
      advance();
      return add(Op::negate, {factor()});
    }
    const std::size_t base = atom();
    if (!accept("**")) return base;
    const Nested nested(depth_);
    return add(Op::power, {base, factor()});
  }

  std::size_t atom() {
    if (accept("(")) {
      const std::size_t inner = conditional();
      expect(")");
      return inner;
    }
    const std::string_view word = token_;
    std::optional<Value> literal = literal_of(word);
    const bool keyword = word == "if" || word == "else" || word == "and" || word == "or" || word == "not";
    if (!literal && (keyword || !is_identifier(word))) unexpected();
    advance();
    if (literal) return add(Op::literal, {}, std::move(*literal));
    return accept("(") ? call(word) : add(Op::name, {}, std::string(word));
  }

  static std::optional<Value> literal_of(std::string_view word) {
    if (word.starts_with('"') || word.starts_with('\'')) return std::string(word.substr(1, word.size() - 2));
    if (word == "True" || word == "true") return true;
    if (word == "False" || word == "false") return false;
    if (word == "None") return Value{};
    if (word.starts_with("torch.")) return parse_dtype(word);
    return parse_number(word);
  }

  std::size_t call(std::string_view name) {
    const auto* function = std::ranges::find(kFunctions, name, &Function::name);
    if (function == kFunctions.end()) {
      throw Error("unknown function `{}`; there are min, max, abs, cdiv, next_pow2, sqrt, sin and cos", name);
    }
    std::vector<std::size_t> arguments = {conditional()};
    while (accept(",")) arguments.push_back(conditional());
    expect(")");
    if (arguments.size() < function->fewest || arguments.size() > function->most) {
      throw Error("`{}` takes {}{}", name, function->most == SIZE_MAX ? "at least " : "",
                  counted(function->fewest, "argument"));
    }
    return add(function->op, arguments);
  }

  std::string_view rest_;
  std::string_view token_;
  std::vector<Expression::Node>& nodes_;
  int depth_ = 0;
};

}  // namespace

Expression::Expression(std::string_view text) : text_(text) {
  if (text.size() > kMaxLength) throw Error("an expression is longer than the limit of {} characters", kMaxLength);
  try {
    Parser(text, nodes_).parse();
  } catch (const Error& error) {
    throw Error("bad expression `{}`: {}", one_line(text, 80), error.what());
  }
}

std::vector<std::string> Expression::names() const {
  std::vector<std::string> names;
  for (const Node& node : nodes_) {
    if (node.op != Op::name) continue;
    const auto& name = std::get<std::string>(node.value);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

}  // namespace ksweep
