#include "coordinator/inventory/evaluate_variant.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/base/limits.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

bool has_own_elements(const ArgDecl& decl) { return decl.kind == ArgKind::tensor && decl.alias.empty(); }

void settle_tolerances(std::vector<Tensor>& tensors, const std::vector<ArgDecl>& args, const ToleranceDecl& of_kernel) {
  double of_inputs = 0;
  for (const Tensor& tensor : tensors) {
    const bool counts = tensor.dtype == DType::fp32 || tensor.dtype == DType::fp16 || tensor.dtype == DType::bf16;
    if (counts && tensor.is_input()) of_inputs = std::max(of_inputs, default_rtol(tensor.dtype));
  }
  for (Tensor& tensor : tensors) {
    if (!tensor.is_output() || !is_float(tensor.dtype)) continue;
    const ToleranceDecl& own = std::ranges::find(args, tensor.name, &ArgDecl::name)->tolerance;
    tensor.rtol = own.rtol.value_or(of_kernel.rtol.value_or(std::max(default_rtol(tensor.dtype), of_inputs)));
    tensor.atol = own.atol ? own.atol : of_kernel.atol;
  }
}

class VariantEvaluator {
 public:
  VariantEvaluator(const VariantSource& source, Scope& scope, Problems& problems)
      : source_(source), scope_(scope), problems_(problems), declared_(inherited(nullptr, &LaunchDecl::args)) {
    if (declared_ == nullptr) throw InputError(source.place, "there is no `launch` with `args`");
  }

  Variant variant() {
    if (source_.with_params) scope_.record_params();
    add_declared_tensors();
    take_params(scope_, nullptr);
    made_.steps.reserve(source_.steps.size());
    for (const StepDecl& decl : source_.steps) {
      std::optional<Scope> own;
      add_step(decl, decl.level.params.by_name.empty() ? scope_ : own.emplace(scope_.with(decl.level.params)));
    }
    if (!is_sound_) throw AlreadyReported();
    settle_tolerances(made_.tensors, *declared_, source_.tolerance);
    std::ranges::sort(made_.params, {}, &Binding::name);
    return std::move(made_);
  }

  std::vector<Arg> declared_args(Language language) {
    add_declared_tensors();
    std::vector<Arg> args;
    for (const ArgDecl& decl : *declared_) {
      if (decl.passed) attempt(decl, [&] { args.push_back(argument(decl, traits_of(language), scope_)); });
    }
    if (!is_sound_) throw AlreadyReported();
    return args;
  }

 private:
  // The step's own value, or else that of the innermost level that has one.
  template <class T>
  const T* inherited(const Level* step, std::optional<T> LaunchDecl::* member) const {
    const auto of = [&](const Level* level) {
      return level != nullptr && level->launch && *level->launch.*member ? &*(*level->launch.*member) : nullptr;
    };
    const T* found = of(step);
    for (std::size_t i = source_.levels.size(); found == nullptr && i-- > 0;) found = of(source_.levels[i]);
    return found;
  }

  template <class Action>
  void attempt(const ArgDecl& decl, Action action) {
    is_sound_ &= !decl.broken && problems_.attempt(decl.place, action);
  }

  void add_declared_tensors() {
    const bool states_access =
        std::ranges::any_of(*declared_, [](const ArgDecl& arg) { return arg.access.has_value(); });
    made_.tensors.reserve(std::ranges::count_if(*declared_, has_own_elements));
    for (const ArgDecl& decl : *declared_) {
      attempt(decl, [&] {
        if (!has_own_elements(decl)) return;
        made_.tensors.push_back(
            evaluate_tensor(decl, states_access ? Access::in : Access::inout, scope_, source_.data, problems_));
      });
    }
    for (const ArgDecl& decl : *declared_) {
      std::vector<std::string_view> chain;
      if (is_sound_ && decl.init && decl.init->kind == InitKind::function)
        attempt(decl, [&] { bind_init(decl, chain); });
    }
  }

