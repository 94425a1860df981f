import json
import subprocess
import venv

import pytest
from harness import KSWEEP


def test_init_writes_an_inventory_that_runs_and_overwrites_nothing(project):
    assert project.ksweep("init", "new/folder").returncode == 0
    sweep = project.run(inventory="new/folder/inventory.yaml")
    assert (sweep.failures(), sweep.report["results"][0]["validation"]["reference"]) == ([], "oracle")
    mine = project.write("spec.yaml", "mine")
    process = project.ksweep("init")
    assert (process.returncode, "spec.yaml is there already" in process.stderr, mine.read_text()) == (2, True, "mine")
    assert not (project.folder / "inventory.yaml").exists()


def test_doctor_says_what_is_missing_and_how_to_get_it(project):
    project.environment |= dict.fromkeys(("CUDA_HOME", "ROCM_PATH"), "/absent")
    venv.create(project.folder / "bare")
    found = json.loads(project.ksweep("doctor", "--json", "--python", "bare/bin/python").stdout)
    rows = {row["name"]: row for row in found}
    assert [rows[name]["ok"] for name in ("cpu", "cpp", "opencl", "triton-amd", "cuda")] == [1, 1, 1, 0, 0]
    assert ("--python" in rows["triton-amd"]["description"], "CUDA_HOME" in rows["cuda"]["description"]) == (1, 1)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ksweep me", ["merge"]),
        ("ksweep report last --fo", ["--format"]),
        ("ksweep --state x report --format j", ["json", "junit"]),
        ("ksweep run --out c", []),
        ("ksweep-worker --join-", ["--join-file"]),
    ],
)
def test_bash_completes(line, expected):
    script = f"""
        PATH={KSWEEP.parent}:$PATH; eval "$(ksweep completion)"
        COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}; _ksweep_complete; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.split() == expected


def test_zsh_completes(tmp_path):
    script = f"""
        export PATH={KSWEEP.parent}:$PATH; zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'eval "$(ksweep completion)"'
        zpty -w shell $'ksweep comple\\t| grep -c "^complete" | sed s/^/found=/; exit'
        zpty -r shell
    """
    process = subprocess.run(["zsh", "-fc", script], capture_output=True, text=True, env={"HOME": tmp_path}, timeout=60)
    assert "found=1" in process.stdout


@pytest.mark.parametrize("program", ["ksweep", "ksweep-worker"])
def test_version(program):
    version = subprocess.run([KSWEEP.with_name(program), "--version"], capture_output=True, text=True, check=True)
    assert version.stdout.split()[0] == program
    assert all(part.isdigit() for part in version.stdout.split()[1].split("."))
