"""The kernels of real models, from the packages that `ops/setup --models` installs."""

import importlib.util
import json
import subprocess
import sys

import pytest
from harness import KERNELS, ROOT, SHARED, load
from plain_triton import compile_in_a_new_process, jobs_of

CONFIGS = ROOT / "configs"
PAIRS = {"gpt-oss": 182, "qwen3": 7}
BOTH = {"inventory": CONFIGS / "gpt-oss.yaml"}


@pytest.fixture(scope="module")
def compiled(module_project):
    return module_project.run(CONFIGS / "qwen3.yaml", **BOTH)


def test_every_pair_compiles_for_both_targets(compiled, module_project):
    assert (compiled.complaints(), compiled.counts["results"]) == ([], 2 * sum(PAIRS.values()))
    again = module_project.run(CONFIGS / "qwen3.yaml", **BOTH, out="again")
    assert (again.counts["compiles"], again.report["code_objects"]) == (0, compiled.report["code_objects"])


@pytest.mark.skipif(not SHARED.exists(), reason="the reference reports are not there")
@pytest.mark.parametrize("model", PAIRS)
@pytest.mark.parametrize("target", ["gfx950", "sm_90"])
def test_the_pairs_are_those_of_the_reference_surveys(compiled, model, target):
    ours, theirs = (
        load(compiled.folder / f"{model}.{target}.json"),
        load(SHARED / f"reference-reports/survey-{model}.json"),
    )
    assert [(p["kernel"], p["scenario"]) for p in ours["pairs"]] == [
        (p["kernel"], p["scenario"]) for p in theirs["pairs"]
    ]


def test_objects_are_byte_for_byte_those_of_a_normal_import(compiled, tmp_path):
    jobs = {(job["kernel"], job["target"]): job for job in jobs_of(compiled.folder, CONFIGS)}
    jobs = [job for job in jobs.values() if job["kernel"] != "_topk_topp_kernel"]  # it takes as long as all the rest
    assert compile_in_a_new_process(jobs, tmp_path) == [job["object"] for job in jobs]
    assert len(jobs) == 48


@pytest.mark.parametrize(
    "scenarios", [["D1*", "X1_full", "C0"], pytest.param(["*"], marks=pytest.mark.full)], ids=["some", "all"]
)
def test_the_pairs_can_be_launched_and_pass_their_oracles_at_a_small_size(project, scenarios):
    options = ["--target", "interpreter", "--until", "validate", *(f"--scenario={glob}" for glob in scenarios)]
    sweep = project.run(CONFIGS / "qwen3.yaml", *options, **BOTH)
    assert sweep.complaints() == []
    words = ("attention", "segments", "_fwd_kernel", "norm", "rope", "swiglu", "matmul")
    checked = [result["validation"] for result in sweep.report["results"] if any(w in result["kernel"] for w in words)]
    assert len(checked) == (88 if scenarios == ["*"] else 13)
    assert all(checked)


def test_nearly_all_kernels_of_two_packages_load():
    found = json.loads(subprocess.check_output([sys.executable, KERNELS / "load_packages.py", "liger_kernel", "vllm"]))
    of_liger = 193 if importlib.util.find_spec("transformers") else 205  # which 12 of its kernels ask for an NPU
    assert [(counts["loaded"], counts["kernels"]) for counts in found.values()] == [(of_liger, 215), (229, 239)]
