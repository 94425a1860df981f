#include "coordinator/inventory/evaluate_launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/input/limits.h"

namespace ksweep {
namespace {

std::int64_t integer_of(const Formula& formula, Scope& scope, std::string_view what, std::int64_t least) {
  const Value value = scope.evaluate(formula);
  try {
    const std::int64_t integer = as_integer(value);
    if (integer < least) throw Error("{} is {}", integer, least == 0 ? "negative" : "not positive");
    return integer;
  } catch (const Error& error) {
    throw InputError(formula.place, "{}: {}", what, error.what());
  }
}

std::vector<std::int64_t> integers_of(const std::vector<Formula>& formulas, Scope& scope, std::string_view what,
                                      std::int64_t least, Problems& problems) {
  std::vector<std::int64_t> integers;
  integers.reserve(formulas.size());
  for (const Formula& formula : formulas)
    problems.attempt(formula.place, [&] { integers.push_back(integer_of(formula, scope, what, least)); });
  if (integers.size() < formulas.size()) throw AlreadyReported();
  return integers;
}

DType dtype_of(const Formula& formula, Scope& scope) {
  const Value value = scope.evaluate(formula);
  if (const auto* dtype = std::get_if<DType>(&value)) return *dtype;
  const auto* text = std::get_if<std::string>(&value);
  if (const auto named = parse_dtype(text != nullptr ? *text : "")) return *named;
  throw InputError(formula.place, "dtype: {} is not one", to_text(value));
}

// Checks the tensor's size, and drops strides that say row-major.
void settle_layout(Tensor& tensor) {
  auto elements = static_cast<double>(size_of(tensor.dtype));
  double extent = elements * (static_cast<double>(tensor.offset) + 1);
  bool row_major = true;
  double dense_stride = 1;
  for (std::size_t axis = tensor.shape.size(); axis-- > 0;) {
    const auto length = static_cast<double>(std::max<std::int64_t>(tensor.shape[axis], 1));
    elements *= length;
    if (tensor.strides.empty()) continue;
    const auto stride = static_cast<double>(tensor.strides[axis]);
    extent += (length - 1) * stride * static_cast<double>(size_of(tensor.dtype));
    row_major &= stride == std::exchange(dense_stride, dense_stride * length);
  }
  if (std::max(elements, extent) > limits::kTensorBytes)
    throw Error("the size of `{}` overflows the limit of 256 TiB", tensor.name);
  if (row_major) tensor.strides.clear();
  if (tensor.strides.empty() || tensor.access == Access::in || tensor.elements() == 0) return;

  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] > 1) axes.emplace_back(tensor.strides[axis], tensor.shape[axis]);
  }
  std::ranges::sort(axes);
  for (std::int64_t reach = 0; const auto& [stride, length] : axes) {
    if (stride <= reach)
      throw Error("the strides of `{}` make its elements overlap, which only an `in` tensor's may", tensor.name);
    reach += stride * (length - 1);
  }
}

Init evaluate_init(const InitDecl& decl, const Tensor& tensor, Scope& scope, const LaunchContext& context) {
  Init init{.kind = decl.kind};
  const auto check_fits = [&](const Value& value) {
    std::byte element[sizeof(double)];
    store_value(tensor.dtype, value, element);
  };
  if ((init.kind == InitKind::randn || init.kind == InitKind::rand) && !is_float(tensor.dtype)) {
    throw Error("`{}` draws floats; for {} use {{randint: [low, high]}}", name_of(init.kind), name_of(tensor.dtype));
  }
  if (init.kind == InitKind::arange && tensor.elements() > 0)
    check_fits(static_cast<std::int64_t>(tensor.elements() - 1));
  if (init.kind == InitKind::randint) {
    init.low = integer_of(decl.operands[0], scope, "randint", INT64_MIN);
    init.high = integer_of(decl.operands[1], scope, "randint", INT64_MIN);
    if (init.low >= init.high) throw Error("randint: no integer is at least {} and below {}", init.low, init.high);
    check_fits(init.low);
    check_fits(init.high - 1);
  } else if (init.kind == InitKind::expr) {
    const Formula& formula = decl.operands[0];
    init.expr = formula.is_expression ? formula.expression()->text() : to_text(formula.literal);
    for (const std::string& name : formula.is_expression ? formula.expression()->names() : std::vector<std::string>()) {
      if (name != "i") init.names.push_back({name, scope.lookup(name, formula.place)});
    }
    const Expression expression(init.expr);
    const auto elements = static_cast<std::int64_t>(tensor.elements());
    for (const std::int64_t index : {std::int64_t{0}, elements - 1}) {
      const auto lookup = [&](const std::string& name) {
        return name == "i" ? Value(index) : scope.lookup(name, formula.place);
      };
      if (elements > 0) check_fits(expression.evaluate(lookup));
    }
  } else if (init.kind == InitKind::file) {
    init.file = context.data(decl.file, tensor);
  }
  return init;
}

