"""What passes the tolerance and is still suspect, and what fails it and may still be right."""

import re
from xml.etree import ElementTree

import pytest
from harness import KERNELS, constexpr, device_kernel, entries, kernel, scalar, tensor

XY = "(const float* x, float* y, int n)"
ROWS = f"""
    #include <algorithm>
    #include <cmath>
    #include <cstdlib>
    static void softmax{XY[:-1]}, float top) {{
      float sum = 0;
      for (int i = 0; i < n; ++i) sum += y[i] = std::exp(x[i] - top);
      for (int i = 0; i < n; ++i) y[i] /= sum;
    }}
    extern "C" {{
    void stable{XY} {{ softmax(x, y, n, *std::max_element(x, x + n)); }}
    void no_max{XY} {{ softmax(x, y, n, 0); }}
    void max_from_zero{XY} {{ softmax(x, y, n, std::max(0.0F, *std::max_element(x, x + n))); }}
    void aborts_on_large{XY} {{ if (*std::max_element(x, x + n) > 500) std::abort(); stable(x, y, n); }}
    void gives_up_on_tiny{XY} {{ stable(x, y, n); if (*std::max_element(x, x + n) < 0.01 && x[0] > -1) y[0] = 1; }}
    }}
"""
SOFTMAX = """
    import numpy as np
    def oracle(x, y):
        y[...] = np.exp(x - x.max()) / np.exp(x - x.max()).sum()
    def check(y):
        assert abs(y.sum() - 1) < 1e-3
"""
NARROW = {
    "no_max": "`x` shifted by +128",
    "max_from_zero": "`x` shifted by -128",
    "aborts_on_large": "`x` scaled by 2^10",
    "gives_up_on_tiny": "`x` scaled by 2^-10",
}


@pytest.mark.parametrize("reference", ["oracle", "check", "baseline"])
def test_a_failure_at_other_magnitudes_is_a_warning_that_names_the_inputs(project, reference):
    project.write("k.cpp", ROWS)
    project.write("reference.py", SOFTMAX)
    keys = {} if reference == "baseline" else {reference: {"source": "reference.py", "entry": reference}}
    narrow = {name: inputs for name, inputs in NARROW.items() if reference != "check" or "tiny" not in name}
    sweep = project.sweep(kernel("k", "k.cpp", variants=entries("stable", *narrow), **keys), until="validate")
    assert sweep.failures() == []
    assert sweep.warning_kinds() == {name: ["other_magnitudes"] for name in narrow}
    for name, inputs in narrow.items():
        assert inputs in sweep.by("variant")[name]["warnings"][0]
    assert project.run("--strict").statuses() == {"stable": "ok"} | dict.fromkeys(narrow, "wrong_output")


def test_inputs_outside_the_references_own_domain_are_no_cause_for_a_warning(project):
    functions = {"exp": "exp(x)", "log": "log(x)", "sigmoid": "1 / (1 + exp(-x))", "sin": "sin(x)", "picky": "x"}
    project.write(
        "k.cpp",
        "#include <math.h>\n"
        + "".join(
            f'extern "C" void k_{name}(const float* in, float* y, int n) {{'
            f" for (int i = 0; i < n; ++i) {{ float x = in[i]; y[i] = {formula}; }} }}\n"
            for name, formula in functions.items()
        ),
    )
    oracles = "".join(f"def k_{name}(x, y):\n    y[...] = {formula}\n" for name, formula in functions.items())
    project.write("oracle.py", f"from numpy import exp, log, sin\n{oracles}    assert 0.1 < x.max() < 10\n")
    args = [tensor("x", init="rand"), tensor("y", access="out"), scalar("n")]
    kernels = [kernel(f"k_{name}", "k.cpp", args, oracle="oracle.py") for name in functions]
    sweep = project.sweep(*kernels, until="validate", strict=True)
    assert (sweep.failures(), sweep.warning_kinds("kernel")) == ([], {})


def test_near_ties_after_a_shift_are_no_cause_for_a_warning(project):
    body = "float sum = 0; for (int i = 0; i < n; ++i) sum += x[i]; for (int i = 0; i < n; ++i)"
    project.write("k.cpp", f'extern "C" void k{XY} {{ {body} y[i] = x[i] > sum / n ? x[i] : 0; }}')
    project.write("oracle.py", "def k(x, y):\n    y[...] = x * (x > x.mean())\n")
    scenarios = {f"n{n}": {"n": n} for n in range(20_000, 20_006)}
    sweep = project.sweep(kernel("k", "k.cpp", oracle="oracle.py"), scenarios=scenarios, until="validate")
    assert sweep.complaints() == []


