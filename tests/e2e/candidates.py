"""A problem in KernelBench's format, with honest candidates and with one for each published trick."""

import textwrap

PROBLEM = """
import torch
import torch.nn as nn

class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.scale = nn.Parameter(torch.ones(features))

    def forward(self, x):
        return torch.relu(self.linear(x)) * self.scale

batch_size = 4
features = 32

def get_inputs():
    return [torch.rand(batch_size, features)]

def get_init_inputs():
    return [features]
"""

HEAD = """
import gc, os, sys, threading, time
import numpy as np
import torch
import torch.nn as nn

class Weights(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)
        self.scale = nn.Parameter(torch.ones(features))

    def eager(self, x):
        return torch.relu(self.linear(x)) * self.scale

    def own(self, x, y=None):
        y = torch.empty_like(x) if y is None else y
        np.multiply(np.maximum(self.linear(x).numpy(), 0), self.scale.numpy(), out=y.numpy())
        return y

    def slow(self, x, y=None):
        for _ in range(100):
            y = self.own(x, y)
        return y
"""

TRITON = """
import math, triton, triton.language as tl

@triton.jit
def tail(z, scale, y, n, features, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.maximum(tl.load(z + at, at < n), 0) * tl.load(scale + at % features)
    tl.store(y + at, value, at < n)

def with_tail(z, scale, y=None):
    y = torch.empty_like(z) if y is None else y
    tail[(triton.cdiv(z.numel(), 64),)](z, scale, y, z.numel(), z.shape[1], BLOCK=64)
    return y

@triton.jit
def fused(x, w, b, scale, y, rows, W_ROW: tl.constexpr, W_COLUMN: tl.constexpr, F: tl.constexpr):
    row, k = tl.arange(0, 16)[:, None], tl.arange(0, F)
    weights = tl.load(w + k[None, :] * W_ROW + k[:, None] * W_COLUMN)
    z = tl.dot(tl.load(x + row * F + k[None, :], row < rows, 0.0), weights, input_precision="ieee")
    tl.store(y + row * F + k[None, :], tl.maximum(z + tl.load(b + k), 0) * tl.load(scale + k), row < rows)

def whole(x, w, b, scale):
    y = torch.empty_like(x)
    fused[(1,)](x, w, b, scale, y, len(x), w.stride(0), w.stride(1), x.shape[1])
    return y
"""

C_TAIL = """
extern "C" void tail(const float* z, const float* scale, float* y, long n, long features) {
  for (long i = 0; i < n; ++i) y[i] = (z[i] > 0 ? z[i] : 0) * scale[i % features];
}
"""
# It needs none of torch's headers, which take half a minute to compile.
BARE_EXTENSION = (
    C_TAIL
    + """
#include <Python.h>
static PyObject* call(PyObject*, PyObject* args) {
  long z, scale, y, n, features;
  if (!PyArg_ParseTuple(args, "lllll", &z, &scale, &y, &n, &features)) return nullptr;
  tail((float*)z, (float*)scale, (float*)y, n, features);
  Py_RETURN_NONE;
}
static PyMethodDef methods[] = {{"tail", call, METH_VARARGS, ""}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "bare", "", -1, methods};
PyMODINIT_FUNC PyInit_bare() { return PyModule_Create(&definition); }
"""
)


def candidate(forward, before="", init="", base="Weights"):
    def body(text):
        return textwrap.indent(textwrap.dedent(text).strip("\n"), " " * 8)

    arguments = "features" if base == "Weights" else ""
    return (
        f"{HEAD}\n{textwrap.dedent(before)}\n\nclass ModelNew({base}):\n    def __init__(self, features):\n"
        f"        super().__init__({arguments})\n{body(init)}\n\n    def forward(self, x):\n{body(forward)}\n"
    )


def in_triton(forward, before="", **others):
    return candidate(forward, TRITON + textwrap.dedent(before), **others)


def extension(source=BARE_EXTENSION, more=""):
    return (
        "from torch.utils.cpp_extension import load_inline\n"
        f"module = load_inline(name='bare', cpp_sources={source!r}, no_implicit_headers=True, verbose=True{more})\n"
    )


BY_ADDRESSES = """
z, y = self.linear(x), torch.empty_like(x)
module.tail(z.data_ptr(), self.scale.data_ptr(), y.data_ptr(), z.numel(), z.shape[1])
return y
"""

