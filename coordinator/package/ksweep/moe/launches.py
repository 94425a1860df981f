"""Writes a spec's kernel that launches both products of a layer as the server does, for one batch size."""

import math
from typing import Any

from .._programs import InputError
from .gpus import Gpu
from .layer import Layer
from .server import KERNEL, Config, Server

Row = dict[str, Any]
ROUTING = "routing.py"  # beside the inventory
SPACE = {
    "BLOCK_SIZE_M": [16, 32, 64, 128, 256],
    "BLOCK_SIZE_N": [32, 64, 128, 256],
    "BLOCK_SIZE_K": [64, 128, 256],
    "GROUP_SIZE_M": [1, 16, 32, 64],
    "num_warps": [4, 8],
    "num_stages": [2, 3, 4, 5],
}
# The keys of a config that the server takes for itself. It gives any other to Triton as an option.
_OF_SERVER = ("SPLIT_K", "USE_TMA")
# Parameters for what a plain layer does not do.
_UNUSED = {
    **dict.fromkeys(("a_desc", "add_mask_ptr"), None),
    **dict.fromkeys(("use_int8_w8a8", "use_int8_w8a16", "per_channel_quant", "per_out_ch_quant", "c_sorted"), False),
    **dict.fromkeys(("FUSE_ADD_TO_OUTPUT", "MASK_OUTPUT", "FUSE_SUM_ALL_REDUCE"), False),
    **dict.fromkeys(("SPLIT_K", "ROUTER_TOPK"), 1),
}


def with_defaults(config: Config, gpu: Gpu) -> Config:
    return config | {
        "num_warps": config.get("num_warps", 4),
        "num_stages": config.get("num_stages", 2 if gpu.is_amd else 3),
    }


