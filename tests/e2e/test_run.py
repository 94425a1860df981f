"""The life of a run: what it shows, how it ends, and what it leaves."""

import contextlib
import json
import os
import pty
import signal
import sqlite3
import stat
import sys

import pytest
from harness import DOUBLE, PATIENCE, kernel, load, wait_until


def describe_held(project):
    """The third of four cases waits while the returned file exists, having made `reached`."""
    hold = project.write("hold", "")
    wait = f'if (n == 3) for (creat("{project.folder}/reached", 0600); access("{hold}", F_OK) == 0;) usleep(1000);'
    project.write("twice.cpp", "#include <fcntl.h>\n#include <unistd.h>\n" + DOUBLE.replace("{", "{ " + wait, 1))
    project.describe(kernel(), scenarios={str(n): {"n": n} for n in (1, 2, 3, 4)})
    return hold


@contextlib.contextmanager
def held_run(project, **options):
    hold = describe_held(project)
    with project.start("run", "inventory.json", "--out", "out", **options) as process:
        try:
            wait_until((project.folder / "reached").exists)
            yield process
        finally:
            hold.unlink(missing_ok=True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_an_interrupted_run_leaves_no_process_and_resumes(project, number):
    with held_run(project, start_new_session=True) as process:
        os.killpg(process.pid, number)
        assert process.wait(PATIENCE) == (-number if number == signal.SIGKILL else 128 + number)
        if number == signal.SIGKILL:
            wait_until(lambda: not project.processes())
        assert project.processes() == []
    partial = json.loads(project.ksweep("report", "last", "--format", "json").stdout)
    assert [result["status"] for result in partial["results"]] == ["ok", "ok", "not_run", "not_run"]

    resumed = project.run()
    assert "Resuming sweep 1" in resumed.process.stderr
    assert resumed.failures() == []
    assert resumed.report["results"][:2] == partial["results"][:2]


def test_an_edit_after_an_interruption_starts_a_new_sweep(project):
    with held_run(project) as process:
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)
    project.write("twice.cpp", DOUBLE)
    assert project.run().report["sweep"]["id"] == 2


def test_a_report_can_be_had_while_the_sweep_runs(project):
    with held_run(project):
        assert project.ksweep("report", "1", "--out", "early").returncode == 1
    assert load(project.folder / "early/report.json")["sweep"]["state"] == "running"
    assert project.ksweep("audit", "early").returncode == 0


