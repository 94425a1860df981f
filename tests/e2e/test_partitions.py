"""A coordinator and three workers in network namespaces of their own, on a switch in a fifth."""

import pytest
from fleet import Fleet, finish, scenarios
from harness import DOUBLE, entries, kernel, wait_until
from network import Network

HOSTS = {"coordinator": "10.7.0.1", "a": "10.7.0.2", "b": "10.7.0.3", "c": "10.7.0.4"}

FAULTY = """
    #include <unistd.h>
    extern "C" void slow(const float* x, float* y, int n) { usleep(100000); twice(x, y, n); }
    extern "C" void wrong(const float* x, float* y, int n) { twice(x, y, n); y[n - 1] += 1; }
    extern "C" void crashes(const float*, float*, int) { __builtin_trap(); }
"""


@pytest.fixture
def network():
    network = Network(HOSTS)
    yield network
    network.close()


def essence(sweep):
    keys = ("kernel", "scenario", "variant", "status", "code_object_sha256", "output_sha256")
    return [[result.get(key) for key in keys] for result in sweep.report["results"]]


@pytest.mark.usefixtures("short_ticks")
def test_partitions_and_kills_change_no_status_and_no_hash(project, network, request):
    project.write("twice.cpp", DOUBLE + FAULTY.replace("\n    ", "\n"))
    project.write("broken.cpp", "not C++\n")
    variants = entries("twice", "slow", "wrong", "crashes") | {"broken": {"source": "broken.cpp"}}
    fleet = Fleet(project, network.enter)
    request.addfinalizer(fleet.close)
    project.describe(kernel(variants=variants), fleet.gated_kernel() | {"scenarios": ["s0"]}, scenarios=scenarios(40))
    fleet.open_gate()
    quiet = project.run("--until", "validate", "--state", "quiet")
    assert set(quiet.statuses().values()) == {"ok", "wrong_output", "crashed", "compile_error"}

    coordinator = fleet.serve(listen="10.7.0.1:7420")
    workers = {name: fleet.join(name, "-j", "1") for name in "abc"}
    fleet.ksweep("login", fleet.token("--role", "user"), on="c")
    (fleet.folder / "gate").unlink()
    waiter = fleet.start("wait", fleet.submit(on="c"), on="c")

    def goes_on():
        before = fleet.status()["done"]
        wait_until(lambda: fleet.status()["done"] >= min(before + 15, 190))

    goes_on()
    network.drop("a", "input", "output")
    goes_on()
    workers["b"].kill()
    workers["b"].start()
    goes_on()
    coordinator.kill()
    coordinator.start()
    goes_on()
    network.drop("c", "input")
    wait_until(lambda: fleet.workers()["c"]["state"] == "silent")
    coordinator.kill()
    coordinator.start()
    network.heal("c")
    wait_until(lambda: fleet.workers()["a"]["state"] == "offline")
    network.heal("a")
    wait_until(lambda: all(worker["state"] in ("idle", "busy") for worker in fleet.workers().values()))
    fleet.open_gate()

    finish(waiter, 1)
    assert essence(fleet.report(on="c", status=1)) == essence(quiet)
    assert all(worker.process.poll() is None for worker in workers.values())
