"""Trivial jobs a second, beside other schedulers. They need `pip install -r tests/bench/requirements.txt`.

Each runs in a network namespace that has only loopback, since Ray asks the cloud providers' metadata addresses when it
starts, even with its usage statistics off.
"""

import logging
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time

from bench import BIN, print_table
from idle_fleet import IdleFleet

CORES = len(os.sched_getaffinity(0))
REPEATS = 3
WARM_UP = 1000
TIME_LIMIT = 180
# The process namespace ends all that a scheduler has started, also at the time limit.
ISOLATED = ["unshare", "--map-root-user", "--net", "--uts", "--pid", "--mount-proc", "--kill-child", "sh", "-ec"]
ISOLATED += ['ip link set lo up && hostname localhost && exec "$@"', "sh"]


def require_only_loopback():
    if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
        sys.exit(f"refusing to start a scheduler beside the interface {others[0]}; run this script without arguments")


def rate(run, jobs):
    """From the first submission to the last result, on workers that are up and warm."""
    run(WARM_UP)
    start = time.perf_counter()
    run(jobs)
    return jobs / (time.perf_counter() - start)


def nothing(number):
    return number


def ksweep(jobs=100_000, *program, programs=BIN):
    with IdleFleet(programs) as fleet:
        fleet.add_workers("daemon", CORES, *program)

        inventories = {count: fleet.describe(count) for count in (WARM_UP, jobs)}

        def run(count):
            assert f"{count} of {count}" in fleet.ksweep("wait", fleet.ksweep("submit", inventories[count]))

        return rate(run, jobs)


def ksweep_with_processes():
    return ksweep(10_000, "/bin/true")


def dask():
    from dask import config
    from distributed import Client

    config.set({"distributed.scheduler.work-stealing": False, "distributed.worker.profile.enabled": False})
    with Client(n_workers=CORES, threads_per_worker=1, dashboard_address=None, silence_logs=logging.ERROR) as client:
        return rate(lambda count: client.gather(client.map(nothing, range(count), pure=False)), 10_000)


def ray():
    import ray

    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init(num_cpus=CORES, include_dashboard=False, _node_ip_address="127.0.0.1", logging_level=logging.ERROR)
    task = ray.remote(nothing)
    return rate(lambda count: ray.get([task.remote(i) for i in range(count)]), 20_000)


def hyperqueue():
    from hyperqueue import Job, LocalCluster
    from hyperqueue.cluster import WorkerConfig

    with tempfile.TemporaryDirectory() as folder, LocalCluster(folder, WorkerConfig(CORES)) as cluster:
        client = cluster.client()

        def run(count):
            job = Job()
            for _ in range(count):
                job.program(["/bin/true"], stdout=None, stderr=None)
            assert client.wait_for_jobs([client.submit(job)])

        return rate(run, 10_000)


def measure(name):
    """Its jobs a second, or None if it fails or takes too long."""
    try:
        command = [*ISOLATED, sys.executable, __file__, name]
        return float(subprocess.run(command, check=True, capture_output=True, timeout=TIME_LIMIT).stdout.split()[-1])
    except subprocess.SubprocessError as error:
        print(name, "gave no figure:", (error.stderr or b"it reached the time limit").decode()[-500:], file=sys.stderr)
        return None


def main():
    schedulers = {scheduler.__name__: scheduler for scheduler in (ksweep, ksweep_with_processes, dask, ray, hyperqueue)}
    if len(sys.argv) > 1:
        require_only_loopback()
        print(schedulers[sys.argv[1]]())
        return
    rates = {name: [] for name in schedulers}
    for _ in range(REPEATS):
        for name, found in rates.items():
            found.append(None if None in found else measure(name))
    rates = {name: found for name, found in rates.items() if None not in found}
    if "ksweep" not in rates:
        sys.exit(1)
    ours = statistics.median(rates["ksweep"])
    rows = []
    for name, found in rates.items():
        median = statistics.median(found)
        rows.append([name, f"{median:,.0f}", f"{min(found):,.0f} to {max(found):,.0f}", f"{ours / median:.1f}"])
    print_table(["", "Jobs a second", "Range", "ksweep's ratio"], rows)


if __name__ == "__main__":
    main()
