import json
import subprocess

import pytest
import torch
from harness import python_with
from safetensors.torch import save_file

REFERENCE = """
import torch
def run(x, rows, gain, eps):
    y = x[rows.long()].float() * gain.float() + eps
    return y.to(x.dtype), y.sum(1)
def make(axes, device):
    rows = torch.randperm(axes["batch"], dtype=torch.int32, device=device)
    return {"rows": rows, "eps": 1 / axes["half"]}
"""
DEFINITION = {
    "name": "gather_h32",
    "op_type": "gather",
    "axes": {"batch": {"type": "var"}, "hidden": {"type": "const", "value": 32}},
    "inputs": {
        "x": {"shape": ["batch", "hidden"], "dtype": "bfloat16"},
        "rows": {"shape": ["batch"], "dtype": "int32"},
        "gain": {"shape": ["hidden"], "dtype": "bfloat16"},
        "eps": {"shape": None, "dtype": "float32"},
    },
    "outputs": {
        "y": {"shape": ["batch", "hidden"], "dtype": "bfloat16"},
        "sums": {"shape": ["batch"], "dtype": "float32"},
    },
    "reference": REFERENCE,
}
TRITON = """
import triton
import triton.language as tl
from .sizes import HIDDEN

@triton.jit
def gather(x, rows, gain, eps, y, sums, H: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, H)
    value = tl.load(x + tl.load(rows + row) * H + at).to(tl.float32) * tl.load(gain + at).to(tl.float32) + eps
    tl.store(y + row * H + at, value)
    tl.store(sums + row, tl.sum(value))

def run(x, rows, gain, eps, y, sums):
    gather[(len(x),)](x, rows, gain, eps, y, sums, HIDDEN)
"""


def solution(name, language, content, path="main.py", passes_outputs=False, **others):
    spec = {"language": language, "target_hardware": ["H100"], "entry_point": f"{path}::run"}
    sources = [{"path": file, "content": text} for file, text in ({path: content} | others).items()]
    spec["destination_passing_style"] = passes_outputs
    return {"name": name, "definition": "gather_h32", "author": "tests", "spec": spec, "sources": sources}


def workload(uuid, batch, **inputs):
    return {"uuid": uuid, "axes": {"batch": batch}, "inputs": {"x": {"type": "random"}} | inputs}


def stored(key):
    return {"type": "safetensors", "path": "./blob/inputs.safetensors", "tensor_key": key}


WORKLOADS = [
    workload("0001", 3, rows=stored("three"), gain=stored("gain"), eps={"type": "scalar", "value": 1e-05}),
    workload("0002", 2, rows=stored("two"), gain={"type": "random"}, eps={"type": "scalar", "value": 0.5}),
]
SOLUTIONS = {
    "PASSED": solution("in/triton", "triton", TRITON, "my-src/main.py", True, **{"my-src/sizes.py": "HIDDEN = 32"}),
    "PASSED ": solution(
        "by_name",
        "python",
        REFERENCE.replace("y.to(x.dtype), y.sum(1)", "dict(sums=y.sum(1), y=y.to(x.dtype))"),
        "my-file.py",
    ),
    "INCORRECT_NUMERICAL": solution("wrong", "python", REFERENCE.replace("+ eps", "+ 1")),
    "INCORRECT_SHAPE": solution("shape", "python", REFERENCE.replace("sum(1)", "sum(0)")),
    "INCORRECT_DTYPE": solution("dtype", "python", REFERENCE.replace(".to(x.dtype)", "")),
    "COMPILE_ERROR": solution("syntax", "python", "def ("),
    "RUNTIME_ERROR": solution("raises", "python", "def run(*inputs):\n    raise ValueError"),
    "": solution("cuda", "cuda", "__global__ void run() {}", "main.cu"),
}


def write_data_set(project):
    project.write("set/definitions/gather/gather_h32.json", json.dumps(DEFINITION, indent=1))
    lines = [json.dumps({"definition": "gather_h32", "workload": each, "solution": None}) for each in WORKLOADS]
    project.write("set/workloads/gather_h32.JSONL", b"\xef\xbb\xbf" + "\r\n".join([*lines, "", ""]).encode())
    for number, each in enumerate(SOLUTIONS.values()):
        project.write(f"set/solutions/{number}.json", json.dumps(each, indent=1))
    tensors = {
        "three": torch.tensor([2, 0, 1]).int(),
        "two": torch.tensor([1, 1]).int(),
        "gain": torch.rand(32).bfloat16(),
    }
    save_file(tensors, project.write("set/blob/inputs.safetensors", ""))


