"""Makes the forks in which users' code runs. JobContext::python_fork() in worker/host is the other side."""

import ctypes
import os
import resource
import signal
import struct
import tempfile
from pathlib import Path
from typing import Any

from .descriptors import FILES_FD, received

CHANNEL_FD = 3

# As in Linux's headers. The numbers of Landlock's calls are the same on every architecture.
_SET_PARENT_DEATH_SIGNAL, _SET_NO_NEW_PRIVILEGES = 1, 38
_LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF, _PATH_BENEATH = 445, 446, 1
_SET_FILTER, _ALLOW_SPECULATION, _CAPABILITIES_VERSION = 1, 4, 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: Any, *arguments: int | bytes) -> None:
    if function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments)) != 0:
        raise OSError(ctypes.get_errno(), "the sandbox cannot be entered")


def _confine(sandbox: dict[str, Any]) -> None:
    """As Sandbox::enter() in worker/host/sandbox.cpp does, with the rules that it has made."""
    folder, ruleset = sandbox["folder"], received[sandbox["ruleset"]]
    os.chdir(folder)
    os.environ.update(HOME=folder, TMPDIR=folder, CCACHE_DISABLE="1")
    os.environ.update(TRITON_CACHE_DIR=f"{folder}/triton-cache", TORCHINDUCTOR_CACHE_DIR=f"{folder}/inductor-cache")
    tempfile.tempdir = folder
    Path("/proc/self/oom_score_adj").write_text("1000")
    resource.setrlimit(resource.RLIMIT_FSIZE, (sandbox["most_file_bytes"],) * 2)
    rule = struct.pack("=Qi", sandbox["write_rights"], os.open("/proc/self/task", os.O_PATH))
    _call(_libc.syscall, _LANDLOCK_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
    _call(_libc.prctl, _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call(_libc.capset, struct.pack("Ii", _CAPABILITIES_VERSION, 0), bytes(24))
    _call(_libc.syscall, _LANDLOCK_RESTRICT_SELF, ruleset, 0)
    instructions = ctypes.create_string_buffer(bytes.fromhex(sandbox["filter"]))
    program = struct.pack("HP", len(instructions) // 8, ctypes.addressof(instructions))
    _call(_libc.syscall, sandbox["seccomp_call"], _SET_FILTER, _ALLOW_SPECULATION, program)


def fork(request: dict[str, Any]) -> bool:
    """Returns True in the fork. A process that ends at once lies between, so that the runner adopts the fork."""
    if between := os.fork():
        os.waitpid(between, 0)
        return False
    if os.fork():
        os._exit(0)
    for name, number in (("output", 1), ("output", 2), ("channel", CHANNEL_FD), ("files", FILES_FD)):
        os.dup2(received[request[name]], number, inheritable=name == "output")
    os.write(CHANNEL_FD, struct.pack("i", os.getpid()))
    if request["sandbox"]:
        _confine(request["sandbox"])
    return True


def end_with_parent() -> None:
    _libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
