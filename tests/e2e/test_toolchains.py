"""Named toolchains, and variants that choose them."""

import json
import shutil
from pathlib import Path

import pytest
from harness import HAS_CUDA, ROOT, device_kernel, kernel
from test_tuning import ORACLE

BOTH = ["--toolchain", "gcc=g++", "--toolchain", "clang=clang++-19"]
# Eight times the work under clang, and again under SLOW.
UNEVEN = """
    extern "C" void twice(const float* x, float* y, int n) {
      int turns = SLOW ? 8 : 1;
    #ifdef __clang__
      turns *= 8;
    #endif
      for (int turn = 0; turn < turns; ++turn)
        for (int i = 0; i < n; ++i) ((volatile float*)y)[i] = 2 * x[i];
    }
"""


def under(*names):
    return {name: {"toolchain": name} for name in names}


def versions(sweep):
    described = {row["sha256"]: row["version"] for row in sweep.report["environments"]["toolchains"]}
    return {name: described[result["toolchain"]] for name, result in sweep.by("variant").items()}


def test_two_compilers_are_timed_in_one_heat_and_equal_objects_cost_nothing(project):
    project.write("uneven.cpp", UNEVEN)
    spec = kernel(source="uneven.cpp", flags=["-DSLOW=0"], oracle=ORACLE, variants=under("gcc", "clang", "again"))
    project.describe(spec, params={"n": 2000}, timing={"min_effect": 0.3})
    sweep = project.run(*BOTH, "--toolchain=again=g++")
    assert sweep.verdicts() == {"clang": "slower", "again": "identical"}
    assert (sweep.counts["compiles"], sweep.counts["measurements"], sweep.report["work"]["heats"]) == (2, 2, 1)
    assert ["clang" in version for version in versions(sweep).values()] == [False, True, False]
    assert [result["toolchain_name"] for result in sweep.report["results"]] == ["gcc", "clang", "again"]
    assert "Toolchain clang: Debian clang version 19" in sweep.process.stdout


def test_one_flag_compares_each_variant_with_itself_under_the_first_toolchain(project):
    project.write("uneven.cpp", UNEVEN)
    variants = {"slow": {"flags": ["-DSLOW=1"]}, "fast": {"flags": ["-DSLOW=0"]}}
    project.describe(kernel(source="uneven.cpp", variants=variants), params={"n": 2000}, timing={"min_effect": 0.3})
    sweep = project.run(*BOTH, "--compare-toolchains=gcc,clang")
    assert [(c["candidate"], c["baseline"], c["verdict"]) for c in sweep.report["comparisons"]] == [
        ("slow@clang", "slow@gcc", "slower"),
        ("fast@gcc", "slow@gcc", "faster"),
        ("fast@clang", "fast@gcc", "slower"),
    ]
    within = json.loads(project.ksweep("diff", "out", "--json").stdout)
    assert [row["variant"] for row in within["objects"]] == ["slow@clang", "fast@clang"]
    assert [("g++" in row["old"], "clang" in row["new"]) for row in within["toolchains"]] == [(True, True)]
    gated = project.run(*BOTH, "--compare-toolchains=gcc,clang", "--against=out", out="gated")
    assert (gated.report["against"]["identical"], gated.report["work"]["heats"]) == (4, 0)


