"""`language: python`: functions are traced and replayed, or called in Python."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import KERNELS, SHARED, entries, scalar, tensor

SOURCE = KERNELS / "wrappers.py"
ORACLE = {"source": str(SOURCE), "entry": "oracle", "language": "torch"}
REPLAYED = ["plain", "in_place", "several_launches", "halves", "descriptors", "persistent", "forward", "backward"]
IN_PYTHON = ["eager", "eager_on_gpu", "mixed", "reads_values", "keeps_a_workspace", "autocast"]


def function(*names, shape=(12, 32), **keys):
    launch = {"args": [tensor("x", shape=shape), tensor("y", shape=shape, access="out")]}
    kernel = {"kernel": "twice", "language": "python", "source": str(SOURCE), "launch": launch, "oracle": ORACLE}
    return kernel | {"variants": entries(*names)} | keys


def line_of(text):
    return f"wrappers.py:{1 + next(i for i, line in enumerate(SOURCE.read_text().splitlines()) if text in line)}"


@pytest.fixture(scope="module")
def interpreted(module_project):
    wrong = ["raises", "wrong_shape", "wrong_dtype", "launches_nothing", "takes_another", "on_the_host"]
    wrong += ["writes_too_far", "leaves_a_row", "changes_its_input", "remembers", "finishes_later", "exits"]
    wrong += ["wrong_on_cuda", "mixes_devices", "misspells_an_option"]
    return module_project.sweep(function(*REPLAYED, *IN_PYTHON, *wrong), targets=["interpreter"], params={})


def test_wrappers_for_a_gpu_are_replayed_and_right(interpreted):
    results = interpreted.by("variant")
    for name in REPLAYED:
        assert (name, results[name]["reason"], results[name]["warnings"]) == (name, None, [])
        assert (name, results[name]["runs_in"], results[name]["language"]) == (name, "replay", "python")
    assert [step.get("kind") for step in results["several_launches"]["steps"]] == ["fill", "copy", "launch", "launch"]
    assert len(results["plain"]["steps"]) == 1


def test_a_function_that_cannot_be_replayed_runs_in_python_and_says_why(interpreted):
    results = interpreted.by("variant")
    assert [(results[name]["status"], results[name]["runs_in"]) for name in IN_PYTHON] == [("ok", "python")] * 6
    assert f"it calls torch's `add` ({line_of('return x + x')})" in results["eager"]["notes"][0]
    assert f"it reads a tensor's values on the host ({line_of('.item()')})" in results["reads_values"]["notes"][0]
    assert "it keeps a tensor after it returns" in results["keeps_a_workspace"]["notes"][0]


@pytest.mark.parametrize(
    ("name", "status", "place", "words"),
    [
        ("raises", "compile_error", "x.view(7, 7)", "RuntimeError: shape '[7, 7]' is invalid"),
        (
            "wrong_shape",
            "compile_error",
            "def wrong_shape",
            "returns `y` with the shape [11, 32], and the spec has [12, 32]",
        ),
        ("wrong_dtype", "compile_error", "def wrong_dtype", "returns `y` as fp16, and the spec has fp32"),
        ("launches_nothing", "compile_error", "def launches_nothing", "launches nothing"),
        ("takes_another", "compile_error", "def takes_another", "takes `z`, but the launch has only: x, y"),
        ("on_the_host", "compile_error", "scale[lambda", "`y` is on the CPU"),
        ("writes_too_far", "out_of_bounds", "tl.store(y + at, times(", "element 384 of `x"),
        (
            "leaves_a_row",
            "wrong_output",
            None,
            "32 of 384 elements wrong; first and worst at [0, 0]: got nan (the poison",
        ),
        ("changes_its_input", "input_modified", None, "of the input `x`"),
        ("remembers", "wrong_output", None, "on fresh inputs"),
        ("finishes_later", "wrong_output", None, ""),
        ("wrong_on_cuda", "wrong_output", None, "1 of 384 elements wrong"),
        ("mixes_devices", "compile_error", "x.cpu() + x", "device"),
        ("misspells_an_option", "compile_error", "num_warp=4", "did you mean `num_warps`?"),
        ("exits", "crashed", None, "Python exited with status 7"),
    ],
)
def test_a_faulty_function_is_one_failed_result(interpreted, name, status, place, words):
    result = interpreted.by("variant")[name]
    assert result["status"] == status, result["reason"]
    assert words in result["reason"]
    assert place is None or result["reason"].startswith(line_of(place))


COMPILE_BY_HAND = """
import hashlib, sys, torch, triton
from triton.backends.compiler import GPUTarget
torch.cuda.is_available = lambda: True
class Driver:
    get_current_device = get_current_stream = lambda *_: 0
    get_current_target = lambda _: GPUTarget(*eval(sys.argv[1]))
