"""Every supported release of Triton, and those before and after."""

import re
import subprocess
from importlib.metadata import distribution
from pathlib import Path

import pytest
import triton
from harness import ROOT, constexpr, kernel, python_with
from plain_triton import compile_in_a_new_process, jobs_of_points
from test_gpu_drivers import TRACED, both, gpu  # noqa: F401
from test_triton import FEATURES, N, X, Y, with_feature
from test_triton_stages import sums

OLDEST, *BETWEEN, NEWEST = "3.4.0", "3.5.1", "3.7.1", "3.8.0", "3.9.0"
every_release = pytest.mark.parametrize(
    "release", [OLDEST, NEWEST, *(pytest.param(r, marks=pytest.mark.full) for r in BETWEEN)]
)
ORACLE = {"source": "oracle.py", "entry": "twice"}


@pytest.fixture
def python(project, release):
    project.write("oracle.py", "def twice(x, y):\n    y[...] = 2 * x\n")
    project.environment["KSWEEP_PYTHON"] = python_with(f"triton=={release}")
    project.environment["STAND_IN_TRITON"] = release.split(".")[1]
    return project.environment["KSWEEP_PYTHON"]


def features(*names):
    return [with_feature(name, FEATURES[name], **{"num_warps": 4} if "gpu" in name else {}) for name in names]


def traced(project, **keys):
    project.write("traced.py", TRACED)
    return kernel("one", "traced.py", [X, Y], language="python", oracle=ORACLE, **keys)


@every_release
def test_kernels_and_traced_functions_are_interpreted(project, python, release):
    faulty = with_feature("nested", [X, Y | {"shape": [63]}, N]) | {"kernel": "nested@past"}
    sweep = project.sweep(*features(*FEATURES), traced(project), faulty, targets=["interpreter"], params={"n": 64})
    assert [name for name, _, _ in sweep.failures()] == ["nested@past"], sweep.failures()
    assert release in sweep.report["environments"]["devices"][0]["model"]


@every_release
@both
def test_a_launch_has_the_arguments_that_its_object_declares(project, python, gpu):  # noqa: F811
    kernels = features("with_descriptors", "with_tuples", "with_options")
    sweep = project.sweep(*kernels, targets=[gpu.target], params={"n": 64}, until="validate")
    assert sweep.failures() == []


@every_release
def test_objects_are_tritons_own_and_have_their_stages(project, python):
    project.describe(sums(project, {"warps": [4, 2]}), targets=["sm_90", "gfx942"], until="compile")
    sweep = project.run()
    jobs = jobs_of_points(sweep.folder, "k")
    assert compile_in_a_new_process(jobs, project.folder / "cache", python=python) == [job["object"] for job in jobs]
    ttir = project.ksweep("show", "out", "sums", "*", "default", "--stage=ttir").stdout
    assert ("tt.dot" in ttir, "loc(" in ttir) == (True, False)
    fit = project.run("--until=fit", out="fit")
    shared = [[r["steps"][0]["resources"]["shared_bytes"] for r in each.report["results"]] for each in (sweep, fit)]
    assert shared[0] == shared[1]


