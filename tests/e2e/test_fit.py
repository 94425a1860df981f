"""Whether a launch fits its GPU, with no GPU."""

import csv
import io
import json

import pytest
from harness import HAS_CUDA, ROOT, constexpr, device_kernel, scalar, tensor

PRODUCT = """
    import triton
    import triton.language as tl

    @triton.jit
    def product(a, b, c, k, BK: tl.constexpr):
        r = tl.arange(0, 64)
        total = tl.zeros((64, 64), tl.float32)
        for start in range(0, k, BK):
            q = start + tl.arange(0, BK)
            total += tl.dot(tl.load(a + r[:, None] * k + q[None, :]), tl.load(b + q[:, None] * 64 + r[None, :]))
        tl.store(c + r[:, None] * 64 + r[None, :], total)
"""


def test_a_triton_launch_with_too_much_shared_memory_fails_and_such_a_point_is_unfit(project):
    project.write("k.py", PRODUCT)
    args = [tensor("a", "fp16", [64, 1024]), tensor("b", "fp16", [1024, 64]), tensor("c", shape=[64, 64], access="out")]
    launch = {"grid": [1], "num_stages": 5, "args": [*args, scalar("k", value=1024), constexpr("BK")]}
    kernel = {"kernel": "product", "source": "k.py", "launch": launch, "tune": {"space": {"BK": [16, 256]}}}
    kernel["variants"] = {"small": {"params": {"BK": 16}}, "big": {"params": {"BK": 256}}}
    sweep = project.sweep(kernel, targets=["sm_90", "gfx942"], until="compile")
    assert [(variant, reason.rpartition(", and ")[2]) for _, variant, reason in sweep.failures()] == [
        ("big", "sm_90 allows 227 KiB (232448 bytes)"),
        ("big", "gfx942 allows 64 KiB (65536 bytes)"),
    ]
    assert sweep.statuses() == {"small": "ok", "big": "launch_error", "BK=16": "ok"}
    assert {tuning["points"][1]["outcome"] for tuning in sweep.report["tuning"]} == {"unfit"}
    small, big = (sweep.by("variant")[name] for name in ("small", "big"))
    assert 0 < small["occupancy"] == small["steps"][0]["occupancy"] <= 1
    assert (big["occupancy"], big["occupancy_limit"]) == (0, "shared_memory")

    rows = list(csv.DictReader(io.StringIO(project.ksweep("report", "out", "--format=csv").stdout)))
    [row] = [row for row in rows if (row["variant"], row["target"]) == ("small", "gfx942")]
    assert (row["params"], float(row["occupancy"])) == ("BK=16 num_stages=5 num_warps=4", small["occupancy"])
    assert int(row["shared_bytes"]) == small["steps"][0]["resources"]["shared_bytes"]
    assert "small    BK=16 num_warps=4 num_stages=5" in sweep.process.stdout


@pytest.mark.parametrize(("language", "target"), [("hip", "gfx942"), *[("cuda", "sm_90")] * HAS_CUDA])
def test_blocks_bounds_and_dynamic_shared_memory_are_checked_for_each_step(project, language, target):
    project.write("k.h", "__global__ void __launch_bounds__(256) right(float* x, float* y, int n) { y[n] = x[n]; }")
    variants = {
        "fits": {"launch": {"block": [256], "shared_bytes": 60 << 10}},
        "wide": {"launch": {"block": [128, 32]}},
        "unbounded": {"launch": {"block": [512]}},
        "second": {"steps": [{}, {"shared_bytes": 300_000}]},
    }
    sweep = project.sweep(device_kernel(language, source="k.h", variants=variants), targets=[target], until="compile")
    reasons = {variant: reason for _, variant, reason in sweep.failures()}
    assert reasons.pop("wide") == f"its block has 4096 threads, and {target} allows 1024"
    assert "compiled for at most 256" in reasons.pop("unbounded")
    assert reasons.pop("second").startswith("step 2 (`right`): it needs 293 KiB (300000 bytes) of shared memory")
    assert "occupancy" not in sweep.by("variant")["unbounded"]
    fits = sweep.by("variant")["fits"]
    assert (reasons, fits["occupancy"], fits["occupancy_limit"]) == (
        {},
        {"gfx942": 4 / 32, "sm_90": 24 / 64}[target],
        "shared_memory",
    )


def test_an_unknown_architecture_gets_a_note_and_no_guess(project):
    kernel = device_kernel("hip")
    kernel["launch"]["shared_bytes"] = 1 << 20
    sweep = project.sweep(kernel, targets=["gfx1030"], until="compile")
    [result] = sweep.report["results"]
    assert (sweep.complaints(), "occupancy" in result) == ([], False)
    assert "does not know the limits of gfx1030" in result["notes"][0] and result["notes"][0] in sweep.process.stdout


def test_expressions_see_the_vendor_and_the_architecture(project):
    kernel = device_kernel("cuda", args=[constexpr("V", expr="vendor"), constexpr("A", expr="architecture")])
    del kernel["oracle"]
    project.describe(kernel, kernel | {"kernel": "amd", "language": "hip"}, targets=["sm_90a:H200", "gfx90a"])
    cases = json.loads(project.ksweep("plan", "inventory.json", "--json").stdout)["cases"]
    assert [case["variants"][0]["args"] for case in cases] == [
        {"V": "nvidia", "A": "sm_90"},
        {"V": "amd", "A": "gfx90a"},
    ]


def test_the_models_give_a_named_hopper_the_same_launches_as_sm_90(project):
    def launches(target):
        models = [ROOT / "configs/gpt-oss.yaml", ROOT / "configs/qwen3.yaml"]
        cases = json.loads(project.ksweep("plan", *models, "--json", "--target", target).stdout)["cases"]
        return [case["variants"] for case in cases]

    assert launches("sm_90:H200") == launches("sm_90") != launches("gfx950")
