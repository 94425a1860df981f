"""What the interpreter looks for under `--sanitize`: races between programs, and masked loads without `other`.

Programs run one after the other, and their accesses are numbered. Each element keeps the numbers of those that a later
access could race with. A program's accesses between two of its releasing atomics are a segment, and a set of segments
is an integer with a bit for each. An acquiring atomic adds the set that was last released at its address.
"""

import functools
import mmap
import operator
import sys
from typing import Any

import numpy as np
from triton._C.libtriton import ir

from . import user_code
from .guarded_memory import FaultError, Memory

_NO_RESERVE = 0x4000  # as in <sys/mman.h>
_ACQUIRING = (ir.MEM_SEMANTIC.ACQUIRE, ir.MEM_SEMANTIC.ACQUIRE_RELEASE)
_RELEASING = (ir.MEM_SEMANTIC.RELEASE, ir.MEM_SEMANTIC.ACQUIRE_RELEASE)
_READS, _UPDATES = ("first read", "last read"), ("first update", "last update")
_RACES_WITH = {
    "reads": ("write", *_UPDATES),
    "polls": ("write",),
    "writes": ("write", *_READS, *_UPDATES),
    "updates": ("write", *_READS),
}


class RaceError(FaultError):
    pass


def _place() -> str:
    frame: Any = sys._getframe()
    while frame.f_back and (
        (path := frame.f_code.co_filename).startswith(user_code.TOOLS) or "-packages/triton/" in path
    ):
        frame = frame.f_back
    return f"{user_code.relative(frame.f_code.co_filename).rpartition('-packages/')[2]}:{frame.f_lineno}"


class Sanitizer:
    """For one launch. Batches::sanitizer_pass in worker/device/device.h says what each pass does."""

    def __init__(self, memory: Memory, number_of_pass: int) -> None:
        self._memory, self._pass = memory, number_of_pass
        self._shadows: dict[tuple[str, int, str], Any] = {}
        self._accesses: list[tuple[Any, int, str, str]] = [(None, 0, "", "")]  # program, segment, verb and place
        self._released = [0]
        self._program: Any = None
        self._first_access = self._segment = self._acquired = 0
        self._mentioned: set[str] = set()

    def begin(self, program: tuple[int, int, int]) -> None:
        self._program, self._first_access, self._acquired = program, len(self._accesses), 0
        self._segment += 1

    def poison(self, dtype: Any) -> float | int:
        """For the lanes that a mask leaves out."""
        if (place := _place()) not in self._mentioned:
            self._mentioned.add(place)
            print(f"masked load without other: {place}", flush=True)
        if dtype.is_floating():
            return (np.nan, np.inf, -np.inf)[self._pass - 1]
        extremes = (dtype.get_int_max_value(), dtype.get_int_min_value()) if dtype.is_int() else (1, 2)
        return (0x55, *extremes)[self._pass - 1]

    def _shadow(self, name: str, width: int, field: str) -> Any:
        """It takes memory only where it is written."""
        if (name, width, field) not in self._shadows:
            pages = mmap.mmap(-1, 4 * (self._memory.size_of(name) // width + 1), mmap.MAP_SHARED | _NO_RESERVE)
            self._shadows[name, width, field] = np.frombuffer(pages, np.int32)
        return self._shadows[name, width, field]

    def _check(self, name: str, width: int, elements: Any, verb: str) -> None:
        for field in _RACES_WITH[verb]:
            if (name, width, field) not in self._shadows:
                continue
            earlier = self._shadows[name, width, field][elements]
            for number in np.unique(earlier[(earlier > 0) & (earlier < self._first_access)]):
                program, segment, other_verb, place = self._accesses[number]
                if not self._acquired >> segment & 1:
                    element = elements[earlier == number][0] - self._memory.start_of(name) // width
                    raise RaceError(
                        f"program {self._program} {verb} element {element} of `{name}`, which program {program} "
                        f"{other_verb} at {place}, and no atomic orders the two"
                    )

    def _acquire(self, name: str, width: int, elements: Any) -> None:
        sets = np.unique(self._shadow(name, width, "released")[elements])
        self._acquired = functools.reduce(operator.or_, (self._released[number] for number in sets), self._acquired)

    def _release(self, name: str, width: int, elements: Any) -> None:
        self._acquired |= 1 << self._segment
        released = self._shadow(name, width, "released")
        before = released[elements]
        for number in np.unique(before):
            released[elements[before == number]] = len(self._released)
            self._released.append(self._released[number] | self._acquired)

    def access(self, verb: str, pointers: Any, mask: Any, width: int, order: Any = None) -> None:
        """`verb` is a key of _RACES_WITH: an atomic updates, and a volatile load polls. `order` is a `sem`."""
        if self._pass != 1:
            return
        number = len(self._accesses)
        self._accesses.append((self._program, self._segment, verb, _place()))
        for name, offsets in self._memory.locate(pointers, mask):
            elements = offsets // width
            if verb == "polls":
                self._acquire(name, width, elements)
            self._check(name, width, elements, verb)
            if verb == "writes":
                self._shadow(name, width, "write")[elements] = number
                for field in (*_READS, *_UPDATES):
                    if (name, width, field) in self._shadows:
                        self._shadows[name, width, field][elements] = 0
            elif verb != "polls":
                first, last = (self._shadow(name, width, field) for field in (_READS if verb == "reads" else _UPDATES))
                first[elements[first[elements] == 0]] = last[elements] = number
            if order in _ACQUIRING:
                self._acquire(name, width, elements)
            if order in _RELEASING:
                self._release(name, width, elements)
        self._segment += order in _RELEASING
