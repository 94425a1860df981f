"""Runs a variant that calls a Python function. worker/backends/python_calls.cpp is the other side."""

import contextlib
import gc
import os
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake

from . import extensions, own_kernels, places, stand_in_gpu, triton_release, user_code
from .call_buffers import Buffer, DeviceBuffer, map_bytes
from .call_timers import NotCapturable, Timer
from .guarded_memory import FaultError
from .launch import Json
from .torch_function import Function, WrongReturn, load_module

_HAS_TRITON = triton_release.is_usable()
if _HAS_TRITON:
    import triton

    from . import autotuning, interpreter_launch, stand_in_triton
    from .config_choices import Choices
    from .interpreter_language import builder
    from .interpreter_on_torch import Interpreter

_ALLOCATORS = [(torch, "empty"), (torch, "empty_like"), (torch, "empty_strided"), (torch.Tensor, "new_empty")]


@dataclass
class _Process:
    device: Any = None
    interpreter: Any = None
    buffers: dict[int, Buffer] = field(default_factory=dict)
    instances: dict[int, "_Instance"] = field(default_factory=dict)
    running: "_Instance | None" = None


_process = _Process()


def _tune(call: Any) -> Any:
    if (instance := _process.running) is None:
        return call.launch(call.configs()[0])
    config = instance.choices.races[name := instance.choices.race_of(call)].chosen
    if instance.settings.get("resets") and name not in instance.reset_races:
        instance.reset_races.add(name)
        call.reset(config)
    return call.launch(config)


def _show_only_the_device(request: Json) -> None:
    """So that `cuda:0` is the heat's GPU. On the host, no GPU is shown."""
    os.environ.update(variable.split("=", 1) for variable in request["environment"])
    names = ["HIP_VISIBLE_DEVICES"] * request["target"].startswith("gfx") + ["CUDA_VISIBLE_DEVICES"]
    visible = next((os.environ[name].split(",") for name in names if name in os.environ), None)
    chosen = visible[request["ordinal"]] if visible else str(request["ordinal"])
    os.environ.update(dict.fromkeys(names, chosen if _process.device.type == "cuda" else ""))


def prepare(request: Json) -> None:
    """Imports the source. On the host, the instances are forks of this process."""
    target, gpu = request["target"], stand_in_gpu.Gpu(**request["settings"]["gpu"])
    _process.device = torch.device("cpu" if target in ("cpu", "interpreter") else "cuda:0")
    _show_only_the_device(request)
    if target == "interpreter":
        _process.interpreter = Interpreter(stand_in_gpu.install(gpu, "cpu"))
        stand_in_triton.install(gpu, _process.interpreter.run)
    elif request["settings"].get("needs_gpu"):
        stand_in_gpu.install(gpu, "cpu").widens_products = False
    if _HAS_TRITON and target != "cpu":
        autotuning.intercept(_tune)
    extensions.enter(request)
    load_module(request)
    if not request["settings"].get("needs_own_kernel"):  # that check looks for the module's tensors
        gc.freeze()


def _has_dense_memory(tensor: Any) -> bool:
    """`torch.compile` allocates tensors without memory, even where it does not say that it is compiling."""
    return tensor.layout == torch.strided and not (tensor.is_meta or is_fake(tensor)) and tensor.numel() > 0


@contextlib.contextmanager
def _poisoned_allocations(poisons: dict[Any, Any]) -> Iterator[None]:
    """An allocator would hand out memory that still has the last call's right answer."""

    def poisoned(allocate: Callable[..., Any]) -> Callable[..., Any]:
        def call(*given: Any, **named: Any) -> Any:
            tensor = allocate(*given, **named)
            if not torch.compiler.is_compiling() and _has_dense_memory(tensor):
                with torch._C.DisableTorchFunction():
                    whole = tensor.new_zeros(0, dtype=torch.uint8).set_(tensor.untyped_storage())
                    whole.view(-1, tensor.itemsize)[:] = poisons.get(
                        tensor.dtype, 1 if tensor.dtype == torch.bool else 255
                    )
            return tensor

        return call

    stock = [getattr(owner, name) for owner, name in _ALLOCATORS]
    for (owner, name), allocate in zip(_ALLOCATORS, stock, strict=True):
        setattr(owner, name, poisoned(allocate))
    try:
        yield
    finally:
        for (owner, name), allocate in zip(_ALLOCATORS, stock, strict=True):
            setattr(owner, name, allocate)


