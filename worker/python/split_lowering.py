"""Pauses a Triton backend's lowering to LLVM where its shared memory has been allocated.

The backend builds one pipeline of passes and then runs it. Here it gets stand-ins for its modules, which run the same
passes as two pipelines.
"""

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

_MODULES = ("ir", "passes", "nvidia", "amd")
_FIRST_AFTER_ALLOCATION = "add_to_llvmir"


class _Pipeline:
    def __init__(self, make: Callable[[], Any]) -> None:
        self.make, self.passes = make, make()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.passes, name)


class _Module:
    def __init__(self, real: Any, split: Callable[[_Pipeline], None]) -> None:
        self._real, self._split = real, split

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._real, name)
        if inspect.ismodule(member):
            return _Module(member, self._split)
        if name == "pass_manager":
            return lambda context: _Pipeline(lambda: member(context))

        def call(*given: Any) -> Any:
            if name == _FIRST_AFTER_ALLOCATION:
                self._split(given[0])
            return member(*(value.passes if isinstance(value, _Pipeline) else value for value in given))

        return call if callable(member) and not inspect.isclass(member) else member


@contextlib.contextmanager
def paused_after_allocation(backend: Any, module: Any, look: Callable[[], None]) -> Iterator[None]:
    """`look` sees the module with its amounts of memory, and may raise to end the compile."""

    def split(pipeline: _Pipeline) -> None:
        pipeline.passes.run(module, "make_llir")
        look()
        pipeline.passes = pipeline.make()
        pipeline.passes.enable_debug()

    names = vars(sys.modules[type(backend).__module__])
    real = {name: names[name] for name in _MODULES if name in names}
    names.update({name: _Module(value, split) for name, value in real.items()})
    try:
        yield
    finally:
        names.update(real)