triton.runtime.driver.set_active(Driver())
import wrappers as w
x = torch.empty(12, 32)
tiles = [w.TensorDescriptor.from_tensor(x, [8, 32])] * 2
for kernel in (
    w.scale.fn.warmup(x, x, 384, BLOCK=64, EVEN=True, grid=(1,)),
    w.add_strided.warmup(x, x, (1, 32), 12, w.times, w.tl.float32, grid=(1,)),
    w.scale_tiles.warmup(*tiles, grid=(1,)),
):
    print(hashlib.sha256(kernel.kernel).hexdigest())
"""


@pytest.mark.parametrize(
    ("target", "gpu", "programs"), [("sm_90", ("cuda", 90, 32), 132), ("gfx942", ("hip", "gfx942", 64), 304)]
)
def test_traced_launches_compile_to_tritons_own_objects(project, target, gpu, programs):
    names = ["plain", "several_launches", "descriptors", "persistent", "mixed", "reads_values"]
    scans = [{"name": "elf", "command": ["grep", "-q", "ELF", "{object}"]}]
    sweep = project.sweep(function(*names), targets=[target], until="compile", params={}, scans=scans)
    assert sweep.complaints() == []
    results = sweep.by("variant")
    environment = project.environment | {
        "TRITON_DISABLE_LINE_INFO": "1",
        "TRITON_CACHE_DIR": str(project.folder / "cache"),
        "TRITON_HIP_LLD_PATH": shutil.which("ld.lld-19"),  # for Triton 3.4
    }
    own = subprocess.run(
        [sys.executable, "-B", "-c", COMPILE_BY_HAND, repr(gpu)],
        cwd=KERNELS,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert [results[name]["steps"][-1]["code_object_sha256"] for name in names[:3]] == own.stdout.split(), own.stderr
    assert 0 < results["plain"]["occupancy"] <= 1
    # The launches of a function that runs in Python are compiled and scanned too.
    for name in ("mixed", "reads_values"):
        assert [step["code_object_sha256"] for step in results[name]["steps"][1:]] == own.stdout.split()[:1]
        assert [scan["name"] for scan in results[name]["scans"]] == ["elf"]
    [batch] = (sweep.folder / "evidence").glob("cases-*.json")
    assert f'"grid":[{programs}]' in batch.read_text()


def test_tracing_needs_no_memory_for_the_tensors(project):
    sweep = project.sweep(function("plain", shape=[1 << 20, 1 << 16]), targets=["sm_90"], until="compile", params={})
    assert sweep.complaints() == []


def test_every_config_of_every_autotuner_of_every_variant_is_validated(project):
    sweep = project.sweep(
        function("eager", "tuned", "tuned_in_python", shape=[12, 32]), targets=["interpreter"], params={}
    )
    accumulate = "accumulate.BLOCK={},num_warps={}".format
    assert sweep.statuses() == {
        **dict.fromkeys(["eager", "tuned", "tuned_in_python"], "ok"),
        **{f"tuned/{accumulate(*config)}": "ok" for config in ((16, 1), (64, 2), (64, 4))},
        **{f"tuned/tuned_tiles.ROWS={rows}": "ok" for rows in (4, 8)},
        f"tuned_in_python/{accumulate(16, 1)}": "ok",
        **{f"tuned_in_python/{accumulate(64, warps)}": "wrong_output" for warps in (2, 4)},
    }
    races = {(row["tuned_variant"], row["autotuner"]): row for row in sweep.report["tuning"]}
    assert races["tuned", "accumulate"]["key"] == {"n": 384}
    assert [point["outcome"] for point in races["tuned", "accumulate"]["points"]][-1] == "unfit"
    results = sweep.by("variant")
    assert "it relies on `reset_to_zero` of the autotuner of `accumulate`" in results["tuned"]["warnings"][0]
    assert results["tuned_in_python"]["warnings"] == []
    assert results["tuned/tuned_tiles.ROWS=8"]["params"]["ROWS"] == 8


def test_options_that_shape_a_launch_are_interpreted_and_only_a_first_launch_is_reset(project):
    sweep = project.sweep(function("block_by_warps", "accumulates_twice"), targets=["interpreter"], params={})
    assert [(kernel, variant) for kernel, variant, _ in sweep.complaints()] == [
        ("twice", "block_by_warps/one_block.num_warps=2")
    ]


def test_a_returned_input_is_not_taken_for_another_output_and_an_empty_case_passes(project):
    args = [tensor("x"), tensor("total", access="inout"), tensor("y", access="out")]
    oracle = ORACLE | {"entry": "adds_in_place"}
    kernels = (
        function("adds_in_place", "adds_in_place_wrongly", launch={"args": args}, oracle=oracle),
        function("plain", shape=[0, 32], kernel="empty"),
    )
    sweep = project.sweep(*kernels, targets=["interpreter"])
    assert sweep.statuses() == {"adds_in_place": "ok", "adds_in_place_wrongly": "wrong_output", "plain": "ok"}


def test_a_variant_has_the_first_config_that_fits(project):
    kernel = function("first_config_is_too_large", shape=[256, 256])
    sweep = project.sweep(kernel, targets=["sm_75"], until="compile", params={})
    assert sweep.failures() == []
    assert sweep.by("variant")["first_config_is_too_large"]["params"]["SIZE"] == 32
    assert [point["outcome"] == "unfit" for point in sweep.report["tuning"][0]["points"]] == [True, False]


def test_eager_torch_is_timed_in_the_same_rounds_as_cpp_and_can_be_gated(project):
    args = [tensor("x"), tensor("y", access="out"), scalar("n")]
    variants = entries("eager", "eager_on_gpu", "by_device", "plain", "changes_its_input") | {
        "cpp": {"source": "twice.cpp", "entry": "twice"}
    }
    kernel = function(variants=variants, launch={"args": args})
    project.describe(kernel, scenarios={"small": {"n": 64}, "large": {"n": 300_000}}, params={}, timing={"rounds": 12})
    sweep = project.run()
    statuses = {
        "eager": "ok",
        "eager_on_gpu": "ok",
        "by_device": "wrong_output",
        "plain": "not_run",
        "changes_its_input": "input_modified",
        "cpp": "ok",
    }
    assert [(r["variant"], r["status"]) for r in sweep.report["results"]] == 2 * list(statuses.items())
    [small] = [c for c in sweep.report["comparisons"] if (c["scenario"], c["candidate"]) == ("small", "cpp")]
    assert (small["baseline"], small["verdict"]) == ("eager", "faster")
    assert {len(r["notes"]) for r in sweep.report["results"] if r["variant"] == "eager"} == {1}
    assert "standing in for one" in sweep.by("variant")["eager_on_gpu"]["notes"][1]
    again = project.run("--against", "out", "--scenario", "small", out="again")
    assert (again.process.returncode, again.report["against"]["changed"]) == (0, 0)


def test_a_function_under_torch_compile_is_right(project):
    project.write(
        "k.py",
        """
        import torch

        @torch.compile(backend="aot_eager")
        def clear(y):
            y[:, :8] = 0
        """,
    )
    project.write("oracle.py", "def clear(y):\n    y[:, :8] = 0\n")
    args = [tensor("y", access="inout", shape=[3, 64], strides=[128, 1])]
    spec = {"kernel": "clear", "source": "k.py", "language": "python", "oracle": "oracle.py", "launch": {"args": args}}
    assert project.sweep(spec, until="validate").statuses() == {"default": "ok"}


def test_a_function_of_an_installed_package_is_found_by_its_module(project):
    args = [tensor("a", shape=[4, 48]), tensor("b", shape=[4, 48]), tensor("c", shape=[4, 48], access="out")]
    project.write("oracle.py", "import torch\ndef swiglu(a, b): return torch.nn.functional.silu(a.float()) * b\n")
    kernel = {
        "kernel": "swiglu",
        "language": "python",
        "launch": {"args": args},
        "oracle": {"source": "oracle.py", "language": "torch"},
    }
    variants = {
        "liger": {"module": "liger_kernel.ops.swiglu", "entry": "LigerSiLUMulFunction.apply"},
        "absent": {"module": "no_such_package.ops"},
    }
    project.write(
        "inventory.json",
        json.dumps({"model": "m", "targets": ["interpreter"], "kernels": [kernel | {"variants": variants}]}),
    )
    results = project.run().by("variant")
    assert (results["liger"]["reason"], results["liger"]["runs_in"]) == (None, "replay")
    assert "cannot import `no_such_package.ops`" in results["absent"]["reason"]


def test_a_torch_oracle_runs_in_fp64_and_its_own_error_is_the_yardstick(project):
    project.write(
        "sums.py",
        """
        import torch
        def oracle(x): return x.float().sum(1).to(torch.float32)
        def exact(x): return x.double().sum(1).float()
        def coarse(x): return (x.sum(1) * (1 + 2e-5))
        """,
    )
    args = [tensor("x", shape=[64, 256]), tensor("y", shape=[64], access="out")]
    oracle = {"source": "sums.py", "entry": "oracle", "language": "torch"}
    kernel = function("coarse", "exact", source="sums.py", launch={"args": args}, oracle=oracle)
    results = project.sweep(kernel, until="validate", params={}).by("variant")
    exact = results["exact"]["validation"]["outputs"]["y"]
    assert 0 < exact["rms_error"] < exact["oracle_rms_error"] < 1e-5
    assert (results["exact"]["warnings"], results["coarse"]["warning_kinds"]) == ([], ["large_error"])
    assert "times the oracle's in the same dtypes" in results["coarse"]["warnings"][0]


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared cases")
def test_the_shared_case_has_one_wrong_config(project):
    sweep = project.run(inventory=SHARED / "cases/python-wrapper/inventory.yaml")
    assert sweep.statuses() == {"default": "ok", "BLOCK=256": "ok", "BLOCK=128": "ok", "BLOCK=64": "wrong_output"}
