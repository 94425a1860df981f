"""For the tools whose tensors are all stand-ins."""

import sys
from typing import Any

import triton
from triton.backends.compiler import BaseBackend


class _WithoutTorch:
    @staticmethod
    def find_spec(name: str, *_others: Any) -> None:
        if name == "torch":
            raise ModuleNotFoundError(name)


def prepare_binder() -> None:
    """The binder's first call imports torch if it can, which takes seconds."""
    if specialize := getattr(triton.runtime.jit, "native_specialize_impl", None):
        sys.meta_path.insert(0, _WithoutTorch)
        specialize(BaseBackend, 1, False, True, True)
        sys.meta_path.remove(_WithoutTorch)
