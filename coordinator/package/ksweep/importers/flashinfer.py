"""Imports the definitions, workloads and solutions of FlashInfer-Bench and SOL-ExecBench."""

import ast
import hashlib
import io
import keyword
import re
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import torch

from .flashinfer_files import Definition, Record, read_definitions
from .inventory import INPUT_SEED, BadInput, Candidate, Inventory, Json, Request, identifier, printable

_FLOATS = ("float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")
_INTEGERS = {"int8": [-128, 128], "bool": [0, 2]} | {f"int{bits}": [-1024, 1024] for bits in (16, 32, 64)}
_RUN = {"python", "pytorch", "triton"}
_RESERVED = ("input_seed", "entry", "in_order", "custom_inputs", "target", "vendor", "architecture")

_CALL = """\
from .ksweep_binding import in_order
from .{module} import {entry} as entry


def run({names}):
    {statement}
"""
_CUSTOM_INPUTS = "import torch\nfrom definition import {entry} as entry\nfrom ksweep_binding import custom_inputs\n"
_CUSTOM_INPUT = """

def input_{name}(input_seed, {params}):
    return custom_inputs(entry, int(input_seed[0]) + 2 * int(input_seed[1]), **{{{values}}})[{key!r}].double()
"""


class _Unsupported(Exception):
    """The files are sound, and ksweep cannot sweep them."""


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _stored_tensor(stated: Record) -> Any:
    try:
        from safetensors import SafetensorError, safe_open
    except ImportError:
        stated.refuse("reading this input needs the Python package `safetensors`")
    name = stated.at("path", str).value
    # It is relative to the root of the data set.
    if not (path := next((root / name for root in stated.path.resolve().parents if (root / name).is_file()), None)):
        stated.refuse(f"no folder above this file has {name}")
    try:
        with safe_open(path, "pt") as file:
            return file.get_tensor(stated.at("tensor_key", str).value)
    except SafetensorError as error:
        stated.refuse(f"{path}: {error}")


