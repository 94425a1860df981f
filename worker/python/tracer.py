"""Traces a Python function into a variant, and one more for each config of its autotuners.

worker/jobs/trace.cpp is the other side, and docs/python.md has the rules.
"""

import contextlib
import functools
import gc
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import extensions, host_uses, own_kernels, stand_in_gpu, triton_release
from .call_step import call_step, cpu_variant, dependencies_of
from .known_values import UnknownValue, ValuesNeeded
from .launch import Json, bindings
from .recording import Recording
from .steps import Steps
from .torch_function import TOOLCHAIN, Function, empty_tensor
from .traced_call import MOST_STEPS, TracedCall, trace_call
from .user_code import UserError

_HAS_TRITON = triton_release.is_usable()
if _HAS_TRITON:
    from . import autotuning, traced_launches
    from .config_choices import Choices, text_of

_MOST_CONFIGS = 4096  # as in common/base/limits.h
_CALLS = 3  # that must agree


@dataclass
class _Process:
    stand_in: stand_in_gpu.StandIn
    watch: host_uses.Watch


@functools.cache
def _process(gpu: stand_in_gpu.Gpu) -> _Process:
    stand_in = stand_in_gpu.install(gpu, "meta")
    if _HAS_TRITON:
        traced_launches.install(gpu)
    return _Process(stand_in, host_uses.Watch(*TOOLCHAIN))


