"""Serves one tool's functions over descriptor 3: each frame is a 32-bit length and that much JSON.

A tool's `failure` turns an exception into the reply's `error` and `log`.
"""

import importlib
import json
import os
import socket
import struct
import sys
from types import ModuleType
from typing import Any

CHANNEL_FD = 3


def answer(tool: ModuleType, request: dict[str, Any]) -> Any:
    try:
        return {"value": getattr(tool, request["function"])(request["arguments"])}
    except BaseException as error:  # users' code may also call sys.exit
        return tool.failure(error)


def main() -> None:
    package = os.path.dirname(__file__)
    sys.path[:] = [os.path.dirname(package), *(path for path in sys.path if path != package)]
    tool = importlib.import_module(f"ksweep_tools.{sys.argv[1]}_tool")
    channel = socket.socket(fileno=CHANNEL_FD)
    channel.set_inheritable(False)
    requests = channel.makefile("rb")
    reply: Any = {}
    while True:
        frame = json.dumps(reply, ensure_ascii=False, default=str).encode(errors="replace")
        channel.sendall(struct.pack("=I", len(frame)) + frame)
        header = requests.read(4)
        if not header:
            return
        reply = answer(tool, json.loads(requests.read(struct.unpack("=I", header)[0])))


main()