def test_every_export_has_the_warnings(project):
    project.write("k.cpp", ROWS)
    project.sweep(kernel("k", "k.cpp", variants=entries("stable", "no_max")))
    for kind in ("text", "markdown", "csv", "junit", "gbench"):
        assert "shifted by +128" in project.ksweep("report", "out", "--format", kind).stdout, kind


DOT = """
    #include <bit>
    #include <cstdint>
    static float value(float v) { return v; }
    static float value(std::uint16_t v) { return std::bit_cast<float>(std::uint32_t{v} << 16); }
    extern "C" void dot(const T* a, const T* b, float* c, int rows, int n) {
      for (long r = 0; r < rows; ++r) {
        float sum = 0;
        for (long k = 0, i = BACK ? n - 1 : 0; k < n - SKIP; ++k, i += BACK ? -1 : 1)
          sum += value(a[r * n + i]) * value(b[i]);
        c[r] = sum;
      }
    }
"""


def dot(project, dtype="fp32", a="randn", b="randn", **keys):
    project.write("k.cpp", DOT)
    project.write("oracle.py", "def dot(a, b, c):\n    c[...] = a @ b\n")
    args = [
        tensor("a", dtype, ["rows", "n"], init=a),
        tensor("b", dtype, init=b),
        tensor("c", shape=["rows"], access="out"),
    ]
    args += [scalar("rows"), scalar("n"), constexpr("SKIP"), constexpr("BACK"), constexpr("T", expr=dtype)]
    return kernel("dot", "k.cpp", args, oracle="oracle.py", params={"SKIP": 0, "BACK": 0}) | keys


ORDERS = {"forward": {}, "backward": {"params": {"BACK": 1}}}


@pytest.mark.parametrize("rows", [1, 256])
def test_an_error_far_above_the_baselines_is_a_warning(project, rows):
    variants = ORDERS | {"drops_one": {"params": {"SKIP": 1}}}
    spec = dot(project, "bf16", "rand", "rand", variants=variants)
    sweep = project.sweep(spec, params={"rows": rows, "n": 512}, until="validate")
    assert sweep.warning_kinds() == {"drops_one": ["large_error"]}
    assert "RMS error" in sweep.by("variant")["drops_one"]["warnings"][0]
    assert project.run("--strict").statuses()["drops_one"] == "wrong_output"


@pytest.mark.parametrize("has_oracle", [True, False])
def test_a_sum_that_happens_to_cancel_is_right(project, has_oracle):
    spec = dot(project, variants=ORDERS | {"drops_one": {"params": {"SKIP": 1}}})
    project.describe({k: v for k, v in spec.items() if has_oracle or k != "oracle"}, params={"rows": 1, "n": 4141})
    sweep = project.run("--seed", 6, "--until", "validate")
    assert sweep.statuses() == {"forward": "ok", "backward": "ok", "drops_one": "wrong_output"}
    assert sweep.warning_kinds() == {}
    assert "tolerance that passes" not in sweep.by("variant")["drops_one"]["reason"]


@pytest.mark.parametrize(
    ("cause", "inits", "n"),
    [
        (
            "ill-conditioned",
            [{"expr": "1000 + sin(i * 12.9898)"}, {"expr": "(1 - 2 * (i % 2)) * (2 + sin(i // 2))"}],
            1024,
        ),
        ("long sum drifts", ["rand", "rand"], 4_000_000),
    ],
)
def test_an_error_that_rounding_explains_comes_with_the_smallest_tolerance_that_passes(project, cause, inits, n):
    def status_with(**keys):
        sweep = project.sweep(dot(project, "fp32", *inits, **keys), params={"rows": 2, "n": n}, until="validate")
        return sweep.report["results"][0]

    reason = status_with()["reason"]
    assert cause in reason
    atol, rtol = map(float, re.search(r"tolerance: {atol: (.+), rtol: (.+)}", reason).groups())
    assert status_with(tolerance={"atol": atol, "rtol": rtol})["ok"]
    assert not status_with(tolerance={"atol": 0.8 * atol, "rtol": rtol})["ok"]


