"""Runs the two programs, with the Python that has this package as their Python."""

import contextlib
import os
import pty
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

_PACKAGE = Path(__file__).resolve().parent
_BAD_INPUT = 2


class InputError(ValueError):
    """The command or its input has a mistake, and nothing was started."""


class CoordinatorError(RuntimeError):
    """The coordinator or its store cannot be used."""


def path_of(program: str) -> Path:
    """A wheel holds the programs, and a checkout builds them."""
    return (_PACKAGE / "bin" if (_PACKAGE / "bin").is_dir() else _PACKAGE.parents[2] / "build/bin") / program


def environment() -> dict[str, str]:
    return {"KSWEEP_PYTHON": sys.executable, **os.environ}


def _become(program: str) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(path_of(program), [program, *sys.argv[1:]], environment())


def ksweep_main() -> NoReturn:
    _become("ksweep")


def worker_main() -> NoReturn:
    _become("ksweep-worker")


def _relay(descriptor: int, progress: bool, is_bar: bool) -> str:
    """Shows the program's progress as it comes, and returns all that it said."""
    said, is_sweeping = "", False
    with open(descriptor, "rb") as stream, contextlib.suppress(OSError):  # a terminal ends so
        while text := os.read(stream.fileno(), 1 << 16).decode(errors="replace").replace("\r\n", "\n"):
            said += text
            # What comes before a sweep begins is an error, which is raised.
            is_sweeping = is_sweeping or text.startswith(("Sweep ", "Resuming ", "Waiting"))
            if progress and is_sweeping:
                # A notebook knows the carriage return, but not the code that clears a line.
                sys.stderr.write(
                    text.replace("\r\033[K", f"\r{'':79}\r").replace("\033[K", " " * 8) if is_bar else text
                )
                sys.stderr.flush()
    return said


def call(arguments: Sequence[object], stdin: str = "", progress: bool = False) -> str:
    """Returns what the program prints. Ctrl-C ends it, and is then raised."""
    is_bar = progress and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    ours, theirs = pty.openpty() if is_bar else os.pipe()
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as given,
        tempfile.TemporaryFile("w+", encoding="utf-8") as printed,
    ):
        given.write(stdin)
        given.seek(0)
        command = [str(path_of("ksweep")), *map(str, arguments)]
        variables = environment() | ({"TERM": "xterm"} if is_bar else {})
        with open(theirs, "wb") as errors:
            process = subprocess.Popen(command, stdin=given, stdout=printed, stderr=errors, env=variables)
        try:
            said = _relay(ours, progress, is_bar)
            status = process.wait()
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.wait()
            raise
        if status in (0, 1):
            printed.seek(0)
            return printed.read()
    raise (InputError if status == _BAD_INPUT else CoordinatorError)(
        said.strip() or f"ksweep ended with status {status}"
    )
