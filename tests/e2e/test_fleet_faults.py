"""A fleet on a bad day."""

import os
import random
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from fleet import finish, scenarios
from harness import DOUBLE, kernel, wait_until

pytestmark = pytest.mark.usefixtures("short_ticks")


def test_a_job_runs_on_through_the_coordinators_death_and_its_waiter_gets_the_result(project, fleet):
    project.describe(fleet.gated_kernel())
    coordinator = fleet.serve()
    worker = fleet.join("a")
    fleet.login("ada")
    sweep = fleet.submit()
    waiters = [fleet.start("wait", sweep, on=host) for host in ("ada", "coordinator")]
    wait_until(fleet.begun)
    coordinator.kill()
    coordinator.start()
    wait_until(lambda: coordinator.log.count("worker a is here") == 2)
    assert len(fleet.begun()) == 1 and Path(f"/proc/{fleet.begun()[0]}").exists()
    coordinator.kill()
    fleet.open_gate()
    wait_until(lambda: "still trying" in worker.log)
    begun = fleet.begun()
    coordinator.start()
    for waiter in waiters:
        assert "1 of 1" in finish(waiter).stdout
    assert fleet.begun() == begun


def test_kills_of_the_coordinator_at_any_moment_lose_nothing(project, fleet):
    # The gated kernel holds one of the worker's two slots, and keeps the sweep from ending before the last kill.
    gated = fleet.gated_kernel() | {"scenarios": ["s0"]}
    project.describe(gated, *(kernel(f"twice@{i}", flags=[f"-DN={i}"]) for i in range(6)), scenarios=scenarios(60))
    coordinator = fleet.serve()
    fleet.join("a")
    sweep = fleet.submit()
    moments, done = random.Random(1), [0]
    for _ in range(12):
        wait_until(lambda: fleet.status()["done"] >= min(done[-1] + 1, 360))
        time.sleep(moments.uniform(0, 0.05))
        status = fleet.status()
        assert status["state"] == "running" and status["done"] >= done[-1]
        done.append(status["done"])
        coordinator.kill()
        coordinator.start()
    assert done[2] < 360, "the first kills must come while cases are being recorded"
    fleet.open_gate()
    assert fleet.report(sweep).counts.items() >= {"results": 361, "failed": 0}.items()


def test_a_killed_worker_leaves_no_process_and_its_job_is_done_after_its_restart(project, fleet):
    project.describe(fleet.gated_kernel())
    fleet.serve()
    worker = fleet.join("a")
    fleet.submit()
    wait_until(fleet.begun)
    worker.kill()
    wait_until(lambda: project.processes() == [fleet.coordinator.process.pid])
    fleet.open_gate()
    worker.start()
    assert fleet.report().counts["failed"] == 0


def test_a_frozen_workers_job_moves_and_it_works_again_when_thawed(project, fleet):
    project.describe(fleet.gated_kernel())
    fleet.serve()
    frozen = fleet.join("a", "--label", "a")
    fleet.submit()
    wait_until(fleet.begun)
    frozen.process.send_signal(signal.SIGSTOP)
    fleet.open_gate()
    fleet.join("b")
    first = fleet.report("1")
    assert first.report["results"][0]["worker"] == "b"
    frozen.process.send_signal(signal.SIGCONT)
    assert fleet.report(fleet.submit("--require", "a")).report["results"][0]["worker"] == "a"
    assert fleet.report("1").report == first.report


def test_a_job_that_is_running_whenever_its_worker_dies_is_quarantined(project, fleet):
    project.describe(fleet.gated_kernel(), kernel())
    fleet.serve()
    worker = fleet.join("a")
    fleet.submit()
    wait_until(lambda: fleet.status()["done"] == 1)
    deaths = 0
    while fleet.status()["state"] == "running":
        if len(fleet.begun()) > deaths and fleet.status()["jobs"]:
            deaths += 1
            worker.kill()
            worker.start()
    assert fleet.report(status=1).statuses("kernel") == {"gated": "quarantined", "twice": "ok"}
    assert deaths in (3, 4)


