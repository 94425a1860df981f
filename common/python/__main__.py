"""Serves one tool's functions over descriptor 3: each frame is a 32-bit length and that much JSON.

A tool's `failure` turns an exception into the reply's `error` and `log`.

A tool that sets `FORKS` runs users' code only in forks of its warm process. A fork answers all calls until the call
`end`, so nothing that users' code does to its process reaches the next job.
"""

import importlib
import json
import mmap
import os
import signal
import socket
import struct
import sys
from types import ModuleType
from typing import Any

CHANNEL_FD = 3

# OpenBLAS's idle threads otherwise spin for a tenth of a second after numpy is imported, and after each product.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "12"


def answer(tool: ModuleType, request: dict[str, Any]) -> Any:
    try:
        return {"value": getattr(tool, request["function"])(request["arguments"])}
    except BaseException as error:  # users' code may also call sys.exit
        return tool.failure(error)


class Channel:
    def __init__(self) -> None:
        self._socket = socket.socket(fileno=CHANNEL_FD)
        self._socket.set_inheritable(False)
        self._requests = self._socket.makefile("rb")
        self._owed = mmap.mmap(-1, 1)  # shared with the forks

    def receive(self) -> Any:
        header = self._requests.read(4)
        self._owed[0] = 1
        return json.loads(self._requests.read(struct.unpack("=I", header)[0])) if header else None

    def reply(self, reply: Any) -> None:
        frame = json.dumps(reply, ensure_ascii=False, default=str).encode(errors="replace")
        self._owed[0] = 0
        self._socket.sendall(struct.pack("=I", len(frame)) + frame)

    @property
    def owes_reply(self) -> bool:
        return bool(self._owed[0])


def serve(tool: ModuleType, channel: Channel, request: Any) -> None:
    own_pid = os.getpid()
    while request is not None and request["function"] != "end":
        reply = answer(tool, request)
        if os.getpid() != own_pid:  # users' code has forked
            os._exit(0)
        channel.reply(reply)
        request = channel.receive()


def serve_in_fork(tool: ModuleType, channel: Channel, request: Any) -> None:
    pid = os.fork()
    if pid == 0:
        try:
            serve(tool, channel, request)
        finally:
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if channel.owes_reply:  # to `end` too, whose caller ignores the error
        ending = f"exited with status {status}" if status >= 0 else f"was killed by {signal.Signals(-status).name}"
        channel.reply({"error": f"Python {ending}", "died": True})


def main() -> None:
    package = os.path.dirname(__file__)
    sys.path[:] = [os.path.dirname(package), *(path for path in sys.path if path != package)]
    tool = importlib.import_module(f"ksweep_tools.{sys.argv[1]}_tool")
    channel = Channel()
    channel.reply({})
    while (request := channel.receive()) is not None:
        (serve_in_fork if getattr(tool, "FORKS", False) else serve)(tool, channel, request)


main()