  // Gives an `init` function the tensors and params that it names. `chain` has the tensors that wait for this one.
  void bind_init(const ArgDecl& decl, std::vector<std::string_view>& chain) {
    if (std::ranges::count(chain, decl.name) > 0)
      throw Error("these tensors are computed from each other: {} -> {}", fmt::join(chain, " -> "), decl.name);
    if (chain.size() == limits::kInitChain)
      throw Error("tensors are computed from each other more than {} deep", limits::kInitChain);
    chain.emplace_back(decl.name);
    const InitDecl& function = *decl.init;
    Init init{.kind = InitKind::function, .expr = function.entry, .file = function.manifest};
    for (std::size_t i = 0; i < function.operands.size(); ++i) {
      const auto& name = std::get<std::string>(function.operands[i].literal);
      if (const Tensor* source = find_tensor(made_.tensors, name)) {
        if (!source->is_input() || source->init.kind == InitKind::pointers)
          throw InputError(function.place, "`{}` takes `{}`, which is not an input with values", function.entry, name);
        if (source->init.kind == InitKind::function)
          bind_init(*std::ranges::find(*declared_, name, &ArgDecl::name), chain);
        init.sources.push_back({.name = name, .dtype = source->dtype, .shape = source->shape, .init = source->init});
      } else if (scope_.has_param(name)) {
        init.names.push_back({name, scope_.lookup(name, function.place)});
      } else if (i < function.required) {
        throw InputError(function.place, "`{}` takes `{}`, which is neither a tensor nor a param", function.entry,
                         name);
      }
    }
    made_.tensors[position_of_tensor(made_.tensors, decl.name)].init = std::move(init);
    chain.pop_back();
  }

  // Steps that come from one YAML anchor introduce the same tensor again.
  void add_scratch(const ArgDecl& decl, Scope& scope) {
    Tensor scratch = evaluate_tensor(decl, Access::scratch, scope, source_.data, problems_);
    const Tensor* known = find_tensor(made_.tensors, decl.name);
    if (known == nullptr) return made_.tensors.push_back(std::move(scratch));
    if (*known != scratch)
      throw Error("there is a tensor `{0}` already; write just `{0}` to pass it, or give this one another name",
                  decl.name);
  }

  // A tensor is also missing after a mistake in its own declaration, which is then the one to show.
  const Tensor& tensor_named(const std::string& name) const {
    if (const Tensor* tensor = find_tensor(made_.tensors, name)) return *tensor;
    if (!is_sound_) throw AlreadyReported();
    std::vector<std::string_view> names;
    names.reserve(made_.tensors.size());
    for (const Tensor& tensor : made_.tensors) names.emplace_back(tensor.name);
    throw Error("no tensor `{}` with a `shape` is declared before this step{}", name, suggestion(name, names));
  }

  Arg argument(const ArgDecl& decl, const LanguageTraits& language, Scope& scope) {
    if (!language.takes_python_args && (decl.kind >= ArgKind::tuple || !decl.block_shape.empty()))
      throw Error("only a Triton kernel takes a `tuple`, a `function` or a `block_shape`");
    if (decl.kind != ArgKind::tensor) return evaluate_scalar(decl, language, scope);
    Arg arg{.name = decl.name,
            .kind = ArgKind::tensor,
            .tensor = decl.alias.empty() ? decl.name : decl.alias,
            .value = decl.value ? decl.value->literal : Value(),
            .parent = decl.parent};
    if (!decl.block_shape.empty()) arg.block_shape = integers_of(decl.block_shape, scope, "block_shape", 1, problems_);
    if (!decl.alias.empty()) arg.view = evaluate_view(decl, tensor_named(decl.alias), scope, problems_);
    return arg;
  }

