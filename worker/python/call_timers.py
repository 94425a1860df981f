"""Times batches of calls of a Python function, by the host's clock or as a captured graph."""

import functools
import gc
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any

import torch

# Makes the arguments for that many calls, and gives a function that makes the calls and returns what the last one did.
Prepare = Callable[[int], Callable[[], Any]]

_FLUSH_BYTES = 256 << 20
_SLEEP_CYCLES = 400_000
# Taken before users' code can replace them.
_Event, _synchronize = torch.cuda.Event, torch.cuda.synchronize
_record, _elapsed_time = _Event.record, _Event.elapsed_time


class NotCapturable(Exception):
    pass


@functools.cache
def _flush_buffer(device: Any) -> Any:
    return torch.zeros(_FLUSH_BYTES, dtype=torch.uint8, device=device)


class Timer:
    def __init__(self, prepare: Prepare, device: Any) -> None:
        self._prepare, self._device = prepare, device
        self._wait = _synchronize if device.type == "cuda" else lambda: None
        self._graphs: dict[int, tuple[Any, Any]] = {}

    def forget_graphs(self) -> None:
        self._graphs.clear()

    def empty_caches(self) -> None:
        _flush_buffer(self._device).add_(1)

    def by_clock(self, calls: int) -> tuple[float, Any]:
        """The microseconds, and what the last call returned."""
        batch = self._prepare(calls)
        self._wait()
        gc.disable()
        try:
            start = perf_counter_ns()
            returned = batch()
            self._wait()
            return (perf_counter_ns() - start) / 1e3, returned
        finally:
            gc.enable()

    def capture(self, calls: int) -> None:
        """The function has been called before, so its kernels are compiled and its libraries are loaded."""
        if calls == 0 or calls in self._graphs:
            return
        self.by_clock(1)
        graph, batch = torch.cuda.CUDAGraph(), self._prepare(calls)
        try:
            with torch.cuda.graph(graph):
                returned = batch()
        except Exception as error:
            raise NotCapturable(str(error).strip().partition("\n")[0]) from error
        graph.replay()  # the first time uploads it
        self._graphs = {count: kept for count, kept in self._graphs.items() if count == 1} | {calls: (graph, returned)}

    def by_events(self, calls: int) -> tuple[float, Any]:
        graph, returned = self._graphs[calls] if calls else (None, None)
        start, end = (_Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(_SLEEP_CYCLES)  # so that the graph is in the queue before the first event is reached
        _record(start)
        if graph:
            graph.replay()
        _record(end)
        self._wait()
        return 1e3 * _elapsed_time(start, end), returned
