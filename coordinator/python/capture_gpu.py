"""Gives a program that `ksweep capture --target` watches its stand-in GPU. recorder.py loads it once torch is there."""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch

from . import stand_in_gpu
from .launch import Json

_SLOW_SECONDS = 10

# Takes a kernel, its keywords, its grid, and what its autotuner's configs make of the launch.
Noting = Callable[[Any, dict[str, Any], Any, list[Json]], AbstractContextManager[None]]


def _is_plain(value: Any) -> bool:
    return value is None or type(value) in (bool, int, float, str)


class CapturedGpu:
    def __init__(self, settings: Json, noting: Noting) -> None:
        self._gpu, self._skips, self._noting = stand_in_gpu.Gpu(**settings["gpu"]), settings["skips_launches"], noting
        self._stand_in = stand_in_gpu.install(self._gpu, "cpu")
        self._interpreter: Any = None
        self._said: set[tuple[str, str]] = set()
        self._kernel = ""
        self._trial: list[Any] | None = None  # the launches of a config that is only looked at
        self._configs: list[Json] = []
        if self._skips:
            for owner, name in ((torch, "empty"), (torch, "empty_like"), (torch.Tensor, "new_empty")):
                setattr(owner, name, self._with_zero_integers(getattr(owner, name)))

    @staticmethod
    def _with_zero_integers(allocate: Callable[..., Any]) -> Callable[..., Any]:
        """No kernel writes them, and the program may use them as indices."""

        def call(*given: Any, **named: Any) -> Any:
            tensor = allocate(*given, **named)
            return tensor if tensor.is_floating_point() or tensor.is_quantized else tensor.zero_()

        return call

    def add_triton(self) -> None:
        from . import triton_release

        if refusal := triton_release.refusal():
            raise SystemExit(f"ksweep: {refusal}")
        from . import autotuning, stand_in_triton

        if not self._skips:
            from .interpreter_on_torch import Interpreter

            self._interpreter = Interpreter(
                self._stand_in, lambda fault: self._say("fault", f"{fault}; that access is left out")
            )
        stand_in_triton.install(self._gpu, self._launch)
        autotuning.intercept(self._tune)

    def _say(self, kind: str, text: str) -> None:
        if (self._kernel, kind) not in self._said:
            self._said.add((self._kernel, kind))
            print(f"ksweep: {self._kernel}: {text}", file=sys.stderr)

    def _launch(self, launch: Any) -> None:
        if self._trial is not None:
            return self._trial.append(launch)
        with self._noting(launch.kernel, launch.options | launch.values, launch.grid, self._configs):
            self._kernel = launch.kernel.__name__
        if self._skips:
            return
        start = time.monotonic()
        try:
            self._interpreter.run(launch)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            self._say(
                "error", f"the interpreter cannot run it, so its outputs are wrong: {type(error).__name__}: {cause}"
            )
        if (seconds := time.monotonic() - start) > _SLOW_SECONDS:
            self._say("slow", f"interpreting one launch took {seconds:.0f} s; --skip-launches is for large sizes")

    def _look_at(self, call: Any, config: Any) -> Json | None:
        from .autotuning import values_of

        self._trial = []
        try:
            call.launch(config)
            [launch] = self._trial
        except Exception:
            return None
        finally:
            self._trial = None
        return {
            "config": values_of(config),
            "grid": launch.grid,
            "values": {name: value for name, value in launch.values.items() if _is_plain(value)},
            "blocks": {
                name: list(value.block_shape) for name, value in launch.values.items() if hasattr(value, "block_shape")
            },
        }

    def _tune(self, call: Any) -> Any:
        """The program goes on with the first config."""
        configs = call.configs()
        is_statable = len(configs) > 1 and all(
            _is_plain(value) for config in configs for value in config.all_kwargs().values()
        )
        self._configs = [seen for config in (configs if is_statable else ()) if (seen := self._look_at(call, config))]
        try:
            call.reset(configs[0])
            return call.launch(configs[0])
        finally:
            self._configs = []
