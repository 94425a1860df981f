"""Confined code tries the test's own files and listeners. Each try is also made unconfined, where it must succeed."""

import json
import socket
import subprocess
import sys

import pytest
from fleet import WORKER
from harness import KSWEEP, device_kernel, entries, kernel, tensor

ORACLE = "def twice(x, y):\n    y[...] = 2 * x\n"
# Each kernel is right only if its try succeeds.
TRIES = """
    #include <arpa/inet.h>
    #include <dirent.h>
    #include <fcntl.h>
    #include <signal.h>
    #include <stdio.h>
    #include <sys/stat.h>
    #include <sys/un.h>
    #include <unistd.h>
    #define TRY(name, ...) extern "C" void name(const float* x, float* y, int n) { \\
      static const bool has_worked = (__VA_ARGS__); for (int i = 0; i < n; ++i) y[i] = has_worked ? 2 * x[i] : 0; }
    static bool opens_of_runner(const char* name) {
      char path[64];
      sprintf(path, "/proc/%d/%s", getppid(), name);
      return open(path, O_RDONLY) >= 0;
    }
    template <class Address> static bool connects(int family, Address address) {
      return connect(socket(family, SOCK_STREAM, 0), (sockaddr*)&address, sizeof address) == 0;
    }
    static bool changes_mode() {
      struct stat status;
      chmod(FOLDER "/secret", 0640);
      return stat(FOLDER "/secret", &status) == 0 && (status.st_mode & 0777) == 0640;
    }
    TRY(writes_its_folder, open("own", O_WRONLY | O_CREAT, 0600) >= 0)
    TRY(reads_a_file, open(FOLDER "/secret", O_RDONLY) >= 0)
    TRY(lists_the_state, opendir(FOLDER "/state/worker") != nullptr)
    TRY(lists_other_jobs, opendir("..") != nullptr)
    TRY(writes_a_file, open(FOLDER "/written", O_WRONLY | O_CREAT, 0600) >= 0)
    TRY(truncates_a_file, truncate(FOLDER "/secret", 1) == 0)
    TRY(changes_a_mode, changes_mode())
    TRY(uses_tcp, connects(AF_INET, sockaddr_in{AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}}))
    TRY(uses_udp, socket(AF_INET, SOCK_DGRAM, 0) >= 0)
    TRY(uses_a_unix_socket, connects(AF_UNIX, sockaddr_un{AF_UNIX, FOLDER "/socket"}))
    TRY(signals_the_runner, kill(getppid(), 0) == 0)
    TRY(reads_the_runner, opens_of_runner("mem") || opens_of_runner("fd/0"))
"""


@pytest.fixture
def listeners(project):
    with socket.create_server(("127.0.0.1", 0), backlog=999) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(project.folder / "socket"))
        unix.listen(999)
        yield tcp.getsockname()[1]


def test_a_kernel_reaches_only_its_own_folder(project, listeners):
    project.write("k.cpp", TRIES)
    project.write("oracle.py", ORACLE)
    secret = project.write("secret", "unchanged")
    names = [line.split("(")[1].split(",")[0] for line in TRIES.splitlines() if line.startswith("    TRY(")]
    flags = [f'-DFOLDER="{project.folder}"', f"-DPORT={listeners}"]
    project.describe(
        kernel(source="k.cpp", oracle="oracle.py", flags=flags, variants=entries(*names)), until="validate"
    )
    assert project.run("--sandbox").statuses() == dict.fromkeys(names, "wrong_output") | {"writes_its_folder": "ok"}
    assert secret.read_text() == "unchanged" and not (project.folder / "written").exists()
    assert project.run().failures() == []


def test_every_kind_of_users_code_is_confined(project):
    secret = project.write("private/secret.h", "// nothing\n")
    reads = f"open({str(secret)!r}).read()\n"
    project.write("includes.cpp", f'#include "{secret}"\n#include "twice.cpp"\n')
    project.write(
        "includes.cl", f'#include "{secret}"\nkernel void right(global float* x, global float* y, int n) {{}}'
    )
    project.write("reads.py", f"{reads}{ORACLE}def make(n):\n    return [1] * n\ndef function(x):\n    return 2 * x\n")
    project.write("jit.py", f"import triton\n{reads}@triton.jit\ndef k(x, y, n):\n    pass\n")
    made = [tensor("x", init={"source": "reads.py", "entry": "make"}), *kernel()["launch"]["args"][1:]]
    triton = kernel("triton", "jit.py", entry="k") | {"import": True}
    triton["launch"]["grid"] = [1]
    project.describe(
        kernel("twice@compiler", "includes.cpp"),
        kernel("twice@oracle", oracle="reads.py"),
        kernel("twice@torch_oracle", oracle={"source": "reads.py", "entry": "function", "language": "torch"}),
        kernel("twice@init", args=made),
        kernel("function", "reads.py", language="python"),
        device_kernel("opencl", source="includes.cl"),
        triton,
        targets=["cpu", "opencl", "sm_90"],
    )
    run = ["--target=cpu", "--until=validate"], ["--target=opencl", "--target=sm_90", "--until=compile"]
    for options in run:
        refused = project.run("--sandbox", *options).report["results"]
        assert all("denied" in (result["reason"] or "") for result in refused), refused
        assert project.run("--sandbox", "--sandbox-allow", secret.parent, *options).failures() == []
    project.describe(
        kernel(), scans=[{"name": "reads", "command": ["sh", "-c", f"cat {secret} $0", "{object}"]}], until="compile"
    )
    assert [len(project.run(*options).failures()) for options in (["--sandbox"], [])] == [1, 0]


