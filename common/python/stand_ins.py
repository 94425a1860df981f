"""What a kernel's source gets in place of torch, a GPU and its host."""

import importlib
import importlib.util
import math
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NoReturn

import triton.language as tl
from triton.backends.compiler import GPUTarget

from .launch import TORCH_DTYPES
from .unknown import Unknown

_SPELLINGS = {
    "fp8e4m3": "float8e4nv",
    "fp8e5m2": "float8e5",
    "fp8e4m3fnuz": "float8e4b8",
    "fp8e5m2fnuz": "float8e5b16",
    "bool": "int1",
}
# Those whose answers do not depend on the host.
_PURE = {"triton", "numpy", "__future__", "abc", "array", "ast", "bisect", "builtins", "cmath", "collections"}
_PURE |= {"contextlib", "contextvars", "copy", "dataclasses", "decimal", "enum", "fractions", "functools", "heapq"}
_PURE |= {"inspect", "itertools", "json", "logging", "math", "numbers", "operator", "re", "string", "struct"}
_PURE |= {"textwrap", "threading", "types", "typing", "warnings", "weakref"}
_OF_PYTHON = ("byteorder", "float_info", "hexversion", "implementation", "maxsize", "version_info")


def triton_dtype(name: str) -> Any:
    return getattr(tl, _SPELLINGS.get(name, TORCH_DTYPES[name]))


@dataclass
class Tensor:
    """What Triton's binder and a kernel's heuristics ask of a tensor. By default an allocator has just returned it."""

    dtype: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...] = ()
    address: int = 1 << 20
    filled_with: float | None = None  # by an autotuner's hook
    is_cuda = True

    def fill_(self, value: float) -> "Tensor":
        self.filled_with = value
        return self

    def zero_(self) -> "Tensor":
        return self.fill_(0)

    def _row_major(self) -> tuple[int, ...]:
        return tuple(math.prod(self.shape[axis + 1 :]) for axis in range(self.ndim))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def dim(self) -> int:
        return self.ndim

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def stride(self, axis: int | None = None) -> Any:
        strides = self.strides or self._row_major()
        return strides if axis is None else strides[axis]

    def numel(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return max(1, int(self.dtype.itemsize))

    def is_contiguous(self) -> bool:
        return all(n == 1 or a == b for n, a, b in zip(self.shape, self.stride(), self._row_major(), strict=True))

    def data_ptr(self) -> int:
        return self.address

    def ptr_range(self) -> int:
        last = sum((length - 1) * stride for length, stride in zip(self.shape, self.stride(), strict=True))
        return (last + 1) * self.element_size() if self.numel() else 0


@dataclass
class Driver:
    """Has no device, only a target. Triton keeps one binder for each device, so the target stands for that too."""

    target: str
    is_read: bool = False  # whether the kernel was read from its source, and not imported

    def get_current_device(self) -> str:
        return self.target

    def get_current_stream(self, _device: str) -> int:
        return 0

    def get_current_target(self) -> Any:
        if self.target == "interpreter":
            return GPUTarget("interpreter", 0, 32)
        if self.target.startswith("sm_"):
            return GPUTarget("cuda", int(self.target.removeprefix("sm_").rstrip("af")), 32)
        return GPUTarget("hip", self.target, 64 if self.target.startswith("gfx9") else 32)

    def __getattr__(self, name: str) -> Any:
        if self.is_read and not name.startswith("__"):
            raise Unknown(f"a GPU's `driver.active.{name}`")
        raise AttributeError(f"kernels are built without a GPU, so the driver has no `{name}`")


def _module(name: str, **known: Any) -> ModuleType:
    def missing(attribute: str) -> NoReturn:
        raise AttributeError(attribute) if attribute.startswith("__") else Unknown(f"`{name}.{attribute}`")

    module = ModuleType(name)
    vars(module).update(known, __getattr__=missing)
    return module


class _Present:
    """A version of which only the presence is known."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _refuse(self, *_others: Any) -> NoReturn:
        raise Unknown(f"`{self._name}`")

    __getattr__ = __str__ = __eq__ = __lt__ = __gt__ = __le__ = __ge__ = __getitem__ = __contains__ = _refuse


class _FloatInfo:
    """A class, as torch's is: Triton lets a kernel's defaults name a class, but not a function."""

    def __init__(self, dtype: Any) -> None:
        self.bits, self.eps = dtype.primitive_bitwidth, 2.0**-dtype.fp_mantissa_width
        largest = {"fp8e4nv": 448.0, "fp8e4b8": 240.0, "fp8e5b16": 57344.0}.get(dtype.name)
        self.max = largest or (2 - self.eps) * 2.0**dtype.exponent_bias
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - dtype.exponent_bias)


class _IntegerInfo:
    def __init__(self, dtype: Any) -> None:
        self.bits, self.min, self.max = dtype.primitive_bitwidth, dtype.get_int_min_value(), dtype.get_int_max_value()


def _torch(target: str) -> ModuleType:
    """Its dtypes are Triton's, as are those of the tensors that it meets."""
    dtypes = {spelling: triton_dtype(name) for name, spelling in TORCH_DTYPES.items()}
    dtypes |= {"half": tl.float16, "float": tl.float32, "double": tl.float64, "int": tl.int32, "long": tl.int64}
    kind = "hip" if target.startswith("gfx") else "cuda" if target.startswith("sm_") else ""
    versions = {name: _Present(f"torch.version.{name}") if name == kind else None for name in ("hip", "cuda")}
    cuda = _module("torch.cuda", is_available=lambda: bool(kind))
    version = _module("torch.version", **versions)
    return _module(
        "torch",
        **dtypes,
        Tensor=Tensor,
        dtype=tl.dtype,
        finfo=_FloatInfo,
        iinfo=_IntegerInfo,
        cuda=cuda,
        version=version,
    )


class Host:
    """Serves the imports that a slice does not bring along."""

    def __init__(self, target: str) -> None:
        environment: dict[str, str] = {}
        metadata = _module("importlib.metadata", version=self._version)
        self._modules = {
            "torch": _torch(target),
            "os": _module("os", environ=environment, getenv=environment.get),
            "sys": _module("sys", **{name: getattr(sys, name) for name in _OF_PYTHON}),
            "importlib": _module(
                "importlib",
                import_module=lambda name: self.import_module(name, ("*",)),
                util=_module("importlib.util", find_spec=self._find_spec),
                metadata=metadata,
            ),
        }

    def _version(self, name: str) -> Any:
        if name != "triton":
            raise Unknown(f"the version of `{name}`")
        return importlib.import_module("importlib.metadata").version(name)

    def _find_spec(self, name: str) -> Any:
        if name.partition(".")[0] not in _PURE:
            raise Unknown(f"whether `{name}` is installed")
        return importlib.util.find_spec(name)

    def import_module(self, name: str, fromlist: tuple[str, ...] | None) -> Any:
        top, *below = name.split(".")
        if name == "triton.backends" or (name.startswith("triton.backends.") and name.endswith(".driver")):
            raise Unknown(f"a GPU for `{name}`")
        if top in _PURE:
            return __import__(name, fromlist=fromlist or ())
        module = self._modules.get(top) or _module(top)
        for part in below if fromlist else ():
            module = getattr(module, part)
        return module