  // The declaration of that name in `launch.args` or else in an earlier step, and the members of a tuple after it.
  std::span<const ArgDecl> declaration_of(const std::string& name) const {
    std::vector<std::string_view> names;
    for (std::size_t list = 0; list <= of_earlier_steps_.size(); ++list) {
      const std::vector<ArgDecl>& args = list == 0 ? *declared_ : *of_earlier_steps_[list - 1];
      for (auto arg = args.begin(); arg != args.end(); ++arg) {
        if (arg->is_name_only || !arg->parent.empty()) continue;
        if (arg->name == name)
          return {arg, std::find_if(arg + 1, args.end(), [](const ArgDecl& next) { return next.parent.empty(); })};
        names.emplace_back(arg->name);
      }
    }
    throw Error(
        "`{}` is not declared in `launch.args` or by an earlier step{}", name,
        scope_.has_param(name)
            ? fmt::format("; to pass that param, write `{{name: {}}}` with a `dtype` or `kind: constexpr`", name)
            : suggestion(name, names));
  }

  void add_args(const StepDecl& step, const LanguageTraits& language, Scope& scope, std::vector<Arg>& args) {
    const std::vector<ArgDecl>* decls = inherited(&step.level, &LaunchDecl::args);
    args.reserve(decls->size());
    for (const ArgDecl& decl : *decls) {
      attempt(decl, [&] {
        if (decl.is_name_only) {
          for (const ArgDecl& named : declaration_of(decl.name))
            attempt(named, [&] { args.push_back(argument(named, language, scope)); });
          return;
        }
        if (decls != declared_ && has_own_elements(decl)) add_scratch(decl, scope);
        if (decl.passed) args.push_back(argument(decl, language, scope));
      });
    }
    if (decls != declared_) of_earlier_steps_.push_back(decls);
  }

  void add_geometry(const Level* step, Scope& scope, Launch& launch) {
    const auto evaluate = [&](auto member, auto store) {
      if (const auto* formula = inherited(step, member))
        is_sound_ &= problems_.attempt(source_.place, [&] { store(*formula); });
    };
    evaluate(&LaunchDecl::grid,
             [&](const auto& grid) { launch.grid = integers_of(grid, scope, "grid", 0, problems_); });
    evaluate(&LaunchDecl::block,
             [&](const auto& block) { launch.block = integers_of(block, scope, "block", 1, problems_); });
    evaluate(&LaunchDecl::shared_bytes,
             [&](const Formula& bytes) { launch.shared_bytes = integer_of(bytes, scope, "shared_bytes", 0); });
    evaluate(&LaunchDecl::num_warps,
             [&](const Formula& warps) { launch.num_warps = integer_of(warps, scope, "num_warps", 1); });
    evaluate(&LaunchDecl::num_stages,
             [&](const Formula& stages) { launch.num_stages = integer_of(stages, scope, "num_stages", 0); });
    evaluate(&LaunchDecl::cooperative,
             [&](const Formula& flag) { launch.is_cooperative = is_true(scope.evaluate(flag)); });
  }

  // Also gives a fill's value the dtype of its tensor.
  void check_transfer(Step& step, Scope& scope) const {
    std::vector<Arg>& args = step.launch.args;
    const bool is_copy = step.kind == StepKind::copy;
    for (const Arg& arg : std::span(args).first(is_copy ? 2 : 1)) {
      if (arg.kind != ArgKind::tensor)
        throw Error("a {} takes tensors, and `{}` is not one", name_of(step.kind), arg.name);
    }
    const Tensor from = as_passed(made_.tensors, args[0]);
    const Tensor to = as_passed(made_.tensors, args[is_copy ? 1 : 0]);
    if (to.access == Access::in)
      throw Error("the {} would change the input `{}`; make that `inout` or `scratch`", name_of(step.kind), to.name);
    if (has_overlap(to)) throw Error("the strides of the view of `{}` make its elements overlap", to.name);
    if (from.dtype != to.dtype) {
      throw Error("a copy does not convert, and `{}` is {} while `{}` is {}", from.name, name_of(from.dtype), to.name,
                  name_of(to.dtype));
    }
    const auto end_of = [](const Tensor& part) { return part.offset + static_cast<std::int64_t>(part.extent()); };
    if (is_copy && from.name == to.name && from.offset < end_of(to) && to.offset < end_of(from))
      throw Error("the source and the destination of the copy overlap in `{}`", to.name);
    if (!is_copy) {
      if (args[1].value == Value{}) throw Error("the `value` of a fill is null; give it a number");
      const ArgDecl typed{
          .name = "value", .dtype = Formula{.literal = to.dtype}, .value = Formula{.literal = args[1].value}};
      args[1] = evaluate_scalar(typed, kOfTransfers, scope);
    }
    transfer_of(step.kind, step.launch, made_.tensors);
  }

