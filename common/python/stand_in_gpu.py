"""Makes torch act as if the host had a GPU. The tensors that are said to be on it have no data, or are on the CPU."""

import contextlib
import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch._library.custom_ops import OPDEFS
from torch.overrides import TorchFunctionMode
from torch.utils._device import DeviceContext
from torch.utils._pytree import tree_map

# The best-known model of each architecture: its name, its multiprocessors and its GiB of memory.
_MODELS = {
    "sm_75": ("Tesla T4", 40, 16),
    "sm_80": ("NVIDIA A100-SXM4-80GB", 108, 80),
    "sm_86": ("NVIDIA A40", 84, 48),
    "sm_89": ("NVIDIA L40S", 142, 48),
    "sm_90": ("NVIDIA H100 80GB HBM3", 132, 80),
    "sm_100": ("NVIDIA B200", 148, 180),
    "sm_120": ("NVIDIA GeForce RTX 5090", 170, 32),
    "gfx90a": ("AMD Instinct MI210", 104, 64),
    "gfx942": ("AMD Instinct MI300X", 304, 192),
    "gfx950": ("AMD Instinct MI355X", 256, 288),
    "gfx1100": ("AMD Radeon RX 7900 XTX", 48, 24),
    "gfx1201": ("AMD Radeon RX 9070 XT", 32, 16),
}

HALVES = (torch.float16, torch.bfloat16)
_PRODUCTS = {"matmul", "__matmul__", "mm", "bmm", "addmm", "baddbmm", "linear", "einsum", "conv1d", "conv2d"}

# What tensors say that they are on.
DEVICE = torch.device("cuda", 0)


@dataclass(frozen=True)
class Gpu:
    """A figure of 0 is not known, and neither is an empty model."""

    architecture: str
    model: str
    multiprocessors: int
    shared_bytes: int
    resident_shared_bytes: int
    resident_warps: int

    @property
    def is_amd(self) -> bool:
        return self.architecture.startswith("gfx")

    @functools.cached_property
    def properties(self) -> Any:
        """As `torch.cuda.get_device_properties` gives them."""
        plain = self.architecture if self.is_amd else self.architecture.rstrip("af")
        digits = plain[3:-1] if self.is_amd else plain[3:]
        name, multiprocessors, gib = _MODELS.get(plain, (f"{'AMD' if self.is_amd else 'NVIDIA'} {plain}", 64, 32))
        warp_size = 64 if plain.startswith("gfx9") else 32
        shared_bytes = self.shared_bytes or 64 << 10
        return SimpleNamespace(
            name=self.model or name,
            major=int(digits[:-1]),
            minor=int(digits[-1], 16),
            gcnArchName=plain if self.is_amd else name,
            multi_processor_count=self.multiprocessors or multiprocessors,
            total_memory=gib << 30,
            warp_size=warp_size,
            max_threads_per_block=1024,
            max_threads_per_multi_processor=(self.resident_warps or 32) * warp_size,
            regs_per_multiprocessor=131072 if self.is_amd else 65536,
            shared_memory_per_block=shared_bytes if self.is_amd else 48 << 10,
            shared_memory_per_block_optin=shared_bytes,
            shared_memory_per_multiprocessor=self.resident_shared_bytes or shared_bytes,
            L2_cache_size=(4 if self.is_amd else 50) << 20,
            is_integrated=0,
            is_multi_gpu_board=0,
        )


def _names_gpu(device: Any) -> bool:
    if isinstance(device, torch.device):
        return bool(device.type == "cuda")
    return device.startswith("cuda") if isinstance(device, str) else type(device) is int


def converted(values: Any, dtypes: tuple[Any, ...], to: Any) -> Any:
    return tree_map(lambda v: v.to(to) if isinstance(v, torch.Tensor) and v.dtype in dtypes else v, values)


def _product(func: Any, args: Any, kwargs: Any) -> Any:
    """A GPU adds halves up in fp32 and rounds once. A CPU without instructions for them would also take minutes."""
    dtypes = {arg.dtype for arg in args if isinstance(arg, torch.Tensor)}
    if len(dtypes) != 1 or not dtypes <= set(HALVES) or "out_dtype" in kwargs:
        return func(*args, **kwargs)
    args, kwargs = converted((args, kwargs), HALVES, torch.float32)
    return func(*args, **kwargs).to(dtypes.pop())