class _Tracer:
    def __init__(self, request: Json) -> None:
        self._request, self._process = request, _process(stand_in_gpu.Gpu(**request["gpu"]))
        self._is_cpu, self._is_interpreted = request["target"] == "cpu", request["target"] == "interpreter"
        extensions.enter(request, is_tracing=True)
        self._function = Function(request)
        with contextlib.suppress(UnknownValue):
            self._function.prepare({t["name"]: empty_tensor(t, "meta") for t in request["launch"]["tensors"]})
        gc.freeze()  # so that looking for tensors in cycles need not go through the modules
        self._kernels: dict[str, Json] = {}
        self._logs: set[str] = set()
        self._obstacle_of_all = ""

    def _call(self, chosen: dict[str, str]) -> TracedCall:
        @contextlib.contextmanager
        def launches(recording: Recording) -> Iterator[Any]:
            if not _HAS_TRITON:
                yield None
                return
            traced_launches.record_into(
                found := traced_launches.Launches(recording, Choices(chosen), self._is_interpreted)
            )
            try:
                yield found
            finally:
                traced_launches.record_into(None)

        return trace_call(self._function, self._request, self._process.stand_in, launches)

    def _failure(self, status: str, reason: str, log: str = "") -> Json:
        self._logs |= {log} if log else set()
        return {
            "trace_failure": {
                "status": status,
                "reason": reason,
                "log": hashlib.sha256(log.encode()).hexdigest() if log else None,
            }
        }

    def _listed_launches(self, call: TracedCall) -> list[Any]:
        """Of a function that runs in Python. The interpreter has no objects to list."""
        by_text = {
            json.dumps(Steps(set(), is_replayed=False).of([launch])): launch
            for launch in ([] if self._is_interpreted else call.traced_launches)
        }
        return list(by_text.values())[: MOST_STEPS - 1]

    def _on_cpu(self, call: TracedCall) -> Json:
        """For a function that has failed on plain tensors. The heat shows its errors, if the stand-in does not help."""
        if call.launches and call.launches.count:
            return self._failure("not_run", "it launches Triton kernels, which need a GPU or the target `interpreter`")
        variant = cpu_variant(self._request, self._process.watch, needs_gpu=True)
        if not call.error:
            variant["notes"].append("it needs a GPU, and standing in for one adds microseconds to each call of torch")
        return variant

    def _variant(self, call: TracedCall, varied: str = "") -> Json:
        if call.error:
            return self._failure("compile_error", call.error, call.log)
        if self._request["needs_own_kernel"] and not (call.is_cut_short or call.launches.count or extensions.used()):
            return self._failure("wrong_output", own_kernels.REASON)
        launches, races = call.launches, call.launches.choices.races
        order = [*reversed(races), *([varied] if varied in races else [])]
        params = {name: value for race in order for name, value in autotuning.values_of(races[race].chosen).items()}
        variant = {
            "deterministic": not launches.has_atomics,
            "params": bindings(params),
            "warnings": [{"kind": "autotune_options", "text": text} for text in launches.warnings],
        }
        obstacle = call.obstacle or self._obstacle_of_all
        listed = self._listed_launches(call) if obstacle else call.traced_launches
        self._kernels |= {step.copy.sha256: {"copy": step.copy.text, "identity": step.copy.identity} for step in listed}
        if not obstacle:
            return variant | {"steps": call.steps, "tensors": call.scratch}
        notes = [
            f"it runs in Python, because {obstacle}",
            "the tensors that it allocates or returns have no guard bands",
        ]
        if call.is_cut_short:
            notes.append(
                "tracing ended where it needed what only a run gives, so later launches are not listed, "
                "and later autotuners keep their first config"
            )
        chosen = {name: text_of(race.chosen) for name, race in races.items()}
        step = call_step(
            self._request,
            self._process.watch,
            {"configs": chosen, "resets": launches.needs_resets or call.is_cut_short},
        )
        steps = Steps({tensor["name"] for tensor in self._request["launch"]["tensors"]}, is_replayed=False)
        return variant | {"steps": [step, *steps.of(listed)], "tensors": list(steps.scratch.values()), "notes": notes}

    def _check_state(self, first: TracedCall, chosen: dict[str, str]) -> None:
        for _ in range(_CALLS - 1):
            if first.error or first.obstacle or self._obstacle_of_all:
                return
            again = self._call(chosen)
            if again.obstacle or (again.steps, again.scratch) != (first.steps, first.scratch):
                self._obstacle_of_all = again.obstacle or "its launches differ from one call to the next"

    def _first_that_fits(self) -> tuple[TracedCall, dict[str, str]]:
        """The autotuner that launched an unfit step moves on to its next config."""
        chosen: dict[str, str] = {}
        call = self._call(chosen)
        self._check_state(call, chosen)
        for position in self._request["unfit_steps"]:
            is_python = bool(call.obstacle or self._obstacle_of_all)
            steps = [None, *self._listed_launches(call)] if is_python else call.recording.steps
            choices = call.launches.choices
            if name := getattr(steps[position] if position < len(steps) else None, "race", ""):
                texts = list(dict.fromkeys(map(text_of, choices.races[name].configs)))
                chosen = chosen | {
                    name: texts[min(texts.index(text_of(choices.races[name].chosen)) + 1, len(texts) - 1)]
                }
                call = self._call(chosen)
        return call, chosen

    def _interpreted_work(self, call: TracedCall) -> str:
        """Equal for calls that run in Python and differ only in options that the interpreter ignores. Else empty."""
        is_whole = not call.error and not call.is_cut_short and len(call.traced_launches) == call.launches.count
        if not (self._is_interpreted and call.obstacle and is_whole):
            return ""
        return json.dumps([call.obstacle, Steps(set(), is_replayed=False).of(call.recording.steps)])

    def _configs(self, first: TracedCall, chosen: dict[str, str]) -> tuple[list[Json], list[Json]]:
        choices = first.launches.choices
        races = {name: race for name, race in choices.races.items() if len(race.configs) > 1}
        if sum(len(race.configs) for race in races.values()) > _MOST_CONFIGS:
            raise UserError(
                f"its autotuners have more than {_MOST_CONFIGS} configs; say `tune: false` to try only the first"
            )
        points = []
        for position, (name, race) in enumerate(races.items()):
            alike = {self._interpreted_work(first): first}
            for number, config in enumerate(race.configs):
                call = first if config is race.chosen else self._call(chosen | {name: text_of(config)})
                if work := self._interpreted_work(call):
                    call = alike.setdefault(work, call)
                values = bindings(autotuning.values_of(config))
                variant = self._variant(call, name)
                variant["params"] = [*variant.get("params", []), *values]
                points.append({"number": number, "race": position, "config": values, "variant": variant})
        return [{"kernel": name, "key": bindings(race.key)} for name, race in races.items()], points

    def trace(self) -> Json:
        autotuners: list[Json] = []
        configs: list[Json] = []
        if self._is_cpu:
            variant = self._on_cpu(first := self._call({}))
        else:
            first, chosen = self._first_that_fits()
            variant = self._variant(first)
            if chosen and not first.error:
                variant["notes"] = [
                    *variant.get("notes", []),
                    "an autotuner's first config does not fit, so it has the first that does",
                ]
            if self._request["with_configs"]:
                autotuners, configs = self._configs(first, chosen)
        return {
            "variant": variant,
            "autotuners": autotuners,
            "configs": configs,
            "waits_for_device": first.recording.waits_for_device and not first.steps,
            "kernels": list(self._kernels.values()),
            "logs": sorted(self._logs),
            **dependencies_of(self._process.watch),
        }


def trace(request: Json) -> Json:
    try:
        return _Tracer(request).trace()
    except ValuesNeeded:
        return {"needs_values": True}
