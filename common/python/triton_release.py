"""All that differs between the releases of Triton that ksweep supports.

Where it can, it asks Triton what it has and not which release it is, since a build of Triton's own history may lie
between two. It imports Triton only when it must, because that takes seconds.
"""

import dataclasses
import functools
import importlib.metadata
import importlib.util
import inspect
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

OLDEST, NEWEST = (3, 4), (3, 9)
_OLDEST_WITH_STAGES = (3, 6)  # the tests hold ksweep's way through the stages against `triton.compile`


def installed_version(package: str) -> str:
    """Empty for a package that runs from its source. Raises ModuleNotFoundError."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(package)
    beside = importlib.metadata.distributions(path=[str(Path(spec.origin).parent.parent)])
    return next((found.version for found in beside if package in re.split("[-_]", found.name.lower())), "")


@functools.cache
def version() -> str:
    if installed := installed_version("triton"):
        return installed
    import triton

    return f"{triton.__version__}+source"


def _release() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version())[:2]))


def refusal() -> str:
    """Why this Triton cannot be used, if it cannot."""
    supported = "ksweep supports Triton {}.{} to {}.{}".format(*OLDEST, *NEWEST)
    return f"Triton {version()} is too old; {supported}" if _release() < OLDEST else ""


def is_usable() -> bool:
    return importlib.util.find_spec("triton") is not None and not refusal()


def is_known() -> bool:
    """False for a later release, and for a build that is not a release."""
    return _release() <= NEWEST and re.fullmatch(r"[\d.]+(\.post\d+)?", version()) is not None


def has_known_stages() -> bool:
    return is_known() and _release() >= _OLDEST_WITH_STAGES


def amd_linker() -> str:
    """3.4 runs a program to link for AMD, and the system's may be too old for that. Empty for the later releases."""
    found = map(shutil.which, ("/opt/rocm/llvm/bin/ld.lld", "ld.lld-19", "ld.lld") if _release() < (3, 5) else ())
    return next(filter(None, found), "")


def _descriptor_flags() -> list[str]:
    from triton.tools.tensor_descriptor import TensorDescriptor

    return [
        field.name for field in dataclasses.fields(TensorDescriptor) if field.name in ("padding", "round_f32_to_tf32")
    ]


def parameter_layout(metadata: dict[str, Any]) -> dict[str, int]:
    """What an object takes beside its own parameters. 3.5 added a pointer and a flag, and 3.7 another flag."""
    return {"scratch_pointers": 1 + ("profile_scratch_size" in metadata), "descriptor_flags": len(_descriptor_flags())}


def tensor_descriptor(tensor: Any, block_shape: list[int], padding: str) -> Any:
    from triton.tools.tensor_descriptor import TensorDescriptor

    if padding != "zero" and "padding" not in _descriptor_flags():
        raise ValueError(f"Triton {version()} pads only with zeros")
    named = {} if padding == "zero" else {"padding": padding}
    return TensorDescriptor(tensor, list(tensor.shape), list(tensor.stride()), block_shape, **named)


def padding_of(descriptor: Any) -> Any:
    return getattr(descriptor, "padding", "zero")


def rounds_to_tf32(descriptor: Any) -> bool:
    return getattr(descriptor, "round_f32_to_tf32", False)


def is_kernel(value: Any) -> bool:
    """With or without decorators. Before 3.6, an interpreted function is no KernelInterface."""
    from triton.runtime.jit import KernelInterface

    return isinstance(value, KernelInterface) or type(value).__name__ == "InterpretedFunction"


def asks_for_debug(kernel: Any) -> bool:
    return bool((kernel.rewriter.kwargs if hasattr(kernel, "rewriter") else vars(kernel)).get("debug"))


def constexpr_function(plain: Callable[..., Any]) -> Any:
    import triton

    return (getattr(triton, "constexpr_function", None) or triton.language.constexpr_function)(plain)


def as_constexpr_function(value: Any) -> Any:
    """None unless it is one. That of 3.4 is a plain wrapper, and gets the `fn` and `src` of the later ones."""
    import triton

    if kind := getattr(triton.runtime.jit, "ConstexprFunction", None):
        return value if isinstance(value, kind) else None
    is_wrapper = inspect.isfunction(value) and value.__code__.co_name == "wrapper" and hasattr(value, "__wrapped__")
    is_wrapper = (
        is_wrapper and value.__code__.co_filename == triton.language.core.__file__ and "f" in value.__code__.co_freevars
    )
    return triton.JITFunction(value.__wrapped__) if is_wrapper else None


def source_lines(function: Any) -> tuple[list[str], int]:
    """With its decorators, and the number of the first."""
    return getattr(function, "raw_src", None) or inspect.getsourcelines(function.fn)[0], function.starting_line_number


def type_named(name: str) -> Any:
    import triton.language as tl

    return call_with_defaults(tl.str_to_ty, name)


@functools.cache
def _count_of_parameters(function: Callable[..., Any]) -> int:
    return len(inspect.signature(function).parameters)


def call_with_defaults(function: Callable[..., Any], *given: Any) -> Any:
    """Passes None for the further parameters, such as a load's cache hints, whose number differs."""
    return function(*given, *[None] * (_count_of_parameters(function) - len(given)))


def tuple_like(model: tuple[Any, ...], members: Iterable[Any]) -> tuple[Any, ...]:
    return type(model)(*members) if hasattr(model, "_fields") else tuple(members)


def builtin_in_kernel(name: str) -> Any:
    """What the compiler makes of `min` or `max`. Before 3.6 it is a tensor even for two constants."""
    import triton.language as tl

    return getattr(tl.core, f"builtin_{name}", None) or getattr(tl, f"{name}imum")


def mend_interpreter(interpreter: Any) -> None:
    """Gives an early interpreter the answers of the later ones, which are a GPU's."""
    if "padding" in _descriptor_flags():
        return
    stock = interpreter.TensorDescHandle.validate

    def validate(descriptor: Any) -> None:
        """It asks for strides of 16 elements, where 16 bytes are enough."""
        strides, width = descriptor.strides, descriptor.base.dtype.element_ty.primitive_bitwidth // 8
        descriptor.strides = [type(s)(s.data * width, s.dtype) for s in strides[:-1]] + strides[-1:]
        try:
            stock(descriptor)
        finally:
            descriptor.strides = strides

    interpreter.TensorDescHandle.validate = validate
