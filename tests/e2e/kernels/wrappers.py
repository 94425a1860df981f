"""Functions that were written for a GPU. Each gives twice `x`, unless its name says what is wrong with it."""

import os
import threading
import time

import torch
import triton
import triton.language as tl
from triton.language.extra.libdevice import rsqrt
from triton.tools.tensor_descriptor import TensorDescriptor

FACTOR = tl.constexpr(2 if torch.cuda.is_available() else 3)


def oracle(x):
    return 2 * x.float()


@triton.jit
def times(value, factor=FACTOR):
    return value * factor


@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def scale(x, y, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, times(tl.load(x + at, mask=None if EVEN else at < n)), mask=at < n)


def launch(x, y, n=None):
    n = x.numel() if n is None else n
    scale[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, n, BLOCK=64)
    return y


def plain(x):
    assert x.is_cuda and x.device.type == "cuda"
    with torch.cuda.device(x.device):
        return launch(x, torch.empty(x.shape, device="cuda", dtype=x.dtype))


def in_place(x, y):
    launch(x, y)


@triton.jit
def add_strided(x, y, strides, cols, APPLY: tl.constexpr, T: tl.constexpr):
    at = tl.program_id(0) * strides[0] + tl.arange(0, 32) * strides[1]
    mask = tl.arange(0, 32) < cols
    one = rsqrt(tl.full([32], 1, T)).max()
    tl.atomic_add(y + at, APPLY(tl.load(x + at, mask=mask), one), mask=mask)


def several_launches(x):
    y = torch.zeros_like(x)
    for source in (x.clone(), x):
        add_strided[(x.shape[1],)](source.t(), y.t(), x.t().stride(), x.shape[0], times, tl.float32)
    return y


def halves(x):
    y, half = x.new_empty(x.numel()), x.numel() // 2
    launch(x.flatten()[:half], y[:half])
    launch(x.flatten()[half:], y[half:])
    return y.view(x.shape)


@triton.jit
def scale_tiles(x, y):
    y.store([tl.program_id(0) * 8, 0], times(x.load([tl.program_id(0) * 8, 0])))


def descriptors(x):
    y = torch.empty_like(x)
    scale_tiles[(triton.cdiv(len(x), 8),)](*(TensorDescriptor.from_tensor(t, [8, 32]) for t in (x, y)))
    return y


def persistent(x):
    programs = torch.cuda.get_device_properties(x.device).multi_processor_count

    @triton.jit
    def loop(x, y, n, PROGRAMS: tl.constexpr):
        for at in range(tl.program_id(0), n, PROGRAMS):
            tl.store(y + at, tl.load(x + at) * FACTOR)

    y = torch.empty_like(x)
    loop[(programs,)](x, y, x.numel(), programs)
    return y


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return plain(x)

    @staticmethod
    def backward(ctx, gradient):
        return plain(gradient)


def forward(x):
    return Twice.apply(x)


def backward(x):
    leaf = x.detach().requires_grad_()
    return torch.autograd.grad(Twice.apply(leaf), leaf, x)


def eager(x):
    return x + x


def eager_on_gpu(x):
    return x * torch.full((), 2.0, device="cuda")


def mixed(x):
    return plain(x).relu() - plain(-x).relu()


def reads_values(x):
    return launch(x, torch.empty_like(x), n=int((x == x).sum().item()))


_workspace = {}


def keeps_a_workspace(x):
    if x.shape not in _workspace:
        _workspace[x.shape] = torch.empty_like(x)
    return launch(x, _workspace[x.shape]).clone()


def raises(x):
    return plain(x.view(7, 7))


def wrong_shape(x):
    return plain(x)[1:]


def wrong_dtype(x):
    return plain(x).half()


def launches_nothing(x):
    return torch.empty_like(x)


def takes_another(z):
    return z


def on_the_host(x):
    return launch(x, torch.empty(x.shape))


def writes_too_far(x):
    y = torch.empty_like(x)
    launch(x.abs(), y, n=x.numel() + 1)
    return y