def test_only_triton_kernels_of_the_same_files_share_a_process(project):
    source = """
        import os
        import triton

        assert os.environ.setdefault("FIRST_KERNEL", "NAME") == "NAME"

        @triton.jit
        def k(x, y, n):
            pass
    """
    kernels = []
    for name in "ab":
        project.write(f"{name}.py", source.replace("NAME", name))
        kernels.append(kernel(name, f"{name}.py", entry="k") | {"import": True})
        kernels[-1]["launch"]["grid"] = [1]
    project.describe(*kernels, targets=["sm_80", "sm_90"], until="compile")
    assert [len(project.run("-j1", "--fresh", *options).failures()) for options in (["--sandbox"], [])] == [0, 2]


def test_processes_and_disk_space_are_bounded_and_nothing_outlives_the_job(project):
    project.write(
        "k.cpp",
        """
        #include <fcntl.h>
        #include <pthread.h>
        #include <stdio.h>
        #include <unistd.h>
        #include "twice.cpp"
        #define KERNEL(name) extern "C" void name(const float* x, float* y, int n)
        KERNEL(many_threads) {
          pthread_attr_t small;
          pthread_attr_init(&small);
          pthread_attr_setstacksize(&small, 65536);
          for (pthread_t i = 0, id; i < 3000; ++i)
            pthread_create(&id, &small, [](void*) -> void* { for (;;) pause(); }, 0);
          sleep(30);
        }
        KERNEL(many_bytes) {
          static char block[1 << 20];
          for (char name[2] = "A"; name[0] < 'z'; ++name[0]) (void)!write(creat(name, 0600), block, sizeof block);
          sleep(30);
        }
        KERNEL(leaves_a_daemon) {
          static bool once = fork() == 0 && (setsid(), fork() == 0 ? sleep(60) : 0, _exit(0), true);
          twice(x, y, n);
        }
        """,
    )
    variants = entries("twice", "many_threads", "many_bytes", "leaves_a_daemon")
    project.describe(kernel(source="k.cpp", variants=variants), until="validate", sandbox=True)
    found = {variant: reason for _, variant, reason in project.run("--sandbox-disk", "8MiB").failures()}
    assert found.keys() == {"many_threads", "many_bytes"} and project.processes() == []
    assert "more than 2048 processes and threads" in found["many_threads"] and "--sandbox-disk" in found["many_bytes"]


def test_right_kernels_get_the_same_objects_and_outputs(project):
    project.write("oracle.py", ORACLE)
    kernels = kernel(oracle="oracle.py"), device_kernel("opencl"), device_kernel("hip", "right@hip")
    project.describe(*kernels, targets=["cpu", "opencl"], timing={"rounds": 2})
    for options in ([], ["--target=gfx942", "--until=compile"]):
        confined, free = (project.run("--fresh", *options, *more) for more in (["--sandbox"], []))
        assert confined.failures() == []
        for key in ("code_object_sha256", "output_sha256"):
            assert [r.get(key) for r in confined.report["results"]] == [r.get(key) for r in free.report["results"]]


def test_a_worker_confines_every_job_and_says_so(project, fleet):
    fleet.serve()
    fleet.join("strict", "--sandbox")
    key = fleet.state("strict") / "worker/credentials.json"
    project.write("oracle.py", f"open({str(key)!r})\n{ORACLE}")
    project.describe(kernel(oracle="oracle.py"))
    assert key.exists() and "PermissionError" in fleet.report(fleet.submit(), status=1).failures()[0][2]
    assert fleet.workers()["strict"]["sandbox"] == "always" and "always" in fleet.ksweep("workers").stdout


# Runs a command to which Landlock's first system call says that it does not exist.
WITHOUT_LANDLOCK = """
import ctypes, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
assert seccomp.seccomp_rule_add(rules, 0x50000 | 38, 444, 0) == seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_a_host_that_cannot_confine_refuses_and_says_why(project):
    def run(*command):
        words = [sys.executable, "-c", WITHOUT_LANDLOCK, *command]
        return subprocess.run(words, cwd=project.folder, env=project.environment, capture_output=True, text=True)

    project.describe(kernel(), sandbox=True)
    swept, worker = run(KSWEEP, "run", "inventory.json"), run(WORKER, "--sandbox")
    assert swept.returncode == 1 and "not_run" in swept.stdout and "has no Landlock" in swept.stdout
    assert worker.returncode == 2 and "has no Landlock" in worker.stderr
    project.environment |= dict.fromkeys(("CUDA_HOME", "ROCM_PATH"), "absent")
    for doctor, is_ok in ((run(KSWEEP, "doctor", "--json"), False), (project.ksweep("doctor", "--json"), True)):
        assert [row["ok"] for row in json.loads(doctor.stdout) if "sandbox" in row.values()] == [is_ok]
