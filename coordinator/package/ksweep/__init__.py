"""Compiles, validates and times kernels. This package runs the `ksweep` program, and reads its reports."""

from ._compare import compare
from ._programs import CoordinatorError, InputError
from ._report import Report, load
from ._sweeps import Sweep, run, submit

__all__ = ["CoordinatorError", "InputError", "Report", "Sweep", "compare", "load", "run", "submit"]