def _function_of_custom_operator(func: Any, values: tuple[Any, ...]) -> Any:
    """The one that a GPU would run, or None. torch would take that for the CPU, or the one that only infers shapes."""
    if not isinstance(func, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        return None
    operator = OPDEFS.get(getattr(func, "overloadpacket", func)._qualified_op_name)
    if operator is None:
        return None
    if not (torch.is_grad_enabled() and any(getattr(value, "requires_grad", False) for value in values)):
        return operator._backend_fns.get("cuda", operator._init_fn)
    if "cuda" in operator._backend_fns:
        raise NotImplementedError(f"without a GPU, `{func}` cannot take tensors that need gradients")
    return None


class StandIn(TorchFunctionMode):  # type: ignore[misc]
    """Sees each call of torch on the thread that installed it."""

    def __init__(self, backing: str) -> None:
        super().__init__()
        self.backing = torch.device(backing)
        self.address_of: Callable[[Any], int] = lambda tensor: int(tensor.data_ptr())
        self.has_waited = False  # for the GPU
        self.autocasts = False  # in the latest call; torch hides that from a mode of its dispatcher
        self.widens_products = backing == "cpu"
        tensor = torch.Tensor
        self._of_tensors_on_gpu: dict[Any, Callable[..., Any]] = {
            tensor.device.__get__: lambda _: DEVICE,
            tensor.is_cuda.__get__: lambda _: True,
            tensor.is_cpu.__get__: lambda _: False,
            tensor.is_meta.__get__: lambda _: False,
            tensor.get_device: lambda _: 0,
            tensor.data_ptr: lambda on_gpu: self.address_of(on_gpu),
            tensor.record_stream: lambda *_: None,
            tensor.cpu: lambda on_gpu, **_: on_gpu.to("cpu", copy=True),
        }

    def real_device(self, device: Any) -> Any:
        return self.backing if _names_gpu(device) else device

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or ())
        self.autocasts = torch._C.is_autocast_enabled("cuda")
        answer = self._of_tensors_on_gpu.get(func)
        if answer and args[0].device == self.backing:
            return answer(*args, **kwargs)
        if own := _function_of_custom_operator(func, (*args, *kwargs.values())):
            with self:
                return own(*args, **kwargs)
        if func is torch.Tensor.type and len(args) == 1 and not kwargs and args[0].device == self.backing:
            return f"torch.cuda.{func(args[0]).rpartition('.')[2]}"
        if func is torch.Tensor.pin_memory:
            return args[0]
        if func is torch.Tensor.cuda:
            func, args, kwargs = torch.Tensor.to, (args[0], "cuda"), {}
        if func is torch.Tensor.to and len(args) > 1:
            args = (args[0], self.real_device(args[1]), *args[2:])
        kwargs.pop("pin_memory", None)
        if "device" in kwargs:
            kwargs["device"] = self.real_device(kwargs["device"])
        if func in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor) and self.backing.type == "meta":
            return self._from_host(func, args, kwargs)
        if self.widens_products and getattr(func, "__name__", "") in _PRODUCTS and kwargs.get("out") is None:
            return _product(func, args, kwargs)
        return func(*args, **kwargs)

    def _from_host(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """torch would drop the values, and give what looks like a new allocation."""
        device = kwargs.get("device") or (args[0].device if func is torch.Tensor.new_tensor else None)
        if device != self.backing or isinstance(args[-1], torch.Tensor):
            return func(*args, **kwargs)
        return func(*args, **kwargs | {"device": "cpu"}).to(device)


class _Nothing(contextlib.AbstractContextManager[Any]):
    """A stream, a graph or a scope. Work is done at once, in the order in which it is asked for."""

    cuda_stream = device_index = idx = 0
    device = DEVICE

    def __init__(self, *_given: Any, **_named: Any) -> None:
        pass

    def __exit__(self, *_error: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Nothing


class _Event(_Nothing):
    seconds = 0.0

    def record(self, _stream: Any = None) -> None:
        self.seconds = time.perf_counter()

    def elapsed_time(self, end: "_Event") -> float:
        return 1e3 * (end.seconds - self.seconds)


class _Philox(_Nothing):
    """A GPU's generator, whose seed and offset kernels take to draw their own numbers."""

    def __init__(self) -> None:
        self._state = torch.zeros(16, dtype=torch.uint8)

    def get_state(self) -> Any:
        return self._state.clone()

    def set_state(self, state: Any) -> None:
        self._state = state.clone()

    def initial_seed(self) -> int:
        return int(self._state.view(torch.int64)[0])


def _always(value: Any) -> Callable[..., Any]:
    return lambda *_given, **_named: value


def _patch_cuda(gpu: Gpu, stand_in: StandIn) -> None:
    known = gpu.properties
    answers = {
        **dict.fromkeys(("is_available", "is_initialized", "is_bf16_supported", "is_tf32_supported"), True),
        **dict.fromkeys(("current_device", "memory_allocated", "max_memory_allocated", "memory_reserved"), 0),
        **dict.fromkeys(("max_memory_reserved", "initial_seed"), 0),
        **dict.fromkeys(("init", "set_device", "set_stream", "empty_cache", "reset_peak_memory_stats"), None),
        **dict.fromkeys(("reset_max_memory_allocated", "manual_seed", "manual_seed_all", "set_rng_state"), None),
        **dict.fromkeys(("current_stream", "default_stream"), _Nothing()),
        "device_count": 1,
        "is_current_stream_capturing": False,
        "get_device_properties": known,
        "get_device_name": known.name,
        "get_device_capability": (known.major, known.minor),
        "mem_get_info": (known.total_memory, known.total_memory),
        "get_rng_state": torch.get_rng_state(),
    }

    def synchronize(_device: Any = None) -> None:
        stand_in.has_waited = True

    functions = {name: _always(value) for name, value in answers.items()} | {"synchronize": synchronize}
    scopes = dict.fromkeys(("device", "device_of", "_DeviceGuard", "stream", "Stream", "CUDAGraph", "graph"), _Nothing)
    _Nothing.synchronize = _Nothing.query = lambda _self: synchronize() or True  # type: ignore[attr-defined,func-returns-value]
    vars(torch.cuda).update(functions | scopes, Event=_Event, default_generators=(_Philox(),))
    vars(torch.accelerator).update({name: functions[name] for name in functions.keys() & vars(torch.accelerator)})
    vars(torch.accelerator).update(current_accelerator=_always(torch.device("cuda")), current_device_index=_always(0))
    vars(torch.cuda.nvtx).update(dict.fromkeys(("range_push", "range_pop", "mark"), _always(0)))
    torch.version.cuda, torch.version.hip = (None, "6.4.0") if gpu.is_amd else (torch.version.cuda or "12.8", None)


def _patch_other_uses_of_devices(stand_in: StandIn) -> None:
    """These name a device, or run the program's code, where the stand-in does not see it."""
    default_device, run_backward, generator = (
        DeviceContext.__init__,
        torch.autograd._engine_run_backward,
        torch.Generator,
    )

    def backward(*given: Any, **named: Any) -> Any:
        with stand_in:
            return run_backward(*given, **named)

    class Generator(generator):  # type: ignore[misc,valid-type]
        def __new__(cls, device: Any = None) -> Any:
            return super().__new__(cls)

    def on_cpu(function: Callable[..., Any], position: int = 0) -> Callable[..., Any]:
        def call(*given: Any, **named: Any) -> Any:
            if named.get("device_type") == "cuda":
                named["device_type"] = "cpu"
            return function(
                *("cpu" if i == position and value == "cuda" else value for i, value in enumerate(given)), **named
            )

        return call

    # The code that torch.compile writes uses these two.
    torch._C._cuda_getCurrentRawStream = _always(0)
    torch._C._dynamo.guards._empty_strided_cuda = lambda shape, strides, dtype: torch.empty_strided(
        shape, strides, dtype=dtype, device="cuda"
    )
    DeviceContext.__init__ = lambda self, device: default_device(self, stand_in.real_device(device))
    torch.autograd._engine_run_backward, torch.Generator = backward, Generator
    if stand_in.backing.type == "meta":  # where all would be 0
        torch.UntypedStorage.data_ptr = lambda storage: storage._cdata << 9
    else:
        torch.autocast.__init__ = on_cpu(torch.autocast.__init__, 1)
        torch.is_autocast_enabled = on_cpu(torch.is_autocast_enabled)
        torch.get_autocast_dtype = on_cpu(torch.get_autocast_dtype)


def install(gpu: Gpu, backing: str) -> StandIn:
    """For the rest of the process. `backing` is `meta` or `cpu`."""
    stand_in = StandIn(backing)
    _patch_cuda(gpu, stand_in)
    _patch_other_uses_of_devices(stand_in)
    torch.compile = lambda model=None, **_options: (lambda decorated: decorated) if model is None else model
    stand_in.__enter__()
    return stand_in
