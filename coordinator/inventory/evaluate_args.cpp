#include "coordinator/inventory/evaluate_args.h"

#include <algorithm>
#include <cmath>

#include "common/base/limits.h"
#include "coordinator/inventory/space.h"

namespace ksweep {
namespace {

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
}

Init evaluate_init(const InitDecl& decl, const Tensor& tensor, Scope& scope, const DataFiles& data) {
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
    init.expr = formula.is_expression ? expression_of(formula)->text() : to_text(formula.literal);
    for (const std::string& name :
         formula.is_expression ? expression_of(formula)->names() : std::vector<std::string>()) {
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
    init.file = data(decl.file, tensor);
  }
  return init;
}

}  // namespace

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

bool has_overlap(const Tensor& tensor) {
  if (tensor.strides.empty() || tensor.elements() == 0) return false;
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] > 1) axes.emplace_back(tensor.strides[axis], tensor.shape[axis]);
  }
  std::ranges::sort(axes);
  for (std::int64_t reach = 0; const auto& [stride, length] : axes) {
    if (stride <= reach) return true;
    reach += stride * (length - 1);
  }
  return false;
}

Tensor evaluate_tensor(const ArgDecl& decl, Access default_access, Scope& scope, const DataFiles& data,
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
  if (tensor.access != Access::in && has_overlap(tensor))
    throw Error("the strides of `{}` make its elements overlap, which only an `in` tensor's may", tensor.name);
  if (decl.init) {
    tensor.init = evaluate_init(*decl.init, tensor, scope, data);
  } else if (tensor.is_input()) {
    tensor.init.kind = is_float(tensor.dtype) ? InitKind::randn : InitKind::zeros;
  }
  return tensor;
}

std::optional<View> evaluate_view(const ArgDecl& decl, const Tensor& viewed, Scope& scope, Problems& problems) {
  if (decl.shape.empty() && !decl.offset) return std::nullopt;
  const auto extent = static_cast<std::int64_t>(viewed.extent());
  Tensor part{.name = decl.name,
              .dtype = viewed.dtype,
              .shape = integers_of(decl.shape, scope, "shape", 0, problems),
              .strides = integers_of(decl.strides, scope, "strides", 0, problems),
              .offset = decl.offset ? integer_of(*decl.offset, scope, "offset", 0) : 0};
  if (decl.shape.empty()) part.shape = {std::max<std::int64_t>(extent - part.offset, 0)};
  settle_layout(part);
  if (const std::int64_t end = part.offset + static_cast<std::int64_t>(part.extent()); end > extent)
    throw Error("the view needs {} elements of `{}`, which has {}", end, viewed.name, extent);
  return View{part.offset, std::move(part.shape), std::move(part.strides)};
}

Arg evaluate_scalar(const ArgDecl& decl, const LanguageTraits& language, Scope& scope) {
  if (!decl.value && !scope.has_param(decl.name)) {
    throw Error("`{0}` has no `value`, `expr` or `shape`, and there is no param `{0}`", decl.name);
  }
  Arg arg{.name = decl.name,
          .kind = decl.kind,
          .value = decl.value ? scope.evaluate(*decl.value) : scope.lookup(decl.name, decl.place),
          .parent = decl.parent};
  if (arg.value == Value{}) {
    if (decl.dtype && decl.kind == ArgKind::scalar && language.has_c_entries)
      throw Error("the scalar `{}` is null; give it a number, or drop its `dtype` to pass a null pointer", decl.name);
    return arg;
  }
  if (!decl.dtype) {
    if (decl.kind == ArgKind::scalar && !language.takes_python_args)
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

}  // namespace ksweep
