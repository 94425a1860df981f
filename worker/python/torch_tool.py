"""Extracts the C++ that torch.compile generates for a function, and gives it an entry with the launch's signature.

Inductor's Python wrapper runs once, with recorders in place of its kernels. The calls that they see, and the storage
behind each argument, become the body of the entry. Buffers that the wrapper allocates become scratch tensors.
"""

import contextlib
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

os.environ["TORCHINDUCTOR_CACHE_DIR"] = tempfile.mkdtemp()
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

import torch
from torch._inductor import config, cpp_builder, cpu_vec_isa
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.codecache import PyCodeCache
from torch._inductor.codegen.cpp_utils import DTYPE_TO_CPP
from torch._inductor.graph import GraphLowering

from . import host_uses, user_code
from .launch import TORCH_DTYPES, Json, arguments, named_by
from .user_code import UserError

_SYMBOL = "inductor_entry"
_CALLS_INTO_TORCH = re.compile(
    r"^\s+(?:\w+ = )?((?:extern_kernels|torch\.ops|aten)\.[\w.]+|\w+\.copy_)\(", re.MULTILINE
)

config.fx_graph_cache = False
config.cpp.vec_isa_ok = True  # spares a trial build for each instruction set; the real build is the trial
torch._functorch.config.enable_autograd_cache = False


@dataclass
class _Recording:
    sources: list[str] = field(default_factory=list)
    calls: list[tuple[int, list[str], tuple[Any, ...]]] = field(default_factory=list)

    def recorder(self, types: list[str], source: str) -> Callable[..., None]:
        index = len(self.sources)
        self.sources.append(source)
        return lambda *values: self.calls.append((index, types, values))


def _dtype(name: str) -> Any:
    return getattr(torch, TORCH_DTYPES[name])


