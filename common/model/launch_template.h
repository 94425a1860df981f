// Launches as a spec states them: checked for form, with their expressions not yet evaluated. A plan holds those of a
// tuned variant, so that the coordinator can make the points that its search picks. Places and paths are not stored.
#pragma once

#include "common/base/place.h"
#include "common/model/expression.h"
#include "common/model/step.h"

namespace ksweep {

// A literal or an expression.
struct Formula {
  Place place;
  Value literal;  // or the expression's text
  bool is_expression = false;
  bool broken = false;  // its mistake is listed already
  mutable std::shared_ptr<const Expression> parsed;
};

struct NamedFormula {
  std::string name;
  Formula formula;
};

struct ToleranceDecl {
  std::optional<double> atol;
  std::optional<double> rtol;
};

struct InitDecl {
  Place place;
  InitKind kind = InitKind::zeros;
  std::vector<Formula> operands;  // the bounds of `randint`, the expression, or the parameters of the function
  std::string file;
  // The rest is of a function. The planner finds the last two, and the operands.
  std::string entry;
  Digest manifest;
  std::uint32_t required = 0;  // the first so many operands have no default
};

struct ArgDecl {
  Place place;
  std::string name;
  ArgKind kind = ArgKind::scalar;
  std::optional<Formula> dtype;
  std::optional<Formula> value;  // if absent, the param of the same name
  std::vector<Formula> shape;
  std::vector<Formula> strides;
  std::optional<Access> access;
  std::optional<InitDecl> init;
  ToleranceDecl tolerance;
  std::string alias;  // the tensor that it passes, whole or as a view, if it has no elements of its own
  std::vector<std::string> pointers;
  std::vector<Formula> block_shape;
  std::string parent;
  bool passed = true;
  std::optional<Formula> offset;
  bool is_name_only = false;  // in a step, it stands for the argument that was declared under that name
  bool broken = false;        // its mistake is listed already
};

// Each member that is present replaces that of an outer level.
struct LaunchDecl {
  std::optional<std::vector<ArgDecl>> args;
  std::optional<std::vector<Formula>> grid;
  std::optional<std::vector<Formula>> block;
  std::optional<Formula> shared_bytes;
  std::optional<Formula> num_warps;
  std::optional<Formula> num_stages;
  std::optional<Formula> cooperative;
};

struct StepTemplate {
  StepKind kind = StepKind::launch;
  std::vector<NamedFormula> params;
  LaunchDecl launch;
};

// A tuned case's baseline, before its evaluation.
struct PointTemplate {
  std::vector<NamedFormula> params;
  std::vector<LaunchDecl> launches;  // of its levels, the outermost first
  std::vector<StepTemplate> steps;
  ToleranceDecl tolerance;
  std::optional<Formula> bytes;
  std::optional<Formula> flops;
  std::vector<Formula> where;
  std::optional<Formula> score;
  std::vector<Formula> where_built;  // the conditions that name a resource
};

}  // namespace ksweep
