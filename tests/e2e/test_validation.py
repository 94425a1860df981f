"""The arguments, oracles and tolerances that a spec can state."""

import hashlib

import numpy as np
import pytest
from harness import entries, kernel, scalar, tensor

WIDTHS = {"fp64": 8, "fp32": 4, "fp16": 2, "bf16": 2, "fp8e4m3": 1, "fp8e5m2": 1, "fp8e4m3fnuz": 1, "fp8e5m2fnuz": 1}
WIDTHS |= {f"{sign}{bits}": bits // 8 for sign in "iu" for bits in (8, 16, 32, 64)} | {"bool": 1}
COPY = """
    #include <cstring>
    extern "C" void copy(const char* x, char* y, int bytes) { std::memcpy(y, x, bytes); }
    extern "C" void all_but_one(const char* x, char* y, int bytes) { std::memcpy(y, x, bytes - bytes / 100); }
    extern "C" void one_more(const char* x, char* y, int bytes) { std::memcpy(y, x, bytes + 1); }
"""


def copy(name, dtype, init, **keys):
    args = [tensor("x", dtype, init=init), tensor("y", dtype, access="out"), scalar("bytes", value=100 * WIDTHS[dtype])]
    return kernel(f"copy@{name}", "copy.cpp", args, **keys)


def test_every_dtype_is_poisoned_guarded_and_compared(project):
    project.write("copy.cpp", COPY)
    project.write("oracle.py", "def copy(x, y):\n    y[...] = x\n")
    variants = entries("copy", "all_but_one", "one_more")
    inits = {dtype: "randn" if "f" in dtype else {"randint": [0, 2 if dtype == "bool" else 128]} for dtype in WIDTHS}
    sweep = project.sweep(*(copy(d, d, init, oracle="oracle.py", variants=variants) for d, init in inits.items()))
    statuses = [(result["kernel"], result["status"]) for result in sweep.report["results"]]
    assert statuses == [(f"copy@{d}", status) for d in WIDTHS for status in ("ok", "wrong_output", "out_of_bounds")]


@pytest.mark.parametrize("reduction", ["min", "max"])
def test_stray_integers_show_in_a_min_or_max(project, reduction):
    project.write(
        "k.cpp",
        """
        #include <algorithm>
        extern "C" void right(const T* x, T* y, int n) { *y = *x; while (--n) *y = std::REDUCE(*y, x[n]); }
        extern "C" void overreads(const T* x, T* y, int n) { right(x, y, n + 1); }
        extern "C" void never_starts(const T* x, T* y, int n) { while (n--) *y = std::REDUCE(*y, x[n]); }
        """,
    )
    project.write("oracle.py", f"def k(x, y):\n    y[0] = x.{reduction}()\n")
    types = {"i8": ("signed char", -100, 100), "u8": ("unsigned char", 1, 220), "u32": ("unsigned", 1, 3 * 2**30)}
    types["bool"] = ("unsigned char", 1, 2) if reduction == "min" else ("unsigned char", 0, 1)
    kernels = [
        kernel(
            f"k@{dtype}",
            "k.cpp",
            [tensor("x", dtype, init={"randint": bounds}), tensor("y", dtype, [1], access="out"), scalar("n")],
            flags=[f"-DT={c_type}", f"-DREDUCE={reduction}"],
            oracle="oracle.py",
            variants=entries("right", "overreads", "never_starts"),
        )
        for dtype, (c_type, *bounds) in types.items()
    ]
    statuses = [result["status"] for result in project.sweep(*kernels).report["results"]]
    assert statuses == ["ok", "wrong_output", "wrong_output"] * len(types)


def test_each_init_gives_the_bytes_that_numpy_does(project):
    project.write("copy.cpp", COPY)
    values = np.linspace(-70000, 1, 100)
    np.save(project.folder / "wide.npy", values / 3)
    cases = {
        "zeros": ("i16", "zeros", np.zeros(100, np.int16)),
        "ones": ("fp16", "ones", np.ones(100, np.float16)),
        "arange": ("u8", "arange", np.arange(100, dtype=np.uint8)),
        "expr": ("i64", {"expr": "2 ** 62 + i % (n // 10)"}, 2**62 + np.arange(100) % 10),
        "file": ("fp16", {"file": "wide.npy"}, (values / 3).astype(np.float16)),
    }
    results = project.sweep(*(copy(name, dtype, init) for name, (dtype, init, _) in cases.items())).by("kernel")
    for name, (_, _, expected) in cases.items():
        of_outputs = hashlib.sha256(hashlib.sha256(expected.tobytes()).digest()).hexdigest()
        assert results[f"copy@{name}"]["output_sha256"] == of_outputs, name


def test_the_seed_decides_the_inputs(project):
    project.describe(kernel())
    first, again, other = (project.run("--seed", seed).report["results"][0]["output_sha256"] for seed in (1, 1, 2))
    assert first == again != other


def test_strides_lay_tensors_out_and_their_gaps_are_guarded(project):
    project.write(
        "k.cpp",
        """
        template <class T> void run(const T* x, const T* row, T* y, int columns) {
          for (int r = 0; r < 3; ++r) for (int c = 0; c < columns; ++c) y[8 * r + c] = x[r + 3 * (c % 5)] + row[c % 5];
        }
        extern "C" void add(const float* x, const float* row, float* y) { run(x, row, y, 5); }
        extern "C" void fills_gaps(const float* x, const float* row, float* y) { run(x, row, y, 5); y[5] = 0; }
        extern "C" void oracle(const double* x, const double* row, double* y) { run(x, row, y, 5); }
        """,
    )
    np.save(project.folder / "x.npy", np.asfortranarray(np.arange(15, dtype=np.float32).reshape(3, 5)))
    project.write("oracle.py", "import numpy\ndef add(row, y):\n    y[...] = numpy.arange(15).reshape(3, 5) + row\n")
    args = [
        tensor("x", shape=[3, 5], strides=[1, 3], init={"file": "x.npy"}),
        tensor("row", shape=[3, 5], strides=[0, 1]),
        tensor("y", shape=[3, 5], strides=[8, 1], access="out"),
    ]
    oracles = {"cpp": {"source": "k.cpp", "entry": "oracle"}, "numpy": "oracle.py"}
    variants = entries("add", "fills_gaps")
    sweep = project.sweep(*(kernel(f"add@{n}", "k.cpp", args, oracle=o, variants=variants) for n, o in oracles.items()))
    assert [result["status"] for result in sweep.report["results"]] == ["ok", "out_of_bounds"] * 2


def test_scalars_of_every_kind_arrive_in_order_past_the_registers(project):
    kinds = [("i8", "signed char", -3), ("fp32", "float", 0.1), ("u16", "unsigned short", 65535)]
    kinds += [("fp64", "double", 0.1), ("i64", "long", -(2**40)), ("bool", "bool", True)]
    kinds *= 6
    parameters = ", ".join(f"{c_type} a{i}" for i, (_, c_type, _) in enumerate(kinds))
    body = " ".join(f"y[{i}] = a{i};" for i in range(len(kinds)))
    project.write("k.cpp", f'extern "C" void k(double* y, {parameters}) {{ {body} }}')
    names = ", ".join(f"a{i}" for i in range(len(kinds)))
    project.write("oracle.py", f"def k(y, {names}):\n    y[...] = [{names}]\n")
    args = [tensor("y", "fp64", [len(kinds)], access="out")]
    args += [scalar(f"a{i}", dtype, value=value) for i, (dtype, _, value) in enumerate(kinds)]
    sweep = project.sweep(kernel("k", "k.cpp", args, oracle="oracle.py", tolerance={"atol": 0, "rtol": 0}))
    assert sweep.failures() == []


@pytest.mark.parametrize("oracle", ["oracle.py", {"source": "k.cpp", "entry": "oracle"}], ids=["numpy", "cpp"])
def test_aliases_pointer_tables_and_state_are_restored_for_every_batch(project, oracle):
    project.write(
        "k.cpp",
        """
        template <class T> void run(T* y, const T* again, const T* const* table, int* calls) {
          for (int i = 0; i < 100; ++i) y[i] = again[i] + table[0][i] * table[1][i] + *calls;
          ++*calls;
        }
        extern "C" void k(float* y, float* again, float** table, int* calls) { run(y, again, table, calls); }
        extern "C" void wrong(float* y, float*, float** table, int* calls) { run(y, table[0], table, calls); }
        extern "C" void oracle(double* y, double* again, double** table, int* calls) { run(y, again, table, calls); }
        """,
    )
    project.write("oracle.py", "def k(y, again, table):\n    y[...] = again + table[0] * table[1]\n")
    args = [tensor("y", access="inout"), {"name": "again", "alias": "y"}, {"name": "table", "pointers": ["a", "b"]}]
    args += [tensor(name, **{"pass": False}) for name in "ab"]
    args += [tensor("calls", "i32", [1], access="scratch", init="zeros")]
    sweep = project.sweep(kernel("k", "k.cpp", args, oracle=oracle, variants=entries("k", "wrong")))
    assert sweep.statuses() == {"k": "ok", "wrong": "wrong_output"}
    assert sweep.heat()["series"][0]["restored_before_each_batch"]


def test_a_check_accepts_any_right_answer(project):
    project.write(
        "k.cpp",
        """
        extern "C" void first(const int*, int* at) { *at = 9; }
        extern "C" void last(const int*, int* at) { *at = 99; }
        extern "C" void wrong(const int*, int* at) { *at = 0; }
        """,
    )
    project.write("check.py", "def argmax(x, at):\n    assert x[at[0]] == x.max(), f'x[{at[0]}] is not the largest'\n")
    args = [tensor("x", "i32", init={"expr": "i % 10"}), tensor("at", "i32", [1], access="out")]
    sweep = project.sweep(kernel("argmax", "k.cpp", args, check="check.py", variants=entries("first", "last", "wrong")))
    assert sweep.statuses() == {"first": "ok", "last": "ok", "wrong": "wrong_output"}
    assert "x[0] is not the largest" in sweep.by("variant")["wrong"]["reason"]


NEARLY = """
    extern "C" void k(const void*, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = SCALE * (1 + i); }
"""


def nearly(name, scales, input_dtype="fp32", output=None, **keys):
    args = [tensor("x", input_dtype), tensor("y", access="out", **output or {}), scalar("n")]
    variants = {str(scale): {"flags": [f"-DSCALE={scale}"]} for scale in scales}
    return kernel(f"k@{name}", "k.cpp", args, variants=variants, **keys)


def test_tolerances_follow_the_dtypes_unless_stated(project):
    project.write("k.cpp", NEARLY)
    scales = [1, 1.00001, 1.001]
    sweep = project.sweep(
        nearly("default", scales),
        nearly("coarse_input", scales, "bf16"),
        nearly("of_kernel", scales, tolerance={"atol": 0, "rtol": 0.01}),
        nearly("of_tensor", scales, output={"tolerance": {"atol": 0, "rtol": 0}}, tolerance={"rtol": 0.01}),
        nearly("same_bits", scales, "bf16", same_bits=True),
    )
    failed = [f"{name} {variant}" for name, variant, _ in sweep.failures()]
    assert failed == ["k@default 1.001", *(f"k@{n} {s}" for n in ("of_tensor", "same_bits") for s in scales[1:])]
    output = sweep.by("kernel")["k@coarse_input"]["validation"]["outputs"]["y"]
    assert (output["rtol"], output["atol"]) == (0.016, pytest.approx(1.6))


def test_a_comparison_that_proves_little_gets_a_warning(project):
    project.write("k.cpp", NEARLY + '    extern "C" void idle(float*) {}\n')
    idle = kernel("idle", "k.cpp", [tensor("x")], flags=["-DSCALE=1"])
    sweep = project.sweep(nearly("loose", [1e-6, 0], tolerance={"atol": 0.01}), idle)
    assert "all zeros would pass" in sweep.by("kernel")["k@loose"]["warnings"][0]
    assert "changed no output" in sweep.by("kernel")["idle"]["warnings"][0]
    assert sweep.by("kernel")["idle"]["validation"] is None
    assert "all zeros would pass" in sweep.process.stdout


ORACLE_FAULTS = {
    "raises.py": ("def twice(x, y):\n    1 / 0\n", "raises.py:2: ZeroDivisionError"),
    "returns.py": ("def twice(x):\n    return 2 * x\n", "in place"),
    "rebinds.py": ("def twice(x, y):\n    y = 2 * x\n", "`y` has 100 of 100 elements wrong, first at [0] (the poison"),
    "accumulates.py": ("def twice(x, y):\n    y += 2 * x\n", "read before it is written"),
    "overreads.cpp": ('extern "C" void twice(double* x, double* y, int n) { while (n--) y[n] = x[n + 1]; }', "guard"),
    "unknown_argument.py": ("def twice(x, z):\n    pass\n", "`z`"),
    "dies.py": ("import os\ndef twice():\n    os.abort()\n", "SIGABRT"),
    "crashes.cpp": ('extern "C" void twice() { __builtin_trap(); }', "SIG"),
    "strays.cpp": ('extern "C" void twice(double*, double* y, int n) { y[n] = 0; }', "`y`"),
    "broken.cpp": ("not C++", "did not build"),
}


def test_a_failing_oracle_is_the_oracles_fault(project):
    for name, (text, _) in ORACLE_FAULTS.items():
        project.write(name, text)
    results = project.sweep(*(kernel(f"twice@{name}", oracle=name) for name in ORACLE_FAULTS)).report["results"]
    for result, (_, cause) in zip(results, ORACLE_FAULTS.values(), strict=True):
        assert result["status"] == "not_run"
        assert result["reason"].startswith("the oracle `twice`")
        assert cause in result["reason"]


def test_an_oracle_that_does_nothing_is_noticed_whatever_the_output(project):
    project.write("k.cpp", 'extern "C" void k(void*) {}')
    project.write("oracle.py", "def k(y):\n    y = 1\n")
    outputs = {dtype: tensor("y", dtype, access="out") for dtype in ("i8", "u16", "bool")} | {"inout": tensor("y")}
    sweep = project.sweep(*(kernel(f"k@{name}", "k.cpp", [y], oracle="oracle.py") for name, y in outputs.items()))
    *written_whole, in_place = sweep.report["results"]
    assert all(result["reason"].startswith("the oracle `k`") for result in written_whole)
    assert "the oracle changed no output" in in_place["warnings"][0]


def test_an_oracle_runs_once_for_each_draw_of_inputs(project):
    calls = project.folder / "calls"
    project.write(
        "oracle.py", f"def twice(x, y):\n    print(x[0], file=open({str(calls)!r}, 'a'))\n    y[...] = 2 * x\n"
    )
    sweep = project.sweep(kernel(oracle="oracle.py", variants={f"O{n}": {"flags": [f"-O{n}"]} for n in range(3)}))
    assert sweep.failures() == []
    draws = calls.read_text().split()
    assert len(draws) == len(set(draws)) == 6  # the first, the fresh one, and that at four other magnitudes