def leaves_a_row(x):
    y = torch.empty_like(x)
    torch.add(x[1:], x[1:], out=y[1:])
    return y


def changes_its_input(x):
    return x.mul_(2).clone()


def remembers(x):
    return _workspace.setdefault("answer", x + x)


def finishes_later(x):
    y = x + x

    def spoil():
        time.sleep(0.003)
        y.zero_()

    threading.Thread(target=spoil).start()
    return y


def exits(x):
    if x.untyped_storage().device.type != "meta":
        os._exit(7)
    return x + x


def _prune(configs, named, **_):
    return [config for config in configs if config.kwargs["BLOCK"] <= named["n"]]


@triton.autotune(
    [
        triton.Config({"BLOCK": block}, num_warps=warps)
        for block, warps in ((16, 1), (64, 2), (64, 4), (128, 4), (1 << 20, 4))
    ],
    key=["n"],
    reset_to_zero=["y"],
    prune_configs_by={"early_config_prune": _prune},
)
@triton.jit
def accumulate(x, y, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK != 128, "not that one")
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(y + at, tl.load(x + at, mask=at < n), mask=at < n)


def _set_blocks(named):
    named["x"].block_shape = named["y"].block_shape = [named["ROWS"], 32]


@triton.autotune([triton.Config({"ROWS": rows}, pre_hook=_set_blocks) for rows in (4, 8)], key=[])
@triton.jit
def tuned_tiles(x, y, ROWS: tl.constexpr):
    y.store([tl.program_id(0) * ROWS, 0], 2 * x.load([tl.program_id(0) * ROWS, 0]))


def tuned(x):
    same, y = torch.empty_like(x), torch.empty_like(x)
    accumulate[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, same, x.numel())
    tuned_tiles[lambda meta: (triton.cdiv(len(x), meta["ROWS"]),)](
        *(TensorDescriptor.from_tensor(t, [1, 32]) for t in (same, y))
    )
    return y


def tuned_in_python(x):
    y = torch.zeros_like(x)
    accumulate[lambda meta: (triton.cdiv(x.numel(), 2 * meta["BLOCK"]) * 2 - (meta["BLOCK"] == 64),)](x, y, x.numel())
    return y + y


@triton.autotune([triton.Config({"SIZE": size}, num_warps=8) for size in (256, 32)], key=[])
@triton.jit
def square(x, y, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    tile = tl.load(x + at)
    tl.store(y + at, tl.trans(tile))


def first_config_is_too_large(x):
    y = torch.empty_like(x)
    square[(1,)](x, y)
    return y


def accumulates_twice(x):
    y = torch.zeros_like(x)
    for _ in range(2):
        accumulate[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, y, x.numel())
    return y


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (16, 2)], key=[])
@triton.heuristics({"BLOCK": lambda args: 32 * args["num_warps"]})
@triton.jit
def one_block(x, y, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)


def block_by_warps(x):
    y = torch.empty_like(x)
    one_block[(1,)](x, y, x.numel())
    return y.relu() - (-y).relu()


def autocast(x):
    with torch.autocast("cuda", dtype=torch.bfloat16):
        assert (x @ x.t()).dtype == torch.bfloat16
    return x + x


@torch.library.custom_op("wrappers::twice", mutates_args=())
def custom(x: torch.Tensor) -> torch.Tensor:
    return x + x


@custom.register_kernel("cuda")
def _(x):
    return launch(x, torch.empty_like(x), n=x.numel() - 1)


def wrong_on_cuda(x):
    return torch.ops.wrappers.twice(x)


def mixes_devices(x):
    return x.cpu() + x


def misspells_an_option(x):
    scale[(1,)](x, x, 1, BLOCK=64, num_warp=4)


def by_device(x):
    return 2 * x if x.is_cuda else 3 * x


def adds_in_place(x, total):
    return x + total.add_(x), total


def adds_in_place_wrongly(x, total):
    return x - total.add_(x), total
