"""Runs a KernelBench problem to learn its tensors."""

import contextlib
import inspect
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from .inventory import BadInput
from .kernelbench_binding import Binding, build, draw_weights


@dataclass
class Shapes:
    """A call of the model on tensors that have no data."""

    init_inputs: list[Any]
    weights: dict[str, list[int]]
    names: list[str]
    inputs: list[Any]
    inits: list[Any]  # of each input that is a tensor, as a spec states it; None if the problem computes it
    outputs: list[Any]
    elements: int  # of all tensors that were made


def _layout(tensor: Any) -> tuple[Any, ...]:
    return tensor.untyped_storage()._cdata, tensor.shape, tensor.stride()


class _Watch(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.elements = 0
        self._draws: list[tuple[Any, Any]] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if name == "_local_scalar_dense" and args[0].is_meta:
            return 0
        result = func(*args, **kwargs or {})
        if name in ("rand", "randn"):
            self._draws.append((result, name))
        elif name == "randint":
            self._draws.append((result, {"randint": [0, *args[:-1]][-2:]}))
        if not func.is_view and not func._schema.is_mutable:
            self.elements += sum(leaf.numel() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor))
        return result

    def init_of(self, tensor: Any) -> Any:
        if not torch.is_tensor(tensor) or tensor._version > 0:
            return None
        return next((init for drawn, init in self._draws if _layout(drawn) == _layout(tensor)), None)


class Problem:
    def __init__(self, path: Path, source: str) -> None:
        self.path, self.source = path, source
        self.globals: dict[str, Any] = {"__name__": "problem"}
        with self._reporting(), torch.device("meta"):
            exec(compile(source, path, "exec"), self.globals)
        if missing := [name for name in ("Model", "get_inputs", "get_init_inputs") if name not in self.globals]:
            hint = "; the problem comes before its candidates" if "ModelNew" in self.globals else ""
            raise BadInput(f"{path}:1: this is no KernelBench problem, since it does not define `{missing[0]}`{hint}")

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            lines = [
                frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self.path)
            ]
            message = str(error).strip().partition("\n")[0]
            raise BadInput(f"{self.path}:{lines[-1] if lines else 1}: {type(error).__name__}: {message}") from None

    def shapes(self, **changed: int) -> Shapes:
        """The globals are changed only while the inputs are made."""
        with self._reporting(), torch.no_grad():
            torch.manual_seed(0)
            init_inputs, before = list(self.globals["get_init_inputs"]()), dict(self.globals)
            with torch.device("meta"), _Watch() as watch:
                model = build(self.globals["Model"], init_inputs, 0)
                self.globals |= changed
                try:
                    inputs = list(self.globals["get_inputs"]())
                finally:
                    self.globals |= before
                inits = [watch.init_of(value) for value in inputs]
                outputs = [leaf for leaf in tree_leaves(model(*inputs)) if isinstance(leaf, torch.Tensor)]
        if not outputs:
            raise BadInput(f"{self.path}:1: `Model` returns no tensor")
        stated = [
            p.name for p in inspect.signature(model.forward).parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD
        ]
        names = [*stated, *["x"] * len(inputs)][: len(inputs)]
        weights = {name: list(weight.shape) for name, weight in model.named_parameters()}
        return Shapes(init_inputs, weights, names, inputs, inits, outputs, watch.elements)

    def weakness(self, shapes: Shapes) -> str:
        """Why a wrong candidate could pass, if one could. It runs the model on the CPU."""
        module: dict[str, Any] = {"__name__": "problem"}
        outputs = []
        with self._reporting():
            exec(compile(self.source, self.path, "exec"), module)
            binding = Binding(module["Model"], shapes.init_inputs, shapes.weights)
            binding.prepare(draw_weights(module["Model"], shapes.init_inputs, 0))
            for seed in range(3):
                torch.manual_seed(seed)
                inputs = module["get_inputs"]()
                torch.manual_seed(0)
                leaves = [leaf for leaf in tree_leaves(binding.model(*inputs)) if isinstance(leaf, torch.Tensor)]
                outputs.append(torch.cat([leaf.flatten().double() for leaf in leaves]).nan_to_num(0, 0, 0))
        values = torch.stack(outputs)
        if values.numel() == 0:
            return ""
        near = 1e-4 * values.abs().max() + 1e-6
        if values.max() - values.min() <= near:
            return f"the problem's output is nearly constant ({values.mean():.3g}), so a kernel need compute nothing"
        if (values - values[0]).abs().max() <= near:
            return "the problem's output ignores its inputs, so a kernel need not read them"
        return ""
