"""What happens once for each distinct object: users' scans, and the reading of its resources."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import triton
from harness import DOUBLE, kernel, load, tensor

SCAN = """
    #!/bin/sh
    echo "$1 $2" >> "$3"
    if grep -q suspect "$1"; then echo "a hazard in $1"; exit 3; fi
    echo clean
"""
SCENARIOS = {"a": {}, "b": {"n": 7}}


def describe(project, *scans):
    project.write("scan.sh", SCAN)
    project.write("suspect.cpp", DOUBLE.replace("twice", "suspect"))
    project.describe(
        kernel(), kernel("suspect", "suspect.cpp"), scenarios=SCENARIOS, scans=list(scans), until="validate"
    )


def hazards(project):
    return {"name": "hazards", "command": ["./scan.sh", "{object}", "{target}", str(project.folder / "calls")]}


def sweep_fields(sweep):
    survey = load(sweep.folder / "m.cpu.json")
    return [survey[f"sweep_{key}"] for key in ("returncode", "timed_out", "timeout_seconds")]


def test_a_scan_runs_once_an_object_and_its_verdict_reaches_every_pair(project):
    describe(project, hazards(project) | {"timeout_seconds": 900})
    sweep = project.run()
    calls = [line.split() for line in (project.folder / "calls").read_text().splitlines()]
    assert sorted((Path(path).stem, target) for path, target in calls) == [
        (h, "cpu") for h in sweep.report["code_objects"]
    ]
    for result in sweep.report["results"]:
        [scan] = result["scans"]
        assert sweep.report["code_objects"][result["code_object_sha256"]]["scans"] == [scan]
        if result["kernel"] == "twice":
            assert (result["ok"], scan["returncode"], scan["output"].strip()) == (True, 0, "clean")
        else:
            assert (result["ok"], scan["returncode"]) == (False, 3)
            assert "`hazards`" in result["reason"]
            assert f"a hazard in objects/{result['code_object_sha256']}.so" in (sweep.folder / scan["log"]).read_text()
    assert [pair["ok"] for pair in load(sweep.folder / "m.cpu.json")["pairs"]] == [True, True, False, False]
    assert sweep_fields(sweep) == [3, False, 900]
    assert "Scan hazards: 1 of 2 code objects passed" in sweep.process.stdout


def test_a_scan_that_hangs_times_out_and_leaves_no_process(project):
    describe(project, {"name": "slow", "command": ["sh", "-c", "sleep 600 & wait", "{object}"], "timeout_seconds": 0.2})
    sweep = project.run()
    assert set(sweep.statuses("kernel").values()) == {"timed_out"}
    assert sweep_fields(sweep) == [-1, True, 0.2]
    assert project.processes() == []


def test_a_scan_that_cannot_run_passes_nothing(project):
    describe(project, {"name": "absent", "command": ["no-such-scanner", "{object}"]})
    sweep = project.run()
    assert set(sweep.statuses("kernel").values()) == {"not_run"}
    assert "no-such-scanner" in sweep.report["results"][0]["reason"]
    assert sweep_fields(sweep)[0] == 127


def test_a_script_without_its_first_line_and_a_mistyped_target_are_named(project):
    describe(project, hazards(project))
    project.write("scan.sh", "echo clean\n")
    assert "does not start with a `#!` line" in project.run().report["results"][0]["reason"]
    describe(project, hazards(project) | {"targets": ["sm90"]})
    refusal = project.ksweep("plan", "inventory.json")
    assert (refusal.returncode, "sm90" in refusal.stderr) == (2, True)


def test_a_scan_cannot_harm_the_object_and_keeps_to_its_targets(project):
    spoil = {"name": "spoil", "command": ["sh", "-c", 'echo > "$0"', "{object}"]}
    describe(project, spoil, hazards(project) | {"targets": ["gfx*"]})
    sweep = project.run()
    assert (sweep.failures(), sweep_fields(sweep)) == ([], [0, False, 300])
    assert not (project.folder / "calls").exists()


def test_a_fleet_gets_the_scans_own_files(project, fleet):
    describe(project, hazards(project))
    fleet.serve()
    fleet.submit()
    (project.folder / "scan.sh").unlink()
    fleet.join("a")
    assert fleet.report(status=1).statuses("kernel") == {"twice": "ok", "suspect": "compile_error"}


@pytest.mark.parametrize(("command", "message"), [("scan {object}", "a list of words"), (["scan"], "no word has")])
def test_a_mistaken_command_is_bad_input(project, command, message):
    describe(project, {"name": "s", "command": command})
    refusal = project.ksweep("plan", "inventory.json")
    assert (refusal.returncode, message in refusal.stderr) == (2, True)


HUNGRY = """
    import triton
    import triton.language as tl

    @triton.jit
    def k(x, N: tl.constexpr):
        at = tl.arange(0, N)
        tl.store(x + at, tl.softmax(tl.load(x + at), 0))
"""
PLAIN = """
import sys, triton, k
from triton.backends.compiler import GPUTarget
aligned = {(0,): [["tt.divisibility", 16], ["tt.pointer_range", 32]]}
source = triton.compiler.ASTSource(k.k, {"x": "*fp32", "N": "constexpr"}, {"N": int(sys.argv[1])}, aligned)
compiled = triton.compile(source, GPUTarget("hip", "gfx950", 64), {"num_warps": 16})
print(compiled.asm["amdgcn"], "shared:", compiled.metadata.shared)
"""


def test_resources_are_the_compilers_and_the_summary_flags_spills(project):
    project.write("k.py", HUNGRY)
    args = [tensor("x", shape=["N"]), {"name": "N", "kind": "constexpr"}]
    spec = {"kernel": "k", "source": "k.py", "launch": {"grid": [1], "num_warps": 16, "args": args}}
    scenarios = {"light": {"N": 1024}, "hungry": {"N": 131072}}
    sweep = project.sweep(spec, scenarios=scenarios, targets=["gfx950", "sm_90"], until="compile")
    cuobjdump = Path(triton.__file__).parent / "backends/nvidia/bin/cuobjdump"
    environment = project.environment | {"TRITON_CACHE_DIR": str(project.folder / "cache")}
    for result in sweep.report["results"]:
        entry = sweep.report["code_objects"][result["code_object_sha256"]]
        if result["target"] == "sm_90":
            command = [cuobjdump, "-res-usage", sweep.folder / entry["path"]]
            labels = {"registers": "REG:", "scratch_bytes": "STACK:"}
        else:
            command = [sys.executable, "-c", PLAIN, str(scenarios[result["scenario"]]["N"])]
            labels = {"registers": ".vgpr_count:", "scalar_registers": ".sgpr_count:", "shared_bytes": " shared:"}
            labels |= {"scratch_bytes": ".private_segment_fixed_size:", "scalar_spills": ".sgpr_spill_count:"}
        said = subprocess.check_output(command, text=True, cwd=project.folder, env=environment)
        resources = entry["resources"]
        assert {key: resources[key] for key in labels} == {
            k: int(re.search(rf"{v}\s*(\d+)", said)[1]) for k, v in labels.items()
        }
        assert 0 < resources["code_bytes"] < entry["bytes"]
        shown = re.search(rf"{result['scenario']} +{result['target']} .*?=\d+ +(\d+) +(\d+) ", sweep.process.stdout)
        assert [int(shown[1]), int(shown[2])] == [resources["registers"], resources["spills"]]
        assert (resources["spills"] > 0) == (result["scenario"] == "hungry")
