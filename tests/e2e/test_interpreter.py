import numpy as np
import pytest
from harness import KERNELS, ROOT, entries, scalar, tensor

SOURCE = KERNELS / "interpreted.py"
ARGS = [tensor("x"), tensor("y", access="out"), scalar("n")]
FAULTS = {
    "right": ("ok", ""),
    "writes_past_the_end": ("out_of_bounds", "it writes element 100 of `y`, which has 100, in program (1, 0, 0)"),
    "writes_before_the_start": ("out_of_bounds", "interpreted.py:30: it writes element -1 of `y`"),
    "reads_far_away": ("out_of_bounds", "it reads element 100000000 of `x`"),
    "reads_a_guard": ("wrong_output", "guard"),
    "leaves_one_out": ("wrong_output", "never written"),
    "changes_its_input": ("input_modified", "`x`"),
    "slightly_off": ("wrong_output", "elements wrong"),
    "branches_on_a_block": ("launch_error", "a condition must be a scalar"),
    "needs_a_gpu": ("not_run", "the interpreter lacks this: inline_asm"),
}


def interpreted(project, name, oracle, args=ARGS, grid=2, **keys):
    project.write(f"{name}_oracle.py", oracle)
    launch = {"grid": [grid], "args": args}
    oracle = {"source": f"{name}_oracle.py", "entry": "oracle"}
    return {"kernel": name, "source": str(SOURCE), "oracle": oracle, "launch": launch} | keys


def twice(project, **keys):
    return interpreted(project, "right", "def oracle(x, y):\n    y[...] = 2 * x\n", **keys)


def test_each_fault_gets_its_status_and_nothing_is_timed(project):
    sweep = project.sweep(twice(project, variants=entries(*FAULTS)), targets=["interpreter"])
    assert sweep.statuses() == {name: status for name, (status, _) in FAULTS.items()}
    for name, result in sweep.by("variant").items():
        assert FAULTS[name][1] in (result["reason"] or "")
        assert not result.get("timing")
    assert sweep.report["comparisons"] == []


def test_assertions_hold_under_debug_as_on_a_gpu(project):
    check = "@triton.jit\ndef k(y):\n tl.device_assert(tl.arange(0, 2) < 1, 'too far')\n tl.store(y, 1)"
    project.write("k.py", "import triton\nimport triton.language as tl\n" + check)
    variants = {"plain": {}, "debug": {"flags": ["debug=True"]}}
    args = [tensor("y", "i32", [1], access="out")]
    kernel = interpreted(project, "k", "def oracle(y):\n    y[...] = 1\n", args, source="k.py", variants=variants)
    [(_, variant, reason)] = project.sweep(kernel, targets=["interpreter"]).failures()
    assert (variant, "too far" in reason) == ("debug", True)


def test_an_endless_kernel_fails_alone(project):
    kernel = twice(project, variants=entries("never_ends", "right"), timeout_seconds=5)
    assert project.sweep(kernel, targets=["interpreter"]).statuses() == {"never_ends": "timed_out", "right": "ok"}


def test_variants_that_differ_only_in_a_constexpr_or_a_flag_are_each_run(project):
    project.write(
        "k.py", "import triton\nimport triton.language as tl\n@triton.jit\ndef k(y, V: tl.constexpr):\n tl.store(y, V)"
    )
    y = tensor("y", "i32", [1], access="out")
    variants = {f"flag{v}": {"flags": [f"V={v}"]} for v in (1, 2)}
    variants |= {f"arg{v}": {"launch": {"args": [y, {"name": "V", "kind": "constexpr", "value": v}]}} for v in (1, 2)}
    kernel = interpreted(project, "k", "def oracle(y):\n    y[...] = 1\n", [y], source="k.py", variants=variants)
    statuses = project.sweep(kernel, targets=["interpreter"]).statuses()
    assert statuses == {"flag1": "ok", "flag2": "wrong_output", "arg1": "ok", "arg2": "wrong_output"}


def test_syntax_and_numbers_mean_what_they_do_in_a_compiled_kernel(project):
    args = [tensor("y", "i32", [12], access="out")]
    project.describe(interpreted(project, "meanings", "def oracle(y):\n    y[...] = 1\n", args, 1))
    assert project.run("--target", "interpreter").failures() == []
    assert project.run("--target", "gfx950", "--until", "compile").failures() == []


# The bits of the mantissa, the least normal exponent, and the largest value.
NARROW = {"bf16": (7, -126, 3e38), "fp8e4m3": (3, -6, 448), "fp8e5m2": (2, -14, 57344)}
NARROW |= {"fp8e4m3fnuz": (3, -7, 240), "fp8e5m2fnuz": (2, -15, 57344)}


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_floats_round_to_the_nearest_even(project, dtype):
    mantissa, least, largest = NARROW[dtype]
    exponents = np.arange(least - mantissa - 2, np.log2(largest))
    values = np.outer(np.exp2(exponents), 1 + np.arange(4 << mantissa) / (4 << mantissa)).ravel()
    values = np.minimum(values, largest) * np.random.default_rng(0).choice([-1, 1], len(values))
    np.save(project.folder / "x.npy", values.astype(np.float32))
    oracle = f"""
        import numpy as np
        def oracle(x, y):
            step = np.exp2(np.maximum(np.frexp(x)[1] - 1.0, {least}) - {mantissa})
            y[...] = np.rint(x / step) * step
    """
    args = [tensor("x", init={"file": "x.npy"}), tensor("y", dtype, access="out"), scalar("n")]
    kernel = interpreted(project, "convert", oracle, args, "cdiv(n, 4096)", tolerance={"atol": 0, "rtol": 0})
    assert project.sweep(kernel, targets=["interpreter"], params={"n": len(values)}).failures() == []


def test_the_projects_own_triton_kernels_pass_their_oracles(project):
    scenarios = ["--scenario", "17x65", "--scenario", "1x4x2*"]
    sweep = project.run(
        "--target", "interpreter", "--until", "validate", *scenarios, inventory=ROOT / "configs/triton.yaml"
    )
    assert (sweep.failures(), sweep.counts["results"]) == ([], 8)
