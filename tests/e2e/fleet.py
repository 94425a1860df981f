"""A coordinator and its workers as processes of their own, each with its own state folder."""

import json
import re
import subprocess

from harness import KSWEEP, PATIENCE, Sweep, kernel, load, validate, wait_until

WORKER = KSWEEP.with_name("ksweep-worker")

# It says that it has begun, by a line in one file, and goes on only when another file is there.
GATED = """
    #include <cstdio>
    #include <unistd.h>
    extern "C" void gated(const float* x, float* y, int n) {
      static bool begun = false;
      if (!begun) {
        FILE* file = fopen(BEGUN, "a");
        fprintf(file, "%d\\n", getpid());
        fclose(file);
        begun = true;
      }
      while (access(GATE, F_OK) != 0) usleep(5000);
      for (int i = 0; i < n; ++i) y[i] = x[i];
    }
"""


class Daemon:
    def __init__(self, fleet, name, command, **environment):
        self.fleet, self.name = fleet, name
        self.log_path = fleet.folder / f"{name}.log"
        self.start(command, **environment)

    def start(self, command=None, **environment):
        self.command = command or self.command
        with self.log_path.open("a") as log:
            self.process = self.fleet.spawn(self.name, self.command, environment, stdout=log, stderr=log)

    @property
    def log(self):
        return self.log_path.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def exit_status(self):
        return self.process.wait(120)


class Fleet:
    """`enter` gives the words that start a command on the host of that name."""

    def __init__(self, project, enter=lambda host: []):
        self.project, self.folder, self.enter = project, project.folder, enter
        self.spawned = []
        # Each new worker would spend seconds on getting to know these toolchains.
        project.environment |= dict.fromkeys(("CUDA_HOME", "ROCM_PATH"), str(self.folder / "absent"))

    def spawn(self, host, command, environment=None, **options):
        environment = self.project.environment | {"KSWEEP_STATE": str(self.state(host))} | (environment or {})
        words = [*self.enter(host), *map(str, command)]
        self.spawned.append(subprocess.Popen(words, cwd=self.folder, env=environment, text=True, **options))
        return self.spawned[-1]

    def close(self):
        for process in self.spawned:
            process.kill()
            process.communicate()

    def state(self, host):
        return self.project.state if host == "coordinator" else self.folder / f"{host}-state"

    def serve(self, *arguments, listen="127.0.0.1:0"):
        """A later start of the daemon listens on the same port."""
        self.coordinator = Daemon(self, "coordinator", [KSWEEP, "serve", "--listen", listen, *arguments])
        wait_until(lambda: "serving" in self.coordinator.log or self.coordinator.process.poll() is not None)
        self.port = re.search(r"serving .*:(\d+)\n", self.coordinator.log)[1]
        self.coordinator.command[3] = f"{listen.rpartition(':')[0]}:{self.port}"
        return self.coordinator

    def serve_http(self):
        self.serve("--http", "0")
        wait_until(lambda: "its page" in self.coordinator.log)
        return re.search(r"http://\S+", self.coordinator.log)[0]

    def start(self, *arguments, on="coordinator"):
        return self.spawn(on, [KSWEEP, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def ksweep(self, *arguments, on="coordinator", status=0):
        return finish(self.start(*arguments, on=on), status)

    def token(self, *arguments):
        return self.ksweep("token", *arguments).stdout.strip()

    def login(self, name):
        self.ksweep("login", self.token("--role", "user"), "--name", name, on=name)

    def join(self, name, *arguments, token=None, wait=True, **environment):
        """A later start of the daemon has no token."""
        command = [WORKER, "--name", name, *arguments, *([] if "-j" in arguments else ["-j", "2"])]
        worker = Daemon(self, name, command, KSWEEP_JOIN=token or self.token(), **environment)
        if wait:
            wait_until(lambda: "connected" in worker.log or worker.process.poll() is not None)
            assert worker.process.poll() is None, worker.log
        return worker

    def workers(self):
        return {worker["name"]: worker for worker in json.loads(self.ksweep("workers", "--json").stdout)}

    def submit(self, *arguments, on="coordinator"):
        inventory = [] if "--retry" in arguments else ["inventory.json", "--until", "validate"]
        return int(self.ksweep("submit", *inventory, *arguments, on=on).stdout)

    def status(self, sweep="last"):
        return json.loads(self.ksweep("status", sweep, "--json").stdout)

    def wait_for_obstacle(self, text, sweep="last"):
        wait_until(lambda: any(text in wait["reason"] for wait in self.status(sweep)["waiting"]))

    def report(self, sweep="last", on="coordinator", status=0):
        """Waits for the sweep. Whatever a test looks at, the report must fit its schema and pass its audit."""
        out = self.folder / f"{on}-report-{sweep}"
        process = self.ksweep("wait", sweep, "--out", out, on=on, status=status)
        report = load(out / "report.json")
        validate("report", report)
        self.ksweep("audit", out)
        return Sweep(process, out, report)

    def gated_kernel(self):
        self.project.write("gated.cpp", GATED)
        flags = [f'-DBEGUN="{self.folder}/begun"', f'-DGATE="{self.folder}/gate"']
        return kernel("gated", "gated.cpp", flags=flags)

    def begun(self):
        """The processes in which the gated kernel has begun."""
        path = self.folder / "begun"
        return [int(line) for line in path.read_text().split()] if path.exists() else []

    def open_gate(self):
        self.project.write("gate", "")


def finish(process, status=0):
    stdout, stderr = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, stdout + stderr
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def scenarios(count):
    return {f"s{i}": {"n": 100 + i} for i in range(count)}
