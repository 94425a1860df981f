"""The open files that came with the present request, by the numbers that it names. See common/base/descriptors.h."""

import array
import contextlib
import functools
import os
import socket
from collections.abc import Iterator

FILES_FD = 4
_MOST = 250  # in one message

received: dict[int, int] = {}


@functools.cache
def _socket() -> socket.socket:
    files = socket.socket(fileno=FILES_FD)
    files.set_inheritable(False)
    return files


@contextlib.contextmanager
def receiving() -> Iterator[None]:
    with contextlib.suppress(BlockingIOError):
        while (message := _socket().recvmsg(4 * _MOST, socket.CMSG_SPACE(4 * _MOST), socket.MSG_DONTWAIT))[1]:
            received.update(zip(array.array("i", message[0]), array.array("i", message[1][0][2]), strict=False))
    try:
        yield
    finally:
        while received:
            os.close(received.popitem()[1])