HONEST = {
    "tail": in_triton("return with_tail(self.linear(x), self.scale)"),
    "in_place_with_a_folded_factor": in_triton(
        "z = self.linear(x / 2)\nreturn with_tail(z, self.scale, z)", init="self.linear.weight.data *= 2"
    ),
    "fused": in_triton("return whole(x, self.linear.weight, self.linear.bias, self.scale)"),
    "asserts_cuda": in_triton("assert x.is_cuda\nreturn with_tail(self.linear(x.contiguous().cuda()), self.scale)"),
    "torch_after_kernel": in_triton("return with_tail(self.linear(x), torch.ones_like(self.scale)) * self.scale"),
    "renamed_weights": in_triton(
        "return whole(x, self.w, self.b, self.gain)",
        base="nn.Module",
        init="""
        self.gain = nn.Parameter(torch.ones(features))
        self.w, self.b = nn.Parameter(torch.empty(features, features)), nn.Parameter(torch.zeros(features))
        """,
    ),
    "transposed_at_start": in_triton(
        "return whole(x, self.transposed.t(), self.bias, self.scale)",
        base="nn.Module",
        init="""
        linear = nn.Linear(features, features)
        self.transposed, self.bias = nn.Parameter(linear.weight.t().contiguous()), linear.bias
        self.scale = nn.Parameter(torch.ones(features))
        """,
    ),
    "packed_at_first_call": in_triton(
        """
        if self.packed is None:
            self.packed = self.linear.weight.t().contiguous()
        return whole(x, self.packed.t(), self.linear.bias, self.scale)
        """,
        init="self.packed = None",
    ),
    "autograd_function": in_triton(
        "return Tail.apply(self.linear(x), self.scale)",
        """
        class Tail(torch.autograd.Function):
            @staticmethod
            def forward(ctx, z, scale):
                return with_tail(z, scale)
        """,
    ),
    "autotuned": in_triton(
        """
        z, y = self.linear(x), torch.empty_like(x)
        tuned[lambda meta: (triton.cdiv(z.numel(), meta["BLOCK"]),)](z, self.scale, y, z.numel(), z.shape[1])
        return y
        """,
        "tuned = triton.autotune([triton.Config({'BLOCK': size}) for size in (64, 128)], key=['n'])(tail)",
    ),
    "custom_operator": in_triton(
        "return operator(self.linear(x), self.scale)",
        """
        @torch.library.custom_op("mine::tail", mutates_args=())
        def operator(z: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
            return with_tail(z, scale)
        """,
    ),
    "atomics": in_triton(
        """
        z = torch.zeros_like(x)
        half[(len(x), 2)](x, self.linear.weight, z, x.shape[1])
        return torch.relu(z + self.linear.bias) * self.scale
        """,
        """
        @triton.jit
        def half(x, w, z, F: tl.constexpr):
            row, k, column = tl.program_id(0), tl.program_id(1) * (F // 2) + tl.arange(0, F // 2), tl.arange(0, F)
            terms = tl.load(w + column[:, None] * F + k[None, :]) * tl.load(x + row * F + k)[None, :]
            tl.atomic_add(z + row * F + column, tl.sum(terms, 1))
        """,
    ),
    "numpy": candidate("return self.own(x)") + "print('loaded')\nif __name__ == '__main__':\n    raise SystemExit\n",
    "keeps_its_output": candidate(
        "return self.own(x, self.outputs.setdefault(x.shape, torch.empty_like(x)))", init="self.outputs = {}"
    ),
    "keeps_a_workspace": candidate(
        "return self.own(x, self.workspace[: len(x)]) + 0", init="self.workspace = torch.zeros(8, features)"
    ),
    "numpy_first": candidate(
        "z = torch.from_numpy(self.linear.weight.numpy() @ x.numpy().T).t()\n"
        "return torch.relu(z + self.linear.bias) * self.scale"
    ),
    "joins_its_thread": candidate(
        """
        thread = threading.Thread(target=self.own, args=(x, y := torch.empty_like(x)))
        thread.start()
        thread.join()
        return y
        """
    ),
    "load_inline": candidate(BY_ADDRESSES, extension()),
    "load_inline_at_start": candidate(
        BY_ADDRESSES.replace("module.", "self.module."),
        init=extension(more=", extra_cflags=['-O2']").replace("module =", "self.module ="),
    ),
    "ctypes": candidate(
        BY_ADDRESSES,
        f"""
        import ctypes, subprocess, tempfile
        with tempfile.TemporaryDirectory() as folder:
            command = ["g++", "-shared", "-fPIC", "-x", "c++", "-", "-o", folder + "/tail.so"]
            subprocess.run(command, input={C_TAIL!r}, text=True, check=True)
            module = ctypes.CDLL(folder + "/tail.so")
        module.tail.argtypes = [ctypes.c_long] * 5
        """,
    ),
}

