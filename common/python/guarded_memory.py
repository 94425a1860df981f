"""The tensors of an interpreted launch.

A buffer with a `file` is in the runner's memory, and pointers into it are only numbers. Any other is in this process.
"""

import mmap
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import descriptors
from .launch import Json


class FaultError(Exception):
    """An access that a GPU would not survive, or that would damage another tensor."""


def own_buffer(address: int, size: int) -> Json:
    """One in this process, without guard bands."""
    return {
        "start": address,
        "size": size,
        "address": address,
        "data_size": size,
        "ranges": [{"offset": 0, "bytes": size}],
    }


class Memory:
    def __init__(self, buffers: Json, on_fault: Callable[[FaultError], None] | None = None) -> None:
        """With `on_fault`, a stray access is reported there and touches nothing."""
        self._on_fault, self._nowhere = on_fault, np.zeros(1, np.uint64)
        self._names = sorted(buffers, key=lambda name: buffers[name]["start"])
        places = [buffers[name] for name in self._names]
        self._mapped = [
            np.frombuffer(mmap.mmap(descriptors.received[place["file"]], 0), np.uint8)
            for place in places
            if "file" in place
        ]

        def column(key: str) -> Any:
            return np.array([place[key] for place in places], np.uint64)

        start, address = column("start"), column("address")
        # What a read finds in a guard band is checked by where it ends up, as on any device.
        self._readable = start, start + column("size")
        self._writable = address, address + column("data_size")
        self._borders = (start[1:] + self._readable[1][:-1]) // 2
        # Where each range that has memory starts and ends. Wide gaps between strided elements have none.
        edges = [p["start"] + r["offset"] + end for p in places for r in p["ranges"] for end in (0, r["bytes"])]
        self._edges = np.array(edges, np.uint64) if len(edges) > 2 * len(places) else None
        real = np.array([mapped.ctypes.data for mapped in self._mapped], np.uint64) if self._mapped else start
        self._shifts = real - start

    def translate(self, pointers: Any, mask: Any, width: int, verb: str, is_exact: bool = False) -> Any:
        """This process's addresses for elements of `width` bytes, which the kernel `reads` or `writes`.

        Unless `is_exact`, it may read the guard bands.
        """
        if not np.any(mask):
            return pointers
        if not self._names:
            raise FaultError(f"it {verb} memory, but the launch has no tensor")
        nearest = np.searchsorted(self._borders, pointers)
        first, end = self._readable if verb == "reads" and not is_exact else self._writable
        stray = mask & ((pointers < first[nearest]) | (pointers > end[nearest] - width) | (pointers % width != 0))
        if self._edges is not None:
            stray |= mask & (np.searchsorted(self._edges, pointers, "right") % 2 == 0)
        if not stray.any():
            return pointers + self._shifts[nearest]
        fault = FaultError(f"it {verb} {self._describe(int(pointers[stray][0]), nearest[stray][0], width)}")
        if self._on_fault is None:
            raise fault
        self._on_fault(fault)
        self._nowhere[0] = 0
        return np.where(stray, np.uint64(self._nowhere.ctypes.data), pointers + self._shifts[nearest])

    def size_of(self, name: str) -> int:
        position = self._names.index(name)
        return int(self._readable[1][position] - self._readable[0][position])

    def start_of(self, name: str) -> int:
        """The offset of the tensor in its buffer."""
        position = self._names.index(name)
        return int(self._writable[0][position] - self._readable[0][position])

    def locate(self, pointers: Any, mask: Any) -> Iterator[tuple[str, Any]]:
        """The buffers that an access touches, each with the offsets in it. translate() must have let it pass."""
        active = pointers[np.broadcast_to(mask, pointers.shape)]
        nearest = np.searchsorted(self._borders, active)
        for position in np.unique(nearest):
            yield self._names[position], (active[nearest == position] - self._readable[0][position]).astype(np.int64)

    def _describe(self, pointer: int, nearest: int, width: int) -> str:
        first, end = (int(bound[nearest]) for bound in self._writable)
        name = self._names[nearest]
        if pointer % width:
            return f"{width} bytes at a misaligned address, byte {pointer - first} of `{name}`"
        if not first - 2**35 < pointer < end + 2**35:
            return f"address {pointer:#x}, which is near no tensor"
        if first <= pointer < end:
            return f"between the strided elements of `{name}`, at offset {(pointer - first) // width}"
        return f"element {(pointer - first) // width} of `{name}`, which has {(end - first) // width}"