@pytest.mark.full
@every_release
def test_the_tests_of_the_interpreter_and_of_tracing_pass_with_it(project, python):
    files = [
        ROOT / f"tests/e2e/test_{name}.py" for name in ("interpreter", "triton", "autotune", "python", "capture_target")
    ]
    command = [python, "-m", "pytest", "-q", "-x", f"--basetemp={project.folder}/tests", *files]
    done = subprocess.run(command, env=project.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.full
def test_torch_functions_pass_with_the_newest_torch(project):
    python = project.environment["KSWEEP_PYTHON"] = python_with("torch==2.16.0")
    files = [ROOT / f"tests/e2e/test_{name}.py" for name in ("python", "torch", "capture_target")]
    done = subprocess.run(
        [python, "-m", "pytest", "-q", "-x", f"--basetemp={project.folder}/tests", *files],
        env=project.environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_each_variant_is_interpreted_by_its_own_toolchain(project):
    project.write(
        "k.py",
        """
        import triton
        import triton.language as tl

        @triton.jit
        def twice(x, y, n: tl.constexpr):
            tl.store(y + tl.arange(0, n), tl.load(x + tl.arange(0, n)) * (2 if triton.__version__ < "3.9" else 3))
        """,
    )
    spec = kernel(source="k.py", args=[X, Y, constexpr("n")])
    project.describe(spec | {"launch": spec["launch"] | {"grid": [1]}}, targets=["interpreter"], params={"n": 64})
    sweep = project.run(f"--toolchain=new={python_with(f'triton=={NEWEST}')}", "--compare-toolchains=default,new")
    assert sweep.statuses() == {"default": "ok", "new": "wrong_output"}


def as_release(project, version, change=""):
    """Gives the project the installed Triton under another version, with some code run at the end of its import."""
    project.write("oracle.py", "def twice(x, y):\n    y[...] = 2 * x\n")
    project.write(f"site/triton-{version}.dist-info/METADATA", f"Name: triton\nVersion: {version}\n")
    project.write(
        f"site/triton-{version}.dist-info/entry_points.txt", distribution("triton").read_text("entry_points.txt")
    )
    real = Path(triton.__file__)
    project.write("site/triton/__init__.py", f"{real.read_text()}\n{change}\n".encode())
    for entry in real.parent.iterdir():
        if entry != real and entry.name != "__pycache__":
            (project.folder / "site/triton" / entry.name).symlink_to(entry)
    project.environment["PYTHONPATH"] = str(project.folder / "site")


def test_an_older_release_is_refused_and_functions_without_triton_still_run(project):
    as_release(project, "3.3.1", "raise ImportError")
    project.write("eager.py", "def twice(x):\n    return 2 * x\n")
    eager = kernel(source="eager.py", args=[X, Y], language="python", oracle=ORACLE)
    sweep = project.sweep(*features("nested"), eager, targets=["gfx942", "cpu"], params={"n": 64}, until="validate")
    assert [result["status"] for result in sweep.report["results"]] == ["not_run", "not_run", "ok"]
    assert "Triton 3.3.1 is too old; ksweep supports Triton 3.4 to 3.9" in sweep.report["results"][0]["reason"]


UNKNOWN_FLAG = """
import triton.tools.tensor_descriptor as module
module.TensorDescriptor.__dataclass_fields__.pop("padding")
"""


@pytest.mark.parametrize(
    ("change", "target", "words"),
    [
        ("", "gfx942", None),
        ("", "interpreter", None),
        (
            UNKNOWN_FLAG,
            "gfx942",
            "its check of a launch on gfx942 has failed: ksweep does not know how this Triton passes",
        ),
        ("import triton.runtime.interpreter as i; del i._implicit_cvt", "interpreter", "its check of a launch on"),
        ("del triton.runtime.JITFunction.is_gluon", "gfx942", "its check of tracing has failed"),
    ],
    ids=["equal", "equal interpreter", "parameters", "interpreter", "tracing"],
)
def test_a_newer_release_is_checked_first_and_no_kernel_is_blamed(project, change, target, words):
    as_release(project, "9.9.0", change)
    kernels = [traced(project, tune=False)] if "tracing" in (words or "tracing") else features("with_descriptors")
    sweep = project.sweep(*kernels, targets=[target], params={"n": 64}, until="compile")
    [result] = sweep.report["results"]
    assert result["status"] == ("not_run" if words else "ok"), result["reason"]
    assert not words or f"ksweep does not know triton 9.9.0, and {words}" in result["reason"]


def test_a_mismatch_that_the_check_misses_is_not_the_kernels_either(project):
    as_release(project, "9.9.0", "import triton.runtime.autotuner as a; del a.Config.all_kwargs")
    sweep = project.sweep(*features("tuned", "nested"), targets=["interpreter"], params={"n": 64})
    assert sweep.statuses("kernel") == {"tuned": "not_run", "nested": "ok"}
    assert "its own code has failed with it" in sweep.by("kernel")["tuned"]["reason"]


@pytest.mark.parametrize("kernels", ["--kernel=*norm*", pytest.param("", marks=pytest.mark.full)])
def test_the_guide_ends_in_the_kernels_that_changed_most(project, kernels):
    guide = (ROOT / "docs/compilers.md").read_text()
    script = re.search(r"^```sh\n(.*?)```", guide, re.M | re.S)[1].replace("ops/setup --models", "")
    for folder in ("configs", "ops"):
        (project.folder / folder).symlink_to(ROOT / folder)
    script = script.replace("ops/python-with", str(ROOT / "ops/python-with")).replace(
        "--out", f"{kernels and kernels + ' --scenario=D1'} --out"
    )
    environment = project.environment | {"PATH": f"{ROOT}/build/bin:{project.environment['PATH']}"}
    done = subprocess.run(["bash", "-fc", script], cwd=project.folder, env=environment, capture_output=True, text=True)
    heading, *rows = done.stdout.partition("Kernels that changed most\n")[2].splitlines()
    shown_heading, *shown = guide.partition("Kernels that changed most\n")[2].partition("\n  ...")[0].splitlines()
    assert (done.returncode, heading.split(), bool(rows)) == (0 if kernels else 1, shown_heading.split(), True), (
        done.stderr
    )
    assert kernels or [row.split() for row in rows[: len(shown)]] == [row.split() for row in shown]