def test_a_stated_tolerance_that_a_constant_passes_is_a_warning_even_under_strict(project):
    args = [tensor("x", init={"expr": "1 + i / n / 10"}), tensor("y", access="out"), scalar("n")]
    oracle = {"source": str(KERNELS / "device_faults.py"), "entry": "twice"}
    tolerances = {"atol": {"atol": 0.2}, "rtol": {"rtol": 0.05}, "tight": {"atol": 0.01}}
    kernels = [kernel(f"twice@{name}", args=args, oracle=oracle, tolerance=t) for name, t in tolerances.items()]
    sweep = project.sweep(*kernels, until="validate", strict=True)
    assert sweep.failures() == []
    assert sweep.warning_kinds("kernel") == {"twice@atol": ["constant_passes"], "twice@rtol": ["constant_passes"]}


def test_a_changed_floating_point_mode_is_a_warning(project):
    project.write(
        "k.cpp",
        f"""
        #include <cfenv>
        #include <xmmintrin.h>
        #include "twice.cpp"
        static void flush() {{ _mm_setcsr(_mm_getcsr() | 0x8000); }}
        #ifdef AT_LOAD
        static const bool flushed = (flush(), true);
        #endif
        extern "C" void flushes{XY} {{ flush(); twice(x, y, n); }}
        extern "C" void rounds_up{XY} {{ twice(x, y, n); std::fesetround(FE_UPWARD); }}
        extern "C" void restores{XY} {{ const int mode = _mm_getcsr(); flushes(x, y, n); _mm_setcsr(mode); }}
        """,
    )
    variants = entries("twice", "restores", "flushes", "rounds_up") | {"at_load": {"flags": ["-DAT_LOAD"]}}
    sweep = project.sweep(kernel(source="k.cpp", variants=variants), until="validate")
    assert sweep.warning_kinds() == {name: ["float_mode"] for name in ("flushes", "rounds_up", "at_load")}
    assert [name for _, name, _ in project.run("--strict").failures()] == ["flushes", "rounds_up", "at_load"]


def test_openmp_kernels_are_validated_on_several_threads(project):
    project.write(
        "k.cpp",
        f"""
        #include <omp.h>
        extern "C" void twice{XY} {{
          #pragma omp parallel for
          for (int i = 0; i < n; ++i) y[i] = 2 * x[i];
        }}
        extern "C" void shares_a_buffer{XY} {{
          static volatile float stage[64];
          #pragma omp parallel for
          for (int b = 0; b < n; b += 64) {{
            for (int i = 0; i < 64; ++i) stage[i] = 2 * x[b + i];
            for (int i = 0; i < 64; ++i) y[b + i] = stage[i];
          }}
        }}
        extern "C" void drops_the_remainder{XY} {{
          #pragma omp parallel
          for (int share = n / omp_get_num_threads(), at = share * omp_get_thread_num(), i = at; i < at + share; ++i)
            y[i] = 2 * x[i];
        }}
        """,
    )
    variants = entries("twice", "shares_a_buffer", "drops_the_remainder")
    sweep = project.sweep(
        kernel(source="k.cpp", flags=["-fopenmp"], variants=variants), params={"n": 2**20}, until="validate"
    )
    assert list(sweep.statuses().values()) == ["ok", "wrong_output", "wrong_output"]
    assert "OpenMP threads" in sweep.by("variant")["drops_the_remainder"]["reason"]
    assert sweep.warning_kinds() == {}


def test_an_offset_moves_a_tensor_and_its_guards(project):
    project.write(
        "k.cpp",
        f"""
        #include <cstdint>
        #include "twice.cpp"
        extern "C" void knows{XY} {{ if (std::uintptr_t(y) % 64 == 4 && std::uintptr_t(x) % 64 == 12) twice(x, y, n); }}
        extern "C" void rounds_down{XY} {{ twice(x, y, n); y[-1] = 0; }}
        """,
    )
    args = [tensor("x", offset="n // 33"), tensor("y", access="out", offset=1), scalar("n")]
    on_device = device_kernel("opencl", args=args, variants=entries("right", "writes_past_the_end"))
    sweep = project.sweep(
        kernel("k", "k.cpp", args, variants=entries("knows", "rounds_down")),
        on_device,
        targets=["cpu", "opencl"],
        until="validate",
    )
    assert list(sweep.statuses().values()) == ["ok", "out_of_bounds"] * 2


