"""Imports KernelBench's problems and their candidates."""

import ast
import contextlib
import importlib.util
import math
import re
from pathlib import Path
from typing import Any

import torch

from . import kernelbench_sizes
from .inventory import INPUT_SEED, BadInput, Candidate, Inventory, Json, Request, identifier, printable, read_bytes
from .kernelbench_problem import Problem, Shapes

_OF_RUN = re.compile(r"level_(\d+)_problem_(\d+)_sample_(\d+)_kernel")
_MOST_ELEMENTS_TO_RUN = 1 << 26
_RESERVED = ("model_weights", "weights_seed", "input_seed", "binding", "forward", "problem", "torch")

_CALL = """\
from binding import Binding
from {module} import {model}

binding = Binding({model}, {init_inputs}, {weights})


def forward({names}):
    return binding.model({names})


forward.prepare = binding.prepare
"""
_INPUTS = """\
import problem
import torch
from binding import draw_weights


def model_weights(weights_seed):
    return draw_weights(problem.Model, {init_inputs}, int(weights_seed[0]))
"""
_COMPUTED_INPUT = """

def input_{position}(input_seed{parameter}):{setting}
    torch.manual_seed(int(input_seed[0]) + 2 * int(input_seed[1]))
    return problem.get_inputs()[{position}].double()
"""


def _in_order(paths: Any) -> list[Path]:
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(9), str(path)))


def _level_and_number(problem: Path) -> tuple[str, str]:
    level, number = re.fullmatch(r"level_?(\d+)", problem.resolve().parent.name), re.match(r"(\d+)_", problem.name)
    return level[1] if level else "", number[1] if number else ""


def _pairs(paths: list[Path], inventory: Inventory) -> dict[Path, list[Path]]:
    """The candidates of each problem."""
    first, *rest = paths
    candidates = list(
        dict.fromkeys(file for path in rest for file in (_in_order(path.glob("*.py")) if path.is_dir() else [path]))
    )
    if rest and not candidates:
        raise BadInput(f"{rest[0]}: the folder has no Python file")
    problems = (
        [path for path in _in_order(first.rglob("*.py")) if _level_and_number(path)[1]] if first.is_dir() else [first]
    )
    if not problems:
        raise BadInput(
            f"{first}: the folder has no problem, with a name like 19_ReLU.py; problems come before candidates"
        )
    pairs: dict[Path, list[Path]] = {problem: [] for problem in problems}
    by_number = {_level_and_number(problem): problem for problem in problems}
    for candidate in candidates:
        named = _OF_RUN.fullmatch(candidate.stem)
        problem = (by_number.get((named[1], named[2])) or by_number.get(("", named[2]))) if named else None
        if first.is_file() and (problem or candidate in rest or not named or not _level_and_number(first)[1]):
            pairs[first] += [] if candidate not in rest and candidate.samefile(first) else [candidate]
            if named and not problem and _level_and_number(first)[1]:
                inventory.remarks.append(f"{candidate} is taken for {first.name}, although its name says otherwise")
        elif problem:
            pairs[problem].append(candidate)
        elif first.is_dir() and (named or candidate in rest):
            inventory.skipped.append(
                f"{candidate}:1: {first} has no problem for it; a run's files have names like "
                "level_1_problem_19_sample_0_kernel.py"
            )
    return {problem: own for problem, own in pairs.items() if own or not rest}


def _settings(texts: list[str]) -> dict[str, object]:
    settings = {}
    for text in texts:
        name, _, value = text.partition("=")
        try:
            settings[name.strip()] = ast.literal_eval(value.strip())
        except (SyntaxError, ValueError):
            raise BadInput(f"--set {text}: expected a name and a Python literal, as in batch_size=4") from None
    return settings


def _source_of(path: Path) -> str:
    try:
        ast.parse(content := read_bytes(path))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BadInput(f"{path}:{getattr(error, 'lineno', 0) or 1}: {getattr(error, 'msg', error)}") from None
    return importlib.util.decode_source(content)


def _literal(problem: Problem, value: Any, what: str) -> str:
    with contextlib.suppress(SyntaxError, ValueError):
        ast.literal_eval(re.sub(r"torch\.\w+(?=[,)\]])", "0", text := repr(value)))
        return text.replace("torch.", "__import__('torch').")
    raise BadInput(f"{problem.path}:1: `{what}` returns something other than numbers, texts and lists of them")


