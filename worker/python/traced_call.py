"""Calls a function once on tensors that have no data, and says whether and how that call can be replayed."""

import gc
import math
import re
import traceback
from dataclasses import dataclass, field
from typing import Any

import torch

from . import places, user_code
from .known_values import KnownValues, UnknownValue
from .launch import Json
from .recording import Recording, have_one_layout
from .stand_in_gpu import StandIn
from .steps import Steps, TracedLaunch, Unstatable
from .torch_function import Function, WrongReturn, empty_tensor, strides_of, values_in

MOST_STEPS = 1024  # as in common/base/limits.h


@dataclass
class TracedCall:
    recording: Recording
    launches: Any  # of traced_launches.py; None on a host without Triton
    error: str = ""
    log: str = ""
    is_cut_short: bool = False
    steps: list[Json] = field(default_factory=list)  # if it can be replayed
    scratch: list[Json] = field(default_factory=list)

    @property
    def obstacle(self) -> str:
        """Why it cannot be replayed, if it cannot."""
        recording, found = self.recording, []
        if names := [f"`{name}`" for name in recording.operators]:
            more = f" and {len(names) - 4} more" if len(names) > 4 else ""
            found.append(f"it calls torch's {', '.join(names[:4])}{more}{recording.place_of_operators}")
        return ", and ".join([*found, *filter(None, [recording.obstacle])])

    @property
    def traced_launches(self) -> list[TracedLaunch]:
        return [step for step in self.recording.steps if isinstance(step, TracedLaunch)]


def _inputs(request: Json, recording: Recording) -> dict[str, Any]:
    tensors = {}
    for declared in request["launch"]["tensors"]:
        tensor = tensors[declared["name"]] = empty_tensor(declared, "meta")
        recording.add(tensor, declared)
        if (
            recording.values
            and 0 not in tensor.stride()
            and (values := values_in(request["values"], declared)) is not None
        ):
            recording.values.add(tensor, values)
    return tensors


def _adopt_outputs(function: Function, outputs: dict[str, Any], recording: Recording) -> None:
    """A returned allocation is the output itself."""
    for name, tensor in outputs.items():
        declared = function.outputs[name]
        if name in function.taken:
            continue
        if not tensor.is_meta:
            recording.hinder(f"it returns `{name}` on the CPU")
            continue
        allocation = recording.view_of(tensor).allocation
        is_whole = (
            tensor.storage_offset() == 0
            and tensor.untyped_storage().nbytes() == empty_tensor(declared, "meta").untyped_storage().nbytes()
        )
        if allocation.declared or declared["offset"] or not is_whole:
            recording.hinder(f"the `{name}` that it returns is not a whole allocation of its own")
        elif math.prod(declared["shape"]) > 1 and not have_one_layout(
            tensor.shape, tensor.stride(), strides_of(declared)
        ):
            recording.hinder(
                f"it returns `{name}` with the strides {list(tensor.stride())}, which the spec does not state"
            )
        else:
            allocation.declared = declared


def _call(function: Function, request: Json, recording: Recording) -> None:
    with torch._C.DisableTorchFunction():
        given, named = function.arguments(tensors := _inputs(request, recording))
    with recording:
        returned = function.call(*given, **named)
    with torch._C.DisableTorchFunction():
        _adopt_outputs(function, function.returned_outputs(returned, tensors), recording)


def _keeps_a_tensor(recording: Recording) -> bool:
    def is_any_alive() -> bool:
        return not all(allocation.storage.expired() for allocation in recording.allocations.values())

    return is_any_alive() and gc.collect() >= 0 and is_any_alive()


def trace_call(function: Function, request: Json, stand_in: StandIn, make_launches: Any) -> TracedCall:
    """`make_launches` is a context manager that adds launches to the recording. Raises ValuesNeeded."""
    recording = Recording(KnownValues() if "values" in request else None)
    stand_in.address_of, stand_in.has_waited = recording.address_of, False
    recording.autocasts = lambda: stand_in.autocasts
    with make_launches(recording) as launches:
        call = TracedCall(recording, launches)
        try:
            _call(function, request, recording)
        except UnknownValue as unknown:
            recording.obstacle = recording.obstacle or str(unknown)
            call.is_cut_short = True
        except (Exception, SystemExit) as error:
            if user_code.mismatch(error):
                raise
            # The values that it has read are not those of the heat.
            is_certain = isinstance(error, WrongReturn) or re.search("is on the CPU|(expected|same) device", str(error))
            call.is_cut_short = recording.has_read and not is_certain
            if not call.is_cut_short:
                call.error, call.log = places.explain(error), user_code.relative(traceback.format_exc())
    recording.waits_for_device |= stand_in.has_waited
    if call.error or call.obstacle:
        return call
    if (
        not recording.steps
        and not any(all(output["shape"]) for output in function.outputs.values())
        and function.outputs
    ):
        recording.hinder("its outputs are empty, so it has no steps")
    elif not recording.steps:
        call.error = f"{function.place}`{function.name}` launches nothing, and calls no operator of torch"
    elif _keeps_a_tensor(recording):
        recording.hinder("it keeps a tensor after it returns")
    elif len(recording.steps) > MOST_STEPS:
        recording.hinder(f"it has more than {MOST_STEPS} steps")
    else:
        steps = Steps({tensor["name"] for tensor in request["launch"]["tensors"]}, is_replayed=True)
        try:
            call.steps, call.scratch = steps.of(recording.steps), list(steps.scratch.values())
        except Unstatable as error:
            recording.hinder(str(error))
    return call
