"""The bundle that checks ksweep on a GPU's host."""

import random
import runpy
import subprocess
import sys

import pytest
from harness import HAS_CUDA, ROOT

judge = runpy.run_path(ROOT / "tests/gpu/check/times.py")["judge"]


@pytest.fixture(scope="module")
def check(module_project):
    folder = module_project.folder
    subprocess.run([ROOT / "ops/gpu-check", "bundle.tar.gz"], cwd=folder, check=True)
    subprocess.run(["tar", "-xzf", "bundle.tar.gz"], cwd=folder, check=True)
    libraries = subprocess.check_output(["ldd", folder / "gpu-check/bin/ksweep-worker"], text=True)
    assert "gpu-check/bin/../lib/libsodium" in libraries

    def run(*arguments):
        command = [sys.executable, "gpu-check/check.py", *arguments]
        status = subprocess.run(command, cwd=folder, env=module_project.environment).returncode
        return status, (folder / "gpu-check-results/findings.md").read_text()

    return run


def test_its_own_kernels_pass_a_rehearsal(check):
    status, findings = check("--rehearse", "--parts", "times")
    assert (status, findings.count(": passed")) == (0, 1), findings


@pytest.mark.full
def test_all_parts_pass_a_rehearsal(check):
    status, findings = check("--rehearse")
    assert (status, findings.count(": passed")) == (0, 13), findings


@pytest.mark.skipif(not HAS_CUDA, reason="there is no CUDA toolkit")
def test_it_goes_on_after_a_failure_and_says_why(check):
    status, findings = check("--target", "sm_75:absent", "--parts", "fit", "shortcuts")
    assert (status, findings.count(": FAILED")) == (1, 2)
    assert "ok.most is not_run: no worker has" in findings and "compile_error" not in findings


def test_equal_tools_pass_the_test_of_times_and_a_biased_or_noisy_one_fails():
    generator = random.Random(1)

    def passes(bias, noise):
        times = {}
        for row in range(12):
            times[(str(row), "", "", "", "ours")] = [200 * generator.gauss(bias, noise) for _ in range(4)]
            times[(str(row), "", "", "", "theirs")] = [200 * generator.gauss(1, 0.01) for _ in range(4)]
        return judge(times)[1] == []

    assert sum(passes(1, 0.01) for _ in range(200)) >= 198
    assert not any(passes(1.05, 0.01) or passes(1, 0.06) for _ in range(50))
