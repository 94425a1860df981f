"""The whole device path for real, on PoCL."""

import pytest
from harness import KERNELS, ROOT, Project, device_kernel, entries, load, scalar, tensor

MODES = ["e2e_throughput", "e2e_latency", "gpu_throughput", "gpu_latency"]
ARGS = [tensor("x"), tensor("y", access="out"), scalar("n")]
WORK = """
    kernel void right(global const float* x, global float* y, int n) {
      float value = x[get_global_id(0)];
      for (int i = 0; i < STEPS; ++i) value = fmax(value, value * value * -1e-9f - 1e9f);
      y[get_global_id(0)] = 2 * value;
    }
"""


def test_each_fault_fails_its_variant_alone(project):
    sweep = project.run(inventory=KERNELS / "device_faults.yaml")
    assert sweep.statuses() == {name: name.partition(".")[0] for name in sweep.statuses()}
    reasons = {name: result["reason"] for name, result in sweep.by("variant").items()}
    assert "illegal memory access" in reasons["out_of_bounds.far_away"]
    assert "has 3 parameters, and the launch gives 2" in reasons["launch_error.count"]
    assert "parameter 2 is a pointer, and `m` is not" in reasons["launch_error.kind"]
    assert "CL_INVALID_WORK" in reasons["launch_error.block"]
    assert list(sweep.verdicts()) == ["ok.last"]
    assert project.processes() == []


def test_all_four_modes_see_a_slower_kernel(project):
    project.write("work.cl", WORK)
    variants = {"short": {"params": {"STEPS": 1}}, "long": {"params": {"STEPS": 1000}}}
    args = [*ARGS, {"name": "STEPS", "kind": "constexpr"}]
    kernel = device_kernel(
        "opencl", source="work.cl", args=args, variants=variants, bytes="8 * n", flops="3 * STEPS * n"
    )
    sweep = project.sweep(kernel, targets=["opencl"], params={"n": 4096}, timing={"modes": MODES})
    assert {c["mode"]: c["verdict"] for c in sweep.report["comparisons"]} == dict.fromkeys(MODES, "slower")
    result = sweep.by("variant")["long"]
    for mode, timing in result["timing"].items():
        assert timing["gb_per_s"] == pytest.approx(8 * 4096 / timing["median_us"] / 1e3)
        assert timing["flop_per_s"] == pytest.approx(3 * 1000 * 4096 / timing["median_us"] * 1e6)
        assert ("timer" in timing) == mode.startswith("gpu")
    assert result["resources"].keys() == {"scratch_bytes", "shared_bytes", "max_threads", "code_bytes"}
    [driver] = sweep.report["environments"]["drivers"]
    assert (driver["device_uuid"], "Portable Computing" in driver["version"]) == (result["device_uuid"], True)
    assert "GFLOP/s" in sweep.process.stdout


def test_state_is_restored_local_memory_is_passed_and_the_cache_can_be_cold(project):
    project.write(
        "add.cl",
        """
        kernel void add(global float* y, global float* unused, local float* staged) {
          staged[get_local_id(0)] = y[get_global_id(0)];
          if (unused == 0) y[get_global_id(0)] = staged[get_local_id(0)] + 1;
        }
        """,
    )
    project.write("oracle.py", "def add(y):\n    y += 1\n")
    args = [tensor("y", access="inout"), {"name": "unused", "value": None}]
    warm = device_kernel("opencl", "add", "add.cl", args, oracle="oracle.py")
    warm["launch"]["shared_bytes"] = 256
    cold = warm | {"kernel": "add@cold", "timing": {"cache": "cold"}}
    sweep = project.sweep(warm, cold, targets=["opencl"], params={"n": 128}, timing={"rounds": 2})
    assert sweep.failures() == []
    assert sweep.heat()["series"][0]["restored_before_each_batch"]
    assert sweep.by("kernel")["add@cold"]["timing"]["gpu_throughput"]["cache"] == "cold"


def test_running_out_of_device_memory_fails_one_variant(project):
    project.environment["POCL_MEMORY_LIMIT"] = "1"  # in GiB; one buffer may have a quarter
    greedy = {"launch": {"args": [*ARGS, tensor("huge", shape=[80 << 20], access="scratch", **{"pass": False})]}}
    kernel = device_kernel("opencl", variants={"greedy": greedy, **entries("right")})
    project.write("wide.cl", "kernel void right(global float* x, global float* y, int n, local float* staged) {}")
    kernel["variants"]["wide"] = {"source": "wide.cl", "launch": {"shared_bytes": 1 << 30}}
    sweep = project.sweep(kernel, targets=["opencl"], until="validate")
    assert sweep.statuses() == {"greedy": "launch_error", "right": "ok", "wide": "launch_error"}
    assert "for `huge`: the device is out of memory" in sweep.by("variant")["greedy"]["reason"]


def test_a_build_is_the_same_anywhere_and_an_error_has_its_line(project, tmp_path_factory):
    objects = []
    for place in (project, Project(tmp_path_factory.mktemp("a much longer name"))):
        place.write("broken.cl", "kernel void broken() {\n  absent();\n}\n")
        place.write("unlinked.cl", "void elsewhere(void);\nkernel void unlinked() { elsewhere(); }\n")
        kernels = [device_kernel("opencl"), *(device_kernel("opencl", k, f"{k}.cl") for k in ("broken", "unlinked"))]
        sweep = place.sweep(*kernels, targets=["opencl"], until="compile")
        assert "broken.cl:2" in sweep.by("kernel")["broken"]["reason"]
        assert "elsewhere" in sweep.by("kernel")["unlinked"]["reason"]
        objects.append(sweep.by("kernel")["right"]["code_object_sha256"])
    assert objects[0] == objects[1] is not None


def test_a_missing_device_is_named(project):
    sweep = project.sweep(device_kernel("opencl"), targets=["opencl:H100"])
    assert sweep.statuses() == {"default": "not_run"}
    assert "for opencl:H100: it has " in sweep.failures()[0][2]


def test_the_shipped_kernels_pass_their_oracles(project):
    options = ["--scenario", "37x769", "--until", "validate"]
    sweep = project.run(*options, inventory=ROOT / "configs/gpu-rows.yaml")
    assert (sweep.complaints(), sweep.counts["results"]) == ([], 9)
    assert len(load(sweep.folder / "gpu-rows.opencl.json")["pairs"]) == 3
