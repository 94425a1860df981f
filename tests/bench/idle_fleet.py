"""The real coordinator on loopback, with workers whose jobs do nothing."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench import BIN, HERE

SCENARIOS = 1000


class IdleFleet:
    def __init__(self, programs=BIN):
        self.programs = programs

    def __enter__(self):
        # Beside the binaries, since the temporary folder may be in memory, where a commit costs nothing.
        self.temporary = tempfile.TemporaryDirectory(dir=self.programs.parent)
        self.folder = Path(self.temporary.name)
        self.processes = []
        self.port = 0
        self.serve()
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        self.temporary.cleanup()

    def start(self, *command):
        with (self.folder / "log").open("a") as log:
            self.processes.append(subprocess.Popen(list(map(str, command)), cwd=self.folder, stderr=log))
        return self.processes[-1]

    def serve(self):
        self.coordinator = self.start(
            self.programs / "ksweep", "serve", "--state=state", f"--listen=127.0.0.1:{self.port}"
        )
        while not self.port:
            time.sleep(0.01)
            self.port = (self.folder / "log").read_text().partition("127.0.0.1:")[2].strip()

    def ksweep(self, *arguments, state="state"):
        command = [self.programs / "ksweep", f"--state={state}", *arguments]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout.strip()

    def add_workers(self, mode, *arguments):
        return self.start(self.programs / "bench-idle-worker", mode, "worker", self.ksweep("token"), *arguments)

    def status(self, state="state"):
        return json.loads(self.ksweep("status", "last", "--json", state=state))

    def describe(self, jobs):
        """Each case has arguments of its own, so each is one job; all share one compile."""
        args = [{"name": "y", "dtype": "fp32", "shape": [1]}, *({"name": name, "dtype": "i32"} for name in "ks")]
        kernel = {"source": str(HERE / "kernels.cpp"), "launch": {"args": args}}
        kernels = [kernel | {"kernel": f"idle@{k}", "params": {"k": k}} for k in range(jobs // SCENARIOS)]
        scenarios = {f"s{s}": {"s": s} for s in range(SCENARIOS)}
        inventory = {"model": "idle", "specs": [f"spec-{jobs}.json"], "until": "validate", "scenarios": scenarios}
        (self.folder / f"spec-{jobs}.json").write_text(json.dumps(kernels))
        (self.folder / f"idle-{jobs}.json").write_text(json.dumps(inventory))
        return f"idle-{jobs}.json"

    def coordinator_seconds(self):
        fields = Path(f"/proc/{self.coordinator.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def coordinator_peak_mib(self):
        return int(Path(f"/proc/{self.coordinator.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
