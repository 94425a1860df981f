"""A fleet on a good day."""

import json
import signal
import time
from pathlib import Path

import pytest
from fleet import WORKER, Daemon, finish, scenarios
from harness import DOUBLE, KSWEEP, ROOT, entries, kernel, load, wait_until

WRONG = DOUBLE.replace("twice", "thrice").replace("2 *", "3 *")


def test_a_user_elsewhere_gets_the_report_that_a_local_run_gives(project, fleet):
    project.write("twice.cpp", DOUBLE + WRONG)
    project.describe(kernel(variants=entries("twice", "thrice")), scenarios=scenarios(6))
    local = project.run("--until", "validate", "--seed", "7", "--state", "elsewhere")
    fleet.serve()
    workers = [fleet.join(name, "-j", "1") for name in ("a", "b")]
    fleet.login("ada")
    sweep = fleet.submit("--seed", "7", on="ada")
    remote = fleet.report(sweep, on="ada", status=1)

    def essence(report):
        return [[r.get(key) for key in ("status", "code_object_sha256", "output_sha256")] for r in report["results"]]

    assert essence(remote.report) == essence(local.report)
    assert {result["worker"] for result in remote.report["results"]} == {"a", "b"}
    assert fleet.status(sweep).items() >= {"state": "finished", "done": 12, "total": 12, "owner": "ada"}.items()
    for daemon in (*workers, fleet.coordinator):
        daemon.process.terminate()
        assert daemon.exit_status() == 0
    assert json.loads(fleet.ksweep("report", "last", "--format", "json", status=1).stdout) == remote.report
    assert "12 of 12" in fleet.ksweep("wait", "last", status=1).stdout


def test_repeated_signals_leave_a_daemons_ending_clean(fleet):
    fleet.serve()
    worker = fleet.join("a")
    wait_until(fleet.workers)
    for daemon in (worker, fleet.coordinator):
        while daemon.process.poll() is None:
            daemon.process.terminate()
            time.sleep(0.0005)
        assert daemon.exit_status() == 0


def test_submit_can_wait_and_time(project, fleet):
    project.describe(kernel(), timing={"rounds": 4})
    fleet.serve()
    fleet.join("a")
    assert "Report: out/report.json" in fleet.ksweep("submit", "inventory.json", "--wait", "--out", "out").stdout
    assert load(fleet.folder / "out/report.json")["results"][0]["timing"]


def test_workers_announce_what_they_have(fleet):
    fleet.serve()
    fleet.join("a", "-j", "3", "--label", "rack=7")
    wait_until(lambda: "cpp" in {toolchain["language"] for toolchain in fleet.workers()["a"]["toolchains"]})
    worker = fleet.workers()["a"]
    assert (worker["slots"], worker["labels"], worker["devices"][0]["target"]) == (3, ["rack=7"], "cpu")
    assert worker["cores"] > 0 and worker["memory_bytes"] > 0
    assert "rack=7" in fleet.ksweep("workers").stdout


def test_work_waits_with_its_reason_until_a_fitting_worker_joins(project, fleet):
    project.describe(kernel())
    fleet.serve()
    sweep = fleet.submit("--require", "big")
    assert "no worker is connected" in fleet.ksweep("status").stdout
    fleet.join("a")
    assert "no worker has the label big" in fleet.ksweep("status", sweep).stdout
    fleet.join("b", "--label", "big")
    assert fleet.report(sweep).report["results"][0]["worker"] == "b"


def test_a_gpu_kernel_is_compiled_and_waits_for_its_device(fleet):
    fleet.serve()
    fleet.join("a")
    inventory = ROOT / "configs/demo-triton.yaml"
    fleet.ksweep("submit", inventory, "--target", "sm_90", "--until", "time")
    fleet.wait_for_obstacle("no worker has an sm_90 device")
    wait_until(lambda: fleet.workers()["a"]["finished"] > 1 and fleet.status()["jobs"] == 0)
    fleet.ksweep("cancel", "last")
    results = fleet.report(status=1).report["results"]
    assert {result["status"] for result in results} == {"not_run"}
    assert any(result["code_object_sha256"] for result in results)