def _other_size(problem: Problem, main: Shapes, is_small: bool) -> tuple[str, int, Shapes] | None:
    """A global that only the inputs depend on, with another value, so that a kernel for one shape does not pass."""
    names = [name for name, value in problem.globals.items() if type(value) is int and name.isidentifier()]
    for name in sorted(names, key=lambda name: "batch" not in name):
        before = problem.globals[name]
        value = 2 * before if is_small or before % 2 else before // 2
        with contextlib.suppress(BadInput):
            other = problem.shapes(**{name: value})
            tensors = [
                pair
                for pair in zip(main.inputs + main.outputs, other.inputs + other.outputs, strict=True)
                if torch.is_tensor(pair[0])
            ]
            lengths = {
                pair for one, two in tensors for pair in zip(one.shape, two.shape, strict=True) if pair[0] != pair[1]
            }
            is_proportional = all(one % before == 0 and one * value == two * before for one, two in lengths)
            if lengths and is_proportional and other.inits == main.inits:
                return name, value, other
    return None


class _Kernel:
    """The inventory's entry and files for one problem."""

    def __init__(self, problem: Problem, folder: str, is_small: bool) -> None:
        self.problem, self.folder, self.shapes = problem, folder, problem.shapes()
        self._varied, self._other_value, self._other = _other_size(problem, self.shapes, is_small) or (
            "",
            0,
            self.shapes,
        )
        self._param = identifier(self._varied, (*_RESERVED, "target", "vendor", "architecture")) if self._varied else ""
        self.names: list[str] = []
        for name in self.shapes.names:
            self.names.append(identifier(name, (*_RESERVED, self._param, *self.names)))
        self._init_inputs = _literal(problem, self.shapes.init_inputs, "get_init_inputs")
        self._tensors = [position for position, value in enumerate(self.shapes.inputs) if torch.is_tensor(value)]
        # A computed input may depend on any other.
        self._is_computed = any(self.shapes.inits[position] is None for position in self._tensors)

    def _tensor(self, name: str, tensor: Any, other: Any) -> Json:
        def length(main: int, changed: int) -> int | str:
            factor = main // self.problem.globals[self._varied] if main != changed else 0
            return {0: main, 1: self._param}.get(factor, f"{factor} * {self._param}")  # type: ignore[return-value]

        shape = list(map(length, tensor.shape, other.shape))
        return {"name": name, "dtype": str(tensor.dtype).removeprefix("torch."), "shape": shape}

    def _input(self, position: int) -> Json:
        name, value = self.names[position], self.shapes.inputs[position]
        if position in self._tensors:
            computed = {"source": f"{self.folder}/inputs.py", "entry": f"input_{position}"}
            init = computed if self._is_computed else self.shapes.inits[position]
            return self._tensor(name, value, self._other.inputs[position]) | {"init": init}
        if not isinstance(value, int | float | None):
            raise BadInput(
                f"{self.problem.path}:1: `get_inputs` returns a {type(value).__name__}, and not a tensor or a number"
            )
        return {"name": name, "value": value}

    def keys(self) -> Json:
        args = [self._input(position) for position in range(len(self.names))] + [INPUT_SEED] * self._is_computed
        args.append(
            {"name": "weights_seed", "dtype": "i32", "shape": [1], "init": {"randint": [0, 1 << 20]}, "pass": False}
        )
        elements = 1 + sum(map(math.prod, self.shapes.weights.values()))
        init = {"source": f"{self.folder}/inputs.py", "entry": "model_weights"}
        args.append({"name": "model_weights", "dtype": "fp32", "shape": [elements], "init": init})
        for pair in zip(self.shapes.outputs, self._other.outputs, strict=True):
            args.append(self._tensor(identifier("output", [arg["name"] for arg in args]), *pair) | {"access": "out"})
        reference = {"source": f"{self.folder}/reference.py", "entry": "forward"}
        scenarios: Json = {"main": {}}
        if self._varied:
            scenarios = {
                "main": {self._param: self.problem.globals[self._varied]},
                "other_size": {self._param: self._other_value},
            }
        return reference | {
            "oracle": reference | {"language": "torch"},
            "scenarios": scenarios,
            "launch": {"args": args},
        }

    def gaps(self) -> list[str]:
        """The checks that this problem does not allow."""
        one_size = [] if self._varied else ["no global changes only the inputs' size, so there is no second size"]
        return one_size + ["the problem computes its inputs, so other magnitudes are not tried"] * self._is_computed

    def call(self, module: str, model: str) -> bytes:
        known = {"init_inputs": self._init_inputs, "weights": self.shapes.weights, "names": ", ".join(self.names)}
        return _CALL.format(module=module, model=model, **known).encode()

    def inputs(self) -> bytes:
        varied = {"parameter": "", "setting": ""}
        if self._varied:
            varied = {"parameter": f", {self._param}", "setting": f"\n    problem.{self._varied} = {self._param}"}
        computed = [
            _COMPUTED_INPUT.format(position=position, **varied) for position in self._tensors * self._is_computed
        ]
        return "".join([_INPUTS.format(init_inputs=self._init_inputs), *computed]).encode()