class _Kernel:
    """The inventory's entry and files for one definition."""

    def __init__(self, record: Record, folder: str) -> None:
        self._record, self._folder = record, folder
        self.files: dict[str, bytes] = {}
        self._axes, self._inputs, self._outputs = (record.entries(key, dict) for key in ("axes", "inputs", "outputs"))
        self._names: dict[tuple[bool, str], str] = {}  # of the axes, and of the inputs and outputs
        for key in [*((True, axis) for axis in self._axes), *((False, name) for name in self._inputs | self._outputs)]:
            self._names[key] = identifier(key[1], (*_RESERVED, *self._names.values()))
        self._reference = record.at("reference", str)
        try:
            functions = [
                node.name for node in ast.parse(self._reference.value).body if isinstance(node, ast.FunctionDef)
            ]
        except (SyntaxError, ValueError) as error:
            self._reference.refuse(f"`reference` does not parse: {error}")
        self._custom = record.at("custom_inputs_entrypoint", str, default="").value
        if missing := next((name for name in ("run", self._custom) if name and name not in functions), None):
            self._reference.refuse(f"`reference` does not define `{missing}`")
        self._custom_inputs: dict[str, str] = {}

    def _tensor(self, name: str, declared: Record) -> Json:
        shape, dtype = declared.at("shape", list, default=[]), declared.at("dtype", str)
        if dtype.value.startswith("float4"):
            raise _Unsupported(f"ksweep has no dtype {dtype.value}")
        if dtype.value not in (*_FLOATS, *_INTEGERS):
            dtype.refuse(f"`{dtype.value}` is no dtype")
        if unknown := [axis for axis in map(str, shape.value) if axis not in self._axes and not axis.isdecimal()]:
            shape.refuse(f"`{unknown[0]}` is none of the `axes`")
        lengths = [self._names.get((True, axis)) or int(axis) for axis in map(str, shape.value)]
        return {"name": self._names[False, name], "dtype": dtype.value, "shape": lengths}

    def _file_for(self, stated: Record) -> str:
        tensor, content = _stored_tensor(stated), io.BytesIO()
        np.save(content, (tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor).numpy())
        path = f"data/{hashlib.sha256(content.getvalue()).hexdigest()[:16]}.npy"
        self.files[path] = content.getvalue()
        return f"{self._folder}/{path}"

    def _custom_scalar(self, name: str, stated: Record, values: Json) -> Any:
        module: Json = {}
        try:
            for axis in (axis for axis in self._axes if axis not in values):
                declared = self._axes[axis].value
                values[axis] = eval(declared.get("expression") or str(declared["value"]), dict(values))
            exec(self._reference.value, module)
            with torch.device("meta"):
                return 0 + module[self._custom](values, torch.device("meta"))[name]
        except Exception as error:
            stated.refuse(f"`{self._custom}` gives no number for `{name}`: {error!r}")

    def _scenario(self, workload: Record) -> tuple[Json, list[Json]]:
        """Its params and its arguments."""
        axes, given = workload.entries("axes", int), workload.entries("inputs", dict)
        variable = [axis for axis, declared in self._axes.items() if declared.at("type", str).value == "var"]
        if missing := [axis for axis in variable if axis not in axes]:
            workload.refuse(f"`axes` lacks `{missing[0]}`")
        params = {self._names[True, axis]: axes[axis].value for axis in variable}
        scalars = {
            name: s.at("value", int, float, bool).value
            for name, s in given.items()
            if s.at("type", str).value == "scalar"
        }
        args: list[Json] = []
        for name, declared in self._inputs.items():
            arg, stated = self._tensor(name, declared), given.get(name)
            kind = stated.value["type"] if stated else "random"
            if stated and kind not in ("random", "scalar", "safetensors", *["custom"] * bool(self._custom)):
                stated.refuse(
                    f"`{kind}` is no type of input{' without a `custom_inputs_entrypoint`' * (kind == 'custom')}"
                )
            if name in scalars or (declared.value.get("shape") is None and kind != "safetensors"):
                params[arg["name"]] = scalars.get(name, 0.5 if arg["dtype"] in _FLOATS else 1)
                if stated and kind == "custom":
                    params[arg["name"]] = self._custom_scalar(name, stated, {a: axes[a].value for a in axes} | scalars)
                arg = {"name": arg["name"]}
            elif stated and kind == "safetensors":
                arg["init"] = {"file": self._file_for(stated)}
            elif kind == "custom":
                arg["init"] = {"source": f"{self._folder}/inputs.py", "entry": f"input_{arg['name']}"}
                known = {key: own for (is_axis, key), own in self._names.items() if is_axis or key in scalars}
                values = ", ".join(f"{key!r}: {own}" for key, own in known.items())
                self._custom_inputs[name] = _CUSTOM_INPUT.format(
                    name=arg["name"], params=", ".join(known.values()), values=values, key=name
                )
            elif arg["dtype"] in _INTEGERS:
                arg["init"] = {"randint": _INTEGERS[arg["dtype"]]}
            args.append(arg)
        args += [INPUT_SEED] * any("source" in arg.get("init", ()) for arg in args)
        bounds = workload.at("tolerance", dict, default={})
        tolerance = {
            key: bounds.at(f"max_{key}", int, float).value for key in ("atol", "rtol") if f"max_{key}" in bounds.value
        }
        for name, declared in self._outputs.items():
            arg = self._tensor(name, declared) | {"access": "out"}
            args.append(arg | ({"tolerance": tolerance} if tolerance and arg["dtype"] in _FLOATS else {}))
        return params, args

    def keys(self, workloads: dict[str, Record]) -> Json:
        params = {}
        for axis, declared in self._axes.items():
            if (kind := declared.at("type", str).value) not in ("var", "const", "expr"):
                declared.refuse(f"`{kind}` is no type of axis")
            if kind != "var":
                params[self._names[True, axis]] = (
                    declared.at("value", int) if kind == "const" else declared.at("expression", str)
                ).value
        each = {name: self._scenario(workload) for name, workload in workloads.items()}
        usual = next(iter(each.values()))[1]
        words = set(re.findall(r"\w+", str([[arg.get("shape") for arg in usual], *params.values()])))
        params = {name: value for name, value in params.items() if name in words or self._custom_inputs}
        scenarios = {
            name: {"params": own} | ({} if args == usual else {"launch": {"args": args}})
            for name, (own, args) in each.items()
        }
        self.files["definition.py"] = self._reference.value.encode()
        self.files["reference.py"] = self.call("definition", "run", takes_outputs=False)
        if self._custom_inputs:
            self.files["inputs.py"] = "".join(
                [_CUSTOM_INPUTS.format(entry=self._custom), *self._custom_inputs.values()]
            ).encode()
        reference = {"source": f"{self._folder}/reference.py", "entry": "run"}
        return reference | {
            "oracle": reference | {"language": "torch"},
            "params": params,
            "scenarios": scenarios,
            "launch": {"args": usual},
        }

    def call(self, module: str, entry: str, takes_outputs: bool) -> bytes:
        names = ", ".join(self._names[False, name] for name in self._inputs | (self._outputs if takes_outputs else {}))
        dtypes = {name: declared.value["dtype"] for name, declared in self._outputs.items()}
        statement = f"entry({names})" if takes_outputs else f"return in_order(entry({names}), {dtypes})"
        return _CALL.format(module=module, entry=entry, names=names, statement=statement).encode()


