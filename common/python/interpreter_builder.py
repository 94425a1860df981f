"""The operations of Triton's interpreter, on guarded memory, and with a GPU's answers where its own differ."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime import interpreter
from triton.runtime.interpreter import TensorHandle

from . import triton_release
from .guarded_memory import Memory
from .interpreter_sanitizer import Sanitizer
from .narrow_floats import decode, encode, is_narrow


def numbers(handle: Any) -> Any:
    return decode(handle.data, handle.dtype) if is_narrow(handle.dtype.scalar) else handle.data


def handle_of(values: Any, dtype: Any) -> Any:
    data = encode(values, dtype) if is_narrow(dtype) else values.astype(interpreter._get_np_dtype(dtype), copy=False)
    return TensorHandle(data, dtype)


def apply(function: Callable[..., Any], *handles: Any) -> Any:
    result = function(*map(numbers, handles))
    return handle_of(result, tl.int1 if result.dtype == bool else handles[0].dtype.scalar)


def _scaled(values: Any, scale: Any, form: Any, is_packed_along_k: bool) -> Any:
    """An operand in a microscaling format, whose last axis is K. In e2m1 the low half of a byte comes first."""
    if form == ir.ScaleDotElemTypeTY.E2M1:
        axis = -1 if is_packed_along_k else -2
        shape = list(values.shape)
        shape[axis] *= 2
        codes = np.stack([values & 15, values >> 4], axis).reshape(shape)
        values = np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).ravel()[codes]
    values = values.astype(np.float32)
    if scale is None:
        return values
    factors = numbers(scale)
    if scale.dtype.scalar.is_int():
        exponents = factors.astype(np.uint8)
        factors = np.where(exponents == 255, np.nan, np.exp2(exponents - 127.0))
    return values * factors.repeat(values.shape[-1] // factors.shape[-1], -1).astype(np.float32)


@dataclass(frozen=True)
class _Options(interpreter.InterpreterOptions):  # type: ignore[misc]
    sanitize_overflow: bool = False


class Builder(interpreter.InterpreterBuilder):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.options = _Options()
        self.memory = Memory({})
        self.warps = 4
        self.sanitizer_pass = 0
        self.sanitizer: Sanitizer | None = None  # of the present launch

    def __getattr__(self, name: str) -> Any:
        if name.startswith("create_"):
            raise NotImplementedError(name.removeprefix("create_"))
        if name.startswith("get_") and is_narrow(dtype := tl.dtype(name.removeprefix("get_"))):
            return lambda value: handle_of(np.array([value]), dtype)
        raise AttributeError(name)

    def _real(self, pointers: Any, mask: Any, verb: str, order: Any = None) -> Any:
        """`verb` and `order` are as in Sanitizer.access()."""
        width = max(1, pointers.get_element_ty().primitive_bitwidth // 8)
        active = True if mask is None else np.asarray(mask.data, bool)
        plain = "reads" if verb in ("reads", "polls") else "writes"
        real = self.memory.translate(pointers.data, active, width, plain, is_exact=bool(self.sanitizer))
        if self.sanitizer:
            self.sanitizer.access(verb, pointers.data, active, width, order)
        return TensorHandle(real, pointers.dtype)

    def create_masked_load(self, pointers: Any, mask: Any, other: Any, *rest: Any, **named: Any) -> Any:
        if self.sanitizer and other is None and not np.all(mask.data):
            dtype = pointers.get_element_ty()
            other = handle_of(np.full(pointers.data.shape, self.sanitizer.poison(dtype)), dtype)
        verb = "polls" if named.get("is_volatile", rest[2:3] == (True,)) else "reads"
        return super().create_masked_load(self._real(pointers, mask, verb), mask, other, *rest, **named)

    def create_masked_store(self, pointers: Any, value: Any, mask: Any, *rest: Any) -> Any:
        return super().create_masked_store(self._real(pointers, mask, "writes"), value, mask, *rest)

    def create_atomic_cas(self, pointers: Any, compared: Any, value: Any, order: Any, *rest: Any) -> Any:
        return super().create_atomic_cas(self._real(pointers, None, "updates", order), compared, value, order, *rest)

    def create_atomic_rmw(self, operation: Any, pointers: Any, value: Any, mask: Any, order: Any, *rest: Any) -> Any:
        # Programs that add floats do so in any order, and none waits for another.
        real = self._real(pointers, mask, "updates", None if operation == ir.ATOMIC_OP.FADD else order)
        if not is_narrow(value.dtype.scalar):
            return super().create_atomic_rmw(operation, real, value, mask, order, *rest)
        if operation != ir.ATOMIC_OP.FADD:
            raise NotImplementedError(f"atomic {operation.name} of {value.dtype}")
        before, sanitizer, self.sanitizer = np.zeros_like(value.data), self.sanitizer, None
        for lane in zip(*np.nonzero(mask.data), strict=True):  # one by one, as several may have one address
            place, term = (TensorHandle(np.array([part.data[lane]]), part.dtype) for part in (pointers, value))
            old = triton_release.call_with_defaults(self.create_load, place)
            triton_release.call_with_defaults(self.create_store, place, apply(np.add, old, term))
            before[lane] = old.data[0]
        self.sanitizer = sanitizer
        return TensorHandle(before, value.dtype)

    def _refuse_nan_padding(self, base: Any, padding: Any) -> None:
        if padding == ir.PADDING_OPTION.PAD_NAN and is_narrow(base.get_element_ty()):
            raise NotImplementedError(f"NaN padding of {base.get_element_ty()}")

    def create_tensor_pointer_load(self, pointer: Any, checked: Any, padding: Any, *rest: Any) -> Any:
        self._refuse_nan_padding(pointer.base, padding)
        return super().create_tensor_pointer_load(pointer, checked, padding, *rest)

    def create_descriptor_load(self, descriptor: Any, *rest: Any) -> Any:
        self._refuse_nan_padding(descriptor.base, triton_release.padding_of(descriptor))
        return super().create_descriptor_load(descriptor, *rest)

    def heed_assertions(self, is_debug: bool) -> None:
        self.options = _Options(debug=is_debug)

    def create_assert(self, condition: Any, message: str) -> None:
        if not np.all(condition.data):
            raise AssertionError(message)

    def cast_impl(self, source: Any, dtype: Any) -> Any:
        return handle_of(numbers(source), dtype.scalar)

    def create_fp_to_fp(self, source: Any, dtype: Any, rounding: Any) -> Any:
        values, dtype = numbers(source), dtype.scalar
        if rounding != ir.ROUNDING_MODE.RTZ:
            return handle_of(values, dtype)
        if is_narrow(dtype):
            return TensorHandle(encode(values, dtype, towards_zero=True), dtype)
        nearest = handle_of(values, dtype).data
        return handle_of(np.where(abs(nearest) > abs(values), np.nextafter(nearest, 0), nearest), dtype)

    def binary_op(self, left: Any, right: Any, function: Callable[..., Any]) -> Any:
        return apply(function, left, right)

    def unary_op(self, argument: Any, function: Callable[..., Any]) -> Any:
        return apply(function, argument)

    def create_minnumf(self, left: Any, right: Any) -> Any:
        return apply(np.fmin, left, right)

    def create_maxnumf(self, left: Any, right: Any) -> Any:
        return apply(np.fmax, left, right)

    def create_clampf(self, value: Any, low: Any, high: Any, nans: Any) -> Any:
        if nans == ir.PROPAGATE_NAN.ALL:
            return apply(np.clip, value, low, high)
        return apply(np.fmin, apply(np.fmax, value, low), high)

    def create_fma(self, x: Any, y: Any, z: Any) -> Any:
        wide = np.longdouble if x.dtype.scalar.is_fp64() else np.float64
        return apply(lambda a, b, c: a.astype(wide) * b + c, x, y, z)

    def create_rsqrt(self, argument: Any) -> Any:
        return apply(lambda values: 1 / np.sqrt(values), argument)

    def create_erf(self, argument: Any) -> Any:
        return apply(np.vectorize(math.erf, otypes=[float]), argument)

    def create_histogram(self, values: Any, bins: int, mask: Any) -> Any:
        is_counted = (values.data >= 0) & (values.data < bins) & (True if mask is None else mask.data)
        return handle_of(np.bincount(values.data[is_counted].astype(np.int64), minlength=bins), tl.int32)

    def create_dot(self, a: Any, b: Any, total: Any, *_precision: Any) -> Any:
        return apply(lambda c, x, y: np.matmul(x, y, dtype=np.result_type(c, x, y)) + c, total, a, b)

    def create_dot_scaled(self, *operands: Any) -> Any:
        a, a_scale, a_format, b, b_scale, b_format, _fast_math, a_along_k, b_along_k, total = operands
        left = _scaled(numbers(a), a_scale, a_format, a_along_k)
        right = _scaled(numbers(b).mT, b_scale, b_format, b_along_k)
        return apply(lambda c: left @ right.mT + c, total)
