"""CUDA's and HIP's calls, against the stand-in of tests/gpu. The objects are real, and nothing here runs them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import triton
from harness import HAS_CUDA, KERNELS, ROOT, device_kernel, entries, scalar, tensor, wait_until
from test_steps import TRANSFER_ORACLE, TRANSFERS
from test_triton import FEATURES, N, X, Y, with_feature

NVIDIA = pytest.param("nvidia", marks=pytest.mark.skipif(not HAS_CUDA, reason="there is no CUDA toolkit"))
both = pytest.mark.parametrize("gpu", [NVIDIA, "amd"], indirect=True)
nvidia = pytest.mark.parametrize("gpu", [NVIDIA], indirect=True)
amd = pytest.mark.parametrize("gpu", ["amd"], indirect=True)
MORE_KERNELS = f'#include "{KERNELS}/device_faults.h"\n' + "".join(
    f"KERNEL({name}) {{}}\n" for name in ("traps", "meets", "adds", "remembers", "wrecks")
)
TWO_CASES = {"a": {"n": 100}, "b": {"n": 101}}


@dataclass
class Gpu:
    folder: Path
    language: str
    target: str

    def kernel(self, *variants, **keys):
        return device_kernel(self.language, source="k.h", variants=entries(*variants)) | keys

    def launches(self):
        """By symbol: the device, the blocks, their threads, the shared bytes, and any attributes."""
        lines = map(str.split, (self.folder / "launches").read_text().splitlines())
        return {symbol: rest for symbol, *rest in lines}


@pytest.fixture
def gpu(request, project):
    folder = project.folder / "stand-in"
    folder.mkdir()
    is_amd = request.param == "amd"
    for name in ["libamdhip64.so", "libhiprtc.so"] if is_amd else ["libcuda.so.1", "libnvidia-ml.so.1"]:
        (folder / name).symlink_to(ROOT / "build/lib/libgpu-stand-in.so")
    project.environment |= {"LD_LIBRARY_PATH": str(folder), "STAND_IN": str(folder), "STAND_IN_VENDOR": request.param}
    for name in ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        project.environment.pop(name, None)
    project.write("k.h", MORE_KERNELS)
    yield Gpu(folder, *(("hip", "gfx942") if is_amd else ("cuda", "sm_90")))
    assert not (folder / "violations").exists(), (folder / "violations").read_text()


@both
def test_event_times_leave_launches_restores_and_flushes_out(project, gpu):
    project.write("oracle.py", "def adds(y):\n    y += 1\n")
    modes = ["gpu_throughput", "gpu_latency", "e2e_throughput", "e2e_latency"]
    kernels = [
        gpu.kernel("right", "right_too", kernel="warm"),
        gpu.kernel("right", kernel="cold", timing={"cache": "cold"}),
        gpu.kernel("adds", kernel="adds", oracle="oracle.py"),
    ]
    kernels[-1]["launch"]["args"][1]["access"] = "inout"
    sweep = project.sweep(*kernels, targets=[f"{gpu.target}:Stand-in"], timing={"modes": modes, "rounds": 8})
    assert sweep.failures() == []
    times = {name: [r["timing"][mode]["median_us"] for mode in modes[:2]] for name, r in sweep.by("kernel").items()}
    warm = pytest.approx([25, 26], abs=0.05)
    assert times == {"warm": warm, "adds": warm, "cold": pytest.approx([41, 41])}
    timer = sweep.by("kernel")["warm"]["timing"]["gpu_latency"]["timer"]
    assert [timer["empty_us"], timer["share"]] == pytest.approx([1, 1 / 26])
    assert [c["verdict"] for c in sweep.report["comparisons"][:2]] == ["same", "same"]
    assert [result["warnings"] for result in sweep.report["results"]] == [[]] * 4
    assert gpu.launches()["right"] == ["0", "2", "64", "0"]


@both
def test_the_steps_of_a_variant_are_timed_as_one_graph(project, gpu):
    halves = [
        {"args": [*({"name": name, "view": name, "offset": start} for name in "xy"), scalar("n", value=50)]}
        for start in (0, 50)
    ]
    kernel = gpu.kernel("right")
    kernel["variants"] |= {"halves": {"steps": halves}, "traps": {"steps": [halves[0], halves[1] | {"entry": "traps"}]}}
    project.write("moves.py", TRANSFER_ORACLE)
    sweep = project.sweep(kernel, TRANSFERS, targets=[gpu.target], timing={"modes": ["gpu_latency"], "rounds": 2})
    assert sweep.failures() == [("right", "traps", "step 2 (`traps`): it faulted on the device (ERROR_719)")]
    assert sweep.by("variant")["halves"]["timing"]["gpu_latency"]["median_us"] == pytest.approx(2 * 25 + 1)
    assert "2" in (gpu.folder / "graphs").read_text().split()


@both
def test_each_fault_fails_its_variant_alone(project, gpu):
    expected = {"right": "ok", "remembers": "wrong_output", "writes_far_away": "out_of_bounds", "traps": "crashed"}
    expected |= {"never_ends": "timed_out", "writes_past_the_end": "out_of_bounds", "right_too": "ok"}
    kernel = gpu.kernel(*expected, timeout_seconds=5)
    args = kernel["launch"]["args"]
    launches = {
        "block": ({"block": [2048]}, "its block has 2048 threads, and the Stand-in GPU"),
        "shared": ({"shared_bytes": 1 << 20}, "it needs 1 MiB (1048576 bytes) of shared memory"),
        "count": ({"args": args[:2]}, "the kernel has 3 parameters, and the launch gives 2"),
        "size": ({"args": [*args[:2], scalar("n", "i64")]}, "parameter 3 has 4 bytes, and `n` has 8"),
        "memory": (
            {"args": [*args, tensor("huge", shape=[150 << 20], access="scratch", **{"pass": False})]},
            "out of memory",
        ),
    }
    if gpu.language == "hip":
        launches["bounds"] = ({"block": [1000]}, "__launch_bounds__")
    kernel["variants"] |= {name: {"launch": launch} for name, (launch, _) in launches.items()}
    sweep = project.sweep(kernel, targets=[gpu.target], until="validate")
    assert sweep.statuses() == expected | dict.fromkeys(launches, "launch_error")
    for name, (_, words) in launches.items():
        assert words in sweep.by("variant")[name]["reason"]
    if gpu.language == "cuda":
        ptxas = Path(triton.__file__).parent / "backends/nvidia/bin/ptxas"
        subprocess.run([ptxas, "-arch=sm_90", "probe.ptx"], cwd=gpu.folder, check=True)


@both
def test_triton_objects_launch_from_their_metadata(project, gpu):
    project.write("oracle.py", "def twice(x, y):\n    y[...] = 2 * x\n")
    kernels = [with_feature(k, args, **{"num_warps": 4} if "gpu" in k else {}) for k, args in FEATURES.items()]
    hidden = with_feature("with_hidden_needs", [N, scalar("one", value=1), Y, X], num_warps=8)
    hidden["flags"] = ["launch_cooperative_grid=True"]
    sweep = project.sweep(*kernels, hidden, targets=[gpu.target], params={"n": 64}, timing={"rounds": 2})
    assert sweep.failures() == []
    _, blocks, threads, shared, cooperative = gpu.launches()["with_hidden_needs"]
    assert (blocks, int(threads), cooperative) == ("1", 8 * (64 if gpu.language == "hip" else 32), "2=1")
    assert int(shared) > 48 << 10


TRACED = """
import torch, triton
import triton.language as tl

