"""`python -m ksweep` is the `ksweep` program."""

from ._programs import ksweep_main

ksweep_main()
