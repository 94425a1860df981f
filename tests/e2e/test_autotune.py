"""`tune: autotune` and `tune.configs`, for Triton launches that a spec states."""

import runpy

import pytest
from harness import constexpr, scalar, tensor

KERNELS = """
import triton
import triton.language as tl

def prune(configs, named, **_):
    return [config for config in configs if config.kwargs["BLOCK"] <= 4 * named["n"]]

@triton.autotune(
    [triton.Config({"BLOCK": block, "MODE": "on"}, num_warps=warps)
     for block, warps in ((64, 2), (32, 1), (16, 1), (4096, 4))],
    key=["n"], reset_to_zero=["y"], prune_configs_by={"early_config_prune": prune},
)
@triton.jit
def twice(x, y, n, BLOCK: tl.constexpr, MODE: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)

def set_blocks(named):
    named["x"].block_shape = named["y"].block_shape = [named["BLOCK"]]

@triton.autotune([triton.Config({"BLOCK": block}, pre_hook=set_blocks) for block in (32, 64)], key=[])
@triton.jit
def tiles(x, y, BLOCK: tl.constexpr):
    y.store([tl.program_id(0) * BLOCK], 2 * x.load([tl.program_id(0) * BLOCK]))

@triton.jit
def untuned(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)
"""


@pytest.fixture
def kernel(project):
    project.write("k.py", KERNELS)
    project.write("oracle.py", "def twice(x, y): y[...] = 2 * x")

    def make(entry, tune="autotune", grid="cdiv(n, BLOCK)", args=None, **of_tensors):
        args = [scalar("n")] if args is None else args
        launch = {"grid": [grid], "args": [tensor("x", **of_tensors), tensor("y", access="out", **of_tensors), *args]}
        oracle = {"source": "oracle.py", "entry": "twice"}
        return {"kernel": entry, "source": "k.py", "oracle": oracle, "tune": tune, "launch": launch}

    return make


def test_each_config_is_a_point_with_its_hooks(project, kernel):
    kernels = kernel("twice", grid="cdiv(n, max(BLOCK, 32))"), kernel("tiles", args=[], block_shape=[1])
    sweep = project.sweep(*kernels, targets=["interpreter"])
    assert [(r["kernel"], r["variant"], r["status"], r["warnings"]) for r in sweep.report["results"]] == [
        ("twice", "default", "ok", []),
        ("twice", "BLOCK=64,num_warps=2", "ok", []),
        ("twice", "BLOCK=32,num_warps=1", "ok", []),
        ("twice", "BLOCK=16,num_warps=1", "wrong_output", []),
        *(("tiles", variant, "ok", []) for variant in ("default", "BLOCK=32", "BLOCK=64")),
    ]
    assert [step["kind"] for step in sweep.report["results"][1]["steps"]] == ["fill", "launch"]
    assert sweep.report["tuning"][0]["key"] == {"n": 100}
    compiled = project.run("--target", "sm_90", "--until", "compile", "--kernel", "twice")
    assert (compiled.complaints(), compiled.counts["code_objects"]) == ([], 3)


def test_listed_configs_need_no_autotuner(project, kernel):
    tune = {"configs": [{"BLOCK": 32, "num_warps": 1}, {"BLOCK": 128, "num_warps": 4}]}
    sweep = project.sweep(kernel("untuned", tune, args=[scalar("n"), constexpr("BLOCK")]), targets=["interpreter"])
    assert sweep.statuses() == dict.fromkeys(["default", "BLOCK=32,num_warps=1", "BLOCK=128,num_warps=4"], "ok")


@pytest.mark.parametrize(
    ("entry", "args", "words"),
    [
        (
            "untuned",
            [scalar("n"), constexpr("BLOCK", value=32)],
            "no variant is a Python function, or a Triton kernel that has configs",
        ),
        ("twice", [scalar("n"), constexpr("BLOCK", value=32)], "the launch gives `BLOCK` a value"),
    ],
)
def test_a_mistake_is_named_when_planning(project, kernel, entry, args, words):
    project.describe(kernel(entry, grid="4", args=args), targets=["interpreter"])
    process = project.ksweep("plan", "inventory.json")
    assert (process.returncode, words in process.stderr) == (2, True), process.stderr


def test_the_winners_are_written_as_configs_that_triton_loads(project):
    project.write(
        "slow.cpp",
        'extern "C" void slow(float* y) { for (volatile int i = 0; i < 20000 / BLOCK; i = i + 1) y[0] = 1; }',
    )
    launch = {"args": [tensor("y", shape=[1], access="out"), constexpr("BLOCK")]}
    tune = {"space": {"BLOCK": [1, 16]}}
    project.sweep({"kernel": "slow", "source": "slow.cpp", "launch": launch, "tune": tune}, params={})
    module = runpy.run_path(project.write("best.py", project.ksweep("report", "out", "--format", "triton").stdout))
    assert [config.kwargs for config in module["CONFIGS"]["slow"]] == [{"BLOCK": 16}]
    assert module["WINNERS"][0]["scenario"] == "default"
