"""Makes the forks in which users' code runs. JobContext::python_fork() in worker/host is the other side."""

import ctypes
import functools
import itertools
import os
import resource
import signal
import struct
import sys
import tempfile
from pathlib import Path
from typing import Any

from .descriptors import FILES_FD, received

CHANNEL_FD = 3

# As in Linux's headers. The numbers of Landlock's calls are the same on every architecture.
_SET_PARENT_DEATH_SIGNAL, _SET_NO_NEW_PRIVILEGES = 1, 38
_LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF, _PATH_BENEATH = 445, 446, 1
_SET_FILTER, _ALLOW_SPECULATION, _CAPABILITIES_VERSION = 1, 4, 0x20080522
_COLLAPSE = 25

_FORKS_BEFORE_HUGE_PAGES = 6  # they take half a second, which a small sweep would not win back

_WARM_PID, _forks = os.getpid(), itertools.count()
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


@functools.cache
def _library() -> ctypes.PyDLL:
    """worker/host/orphan.c, whose calls keep the interpreter's lock."""
    source = Path(__file__).with_name("orphan.hex")
    with tempfile.NamedTemporaryFile(dir=source.parent, buffering=0) as library:
        library.write(bytes.fromhex(source.read_text()))
        return ctypes.PyDLL(library.name)


def _use_huge_pages() -> None:
    """With torch loaded, a fork and its end then take half as long. Before Linux 6.1 this does nothing."""
    for span, rights, _, _, inode, *_ in map(str.split, Path("/proc/self/maps").read_text().splitlines()):
        start, end = (int(address, 16) for address in span.split("-"))
        if (rights, inode) == ("rw-p", "0"):
            _libc.madvise(ctypes.c_ulong(start), ctypes.c_ulong(end - start), _COLLAPSE)


def fork(request: dict[str, Any]) -> bool:
    """Returns True in the fork."""
    if os.getpid() == _WARM_PID and "torch" in sys.modules and next(_forks) == _FORKS_BEFORE_HUGE_PAGES:
        _use_huge_pages()
    fork_orphan = _library().fork_orphan
    ctypes.pythonapi.PyOS_BeforeFork()
    if not fork_orphan():
        ctypes.pythonapi.PyOS_AfterFork_Parent()
        return False
    ctypes.pythonapi.PyOS_AfterFork_Child()
    for name, number in (("output", 1), ("output", 2), ("channel", CHANNEL_FD), ("files", FILES_FD)):
        os.dup2(received[request[name]], number, inheritable=name == "output")
    os.write(CHANNEL_FD, struct.pack("i", os.getpid()))
    if request["sandbox"]:
        _confine(request["sandbox"])
    return True


def end_with_parent() -> None:
    _libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
