"""The Python package, as scripts and notebooks use it."""

import os
import re
import signal
import subprocess
import sys

import ksweep
import pytest
from harness import PATIENCE, ROOT, kernel, wait_until

README_LINES = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(os, "environ", project.environment)
    return project


def run_script(project, text, python=sys.executable):
    command = [python, project.write("script.py", text)]
    return subprocess.run(
        command, cwd=project.folder, env=project.environment, capture_output=True, text=True, timeout=PATIENCE
    )


def check_readme(project, python=sys.executable):
    process = run_script(project, README_LINES, python)
    assert process.returncode == 0, process.stderr
    validated, compiled = (ksweep.load(project.folder / f"ksweep-reports/{number}") for number in (1, 2))
    assert [(r["status"], r["validation"]["reference"]) for r in validated.results] == 5 * [("ok", "oracle")]
    assert (compiled.ok, compiled.data["counts"]["code_objects"]) == (True, 8)
    assert process.stdout.count("all ok") == 2


def test_the_readmes_lines_check_every_config_and_compile_for_two_gpus(project):
    assert len(README_LINES.splitlines()) <= 10
    check_readme(project)


def test_a_dict_is_an_inventory_and_a_report_is_a_table_and_a_page(here, capsys):
    variants = {"007": {}, "<b>": {"flags": "-O1"}}
    report = ksweep.run({"params": {"n": 64}, "kernels": [kernel(variants=variants)]}, out="my report", seed=3)
    assert (report.ok, [r["variant"] for r in report.results], len(report.comparisons)) == (True, list(variants), 1)
    assert "2/2 results" in capsys.readouterr().err
    table = ksweep.load("my report").to_pandas()
    assert (list(table.variant), bool((table.median_us > 0).all())) == (list(variants), True)
    assert "all ok" in repr(report)
    assert re.fullmatch(r'<iframe sandbox="allow-scripts" srcdoc="[^"<]+"[^<]*></iframe>', report._repr_html_())
    here.describe(kernel(source="twice.cpp", entry="absent"))
    assert not ksweep.run("inventory.json", progress=False).ok
    assert capsys.readouterr().err == ""


def test_bad_input_raises_the_commands_message(here):
    with pytest.raises(ksweep.InputError, match=r"there is no file twise.cpp; did you mean `twice.cpp`"):
        ksweep.run({"params": {"n": 1}, "kernels": [kernel(source="twise.cpp")]})
    with pytest.raises(ksweep.InputError, match="not a report's folder"):
        ksweep.load("nowhere")
    with pytest.raises(ksweep.InputError, match="give the inputs by scenario"):
        ksweep.compare({"f": abs}, {"x": 1})


def test_a_submitted_sweep_is_waited_for(here, fleet):
    fleet.serve()
    fleet.join("a")
    here.describe(kernel())
    sweep = ksweep.submit("inventory.json", until="validate")
    assert [r["worker"] for r in sweep.wait().results] == ["a"]
    assert sweep.status()["state"] == "finished"


def test_ctrl_c_ends_the_sweep_and_is_raised(project):
    project.write(
        "twice.cpp",
        '#include <cstdio>\nextern "C" void twice(float*, float*, int) {'
        ' fopen(STARTED, "w"); for (volatile int i = 0;;) i = 0; }',
    )
    project.describe(kernel(flags=[f'-DSTARTED="{project.folder}/started"']))
    script = project.write("script.py", "import ksweep\nksweep.run('inventory.json')")
    process = subprocess.Popen(
        [sys.executable, script], cwd=project.folder, env=project.environment, stderr=subprocess.PIPE, text=True
    )
    wait_until((project.folder / "started").exists)
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
    wait_until(lambda: not project.processes())