def test_the_flag_leaves_alone_what_no_compared_toolchain_builds(project):
    project.describe(kernel(), device_kernel("opencl"), targets=["cpu", "opencl"])
    plan = project.ksweep("plan", "inventory.json", "--json", *BOTH, "--compare-toolchains=default,clang").stdout
    assert [[v["name"] for v in case["variants"]] for case in json.loads(plan)["cases"]] == [
        ["default", "clang"],
        ["default"],
    ]
    sweep = project.run(*BOTH, "--compare-toolchains=default,clang", "--until=compile")
    assert ["left it alone" in str(result.get("notes")) for result in sweep.report["results"]] == [False, False, True]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("clang", [], "spec.json:"),
        ("clang", [], "there is no toolchain `clang`; add `--toolchain clang=PROGRAM`"),
        ("clan", BOTH, "did you mean `clang`?"),
        ("py", ["--toolchain=py=python3"], "C++ is built by a C++ compiler, which the toolchain `py` does not have"),
        ("x", ["--toolchain=x=/no/such"], "there is no program /no/such"),
        ("x", ["--toolchain=x"], "write NAME=PROGRAM"),
        ("x", ["--toolchain=x=false"], "with --version it exited with status 1"),
        ("x", ["--toolchain=x=g++", "--toolchain=x=clang++-19"], "`x` has a C++ compiler already"),
        ("default", ["--toolchain=default=g++"], "that name stands for"),
        ("default", [*BOTH, "--compare-toolchains=gcc"], "name at least two"),
        ("default", [*BOTH, "--compare-toolchains=gcc,icc"], "there is no toolchain `icc`"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(project, name, options, words):
    project.describe(kernel(toolchain=name))
    done = project.ksweep("run", "inventory.json", *options)
    assert (done.returncode, words in done.stderr, project.state.exists()) == (2, True, False), done.stderr


def test_a_fleet_waits_for_the_worker_that_has_the_name_and_does_the_rest(project, fleet):
    project.describe(kernel("plain", entry="twice"), kernel(variants=under("default", "clang")))
    fleet.serve()
    fleet.join("without")
    fleet.submit()
    fleet.wait_for_obstacle("no worker has the toolchain `clang` with cpp for cpu")
    project.write("worker.yaml", "toolchains: {clang: clang++-19}\n")
    fleet.join("with", "--config", "worker.yaml")
    sweep = fleet.report()
    assert (sweep.failures(), sweep.by("variant")["clang"]["worker"]) == ([], "with")
    assert [(p["name"], p["kind"]) for p in fleet.workers()["with"]["named_toolchains"]] == [("clang", "cxx")]


def test_doctor_tries_each_named_toolchain(project):
    project.environment |= dict.fromkeys(("CUDA_HOME", "ROCM_PATH"), "/absent")
    found = json.loads(project.ksweep("doctor", "--json", "--toolchain=clang=clang++-19").stdout)
    assert [("clang" in row["description"], row["ok"]) for row in found if row["name"] == "cpp@clang"] == [(True, True)]


@pytest.mark.skipif(not HAS_CUDA, reason="there is no CUDA toolkit")
def test_a_named_nvcc_is_a_toolkit_of_its_own(project):
    real = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve()
    project.write("other/bin/nvcc", f'#!/bin/sh\nexec {real} --maxrregcount=24 -Xptxas -O0 "$@"\n').chmod(0o755)
    project.describe(device_kernel("cuda", variants=under("default", "other")), targets=["sm_90"], until="compile")
    sweep = project.run("--toolchain=other=other/bin/nvcc")
    assert (sweep.failures(), sweep.counts["code_objects"]) == ([], 2)
    assert ["NVRTC" in version for version in versions(sweep).values()] == [True, False]
    for variant in ("default", "other"):
        assert ".visible .entry" in project.ksweep("show", "out", "right", "*", variant, "--stage=ptx").stdout


@pytest.mark.parametrize("scenarios", ["17x65", pytest.param("*", marks=pytest.mark.full)])
def test_gcc_against_clang_on_the_row_operations(project, scenarios):
    kernels = [] if scenarios == "*" else ["--kernel=*softmax"]
    options = [*BOTH, "--compare-toolchains=gcc,clang", f"--scenario={scenarios}", *kernels]
    sweep = project.run(*options, inventory=ROOT / "configs/cpu-native.yaml")
    pairs = [(c["candidate"], c["baseline"]) for c in sweep.report["comparisons"] if c["candidate"].endswith("@clang")]
    assert (sweep.failures(), len(pairs)) == ([], sweep.counts["results"] // 2)
    assert all(baseline == candidate.replace("@clang", "@gcc") for candidate, baseline in pairs)