def test_a_sigterm_that_reaches_the_runners_too_counts_against_no_job(project, fleet):
    project.describe(fleet.gated_kernel())
    fleet.serve()
    worker = fleet.join("a")
    fleet.submit()
    for stops in range(4):
        wait_until(lambda stops=stops: len(fleet.begun()) > stops)
        pid = worker.process.pid
        for one in (pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
            os.kill(int(one), signal.SIGTERM)
        assert worker.exit_status() == 0
        worker.start()
    fleet.open_gate()
    assert fleet.report().counts["failed"] == 0


def test_a_broken_toolchain_suspends_its_worker_and_blames_no_kernel(project, fleet):
    compiler = project.write("cxx", f'#!/bin/sh\n[ -e {fleet.folder}/broken ] && exit 1\nexec c++ "$@"\n')
    compiler.chmod(0o755)
    project.describe(kernel())
    fleet.serve()
    worker = fleet.join("a", "--cxx", compiler)
    fleet.report(fleet.submit())
    project.write("broken", "")
    project.write("twice.cpp", DOUBLE.replace("2 *", "4 *"))
    fleet.submit()
    fleet.wait_for_obstacle("a is suspended")
    assert fleet.workers()["a"]["state"] == "benched" and fleet.status()["done"] == 0
    (fleet.folder / "broken").unlink()
    worker.kill()
    worker.start()
    assert fleet.report().counts.items() >= {"failed": 0, "compiles": 1}.items()


@pytest.fixture
def small_disk(fleet):
    """Gives a host a disk that a file can fill. It is mounted where only that host's processes see it."""
    holders = []

    def mount(host):
        disk = fleet.state(host)
        disk.mkdir()
        script = 'mount -t tmpfs -o size=48m,mode=700 none "$0" && echo && exec cat'
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holders.append(subprocess.Popen(["unshare", "--mount", "sh", "-c", script, disk], **pipes))
        if not holders[-1].stdout.readline():
            pytest.skip("needs the privilege to mount")
        inside = ["nsenter", f"--mount=/proc/{holders[-1].pid}/ns/mnt", f"--wd={fleet.folder}"]
        fleet.enter = lambda name: inside if name == host else []
        return Path(f"/proc/{holders[-1].pid}/root{disk}/filler")

    yield mount
    for holder in holders:
        holder.communicate()


def fill(filler):
    with pytest.raises(OSError, match="No space"), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))


def test_a_full_disk_suspends_its_worker_and_others_do_the_work(project, fleet, small_disk):
    filler = small_disk("a")
    project.describe(kernel(), scenarios=scenarios(4))
    fleet.serve()
    fleet.join("a")
    wait_until(lambda: fleet.workers()["a"]["toolchains"] and fleet.workers()["a"]["state"] == "idle")
    fill(filler)
    fleet.submit()
    fleet.wait_for_obstacle("No space left on device")
    fleet.join("b")
    assert {result["worker"] for result in fleet.report().report["results"]} == {"b"}


def test_a_coordinator_on_a_full_disk_says_so_and_loses_nothing(project, fleet, small_disk):
    filler = small_disk("coordinator")
    project.describe(fleet.gated_kernel())
    coordinator = fleet.serve()
    fleet.join("a")
    fleet.submit()
    wait_until(fleet.begun)
    fill(filler)
    fleet.open_gate()
    assert coordinator.exit_status() == 3
    assert "store.sqlite" in coordinator.log and "disk is full" in coordinator.log
    begun = fleet.begun()
    filler.unlink()
    coordinator.start()
    assert fleet.report().counts["failed"] == 0 and fleet.begun() == begun


def test_a_damaged_blob_is_named_and_made_again(project, fleet):
    project.describe(kernel())
    fleet.serve()
    fleet.join("a")
    object_hash = fleet.report(fleet.submit()).report["results"][0]["code_object_sha256"]
    for folder in (project.state / "coordinator", fleet.state("a") / "worker"):
        (folder / "blobs" / object_hash).write_text("rot")
    assert object_hash in fleet.ksweep("report", "1", "--out", "out", status=3).stderr
    assert fleet.report(fleet.submit()).counts["compiles"] == 1
    assert fleet.report("1").counts["failed"] == 0


@pytest.mark.parametrize("damage", ["header", "pages", "row"])
def test_a_damaged_store_is_named_and_left_as_it_is(project, fleet, damage):
    project.describe(kernel())
    coordinator = fleet.serve()
    fleet.submit()
    coordinator.process.terminate()
    coordinator.exit_status()
    store = project.state / "coordinator/store.sqlite"
    if damage == "row":
        database = sqlite3.connect(store, isolation_level=None)
        database.execute("UPDATE sweeps SET plan = x'00'")
        database.close()
    else:
        with store.open("r+b") as file:
            file.seek(0 if damage == "header" else 4096)
            file.write(b"\xa5" * (os.path.getsize(store) - file.tell()))
    before = store.read_bytes()
    coordinator.start()
    assert coordinator.exit_status() == 3
    assert str(store) in coordinator.log and "damaged" in coordinator.log
    assert store.read_bytes() == before
