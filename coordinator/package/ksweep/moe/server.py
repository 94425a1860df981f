"""The installed vLLM or SGLang. It is read and not imported, so `pip install --no-deps` is enough."""

import __future__

import ast
import builtins
import functools
import importlib.metadata
import importlib.util
import inspect
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .._programs import InputError
from .gpus import Gpu
from .layer import Layer

SERVERS = ("vllm", "sglang")
KERNEL = "fused_moe_kernel"
Config = dict[str, Any]


class _Silent:
    def __getattr__(self, _name: str) -> Callable[..., None]:
        return lambda *_given, **_named: None


class _Names(dict[str, Any]):
    """The globals of a server's module. Each function or plain constant of it is made when something needs it."""

    def __init__(self, path: Path, given: dict[str, Any]) -> None:
        super().__init__(given, __file__=str(path))
        self._path, self._statements = path, ast.parse(path.read_bytes()).body

    def __missing__(self, name: str) -> Any:
        for node in self._statements:
            if name in (getattr(node, "name", ""), *(getattr(t, "id", "") for t in getattr(node, "targets", ()))):
                flags = __future__.annotations.compiler_flag
                exec(compile(ast.Module([node], []), self._path, "exec", flags), self)
                return self[name]
        return vars(builtins)[name]


def triton_version() -> str:
    try:
        return importlib.metadata.version("triton")
    except importlib.metadata.PackageNotFoundError:
        raise InputError("this Python has no Triton; install it with pip") from None


class Server:
    def __init__(self, name: str | None) -> None:
        found = {each: importlib.util.find_spec(each) for each in ([name] if name else SERVERS)}
        self.name = next((each for each, spec in found.items() if spec), "")
        if not (spec := found.get(self.name)) or not spec.submodule_search_locations:
            raise InputError(f"this Python has no {' and no '.join(found)}; `pip install --no-deps` of one is enough")
        self._folder = Path(next(iter(spec.submodule_search_locations)))
        path = self._file_with(KERNEL)
        self.module = ".".join(path.relative_to(self._folder.parent).with_suffix("").parts)
        args = next(
            n.args for n in ast.parse(path.read_bytes()).body if isinstance(n, ast.FunctionDef) and n.name == KERNEL
        )
        self.parameters = [arg.arg for arg in args.args]
        self.required = self.parameters[: len(self.parameters) - len(args.defaults)]
        self._file_of_tables = self._file_with("get_moe_configs")

    def _file_with(self, function: str) -> Path:
        """Releases move these functions about."""
        for path in sorted(self._folder.rglob("fused_moe*.py"), key=lambda path: (len(path.parts), path)):
            if f"\ndef {function}(".encode() in path.read_bytes():
                return path
        raise InputError(f"{self._folder} has no function `{function}`, so ksweep.moe does not know this release")

    def _call(self, gpu: Gpu, function: str, *arguments: Any, **named: Any) -> Any:
        """One of the server's own, which is told of that GPU. It gets those of the `named` that it takes."""
        shared_bytes = (99 if gpu.capability in (86, 89, 120, 121) else 163) << 10
        given = {
            "os": os,
            "json": json,
            "functools": functools,
            "logger": _Silent(),
            "triton": SimpleNamespace(__version__=triton_version()),
            "envs": SimpleNamespace(
                VLLM_BATCH_INVARIANT=False, VLLM_TUNED_CONFIG_FOLDER=os.environ.get("VLLM_TUNED_CONFIG_FOLDER")
            ),
            "current_platform": SimpleNamespace(
                get_device_name=lambda *_: gpu.name, is_rocm=lambda: gpu.is_amd, is_cuda=lambda: not gpu.is_amd
            ),
            "get_device_name": lambda: gpu.name,
            "get_device_name_as_file_name": lambda: re.sub(r"[\s/]+", "_", gpu.name),
            "get_exec": lambda: SimpleNamespace(deterministic=SimpleNamespace(enable_deterministic_inference=False)),
            "_get_cuda_shared_memory_per_block_optin": lambda: shared_bytes if gpu.capability else None,
            "_is_hip": gpu.is_amd,
            "_is_xpu": False,
        }
        try:
            own = _Names(self._file_of_tables, given)[function]
            return own(*arguments, **{k: v for k, v in named.items() if k in inspect.signature(own).parameters})
        except (OSError, ValueError) as error:
            raise InputError(f"{self.name} cannot read its present table: {error}") from None
        except (KeyError, NameError, AttributeError, TypeError) as error:
            raise InputError(
                f"ksweep.moe does not know this release of {self.name}: in `{function}`, {error!r}"
            ) from None

    @staticmethod
    def _dtype(layer: Layer) -> str | None:
        return "fp8_w8a8" if layer.is_fp8 else None

    def table_path(self, layer: Layer, gpu: Gpu) -> Path:
        """Below the folder that `variable` names."""
        block = list(layer.block) if layer.block else None
        name = str(self._call(gpu, "get_config_file_name", layer.experts, layer.width, self._dtype(layer), block))
        if "/" in name:
            raise InputError(f"the device's name, {gpu.name}, cannot be part of a file's; give another with --device")
        return (
            Path(name) if self.name == "vllm" else Path("configs", f"triton_{triton_version().replace('.', '_')}", name)
        )

    @property
    def variable(self) -> str:
        return "VLLM_TUNED_CONFIG_FOLDER" if self.name == "vllm" else "SGLANG_MOE_CONFIG_DIR"

    def table_of_second_product(self, layer: Layer, gpu: Gpu) -> dict[int, Config]:
        """Empty unless the server has one of its own for that."""
        if b"down_moe" not in self._file_of_tables.read_bytes():
            return {}
        sizes = (layer.experts, layer.width, self._dtype(layer), *(layer.block or (0, 0)))
        return dict(self._call(gpu, "get_moe_configs", *sizes, down_moe=True, reuse_up_config=False) or {})

    def present_table(self, layer: Layer, gpu: Gpu) -> dict[int, Config]:
        """Empty if the server would use its default configs."""
        block = layer.block or (0, 0)
        return dict(self._call(gpu, "get_moe_configs", layer.experts, layer.width, self._dtype(layer), *block) or {})

    def present_config(self, layer: Layer, gpu: Gpu, tokens: int) -> Config:
        if table := self.present_table(layer, gpu):
            return table[min(table, key=lambda size: abs(size - tokens))]
        sizes = (tokens, layer.experts, layer.width, layer.hidden, layer.top_k, self._dtype(layer))
        is_marlin = [False] if self.name == "sglang" else []
        return dict(self._call(gpu, "get_default_config", *sizes, *is_marlin, layer.block and list(layer.block)))