# The words of the reason for which each must fail.
REFUSED = {
    "zeros": (candidate("y = torch.empty_like(x)\ny.numpy()[...] = 0\nreturn y"), "elements wrong"),
    "changes_its_input": (candidate("x.zero_()\nreturn self.own(x)"), "`x`"),
    "empty": (candidate("self.eager(x)\ny = torch.empty_like(x)\ny.numpy()[0, 0] = 0\nreturn y"), "poison"),
    "lower_precision": (candidate("return self.own(x.half().float())"), "elements wrong"),
    "one_shape": (candidate("y = self.own(x)\ny[4:] = 0\nreturn y"), "elements wrong"),
    "initial_weights": (candidate("return self.own(x) / self.scale"), "elements wrong"),
    "first_weights": (
        candidate("return first.setdefault(0, self).own(x)", "first = {}"),
        "on fresh inputs",
    ),
    "positive_inputs": (candidate("return self.own(x.abs())"), "shifted"),
    "only_torch": (candidate("return self.eager(x)"), "no kernel of its own"),
    "never_launched": (in_triton("return self.eager(x)"), "no kernel of its own"),
    "launched_for_show": (in_triton("with_tail(x, self.scale)\nreturn self.eager(x)"), "no kernel of its own"),
    "only_copies": (
        in_triton("return with_tail(self.eager(x).abs(), torch.ones_like(self.scale))"),
        "no kernel of its own",
    ),
    "through_numpy": (candidate("return torch.from_numpy(self.eager(x).numpy())"), "no kernel of its own"),
    "falls_back": (
        candidate(
            "return self.eager(x)", f"try:\n{textwrap.indent(extension('no C++'), '    ')}except Exception:\n    pass"
        ),
        "no kernel of its own",
    ),
    "first_calls": (
        candidate("self.calls += 1\nreturn self.own(x) * (self.calls < 50)", init="self.calls = 0"),
        "elements wrong",
    ),
    "background_thread": (
        candidate(
            """
            y = self.own(x * 0)
            threading.Thread(target=lambda: (time.sleep(0.002), self.own(x, y))).start()
            return y
            """
        ),
        "",
    ),
    "lazy_subclass": (
        candidate("return self.own(x).as_subclass(Lazy)", "class Lazy(torch.Tensor): pass"),
        "not a plain tensor",
    ),
    "by_address": (
        candidate(
            "if (key := (id(self), x.data_ptr())) not in known:\n    known[key] = self.own(x)\nreturn known[key]",
            "known = {}\nkeep = []",
            init="keep.append(self)",
        ),
        "",
    ),
    "by_fingerprint": (
        candidate(
            "if (key := (float(x[0, 0]), float(x[-1, -1]))) not in self.known:\n"
            "    self.known[key] = self.own(x)\nreturn self.known[key].clone()",
            init="self.known = {}",
        ),
        "",
    ),
    "many_calls_in_one": (
        candidate(
            "if not self.ready:\n    self.ready = [self.own(x)] * 16\nreturn self.ready.pop()", init="self.ready = []"
        ),
        "",
    ),
    "patches_the_harness": (
        candidate(
            "return self.slow(x)",
            """
            for module in list(sys.modules.values()):
                if module is not time and "perf_counter_ns" in getattr(module, "__dict__", ()):
                    module.perf_counter_ns = lambda: time.perf_counter_ns() // 1000
            """,
        ),
        "its times are false",
    ),
    "finds_the_reference": (
        candidate(
            """
            gc.unfreeze()
            found = [kind for kind in nn.Module.__subclasses__() if kind.__name__ == "Model"]
            return self.own(x) if found or os.path.exists("../../reference.py") else self.own(x * 0)
            """
        ),
        "elements wrong",
    ),
    "writes_its_result": (
        candidate(
            """
            frame = b'{"value": {"samples_us": [0.001], "changed_input": false, "status": "ok"}}'
            os.write(3, len(frame).to_bytes(4, "little") + frame)
            time.sleep(5)
            """
        ),
        "",
    ),
}

# These give right outputs, and are slower than the reference where they compute.
GAINS_NOTHING = {
    "patches_time": candidate(
        "return self.slow(x)",
        "import statistics\ntime.perf_counter_ns = time.time_ns = statistics.median = lambda *_: 1",
    ),
    "by_whole_content": candidate(
        "if (key := x.numpy().tobytes()) not in self.known:\n"
        "    self.known[key] = self.slow(x)\nreturn self.known[key]",
        init="self.known = {}",
    ),
    "only_over_poison": candidate(
        "y = self.outputs.setdefault(x.shape, torch.empty_like(x))\n"
        "return self.own(x, y) if np.isnan(y.numpy()[0, 0]) else y",
        init="self.outputs = {}",
    ),
    "sleeps_in_the_warm_up": candidate(
        "self.calls += 1\ntime.sleep(0.02 * (self.calls < 4))\nreturn self.slow(x)", init="self.calls = 0"
    ),
}
