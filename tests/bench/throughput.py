"""Trivial jobs a second, beside other schedulers. They need `pip install -r tests/bench/requirements.txt`."""

import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time

from bench import print_table
from idle_fleet import IdleFleet

CORES = len(os.sched_getaffinity(0))
REPEATS = 3
WARM_UP = 1000


def rate(run, jobs):
    """From the first submission to the last result, on workers that are up and warm."""
    run(WARM_UP)
    start = time.perf_counter()
    run(jobs)
    return jobs / (time.perf_counter() - start)


def nothing(number):
    return number


def ksweep(jobs=100_000, *program):
    with IdleFleet() as fleet:
        fleet.add_workers("daemon", CORES, *program)

        inventories = {count: fleet.describe(count) for count in (WARM_UP, jobs)}

        def run(count):
            assert f"{count} of {count}" in fleet.ksweep("wait", fleet.ksweep("submit", inventories[count]))

        return rate(run, jobs)


def ksweep_with_processes():
    return ksweep(10_000, "/bin/true")


def dask():
    from distributed import Client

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


def main():
    entrants = {entrant.__name__: entrant for entrant in (ksweep, ksweep_with_processes, dask, ray, hyperqueue)}
    if len(sys.argv) > 1:
        print(entrants[sys.argv[1]]())
        return
    rates = {name: [] for name in entrants}
    for _ in range(REPEATS):
        for name, found in rates.items():
            printed = subprocess.run([sys.executable, __file__, name], check=True, capture_output=True).stdout
            found.append(float(printed.split()[-1]))
    ours = statistics.median(rates["ksweep"])
    rows = []
    for name, found in rates.items():
        median = statistics.median(found)
        rows.append([name, f"{median:,.0f}", f"{min(found):,.0f} to {max(found):,.0f}", f"{ours / median:.1f}"])
    print_table(["", "Jobs a second", "Range", "ksweep's ratio"], rows)


if __name__ == "__main__":
    main()
