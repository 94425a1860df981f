"""Inputs that are too large to compare after every call, and strides that span more than their elements need."""

import pytest
from harness import constexpr, entries, kernel, scalar, tensor

# Each reads 64 of the weights.
PICKS = """
    #ifdef __OPENCL_VERSION__
    #define KERNEL(name) kernel void name(global float* w, global float* y, int n)
    #else
    #define KERNEL(name) extern "C" void name(float* w, float* y, int n)
    #endif
    #define PICK for (int i = 0; i < 64; ++i) y[i] = 2 * w[i * (n / 64)];
    KERNEL(right) { PICK }
    KERNEL(rewrites) { PICK float same = w[n / 2 + 1]; w[n / 2 + 1] = 0; w[n / 2 + 1] = same; w[1] = w[1] * (n > 0); }
    KERNEL(changes) { PICK w[n / 64] += 1; }
    KERNEL(middle) { PICK w[n / 2] += 1; }
    KERNEL(flips) { PICK w[n - 1] = -w[n - 1]; }
    KERNEL(overruns) { PICK w[n] = 0; }
    KERNEL(underruns) { PICK w[-1] = 0; }
"""


# PoCL's buffer of 16 MiB is restored by dropping pages.
@pytest.mark.parametrize(("target", "source", "n"), [("cpu", "k.cpp", 1 << 19), ("opencl", "k.cl", 1 << 22)])
def test_writes_to_a_large_input_are_blamed_on_their_variant(project, target, source, n):
    project.write(source, PICKS)
    # It may write to its own copy of the weights.
    project.write("oracle.py", "def pick(w, y, n):\n    w *= 2\n    y[...] = w[:: n // 64]\n")
    expected = {"right": "ok"} | dict.fromkeys(("changes", "middle", "flips"), "input_modified")
    expected |= {"rewrites": "ok", "overruns": "out_of_bounds", "underruns": "out_of_bounds"}
    args = [tensor("w"), tensor("y", shape=[64], access="out"), scalar("n")]
    spec = kernel("pick", source, args, oracle="oracle.py", variants=entries(*expected))
    spec["launch"] |= {"grid": [1], "block": [1]}
    sweep = project.sweep(spec, targets=[target], params={"n": n}, timing={"rounds": 4})
    assert (sweep.statuses(), sweep.warning_kinds()) == (expected, {})
    assert (
        f"it changed 1 of {n} elements of the input `w`, first at [{n // 64}]"
        in sweep.by("variant")["changes"]["reason"]
    )


def test_a_process_that_was_forked_while_loading_cannot_change_a_large_input(project):
    source = """
        #include <unistd.h>
        static int there[2], back[2];
        static int forked = [] {
          if (pipe(there) || pipe(back) || fork()) return 0;
          for (float* w; read(there[0], &w, sizeof w) > 0; write(back[1], "", 1)) w[0] += 1;
          _exit(0);
        }();
        extern "C" void pick(float* w, float* y, int n) {
          for (int i = 0; i < 64; ++i) y[i] = 2 * w[i * (n / 64)];
          char done;
          write(there[1], &w, sizeof w);
          read(back[0], &done, 1);
        }
    """
    project.write("k.cpp", source)
    args = [tensor("w"), tensor("y", shape=[64], access="out"), scalar("n")]
    project.write("oracle.py", "def pick(w, y, n):\n    y[...] = 2 * w[:: n // 64]\n")
    sweep = project.sweep(kernel("pick", "k.cpp", args, oracle="oracle.py"), params={"n": 1 << 19}, until="validate")
    assert list(sweep.statuses().values()) == ["ok"]


LARGE_OUTPUTS = """
    #ifdef __OPENCL_VERSION__
    #define KERNEL(name) kernel void name(global float* x, global float* y, global float* sum, int n)
    #else
    #define KERNEL(name) extern "C" void name(float* x, float* y, float* sum, int n)
    #endif
    #define ADD(end) for (int i = 0; i < n; ++i) { sum[i] += x[i]; if (i < end) y[i] = 2 * x[i]; }
    KERNEL(right) { ADD(n) }
    KERNEL(leaves_one) { ADD(n - 1) }
    KERNEL(overruns) { ADD(n) y[n] = 0; }
    KERNEL(underruns) { ADD(n) sum[-1] = 0; }
    KERNEL(changes) { ADD(n) x[n - 1] = 7; }
    KERNEL(right_too) { for (int i = n; i--;) { sum[i] += x[i]; y[i] = x[i] + x[i]; } }
"""
ORACLES = {
    "oracle.py": "def add(x, y, sum):\n    y[...] = 2 * x\n    sum += x\n    x[...] = 0\n",
    "oracle.cpp": """
        extern "C" void add(double* x, double* y, double* sum, int n) {
          for (int i = 0; i < n; ++i) y[i] = 2 * x[i], sum[i] += x[i], x[i] = 0;
        }
    """,
}


