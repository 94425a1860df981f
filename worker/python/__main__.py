"""Serves one tool's functions over descriptor 3: each frame is a 32-bit length and that much JSON."""

import importlib
import json
import socket
import struct
import sys
import traceback
from types import ModuleType

from . import user_code
from .launch import Json

CHANNEL_FD = 3


def answer(tool: ModuleType, request: Json) -> Json:
    try:
        return {"value": getattr(tool, request["function"])(request["arguments"])}
    except BaseException as error:  # users' code may also call sys.exit
        explain = getattr(tool, "explain", user_code.explain)
        return {"error": user_code.relative(explain(error)), "log": user_code.relative(traceback.format_exc())}


def main() -> None:
    tool = importlib.import_module(f".{sys.argv[1]}_tool", __package__)
    channel = socket.socket(fileno=CHANNEL_FD)
    channel.set_inheritable(False)
    requests = channel.makefile("rb")
    reply: Json = {}
    while True:
        frame = json.dumps(reply, ensure_ascii=False, default=str).encode(errors="replace")
        channel.sendall(struct.pack("=I", len(frame)) + frame)
        header = requests.read(4)
        if not header:
            return
        reply = answer(tool, json.loads(requests.read(struct.unpack("=I", header)[0])))


main()
