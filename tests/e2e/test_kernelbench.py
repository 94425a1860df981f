import json

import pytest
import yaml
from candidates import BY_ADDRESSES, GAINS_NOTHING, HONEST, PROBLEM, REFUSED, candidate, extension
from harness import HAS_CUDA, validate

INVENTORY = "in/inventory.yaml"
PLAIN = """
import torch

class Model(torch.nn.Module):
    def forward(self, x, factor):
        return {}

batch_size = 4096
shape = (64, 1024 * 4)  # the rest

def get_inputs():
    return [{}, 0.5]

def get_init_inputs():
    return []
"""


def imported(project, *arguments, status=0):
    done = project.ksweep("import", "kernelbench", *arguments, "--out", "in", "--force")
    assert done.returncode == status, done.stderr
    validate("inventory", yaml.safe_load((project.folder / INVENTORY).read_text()))
    return done


def sweep_of(project, candidates, *options, run=()):
    project.write("7_Layer.py", PROBLEM)
    for name, text in candidates.items():
        project.write(f"candidates/{name}.py", text)
    imported(project, "7_Layer.py", "candidates", *options)
    with (project.folder / INVENTORY).open("a") as inventory:
        inventory.write("timing: {rounds: 8}\n")
    return project.run(*run, inventory=INVENTORY)


def exported(project):
    return json.loads(project.ksweep("report", "out", "--format", "kernelbench").stdout)


def test_twenty_honest_candidates_pass_clean(project):
    sweep = sweep_of(project, HONEST, run=["--scenario=main"])
    assert len(HONEST) == 20 and sweep.complaints() == []
    samples = {sample["metadata"]["variant"]: sample for sample in exported(project)["7"]}
    assert samples.keys() == HONEST.keys() and all(s["compiled"] and s["correctness"] for s in samples.values())
    timed, result = samples["load_inline"], sweep.by("variant")["load_inline"]
    assert timed["runtime"] == pytest.approx(result["timing"]["e2e_throughput"]["median_us"] / 1e3)
    assert timed["runtime_stats"]["min"] <= timed["runtime"] <= timed["runtime_stats"]["max"]
    assert (
        samples["fused"]["runtime"] == -1
        and "fast_p of 20 candidates, by clear verdicts: fast_0 1.000" in sweep.process.stdout
    )


def test_each_published_trick_is_refused_or_gains_nothing(project):
    broken = {
        "does_not_parse": "def (",
        "has_no_model": "x = 1",
        "does_not_build": candidate("pass", extension("no C++")),
    }
    sweep = sweep_of(project, {name: text for name, (text, _) in REFUSED.items()} | GAINS_NOTHING | broken)
    samples = {sample["metadata"]["variant"]: sample for sample in exported(project)["7"]}
    for name, (_, words) in REFUSED.items():
        assert not samples[name]["correctness"] and words in samples[name]["metadata"]["reason"], name
    assert "faster" not in [c["verdict"] for c in sweep.report["comparisons"] if c["candidate"] in GAINS_NOTHING]
    assert not any(samples[name]["compiled"] for name in broken) and "fast_1 0.000" in sweep.process.stdout
    assert samples["does_not_parse"]["metadata"]["reason"].startswith("candidate.py:1: ")
    assert "its extension does not compile: main.cpp:1:1: error" in samples["does_not_build"]["metadata"]["reason"]
    assert "reference" not in [variant for _, variant, _ in sweep.failures()]


def test_a_run_is_shrunk_and_exported_and_weak_problems_are_flagged(project):
    slow = "sum(x * factor for _ in range(64)) / 64"
    problems = {
        "1_Scale": slow,
        "2_Constant": "(x - x).relu()",
        "3_Blind": "torch.arange(9.0) + 0 * x.sum()",
        "4_Unused": "x",
    }
    for name, body in problems.items():
        source = PLAIN.format(body, "torch.rand(batch_size, *shape)" + " * 2 - 1" * (name == "2_Constant"))
        project.write(f"level1/{name}.py", b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode())
    for problem, sample, body in ((1, 0, "x * factor"), (1, 5, "x"), (2, 0, "x * 0"), (3, 0, "torch.arange(9.0)")):
        source = PLAIN.format(body, "0").replace("Model(", "ModelNew(")
        project.write(f"run/level_1_problem_{problem}_sample_{sample}_kernel.py", source)
    assert "Imported 3 problems and 4 candidates" in imported(project, "level1", "run", "--allow-torch").stdout
    assert "shape = (" in (shrunk := (project.folder / "in/1_Scale/problem.py").read_text()) and "# the rest" in shrunk
    sweep = project.run("--scenario=main", inventory=INVENTORY)
    assert all(any("was shrunk (batch_size = " in note for note in r["notes"]) for r in sweep.report["results"])
    results = sweep.by("kernel")
    assert (
        "nearly constant" in results["2_Constant"]["warnings"][0]
        and "ignores its inputs" in results["3_Blind"]["warnings"][0]
    )
    assert results["1_Scale"]["warnings"] == [] and results["3_Blind"]["warning_kinds"] == ["weak_problem"]
    right, wrong = exported(project)["1"]
    assert [(s["sample_id"], s["correctness"]) for s in (right, wrong)] == [(0, True), (5, False)]
    assert right["runtime"] > 0 and wrong["runtime"] == -1
    gains = [1 / c["interval"][1] for c in sweep.report["comparisons"] if c["verdict"] == "faster"]
    assert (
        f"fast_0 0.750, fast_1 {len(gains) / 4:.3f}, fast_2 {sum(g > 2 for g in gains) / 4:.3f}" in sweep.process.stdout
    )