@triton.autotune([triton.Config({"BLOCK": block}) for block in (32, 64, 128)], key=["n"])
@triton.jit
def right(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)

def one(x):
    y = torch.empty_like(x)
    right[(torch.cuda.get_device_properties(0).multi_processor_count,)](x, y, len(x))
    return y

def two(x):
    one(x)
    return one(x)
"""


@nvidia
def test_traced_functions_are_replayed_and_each_has_its_race(project, gpu):
    project.write("traced.py", TRACED)
    variants = {"cuda": {"entry": "right_too"}}
    variants |= {name: {"language": "python", "source": "traced.py", "entry": name} for name in ("one", "two")}
    sweep = project.sweep(gpu.kernel(variants=variants), targets=[gpu.target], timing={"rounds": 8})
    assert (sweep.failures(), sweep.counts["results"], gpu.launches()["right"][1]) == ([], 9, "114")
    assert [(row["tuned_variant"], bool(row["best"])) for row in sweep.report["tuning"]] == [
        ("one", True),
        ("two", True),
    ]
    assert sweep.verdicts()["two"] == "slower"
    exported = project.ksweep("report", "out", "--format", "triton").stdout
    assert exported.count('"key": {"n": 100}') == 2


@nvidia
def test_clocks_throttling_and_company_are_recorded_for_each_round(project, gpu):
    project.environment |= {"STAND_IN_TROUBLE": "1", "STAND_IN_GPUS": "2", "CUDA_VISIBLE_DEVICES": "1"}
    sweep = project.sweep(gpu.kernel("right"), targets=[gpu.target], timing={"rounds": 14})
    [result] = sweep.report["results"]
    rounds = result["timing"]["gpu_throughput"]["conditions"]
    assert (len(rounds), {r["core_mhz"] for r in rounds}) == (14, {1400, 1980})
    assert rounds[0].items() >= {"memory_mhz": 2619, "throttled": ["power cap"], "foreign_processes": 1}.items()
    assert all(words in sweep.process.stdout for words in ("throttled", "clock moved", "another process"))
    assert (gpu.launches()["right"][0], result["device_uuid"][-1]) == ("1", "1")
    assert sweep.report["environments"]["drivers"][0]["version"] == "CUDA 13.0, driver 570.1"


@amd
def test_only_visible_devices_of_the_targets_kind_are_used(project, gpu):
    project.environment |= {"STAND_IN_GPUS": "2", "ROCR_VISIBLE_DEVICES": "1"}
    sweep = project.sweep(gpu.kernel("right"), targets=["gfx942", "gfx90a"], until="validate")
    assert (gpu.launches()["right"][0], sweep.statuses("target")) == ("1", {"gfx942": "ok", "gfx90a": "not_run"})
    assert "it has Stand-in GPU (304 CUs, 192 GiB) (gfx942)" in sweep.by("target")["gfx90a"]["reason"]
    project.environment["ROCR_VISIBLE_DEVICES"] = ""
    assert "its driver sees no device" in project.run().failures()[0][2]


@amd
def test_two_gpus_are_timed_side_by_side(project, gpu):
    project.environment["STAND_IN_GPUS"] = "2"
    project.describe(gpu.kernel("meets", timeout_seconds=60), targets=[gpu.target], scenarios=TWO_CASES)
    sweep = project.run("-j", "2")
    assert (sweep.failures(), len(sweep.by("device_uuid"))) == ([], 2)


@amd
def test_two_workers_take_turns_on_one_gpu(project, gpu, fleet):
    scenarios = {str(n): {"n": n} for n in range(1, 13)}
    project.describe(gpu.kernel("right", "right_too"), targets=[gpu.target], scenarios=scenarios)
    fleet.serve()
    for name in "ab":
        fleet.join(name)

    def listed():
        return [d["description"] for w in fleet.workers().values() for d in w["devices"]]

    wait_until(lambda: sum("Stand-in GPU (304 CUs, 192 GiB) (gfx942)" in description for description in listed()) == 2)
    sweep = fleet.report(int(fleet.ksweep("submit", "inventory.json").stdout))
    assert (sweep.failures(), sorted(sweep.by("worker")), len(sweep.by("device_uuid"))) == ([], ["a", "b"], 1)


@both
def test_a_device_that_fails_its_probe_is_suspended(project, gpu):
    project.environment["STAND_IN_GPUS"] = "2"
    sweep = project.sweep(gpu.kernel("right", "wrecks"), targets=[gpu.target], until="validate")
    assert sweep.statuses() == {"right": "ok", "wrecks": "crashed"}
    assert sweep.report["results"][0]["device_uuid"].endswith("1")

    project.environment["STAND_IN_GPUS"] = "1"
    assert "is suspended, as it failed its probe after `wrecks` failed on it" in project.run().failures()[0][2]
    [note] = project.state.glob("worker/benched/*")
    project.describe(gpu.kernel("right"), targets=[gpu.target], until="validate")
    for is_mended in (False, True):
        subprocess.run(["touch", "-d", "1 hour ago", note], check=True)
        if is_mended:
            (gpu.folder / "broken-0").unlink()
        assert (project.run().statuses()["right"], note.exists()) == (("ok", False) if is_mended else ("not_run", True))


@amd
def test_no_failing_call_passes_for_a_result(project, gpu):
    project.describe(gpu.kernel("right"), targets=[gpu.target], timing={"rounds": 2})
    functions = "init create_stream allocate upload download load_module call_host end_capture elapsed_ms"
    for function in functions.split():
        project.environment["STAND_IN_FAILS"] = function
        [(_, _, reason)] = project.run().failures()
        assert "ERROR_999" in reason
        for note in project.state.glob("worker/benched/*"):
            note.unlink()


@amd
def test_a_long_batch_is_capped_to_what_the_queue_holds(project, gpu):
    sweep = project.sweep(
        gpu.kernel("right"), targets=[gpu.target], timing={"batch_ms": 500, "rounds": 1, "samples": 1}
    )
    assert (sweep.failures(), sweep.heat()["series"][0]["visits"][0]["calls"]) == ([], 4096)


@both
def test_a_cooperative_launch_is_timed_also_where_it_cannot_be_captured(project, gpu):
    if gpu.language == "hip":
        project.environment["STAND_IN_VERSION"] = "60342134"
    kernel = gpu.kernel("right")
    kernel["launch"]["cooperative"] = True
    [result] = project.sweep(kernel, targets=[gpu.target], timing={"rounds": 2}).report["results"]
    assert gpu.launches()["right"][-1] == "2=1"
    assert 24 < result["timing"]["gpu_throughput"]["median_us"] < 34


@amd
def test_the_library_of_rocm_path_wins_and_a_nameless_card_is_told_by_its_size(project, gpu):
    rocm = project.folder / "rocm"
    (rocm / "lib").mkdir(parents=True)
    (gpu.folder / "libamdhip64.so").rename(rocm / "lib/libamdhip64.so")
    subprocess.run(["c++", "-shared", "-xc++", "/dev/null", "-o", gpu.folder / "libamdhip64.so"], check=True)
    project.environment |= {"ROCM_PATH": str(rocm), "STAND_IN_NAME": ""}
    [result] = project.sweep(gpu.kernel("right"), targets=[gpu.target], until="validate").report["results"]
    assert (result["status"], result["device"]) == ("ok", "gfx942 (304 CUs, 192 GiB)")


@nvidia
def test_a_later_gpu_of_the_family_runs_the_cubin_within_its_own_limits(project, gpu):
    project.environment["STAND_IN_CAPABILITY"] = "86"
    kernel = gpu.kernel("right")
    kernel["variants"]["large"] = {"launch": {"shared_bytes": 120 << 10}}
    project.describe(kernel, targets=["sm_80"], until="validate")
    assert project.run("--until=compile").failures() == []
    sweep = project.run()
    assert sweep.statuses() == {"right": "ok", "large": "launch_error"}
    assert "the Stand-in GPU allows 99 KiB" in sweep.by("variant")["large"]["reason"]


@nvidia
def test_a_busy_gpu_is_not_suspended_and_an_old_driver_blames_no_kernel(project, gpu):
    project.describe(gpu.kernel("right"), targets=[gpu.target], until="validate")
    project.environment["STAND_IN_BUSY"] = "1"
    [result] = project.run().report["results"]
    assert result["status"] == "not_run" and "is busy: another process has the device" in result["reason"]
    assert list(project.state.glob("worker/benched/*")) == []

    project.environment |= {"STAND_IN_BUSY": "", "STAND_IN_VERSION": "12080"}
    sweep = project.run()
    if "release 12" in subprocess.getoutput("nvcc --version"):
        assert sweep.failures() == []
    else:
        assert sweep.statuses() == {"right": "not_run"} and "driver is for CUDA 12" in sweep.failures()[0][2]


@nvidia
def test_a_mig_instance_has_the_clocks_of_its_card(project, gpu):
    project.environment["STAND_IN_MIG"] = "1"
    [result] = project.sweep(gpu.kernel("right"), targets=[gpu.target], timing={"rounds": 2}).report["results"]
    assert result["timing"]["gpu_throughput"]["conditions"][0]["core_mhz"] == 1980


@both
def test_more_rounds_move_no_more_tensors_between_the_host_and_the_device(project, gpu):
    def traffic(rounds):
        # A second variant would bring calls on new inputs, whose number depends on the times.
        kernels = [gpu.kernel("right"), gpu.kernel("adds", kernel="adds", oracle="oracle.py")]
        kernels[-1]["launch"]["args"][1]["access"] = "inout"
        timing = {"rounds": rounds, "batch_ms": 0.05, "warmup_ms": 0}
        sweep = project.sweep(*kernels, targets=[gpu.target], params={"n": n}, timing=timing)
        assert sweep.failures() == []
        # Each call also moves guard bands and 64 KiB of poison, and the number of calls depends on their times.
        moved = sum(size for size in map(int, (gpu.folder / "traffic").read_text().split()) if size > 1 << 16)
        (gpu.folder / "traffic").unlink()
        return moved

    n = 1 << 17
    project.write("oracle.py", "def adds(y):\n    y += 1\n")
    assert traffic(8) == traffic(4) > 4 * n
    if gpu.language == "hip":
        compile_it = ["clang-19", "--offload-arch=gfx942", "--cuda-device-only", "-nogpuinc", "-nogpulib", "-S", "-o-"]
        assembly = subprocess.check_output([*compile_it, "-O3", gpu.folder / "fingerprint.hip"], text=True)
        assert ".amdhsa_kernel fingerprint" in assembly
    else:
        ptxas = next(ROOT.glob("build/venv/lib/*/site-packages/triton/backends/nvidia/bin/ptxas"))
        subprocess.run([ptxas, "-arch=sm_90", "fingerprint.ptx"], cwd=gpu.folder, check=True)


@pytest.mark.parametrize("gpu", ["nvidia"], indirect=True)
def test_a_fingerprint_kernel_that_fails_its_test_is_not_used(project, gpu):
    project.environment["STAND_IN_BLIND"] = "1"
    spec = gpu.kernel("right", "writes_past_the_end")
    sweep = project.sweep(spec, targets=[gpu.target], params={"n": 1 << 17}, until="validate")
    assert sweep.statuses() == {"right": "ok", "writes_past_the_end": "out_of_bounds"}
    assert "(no fingerprint kernel: it failed its test)" in str(sweep.report["environments"])