class _Instance:
    def __init__(self, request: Json, is_writable: bool) -> None:
        os.sched_setaffinity(0, request["cores"])
        torch.set_num_threads(request["threads"])
        if _process.device.type == "cuda":
            user_code.enter(request["directory"])
        self.settings = request["settings"]
        self.choices: Any = Choices(self.settings.get("configs", {})) if _HAS_TRITON else None
        self.reset_races: set[str] = set()  # in this call
        self._function = Function(request)
        for spec in request["buffers"]:
            if spec["number"] not in _process.buffers:
                is_on_host = _process.device.type == "cpu"
                _process.buffers[spec["number"]] = (
                    Buffer(spec, is_writable) if is_on_host else DeviceBuffer(spec, _process.device)
                )
        self._buffers = [_process.buffers[spec["number"]] for spec in request["buffers"]]
        declared = request["launch"]["tensors"]
        self._tensors = {t["name"]: buffer.tensor(t) for t, buffer in zip(declared, self._buffers, strict=True)}
        self._random_inputs = [
            t["name"] for t in declared if t["access"] == "in" and t["init"]["kind"] in ("rand", "randn")
        ]
        self._prepared_from: list[Any] | None = None
        self._must_show_own_kernel = self.settings.get("needs_own_kernel", False)
        self._timer = Timer(self._batch, _process.device)
        for buffer in self._buffers if _process.interpreter else ():
            spec, start = buffer.spec, buffer.bytes.untyped_storage().data_ptr()
            place = {"start": start, "size": spec["bytes"], "address": start + spec["data_offset"]}
            _process.interpreter.guarded[spec["name"]] = place | {
                "data_size": spec["data_bytes"],
                "ranges": spec["ranges"],
            }

    def _batch(self, calls: int) -> Callable[[], Any]:
        torch.autograd.graph.increment_version(list(self._tensors.values()))  # the runner writes to them unseen
        function, prepared = self._function.call, [self._function.arguments(self._tensors) for _ in range(calls)]

        def batch() -> Any:
            returned = None
            for given, named in prepared:
                self.reset_races.clear()
                returned = function(*given, **named)
            return returned

        return batch

    def _sample(self, batches: Json, calls: int, overwrite: Callable[[], None] = lambda: None) -> tuple[float, Any]:
        is_by_events = batches["mode"].startswith("gpu_")
        if is_by_events:
            self._timer.capture(calls)
        for buffer in self._buffers:
            buffer.restore()
        overwrite()
        if batches["cache"] == "cold":
            self._timer.empty_caches()
        return self._timer.by_events(calls) if is_by_events else self._timer.by_clock(calls)

    def _poisons(self) -> dict[Any, Any]:
        """The bytes of an element of each dtype that an output has, so that the checker knows them again."""
        outputs = [self._tensors[name] for name, t in self._function.outputs.items() if t["init"]["kind"] == "poison"]
        return {t.dtype: t.as_strided([1], [1]).clone().view(torch.uint8) for t in outputs if t.numel()}

    def _copy_out(self, returned: Any, linger_ms: float) -> None:
        outputs = self._function.returned_outputs(returned, self._tensors)
        outputs = {name: tensor.detach() for name, tensor in outputs.items() if name not in self._function.taken}
        for name, tensor in outputs.items():
            self._tensors[name].copy_(tensor.reshape(self._tensors[name].shape))
        if linger_ms == 0 or threading.active_count() == 1:
            return
        watched = {name: outputs.get(name, self._tensors[name]) for name in self._function.outputs}
        before = {name: self._tensors[name].flatten().clone() for name in watched}
        time.sleep(linger_ms / 1e3)
        for name, tensor in watched.items():
            if not torch.equal(tensor.flatten().clone().view(torch.uint8), before[name].view(torch.uint8)):
                raise WrongReturn(f"its work outlives the call: a thread wrote `{name}` after the call had returned")

    def _prepare(self) -> None:
        tensors = [self._tensors[name].flatten().view(torch.uint8) for name in self._function.prepared_from]
        if self._prepared_from is None or not all(map(torch.equal, tensors, self._prepared_from)):
            self._prepared_from = [tensor.clone() for tensor in tensors]
            self._function.prepare(self._tensors)
            self._timer.forget_graphs()

    def _shows_own_kernel(self, changed: dict[str, Any]) -> bool:
        """In a call of its own, on copies of the outputs."""
        outputs = {name: self._tensors[name].clone() for name in self._function.outputs}
        tensors = self._tensors | changed | outputs
        given, named = self._function.arguments(tensors)
        shared = [tensor for buffer in _process.buffers.values() for tensor in (buffer.host, buffer.bytes)]
        self.reset_races.clear()
        with own_kernels.OwnKernels([tensors[name] for name in self._random_inputs], shared) as watched:
            returned = self._function.call(*given, **named)
        return bool(watched.have_part_in(outputs | self._function.returned_outputs(returned, tensors)))

    def _check_own_kernel(self) -> None:
        """A ReLU changes none of the values that `rand` gives, so there is a second try on others."""
        self._must_show_own_kernel = False
        if self._shows_own_kernel({}):
            return
        others = {name: self._tensors[name] for name in self._random_inputs}
        others = {
            name: (8 * torch.randn_like(like, dtype=torch.float32)).to(like.dtype) for name, like in others.items()
        }
        if not self._shows_own_kernel(others):
            raise WrongReturn(own_kernels.REASON)

    def run(self, request: Json) -> Json:
        batches, later = request["batches"], request["later"]
        for buffer in self._buffers:
            buffer.begin_run(request["versions"][buffer.spec["number"]])
        if _process.interpreter:
            builder.sanitizer_pass = batches["sanitizer_pass"]
        self._prepare()
        if self._must_show_own_kernel and batches["linger_ms"]:
            self._check_own_kernel()
        with _poisoned_allocations(self._poisons()) if batches["linger_ms"] else contextlib.nullcontext():
            warm_until = time.perf_counter() + batches["warmup_ms"] / 1e3
            while time.perf_counter() < warm_until:
                self._sample(batches, batches["calls"])
            samples = []
            for _ in range(batches["samples"]):
                microseconds, returned = self._sample(batches, batches["calls"])
                samples.append(microseconds)
        for overwrites in later["calls"]:
            microseconds, returned = self._sample(batches, 1, lambda parts=overwrites: _overwrite(parts, later["file"]))  # type: ignore[misc]
            samples.append(microseconds)
        if batches["calls"]:
            self._copy_out(returned, batches["linger_ms"])
        changed = [buffer.end_run() for buffer in self._buffers]
        return {"samples_us": [max(sample, 1e-3) for sample in samples], "changed_input": any(changed)}


