"""Makes Triton act as if the host had a GPU. A launch is handed to a function, and nothing is compiled."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, fields
from types import SimpleNamespace
from typing import Any

import torch
import triton
import triton.testing
from triton.backends.amd.compiler import HIPOptions
from triton.backends.nvidia.compiler import CUDAOptions

from .stand_in_gpu import DEVICE, Gpu
from .stand_ins import Driver
from .user_code import suggestion

_OPTIONS = {field.name for options in (CUDAOptions, HIPOptions) for field in fields(options)}


@dataclass
class Launch:
    kernel: Any  # a JITFunction
    values: dict[str, Any]  # of all its parameters
    options: dict[str, Any]  # the keywords that are not parameters
    grid: tuple[int, ...]


def _bench(
    function: Callable[[], Any], *_given: Any, quantiles: Any = None, return_mode: str = "", **_named: Any
) -> Any:
    """One call, which is said to take a millisecond."""
    function()
    if quantiles is not None and len(quantiles) > 1:
        return [1.0] * len(quantiles)
    return [1.0] if return_mode == "all" else 1.0


def _driver(gpu: Gpu) -> Any:
    known = gpu.properties
    properties = {
        "max_shared_mem": known.shared_memory_per_block_optin,
        "max_num_regs": 65536,
        "multiprocessor_count": known.multi_processor_count,
        "warpSize": known.warp_size,
        "max_threads_per_sm": known.max_threads_per_multi_processor,
        "arch": known.gcnArchName,
        "sm_clock_rate": 1_980_000,
        "mem_clock_rate": 2_619_000,
        "mem_bus_width": 5120,
    }
    return SimpleNamespace(
        get_current_target=Driver(gpu.architecture).get_current_target,
        get_current_device=lambda: 0,
        set_current_device=lambda _device: None,
        get_current_stream=lambda _device=0: 0,
        get_active_torch_device=lambda: DEVICE,
        get_device_interface=lambda: torch.cuda,
        get_device_capability=torch.cuda.get_device_capability,
        get_benchmarker=lambda: _bench,
        utils=SimpleNamespace(get_device_properties=lambda _device: properties),
    )


class _Compiled:
    """What a launch or a warm-up returns. Its resources are made up, so `on_guess` hears of each use of them."""

    n_spills = 0

    def __init__(self, kernel: Any, options: dict[str, Any], on_guess: Callable[[], None]) -> None:
        self._kernel, self._options, self._on_guess = kernel, options, on_guess
        self.name = kernel.__name__
        self.asm = dict.fromkeys(("ttir", "ttgir", "llir", "ptx", "amdgcn"), "")

    def _init_handles(self) -> None:
        pass

    @property
    def n_regs(self) -> int:
        self._on_guess()
        return 32

    @property
    def metadata(self) -> Any:
        self._on_guess()
        return SimpleNamespace(**{"name": self.name, "shared": 1024, "num_warps": 4, "num_stages": 3} | self._options)

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return lambda *given, stream=None: self._kernel.run(*given, grid=grid, warmup=False, **self._options)


def _check_options(options: dict[str, Any]) -> None:
    """As Triton would when it compiles, which it does not for the interpreter."""
    for name in options.keys() - _OPTIONS:
        raise TypeError(
            f"`{name}` is neither a parameter of the kernel nor an option of Triton{suggestion(name, _OPTIONS)}"
        )
    if (warps := options.get("num_warps")) is not None and (warps < 1 or warps & (warps - 1)):
        raise ValueError(f"num_warps must be a power of 2, and is {warps}")


def install(gpu: Gpu, on_launch: Callable[[Launch], None], on_guess: Callable[[], None] = lambda: None) -> None:
    """For the rest of the process."""

    def run(kernel: Any, *given: Any, grid: Any, warmup: bool, **named: Any) -> _Compiled:
        for hook in kernel.pre_run_hooks:
            hook(*given, **named)
        options = {name: named.pop(name) for name in list(named) if name not in kernel.signature.parameters}
        _check_options(options | {name: named[name] for name in named.keys() & {"num_warps"}})
        try:
            bound = kernel.signature.bind(*given, **named)
        except TypeError as error:
            raise TypeError(f"the launch of `{kernel.__name__}`: {error}") from None
        bound.apply_defaults()
        if not warmup:
            sizes = tuple(map(operator.index, grid(dict(bound.arguments)) if callable(grid) else grid))
            if not 1 <= len(sizes) <= 3 or min(sizes) < 0:
                raise ValueError(f"the launch of `{kernel.__name__}` has the grid {sizes}")
            if min(sizes) > 0:
                on_launch(Launch(kernel, bound.arguments, options, sizes))
        return _Compiled(kernel, options, on_guess)

    triton.runtime.driver.set_active(_driver(gpu))
    triton.JITFunction.run = run
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = _bench
