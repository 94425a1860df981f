"""The start of the module that `compare` sends to workers for each function. A worker need not have this package."""

import base64
import copy
import functools
import inspect
import json
import linecache
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch


def unpickled(version: tuple[int, int], sources: dict[str, str], text: str) -> Any:
    """Triton reads a kernel's source through `linecache`."""
    if version != sys.version_info[:2]:
        raise RuntimeError(
            f"`compare` ran in Python {version[0]}.{version[1]}, so the worker's must be that version too"
        )
    for path, source in sources.items():
        linecache.cache[path] = (0, None, source.splitlines(keepends=True), path)
    return pickle.loads(base64.b64decode(text))


def _following_its_inputs(module: Any) -> Callable[..., Any]:
    """Calls a copy of the module that is on the inputs' device."""
    copy_on = functools.cache(lambda device: copy.deepcopy(module).to(device))

    @functools.wraps(module.forward)
    def call(*given: Any, **named: Any) -> Any:
        return copy_on(next(_tensors([given, named])).device)(*given, **named)

    return call


def by_name(function: Callable[..., Any], names: list[str], with_gradient: list[str]) -> Callable[..., Any]:
    """Takes the inputs by name. A function whose parameters have other names gets them in order."""
    if isinstance(function, torch.nn.Module):
        function = _following_its_inputs(function)
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # one of torch's own
        parameters = inspect.signature(lambda: None).parameters
    needed = [
        p for p in parameters.values() if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    named = [
        name for name in names if name in parameters and parameters[name].kind is not inspect.Parameter.POSITIONAL_ONLY
    ]
    has_the_names = bool(named) and all(p.name in named for p in needed)

    def call(**inputs: Any) -> Any:
        for name in with_gradient:
            inputs[name].requires_grad_()
        return (
            function(**{name: inputs[name] for name in named}) if has_the_names else function(*map(inputs.get, names))
        )

    keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    name = getattr(function, "__name__", type(function).__name__)
    vars(call).update(__signature__=inspect.Signature(keywords), __wrapped__=function, ksweep_name=name)
    return call


def _tensors(returned: Any) -> Iterator[Any]:
    if isinstance(returned, torch.Tensor):
        yield returned
    elif isinstance(returned, tuple | list | dict):
        for item in returned.values() if isinstance(returned, dict) else returned:
            yield from _tensors(item)


def outputs_of(function: Callable[..., Any], examples: Mapping[str, Any], device: str) -> dict[str, Any]:
    """The shapes and dtypes of the new tensors that a call returns, and the names of the inputs that it changes."""
    copies = {
        name: value.detach().to(device, copy=True)
        for name, value in examples.items()
        if isinstance(value, torch.Tensor)
    }
    versions = {name: given._version for name, given in copies.items()}
    returned = list(_tensors(function(**{**examples, **copies})))
    changed = [
        name
        for name, given in copies.items()
        if given._version != versions[name] or any(given is tensor for tensor in returned)
    ]
    new = [tensor for tensor in returned if not any(tensor is given for given in copies.values())]
    return {"returned": [(list(tensor.shape), str(tensor.dtype)) for tensor in new], "changed": changed}


def write_outputs(function: Callable[..., Any]) -> None:
    examples = torch.load("examples.pt", map_location="cpu")
    for name, value in examples.items():
        if isinstance(value, torch.Tensor) and value.untyped_storage().device.type == "meta":
            examples[name] = torch.empty_strided(value.shape, value.stride(), dtype=value.dtype).zero_()
    Path("outputs.json").write_text(json.dumps(outputs_of(function, examples, "cuda")))