Tensor evaluate_tensor(const ArgDecl& decl, Access default_access, Scope& scope, const LaunchContext& context,
                       Problems& problems) {
  if (!decl.dtype) {
    return {.name = decl.name,
            .dtype = DType::u64,
            .shape = {std::ssize(decl.pointers)},
            .init = {.kind = InitKind::pointers, .pointers = decl.pointers}};
  }
  Tensor tensor{.name = decl.name, .access = decl.access.value_or(default_access)};
  const Formula& dtype = *decl.dtype;
  bool sound = problems.attempt(decl.place, [&] { tensor.dtype = dtype_of(dtype, scope); });
  sound &= problems.attempt(decl.place, [&] { tensor.shape = integers_of(decl.shape, scope, "shape", 0, problems); });
  sound &=
      problems.attempt(decl.place, [&] { tensor.strides = integers_of(decl.strides, scope, "strides", 0, problems); });
  if (decl.offset)
    sound &= problems.attempt(decl.place, [&] { tensor.offset = integer_of(*decl.offset, scope, "offset", 0); });
  if (!sound) throw AlreadyReported();
  settle_layout(tensor);
  if (decl.init) {
    tensor.init = evaluate_init(*decl.init, tensor, scope, context);
  } else if (tensor.is_input()) {
    tensor.init.kind = is_float(tensor.dtype) ? InitKind::randn : InitKind::zeros;
  }
  return tensor;
}

Arg evaluate_scalar(const ArgDecl& decl, Language language, Scope& scope) {
  if (!decl.value && !scope.has_param(decl.name)) {
    throw Error("`{0}` has no `value`, `expr` or `shape`, and there is no param `{0}`", decl.name);
  }
  Arg arg{.name = decl.name,
          .kind = decl.kind,
          .value = decl.value ? scope.evaluate(*decl.value) : scope.lookup(decl.name, decl.place),
          .parent = decl.parent};
  if (arg.value == Value{}) {
    if (decl.dtype && decl.kind == ArgKind::scalar && language == Language::cpp)
      throw Error("the scalar `{}` is null; give it a number, or drop its `dtype` to pass a null pointer", decl.name);
    return arg;
  }
  if (!decl.dtype) {
    if (decl.kind == ArgKind::scalar && language != Language::triton)
      throw Error("the scalar `{}` needs a `dtype`", decl.name);
    return arg;
  }
  const DType dtype = arg.dtype.emplace(dtype_of(*decl.dtype, scope));
  std::byte element[sizeof(double)];
  store_value(dtype, arg.value, element);
  if (is_float(dtype)) {
    arg.value = as_number(arg.value);
    if (std::isfinite(as_number(arg.value)) && !std::isfinite(load_double(dtype, element)))
      throw Error("{} overflows {}", to_text(arg.value), name_of(dtype));
  } else {
    arg.value = dtype == DType::bool_ ? Value(is_true(arg.value)) : Value(as_integer(arg.value));
  }
  return arg;
}

void settle_tolerances(Launch& launch, const std::vector<ArgDecl>& args, const ToleranceDecl& of_kernel) {
  double of_inputs = 0;
  for (const Tensor& tensor : launch.tensors) {
    const bool counts = tensor.dtype == DType::fp32 || tensor.dtype == DType::fp16 || tensor.dtype == DType::bf16;
    if (counts && tensor.is_input()) of_inputs = std::max(of_inputs, default_rtol(tensor.dtype));
  }
  for (Tensor& tensor : launch.tensors) {
    if (!tensor.is_output() || !is_float(tensor.dtype)) continue;
    const ToleranceDecl& own = std::ranges::find(args, tensor.name, &ArgDecl::name)->tolerance;
    tensor.rtol = own.rtol.value_or(of_kernel.rtol.value_or(std::max(default_rtol(tensor.dtype), of_inputs)));
    tensor.atol = own.atol ? own.atol : of_kernel.atol;
  }
}