def test_runs_on_one_state_folder_take_turns(project):
    project.describe(kernel(), scenarios={str(n): {"n": n} for n in range(1, 6)})
    processes = [project.start("run", "inventory.json", "--out", f"out{i}") for i in range(4)]
    for process in processes:
        _, errors = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, errors
    reports = [load(project.folder / f"out{i}/report.json") for i in range(4)]
    assert sorted(report["sweep"]["id"] for report in reports) == [1, 2, 3, 4]
    assert sum(report["counts"]["compiles"] for report in reports) == 1
    [store] = project.state.rglob("store.sqlite")
    with contextlib.closing(sqlite3.connect(store)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_local_run_listens_only_inside_a_private_folder(project):
    with held_run(project, umask=0):
        [socket] = [path for path in project.state.rglob("*") if path.is_socket()]
        assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
        held = set()
        for pid in project.processes():
            with contextlib.suppress(OSError):
                held |= {os.readlink(entry) for entry in os.scandir(f"/proc/{pid}/fd")}
        with open("/proc/net/tcp") as table:
            assert not held & {f"socket:[{line.split()[9]}]" for line in table}


def test_a_terminal_gets_a_bar_and_a_pipe_gets_lines(project):
    terminal, its_other_end = pty.openpty()
    shown = ""
    with held_run(project, stderr=its_other_end):
        os.close(its_other_end)
        while "2/4" not in shown:
            shown += os.read(terminal, 4096).decode(errors="ignore")
    os.close(terminal)
    assert "\r" in shown.replace("\r\n", "")
    piped = project.run().process
    assert not {"\r", "\x1b"} & set(piped.stdout + piped.stderr)


def test_failures_come_first_with_their_full_log(project):
    project.write("broken.cpp", "int a = first_unknown;\nint b = second_unknown;\n")
    sweep = project.sweep(kernel(), kernel("broken", "broken.cpp"), kernel("twise"))
    broken, misspelt = sweep.by("kernel")["broken"], sweep.by("kernel")["twise"]
    assert broken["reason"].startswith("broken.cpp:1:")
    assert "second_unknown" in (sweep.folder / broken["log"]).read_text()
    assert "did you mean `twice`?" in misspelt["reason"]
    summary = sweep.process.stdout
    assert summary.index(broken["reason"]) < summary.index(broken["log"]) < summary.rindex("twice")


def test_a_compile_that_hangs_fails_alone_and_is_not_remembered(project):
    os.mkfifo(project.folder / "never.h")
    project.write("stuck.cpp", f'#define NAME "{project.folder}/never.h"\n#include NAME\n' + DOUBLE)
    sweep = project.sweep(kernel("twice@stuck", "stuck.cpp", timeout_seconds=1), kernel())
    assert sweep.statuses("kernel") == {"twice@stuck": "timed_out", "twice": "ok"}
    assert project.processes() == []


def test_report_gives_the_same_files_again_from_the_state_folder(project):
    sweep = project.sweep(kernel(variants={"a": {}, "b": {"flags": ["-O0"]}}))
    assert project.ksweep("report", "last", "--out", "again").returncode == 0

    def files(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    assert files(project.folder / "again") == files(sweep.folder)
    assert project.ksweep("report", "7").returncode == 2


def test_a_survey_has_its_keys_in_order_and_the_baseline_of_each_pair(project):
    sweep = project.sweep(kernel(variants={"a": {"flags": ["-O0"]}, "b": {}}, baseline="b"), model="../org/m")
    survey = load(sweep.folder / "..%2Forg%2Fm.cpu.json")
    assert list(survey) == [
        "model",
        "inventory",
        "pairs",
        "sweep_returncode",
        "sweep_timed_out",
        "sweep_timeout_seconds",
    ]
    keys = ["spec", "kernel", "scenario", "ok", "reason", "symbol", "code_object_sha256", "seconds"]
    assert [list(pair.items()) for pair in survey["pairs"]] == [[(key, sweep.by("variant")["b"][key]) for key in keys]]


def test_a_new_report_replaces_an_old_one_and_nothing_else(project):
    project.sweep(kernel(flags=["-O0"]))
    notes = project.write("out/objects/notes.txt", "mine")
    sweep = project.sweep(kernel())
    [entry] = sweep.report["code_objects"].values()
    assert set(notes.parent.iterdir()) == {notes, sweep.folder / entry["path"]}


def test_a_store_that_cannot_be_used_is_left_alone(project):
    project.sweep(kernel())
    [store] = project.state.rglob("store.sqlite")
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 999")
    for content, cause in ((store.read_bytes(), "needs a newer ksweep"), (b"junk" * 1000, "not a database")):
        store.write_bytes(content)
        process = project.ksweep("run", "inventory.json")
        assert (process.returncode, store.read_bytes()) == (3, content)
        assert cause in process.stderr


def test_a_relative_python_and_an_oracle_with_a_byte_order_mark_are_ordinary_input(project):
    (project.folder / "env").symlink_to(sys.prefix)
    project.write("helper.py", "FACTOR = 2\n")
    project.write("oracle.py", "\ufeffimport helper\r\ndef twice(x, y):\r\n    y[...] = helper.FACTOR * x\r\n")
    project.describe(kernel(oracle="oracle.py"), until="validate")
    assert project.run("--python", "env/bin/python").failures() == []
