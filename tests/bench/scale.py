"""One coordinator with 1,000 connected workers, and a sweep of 100,000 or 1,000,000 jobs that is killed halfway."""

import json
import statistics
import sys
import time

from bench import print_table
from idle_fleet import IdleFleet

WORKERS = 1000


def connected(fleet):
    return sum(worker["state"] in ("idle", "busy") for worker in json.loads(fleet.ksweep("workers", "--json")))


def watch(fleet, until_done, latencies):
    """Asks for the status by turns on the coordinator's host and as a user over TCP."""
    while True:
        for state, seen in latencies.items():
            time.sleep(0.1)
            start = time.perf_counter()
            status = fleet.status(state)
            seen.append(1e3 * (time.perf_counter() - start))
            if status["done"] >= until_done:
                assert status["failed"] == 0
                return status["done"]


def measure(jobs):
    with IdleFleet() as fleet:
        fleet.add_workers("swarm", WORKERS)
        fleet.ksweep("login", fleet.ksweep("token", "--role", "user"), state="user")
        while connected(fleet) < WORKERS:
            time.sleep(0.5)
        inventory = fleet.describe(jobs)
        submitted = time.perf_counter()
        fleet.ksweep("submit", inventory)
        latencies = {"state": [], "user": []}
        start, before = time.perf_counter(), fleet.coordinator_seconds()
        watch(fleet, jobs // 2, latencies)
        busy, peak = fleet.coordinator_seconds() - before, fleet.coordinator_peak_mib()

        killed = time.perf_counter()
        fleet.coordinator.kill()
        fleet.serve()
        done = fleet.status()["done"]
        answering = time.perf_counter() - killed
        while connected(fleet) < WORKERS or fleet.status()["done"] == done < jobs:
            time.sleep(0.1)
        working = time.perf_counter() - killed

        watch(fleet, jobs, latencies)
        figures = {
            "Planning and submitting, s": start - submitted,
            "Coordinator's peak memory, MiB": max(peak, fleet.coordinator_peak_mib()),
            "Coordinator's CPU time a job, µs": 1e6 * (busy + fleet.coordinator_seconds()) / jobs,
            "Wall time a job, µs": 1e6 * (time.perf_counter() - start) / jobs,
            "From SIGKILL until `status` answers, s": answering,
            "From SIGKILL until all workers are back and jobs finish, s": working,
        }
        for name, seen in zip(("on its host", "over TCP"), latencies.values(), strict=True):
            figures[f"`status` {name}, median ms"] = statistics.median(seen)
            figures[f"`status` {name}, 99th percentile ms"] = statistics.quantiles(seen, n=100, method="inclusive")[-1]
            figures[f"`status` {name}, slowest ms"] = max(seen)
        return figures


def main():
    sizes = [int(word) for word in sys.argv[1:]] or [100_000, 1_000_000]
    runs = [measure(jobs) for jobs in sizes]
    rows = [[name, *(f"{run[name]:.1f}" for run in runs), f"{runs[-1][name] / runs[0][name]:.2f}"] for name in runs[0]]
    print_table(["", *(f"{jobs:,} jobs" for jobs in sizes), "Ratio"], rows)


if __name__ == "__main__":
    main()
