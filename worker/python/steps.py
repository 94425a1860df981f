"""Writes a recording as the steps and the scratch tensors of a variant, in the JSON of common/codec."""

from dataclasses import dataclass, field
from typing import Any

from .launch import Json, stored
from .recording import Allocation, Transfer, View
from .torch_function import DTYPE_NAMES, DTYPES, strides_of


@dataclass
class TracedLaunch:
    copy: Any  # of kernel_copier.py
    entry: str
    flags: list[str]
    geometry: Json
    args: list[Json]
    race: str  # empty if no autotuner launched it


class Unstatable(Exception):
    """Why no step can say what the call did."""


@dataclass
class Steps:
    """Without `is_replayed` no step runs, so each tensor is a view of one that is empty, with only its alignment."""

    taken_names: set[str]
    is_replayed: bool
    scratch: dict[Allocation | None, Json] = field(default_factory=dict)

    def _scratch(self, allocation: Allocation | None, name: str) -> Json:
        if allocation not in self.scratch:
            while name in self.taken_names:
                name += "'"
            self.taken_names.add(name)
            if allocation is not None and allocation.dtype not in DTYPE_NAMES:
                raise Unstatable(f"it allocates a tensor of {allocation.dtype}")
            dtype, shape = ("u8", [0]) if allocation is None else (DTYPE_NAMES[allocation.dtype], allocation.shape)
            self.scratch[allocation] = {
                "name": name,
                "dtype": dtype,
                "shape": shape,
                "strides": [],
                "offset": 0,
                "access": "scratch",
            }
        return self.scratch[allocation]

    def _tensor(self, name: str, view: View) -> Json:
        if self.is_replayed:
            tensor = view.allocation.declared or self._scratch(view.allocation, name)
            size = DTYPES[tensor["dtype"]].itemsize
            offset, rest = divmod(view.offset_bytes - tensor["offset"] * size, size)
        else:
            tensor, offset, rest = self._scratch(None, "in Python"), view.offset_bytes % 256, 0
        if rest or offset < 0 or view.dtype not in DTYPE_NAMES:
            raise Unstatable(f"it passes a view of `{tensor['name']}` that a step cannot state")
        arg = {"name": name, "kind": "tensor", "tensor": tensor["name"]}
        shape, strides, dtype = list(view.shape), list(view.strides), DTYPE_NAMES[view.dtype]
        if (offset, shape, strides, dtype) == (0, tensor["shape"], strides_of(tensor), tensor["dtype"]):
            return arg
        is_row_major = strides == strides_of({"shape": shape, "strides": []})
        arg["view"] = {"offset": offset, "shape": shape, "strides": [] if is_row_major else strides}
        return arg | ({} if dtype == tensor["dtype"] else {"dtype": dtype})

    def _launch(self, launch: TracedLaunch) -> Json:
        args = [
            {key: value for key, value in arg.items() if key != "view"} | self._tensor(arg["name"], arg["view"])
            if "view" in arg
            else arg
            for arg in launch.args
        ]
        program = {"language": "triton", "manifest": launch.copy.sha256, "entry": launch.entry, "flags": launch.flags}
        return {"kind": "launch", "program": program, "launch": launch.geometry | {"args": args}}

    def _transfer(self, transfer: Transfer) -> Json:
        if transfer.source:
            return {
                "kind": "copy",
                "launch": {"args": [self._tensor("source", transfer.source), self._tensor("copy", transfer.to)]},
            }
        filled = self._tensor("filled", transfer.to)
        value = {
            "name": "value",
            "kind": "scalar",
            "dtype": DTYPE_NAMES[transfer.to.dtype],
            "value": stored(transfer.value),
        }
        return {"kind": "fill", "launch": {"args": [filled, value]}}

    def of(self, recorded: list[Any]) -> list[Json]:
        # The launches come first, so that scratch is named after a kernel's parameter.
        launches = {i: self._launch(step) for i, step in enumerate(recorded) if isinstance(step, TracedLaunch)}
        return [launches.get(i) or self._transfer(step) for i, step in enumerate(recorded)]
