import hashlib
import os
import struct
from importlib.metadata import version

import pytest
from harness import KERNELS, Project, kernel, load, scalar, tensor

TARGETS = ["gfx942", "gfx950", "sm_80", "sm_90"]
SOURCE = """
    import triton
    import triton.language as tl
    from helper import twice

    @triton.jit(do_not_specialize=["offset"])
    def scale(x, y, bias, n, offset, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        value = twice(tl.load(x + offset + at, at < n))
        if bias is not None:
            value += bias
        tl.store(y + at, value, at < n)

    @triton.jit
    def broken(x, y, bias, n, offset, BLOCK: tl.constexpr):
        tl.store(y + tl.arange(0, 3), 0.0)
"""
HELPER = "import triton\n\n@triton.jit\ndef twice(x):\n    return 2 * x\n"
ARGS = [tensor("x", "kind", ["size"]), tensor("y", access="out"), {"name": "bias"}, scalar("n"), scalar("offset")]
ARGS += [{"name": "BLOCK", "kind": "constexpr"}]
PARAMS = {"n": 100, "size": "n", "offset": 0, "bias": None, "kind": "fp32", "BLOCK": 128}


def describe(project, *kernels, **inventory):
    project.write("k.py", SOURCE)
    project.write("helper.py", HELPER)
    kernels = kernels or [kernel("scale", "k.py", ARGS)]
    project.describe(*kernels, **{"params": PARAMS, "targets": TARGETS, "until": "compile"} | inventory)


def test_each_target_gets_its_own_real_object_from_any_folder(project, tmp_path_factory):
    describe(project)
    sweep = project.run()
    assert sweep.failures() == []
    found = {}
    for digest, entry in sweep.report["code_objects"].items():
        data = (sweep.folder / entry["path"]).read_bytes()
        assert (data[:4], hashlib.sha256(data).hexdigest()) == (b"\x7fELF", digest)
        found[entry["target"]] = (entry["path"].rpartition(".")[2], *struct.unpack_from("<H", data, 18))
    amdgpu, cuda = ("hsaco", 224), ("cubin", 190)  # ELF's e_machine
    assert found == dict(zip(TARGETS, [amdgpu, amdgpu, cuda, cuda], strict=True))

    elsewhere = Project(tmp_path_factory.mktemp("elsewhere"))
    describe(elsewhere)
    os.utime(elsewhere.folder / "k.py", (0, 0))
    assert elsewhere.run().report["code_objects"] == sweep.report["code_objects"]


def test_pairs_compile_once_for_each_specialization_of_the_jit(project):
    groups = [
        [{}, {"n": 1001}, {"offset": 1}, {"offset": 16}],
        [{"n": 16}, {"n": 4096}],
        [{"n": 1}],
        [{"bias": 0.5}, {"bias": 2.5}],
        [{"kind": "bf16"}],
        [{"BLOCK": 64}],
    ]
    scenarios = {f"{g}.{i}": params for g, group in enumerate(groups) for i, params in enumerate(group)}
    describe(project, targets=["sm_90"], scenarios=scenarios)
    sweep = project.run()
    assert sweep.counts["compiles"] == len(groups)
    assert len({(name[0], result["code_object_sha256"]) for name, result in sweep.by("scenario").items()}) == len(
        groups
    )
    assert project.run().counts["compiles"] == 0


@pytest.mark.skipif(version("triton") < "3.6", reason="its buffer operations are off by default")
def test_only_amd_specializes_on_tensors_past_two_gibibytes(project):
    describe(project, targets=["gfx950", "sm_90"], scenarios={"small": {}, "large": {"size": 2**29}})
    assert sorted(entry["target"] for entry in project.run().report["code_objects"].values()) == [
        "gfx950",
        "gfx950",
        "sm_90",
    ]


def test_an_edited_helper_is_compiled_again(project):
    describe(project, targets=["gfx950"])
    before = project.run().report["code_objects"]
    project.write("helper.py", HELPER.replace("2 *", "3 *"))
    assert project.run().report["code_objects"].keys() != before.keys()


