"""Notices a kernel's module that changes Triton's knobs or its environment, which hold for the whole process."""

import os

import triton
from triton._C.libtriton import get_cache_invalidating_env_vars


def _settings() -> str:
    groups = {
        name: vars(group) for name, group in vars(triton.knobs).items() if isinstance(group, triton.knobs.base_knobs)
    }
    variables = {name: value for name, value in os.environ.items() if name.startswith("TRITON_")}
    del groups["cache"]
    variables.pop("TRITON_CACHE_DIR", None)
    return repr((groups, variables, get_cache_invalidating_env_vars()))


class Settings:
    def __init__(self) -> None:
        self._at_start, self._directory = _settings(), ""

    def have_changed(self) -> bool:
        return _settings() != self._at_start

    def enter(self, directory: str) -> None:
        """Other sources must not inherit the change."""
        if directory != self._directory and self.have_changed():
            os._exit(0)  # the runner asks a new process
        self._directory = directory