  void add_step(const StepDecl& decl, Scope& scope) {
    Step& step = made_.steps.emplace_back();
    step.kind = decl.kind;
    const bool is_launch = decl.kind == StepKind::launch;
    add_args(decl, is_launch ? traits_of(decl.program.language.value()) : kOfTransfers, scope, step.launch.args);
    if (is_launch) {
      add_geometry(&decl.level, scope, step.launch);
    } else if (is_sound_) {
      is_sound_ = problems_.attempt(decl.level.place, [&] { check_transfer(step, scope); });
    }
    take_params(scope, &step);
  }

  // The first value of each param is the variant's.
  void take_params(Scope& scope, Step* step) {
    for (Binding& used : scope.take_recorded()) {
      const auto known = std::ranges::find(made_.params, used.name, &Binding::name);
      if (known == made_.params.end()) {
        made_.params.push_back(std::move(used));
      } else if (step != nullptr && *known != used) {
        step->params.push_back(std::move(used));
      }
    }
  }

  // A fill's value is first evaluated without a dtype.
  static inline const LanguageTraits kOfTransfers{.takes_python_args = true};

  const VariantSource& source_;
  Scope& scope_;
  Problems& problems_;
  const std::vector<ArgDecl>* declared_;
  std::vector<const std::vector<ArgDecl>*> of_earlier_steps_;
  Variant made_;
  bool is_sound_ = true;
};

}  // namespace

Variant evaluate_variant(const VariantSource& source, Scope& scope, Problems& problems) {
  return VariantEvaluator(source, scope, problems).variant();
}

std::vector<Arg> evaluate_declared_args(const VariantSource& source, Language language, Scope& scope,
                                        Problems& problems) {
  return VariantEvaluator(source, scope, problems).declared_args(language);
}

double evaluate_amount(const std::optional<Formula>& formula, Scope& scope, std::string_view what) {
  if (!formula) return 0;
  const Value value = scope.evaluate(*formula);
  const bool is_number = std::holds_alternative<std::int64_t>(value) || std::holds_alternative<double>(value);
  if (is_number && as_number(value) >= 0 && std::isfinite(as_number(value))) return as_number(value);
  throw InputError(formula->place, "{}: {} is not a count", what, to_text(value));
}

std::optional<std::string> differing_tensor(const std::vector<Tensor>& one, const std::vector<Tensor>& other) {
  for (const auto& [first, second] : {std::pair{&one, &other}, {&other, &one}}) {
    for (const Tensor& tensor : *first) {
      const Tensor* namesake = find_tensor(*second, tensor.name);
      if (!tensor.is_own_of_variant() && (namesake == nullptr || *namesake != tensor)) return tensor.name;
    }
  }
  return std::nullopt;
}

void check_same_tensors(const Variant& variant, const Variant& baseline) {
  if (const auto name = differing_tensor(variant.tensors, baseline.tensors)) {
    throw Error(
        "variants must agree on every tensor but scratch and computed inputs, and `{}` differs between `{}` and `{}`",
        *name, variant.name, baseline.name);
  }
}

}  // namespace ksweep