@pytest.mark.parametrize(
    ("target", "source", "oracle", "n"),
    [
        ("cpu", "k.cpp", "oracle.py", 1_100_001),
        ("cpu", "k.cpp", "oracle.cpp", 100_001),
        ("opencl", "k.cl", "oracle.py", 100_001),
    ],
)
def test_faults_around_large_outputs_are_blamed_on_their_variant(project, target, source, oracle, n):
    project.write(source, LARGE_OUTPUTS)
    project.write(oracle, ORACLES[oracle])
    expected = {"right": "ok", "leaves_one": "wrong_output", "overruns": "out_of_bounds"}
    expected |= {"underruns": "out_of_bounds", "changes": "input_modified", "right_too": "ok"}
    args = [tensor("x"), tensor("y", access="out"), tensor("sum", access="inout"), scalar("n")]
    spec = kernel("add", source, args, oracle=oracle, variants=entries(*expected))
    spec["launch"] |= {"grid": [1], "block": [1]}
    sweep = project.sweep(spec, targets=[target], params={"n": n}, timing={"rounds": 2})
    assert (sweep.statuses(), sweep.warning_kinds()) == (expected, {})
    assert f"first and worst at [{n - 1}]: got nan (the poison" in sweep.by("variant")["leaves_one"]["reason"]
    assert "no fingerprint kernel" not in str(sweep.report["environments"])


def test_a_kernel_that_remembers_a_large_output_is_found(project):
    source = """
        #include <vector>
        extern "C" void twice(const float* x, float* y, int n) {
          static std::vector<float> seen;
          if (seen.empty() || seen[0] != x[0]) seen.assign(x, x + n);
          for (int i = 0; i < n; ++i) y[i] = 2 * seen[i];
        }
    """
    project.write("twice.cpp", source)
    [result] = project.sweep(kernel(), params={"n": 3 << 20}, until="validate").report["results"]
    assert (result["status"], "depends on its earlier calls" in result["reason"]) == ("wrong_output", True)


def test_cases_that_share_a_large_input_read_it_from_one_file_unless_that_is_damaged(project):
    def hashes(first):
        scenarios = {f"s{i}": {"step": i} for i in range(first, first + 3)}
        project.describe(kernel("right", "k.cpp", args), params={"n": 1 << 23}, scenarios=scenarios, until="validate")
        sweep = project.run("--jobs=1")
        assert sweep.failures() == []
        return {result["output_sha256"] for result in sweep.report["results"]}

    def files():
        return {path: path.stat().st_ino for path in project.folder.rglob("memos/*") if path.stat().st_size > 1 << 25}

    project.write("k.cpp", PICKS.replace("int n)", "int n, int step)"))
    args = [tensor("w"), tensor("y", shape=[64], access="out"), scalar("n"), scalar("step")]
    right = hashes(0)
    written = files()
    assert (len(right), len(written)) == (1, 2)  # one file for each draw
    assert (hashes(3), files()) == (right, written)
    for path in written:
        with path.open("r+b") as file:
            file.write(b"oops")
    assert hashes(6) == right


# The hashes that commit 16d8439 gives, which drew each tensor on one core.
DRAWN = {
    "c1b6db860e75f519": ("fp32", "randn"),
    "628f93097eb8b4a2": ("bf16", "randn"),
    "ce5a2614026fcf91": ("fp16", "rand"),
    "22c92993fc8691f1": ("i32", {"randint": [-5, 1000]}),
}


def test_inputs_that_all_cores_draw_are_the_released_bytes(project):
    project.write("k.cpp", 'extern "C" void keep() {}')
    project.write("oracle.py", "def keep():\n    pass\n")
    args = [tensor(f"t{i}", dtype, access="inout", init=init) for i, (dtype, init) in enumerate(DRAWN.values())]
    sweep = project.sweep(kernel("keep", "k.cpp", args, oracle="oracle.py"), params={"n": 2_500_001}, until="validate")
    outputs = sweep.report["results"][0]["validation"]["outputs"]
    assert [output["sha256"][:16] for output in outputs.values()] == list(DRAWN)


STRIDED = {
    "cpu": (
        "k.cpp",
        """
        extern "C" void rows(const float* x, float* y, long stride) {
          for (long row = 0; row < 3; ++row)
            for (long i = row * stride; i < row * stride + 64; ++i)
              y[i + WRITES * (row == 1)] = x[i + READS * (row == 1)];
        }
        extern "C" void oracle(const double* x, double* y, long stride) {
          for (long row = 0; row < 3; ++row)
            for (int i = 0; i < 64; ++i) y[row * stride + i] = x[row * stride + i];
        }
        """,
    ),
    "interpreter": (
        "k.py",
        """
        import triton
        import triton.language as tl

        @triton.jit
        def rows(x, y, stride, READS: tl.constexpr, WRITES: tl.constexpr):
            for row in tl.static_range(3):
                at = row * stride + tl.arange(0, 64)
                tl.store(y + at + (row == 1) * WRITES, tl.load(x + at + (row == 1) * READS))
        """,
    ),
}


