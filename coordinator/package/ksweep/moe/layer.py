"""The sizes of a model's experts on one GPU, from its config.json or from the name of a table."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .._programs import InputError

DTYPES = ("bf16", "fp16", "fp8", "fp8-block")
_MOST_BYTES = 16 << 20  # of a config or a table
_USUAL_BLOCK = (128, 128)


@dataclass(frozen=True)
class Layer:
    experts: int
    top_k: int
    hidden: int
    width: int  # of one expert's hidden layer on one GPU; the N of a table's name
    dtype: str = "bf16"  # of the outputs, and unless `is_fp8` of the inputs too
    is_fp8: bool = False
    block: tuple[int, int] | None = None  # of the weights that share a scale
    has_bias: bool = False
    has_other_experts: bool = False  # on other GPUs
    has_gate: bool = True  # so its first product is twice as wide

    def __str__(self) -> str:
        numbers = f"fp8 in blocks of {self.block[0]} x {self.block[1]}" if self.block else "fp8"
        return (
            f"{self.experts} experts of {self.hidden} x {self.width}, {self.top_k} for each token, "
            f"{numbers if self.is_fp8 else self.dtype}"
        )

    def shrunk(self) -> "Layer":
        """For the interpreter."""
        experts = min(self.experts, 8)
        hidden, width = (2 * self.block[1], max(self.block)) if self.block else (96, 48)
        return replace(self, experts=experts, top_k=min(self.top_k, 2), hidden=hidden, width=width)


def read_json(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} has over {_MOST_BYTES >> 20} MiB, so it is no config and no table")
        found = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: {error.msg}") from None
    except (UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not isinstance(found, dict):
        raise InputError(f"{path}:1: expected a map")
    return found


def _count(config: dict[str, Any], path: Path, *keys: str) -> int:
    key = next((key for key in keys if config.get(key) is not None), None)
    if key is None:
        raise InputError(f"{path} has none of {', '.join(keys)}, so ksweep finds no mixture of experts in it")
    if type(config[key]) is not int or not 0 < config[key] <= 1 << 20:
        raise InputError(f"{path}: {key} is {json.dumps(config[key])[:40]}; expected a number from 1 to 2^20")
    return int(config[key])


def _quantization(config: dict[str, Any], path: Path) -> tuple[str, Any]:
    """`fp8`, `fp8-block` or nothing, and the block."""
    stated = config.get("quantization_config")
    if not stated:
        return "", None
    method = stated.get("quant_method") if isinstance(stated, dict) else stated
    if method == "fp8":
        return "fp8-block" if stated.get("weight_block_size") else "fp8", stated.get("weight_block_size")
    if method == "mxfp4":  # servers have other kernels for it, and use this one for a copy of the model in bf16
        return "", None
    raise InputError(f"{path} is quantized with {method}; say with --dtype which of {', '.join(DTYPES)} to tune")


def layer_of_model(path: Path, tp: int, ep: bool, dtype: str | None, fuses_shared_experts: bool) -> Layer:
    outer = read_json(path := path / "config.json" if path.is_dir() else path)
    config = outer | outer["text_config"] if isinstance(outer.get("text_config"), dict) else outer
    experts = _count(config, path, "n_routed_experts", "num_local_experts", "num_experts")
    top_k = _count(config, path, "num_experts_per_tok", "experts_per_token", "top_k_experts")
    width = _count(config, path, "moe_intermediate_size", "intermediate_size")
    if (experts if ep else width) % tp:
        raise InputError(f"--tp {tp} does not divide the {f'{experts} experts' if ep else f'width of {width}'}")
    experts, width = (experts // tp, width) if ep else (experts, width // tp)
    if fuses_shared_experts and not ep and config.get("model_type") in ("deepseek_v3", "deepseek_v32"):
        experts, top_k = experts + 1, top_k + 1
    try:
        numbers, block = _quantization(config, path)
    except InputError:
        if not dtype:
            raise
        numbers, block = "", None
    numbers = dtype or numbers
    block = (block or _USUAL_BLOCK) if numbers == "fp8-block" else None
    if block and not (isinstance(block, list | tuple) and [type(n) is int and n >= 16 for n in block] == [True] * 2):
        raise InputError(f"{path}: weight_block_size is {block}; expected two numbers, as in [128, 128]")
    if block and width % block[0]:
        raise InputError(f"--tp {tp} leaves a width of {width}, which blocks of {block[0]} do not divide; try --ep")
    is_fp16 = dtype == "fp16" or (dtype != "bf16" and "float16" in (config.get("dtype"), config.get("torch_dtype")))
    return Layer(
        experts,
        min(top_k, experts),
        _count(config, path, "hidden_size"),
        width,
        "fp16" if is_fp16 else "bf16",
        numbers.startswith("fp8"),
        (block[0], block[1]) if block else None,
        config.get("model_type") == "gpt_oss",
        ep and tp > 1,
        config.get("mlp_hidden_act") != "relu2",
    )


def layer_of_table(path: Path) -> tuple[Layer, str]:
    """And the device's name. A table does not state the model's hidden size and top k, which get usual values."""
    pattern = (
        r"E=(\d+),N=(\d+),device_name=([^,]+?)(?:,dtype=(\w+?))?(?:,block_shape=\[(\d+), ?(\d+)\])?(?:_down)?\.json"
    )
    if not (found := re.fullmatch(pattern, path.name)):
        raise InputError(f"{path}: expected a name such as E=8,N=14336,device_name=NVIDIA_H100_80GB_HBM3.json")
    experts, width, device, dtype, *block = found.groups()
    dtype = "fp8_w8a8" if dtype in ("float8", "fp8") else dtype  # as older releases named it
    if dtype not in (None, "fp8_w8a8", "bf16", "bfloat16", "float16"):
        raise InputError(f"{path}: only tables for 16-bit floats and for fp8_w8a8 can be checked, not for {dtype}")
    layer = Layer(
        int(experts),
        min(int(experts), 2 if int(experts) <= 16 else 8),
        4096,
        int(width),
        is_fp8=dtype == "fp8_w8a8",
        block=(int(block[0]), int(block[1])) if block[0] and dtype == "fp8_w8a8" else None,
    )
    return layer, device