def _add(
    request: Request, inventory: Inventory, problem: Problem, stated: Problem, name: str, origin: str, files: list[Path]
) -> None:
    is_small = request.size == "small" or not (request.size or request.has_gpu or request.settings)
    smallest = kernelbench_sizes.shrunk(problem)
    kernel = _Kernel(smallest if is_small else problem, name, is_small)
    keys = {"origin": f"KernelBench problem {origin}"} | kernel.keys()
    notes = kernel.gaps()
    if kernel.problem is not stated:
        how = "was shrunk" if kernel.problem is not problem else "has other sizes"
        listed = ", ".join(kernelbench_sizes.changes(stated, kernel.problem)) or "see problem.py"
        notes.insert(0, f"the problem {how} ({listed}), so this is no result at KernelBench's size")
    keys |= {"note": "; ".join(notes)} if notes else {}
    if (shapes := smallest.shapes()).elements <= _MOST_ELEMENTS_TO_RUN and (weakness := smallest.weakness(shapes)):
        keys["warning"] = weakness
    inventory.remarks += [f"{name}: {keys[key]}" for key in ("note", "warning") if key in keys]
    contents = {
        "problem.py": kernel.problem.source.encode(),
        "reference.py": kernel.call("problem", "Model"),
        "inputs.py": kernel.inputs(),
    }
    candidates: dict[str, Candidate] = {}
    for file in files:
        own = printable(file.stem, candidates)
        code = contents[f"candidates/{own}/candidate.py"] = read_bytes(file)
        contents[f"candidates/{own}/call.py"] = kernel.call("candidate", "ModelNew")
        variant = {"source": f"{name}/candidates/{own}/call.py"} | (
            {} if request.allows_torch else {"own_kernel": True}
        )
        candidates[own] = Candidate(own, variant, code)
    inventory.files |= {f"{name}/{path}": content for path, content in contents.items()}
    for folder in (name, *(f"{name}/candidates/{own}" for own in candidates)):
        inventory.add_runtime(f"{folder}/binding.py", "kernelbench_binding")
    inventory.kernels[name] = keys, list(candidates.values())


def read(request: Request, inventory: Inventory) -> None:
    pairs, settings = _pairs(list(map(Path, request.paths)), inventory), _settings(request.settings)
    has_levels = len({_level_and_number(path)[0] for path in pairs}) > 1
    unknown = set(settings)
    for path, files in pairs.items():
        level, number = _level_and_number(path)
        prefix = f"level{level}_" if has_levels else ""
        name = printable(prefix + path.stem, {*inventory.kernels, "inventory.yaml"})
        try:
            stated = Problem(path, source := _source_of(path))
            source, known = kernelbench_sizes.with_settings(source, settings)
            unknown -= known
            problem = Problem(path, source) if known else stated
            _add(request, inventory, problem, stated, name, prefix + number if number else name, files)
        except BadInput as error:
            if len(pairs) == 1:
                raise
            inventory.skipped.append(str(error))
    if unknown and inventory.kernels:
        raise BadInput(f"--set {min(unknown)}: no problem has a global of that name")