@pytest.mark.parametrize(("target", "access"), [("cpu", "out"), ("cpu", "inout"), ("interpreter", "inout")])
def test_wide_strides_take_no_memory_and_their_gaps_are_still_guarded(project, target, access):
    project.write(*STRIDED[target])
    project.write("oracle.py", "def rows(x, y):\n    y[...] = x\n")
    layout = {"shape": [3, 64], "strides": ["stride", 1]}
    args = [tensor("x", **layout), tensor("y", access=access, **layout), scalar("stride", "i64")]
    strays = {"right": {}, "reads_near": {"READS": 1}, "reads_far": {"READS": 1 << 20}}
    strays |= {"writes_near": {"WRITES": 1}, "writes_far": {"WRITES": 1 << 20}}
    spec = kernel("rows", STRIDED[target][0], [*args, constexpr("READS"), constexpr("WRITES")])
    spec["variants"] = {name: {"params": params} for name, params in strays.items()}
    spec["oracle"] = {"source": "k.cpp", "entry": "oracle"} if target == "cpu" else "oracle.py"
    project.describe(spec, targets=[target], params={"stride": 1 << 29, "READS": 0, "WRITES": 0}, timing={"rounds": 2})
    sweep = project.run("--memory-limit=2GiB")
    assert sweep.statuses() == dict.fromkeys(strays, "out_of_bounds") | {"right": "ok", "reads_near": "wrong_output"}
    assert all("between the strided elements" in r for _, name, r in sweep.failures() if name != "reads_near")


def test_a_tensor_with_wide_strides_is_restored_and_guarded_for_cpp_and_for_python(project):
    project.write(
        "k.cpp",
        """
        extern "C" void add(float* y, long stride) {
          for (long row = 0; row < 3; ++row)
            for (int i = 0; i < 64; ++i) y[row * stride + i] += 1;
        }
        """,
    )
    project.write(
        "k.py",
        """
        def add(y):
            y.copy_(y.slice_scatter(y + 1))  # which copies the whole storage

        def strays(y):
            y.as_strided([2], [1 << 19])[1] = 0
            y.add_(1)
        """,
    )
    project.write("oracle.py", "def add(y):\n    y += 1\n")
    args = [tensor("y", access="inout", shape=[3, 64], strides=["stride", 1]), scalar("stride", "i64")]
    in_python = {name: {"source": "k.py", "language": "python", "entry": name} for name in ("add", "strays")}
    spec = kernel("add", "k.cpp", args, oracle="oracle.py", variants={"cpp": {}} | in_python)
    assert project.sweep(spec, params={"stride": 1 << 20}, timing={"rounds": 2}).statuses() == {
        "cpp": "ok",
        "add": "ok",
        "strays": "crashed",
    }


def test_an_index_that_overflows_far_from_its_tensor_gets_a_hint(project):
    project.write(
        "k.cpp",
        """
        extern "C" void add(float* y, long stride) {
          for (long row = 0; row < 9; ++row) y[(INDEX)(row * stride)] += 1;
        }
        """,
    )
    args = [tensor("y", access="inout", shape=[9], strides=["stride"]), scalar("stride", "i64")]
    variants = {index: {"flags": [f"-DINDEX={index}"]} for index in ("long", "int")}
    sweep = project.sweep(kernel("add", "k.cpp", args, variants=variants), params={"stride": (1 << 31) + 64})
    [(_, name, reason)] = sweep.failures()
    assert name == "int" and "`y` spans 17179869697 elements, so a 32-bit index may have overflowed" in reason


def test_other_magnitudes_reach_a_kernel_that_reads_only_the_end_of_a_large_input(project):
    project.write(
        "k.cpp",
        """
        #include <cmath>
        extern "C" void softmax(const float* w, float* y, int n) {
          float sum = 0;
          for (int i = 0; i < 64; ++i) sum += y[i] = std::exp(w[n - 64 + i]);
          for (int i = 0; i < 64; ++i) y[i] /= sum;
        }
        """,
    )
    project.write(
        "oracle.py",
        "import numpy\n\ndef softmax(w, y):\n    e = numpy.exp(w[-64:] - w[-64:].max())\n    y[...] = e / e.sum()\n",
    )
    args = [tensor("w"), tensor("y", shape=[64], access="out"), scalar("n")]
    spec = kernel("softmax", "k.cpp", args, oracle="oracle.py")
    sweep = project.sweep(spec, params={"n": 17 << 20}, until="validate", strict=True)
    assert "with `w` shifted by +128, `y` has 64 of 64 elements wrong" in sweep.failures()[0][2]