SCRIPT = """
import ksweep, torch, triton
import triton.language as tl
from helpers import offsets

@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["cols"])})
@triton.jit
def gather(table, rows, y, row_stride, col_stride, cols, floor, BLOCK: tl.constexpr):
    at = offsets(BLOCK)
    values = tl.load(table + tl.load(rows + tl.program_id(0)) * row_stride + at * col_stride, mask=at < cols)
    tl.store(y + tl.program_id(0) * cols + at, tl.maximum(values, floor), mask=at < cols)

def mine(t, r, floor):
    y = torch.empty(len(r), t.shape[1], device="cuda")
    gather[(len(r),)](t, r, y, *t.stride(), t.shape[1], floor)
    return y

def broken(table, rows, floor):
    return table[rows].view(3, 3)

inputs = {"a": {"table": torch.randn(20, 9).t(), "rows": torch.tensor([8, 0, 3]), "floor": -float("inf")}}
eager = lambda table, rows, floor: table[rows].clamp(min=floor)
report = ksweep.compare({"mine": mine, "eager": eager, "broken": broken}, inputs, targets="interpreter")
for result in report.results:
    print(result["variant"], result.get("runs_in"), result["reason"])
"""


def test_compare_takes_functions_of_a_script_and_their_layouts_from_the_examples(project):
    project.write(
        "helpers.py",
        "import triton, triton.language as tl\n@triton.jit\ndef offsets(N: tl.constexpr): return tl.arange(0, N)",
    )
    process = run_script(project, SCRIPT)
    mine, eager, broken = process.stdout.splitlines() or [process.stderr]
    assert (mine, eager) == ("mine replay None", "eager python None")
    assert "script.py:18: RuntimeError: shape '[3, 3]' is invalid" in broken


BACKWARD = """
import ksweep, torch

x = torch.randn(4, 8, requires_grad=True)
layer = torch.nn.Linear(8, 8)
def gradient(x):
    assert not torch.backends.cudnn.benchmark
    return torch.autograd.grad(torch.ops.aten.mul(x, x).sum(), x)[0]
def too_narrow(x):
    return x[:, 1:] * 2
report = ksweep.compare({"a": gradient, "b": too_narrow}, {"s": {"x": x}}, lambda x: 2 * x, ["interpreter"])
print(*(f"{r['kernel']} {r['reason']}" for r in report.results), sep="\\n")
print(ksweep.compare({"layer": layer}, {"s": {"x": x}}, layer, ["interpreter"]).results[0]["reason"])
"""


def test_compare_takes_gradients_modules_and_torchs_operators(project):
    process = run_script(project, BACKWARD)
    gradient, too_narrow, layer = process.stdout.splitlines() or [process.stderr]
    assert (gradient, layer) == ("gradient None", "None")
    assert "`too_narrow` returns `output` with the shape [4, 7]" in too_narrow


@pytest.fixture
def new_environment(project):
    """It borrows the checkout's torch and Triton, and not its `ksweep`."""
    folder = project.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    [packages] = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(str(next(ROOT.glob("build/venv/lib/python*/site-packages"))))
    return folder


def test_the_wheel_is_the_whole_set_up(project, new_environment):
    subprocess.run([ROOT / "ops/wheel", project.folder], check=True, capture_output=True)
    [wheel] = project.folder.glob("ksweep-*-py3-none-manylinux*.whl")
    subprocess.run([new_environment / "bin/pip", "install", "--quiet", "--no-index", wheel], check=True)
    [worker] = new_environment.glob("lib/*/site-packages/ksweep/bin/ksweep-worker")
    assert "ksweep.libs/libzmq" in subprocess.check_output(["ldd", worker], text=True)
    assert subprocess.check_output([new_environment / "bin/ksweep-worker", "--version"], text=True).strip()
    check_readme(project, new_environment / "bin/python")


@pytest.mark.full
def test_pip_builds_the_same_from_a_git_url(project, new_environment):
    subprocess.run([new_environment / "bin/pip", "install", "--quiet", f"git+file://{ROOT}"], check=True)
    check_readme(project, new_environment / "bin/python")
