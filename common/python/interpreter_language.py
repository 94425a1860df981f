"""Points `triton.language` at the interpreter for good, and gives Python's own syntax the compiler's meaning."""

import ast
import builtins
import copy
import functools
import inspect
import math
import types
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
import triton.language as tl
from triton.language.extra import cuda, hip, libdevice
from triton.language.semantic import TritonSemantic
from triton.runtime import JITFunction, interpreter

from . import triton_release
from .interpreter_builder import Builder, apply, handle_of, numbers
from .narrow_floats import is_narrow
from .triton_launch import static_assertion

builder = Builder()
semantic = TritonSemantic(builder)


class _Syntax:
    """What a rewritten function calls."""

    @staticmethod
    def assigned(value: Any) -> Any:
        if isinstance(value, tl.tuple):
            value = tuple(value)
        if isinstance(value, tuple):
            return triton_release.tuple_like(value, map(_Syntax.assigned, value))
        return semantic.to_tensor(tl.core._unwrap_if_constexpr(value), False)

    @staticmethod
    def junction(is_and: bool, *operands: Callable[[], Any]) -> Any:
        tensors = []
        for operand in operands:
            value = operand()
            if isinstance(value, tl.tensor):
                tensors.append(value)
            elif bool(value) != is_and:
                return value
        return functools.reduce(semantic.logical_and if is_and else semantic.logical_or, tensors) if tensors else value

    @staticmethod
    def negation(value: Any) -> Any:
        return semantic.not_(value) if isinstance(value, tl.tensor) else not value

    @staticmethod
    def test(value: Any) -> Any:
        if isinstance(value, tl.tensor) and value.handle.data.size > 1:
            raise ValueError("a condition must be a scalar, not a block")
        return value

    @staticmethod
    def range(arg1: Any, arg2: Any = None, step: Any = None, *_hints: Any, **_named_hints: Any) -> Iterator[Any]:
        given = (*((0, arg1) if arg2 is None else (arg1, arg2)), 1 if step is None else step)
        bounds = [semantic.to_tensor(bound) for bound in given]
        dtype = functools.reduce(semantic.integer_promote_impl, (bound.dtype for bound in bounds))
        return (semantic.scalar_constant(index, dtype) for index in builtins.range(*bounds))

    @staticmethod
    def builtin(function: Any) -> Any:
        """Unless the module has its own of that name."""
        return triton_release.builtin_in_kernel(function.__name__) if function in (min, max) else function


def _helper(name: str) -> ast.expr:
    return ast.Attribute(ast.Name("_ksweep_syntax", ast.Load()), name, ast.Load())


class _Transformer(ast.NodeTransformer):
    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        node.value = ast.Call(_helper("assigned"), [node.value], [])
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        nothing = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
        operands = [ast.Lambda(nothing, self.visit(value)) for value in node.values]
        return ast.Call(_helper("junction"), [ast.Constant(isinstance(node.op, ast.And)), *operands], [])

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """Python would take `low <= block < high` for its last comparison alone."""
        if len(node.ops) == 1:
            return self.generic_visit(node)
        lefts = copy.deepcopy([node.left, *node.comparators[:-1]])
        pairs = zip(lefts, node.ops, node.comparators, strict=True)
        return self.visit_BoolOp(ast.BoolOp(ast.And(), [ast.Compare(left, [op], [right]) for left, op, right in pairs]))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return ast.Call(_helper("negation"), [node.operand], []) if isinstance(node.op, ast.Not) else node

    def visit_If(self, node: ast.If | ast.IfExp | ast.While) -> ast.AST:
        self.generic_visit(node)
        node.test = ast.Call(_helper("test"), [node.test], [])
        return node

    visit_IfExp = visit_While = visit_If

    def visit_For(self, node: ast.For) -> ast.AST:
        if isinstance(node.iter, ast.Call) and isinstance(node.iter.func, ast.Name) and node.iter.func.id == "range":
            node.iter.func = _helper("range")
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id in ("min", "max") and len(node.args) > 1:
            node.func = ast.Call(_helper("builtin"), [node.func], [])
        return self.generic_visit(node)


def _unsupported(name: str) -> Callable[..., NoReturn]:
    def refuse(*_arguments: Any, **_named: Any) -> NoReturn:
        raise NotImplementedError(name)

    return refuse


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        tensors = [semantic.to_tensor(argument) for argument in arguments]
        tensors = list(semantic.broadcast_impl_value(*tensors)) if len(tensors) == 2 else tensors
        handle = apply(function, *(tensor.handle for tensor in tensors))
        shape = tensors[0].type.shape if tensors[0].type.is_block() else None
        return tl.tensor(handle, tl.block_type(handle.dtype, shape) if shape else handle.dtype)

    return call


def _patch_libdevice() -> None:
    same = "abs cbrt ceil copysign cos cosh exp exp2 expm1 floor fmod hypot isinf isnan log log10 log1p log2 pow rint"
    same += " sin sinh sqrt tan tanh trunc acos acosh asin asinh atan atan2 atanh"
    known: dict[str, Any] = {name: getattr(np, name) for name in same.split()}
    known |= {"fast_dividef": np.divide, "div_rn": np.divide, "mul_rn": np.multiply, "add_rn": np.add}
    known |= {"nearbyint": np.rint, "sqrt_rn": np.sqrt, "rsqrt": lambda x: 1 / np.sqrt(x)}
    known |= {"round": lambda x: np.trunc(x + np.copysign(0.5, x.astype(np.longdouble)))}
    known |= {name: np.vectorize(getattr(math, name), otypes=[float]) for name in ("erf", "erfc")}
    known |= {f"fast_{name}f": known[name] for name in ("exp", "log", "log2", "sin", "cos", "tan", "tanh", "pow")}
    for module in (libdevice, cuda.libdevice, hip.libdevice):
        for name, _ in inspect.getmembers(module, inspect.isfunction):
            setattr(module, name, _elementwise(known[name]) if name in known else _unsupported(f"libdevice.{name}"))