def test_errors_point_at_the_users_line_or_signature(project):
    kernels = [kernel("broken", "k.py", ARGS), kernel("scale@short", "k.py", ARGS[:-1]), kernel("scale", "k.py", ARGS)]
    describe(project, *kernels, targets=["gfx950"])
    sweep = project.run()
    assert sweep.statuses("kernel") == {"broken": "compile_error", "scale@short": "compile_error", "scale": "ok"}
    assert sweep.by("kernel")["broken"]["reason"].startswith("k.py:15: ")
    assert "`BLOCK` is missing" in sweep.by("kernel")["scale@short"]["reason"]


def test_what_needs_a_gpu_is_not_run_and_never_ok(project):
    describe(project, targets=["gfx950"], until="time")
    [result] = project.run().report["results"]
    assert result["status"] == "not_run"
    assert "no worker has a gfx950 device" in result["reason"]
    assert result["code_object_sha256"]


X, Y, N = tensor("x"), tensor("y", access="out"), scalar("n")
FEATURES = {
    "with_options": [X, Y, N, {"name": "unused", "value": None}, {"name": "num_warps", "value": 2}],
    "tuned": [X, Y, N],
    "tuned@chosen": [X, Y, N, {"name": "BLOCK", "value": 128}],
    "tuned_by_gpu": [X, Y, N, {"name": "BLOCK", "value": 64}],
    "with_tuples": [
        {"name": "pair", "tuple": [X, Y]},
        {"name": "named", "tuple": {"block": {"kind": "constexpr", "expr": "n"}, "shift": 0.0}},
        {"name": "FN", "function": "_twice"},
        {"name": "KIND", "expr": "fp64"},
    ],
    "with_table": [X | {"pass": False}, Y | {"pass": False}, {"name": "table", "pointers": ["x", "y"]}, N],
    "with_descriptors": [t | {"shape": [4, 16], "block_shape": [8, 16]} for t in (X, Y)],
    "nested": [X, Y, N],
}


def with_feature(name, args, **launch):
    oracle = {"source": "oracle.py", "entry": "twice"}
    launch |= {"grid": [1], "args": args}
    return {"kernel": name, "source": str(KERNELS / "real_features.py"), "oracle": oracle, "launch": launch}


def test_what_real_kernels_use_compiles_and_runs(project):
    project.write("oracle.py", "def twice(x, y):\n    y[...] = 2 * x\n")
    warps = {"tuned_by_gpu": {"num_warps": 4}}
    project.describe(*(with_feature(k, args, **warps.get(k, {})) for k, args in FEATURES.items()), params={"n": 64})
    assert project.run("--target", "interpreter", "--until", "validate").failures() == []
    sweep = project.run("--target", "gfx950", "--target", "sm_90", "--until", "compile")
    assert sweep.failures() == []
    assert sweep.by("kernel")["with_options"]["symbol"] == "renamed"
    [cases] = [load(path)["cases"] for path in sweep.folder.glob("evidence/cases-*.json")]
    metadata = {
        c["planned"]["kernel"]: c["record"]["builds"][0]["descriptor"]["steps"][0]["info"]["triton"] for c in cases
    }
    assert [metadata[name]["num_warps"] for name in ("with_options", "tuned", "tuned@chosen")] == [2, 2, 8]


def test_a_launch_that_does_not_fit_gets_the_cause_and_the_signature(project):
    project.write("oracle.py", "")
    kernels = [with_feature("nested", [X, Y, scalar("nn", value=1)]), with_feature("tuned_by_gpu", [X, Y, N])]
    kernels.append(with_feature("tuned", [X, Y, N]) | {"flags": ["wave_per_eu=2"]})
    results = project.sweep(*kernels, targets=["gfx950"], until="compile").by("kernel")
    for name, parts in {
        "nested": ["`n` is missing", "`nn` is not a parameter (did you mean `n`?)", "nested(x, y, n)"],
        "tuned_by_gpu": ["`BLOCK` is missing", "`num_warps` is missing", "torch.cuda.get_device_properties"],
        "tuned": ["did you mean `waves_per_eu`?"],
    }.items():
        assert [part for part in parts if part not in results[name]["reason"]] == [], results[name]["reason"]
