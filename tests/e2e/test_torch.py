import os
import subprocess
import sys

import pytest
from harness import KERNELS, PATIENCE, ROOT, kernel

FUNCTIONS = """
    import torch

    def twice(x):
        return x + x

    def thrice(x):
        return 3 * x

    def needs_a_library(x):
        return torch.sort(x).values
"""


def with_torch(project, *names):
    project.write("ops.py", FUNCTIONS)
    variants = {"cpp": {}} | {name: {"language": "torch", "source": "ops.py", "entry": name} for name in names}
    project.describe(kernel(variants=variants))


def test_without_torch_only_its_variants_are_not_run(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.folder / "bare"], check=True)
    with_torch(project, "twice")
    project.environment["KSWEEP_PYTHON"] = sys.executable  # the option comes first
    sweep = project.run("--python", project.folder / "bare/bin/python")
    assert sweep.statuses() == {"cpp": "ok", "twice": "not_run"}
    assert "ops/setup --torch" in sweep.by("variant")["twice"]["reason"]


@pytest.mark.full
def test_a_generated_kernel_is_a_variant_like_any_other(project):
    with_torch(project, "twice", "thrice", "needs_a_library")
    sweep = project.run()
    assert sweep.statuses() == {
        "cpp": "ok",
        "twice": "ok",
        "thrice": "wrong_output",
        "needs_a_library": "compile_error",
    }
    assert list(sweep.verdicts()) == ["twice"]
    assert project.run().counts["compiles"] == 0


@pytest.mark.full
def test_inductor_is_right_on_the_24_cases(project):
    sweep = project.run("--until", "validate", inventory=ROOT / "configs/cpu-inductor.yaml")
    assert (sweep.complaints(), sweep.counts["results"]) == ([], 72)


@pytest.mark.full
def test_the_triton_workloads_are_right_in_tritons_interpreter():
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": f"{ROOT}/configs/cpu:{ROOT}/configs/triton"}
    subprocess.run([sys.executable, "-B", KERNELS / "interpret.py"], env=environment, check=True, timeout=PATIENCE)


@pytest.mark.full
def test_a_host_package_that_a_function_imports_is_in_its_key(project):
    project.write("k.py", "def twice(x):\n    import factor\n    return factor.FACTOR * x\n")
    project.write("oracle.py", "def twice(x, y):\n    y[...] = 2 * x\n")
    project.environment["PYTHONPATH"] = "host"
    project.describe(kernel(source="k.py", language="torch", oracle="oracle.py"), until="validate")
    found = []
    for factor in (2, 2, 3):
        project.write("host/factor.py", f"FACTOR = {factor}\n")
        sweep = project.run()
        found.append((sweep.statuses()["default"], sweep.counts["compiles"]))
    assert found == [("ok", 1), ("ok", 0), ("wrong_output", 1)]
