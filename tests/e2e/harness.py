"""Drives the built programs as a user would."""

import json
import os
import shutil
import subprocess
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import referencing

ROOT = Path(__file__).resolve().parents[2]
KSWEEP = ROOT / "build/bin/ksweep"
KERNELS = Path(__file__).resolve().parent / "kernels"
SHARED = ROOT.parent / "shared"
PATIENCE = 900
HAS_CUDA = bool(os.environ.get("CUDA_HOME") or shutil.which("nvcc") or Path("/usr/local/cuda").exists())

SCHEMAS = referencing.Registry().with_resources(
    (path.name, referencing.Resource.from_contents(json.loads(path.read_text())))
    for path in ROOT.glob("schemas/*.schema.json")
)

DOUBLE = 'extern "C" void twice(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }\n'


def validate(kind, document):
    jsonschema.Draft202012Validator(SCHEMAS.contents(f"{kind}.schema.json"), registry=SCHEMAS).validate(document)


def load(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(path.read_text(), parse_constant=refuse)


def tensor(name, dtype="fp32", shape=("n",), **keys):
    return {"name": name, "dtype": dtype, "shape": list(shape), **keys}


def scalar(name, dtype="i32", **keys):
    return {"name": name, "dtype": dtype, **keys}


def constexpr(name, **keys):
    return {"name": name, "kind": "constexpr", **keys}


def kernel(name="twice", source="twice.cpp", args=None, **keys):
    args = [tensor("x"), tensor("y", access="out"), scalar("n")] if args is None else args
    return {"kernel": name, "source": str(source), "launch": {"args": args}, **keys}


def device_kernel(language, name="right", source=KERNELS / "device_faults.h", args=None, **keys):
    """One that doubles `x` on a device."""
    launch = {"grid": ["cdiv(n, 64)"], "block": [64], **kernel(args=args)["launch"]}
    oracle = {"source": str(KERNELS / "device_faults.py"), "entry": "twice"}
    return kernel(name, source, language=language, launch=launch, oracle=oracle) | keys


def entries(*names):
    """Variants that are functions of one source."""
    return {name: {"entry": name} for name in names}


def python_with(release):
    """One that has the tests' packages, but for example `triton==3.9.0`."""
    return subprocess.check_output([ROOT / "ops/python-with", release], text=True).strip()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@dataclass
class Sweep:
    process: subprocess.CompletedProcess
    folder: Path
    report: dict

    def by(self, key):
        return {result[key]: result for result in self.report["results"]}

    def statuses(self, key="variant"):
        return {name: result["status"] for name, result in self.by(key).items()}

    def failures(self):
        return [(r["kernel"], r["variant"], r["reason"]) for r in self.report["results"] if not r["ok"]]

    def complaints(self):
        """Failures and warnings, of which a right kernel in a sound spec has neither."""
        return self.failures() + [(r["kernel"], r["variant"], w) for r in self.report["results"] for w in r["warnings"]]

    def warning_kinds(self, key="variant"):
        return {name: result["warning_kinds"] for name, result in self.by(key).items() if result["warnings"]}

    def verdicts(self):
        return {comparison["candidate"]: comparison["verdict"] for comparison in self.report["comparisons"]}

    def heat(self, result=None):
        return load(self.folder / (result or self.report["results"][0])["evidence"])["evidence"]

    @property
    def counts(self):
        return self.report["counts"]


class Project:
    """A user's folder, with a state folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "state"
        self.environment = os.environ | {"KSWEEP_STATE": str(self.state), "TERM": "xterm"}
        # Tests run side by side, and must not wait for each other's timings and devices.
        self.environment["KSWEEP_LOCK_DIR"] = str(folder)
        self.write("twice.cpp", DOUBLE)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    def describe(self, *kernels, **inventory):
        inventory = {"model": "m", "specs": ["spec.json"], "params": {"n": 100}} | inventory
        for kind, document in (("spec", list(kernels)), ("inventory", inventory)):
            validate(kind, document)
            self.write(f"{kind}.json", json.dumps(document, indent=1))

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen([KSWEEP, *map(str, arguments)], cwd=self.folder, env=self.environment, **options)

    def ksweep(self, *arguments):
        command = [KSWEEP, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=PATIENCE
        )

    def run(self, *arguments, inventory="inventory.json", out="out"):
        """Whatever a test looks at, the report must fit its schema and its exit status, and pass its audit."""
        process = self.ksweep("run", inventory, "--out", out, *arguments)
        assert process.returncode in (0, 1), process.stderr
        report = load(self.folder / out / "report.json")
        validate("report", report)
        failures = [r for r in report["results"] if not r["ok"] and r.get("against", {}).get("new_failure", True)]
        slower = [c for c in report["comparisons"] if (c["baseline"], c["verdict"]) == ("previous", "slower")]
        assert process.returncode == bool(failures or slower)
        audit = self.ksweep("audit", out)
        assert audit.returncode == 0, audit.stdout + audit.stderr
        return Sweep(process, self.folder / out, report)

    def sweep(self, *kernels, **inventory):
        self.describe(*kernels, **inventory)
        return self.run()

    def processes(self):
        """Those whose command line or working folder is in this project."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if str(self.folder) in str((entry / "cwd").readlink()) + (entry / "cmdline").read_text(errors="ignore"):
                    found.append(int(entry.name))
            except OSError:
                continue
        return found