// That of the last level to have one.
template <class T>
const T* merged(std::span<const Level* const> levels, std::optional<T> LaunchDecl::* member) {
  const T* found = nullptr;
  for (const Level* level : levels) {
    if (!level->launch) continue;
    if (const std::optional<T>& value = *level->launch.*member) found = &*value;
  }
  return found;
}

}  // namespace

Launch evaluate_launch(std::span<const Level* const> levels, const LaunchContext& context, Scope& scope,
                       Problems& problems) {
  const Language language = context.language;
  const std::vector<ArgDecl>* args = merged(levels, &LaunchDecl::args);
  if (args == nullptr) throw InputError(context.kernel, "there is no `launch` with `args`");
  const bool states_access = std::ranges::any_of(*args, [](const ArgDecl& arg) { return arg.access.has_value(); });
  Launch launch;
  launch.args.reserve(args->size());
  launch.tensors.reserve(std::ranges::count(*args, ArgKind::tensor, &ArgDecl::kind));
  bool sound = true;
  for (const ArgDecl& decl : *args) {
    sound &= !decl.broken && problems.attempt(decl.place, [&] {
      if (language != Language::triton && (decl.kind >= ArgKind::tuple || !decl.block_shape.empty()))
        throw Error("only a Triton kernel takes a `tuple`, a `function` or a `block_shape`");
      if (decl.kind != ArgKind::tensor) return launch.args.push_back(evaluate_scalar(decl, language, scope));
      if (decl.alias.empty())
        launch.tensors.push_back(
            evaluate_tensor(decl, states_access ? Access::in : Access::inout, scope, context, problems));
      if (!decl.passed) return;
      launch.args.push_back({.name = decl.name,
                             .kind = ArgKind::tensor,
                             .tensor = decl.alias.empty() ? decl.name : decl.alias,
                             .value = decl.value ? decl.value->literal : Value(),
                             .parent = decl.parent,
                             .block_shape = integers_of(decl.block_shape, scope, "block_shape", 1, problems)});
    });
  }
  const auto geometry = [&](auto member, auto store) {
    if (const auto* formula = merged(levels, member))
      sound &= problems.attempt(context.kernel, [&] { store(*formula); });
  };
  geometry(&LaunchDecl::grid, [&](const auto& grid) { launch.grid = integers_of(grid, scope, "grid", 0, problems); });
  geometry(&LaunchDecl::block,
           [&](const auto& block) { launch.block = integers_of(block, scope, "block", 1, problems); });
  geometry(&LaunchDecl::shared_bytes,
           [&](const Formula& bytes) { launch.shared_bytes = integer_of(bytes, scope, "shared_bytes", 0); });
  geometry(&LaunchDecl::num_warps,
           [&](const Formula& warps) { launch.num_warps = integer_of(warps, scope, "num_warps", 1); });
  geometry(&LaunchDecl::num_stages,
           [&](const Formula& stages) { launch.num_stages = integer_of(stages, scope, "num_stages", 0); });
  if (!sound) throw AlreadyReported();
  settle_tolerances(launch, *args, context.tolerance);
  return launch;
}

double evaluate_amount(const std::optional<Formula>& formula, Scope& scope, std::string_view what) {
  if (!formula) return 0;
  const Value value = scope.evaluate(*formula);
  const bool is_number = std::holds_alternative<std::int64_t>(value) || std::holds_alternative<double>(value);
  if (is_number && as_number(value) >= 0 && std::isfinite(as_number(value))) return as_number(value);
  throw InputError(formula->place, "{}: {} is not a count", what, to_text(value));
}

std::optional<std::string> differing_tensor(const Launch& one, const Launch& other) {
  for (const auto& [first, second] : {std::pair{&one, &other}, {&other, &one}}) {
    for (const Tensor& tensor : first->tensors) {
      const Tensor* twin = second->find_tensor(tensor.name);
      if (tensor.access != Access::scratch && (twin == nullptr || *twin != tensor)) return tensor.name;
    }
  }
  return std::nullopt;
}

void check_same_tensors(const Variant& variant, const Variant& baseline) {
  if (const auto name = differing_tensor(variant.launch, baseline.launch)) {
    throw Error("variants must agree on every tensor but scratch, and `{}` differs between `{}` and `{}`", *name,
                variant.name, baseline.name);
  }
}

}  // namespace ksweep
