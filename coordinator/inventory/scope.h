// Params, and the evaluation of expressions over layers of them.
#pragma once

#include "common/input/document.h"
#include "common/model/launch_template.h"

namespace ksweep {

// Null for a literal. Throws InputError.
const Expression* expression_of(const Formula& formula);

// A string is an expression. Throws InputError.
Formula formula_in(const Node& node);

struct Param {
  Formula formula;
  const void* declaration = nullptr;  // equal for the params that one YAML anchor gives; never dereferenced
  // Its value in the scope that last asked, so that a param is evaluated once however many others use it.
  mutable std::uint64_t scope = 0;
  mutable std::optional<Value> value;  // empty while it is being evaluated
  mutable bool ever_evaluated = false;
};

// The usual order of strings. Most names differ in their first letter, which is quicker to compare than all of them.
struct ByName {
  bool operator()(const std::string& a, const std::string& b) const {
    return a[0] != b[0] ? std::char_traits<char>::lt(a[0], b[0]) : a < b;
  }
};

struct Params {
  std::map<std::string, Param, ByName> by_name;
  mutable bool all_evaluated = false;
};

// Lists mistakes, and keeps the names that have them, so that their users are not blamed as well.
void read_params(const Node::Child& entry, Params& params, Problems& problems);

// What expressions see in one variant of one case.
class Scope {
 public:
  // Later layers win.
  Scope(std::vector<const Params*> layers, std::string_view target);

  // A scope with one more layer. It records params if this one does.
  Scope with(const Params& inner) const;

  // From now on, the scope notes each param that it evaluates, with its value.
  void record_params() { records_ = true; }
  std::vector<Binding> take_recorded() { return std::exchange(recorded_, {}); }

  // Both throw InputError, at the innermost formula that fails.
  Value evaluate(const Formula& formula);
  Value lookup(const std::string& name, Place place);
  bool has_param(const std::string& name) const { return find(name) != nullptr; }

  // Evaluates the params that no scope has so far, and notes the first failure of each. One that never succeeds is a
  // mistake even if nothing uses it; one that fails only here may be meant for another kernel.
  void try_unused(std::map<const Param*, InputError>& failures);

 private:
  const Param* find(const std::string& name) const;

  std::vector<const Params*> layers_;
  std::string_view target_;
  std::uint64_t serial_;
  bool records_ = false;
  std::vector<Binding> recorded_;
  std::vector<std::string_view> chain_;  // the params being evaluated
};

}  // namespace ksweep
