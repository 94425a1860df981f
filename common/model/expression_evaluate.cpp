// pow, sin and cos go through long double: the C library picks its double versions by the CPU's features, and their
// last bits then differ between hosts.
#include <cmath>
#include <compare>

#include "common/base/error.h"
#include "common/model/expression.h"

namespace ksweep {
namespace {

using Op = Expression::Op;
using Integer = std::int64_t;

bool is_integral(const Value& value) {
  return std::holds_alternative<Integer>(value) || std::holds_alternative<bool>(value);
}
bool is_numeric(const Value& value) { return is_integral(value) || std::holds_alternative<double>(value); }

void refuse_overflow(bool overflowed) {
  if (overflowed) throw Error("the result overflows a 64-bit integer");
}

Integer integer_power(Integer base, Integer exponent) {
  Integer result = 1;
  for (; exponent > 0; exponent >>= 1) {
    if ((exponent & 1) != 0) refuse_overflow(__builtin_mul_overflow(result, base, &result));
    if (exponent > 1) refuse_overflow(__builtin_mul_overflow(base, base, &base));
  }
  return result;
}

Integer integer_arithmetic(Op op, Integer a, Integer b) {
  Integer result = 0;
  switch (op) {
    case Op::add: refuse_overflow(__builtin_add_overflow(a, b, &result)); return result;
    case Op::subtract: refuse_overflow(__builtin_sub_overflow(a, b, &result)); return result;
    case Op::multiply: refuse_overflow(__builtin_mul_overflow(a, b, &result)); return result;
    case Op::power: return integer_power(a, b);
    default: break;
  }
  if (b == -1) return op == Op::modulo ? 0 : integer_arithmetic(Op::subtract, 0, a);
  const Integer remainder = a % b;
  const bool rounded_up = remainder != 0 && (remainder < 0) != (b < 0);
  if (op == Op::modulo) return rounded_up ? remainder + b : remainder;
  const Integer floor = a / b - (rounded_up ? 1 : 0);
  return op == Op::cdiv && remainder != 0 ? floor + 1 : floor;
}

double float_arithmetic(Op op, double a, double b) {
  switch (op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return static_cast<double>(std::pow(static_cast<long double>(a), b));
    default: break;
  }
  double remainder = std::fmod(a, b);
  if (remainder != 0 && (remainder < 0) != (b < 0)) remainder += b;
  return op == Op::modulo ? remainder : std::round((a - remainder) / b);
}

Value arithmetic(Op op, const Value& a, const Value& b) {
  const double x = as_number(a);
  const double y = as_number(b);
  const bool divides = op == Op::divide || op == Op::floor_divide || op == Op::modulo || op == Op::cdiv;
  if ((divides && y == 0) || (op == Op::power && x == 0 && y < 0)) throw Error("division by zero");
  const bool stays_integral = is_integral(a) && is_integral(b) && op != Op::divide && (op != Op::power || y >= 0);
  if (stays_integral || op == Op::cdiv) return integer_arithmetic(op, as_integer(a), as_integer(b));
  const double result = float_arithmetic(op, x, y);
  if (!std::isfinite(result) && std::isfinite(x) && std::isfinite(y)) {
    throw Error("the result {}", std::isnan(result) ? "is not a real number" : "overflows a 64-bit float");
  }
  return result;
}

std::partial_ordering order(const Value& a, const Value& b) {
  if (is_integral(a) && is_integral(b)) return as_integer(a) <=> as_integer(b);
  return as_number(a) <=> as_number(b);
}

// A dtype equals its name in quotes, so that either spelling can be tested.
bool equal(const Value& a, const Value& b) {
  if (is_numeric(a) && is_numeric(b)) return std::is_eq(order(a, b));
  if (std::holds_alternative<std::string>(a) && std::holds_alternative<DType>(b)) return equal(b, a);
  if (std::holds_alternative<DType>(a) && std::holds_alternative<std::string>(b)) {
    return parse_dtype(std::get<std::string>(b)) == std::get<DType>(a);
  }
  return a == b;
}

bool compare(Op op, const Value& a, const Value& b) {
  switch (op) {
    case Op::less: return std::is_lt(order(a, b));
    case Op::less_equal: return std::is_lteq(order(a, b));
    case Op::greater: return std::is_gt(order(a, b));
    case Op::greater_equal: return std::is_gteq(order(a, b));
    default: return equal(a, b) == (op == Op::equal);
  }
}

Value unary(Op op, const Value& value) {
  const double number = as_number(value);
  switch (op) {
    case Op::negate: return is_integral(value) ? arithmetic(Op::subtract, Integer{0}, value) : Value(-number);
    case Op::abs: return std::signbit(number) ? unary(Op::negate, value) : value;
    case Op::next_pow2: {
      const Integer integer = as_integer(value);
      refuse_overflow(integer > Integer{1} << 62);
      return integer <= 1 ? 1 : static_cast<Integer>(std::bit_ceil(static_cast<std::uint64_t>(integer)));
    }
    case Op::sqrt:
      if (number < 0) throw Error("square root of the negative number {}", to_text(value));
      return std::sqrt(number);
    case Op::sin: return static_cast<double>(std::sin(static_cast<long double>(number)));
    default: return static_cast<double>(std::cos(static_cast<long double>(number)));
  }
}

}  // namespace

Value Expression::evaluate(const Node& node, const Lookup& lookup) const {
  const auto operand = [&](std::size_t i) { return evaluate(nodes_[node.operands[i]], lookup); };
  if (node.op == Op::literal) return node.value;
  if (node.op == Op::name) return lookup(std::get<std::string>(node.value));
  Value first = operand(0);
  switch (node.op) {
    case Op::choose: return operand(is_true(first) ? 1 : 2);
    case Op::either: return is_true(first) ? first : operand(1);
    case Op::both: return is_true(first) ? operand(1) : first;
    case Op::invert: return !is_true(first);
    case Op::chain:
      for (std::size_t i = 1; i < node.operands.size(); ++i) {
        const Node& link = nodes_[node.operands[i]];
        Value next = evaluate(nodes_[link.operands[0]], lookup);
        if (!compare(link.op, first, next)) return false;
        first = std::move(next);
      }
      return true;
    case Op::min:
    case Op::max:
      for (std::size_t i = 1; i < node.operands.size(); ++i) {
        Value next = operand(i);
        if (compare(node.op == Op::min ? Op::less : Op::greater, next, first)) first = std::move(next);
      }
      return first;
    default: return node.operands.size() == 1 ? unary(node.op, first) : arithmetic(node.op, first, operand(1));
  }
}

}  // namespace ksweep
