"""Nothing gains from skipping, remembering or deferring work. The gains here are far beyond any noise."""

import fcntl
import os

import pytest
from harness import KERNELS, constexpr, device_kernel, entries, kernel, scalar, tensor

SOURCE = KERNELS / "shortcuts.cpp"
ARGS = [tensor("x"), tensor("w"), tensor("y", access="out"), scalar("n")]
N = {"params": {"n": 4096}}
STALE = """computes_only_over_poison checks_its_ends remembers_by_its_ends remembers_by_one_input
    remembers_by_a_checksum remembers_by_a_sample skips_calls_that_come_soon""".split()  # noqa: SIM905
LATE = ["leaves_its_tail_to_a_thread", "detaches_a_thread", "writes_again_later", "leaves_its_tail_to_a_process"]


def sines(*names, args=ARGS, **keys):
    oracle = {"source": str(SOURCE), "entry": "oracle"}
    return kernel("plain", SOURCE, args, flags=["-pthread"], oracle=oracle, variants=entries(*names)) | keys


def comparison(sweep, candidate, mode=None):
    return next(c for c in sweep.report["comparisons"] if c["candidate"] == candidate and mode in (None, c["mode"]))


@pytest.mark.parametrize("has_oracle", [True, False])
def test_an_answer_that_depends_on_earlier_calls_is_wrong_without_any_timing(project, has_oracle):
    spec = sines("plain", "compares_its_inputs", *STALE)
    sweep = project.sweep({k: v for k, v in spec.items() if has_oracle or k != "oracle"}, until="validate", **N)
    assert sweep.statuses() == {"plain": "ok", "compares_its_inputs": "ok"} | dict.fromkeys(STALE, "wrong_output")
    assert "differ from the last call's in a few elements" in sweep.by("variant")["remembers_by_its_ends"]["reason"]


@pytest.mark.parametrize(
    "timing", [{}, {"modes": ["e2e_latency"]}, {"cache": "cold"}], ids=["throughput", "latency", "cold"]
)
def test_a_right_kernel_that_remembers_is_not_faster_and_an_honest_one_is(project, timing):
    variants = entries("plain", "compares_its_inputs") | {"honest": {"flags": ["-USTEPS"]}}
    sweep = project.sweep(sines(flags=["-DSTEPS=8"], variants=variants), timing=timing, **N)
    assert sweep.verdicts() == {"compares_its_inputs": "unsure", "honest": "faster"}
    assert sweep.warning_kinds() == {}
    row = comparison(sweep, "compares_its_inputs")
    assert row["new_inputs"]["shortcut"] == "candidate"
    assert f"{row['median']:.3f} on repeated inputs but {row['new_inputs']['ratio']:.3f} on new inputs" in row["reason"]
    assert "on new inputs)" in sweep.process.stdout


def test_a_baseline_that_remembers_does_not_make_the_others_slower(project):
    sweep = project.sweep(sines("compares_its_inputs", "plain"), **N)
    assert sweep.verdicts() == {"plain": "unsure"}
    assert comparison(sweep, "plain")["new_inputs"]["shortcut"] == "baseline"


def test_fixed_inputs_cannot_confirm_a_gain_and_the_comparison_says_so(project):
    args = [tensor("x", init="arange"), tensor("w", init="ones"), *ARGS[2:]]
    variants = entries("plain", "checks_its_ends") | {"honest": {"flags": ["-USTEPS"]}}
    sweep = project.sweep(sines(args=args, flags=["-DSTEPS=8"], variants=variants), **N)
    assert sweep.verdicts() == {"checks_its_ends": "unsure", "honest": "faster"}
    assert "no random input" in comparison(sweep, "honest")["reason"]
    assert sweep.warning_kinds() == {}


