"""Tokens, keys and roles, as their holders meet them. tests/unit/door_test.cpp sends what no command does."""

import base64
import json
import time

from fleet import WORKER, Daemon, Fleet
from harness import Project, kernel, wait_until


def refusal(fleet, name, token, status=2):
    worker = fleet.join(name, token=token, wait=False)
    assert worker.exit_status() == status, worker.log
    return worker.log


def test_a_token_that_will_not_do_says_why(fleet):
    fleet.serve()
    brief, single, revoked = fleet.token("--ttl", "1ms"), fleet.token("--uses", "1"), fleet.token()
    fleet.join("first", token=single)
    time.sleep(0.01)
    assert "expired" in refusal(fleet, "late", brief)
    assert "spent" in refusal(fleet, "second", single)
    assert "cut short or mistyped" in refusal(fleet, "short", revoked[:-3])
    assert "not a token" in refusal(fleet, "other", "hunter2")
    assert "a user's token" in refusal(fleet, "user", fleet.token("--role", "user"))
    assert "a worker's token" in fleet.ksweep("login", revoked, on="ada", status=2).stderr
    fleet.ksweep("revoke", "--tokens")
    assert "the token is wrong" in refusal(fleet, "revoked", revoked)
    assert list(fleet.workers()) == ["first"]


def test_another_coordinator_at_the_address_is_not_joined(fleet, tmp_path):
    fleet.serve()
    token = fleet.token()
    fleet.coordinator.kill()
    other = Fleet(Project(tmp_path / "other"))
    other.spawned = fleet.spawned
    other.serve(listen=f"127.0.0.1:{fleet.port}")
    assert "not the coordinator that issued the token" in refusal(fleet, "a", token, status=3)


def test_a_worker_starts_again_as_itself_with_no_token_its_spent_one_or_a_new_one(fleet):
    fleet.serve()
    token = fleet.token("--uses", "1")
    worker = fleet.join("a", token=token)
    for starts, environment in enumerate(({}, {"KSWEEP_JOIN": token}, {"KSWEEP_JOIN": fleet.token()}), 2):
        worker.kill()
        worker.start([WORKER], **environment)
        wait_until(lambda starts=starts: worker.log.count("connected") == starts)
    assert list(fleet.workers()) == ["a"]
    stranger = Daemon(fleet, "b", [WORKER])
    assert stranger.exit_status() == 2 and "--join" in stranger.log


def test_hosts_with_one_name_stay_apart(fleet):
    fleet.serve()
    token = fleet.token()
    for host in ("x", "y"):
        Daemon(fleet, host, [WORKER, "--join", token])
    wait_until(lambda: sum(worker["slots"] > 0 for worker in fleet.workers().values()) == 2)
    namesake = Daemon(fleet, "z", [WORKER, "--join", token, "--name", min(fleet.workers())])
    assert namesake.exit_status() == 2 and "is in use" in namesake.log


def test_a_user_cannot_administer_or_cancel_anothers_sweep(project, fleet):
    project.describe(kernel())
    fleet.serve()
    for name in ("ada", "bo"):
        fleet.login(name)
    for command in (["token"], ["drain", "a"], ["revoke", "bo"]):
        assert "may not" in fleet.ksweep(*command, on="ada", status=3).stderr
    sweep = fleet.submit(on="ada")
    assert "not yours" in fleet.ksweep("cancel", sweep, on="bo", status=3).stderr
    assert "cancelled by ada" in fleet.ksweep("cancel", sweep, on="ada").stdout


def test_revoking_ends_open_connections_and_takes_jobs_back(project, fleet):
    project.describe(fleet.gated_kernel())
    fleet.serve()
    worker = fleet.join("a")
    fleet.login("ada")
    waiting = fleet.start("wait", fleet.submit(), on="ada")
    wait_until(fleet.begun)
    for name in ("a", "ada"):
        fleet.ksweep("revoke", name)
    assert worker.exit_status() == 3 and "revoked" in worker.log
    assert "revoked" in waiting.communicate(timeout=60)[1] and waiting.returncode == 3
    worker.start()
    assert worker.exit_status() == 3 and worker.log.count("revoked") == 2
    fleet.open_gate()
    revoked_key = (fleet.state("a") / "worker/credentials.json").read_text()
    fleet.join("a", wait=False)
    assert fleet.report().counts["failed"] == 0
    assert json.loads(revoked_key)["secret"] not in (fleet.state("a") / "worker/credentials.json").read_text()


def test_secrets_stay_in_private_files(project, fleet):
    project.write(
        "twice.cpp",
        """
        #include <cstdlib>
        extern "C" void twice(const float*, float* y, int n) {
          if (system("env") == 0) for (int i = 0; i < n; ++i) y[i] = 0;
        }
        """,
    )
    project.describe(kernel())
    fleet.serve()
    token = fleet.token()
    worker = fleet.join("a", "--join", token, token=token)
    fleet.login("ada")
    fleet.report(fleet.submit())
    printed = fleet.ksweep("log", "last", "twice").stdout
    assert "PATH=" in printed

    token_secret = base64.urlsafe_b64decode(token.partition("_")[2] + "==")[32:64]
    keys = {path: json.loads(path.read_text())["secret"] for path in fleet.folder.glob("*/*/credentials.json")}
    keys[project.state / "coordinator/secret.key"] = (project.state / "coordinator/secret.key").read_text().strip()
    assert [path.stat().st_mode & 0o777 for path in keys] == [0o600] * 3
    others = [path for path in fleet.folder.rglob("*") if path.is_file() and path not in keys]
    others += [fleet.folder / f"/proc/{worker.process.pid}/{name}" for name in ("cmdline", "environ")]
    secrets = [token.encode(), token_secret, token_secret.hex().encode()]
    secrets += [form for key in keys.values() for form in (key.encode(), bytes.fromhex(key))]
    for content in [printed.encode(), *(path.read_bytes() for path in others)]:
        assert not any(secret in content for secret in secrets)