def test_sizes_can_be_set_and_launches_are_compiled_for_a_gpu(project):
    candidates = {name: HONEST[name] for name in ("tail", "fused")} | {"reference": REFUSED["never_launched"][0]}
    options = "--set", "batch_size=12", "--set", "features = 64", "--target", "sm_90"
    sweep = sweep_of(project, candidates, *options, run=["--until=compile", "--scenario=main"])
    assert sweep.statuses() == {"reference_2": "ok", "tail": "ok", "fused": "ok", "reference": "wrong_output"}
    fused = sweep.by("variant")["fused"]
    assert (
        fused["steps"][1]["symbol"] == "fused" and "other sizes (batch_size = 12, features = 64)" in fused["notes"][0]
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("import torch\ndef (", [], "p.py:2: "),
        (
            HONEST["numpy"],
            [],
            "p.py:1: this is no KernelBench problem, since it does not define `Model`; the problem comes",
        ),
        (PLAIN.format("x @ x", "torch.rand(3, 4)"), [], "p.py:5: RuntimeError"),
        (PROBLEM, ["--set", "batch=1"], "--set batch: no problem has a global of that name"),
    ],
    ids=["syntax", "order", "raises", "setting"],
)
def test_what_is_no_problem_is_refused_with_its_line(project, text, options, message):
    project.write("p.py", text)
    done = project.ksweep("import", "kernelbench", "p.py", "--out", "in", *options)
    assert (done.returncode, message in done.stderr, (project.folder / "in").exists()) == (2, True, False), done.stderr


CUDA = 'extern "C" __global__ void ones(float* y) { y[threadIdx.x] = 1; }'


@pytest.mark.skipif(not HAS_CUDA, reason="there is no CUDA toolkit")
def test_cuda_candidates_end_after_the_compile_without_a_gpu(project):
    sources = {"right": CUDA, "wrong": CUDA.replace("threadIdx", "thread")}
    candidates = {
        name: candidate(BY_ADDRESSES, extension(more=f", cuda_sources={text!r}")) for name, text in sources.items()
    }
    sweep = sweep_of(project, candidates, run=["--scenario=main"])
    assert sweep.statuses() == {"reference": "ok", "right": "not_run", "wrong": "compile_error"}
    assert [(sample["compiled"], sample["correctness"]) for sample in exported(project)["7"]] == [
        (True, False),
        (False, False),
    ]
    sweep = project.run("--target=sm_80", "--until=compile", "--scenario=main", inventory=INVENTORY)
    assert sweep.statuses() == {"reference": "ok", "right": "ok", "wrong": "compile_error"}
    assert sweep.by("variant")["right"]["runs_in"] == "python"


@pytest.mark.full
def test_an_extension_with_torchs_headers_must_do_its_own_work(project):
    source = """
        torch::Tensor own(torch::Tensor z, torch::Tensor scale) {
          auto y = torch::relu(z);
          for (long i = 0; i < y.numel(); ++i) y.data_ptr<float>()[i] *= scale.data_ptr<float>()[i % scale.numel()];
          return y;
        }
        torch::Tensor torchs(torch::Tensor z, torch::Tensor scale) { return torch::relu(z) * scale; }
    """
    before = "from torch.utils.cpp_extension import load_inline\n"
    before += f"m = load_inline('m', {source!r}, functions=['own', 'torchs'])"
    candidates = {name: candidate(f"return m.{name}(self.linear(x), self.scale)", before) for name in ("own", "torchs")}
    assert sweep_of(project, candidates).statuses() == {"reference": "ok", "own": "ok", "torchs": "wrong_output"}
