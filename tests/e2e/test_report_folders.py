"""No file of the user's, and no report, is lost."""

import itertools
import shutil
import subprocess

import pytest
from harness import KSWEEP, kernel, load
from test_gate import gate, record, steps

# Ends the process just before its Nth change to a folder.
KILLER = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <signal.h>
    #include <stdlib.h>
    #include <string.h>
    static void count(const char* path) {
      static int calls;
      if (!strstr(path, ".draft-") && ++calls == atoi(getenv("KILL_AT"))) raise(SIGKILL);
    }
    int rename(const char* a, const char* b) { count(a); return ((int (*)())dlsym(RTLD_NEXT, "rename"))(a, b); }
    int remove(const char* a) { count(a); return ((int (*)())dlsym(RTLD_NEXT, "remove"))(a); }
"""


@pytest.mark.parametrize(
    "name", ["report.html", "report.json", "evidence/index.json", "evidence/sweep.json", "m.cpu.json", "objects"]
)
def test_a_file_that_is_not_ours_is_never_overwritten(project, name):
    own = project.write(f"out/{name}", '{"mine": 1}')
    project.describe(kernel(), until="compile")
    assert project.ksweep("run", "inventory.json", "--out", "out").returncode == 2
    assert project.ksweep("report", "last").returncode != 0  # no sweep was started
    for command in (["run", "inventory.json"], ["report", "last"]):
        refused = project.ksweep(*command, "--out", "out")
        assert (refused.returncode, own.read_text()) == (2, '{"mine": 1}')
        assert f"would overwrite out/{name}" in refused.stderr
        project.run(out="elsewhere")


def test_a_page_of_the_users_in_an_earlier_reports_folder_stays(project):
    project.sweep(kernel(), until="compile")
    project.write("out/report.html", "mine")
    assert project.ksweep("run", "inventory.json", "--out", "out").returncode == 2


def test_a_failed_gate_never_replaces_the_report_that_it_was_held_against(project):
    good = record(project, steps("k"), until="validate").report
    gate(project, steps("k", "FACTOR=3"), until="validate")
    for command in (["run", "inventory.json", "--against", "old"], ["report", "last"], ["wait", "last"]):
        failed = project.ksweep(*command, "--out", "./old/")
        assert failed.returncode == 1
        assert load(project.folder / "old/report.json") == good
        assert project.ksweep("audit", failed.stderr.split()[-1]).returncode == 0


def test_a_kill_at_any_moment_of_a_merge_leaves_the_old_report_or_the_new(project):
    project.write("killer.c", KILLER)
    subprocess.run(["gcc", "-shared", "-fPIC", "killer.c", "-o", "killer.so"], cwd=project.folder, check=True)
    for name in ("first", "new"):
        project.describe(kernel(), model=name, until="validate")
        project.run(out=name)
    project.write("first/notes.txt", "mine")
    folder = project.folder / "all"
    for moment in itertools.count(1):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(project.folder / "first", folder)
        environment = project.environment | {"LD_PRELOAD": "./killer.so", "KILL_AT": str(moment)}
        merge = ["merge", "all", "new", "--out", "all"]
        if subprocess.run([KSWEEP, *merge], cwd=project.folder, env=environment, capture_output=True).returncode == 0:
            break
        assert len(load(folder / "report.json")["results"]) in (1, 2)
        if moment % 2 == 0:
            assert project.ksweep("audit", "all").returncode == 0
        assert project.ksweep(*merge).returncode == project.ksweep("audit", "all").returncode == 0
        assert len(load(folder / "report.json")["results"]) == 2
        assert (folder / "notes.txt").exists()
        assert not list(folder.glob(".*"))
    assert moment > 10
