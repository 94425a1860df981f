"""A program that launches Triton kernels, under the interpreter. With `--torch` its tensors are torch's."""

import collections
import multiprocessing
import os
import subprocess
import sys

import numpy as np
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

OFFSET = tl.constexpr(int(os.environ["APP_OFFSET"]))
STEP = tl.constexpr(1)
Pair = collections.namedtuple("Pair", "source factor")


class Tensor:
    """As much of torch's as the interpreter uses. It is its own storage, and its own copy on the host."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, getattr(tl, array.dtype.name)
        self.flatten = array.flatten

    def data_ptr(self):
        return self.array.ctypes.data

    def stride(self):
        return tuple(step // self.array.itemsize for step in self.array.strides)

    def itself(self, *_arguments, **_named):
        return self

    untyped_storage = cpu = new_empty = set_ = storage_offset = size = copy_ = itself


def tensor(array):
    return __import__("torch").from_numpy(array) if "--torch" in sys.argv else Tensor(array)


@triton.jit
def gather(table, index, y, stride, scale, bias, MODE: tl.constexpr, KIND: tl.constexpr, COLS: tl.constexpr = 4):
    tl.static_assert(MODE == "1: no")
    row, col = tl.program_id(0), tl.arange(0, COLS)
    value = tl.load(table + (tl.load(index + row) - OFFSET) * stride + col * STEP).to(KIND)
    tl.store(y + row * COLS + col, tl.maximum(value * scale, bias))


@triton.jit
def negate(value):
    return -value


def fastest_is_last(call, quantiles, times=iter(range(9, 0, -1))):  # noqa: B008
    call()
    return [next(times)] * 3


@triton.autotune([triton.Config({"BLOCK": b}, num_warps=b // 8) for b in (8, 16)], [], do_bench=fastest_is_last)
@triton.heuristics({"FN": lambda _: negate})
@triton.jit
def tuned(pair, y, nothing, BLOCK: tl.constexpr, FN: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, FN(tl.load(pair.source + at)) * pair.factor)


def adder(amount):
    @triton.jit
    def add(x, total):
        tl.atomic_add(total, tl.sum(x.load([0, 0])))

    return add


def launch_gather(rows):
    table = np.ones((1000, 8), np.float32)[:, :4]
    index = np.arange(rows, dtype=np.int32) * 100 + OFFSET.value
    y = np.zeros((rows, 4), np.float32)
    gather[(rows,)](tensor(table), tensor(index), tensor(y), 8, 1e-5, -float("inf"), "1: no", KIND=tl.float64)
    assert (y == np.float32(1e-5)).all()


if __name__ == "__main__" and "--child" in sys.argv:
    launch_gather(5)
elif __name__ == "__main__":
    for rows in (3, 3, 3):
        launch_gather(rows)
    subprocess.run([sys.executable, *sys.argv, "--child"], check=True)
    child = multiprocessing.get_context("fork").Process(target=launch_gather, args=(7,))
    child.start()
    child.join()
    x = tensor(np.ones(32, np.float16))
    tuned[lambda meta: (32 // meta["BLOCK"],)](Pair(x, 2), x, None)
    tuned.fn.fn.warmup(Pair(x, 3), x, None, 8, negate, grid=(1,))
    block = TensorDescriptor.from_tensor(tensor(np.ones((4, 4), np.float32)), [4, 4])
    adder(1)[(2,)](block, tensor(np.zeros((), np.float32)))
    print("done")