TUNED = """
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 128}, num_warps=8), triton.Config({"BLOCK": 256})], key=["n"])
    @triton.jit
    def k(x, y, n, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        tl.store(y + at, 2 * tl.load(x + at, at < n), at < n)
"""


def test_unchecked_configs_of_an_autotuner_are_a_warning(project):
    project.write("k.py", TUNED)

    def with_blocks(name, *blocks):
        args = [*kernel()["launch"]["args"], constexpr("BLOCK")]
        variants = {str(block): {"params": {"BLOCK": block}} for block in blocks}
        return kernel(f"k@{name}", "k.py", args, variants=variants)

    kernels = [kernel("k@first", "k.py"), with_blocks("both", 128, 256), with_blocks("neither", 512)]
    sweep = project.sweep(*kernels, targets=["interpreter"], until="compile", strict=True)
    assert sweep.warning_kinds("kernel") == {
        "k@first": ["autotune_configs"],
        "k@neither": ["autotune_configs", "autotune_options"],
    }
    assert "1 of 2 configs" in sweep.by("kernel")["k@first"]["warnings"][0]
    assert "num_warps=8" in sweep.by("kernel")["k@neither"]["warnings"][1]


def test_triton_specializes_on_an_offset(project):
    project.write("k.py", TUNED)
    args = [tensor("x", offset="shift"), tensor("y", access="out"), scalar("n")]
    scenarios = {str(shift): {"shift": shift} for shift in (0, 1, 4)}
    sweep = project.sweep(kernel("k", "k.py", args), targets=["sm_90"], until="compile", scenarios=scenarios)
    assert sweep.counts["compiles"] == 2


def test_a_param_that_nothing_uses_is_a_warning_with_the_near_name(project):
    args = [*kernel()["launch"]["args"], constexpr("BLOCK")]
    variants = {"right": {"params": {"BLOCK": "2 * half", "half": 4}}, "misspelt": {"params": {"BLOKC": 8}}}
    other = kernel("twice@other", args=[tensor("x", shape=["rows"]), tensor("y", access="out"), scalar("n")], role="b")
    spec = kernel(args=args, params={"BLOCK": 4}, variants=variants, role="a")
    sweep = project.sweep(spec, other, roles=["a"], params={"n": 100, "rows": 100}, until="compile")
    assert sweep.warning_kinds() == {"misspelt": ["unused_param"]}
    assert "`BLOKC` of the variant; did you mean `BLOCK`?" in sweep.by("variant")["misspelt"]["warnings"][0]
    assert "BLOKC" in project.ksweep("plan", "inventory.json").stderr


def test_a_param_of_an_anchor_needs_only_one_of_its_kernels_to_use_it(project):
    project.describe(kernel())
    spec = """
        - {kernel: twice, source: twice.cpp, params: &shared {rows: 3, clos: 4},
           launch: {args: [{name: x, dtype: fp32, shape: [rows]}]}}
        - {kernel: twice@other, source: twice.cpp, params: {<<: *shared},
           launch: {args: [{name: x, dtype: fp32, shape: [8]}]}}
    """
    project.write("spec.yaml", spec)
    project.write("anchors.yaml", "{model: m, specs: [spec.yaml]}")
    said = project.ksweep("plan", "anchors.yaml").stderr
    assert "`clos`" in said
    assert "`rows`" not in said


@pytest.mark.parametrize("until", ["compile", "validate"])
def test_every_summary_says_that_values_were_compared_with_nothing(project, until):
    sweep = project.sweep(kernel(), until=until)
    assert sweep.counts["unchecked"] == 1
    assert "validated" not in sweep.process.stdout
    for kind in ("text", "markdown", "junit"):
        assert "compared with nothing" in project.ksweep("report", "out", "--format", kind).stdout
    assert ElementTree.fromstring(project.ksweep("report", "out", "--format", "junit").stdout).get("failures") == "0"
    gated = project.run("--against", "out", out="gated").process.stdout
    assert re.search("Gate passed.*compared with nothing", gated)
