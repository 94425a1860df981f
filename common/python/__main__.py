"""Serves one tool's functions over descriptor 3: each frame is a 32-bit length and that much JSON.

A function's name may start with that of another module, as in `tracer.trace`. A tool's `failure` turns an exception
into the reply's `error` and `log`. The function `fork` makes a copy of the process, which serves a channel of its own.
A tool's `warm_up`, if it has one, runs before its first fork.
"""

import contextlib
import importlib
import json
import os
import socket
import struct
import sys
from types import ModuleType
from typing import Any

# OpenBLAS's idle threads otherwise spin for a tenth of a second after numpy is imported, and after each product.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "12"


def answer(tool: ModuleType, request: dict[str, Any]) -> Any:
    module, _, name = request["function"].rpartition(".")
    try:
        owner = importlib.import_module(f"ksweep_tools.{module}") if module else tool
        return {"value": getattr(owner, name)(request["arguments"])}
    except BaseException as error:  # users' code may also call sys.exit
        return tool.failure(error)


def serve(tool: ModuleType) -> None:
    descriptors, forking = (importlib.import_module(f"ksweep_tools.{name}") for name in ("descriptors", "forking"))
    channel = socket.socket(fileno=forking.CHANNEL_FD)
    channel.set_inheritable(False)
    requests, own_pid, is_new_fork = channel.makefile("rb"), os.getpid(), False
    reply: Any = {}
    while os.getpid() == own_pid:  # unless users' code has forked
        frame = json.dumps(reply, ensure_ascii=False, default=str).encode(errors="replace")
        channel.sendall(struct.pack("=I", len(frame)) + frame)
        if not (header := requests.read(4)):
            return
        request = json.loads(requests.read(struct.unpack("=I", header)[0]))
        if is_new_fork:  # the runner has adopted it by now
            forking.end_with_parent()
        if request["function"] == "fork" and hasattr(tool, "warm_up"):
            with contextlib.suppress(Exception):  # the job then shows what is wrong
                vars(tool).pop("warm_up")()
        with descriptors.receiving():
            is_new_fork = request["function"] == "fork" and forking.fork(request["arguments"])
            own_pid = os.getpid()
            reply = {} if request["function"] == "fork" else answer(tool, request)
    os._exit(0)


def main() -> None:
    package = os.path.dirname(__file__)
    sys.path[:] = [os.path.dirname(package), *(path for path in sys.path if path != package)]
    serve(importlib.import_module(f"ksweep_tools.{sys.argv[1]}_tool"))


main()