class Launches:
    def __init__(self, server: Server, layer: Layer, gpu: Gpu, tokens: int, config: Config) -> None:
        self._server, self._layer, self._gpu, self._tokens = server, layer, gpu, tokens
        self._config, self._choices = with_defaults(config, gpu), tokens * layer.top_k
        self._is_vllm = server.name == "vllm"
        # With few choices, vLLM gives each a block of its own, and sorts nothing.
        is_sparse = 4 * self._choices <= layer.experts and not layer.has_other_experts
        self._is_unsorted = "naive_block_assignment" in server.parameters and is_sparse
        self._products = (1,) if server.table_of_second_product(layer, gpu) else (1, 2)
        self._starts_early = "USE_GDC" in server.parameters and gpu.capability >= 90

    def _sizes(self, product: int) -> tuple[int, int, int]:
        """The rows of its input, and its N and K."""
        layer = self._layer
        return (
            (self._tokens, (1 + layer.has_gate) * layer.width, layer.hidden)
            if product == 1
            else (self._choices, layer.hidden, layer.width)
        )

    def _table_length(self) -> str:
        choices, experts = self._choices, self._layer.experts
        if self._is_vllm:
            padded = f"{choices} + {experts} * (BLOCK_SIZE_M - 1)"
            return f"min({choices} * BLOCK_SIZE_M, {padded})" if choices < experts else padded
        padded = (
            f"{choices} * BLOCK_SIZE_M" if choices <= experts else f"{choices} + {experts + 1} * (BLOCK_SIZE_M - 1)"
        )
        return f"cdiv({padded}, 4) * 4"

    def _routing_tensors(self) -> list[Row]:
        def computed(name: str, *shape: int | str) -> Row:
            return {"name": name, "dtype": "i32", "shape": shape, "init": {"source": ROUTING, "entry": name}}

        tensors = [
            {"name": "scores", "dtype": "fp32", "shape": [self._tokens, self._layer.experts], "init": "rand"},
            {"name": "topk_weights", "dtype": "fp32", "shape": [self._tokens, "top_k"], "init": "rand"},
            computed("topk_ids", self._tokens, "top_k"),
        ]
        if self._is_unsorted:
            return [*tensors, computed("padded_length", 1) | {"init": {"source": ROUTING, "entry": "unsorted_length"}}]
        tables = [
            computed("sorted_token_ids", "table_length"),
            computed("expert_ids", "cdiv(table_length, BLOCK_SIZE_M)"),
        ]
        return [*tensors, *tables, computed("padded_length", 1)]

    def _scale_shapes(self, product: int) -> tuple[list[int], list[int]]:
        (rows, n, k), experts, block = self._sizes(product), self._layer.experts, self._layer.block
        return (
            ([rows, -(-k // block[1])], [experts, -(-n // block[0]), -(-k // block[1])]) if block else ([1], [experts])
        )

    def _tensors(self, product: int) -> list[Row]:
        layer, (rows, n, k) = self._layer, self._sizes(product)
        fp8 = "fp8e4m3fnuz" if self._gpu.architecture.startswith("gfx94") else "fp8e4m3"
        tensors: dict[str, Row] = {
            "a": {"dtype": fp8 if layer.is_fp8 else layer.dtype, "shape": [rows, k]},
            "b": {"dtype": fp8 if layer.is_fp8 else layer.dtype, "shape": [layer.experts, n, k]},
            "c": {"dtype": layer.dtype, "shape": [self._choices, n], "access": "out"},
        }
        if layer.is_fp8:
            for name, shape in zip(("a_scale", "b_scale"), self._scale_shapes(product), strict=True):
                tensors[name] = {"dtype": "fp32", "shape": shape, "init": "rand"}
        if layer.has_bias:
            tensors["bias"] = {"dtype": layer.dtype, "shape": [layer.experts, n]}
        return [{"name": f"{name}{product}"} | tensor for name, tensor in tensors.items()]

    def _pointers(self, product: int) -> dict[str, str | None]:
        own = {f"{name}_ptr": f"{name}{product}" for name in "abc"}
        scales = {f"{name}_ptr": f"{name}{product}" if self._layer.is_fp8 else None for name in ("a_scale", "b_scale")}
        return {
            **own,
            **scales,
            **dict.fromkeys(("b_bias_ptr", "bias_ptr"), f"bias{product}" if self._layer.has_bias else None),
            "topk_weights_ptr": "topk_weights",
            "sorted_token_ids_ptr": None if self._is_unsorted else "sorted_token_ids",
            "expert_ids_ptr": "topk_ids" if self._is_unsorted else "expert_ids",
            "num_tokens_post_padded_ptr": "padded_length",
        }

    def _strides(self, product: int) -> dict[str, int]:
        (_, n, k), has_bias = self._sizes(product), self._layer.has_bias
        strides = {"am": k, "ak": 1, "be": n * k, "bk": 1, "bn": k, "cm": n, "cn": 1}
        strides |= dict.fromkeys(("bbe", "bias_e"), n * has_bias) | dict.fromkeys(("bbn", "bias_n"), int(has_bias))
        strides |= dict.fromkeys(("asm", "ask", "bse", "bsk", "bsn"), 0)
        if self._layer.block:
            _, along_n, along_k = self._scale_shapes(product)[1]
            strides |= {"asm": along_k, "ask": 1, "bse": along_n * along_k, "bsk": 1, "bsn": along_k}
        return {f"stride_{name}": stride for name, stride in strides.items()}

    def _descriptor_of_weights(self, product: int, block_k: str) -> tuple[Row, str | bool]:
        """And whether the kernel reads them through it."""
        _, n, k = self._sizes(product)
        uses_it: str | bool = f"{n} % BLOCK_SIZE_N == 0 and {k} % {block_k} == 0"
        if not self._is_vllm:
            is_offered, uses_it = self._config.get("USE_TMA", False) and product == 1, True
        else:
            is_offered = (
                self._config.get("USE_TMA", True) and self._layer.block and self._gpu.capability // 10 in (9, 10)
            )
        if not is_offered:
            return {"value": None}, False
        return {"view": f"b{product}", "block_shape": [1, "BLOCK_SIZE_N", block_k]}, uses_it

    def _step(self, product: int) -> Row:
        layer, (rows, n, k) = self._layer, self._sizes(product)
        length = "table_length"
        if self._is_unsorted:
            length = f"{self._choices} * BLOCK_SIZE_M"
        elif self._is_vllm:
            length = f"(min(table_length, {self._choices} * BLOCK_SIZE_M) if {rows} < BLOCK_SIZE_M else table_length)"
        block_k = f"min(BLOCK_SIZE_K, {min(layer.block)})" if layer.block and self._is_vllm else "BLOCK_SIZE_K"
        descriptor, uses_descriptor = self._descriptor_of_weights(product, block_k)
        swaps = layer.is_fp8 and self._gpu.capability == 90 and "BLOCK_SIZE_M < 64 and BLOCK_SIZE_N >= 64"
        values = {
            **_UNUSED,
            **self._strides(product),
            **{name: name for name in ("BLOCK_SIZE_M", "BLOCK_SIZE_N", "GROUP_SIZE_M")},
            **dict(zip(("group_n", "group_k"), layer.block or (0, 0), strict=True)),
            **dict.fromkeys(("SWAP_AB", "swap_ab"), swaps),
            "N": n,
            "K": k,
            "EM": length,
            "num_valid_tokens": self._choices,
            "BLOCK_SIZE_K": block_k,
            "MUL_ROUTED_WEIGHT": product == 2,
            "top_k": layer.top_k if product == 1 else 1,
            "compute_type": layer.dtype,
            "use_fp8_w8a8": layer.is_fp8,
            "HAS_BIAS": layer.has_bias,
            "naive_block_assignment": self._is_unsorted,
            "even_Ks": f"{k} % BLOCK_SIZE_K == 0",
            "USE_TMA_B": uses_descriptor,
            "USE_GDC": self._starts_early,
            "GDC_EARLY": self._starts_early and rows <= 512,
        }
        args = {name: {"expr" if isinstance(value, str) else "value": value} for name, value in values.items()}
        args |= {
            name: {"view": tensor} if tensor else {"value": None} for name, tensor in self._pointers(product).items()
        }
        args["b_desc"] = descriptor
        if unknown := [name for name in self._server.required if name not in args]:
            raise InputError(
                f"ksweep.moe does not know this release of {self._server.name}: its kernel takes `{unknown[0]}`"
            )
        return {
            "grid": [f"cdiv({length}, BLOCK_SIZE_M) * cdiv({n}, BLOCK_SIZE_N)"],
            "args": [{"name": name} | args[name] for name in self._server.parameters if name in args],
        }

    def kernel(self) -> Row:
        """Its only variant, `present`, has the config."""
        layer = self._layer
        options = {key: value for key, value in self._config.items() if key not in (*SPACE, *_OF_SERVER)}
        options |= {"launch_pdl": True} if self._starts_early else {}
        blocks = [
            {"name": name, "dtype": "i32", "value": size}
            for name, size in zip(("block_n", "block_k"), layer.block or (0, 0), strict=True)
        ]
        params = {name: self._config[name] for name in SPACE} | {"top_k": layer.top_k}
        return {
            "kernel": f"experts@{self._tokens}",
            "module": self._server.module,
            "entry": KERNEL,
            "flags": [f"{key}={value}" for key, value in options.items()] if self._gpu.target != "interpreter" else [],
            "oracle": {"source": ROUTING, "entry": "oracle"},
            "params": params | ({} if self._is_unsorted else {"table_length": self._table_length()}),
            "variants": {"present": {}},
            "flops": sum(2 * self._choices * math.prod(self._sizes(product)[1:]) for product in self._products),
            "timeout_seconds": {
                "compile": 600,
                "call": 600 if self._gpu.target == "interpreter" else 30,
                "oracle": 1800,
            },
            "launch": {
                "num_warps": "num_warps",
                "num_stages": "num_stages",
                "args": [
                    *self._routing_tensors(),
                    *(t for product in self._products for t in self._tensors(product)),
                    *blocks,
                ],
            },
            "steps": list(map(self._step, self._products)),
        }

    def tuned_kernel(self, points: int, starts: list[Config]) -> Row:
        # One scale must serve a whole tile along K. A second product with its own table shares the routing tables.
        where = [f"BLOCK_SIZE_K <= {min(self._layer.block)}"] if self._layer.block else []
        space = SPACE if 2 in self._products else SPACE | {"BLOCK_SIZE_M": [self._config["BLOCK_SIZE_M"]]}
        inside = [config for config in starts if all(config.get(name) in values for name, values in space.items())]
        tune = {"space": space, "budget": points, "where": where}
        return self.kernel() | {"tune": tune | {"start": [{name: config[name] for name in SPACE} for config in inside]}}
