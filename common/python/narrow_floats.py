"""bf16 and fp8 for the interpreter, which holds them as their bits since NumPy has no such types."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np


@dataclass(frozen=True)
class _Format:
    bits: int
    mantissa: int
    bias: int
    largest: int  # the code of the largest finite value
    nan: int
    has_infinity: bool = False

    @property
    def sign(self) -> int:
        return 1 << (self.bits - 1)


_FORMATS = {
    "bf16": _Format(16, 7, 127, 0x7F7F, 0x7FC0, has_infinity=True),
    "fp8e5": _Format(8, 2, 15, 0x7B, 0x7F, has_infinity=True),
    "fp8e4nv": _Format(8, 3, 7, 0x7E, 0x7F),
    "fp8e4b8": _Format(8, 3, 8, 0x7F, 0x80),
    "fp8e5b16": _Format(8, 2, 16, 0x7F, 0x80),
}


def is_narrow(dtype: Any) -> bool:
    if dtype.name == "fp8e4b15":
        raise NotImplementedError("fp8e4b15")
    return dtype.name in _FORMATS


@cache
def _ladder(form: _Format) -> Any:
    """The magnitude of each code, as if none were special."""
    exponent, fraction = np.divmod(np.arange(form.sign), 1 << form.mantissa)
    return np.ldexp(fraction / (1 << form.mantissa) + (exponent > 0), np.maximum(exponent, 1) - form.bias)


@cache
def _values(form: _Format) -> Any:
    positive = _ladder(form).copy()
    positive[form.largest + 1 :] = np.nan
    if form.has_infinity:
        positive[form.largest + 1] = np.inf
    values = np.concatenate([positive, -positive]).astype(np.float32)
    values[form.nan] = np.nan
    return values


@cache
def _steps(form: _Format, towards_zero: bool) -> Any:
    """The least magnitude that each code but the first is given for. As on GPUs, fp8 saturates."""
    overflows = form.bits > 8
    ladder = _ladder(form)[: form.largest + 1 + overflows]
    if towards_zero:
        return np.append(ladder[1:-1], np.inf if overflows else ladder[-1])
    middles = (ladder[:-1] + ladder[1:]) / 2
    middles[::2] = np.nextafter(middles[::2], np.inf)  # a tie goes to the even code
    return middles


def decode(codes: Any, dtype: Any) -> Any:
    return _values(_FORMATS[dtype.name])[codes]


def encode(values: Any, dtype: Any, towards_zero: bool = False) -> Any:
    form = _FORMATS[dtype.name]
    values = np.asarray(values, np.float64)
    codes = np.searchsorted(_steps(form, towards_zero), np.abs(values), side="right")
    is_negative = np.signbit(values) & ((codes > 0) | (form.nan != form.sign))  # where -0 would be the NaN
    return np.where(np.isnan(values), form.nan, codes + is_negative * form.sign).astype(f"uint{form.bits}")