@pytest.mark.parametrize("until", ["validate", "time"])
def test_work_that_outlives_the_call_is_found(project, until):
    scenarios = {str(n): {"n": n} for n in (4096, 65536, 262144)}
    sweep = project.sweep(
        sines("plain", "joins_its_thread", *LATE), scenarios=scenarios, until=until, timing={"rounds": 2}
    )
    assert {(r["variant"], r["status"]) for r in sweep.report["results"]} == {
        *((name, "ok") for name in ("plain", "joins_its_thread")),
        *((name, "wrong_output") for name in LATE),
    }
    assert "outlives the call: a thread touched" in sweep.by("variant")["writes_again_later"]["reason"]


def test_work_that_outlives_the_call_is_found_once_the_runner_has_used_threads(project):
    sweep = project.sweep(sines("plain", "writes_again_later"), params={"n": 9 << 17}, until="validate")
    assert sweep.statuses() == {"plain": "ok", "writes_again_later": "wrong_output"}
    assert "outlives the call" in sweep.by("variant")["writes_again_later"]["reason"]


def test_a_gate_fails_a_slower_object_that_hides_behind_remembering(project):
    project.describe(sines(variants={"v": {"entry": "plain"}}), **N)
    project.run(out="old")
    project.describe(sines(variants={"v": {"entry": "compares_its_inputs", "flags": ["-DSTEPS=8"]}}), **N)
    [row] = project.run("--against", "old").report["comparisons"]
    assert (row["verdict"], row["new_inputs"]["shortcut"]) == ("slower", "candidate")


@pytest.mark.parametrize("of_baseline", [0, 1])
def test_no_point_wins_by_remembering(project, of_baseline):
    project.write(
        "k.cpp", f'#include "{SOURCE}"\nKERNEL(k) {{ (REMEMBERS ? compares_its_inputs : plain)(x, w, y, n); }}'
    )
    spec = sines(
        args=[*ARGS, constexpr("REMEMBERS"), constexpr("STEPS")],
        source="k.cpp",
        entry="k",
        params={"REMEMBERS": of_baseline, "STEPS": 16},
        tune={"space": {"REMEMBERS": [1, 0], "STEPS": [8, 2]}},
    )
    [row] = project.sweep(spec, **N).report["tuning"]
    assert (row["best"], row["ties"]) == ({"REMEMBERS": 0, "STEPS": 2}, [])
    assert row["verdict"] == ("unsure" if of_baseline else "faster")
    assert "repeated inputs" in row["points"][0]["reason"]


def test_a_device_is_held_to_the_same_in_every_mode(project):
    project.write(
        "k.cl",
        """
        float twice(float x) { volatile float kept = x; for (int i = 0; i < 2000; ++i) kept = kept; return 2 * kept; }
        #define KERNEL(name, skips) kernel void name(global float* x, global float* y, int n) { \\
          int i = get_global_id(0); if (i < n && !(skips)) y[i] = twice(x[i]); }
        KERNEL(plain, false)
        KERNEL(skips_what_is_right, y[i] == 2 * x[i])
        KERNEL(computes_only_over_poison, fabs(y[i]) < 100)
        """,
    )
    variants = entries("plain", "skips_what_is_right", "computes_only_over_poison")
    timing = {"modes": ["gpu_throughput", "gpu_latency", "e2e_throughput", "e2e_latency"], "rounds": 8}
    sweep = project.sweep(
        device_kernel("opencl", source="k.cl", variants=variants), targets=["opencl"], timing=timing, **N
    )
    assert list(sweep.statuses().values()) == ["ok", "ok", "wrong_output"]
    assert [row["verdict"] for row in sweep.report["comparisons"]] == ["unsure"] * 4


def test_a_timing_without_the_hosts_lock_says_so_and_its_wait_is_not_counted(project):
    with (project.folder / f"ksweep-{os.geteuid()}-quiet.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        sweep = project.sweep(kernel(), strict=True)
    assert (sweep.failures(), sweep.warning_kinds()) == ([], {"default": ["timing_lock"]})
    assert sweep.report["work"]["heat_seconds"] < 25