def _widened(stock: Callable[..., Any]) -> Callable[..., Any]:
    """Triton gives the usual reductions and scans to NumPy, which would take a narrow float's bits for its value."""
    names = ("_sum_combine", "_prod_combine", "_elementwise_max", "_elementwise_min")
    usual = [getattr(tl.standard, name) for name in names]

    def call(input: Any, axis: Any, combine_fn: Any, *rest: Any, **named: Any) -> Any:
        axis = tl.core._unwrap_if_constexpr(axis)
        if axis is not None and axis < 0:
            axis += len((input if isinstance(input, tl.tensor) else input[0]).shape)
        if combine_fn not in usual or not isinstance(input, tl.tensor) or not is_narrow(input.dtype):
            return stock(input, axis, combine_fn, *rest, **named)
        wide = tl.tensor(handle_of(numbers(input.handle), tl.float32), input.type.with_element_ty(tl.float32))
        return semantic.cast(stock(wide, axis, combine_fn, *rest, **named), input.dtype)

    return call


class _Reduce(interpreter.ReduceOps):  # type: ignore[misc]
    def min_max(self, input: Any, val_reduce_op: Any, idx_reduce_op: Any = None) -> Any:
        """A GPU passes over NaNs."""
        ignoring = {np.max: np.nanmax, np.min: np.nanmin} if idx_reduce_op is None else {}
        return super().min_max(input, ignoring.get(val_reduce_op, val_reduce_op), idx_reduce_op)

    def generic_reduce(self, operands: Any) -> Any:
        """Sorting needs these two, and element by element they take minutes."""
        bitwise = {tl.standard._xor_combine: np.bitwise_xor, tl.standard._or_combine: np.bitwise_or}
        if self.combine_fn not in bitwise:
            return super().generic_reduce(operands)
        reduced = bitwise[self.combine_fn].reduce(operands[0].handle.data, self.axis, keepdims=bool(self.keep_dims))
        return self.to_tensor(reduced, operands[0].dtype)


def _with_constexprs(stock: Callable[..., Any]) -> Callable[..., Any]:
    def wrap(value: Any) -> Any:
        return tl.constexpr(value) if isinstance(value, str) else value

    return lambda *given, **named: stock(*map(wrap, given), **{name: wrap(value) for name, value in named.items()})


def _constexpr(kind: type, value: Any = None) -> Any:
    """`CONSTANT * tensor` is a tensor."""
    return value if isinstance(value, tl.tensor) else object.__new__(kind)


def _reflected(name: str) -> Callable[[Any, Any], Any]:
    """The compiler makes a constexpr of every literal, so it never needs `1 % CONSTANT`."""
    return lambda right, left: getattr(tl.constexpr(left), f"__{name}__")(right)


def _static_assert(condition: Any, msg: str = "") -> None:
    if not condition:
        raise AssertionError(static_assertion(msg))


def _rewritten(kernel: Any) -> Any:
    if "_rewritten" not in vars(kernel):
        function = kernel.fn
        if function.__closure__:  # the rewritten function sees only globals
            names = function.__globals__ | inspect.getclosurevars(function).nonlocals
            function = types.FunctionType(function.__code__, names, closure=function.__closure__)
        kernel._rewritten = interpreter.FunctionRewriter(function).rewrite_ast()
    return kernel._rewritten


def _interpret_compiled_functions() -> None:
    """Those that `triton.jit` gives without TRITON_INTERPRET, as it has for Triton's own library."""
    JITFunction.rewrite, JITFunction.__hash__ = _rewritten, object.__hash__
    JITFunction.__call__ = lambda self, *given, **named: _rewritten(self)(*given, **named)
    for name, member in list(vars(tl.tensor).items()):
        if isinstance(member, JITFunction):
            setattr(tl.tensor, name, lambda *given, _member=member, **named: _member(*given, **named))


def install() -> None:
    """Before any user's module takes names from Triton."""
    vars(interpreter).update(interpreter_builder=builder, interpreter_semantic=semantic, _ksweep_syntax=_Syntax)
    triton_release.mend_interpreter(interpreter)
    interpreter.ReduceOps = _Reduce
    interpreter.FunctionRewriter.ast_transformer = _Transformer()
    interpreter.InterpretedFunction.__call__ = lambda self, *given, **named: self.rewrite()(*given, **named)
    _interpret_compiled_functions()
    interpreter._patch_lang(install)
    interpreter._patch_lang(tl.standard._sum_combine.fn)  # which sees `core`, where this module sees `tl`
    for name, _ in inspect.getmembers(cuda, tl.core.is_builtin):
        setattr(cuda, name, _unsupported(f"tl.extra.cuda.{name}"))
    cuda.num_warps, cuda.num_threads = lambda: builder.warps, lambda: 32 * builder.warps
    _patch_libdevice()
    for language in (tl, tl.core):
        language.range, language.dot_scaled = _Syntax.range, _with_constexprs(language.dot_scaled)
        language.static_assert = _static_assert
        language.reduce, language.associative_scan = _widened(language.reduce), _widened(language.associative_scan)
    tl.dtype.to_ir = lambda self, _builder: self
    tl.tensor.__index__ = lambda self: int(self.handle.data.item())
    tl.tensor.__bool__ = lambda self: self.handle.data.size > 1 or bool(numbers(self.handle).item())
    tl.constexpr.__new__ = staticmethod(_constexpr)
    for name in ("mod", "and", "or", "xor", "lshift", "rshift", "pow"):
        setattr(tl.constexpr, f"__r{name}__", _reflected(name))
