"""Imports torch once, and starts, calls and stops the forks in which users' code runs.

worker/host/torch_process.cpp is the other side. A fork may be asked to fork again. All of them become children of this
process, which can therefore wait for them, and each has a process group of its own.
"""

import contextlib
import ctypes
import gc
import importlib
import json
import os
import signal
import time
from multiprocessing import Pipe, reduction
from multiprocessing.connection import Connection
from typing import Any, NoReturn

os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
os.environ["TRITON_CACHE_DIR"] = os.path.abspath("triton-cache")

import torch

from . import places, triton_release, user_code
from .launch import Json

_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36  # as in <sys/prctl.h>
_CHANNEL_FD = 3

_forks: dict[int, Connection] = {}


def failure(error: BaseException) -> Json:
    return user_code.failure(error, places.explain)


def _send(connection: Connection, message: Any) -> None:
    connection.send_bytes(json.dumps(message).encode())


def _answer(request: Json) -> Json:
    module, _, name = request["function"].partition(".")
    try:
        return {"value": getattr(importlib.import_module(f".{module}", __package__), name)(request["arguments"])}
    except BaseException as error:  # users' code may also call sys.exit
        return failure(error)


def _serve(connection: Connection) -> NoReturn:
    try:
        os.setpgid(0, 0)
        _send(connection, pid := os.getpid())
        while True:
            request = json.loads(connection.recv_bytes())
            ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
            reply = _answer(request) if request else _fork_again(connection)
            if os.getpid() != pid:  # users' code has forked
                break
            _send(connection, reply)
    finally:
        os._exit(0)


def _fork_again(connection: Connection) -> Json:
    """Through a process that ends at once, so that the tool adopts the fork."""
    with Connection(reduction.recv_handle(connection)) as of_fork:
        if (between := os.fork()) == 0:
            connection.close()
            if os.fork() == 0:
                _serve(of_fork)
            os._exit(0)
    os.waitpid(between, 0)
    return {}


def start(request: Json) -> int:
    ours, theirs = Pipe()
    with theirs:
        if parent := request["parent"]:
            os.killpg(parent, signal.SIGCONT)
            _send(_forks[parent], {})
            reduction.send_handle(_forks[parent], theirs.fileno(), parent)
            _forks[parent].recv_bytes()
            _freeze(parent)
        elif os.fork() == 0:
            os.close(_CHANNEL_FD)
            for connection in (ours, *_forks.values()):
                connection.close()
            _serve(theirs)
    pid: int = json.loads(ours.recv_bytes())
    _forks[pid] = ours
    return pid


def _freeze(pid: int) -> None:
    os.killpg(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


def stop(request: Json) -> int:
    """Returns the exit status, or the negated number of a signal."""
    if (connection := _forks.pop(request["pid"], None)) is None:
        return 0
    with contextlib.suppress(ProcessLookupError):
        os.killpg(request["pid"], signal.SIGKILL)
    connection.close()
    return os.waitstatus_to_exitcode(os.waitpid(request["pid"], 0)[1])


def call(request: Json) -> Any:
    pid, deadline = request["pid"], time.monotonic() + request["seconds"]
    if pid not in _forks:
        return {"error": "Python has ended", "died": True}
    connection, is_answering = _forks[pid], True
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGCONT)
        _send(connection, request)
    # A process that the fork has started may keep the connection open after its end.
    while os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        if time.monotonic() > deadline:
            stop(request)
            return {"error": f"no answer within {request['seconds']:g} s", "died": True, "timed_out": True}
        if not is_answering:
            time.sleep(0.002)
        elif connection.poll(0.05):
            with contextlib.suppress(EOFError, OSError, ValueError):
                reply = json.loads(connection.recv_bytes())
                if request["freeze"]:
                    _freeze(pid)
                return reply
            is_answering = False
    status = stop(request)
    ending = f"exited with status {status}" if status >= 0 else f"was killed by {signal.Signals(-status).name}"
    return {"error": f"Python {ending}", "died": True, "signal": max(-status, 0)}


def check(_request: Json) -> None:
    assert torch.ones(2).sum().item() == 2


def _prepare() -> None:
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
    torch.set_num_threads(1)  # OpenMP's threads would not survive a fork
    modules = ["torch_oracle", "python_call", "tracer"]
    modules += ["traced_launches", "interpreter_on_torch"] if triton_release.is_usable() else []
    for module in modules:
        importlib.import_module(f".{module}", __package__)
    gc.freeze()


_prepare()