def _candidate(request: Request, kernel: _Kernel, solution: Record, name: str, folder: str) -> Candidate:
    spec = solution.at("spec", dict)
    languages = set(map(str, spec.at("languages", list, default=[]).value or [spec.at("language", str).value]))
    if others := languages - _RUN:
        return Candidate(
            name, {"not_run": f"it is written in {min(others)}, and ksweep runs only solutions in Python and Triton"}
        )
    sources: dict[PurePosixPath, bytes] = {}
    for source in solution.at("sources", list).items():
        path = PurePosixPath(source.at("path", str).value)
        if path.is_absolute() or ".." in path.parts or not path.name or not str(path).isprintable():
            source.refuse(f"the path {str(path)!r} names no file inside the solution's folder")
        if any(path == other or path in other.parents or other in path.parents for other in sources):
            source.refuse(f"two sources have the path {str(path)!r}")
        sources[path] = source.at("content", str).value.encode(errors="replace")
    entry_point = spec.at("entry_point", str)
    file, _, entry = entry_point.value.partition("::")
    if (main := PurePosixPath(file)) not in sources or not _is_name(entry):
        entry_point.refuse("`entry_point` must name one of the sources and a function, as in main.py::run")
    if not all(map(_is_name, main.with_suffix("").parts)) or main.suffix != ".py":
        # Python imports it under another name, from a folder that has its neighbours.
        sources |= {
            PurePosixPath(*map(identifier, path.parent.parts), path.name): text for path, text in sources.items()
        }
        main = PurePosixPath(*map(identifier, main.parent.parts), "ksweep_entry.py")
        sources[main] = sources[PurePosixPath(file)]
    takes_outputs = spec.at("destination_passing_style", bool, default=True).value
    code = b"\n".join(sources.values())
    sources[PurePosixPath("ksweep_call.py")] = kernel.call(".".join(main.with_suffix("").parts), entry, takes_outputs)
    kernel.files |= {f"solutions/{name}/{path}": content for path, content in sources.items()}
    needs_own_kernel = "triton" in languages and not request.allows_torch
    return Candidate(
        name,
        {"source": f"{folder}/solutions/{name}/ksweep_call.py"} | ({"own_kernel": True} if needs_own_kernel else {}),
        code,
    )


def _add(request: Request, inventory: Inventory, title: str, definition: Definition) -> None:
    name = printable(title, {*inventory.kernels, "inventory.yaml"})
    kernel = _Kernel(definition.record, name)
    if not definition.workloads:
        raise _Unsupported("none of the paths has a workload for it")
    workloads: dict[str, Record] = {}
    for uuid, workload in definition.workloads.items():
        workloads[printable(uuid, workloads)] = workload
    keys = {"origin": f"FlashInfer-Bench definition {title}"} | kernel.keys(workloads)
    candidates: dict[str, Candidate] = {}
    for solution_title, solution in definition.solutions.items():
        own = printable(solution_title, candidates)
        candidates[own] = _candidate(request, kernel, solution, own, name)
    inventory.files |= {f"{name}/{path}": content for path, content in kernel.files.items()}
    for folder in (name, *(f"{name}/solutions/{own}" for own in candidates if "source" in candidates[own].keys)):
        inventory.add_runtime(f"{folder}/ksweep_binding.py", "flashinfer_binding")
    inventory.kernels[name] = keys, list(candidates.values())
    # The export takes these from the report.
    renamed = {own: stated for own, stated in zip(candidates, definition.solutions, strict=True) if own != stated}
    stated = {
        own: {key: workload.value[key] for key in ("uuid", "axes", "inputs")} for own, workload in workloads.items()
    }
    inventory.origin[title] = {"workloads": stated} | ({"solutions": renamed} if renamed else {})


def read(request: Request, inventory: Inventory) -> None:
    if request.settings or request.size:
        raise BadInput("--set and --size are for KernelBench; choose workloads with `ksweep run --scenario`")
    definitions, inventory.skipped = read_definitions(list(map(Path, request.paths)))
    has_solutions = any(definition.solutions for definition in definitions.values())
    for title, definition in definitions.items():
        try:
            if definition.solutions or not has_solutions:
                _add(request, inventory, title, definition)
        except _Unsupported as cause:
            inventory.skipped.append(f"{definition.record.path}:1: {cause}")