@pytest.fixture(scope="module")
def swept(module_project):
    write_data_set(module_project)
    done = module_project.ksweep("import", "flashinfer", "set", "--out", "in")
    assert done.returncode == 0, done.stderr
    with (module_project.folder / "in/inventory.yaml").open("a") as inventory:
        inventory.write("timing: {rounds: 2}\n")
    sweep = module_project.run(inventory="in/inventory.yaml")
    return sweep, module_project.ksweep("report", "out", "--format", "flashinfer").stdout


def test_each_solution_gets_its_status_on_each_workload(swept):
    sweep, lines = swept
    traces = [json.loads(line) for line in lines.splitlines()]
    expected = [(each["name"], status.strip()) for status, each in SOLUTIONS.items() if status]
    for stated in WORKLOADS:
        own = [trace for trace in traces if trace["workload"] == stated and trace["definition"] == "gather_h32"]
        assert sorted((trace["solution"], trace["evaluation"]["status"]) for trace in own) == sorted(expected)
    assert sweep.statuses()["cuda"] == "not_run" and "written in cuda" in sweep.by("variant")["cuda"]["reason"]
    assert sweep.by("variant")["in_triton"]["runs_in"] == "replay"
    timed = next(trace for trace in traces if trace["solution"] == "by_name")["evaluation"]["performance"]
    assert timed["latency_ms"] > 0 and timed["speedup_factor"] == 1  # two rounds give no clear verdict


# The package's own __init__ imports what needs a GPU's toolchain.
LOADS = """
import importlib.util, sys
sys.modules["flashinfer_bench"] = importlib.util.module_from_spec(importlib.util.find_spec("flashinfer_bench"))
from flashinfer_bench.data import TraceSet
print(sum(map(len, TraceSet.from_path("set").traces.values())))
"""


def test_flashinfer_bench_loads_the_data_set_with_its_traces(module_project, swept):
    module_project.write("set/traces/gather_h32.jsonl", swept[1])
    (module_project.folder / "set/workloads/gather_h32.JSONL").unlink()  # it takes no byte order mark
    command = [python_with("flashinfer-bench==0.1.2"), "-c", LOADS]
    assert subprocess.check_output(command, cwd=module_project.folder, text=True).strip() == "14"


def test_sol_execbench_has_computed_axes_custom_inputs_and_tolerances(project):
    axes = DEFINITION["axes"] | {"half": {"type": "expr", "expression": "hidden // 2"}}
    project.write("p/definition.json", json.dumps(DEFINITION | {"axes": axes, "custom_inputs_entrypoint": "make"}))
    stated = workload("w", 5, rows={"type": "custom"}, eps={"type": "custom"}) | {"tolerance": {"max_atol": 0.125}}
    project.write("p/workload.jsonl", json.dumps(stated))
    project.write("p/copy/definition.json", (project.folder / "p/definition.json").read_text())
    project.write("p/other/definition.json", json.dumps(DEFINITION | {"name": "other"}))
    fixed = solution("fixed_eps", None, REFERENCE.replace("+ eps", "+ 0.0625"))
    fixed["spec"]["languages"] = ["pytorch"]
    project.write("p/solution.json", json.dumps(fixed))
    assert project.ksweep("import", "flashinfer", "p", "--out", "in").returncode == 0
    sweep = project.run("--until=validate", inventory="in/inventory.yaml")
    assert sweep.complaints() == []
    assert sweep.by("variant")["fixed_eps"]["validation"]["outputs"]["y"]["atol"] == 0.125


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("definitions/gather/gather_h32.json", '"int32"', '"int31"', "gather_h32.json:25: `int31` is no dtype"),
        ("workloads/gather_h32.JSONL", '"0002"', "0002", "gather_h32.JSONL:2: this is not JSON"),
        (
            "solutions/2.json",
            '"path": "main.py"',
            '"path": "../main.py"',
            "2.json:13: the path '../main.py' names no file",
        ),
    ],
)
def test_a_file_that_is_not_of_the_format_is_refused_with_its_line(project, file, old, new, message):
    write_data_set(project)
    project.write(f"set/{file}", (project.folder / "set" / file).read_text().replace(old, new))
    done = project.ksweep("import", "flashinfer", "set", "--out", "in")
    assert (done.returncode, message in done.stderr, (project.folder / "in").exists()) == (2, True, False), done.stderr
