"""Writes what a release stores, for tests/e2e/test_released.py to open with every later one.

    unshare --uts sh -c 'hostname fixture && build/venv/bin/python tests/released/freeze.py BIN COMMIT'

BIN holds that release's programs. The files in sources/ must never change, since the stored sweeps name their hashes.
"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Release:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        absent = dict.fromkeys(("CUDA_HOME", "ROCM_PATH"), "/absent")
        self.environment = os.environ | absent | {"KSWEEP_STATE": "state", "HOME": str(folder)}

    def start(self, program, *arguments, **options):
        return subprocess.Popen([self.programs / program, *arguments], cwd=self.folder, env=self.environment, **options)

    def ksweep(self, *arguments):
        process = self.start("ksweep", *arguments, stdout=subprocess.PIPE, text=True)
        printed = process.communicate()[0]
        assert process.returncode in (0, 1)
        return printed

    def wait_for_one_result(self, sweep):
        while f'"id":{sweep},' not in self.ksweep("report", "last", "--format", "json").replace(" ", ""):
            time.sleep(0.2)
        while not any(r["ok"] for r in json.loads(self.ksweep("report", "last", "--format", "json"))["results"]):
            time.sleep(0.2)


def write_reports(release):
    for name in ("plain", "failures", "tuned"):
        state = [] if name == "plain" else ["--state", "other-state"]
        release.ksweep("run", f"{name}.yaml", "--out", f"reports/{name}", *state)
    spec = release.folder / "plain.spec.yaml"
    spec.write_text(spec.read_text().replace("STEPS: 1", "STEPS: 4"))
    release.ksweep(
        "run", "plain.yaml", "--against", "reports/plain", "--out", "reports/gated", "--state", "other-state"
    )
    release.ksweep("merge", "reports/plain", "reports/failures", "--out", "reports/merged")


def interrupt_a_run(release):
    (release.folder / "hold").touch()
    run = release.start("ksweep", "run", "interrupted.yaml")
    release.wait_for_one_result(2)
    run.send_signal(signal.SIGINT)
    run.wait()
    (release.folder / "hold").unlink()


def leave_a_fleets_sweep(release):
    coordinator = release.start("ksweep", "serve", "--listen", "127.0.0.1:0", stderr=subprocess.PIPE, text=True)
    assert "serving" in coordinator.stderr.readline()
    token = release.ksweep("token", "--uses", "1").strip()
    worker = release.start("ksweep-worker", "--state=member", "--name=member", "--cxx=absent", f"--join={token}")
    release.ksweep("submit", "fleet.yaml")
    release.wait_for_one_result(3)
    for process in (worker, coordinator):
        process.terminate()
        process.wait()


def main():
    programs, out = Path(sys.argv[1]).resolve(), HERE / sys.argv[2]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(HERE / "sources", Path(temporary, "project")))
        release = Release(programs, folder)
        write_reports(release)
        interrupt_a_run(release)
        leave_a_fleets_sweep(release)
        sqlite3.connect(folder / "state/coordinator/store.sqlite").execute("PRAGMA wal_checkpoint").connection.close()
        transient = shutil.ignore_patterns("socket", "lock", "serving")
        shutil.copytree(folder / "reports", out / "reports")
        shutil.copytree(folder / "state/coordinator", out / "state/coordinator", ignore=transient)
        (out / "member/worker").mkdir(parents=True)
        shutil.copy(folder / "member/worker/credentials.json", out / "member/worker")


if __name__ == "__main__":
    main()