def test_a_budget_ends_a_sweep_and_a_retry_runs_only_the_rest(project, fleet):
    project.describe(kernel(), fleet.gated_kernel())
    fleet.serve()
    fleet.join("a")
    fleet.open_gate()
    fleet.report(fleet.submit())
    (fleet.folder / "gate").unlink()
    cut = fleet.report(fleet.submit("--budget", "4s"), status=1)
    assert cut.statuses("kernel") == {"twice": "ok", "gated": "not_run"}
    assert fleet.status().items() >= {"state": "finished", "done": 1, "failed": 1}.items()
    assert "budget of 4 s" in cut.by("kernel")["gated"]["reason"]
    fleet.open_gate()
    before = fleet.workers()["a"]["finished"]
    retried = fleet.report(fleet.submit("--retry", "last"))
    assert retried.by("kernel")["twice"]["validation"] == cut.by("kernel")["twice"]["validation"]
    assert fleet.workers()["a"]["finished"] - before == 2, "one resolve and one heat"
    assert retried.report["sweep"]["retry_of"] == 2


def test_run_takes_a_budget_and_retries_too(project, fleet):
    project.describe(fleet.gated_kernel())
    assert project.run("--until", "validate", "--budget", "2s").statuses("kernel") == {"gated": "not_run"}
    fleet.open_gate()
    assert project.run(inventory="--retry=last").statuses("kernel") == {"gated": "ok"}


def test_cancel_keeps_what_is_done_and_leaves_no_process(project, fleet):
    project.describe(kernel(), fleet.gated_kernel())
    fleet.serve()
    fleet.join("a")
    sweep = fleet.submit()
    wait_until(lambda: fleet.begun() and fleet.status()["done"] == 1)
    partial = json.loads(fleet.ksweep("report", sweep, "--format", "json", status=1).stdout)
    assert [result["status"] for result in partial["results"]] == ["ok", "not_run"]
    assert "is cancelled" in fleet.ksweep("cancel", sweep).stdout
    wait_until(lambda: not any(Path(f"/proc/{pid}").exists() for pid in fleet.begun()))
    assert fleet.report(status=1).statuses("kernel") == {"twice": "ok", "gated": "not_run"}
    assert "1 of 2" in fleet.ksweep("wait", sweep, status=1).stdout


@pytest.mark.parametrize("how", ["command", "signal"])
def test_a_drained_worker_finishes_its_job_and_leaves(project, fleet, how):
    project.describe(fleet.gated_kernel())
    fleet.serve()
    worker = fleet.join("a")
    fleet.submit()
    wait_until(fleet.begun)
    fleet.ksweep("drain", "a") if how == "command" else worker.process.send_signal(signal.SIGTERM)
    wait_until(lambda: fleet.workers()["a"]["state"] == "draining")
    fleet.open_gate()
    assert worker.exit_status() == 0
    assert fleet.status()["state"] == "finished"
    wait_until(lambda: fleet.workers()["a"]["state"] == "offline")


def test_log_shows_what_compilers_and_kernels_printed_as_plain_text(project, fleet):
    project.write("broken.cpp", "int broken = no_such_name;\n")
    project.write("twice.cpp", "#include <cstdio>\n" + DOUBLE.replace("{ for", '{ puts("\\033[2Jhello"); for'))
    project.describe(kernel(), kernel("broken", "broken.cpp"))
    fleet.serve()
    fleet.join("a")
    fleet.login("ada")
    fleet.report(fleet.submit(), status=1)
    failures = fleet.ksweep("log", "last", on="ada").stdout
    assert "compile_error, from a" in failures and "no_such_name" in failures and "twice" not in failures
    assert " [2Jhello" in fleet.ksweep("log", "1", "tw*").stdout
    assert "no result" in fleet.ksweep("log", "1", "other", status=2).stderr


def test_gc_removes_only_what_no_remaining_sweep_uses(project, fleet):
    fleet.serve()
    fleet.join("a")
    for factor in ("2", "5"):
        project.write("twice.cpp", DOUBLE.replace("2 *", f"{factor} *"))
        project.describe(kernel())
        kept = fleet.report(fleet.submit())
    blobs = project.state / "coordinator/blobs"
    before = len(list(blobs.iterdir()))
    assert "Removed 0 sweeps" in fleet.ksweep("gc").stdout
    assert "Would remove 1 sweep" in fleet.ksweep("gc", "--older-than", "0", "--keep", "1", "--dry-run").stdout
    assert "Removed 1 sweep" in fleet.ksweep("gc", "--older-than", "0", "--keep", "1").stdout
    assert 0 < len(list(blobs.iterdir())) < before
    assert "no sweep 1" in fleet.ksweep("report", "1", status=2).stderr
    assert fleet.report("2").report == kept.report
    assert fleet.report(fleet.submit()).counts["compiles"] == 0
    fleet.coordinator.kill()
    assert "Removed 2 sweeps" in fleet.ksweep("gc", "--older-than", "0").stdout
    assert not list(blobs.iterdir())


