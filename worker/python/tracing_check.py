"""Checks that a Triton which ksweep does not know can be traced. It changes its process for good."""

import json
from typing import Any

import torch
import triton
import triton.language as tl

from . import autotuning, stand_in_triton
from .copied_kernel import CopiedKernel
from .kernel_copier import copy_kernel
from .launch import Json
from .stand_in_gpu import Gpu
from .user_code import UserError


def _sound(y: Any, BLOCK: tl.constexpr) -> None:
    tl.store(y + tl.arange(0, BLOCK), 1.0)


def check(_request: Json) -> None:
    launches: list[stand_in_triton.Launch] = []
    stand_in_triton.install(
        Gpu("sm_90", "", multiprocessors=0, shared_bytes=0, resident_shared_bytes=0, resident_warps=0), launches.append
    )
    autotuning.intercept(lambda call: call.launch(call.configs()[-1]))
    configs = [triton.Config({"BLOCK": 8}), triton.Config({"BLOCK": 16}, num_warps=2)]
    triton.autotune(configs, key=[])(triton.jit(_sound))[lambda config: (32 // config["BLOCK"],)](torch.empty(32))
    if [(launch.grid, launch.values["BLOCK"], launch.options["num_warps"]) for launch in launches] != [((2,), 16, 2)]:
        raise UserError("a launch through an autotuner is not recorded as it was made")
    copied = CopiedKernel(json.loads(copy_kernel(launches[0].kernel, {}, "").text), "copy")
    if copied.function("").src != launches[0].kernel.src:
        raise UserError("a kernel is not copied as it is")
