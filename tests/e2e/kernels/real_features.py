"""What kernels in real packages use. Each kernel doubles `x`."""

import torch
import triton
import triton.language as tl


@triton.jit
def _twice(value):
    return value + value


@triton.jit
def _double(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, _twice(tl.load(x + at, at < n)), at < n)


@triton.jit(repr=lambda _: "renamed", do_not_specialize=["n"], launch_metadata=lambda *_: torch.cuda.mem_get_info())
def with_options(x, y, n, unused, num_warps: tl.constexpr, TOP: tl.constexpr = torch.finfo(torch.float16).max):  # noqa: B008
    tl.static_assert(unused is None and TOP == 65504 and num_warps == 2)
    _double(x, y, n, 64)


@triton.autotune([triton.Config({"BLOCK": 64}, num_warps=2), triton.Config({"BLOCK": 128}, num_warps=8)], ["n"])
@triton.heuristics({"EVEN": lambda args: args["x"].numel() % args["BLOCK"] == 0})
@triton.jit
def tuned(x, y, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    tl.static_assert((BLOCK == 64) == EVEN)
    _double(x, y, n, BLOCK)


@triton.autotune([triton.Config({"BLOCK": torch.cuda.get_device_properties(0).warp_size})], ["n"])
@triton.jit
def tuned_by_gpu(x, y, n, BLOCK: tl.constexpr):
    _double(x, y, n, BLOCK)


@triton.jit
def with_tuples(pair, named, FN: tl.constexpr, KIND: tl.constexpr):
    at = tl.arange(0, named.block)
    tl.store(pair[1] + at, FN(tl.load(pair[0] + at).to(KIND)) + named.shift)


@triton.jit
def with_table(table, n):
    x, y = tl.load(table).to(tl.pointer_type(tl.float32)), tl.load(table + 1).to(tl.pointer_type(tl.float32))
    _double(x, y, n, 64)


@triton.jit
def with_descriptors(x, y):
    y.store([0, 0], _twice(x.load([0, 0])))


class Namespace:
    @staticmethod
    def make():
        block = tl.constexpr(64)

        @triton.jit
        def nested(x, y, n):
            _double(x, y, n, block)

        return nested


@triton.jit
def with_hidden_needs(x, y, one, n, factor=2.0):
    """Its descriptor needs scratch memory on NVIDIA's GPUs, and its product much shared memory."""
    block = tl.make_tensor_descriptor(x, [n, 128], [128, 1], [128, 128]).load([0, 0])
    tl.store(y + tl.arange(0, 128) * one, factor * tl.sum(tl.dot(block, block + 1), 0))