def test_a_workers_cache_keeps_to_its_bound(project, fleet):
    project.describe(*(kernel(f"twice@{i}", flags=[f"-Wl,-soname,{i}"]) for i in range(6)))
    fleet.serve()
    fleet.join("a", "--cache-limit", "20KiB")
    assert fleet.report(fleet.submit()).counts["code_objects"] == 6
    blobs = fleet.state("a") / "worker/blobs"
    wait_until(lambda: sum(path.lstat().st_size for path in list(blobs.iterdir()) if path.exists()) <= 20 << 10)
    assert fleet.report(fleet.submit()).counts["failed"] == 0


def test_both_daemons_take_the_sample_settings_and_options_win(project, fleet):
    for name in ("coordinator", "worker"):
        text = (ROOT / f"configs/fleet/{name}.yaml").read_text()
        text = text.replace("# join-file", "join-file").replace("# labels", "labels")
        project.write(
            f"etc/{name}.yaml",
            text.replace("/var/lib/ksweep-worker", "/var/lib/ksweep").replace("/var/lib/ksweep", "../state"),
        )
    fleet.serve("--config", "etc/coordinator.yaml")
    fleet.coordinator.kill()
    fleet.coordinator.start([*fleet.coordinator.command, "--advertise", "localhost"])
    project.write("etc/token", fleet.token() + "\n")
    Daemon(fleet, "a", [WORKER, "--config", "etc/worker.yaml", "--name", "a", "-j", "5"])
    wait_until(lambda: fleet.workers().get("a", {}).get("slots") == 5)
    assert fleet.workers()["a"]["labels"] == ["pool=nightly"]
    assert (project.state / "worker/credentials.json").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\njobz: 2\n", "s.yaml:2: unknown setting `jobz`"),
        ("jobs: many\n", "s.yaml:1: "),
        ("jobs: 2\njobs: 3\n", "s.yaml:2: "),
        ("state: ~/ksweep\n", "s.yaml:1: state: `~` is not expanded"),
        ("- jobs\n", "s.yaml:1: "),
    ],
)
def test_a_mistake_in_settings_names_its_line(project, fleet, text, message):
    project.write("s.yaml", text)
    worker = Daemon(fleet, "a", [WORKER, "--config", "s.yaml"])
    assert worker.exit_status() == 2
    assert message in worker.log


def test_a_state_folder_has_one_coordinator(project, fleet):
    project.describe(kernel())
    absent = fleet.start("status", on="nowhere")
    fleet.serve()
    assert "another ksweep is using" in fleet.ksweep("serve", "--listen", "127.0.0.1:0", status=3).stderr
    assert "ksweep submit" in fleet.ksweep("run", "inventory.json", status=3).stderr
    fleet.join("a")
    assert "a worker is using" in fleet.ksweep("run", "inventory.json", on="a", status=3).stderr
    taken = Daemon(fleet, "other", [KSWEEP, "serve", "--listen", f"127.0.0.1:{fleet.port}"])
    assert taken.exit_status() == 3 and "in use" in taken.log
    assert "no coordinator answers" in finish(absent, 3).stderr


@pytest.mark.parametrize(
    "arguments",
    ["status 9", "wait 9", "cancel 9", "status x", "drain nobody", "revoke nobody", "token --ttl soon", "submit"],
)
def test_bad_usage_gives_status_2(fleet, arguments):
    fleet.serve()
    assert fleet.ksweep(*arguments.split(), status=2).stderr


def test_a_waiting_sweep_names_the_toolchain_that_differs(project, fleet):
    project.describe(fleet.gated_kernel())
    fleet.serve()
    first = fleet.join("a", "--cxx", "g++")
    fleet.submit()
    wait_until(fleet.begun)
    first.kill()
    fleet.ksweep("revoke", "a")
    fleet.join("b", "--cxx", "clang++-19")
    fleet.wait_for_obstacle("b says: Debian clang")
