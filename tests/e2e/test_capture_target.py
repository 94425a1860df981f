"""`ksweep capture --target`, of programs that were written for a GPU."""

import shutil
import sys

import pytest
import yaml
from harness import KERNELS, ROOT, validate

PROGRAM = """
import torch
from liger_kernel.ops.rms_norm import LigerRMSNormFunction
import wrappers

torch.manual_seed(0)
assert torch.cuda.get_device_name() == "AMD Instinct MI300X" and torch.version.hip
x = torch.randn(12, 32, device="cuda", generator=torch.Generator("cuda"), requires_grad=True)
w = torch.ones(32).cuda()
y = LigerRMSNormFunction.apply(x, w, 1e-6)
y.sum().backward()
torch.cuda.synchronize()
doubled = wrappers.tuned(x.detach())
normed = torch.nn.functional.rms_norm(x, [32], eps=1e-6)
print(torch.allclose(y, normed, atol=1e-5), torch.equal(doubled.cpu(), 2 * x.cpu()))
"""


def capture(project, *options, target="gfx942", program="app.py"):
    return project.ksweep(
        "capture", "--target", target, "--out", "found", "--force", *options, "--", sys.executable, program
    )


def test_an_unchanged_program_gets_right_values_and_keeps_its_configs(project):
    shutil.copy(KERNELS / "wrappers.py", project.folder)
    project.write("app.py", PROGRAM)
    process = capture(project)
    assert (process.returncode, process.stdout.splitlines()[0]) == (0, "True True"), process.stderr
    text = (project.folder / "found/spec.yaml").read_text()
    validate("spec", spec := yaml.safe_load(text))
    forward, backward, accumulate, tiles = spec
    assert ("forward" in forward["kernel"], "backward" in backward["kernel"]) == (True, True)
    assert [config["BLOCK"] for config in accumulate["tune"]["configs"]] == [16, 64, 64, 128]
    assert accumulate["scenarios"]["S1"]["launch"]["grid"] == ["cdiv(384, BLOCK)"]
    assert tiles["scenarios"]["S1"]["launch"]["args"][0]["block_shape"] == ["ROWS", 32]
    compiled = project.run(inventory="found/inventory.yaml")
    assert (compiled.failures(), {r["target"] for r in compiled.report["results"]}) == ([], {"gfx942"})
    assert [row["tried"] for row in compiled.report["tuning"]] == [4, 2]

    skipped = capture(project, "--skip-launches")
    assert (skipped.stdout.splitlines()[0], (project.folder / "found/spec.yaml").read_text()) == ("False False", text)


def test_a_math_function_that_the_program_picked_is_kept(project):
    program = """
        import os, torch, triton
        import triton.language as tl
        if os.path.exists(__file__):
            from triton.language.extra.libdevice import rsqrt
        else:
            from triton.language.math import rsqrt

        @triton.jit
        def roots(x):
            tl.store(x, rsqrt(tl.load(x)))

        roots[(1,)](torch.ones(1, device="cuda"))
    """
    project.write("app.py", program)
    assert capture(project).returncode == 0
    assert "tl.extra.libdevice.rsqrt" in (project.folder / "found/spec.yaml").read_text()
    assert project.run(inventory="found/inventory.yaml").failures() == []


def test_a_stray_access_is_reported_and_the_program_goes_on(project):
    shutil.copy(KERNELS / "wrappers.py", project.folder)
    project.write(
        "app.py", "import torch, wrappers\nprint(wrappers.writes_too_far(torch.ones(8, device='cuda')).tolist())"
    )
    process = capture(project, target="sm_90")
    assert process.stdout.startswith(f"{[2.0] * 8}\nCaptured 1 pair")
    assert "scale: it reads element 8 of `x`, which has 8; that access is left out" in process.stderr


def test_the_advice_fits_the_command(project):
    project.write("app.py", "raise SystemExit(1)")
    assert "--target sm_90" in project.ksweep("capture", "--out", "found", "--", sys.executable, "app.py").stderr
    assert "--target" not in capture(project).stderr
    refused = capture(project, target="cpu")
    assert (refused.returncode, "Triton has no target `cpu`" in refused.stderr) == (2, True)


@pytest.mark.full
def test_a_training_step_of_qwen3_is_captured_and_compiles(project):
    process = capture(project, "--skip-launches", target="sm_90", program=ROOT / "configs/packages/train_qwen3.py")
    assert process.returncode == 0, process.stderr
    sweep = project.run(inventory="found/inventory.yaml")
    assert sweep.failures() == []
    assert all(
        any(part in kernel for kernel in sweep.by("kernel"))
        for part in ("rms_norm_backward", "rope", "swiglu", "cross_entropy")
    )


@pytest.mark.full
@pytest.mark.parametrize("package", ["liger", "fla"])
def test_a_packages_operators_are_right_and_compile_for_both_vendors(project, package):
    inventory = ROOT / f"configs/packages/{package}.yaml"
    validated = project.run(inventory=inventory)
    assert (validated.failures(), validated.counts["pairs"] >= 20, validated.counts["unchecked"]) == ([], True, 0)
    assert project.run("--target=sm_90", "--target=gfx942", "--until=compile", inventory=inventory).failures() == []
