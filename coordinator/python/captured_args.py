"""Turns the arguments that recorder.py noted into a spec's."""

import hashlib
import math
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_DTYPES = {
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"{word}{bits}": f"fp{bits}" for word in ("float", "fp") for bits in (16, 32, 64)},
    **dict.fromkeys(("bfloat16", "bf16"), "bf16"),
    **dict.fromkeys(("bool", "int1"), "bool"),
    **dict.fromkeys(("float8_e4m3fn", "fp8e4nv"), "fp8e4m3"),
    **dict.fromkeys(("float8_e5m2", "fp8e5"), "fp8e5m2"),
    **dict.fromkeys(("float8_e4m3fnuz", "fp8e4b8"), "fp8e4m3fnuz"),
    **dict.fromkeys(("float8_e5m2fnuz", "fp8e5b16"), "fp8e5m2fnuz"),
}


class Inexpressible(Exception):
    """Why a spec cannot state a launch."""


def _dtype(spelling: str) -> str:
    if name := _DTYPES.get(spelling.removeprefix("torch.")):
        return name
    raise Inexpressible(f"ksweep has no dtype {spelling}")


def _npy(dtype: str, shape: list[int], values: list[int]) -> bytes:
    width = 1 if dtype == "bool" else int(dtype[1:]) // 8
    code = "?" if dtype == "bool" else {1: "b", 2: "h", 4: "i", 8: "q"}[width]
    kind = f"{'|' if width == 1 else '<'}{dtype[0]}{width}"
    header = f"{{'descr': '{kind}', 'fortran_order': False, 'shape': {tuple(shape)}}}"
    header += " " * (-(len(header) + 11) % 64) + "\n"
    data = struct.pack(f"<{len(values)}{code.upper() if dtype[0] == 'u' else code}", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def _may_overlap(shape: list[int], strides: list[int]) -> bool:
    reach = 1
    for stride, length in sorted(zip(strides, shape, strict=True)):
        if length > 1 and stride < reach:
            return True
        reach += stride * (length - 1)
    return False


def _tensors(name: str, arg: Json) -> Iterator[tuple[str, Json]]:
    if "shape" in arg:
        yield name, arg
    for suffix, member in zip(arg.get("fields") or range(len(arg.get("tuple", []))), arg.get("tuple", []), strict=True):
        yield from _tensors(f"{name}_{suffix}", member)


class Arguments:
    def __init__(self, record: Json, out: Path, function_name: Callable[[Json], str]) -> None:
        self._contents, self._out, self._function_name = record["contents"], out, function_name
        self._tensors = [pair for name, arg in record["args"].items() for pair in _tensors(name, arg)]
        self.doubts: list[str] = []
        self.stated = [{"name": name} | self._state(arg) for name, arg in record["args"].items()]

    def _state(self, arg: Json) -> Json:
        kind = {"kind": "constexpr"} if arg.get("is_constexpr") or isinstance(arg.get("value"), str) else {}
        if "shape" in arg:
            block = {key: arg[key] for key in ("block_shape", "padding") if arg.get(key, "zero") != "zero"}
            return self._tensor(arg) | block
        if "tuple" in arg:
            members = [self._state(member) for member in arg["tuple"]]
            return {"tuple": dict(zip(arg["fields"], members, strict=True)) if arg["fields"] else members}
        if "function" in arg:
            return {"function": self._function_name(arg["function"])}
        if "type" in arg:
            return {"kind": "constexpr", "expr": _dtype(arg["type"])}
        if isinstance(arg["value"], int) and arg["value"] >= 2**63:
            raise Inexpressible("a spec's integers are below 2**63")
        return kind | {"value": arg["value"]}

    def _tensor(self, arg: Json) -> Json:
        name, shape, strides = self._tensors[arg["number"]][0], arg["shape"], arg["strides"]
        if arg["same_address_as"] is not None and math.prod(shape):
            other_name, other = self._tensors[arg["same_address_as"]]
            if all(other[key] == arg[key] for key in ("dtype", "shape", "strides")):
                return {"alias": other_name}
            self.doubts.append(f"`{name}` was another view of `{other_name}`, and will have memory of its own")
        if not arg["is_aligned"]:
            self.doubts.append(f"`{name}` was not aligned to 16 bytes, as it will be, so the object may differ")
        dtype, content = _dtype(arg["dtype"]), self._contents[arg["number"]]
        values = content.get("values")
        if values and dtype in ("i64", "u64") and all(2**32 < value < 2**57 and value % 16 == 0 for value in values):
            names = {self._contents[t["number"]]["address"]: n for n, t in reversed(self._tensors)}
            if names.keys() >= set(values):
                return {"pointers": [names[value] for value in values]}
            self.doubts.append(f"`{name}` seems to hold addresses; state its tensors under `pointers` to launch it")
        stated: Json = {"dtype": dtype, "shape": shape}
        if strides != [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]:
            stated["strides"] = strides
        stated["access"] = "in" if _may_overlap(shape, strides) else "inout"
        if values and any(values) and len(values) == math.prod(shape):
            data = _npy(dtype, shape, values)
            stated["init"] = {"file": f"data/{hashlib.sha256(data).hexdigest()[:16]}.npy"}
            (self._out / "data").mkdir(parents=True, exist_ok=True)
            (self._out / stated["init"]["file"]).write_bytes(data)
        elif "range" in content:
            stated["init"] = {"randint": [min(bound, 2**63 - 1) for bound in content["range"]]}
        elif not values and math.prod(shape) and dtype[0] in "iu":
            self.doubts.append(f"the values of `{name}` could not be read, so they are zeros")
        return stated
