"""The runner's buffers as torch tensors, on the CPU or on a GPU."""

import ctypes
import itertools
import mmap
import warnings
from typing import Any

import torch

from . import descriptors
from .launch import Json
from .torch_function import DTYPES, strides_of


def map_bytes(file: int, is_writable: bool = True) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that torch has no read-only tensors
        mapped = mmap.mmap(descriptors.received[file], 0, access=mmap.ACCESS_WRITE if is_writable else mmap.ACCESS_READ)
        return torch.frombuffer(mapped, dtype=torch.uint8)


class Buffer:
    """On the CPU, the function works in the runner's own memory."""

    def __init__(self, spec: Json, is_writable: bool) -> None:
        self.spec = spec
        self.host = map_bytes(spec["file"])
        self.bytes = map_bytes(spec["file"], False) if spec["is_large_input"] and not is_writable else self.host
        self._saved: list[tuple[Any, Any]] = []
        self._ranges = [(part["offset"], part["offset"] + part["bytes"]) for part in spec["ranges"]]
        # The runner does not look into wide gaps. They stay readable, since some operators copy a whole storage.
        for (_, start), (end, _) in itertools.pairwise(self._ranges):
            gap = ctypes.c_void_p(self.bytes.data_ptr() + start), ctypes.c_size_t(end - start)
            ctypes.CDLL(None).mprotect(*gap, mmap.PROT_READ)

    def tensor(self, declared: Json) -> Any:
        """Its storage has no guard bands in it, so that `storage_offset()` is the spec's `offset`."""
        dtype, first = DTYPES[declared["dtype"]], self.spec["data_offset"]
        storage = self.bytes.untyped_storage()[
            first - declared["offset"] * dtype.itemsize : first + self.spec["data_bytes"]
        ]
        return torch.empty(0, dtype=dtype, device=self.bytes.device).set_(
            storage, declared["offset"], declared["shape"], strides_of(declared)
        )

    def begin_run(self, version: int) -> None:
        first, last = self.spec["data_offset"], self.spec["data_offset"] + self.spec["data_bytes"]
        parts = [self.bytes[max(start, first) : min(end, last)] for start, end in self._ranges]
        self._saved = [(part, part.clone()) for part in parts if self.spec["restored"]]

    def restore(self) -> None:
        for part, saved in self._saved:
            part.copy_(saved)

    def overwrite(self, offset: int, values: Any) -> None:
        self.host[offset : offset + len(values)] = values

    def end_run(self) -> bool:
        """Leaves the buffer's state with the runner. Returns whether a large input is known to have changed."""
        return False


class DeviceBuffer(Buffer):
    """A large input crosses the bus only when the runner has written to it, and is compared on the device."""

    def __init__(self, spec: Json, device: Any) -> None:
        super().__init__(spec, is_writable=True)
        self.bytes = torch.empty_like(self.host, device=device)
        self._image = torch.empty_like(self.bytes) if spec["is_large_input"] else None
        self._version: int | None = None

    def begin_run(self, version: int) -> None:
        if self._image is None or self._version != version:
            self.bytes.copy_(self.host)
            if self._image is not None:
                self._image.copy_(self.bytes)
        self._version = version
        super().begin_run(version)

    def overwrite(self, offset: int, values: Any) -> None:
        for copy in (self.host, self.bytes, *([] if self._image is None else [self._image])):
            copy[offset : offset + len(values)].copy_(values)
        self._version = None

    def end_run(self) -> bool:
        if self._image is not None and torch.equal(self.bytes, self._image):
            return False
        self.host.copy_(self.bytes)
        self._version = None
        return self._image is not None
