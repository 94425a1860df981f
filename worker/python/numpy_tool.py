"""Runs oracles and checks. Arrays come and go as files of dense elements, named after their tensors."""

import ctypes
import functools
import math
import mmap
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from . import descriptors, host_uses, user_code
from .launch import TORCH_DTYPES, Json, arguments, loaded, named_by


@functools.cache
def _watch() -> host_uses.Watch:
    return host_uses.Watch("numpy")


def _entry(request: Json) -> Any:
    _watch()
    return user_code.load_entry(request)


def _values(request: Json, arrays: dict[str, Any]) -> dict[str, Any]:
    launch = request["launch"]
    tables = {
        t["name"]: [arrays[name] for name in t["init"]["pointers"]] for t in launch["tensors"] if t["init"]["pointers"]
    }
    return arrays | arguments(launch, arrays | tables, str)


def _keep_freed_memory() -> None:
    """Lets each call of the heat reuse the last one's large temporaries, which take longer to map than to compute."""
    trim_threshold, most_mappings = -1, -4  # as in <malloc.h>
    ctypes.CDLL(None).mallopt(trim_threshold, -1)
    ctypes.CDLL(None).mallopt(most_mappings, 0)


def _load(request: Json, tensor: Json, suffix: str = "") -> Any:
    path = Path(request["arrays"], tensor["name"] + suffix)
    dtype = TORCH_DTYPES[tensor["dtype"]]
    # A large tensor is in the runner's memory. What the oracle changes in an input stays its own.
    if shared := request.get("shared", {}).get(path.name):
        flags = mmap.MAP_PRIVATE if tensor["access"] == "in" else mmap.MAP_SHARED | mmap.MAP_POPULATE
        _keep_freed_memory()
        return np.frombuffer(mmap.mmap(descriptors.received[shared], 0, flags), dtype).reshape(tensor["shape"])
    return np.fromfile(path, dtype).reshape(tensor["shape"])


def _initial(request: Json) -> dict[str, Any]:
    return {t["name"]: _load(request, t) for t in request["launch"]["tensors"] if not t["init"]["pointers"]}


def _outputs(request: Json) -> list[Json]:
    return [tensor for tensor in request["launch"]["tensors"] if tensor["access"] in ("out", "inout")]


def oracle(request: Json) -> None:
    function = _entry(request)
    arrays = _initial(request)
    returned = function(**named_by(function, _values(request, arrays)))
    if isinstance(returned, np.ndarray) and not any(np.may_share_memory(returned, array) for array in arrays.values()):
        raise user_code.UserError(
            "it returned an array; an oracle writes its outputs in place, as in `y[...] = result`"
        )
    for tensor in _outputs(request):
        if tensor["name"] not in request["shared"]:
            arrays[tensor["name"]].tofile(Path(request["arrays"], tensor["name"]))


def check(request: Json) -> str | None:
    """Why the outputs are wrong, or None."""
    function = _entry(request)
    arrays = _initial(request)
    for tensor in _outputs(request):
        if tensor["access"] == "inout":
            arrays.setdefault(f"{tensor['name']}_before", arrays[tensor["name"]])
        arrays[tensor["name"]] = _load(request, tensor, ".got")
    refusal = f"the check `{request['entry']}` refused the outputs"
    try:
        verdict = function(**named_by(function, _values(request, arrays)))
    except AssertionError as error:
        return f"{refusal}: {' '.join(str(error).split()) or traceback.extract_tb(error.__traceback__)[-1].line}"
    if isinstance(verdict, str):
        return f"{refusal}: {verdict}"
    if verdict is None or isinstance(verdict, bool | np.bool_):
        return None if verdict is None or verdict else refusal
    raise user_code.UserError(f"it returned a {type(verdict).__name__}; a check returns True, False, None or a message")


def init(request: Json) -> None:
    """Writes what the function of a tensor's `init` returns."""
    tensor = request["tensor"]
    given = {binding["name"]: loaded(binding["value"], str) for binding in tensor["init"]["names"]}
    given |= {source["name"]: _load(request, source) for source in tensor["init"].get("sources", ())}
    returned = _entry(request)(**given)
    values, dtype = np.asarray(returned), np.dtype(TORCH_DTYPES[tensor["dtype"]])
    if values.dtype.kind not in "biuf":
        raise user_code.UserError(f"it returns {type(returned).__name__}, and not an array of numbers")
    if list(values.shape) != tensor["shape"] and (values.ndim > 1 or values.size != math.prod(tensor["shape"])):
        raise user_code.UserError(f"it returns the shape {list(values.shape)}, and the spec has {tensor['shape']}")
    with np.errstate(invalid="ignore"):
        stored = values.astype(dtype)
    if dtype.kind != "f" and (stored != values).any():
        raise user_code.UserError(f"it returns {values[stored != values][0]}, which {tensor['dtype']} cannot hold")
    stored.tofile(Path(request["arrays"], tensor["name"]))


def uses(_request: Json) -> Json | None:
    """What the calls so far have used of the host. None if this process has had no call."""
    if _watch.cache_info().currsize == 0:
        return None
    found = _watch().uses()
    return {"uses": found, "sha256": host_uses.sha256_of(found)}


def resolve(request: Json) -> Json:
    """Hashes the uses that the flags name, as the oracle would find them today."""
    user_code.load_entry(request)
    found = {"runtime_files": host_uses.sha256_of(request["flags"]), "is_incomplete": True}
    return found | {"specialization": "", "sources": [], "host_files": []}


def failure(error: BaseException) -> Json:
    found = user_code.failure(error)
    if "torch" in sys.modules and isinstance(error, TypeError | AttributeError | user_code.UserError):
        found["error"] += "; it got NumPy's arrays, so if it is written for torch, say `language: torch`"
    return found
