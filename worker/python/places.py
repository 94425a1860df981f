"""Finds the user's own file and line in a stack that goes through torch, Triton and these tools."""

import inspect
import sysconfig
import traceback
from collections.abc import Iterable
from types import FrameType
from typing import Any

from . import user_code
from .user_code import UserError

_PACKAGES = ("/site-packages/", "/dist-packages/")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def shown_path(path: str) -> str:
    for folder in _PACKAGES:
        path = path.rpartition(folder)[2]
    return user_code.relative(path)


def _place(frames: Iterable[tuple[FrameType, int]]) -> str:
    """The innermost of the user's frames, or else of a package's. `frames` go from the inside out."""
    in_package = ""
    for frame, line in frames:
        path = frame.f_code.co_filename
        if any(folder in path for folder in _PACKAGES):
            is_library = shown_path(path).partition("/")[0] in ("torch", "triton", "numpy")
            in_package = in_package or ("" if is_library else f"{shown_path(path)}:{line}")
        elif not path.startswith((user_code.TOOLS, _STANDARD_LIBRARY, "<frozen", "<string>")):
            return f"{shown_path(path)}:{line}"
    return in_package


def here() -> str:
    """As " (ops.py:12)", or nothing."""
    place = _place(traceback.walk_stack(inspect.currentframe()))
    return f" ({place})" if place else ""


def of_error(error: BaseException) -> str:
    """As "ops.py:12: ", or nothing."""
    place = _place(reversed(list(traceback.walk_tb(error.__traceback__))))
    return f"{place}: " if place else ""


def of_function(function: Any) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{shown_path(code.co_filename)}:{code.co_firstlineno}: " if code else ""


def explain(error: BaseException) -> str:
    if isinstance(error, UserError | SyntaxError):
        return user_code.relative(user_code.explain(error))
    message = str(error).strip().partition("\n")[0]
    return f"{of_error(error)}{type(error).__name__}{': ' if message else ''}{message}"
