"""Reads a Triton kernel's `@triton.autotune` for coordinator/inventory/autotune.cpp. It needs Triton, and no GPU."""

from typing import Any

from . import triton_release, user_code
from .launch import Json, bindings, stored
from .user_code import UserError

failure = user_code.failure


def _autotuner(request: Json) -> Any:
    """None if the kernel has none."""
    try:
        if refusal := triton_release.refusal():
            raise UserError(refusal)
        from triton.runtime.autotuner import Autotuner

        from . import slices, triton_launch
    except ModuleNotFoundError as error:
        raise UserError(
            f"`tune: autotune` needs Triton to read the configs; name a Python with it by --python: {error}"
        ) from error
    for layer in triton_launch.load_kernel(request)[1]:
        if isinstance(layer, slices.Undecided) and layer.decorator == "autotune":
            raise UserError(f"{layer.cause.behind('What `autotune` gives')}, or list the configs under `tune.configs`")
        if isinstance(layer, Autotuner):
            return layer
    return None


def configs(request: Json) -> Json | None:
    if (tuner := _autotuner(request)) is None:
        return None
    from .autotuning import distinct, values_of

    listed = [values_of(config) for config in distinct(tuner.configs)]
    for name, value in (item for values in listed for item in values.items()):
        if not isinstance(value, bool | int | float | str | None):
            raise UserError(
                f"a config's `{name}` is {value}, which a spec cannot pass; sweep the wrapper, with `language: python`"
            )
    hooks = [
        tuner.early_config_prune,
        tuner.reset_to_zero,
        tuner.user_defined_pre_hook,
        *(c.pre_hook for c in tuner.configs),
    ]
    return {"configs": list(map(bindings, listed)), "key": list(tuner.keys), "has_hooks": any(hooks)}


def hooks(request: Json) -> list[Json]:
    """What is done before each config's launch. The request has those launches, in order."""
    tuner = _autotuner(request)
    from .autotuning import Call, distinct, kept_configs, values_of
    from .triton_launch import values_of as arguments_of

    effects: list[Json] = []
    kept = None
    for config, launch in zip(distinct(tuner.configs), request["launches"], strict=True):
        arguments = arguments_of(request | {"launch": launch})
        named = {name: value for name, value in arguments.items() if name not in config.all_kwargs()}
        kept = kept or [values_of(other) for other in kept_configs(tuner, named, named)]
        if values_of(config) not in kept:
            effects.append({"is_pruned": True})
            continue
        Call(tuner, (), named).reset(config)
        if config.pre_hook:
            config.pre_hook(named | config.all_kwargs())
        filled = {name: getattr(value, "filled_with", None) for name, value in named.items()}
        effects.append(
            {
                "fills": [
                    {"name": name, "value": stored(value)} for name, value in filled.items() if value is not None
                ],
                "descriptors": [
                    {"name": n, "block_shape": list(v.block_shape)}
                    for n, v in named.items()
                    if hasattr(v, "block_shape")
                ],
            }
        )
    return effects
