"""Imports torch once. Users' code runs in its forks, which call the functions of the modules below."""

import gc
import importlib
import os

os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
os.environ["TRITON_CACHE_DIR"] = os.path.abspath("triton-cache")

import torch

from . import extensions, places, triton_release, user_code
from .launch import Json


def failure(error: BaseException) -> Json:
    return user_code.failure(error, places.explain)


def check(_request: Json) -> None:
    assert torch.ones(2).sum().item() == 2


def _prepare() -> None:
    torch.set_num_threads(1)  # OpenMP's threads would not survive a fork
    extensions.install()
    modules = ["numpy_tool", "torch_oracle", "python_call", "tracer"]
    modules += ["traced_launches", "interpreter_on_torch"] if triton_release.is_usable() else []
    for module in modules:
        importlib.import_module(f".{module}", __package__)
    gc.freeze()


_prepare()
