import shutil
import sys

import numpy as np
import pytest
import yaml
from harness import KERNELS, validate

PRELUDE = "import numpy as np, triton, triton.language as tl\nfrom app import *\n"


@pytest.fixture
def capture(project):
    shutil.copy(KERNELS / "app.py", project.folder)

    def run(*arguments, options=()):
        outer = project.environment
        project.environment = outer | {"TRITON_INTERPRET": "1", "APP_OFFSET": "1000000"}
        process = project.ksweep("capture", "--out", "found", *options, "--", sys.executable, *arguments)
        project.environment = outer
        return process

    return run


def written(project):
    spec = yaml.safe_load((project.folder / "found/spec.yaml").read_text())
    validate("spec", spec)
    return {kernel["kernel"]: kernel for kernel in spec}


def args_of(kernel, scenario="S1"):
    return {arg.pop("name"): arg for arg in kernel["scenarios"][scenario]["launch"]["args"]}


@pytest.mark.parametrize("tensors", [[], ["--torch"]])
def test_a_programs_launches_become_an_inventory_that_runs(project, capture, tensors):
    process = capture("app.py", *tensors)
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.startswith("done\nCaptured 5 pairs of 3 kernels, from 7 launches\n")
    gather, tuned, add = written(project).values()

    assert [scenario["launch"]["grid"] for scenario in gather["scenarios"].values()] == [[3], [5], [7]]
    assert gather["globals"] == {"app.OFFSET": "tl.constexpr(1000000)"}
    args = args_of(gather)
    assert args["table"] == {"dtype": "fp32", "shape": [1000, 4], "strides": [8, 1], "access": "inout"}
    assert np.load(project.folder / "found" / args["index"]["init"]["file"]).tolist() == [1000000, 1000100, 1000200]
    assert [args[name]["value"] for name in ("scale", "bias", "MODE", "COLS")] == [1e-5, -np.inf, "1: no", 4]

    [scenario] = tuned["scenarios"].values()
    assert (scenario["launch"]["grid"], scenario["launch"]["num_warps"]) == ([2], 2)
    args = args_of(tuned)
    assert (args["y"], args["FN"], args["BLOCK"]) == ({"alias": "pair_source"}, {"function": "negate"}, {"value": 16})
    assert (add["entry"], add["deterministic"], args_of(add)["x"]["block_shape"]) == ("adder.add", False, [4, 4])

    sweep = project.run(inventory="found/inventory.yaml")
    assert (sweep.failures(), sweep.counts["results"]) == ([], 5)
    compiled = project.run("--target", "sm_90", "--until", "compile", inventory="found/inventory.yaml")
    assert compiled.failures() == []


def test_kernels_of_an_installed_package_are_named_by_their_module(project, capture):
    project.write("env/site-packages/ops/__init__.py", "")
    project.write("env/site-packages/ops/sizes.py", "import triton.language as tl\nN = tl.constexpr(4)\n")
    fill = "import triton, triton.language as tl\nfrom .sizes import N\n@triton.jit\ndef fill(y):\n tl.store(y, N)\n"
    project.write("env/site-packages/ops/fill.py", fill)
    project.write("env/site-packages/sitecustomize.py", "import builtins\nbuiltins.SIZE = 2\n")
    project.write("main.py", PRELUDE + "from ops.fill import fill\nfill[(1,)](tensor(np.zeros(SIZE, np.int8)))\n")
    project.environment["PYTHONPATH"] = str(project.folder / "env/site-packages")
    assert capture("main.py").returncode == 0
    del project.environment["PYTHONPATH"]
    kernel = written(project)["fill"]
    assert (kernel["module"], kernel["python_path"], "globals" in kernel) == (
        "ops.fill",
        ["../env/site-packages"],
        False,
    )
    assert project.run(inventory="found/inventory.yaml").failures() == []


def test_what_was_launched_before_a_failure_is_kept_and_never_overwritten_unasked(project, capture):
    project.write("main.py", PRELUDE + "launch_gather(2)\nraise SystemExit(4)\n")
    process = capture("main.py")
    assert (process.returncode, "exited with status 4" in process.stderr) == (1, True)
    assert list(written(project)) == ["gather"]
    refusal = capture("app.py")
    assert (refusal.returncode, "--force" in refusal.stderr, refusal.stdout) == (2, True, "")
    assert capture("app.py", options=["--force"]).returncode == 0


def test_a_launch_that_a_spec_cannot_state_is_named_and_the_program_goes_on(project, capture):
    odd = "@triton.jit\ndef odd(C: tl.constexpr):\n    pass\nodd[(1,)](object())\nlaunch_gather(2)\n"
    project.write("main.py", PRELUDE + odd)
    process = capture("main.py")
    assert process.returncode == 1
    assert "a launch of `odd` is left out: a spec cannot state an argument of type object" in process.stderr
    assert list(written(project)) == ["gather"]


def test_a_program_without_launches_writes_nothing(project, capture):
    process = capture("-c", "pass")
    assert (process.returncode, "no Triton launch" in process.stderr) == (1, True)
    assert not (project.folder / "found").exists()