def _overwrite(parts: list[Json], file: int) -> None:
    source = map_bytes(file)
    for part in parts:
        _process.buffers[part["buffer"]].overwrite(part["offset"], source[part["source"] :][: part["bytes"]])


def _failure(error: BaseException) -> Json:
    reason, is_in_interpreter = places.explain(error), "interpreter_launch.py" in traceback.format_exc()
    if mismatch := user_code.mismatch(error):
        return {"status": "not_run", "reason": mismatch}
    if is_in_interpreter and isinstance(error, FaultError | NotImplementedError):
        return interpreter_launch.failure_for(error, places.of_error(error))
    if isinstance(error, NotCapturable):
        return {"status": "not_run", "reason": f"a graph cannot capture it, so give `timing` only e2e modes: {error}"}
    if isinstance(error, WrongReturn):
        return {"status": "wrong_output", "reason": reason}
    if "illegal memory access" in reason or "misaligned address" in reason:
        return {"status": "out_of_bounds", "reason": reason}
    is_unfit = isinstance(
        error, (torch.OutOfMemoryError, triton.OutOfResources) if _HAS_TRITON else torch.OutOfMemoryError
    )
    return {"status": "launch_error" if is_unfit or is_in_interpreter else "crashed", "reason": reason}


def run(request: Json) -> Json:
    """The microseconds of each sample and each later call, or a failure."""
    try:
        if "load" in request:
            _process.instances[request["instance"]] = _Instance(request["load"], request["is_writable"])
        _process.running = _process.instances[request["instance"]]
        return _process.running.run(request)
    except (Exception, SystemExit) as error:
        print(user_code.relative(traceback.format_exc()), end="")
        return _failure(error)
