"""Compiles a report's launches as a script of one's own would: with a normal import, and with none of ksweep's code.

As a program it takes a JSON list of jobs on stdin, and prints each object's hash. The kernel's own module and
triton_kernels really run; torch and the rest of vLLM, which need a GPU and many more packages, are mocks.
"""

import hashlib
import importlib.machinery
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

SITE = Path(importlib.util.find_spec("triton").origin).parents[1]
VENDORED = "vllm.third_party."


def jobs_of(report_folder, specs_folder):
    """One for each result of the report."""
    import yaml

    jobs = []
    for path in sorted(report_folder.glob("evidence/cases-*.json")):
        for case in json.loads(path.read_text())["cases"]:
            planned, [variant], [build] = case["planned"], case["planned"]["variants"], case["record"]["builds"]
            [step], [built] = variant["steps"], build["steps"]
            jobs.append(
                {key: planned[key] for key in ("spec", "kernel", "target")}
                | {key: step["program"][key] for key in ("entry", "flags")}
                | {
                    "launch": step["launch"] | {"tensors": variant["tensors"]},
                    "key": built["key"],
                    "object": built["object"],
                }
            )
    specs = {name: yaml.safe_load((specs_folder / name).read_text()) for name in {job["spec"] for job in jobs}}
    for job in jobs:
        [kernel] = [kernel for kernel in specs[job["spec"]] if kernel["kernel"] == job["kernel"]]
        job["module"] = kernel.get("module") or Path(kernel["source"]).stem
        job["folder"] = str((specs_folder / job["spec"]).parent)
    return jobs


def jobs_of_points(report_folder, module):
    """One for each launch of each point, with the `shared` memory that ksweep found, and its object if it has one."""
    jobs = []
    for path in sorted(report_folder.glob("evidence/cases-*.json")):
        for case in json.loads(path.read_text())["cases"]:
            record = case["record"]
            for point, build in zip(record["points"], record["builds"][1:], strict=True):
                for step, built in zip(point["variant"]["steps"], build["steps"], strict=True):
                    shared = next((r["amount"] for r in built["resources"] if r["name"] == "shared_bytes"), None)
                    jobs.append(
                        {key: step["program"][key] for key in ("entry", "flags")}
                        | {"module": module, "folder": str(report_folder.parent), "target": case["planned"]["target"]}
                        | {"launch": step["launch"] | {"tensors": point["variant"]["tensors"]}}
                        | {"key": built["key"], "object": built["object"], "shared": shared}
                    )
    return jobs


def compile_in_a_new_process(jobs, cache, *options, python=sys.executable):
    environment = os.environ | {"TRITON_CACHE_DIR": str(cache), "TRITON_DISABLE_LINE_INFO": "1"}
    environment["TRITON_HIP_LLD_PATH"] = shutil.which("ld.lld-19")  # for Triton 3.4
    command = [python, "-B", __file__, *options]
    done = subprocess.run(command, input=json.dumps(jobs), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def finfo_of_fp8(_mocked_dtype):
    return SimpleNamespace(min=-448.0, max=448.0)


class Mocks:
    def find_spec(self, name, _path=None, _target=None):
        if name.partition(".")[0] in ("torch", "vllm"):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, _spec):
        return MagicMock(__path__=[], finfo=finfo_of_fp8, Tensor=type("T", (), {}))

    def exec_module(self, module):
        if module.__spec__.name == "vllm.triton_utils":
            module.triton, module.tl = sys.modules["triton"], sys.modules["triton.language"]


def load(name, entry):
    if not name.startswith("vllm.") or name.startswith(VENDORED):
        return getattr(importlib.import_module(name.removeprefix(VENDORED)), entry)
    if name not in sys.modules or isinstance(sys.modules[name], MagicMock):
        spec = importlib.util.spec_from_file_location(name, SITE / f"{name.replace('.', '/')}.py")
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return getattr(sys.modules[name], entry)


def dtype_named(name):
    import triton.language as tl

    return tl.str_to_ty(*[name, None][: tl.str_to_ty.__code__.co_argcount])


def value_of(arg, launch):
    if arg["kind"] == "tensor":
        [tensor] = [tensor for tensor in launch["tensors"] if tensor["name"] == arg["tensor"]]
        size = (dtype := dtype_named(tensor["dtype"])).itemsize
        for length in tensor["shape"]:
            size *= length
        return SimpleNamespace(dtype=dtype, data_ptr=lambda: 4096, ptr_range=lambda: size)
    if arg["kind"] == "tuple":
        return tuple(value_of(member, launch) for member in launch["args"] if member["parent"] == arg["name"])
    if arg["kind"] == "function":
        return load(*arg["value"].rsplit(".", 1))
    if isinstance(arg["value"], dict) and "dtype" in arg["value"]:
        return dtype_named(arg["value"]["dtype"])
    return float(arg["value"]["float"]) if isinstance(arg["value"], dict) else arg["value"]


def compiled(job):
    import triton
    from triton.backends.compiler import GPUTarget

    name, launch = job["target"], job["launch"]
    target = GPUTarget("cuda", int(name[3:]), 32) if name.startswith("sm_") else GPUTarget("hip", name, 64)
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: name, get_current_stream=lambda _: 0, get_current_target=lambda: target
        )
    )
    values = {arg["name"]: value_of(arg, launch) for arg in launch["args"] if not arg["parent"]}
    values |= {key: launch[key] for key in ("num_warps", "num_stages") if launch[key] is not None}
    values |= {key: int(value) for key, value in (flag.split("=") for flag in job["flags"])}
    return load(job["module"], job["entry"]).warmup(grid=(1,), **values)


def hash_of(job):
    return hashlib.sha256(compiled(job).kernel).hexdigest()


def shared_and_hash_of(job):
    """Nothing if the compiler fails."""
    try:
        kernel = compiled(job)
    except RuntimeError:
        return None, None
    return kernel.metadata.shared, hashlib.sha256(kernel.kernel).hexdigest()


def prepare(jobs):
    importlib.import_module("triton.language")
    sys.meta_path.insert(0, Mocks())
    sys.path += [str(SITE / "vllm/third_party"), *{job["folder"] for job in jobs}]


def main():
    jobs = json.load(sys.stdin)
    if "--torch" in sys.argv:
        importlib.import_module("torch").finfo = finfo_of_fp8
    prepare(jobs)
    for job in jobs:
        print("{}:{}".format(*shared_and_hash_of(job)) if "--shared" in sys.argv else hash_of(job))


if __name__ == "__main__":
    main()