def _storage(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def _example(tensor: Json) -> Any:
    if tensor["init"]["pointers"]:
        raise UserError(f"`{tensor['name']}` is a table of pointers, which a torch function cannot take")
    if tensor["strides"]:
        return torch.empty_strided(tensor["shape"], tensor["strides"], dtype=_dtype(tensor["dtype"]))
    return torch.empty(tensor["shape"], dtype=_dtype(tensor["dtype"]))


def _record(function: Callable[[], Any]) -> tuple[_Recording, Any]:
    recording, wrappers = _Recording(), list[str]()
    torch._dynamo.reset()
    PyCodeCache.cache_clear()
    with (
        mock.patch.object(AsyncCompile, "cpp_pybinding", staticmethod(recording.recorder)),
        mock.patch.object(GraphLowering, "save_output_code", staticmethod(wrappers.append)),
        torch.no_grad(),
    ):
        returned = torch.compile(function, fullgraph=True, dynamic=False)()
    if call := _CALLS_INTO_TORCH.search("\n".join(wrappers)):
        raise UserError(f"torch.compile leaves `{call[1]}` to torch's library, so there is no whole kernel to call")
    if not recording.calls:
        raise UserError("torch.compile generated no kernel for it")
    return recording, returned


def _trace(request: Json, tensors: dict[str, Any]) -> tuple[_Recording, dict[int, str]]:
    """The calls, and the tensor of the launch that each known storage stands for."""
    function, launch = user_code.load_entry(request), request["launch"]
    values = named_by(function, arguments(launch, tensors, _dtype))
    taken = {_storage(value) for value in values.values() if isinstance(value, torch.Tensor)}
    outputs = [t["name"] for t in launch["tensors"] if t["access"] in ("out", "inout")]
    wanted = [name for name in outputs if _storage(tensors[name]) not in taken]

    def results() -> list[Any]:
        returned = function(**values)
        items = list(returned) if isinstance(returned, tuple | list) else [returned]
        return [item for item in items if item is not None] if wanted else []

    def in_place() -> None:
        for name, result in zip(wanted, results(), strict=True):
            tensors[name].copy_(result.reshape(tensors[name].shape))

    owners = {_storage(tensor): name for name, tensor in tensors.items()}
    recording, returned = _record(results)
    if len(returned) != len(wanted):
        raise UserError(
            f"it returns {len(returned)} tensors, but must return those that it does not take: {', '.join(wanted)}"
        )
    fresh = {_storage(result): name for name, result in zip(wanted, returned, strict=True)}
    same_layout = all(
        result.dtype == tensors[name].dtype
        and result.is_contiguous()
        and tensors[name].is_contiguous()
        and result.untyped_storage().nbytes() == result.nbytes == tensors[name].nbytes
        for name, result in zip(wanted, returned, strict=True)
    )
    if same_layout and len(fresh) == len(wanted) and not fresh.keys() & owners.keys():
        return recording, owners | fresh
    return _record(in_place)[0], owners


def _generate(launch: Json, recording: _Recording, owners: dict[int, str]) -> tuple[str, list[Json]]:
    """The C++ source, and the scratch tensors that its entry takes after the launch's own arguments."""
    parameters, pointers = [], dict[str, str]()
    for position, arg in enumerate(a for a in launch["args"] if a["kind"] != "constexpr"):
        is_scalar = arg["kind"] == "scalar" and arg["dtype"] is not None
        parameters.append(DTYPE_TO_CPP[_dtype(arg["dtype"])] if is_scalar else f"char* a{position}")
        pointers.setdefault(arg["tensor"], f"a{position}")
    scratch: list[Json] = []

    def expression(value: Any, c_type: str) -> str:
        if not isinstance(value, torch.Tensor):
            return repr(value)
        if _storage(value) not in owners:
            if c_type.startswith("const"):
                raise UserError("it uses a tensor constant; pass that as an argument")
            name = owners[_storage(value)] = pointers[f"inductor_{len(scratch)}"] = f"inductor_{len(scratch)}"
            dtype = next(ours for ours in TORCH_DTYPES if _dtype(ours) == value.dtype)
            shape = [value.untyped_storage().nbytes() // value.itemsize]
            scratch.append({"name": name, "dtype": dtype, "shape": shape, "access": "scratch"})
            parameters.append(f"char* {name}")
        return f"({c_type})({pointers[owners[_storage(value)]]} + {value.storage_offset() * value.itemsize})"

    body = [f"  kernel_{i}({', '.join(map(expression, values, types))});\n" for i, types, values in recording.calls]
    kernels = [
        re.sub(r'extern "C"\s+void\s+kernel\(', f"static void kernel_{i}(", source)
        for i, source in enumerate(recording.sources)
    ]
    return "\n".join(kernels) + f'\nextern "C" void {_SYMBOL}({", ".join(parameters)}) {{\n{"".join(body)}}}\n', scratch


def _flags() -> list[str]:
    """Those that Inductor would build the kernels with."""
    options = cpp_builder.CppTorchOptions(vec_isa=cpu_vec_isa.pick_vec_isa(), warning_all=False)
    libraries = Path(torch.__file__).parent / "lib"
    return [
        *(word for flag in options.get_cflags() for word in f"-{flag}".split()),
        *(f"-D{definition.strip()}" for definition in options.get_definitions()),
        *(f"-I{directory}" for directory in options.get_include_dirs()),
        *(word for flags in options.get_passthrough_args() for word in shlex.split(flags)),
        *(f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ltorch_cpu", "-lc10"),
    ]


def resolve(request: Json) -> Json:
    watch = host_uses.Watch("torch")
    function, launch = user_code.load_entry(request), request["launch"]
    # Only a call shows what the function imports in its body. Building reports the call's errors.
    with contextlib.suppress(Exception), torch.no_grad():
        zeros = {tensor["name"]: _example(tensor).zero_() for tensor in launch["tensors"]}
        function(**named_by(function, arguments(launch, zeros, _dtype)))
    found = watch.uses()
    uses = [use for use in found if use != host_uses.UNKNOWN]
    tensors = [[t[key] for key in ("name", "dtype", "shape", "strides", "access")] for t in launch["tensors"]]
    return {
        "specialization": repr([tensors, launch["args"], request["threads"], host_uses.sha256_of(uses)]),
        "sources": user_code.dependencies("torch")["sources"],
        "host_files": [*(str(path) for use in uses for path in host_uses.files_of(use)), *sys.path[2:]],
        "is_incomplete": uses != found,
    }


def build(request: Json) -> Json:
    torch.set_num_threads(request["threads"])
    config.cpp.threads = request["threads"]
    tensors = {tensor["name"]: _example(tensor) for tensor in request["launch"]["tensors"]}
    source, scratch = _generate(request["launch"], *_trace(request, tensors))
    Path(request["output"], "kernel.cpp").write_text(source)
    return {"symbol": _SYMBOL, "flags": _flags(), "scratch": scratch}


def _warm_up() -> None:
    """A first compile takes seconds, which every fork would pay. OpenMP's threads would not survive a fork."""
    torch.set_num_threads(1)
    one = torch.ones(2)
    with contextlib.suppress(Exception):  # a build reports what is wrong with the host's compiler
        _record(lambda: one + 1)
        _flags()


_warm_up()

failure = user_code.failure
