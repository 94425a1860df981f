"""How often equal kernels are called different, and planted slowdowns are found: ksweep beside Google Benchmark."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import object_of, peer, print_table, sweep

SLOWDOWNS = (10, 5, 3, 2)
SORTED_ELEMENTS = 400
RELIABLY = 0.9
TURN = 10  # comparisons, which take each tool about 1.5 s
LOAD = "data = bytearray(64 << 20)\nwhile True: bytes(data); sum(range(100_000))"


@contextlib.contextmanager
def one_core_loaded():
    """By a process that streams through memory and computes by turns."""
    with subprocess.Popen([sys.executable, "-c", LOAD]) as load:
        os.sched_setaffinity(load.pid, {min(os.sched_getaffinity(0))})
        try:
            yield
        finally:
            load.kill()


def u_test(a, b):
    """The two-sided p that Google Benchmark's compare.py gets for more than 8 repetitions without ties."""
    pairs = len(a) * len(b)
    distance = abs(sum(x < y for x in a for y in b) - pairs / 2) - 0.5
    return 2 * statistics.NormalDist().cdf(-distance / (pairs * (len(a) + len(b) + 1) / 12) ** 0.5)


def peer_verdict(elements, variants, strict):
    """With its defaults or, if strict, with interleaving and ksweep's thresholds."""
    flags = ["--benchmark_min_time=0.005", f"--benchmark_enable_random_interleaving={str(strict).lower()}"]
    baseline, candidate = peer(elements, variants, *flags)
    change = statistics.median(candidate) / statistics.median(baseline) - 1
    alpha, min_effect = (0.01, 0.02) if strict else (0.05, 0)
    if u_test(baseline, candidate) >= alpha or abs(change) <= min_effect:
        return "same"
    return "slower" if change > 0 else "faster"


def elements_for(folder, microseconds):
    guess = round(microseconds * 1000)
    report, _ = sweep(folder, {"one": {"elements": guess}}, {"only": {}})
    return round(guess * microseconds / report["results"][0]["timing"]["e2e_throughput"]["median_us"])


def take_turn(folder, elements, extra, trials, peers, is_gain=False, **kernel):
    """For each tool, the verdicts of those comparisons and the seconds for all. The candidate is placed elsewhere."""
    scenarios = {f"t{i}": {"elements": elements, "trial": i} for i in trials}
    variants = {"baseline": {}, "candidate": {"params": {"extra": extra, "PADDING": "16 + 16 * (trial % 16)"}}}
    if is_gain:
        variants = dict(reversed(variants.items()))
    sweep(folder, scenarios, variants, until="compile", **kernel)
    report, seconds = sweep(folder, scenarios, variants, **kernel)
    assert len(report["comparisons"]) == report["work"]["heats"] == len(trials)
    outcomes = [([row["verdict"] for row in report["comparisons"]], seconds)]
    objects = [object_of(folder, report, result) for result in report["results"]]
    races = [[(a, "work", 0), (b, "work", extra)] for a, b in zip(objects[::2], objects[1::2], strict=True)]
    for strict in peers:
        start = time.perf_counter()
        verdicts = [peer_verdict(elements, race, strict) for race in races]
        outcomes.append((verdicts, time.perf_counter() - start))
    return outcomes


def compare(folder, elements, percent, count, peers, **kernel):
    """For each tool, the verdicts of `count` comparisons and the seconds for one. The tools take short turns."""
    extra = round(elements * percent / 100)
    turns = [
        take_turn(folder, elements, extra, range(count)[start : start + TURN], peers, **kernel)
        for start in range(0, count, TURN)
    ]
    return [
        ([verdict for verdicts, _ in own for verdict in verdicts], sum(seconds for _, seconds in own) / count)
        for own in zip(*turns, strict=True)
    ]


def table(folder, sizes, count, peers):
    def row(title, outcomes, *wanted):
        return [title, *(sum(verdict in wanted for verdict in verdicts) for verdicts, _ in outcomes)]

    long, short = (compare(folder, elements, 0, count, peers) for elements in sizes)
    sorts = compare(folder, SORTED_ELEMENTS, 0, count, (), entry="sort", access="inout")
    planted = {percent: compare(folder, sizes[0], percent, count, peers) for percent in SLOWDOWNS}
    found = {percent: row(f"{percent}% slowdown found", planted[percent], "slower") for percent in SLOWDOWNS}
    smallest = [
        min((percent for percent in SLOWDOWNS if found[percent][tool] >= RELIABLY * count), default=None)
        for tool in range(1, len(long) + 1)
    ]
    return [
        row("Equal, 25 µs: called faster or slower", long, "faster", "slower"),
        row("Equal, 150 ns: called faster or slower", short, "faster", "slower"),
        row("Equal, sorting in place: called faster or slower", sorts, "faster", "slower") + [""] * len(peers),
        *found.values(),
        row("10% gain called faster", compare(folder, sizes[0], 10, count, (), is_gain=True), "faster")
        + [""] * len(peers),
        [f"Smallest found {RELIABLY:.0%} of the time", *(f"{percent}%" if percent else "none" for percent in smallest)],
        ["Seconds a comparison, equal 25 µs kernels", *(f"{seconds:.3f}" for _, seconds in long)],
        ["Equal, 25 µs: `unsure`", long[0][0].count("unsure"), *[""] * len(peers)],
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=200)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    peers = () if options.no_peer else (False, True)
    tools = ["ksweep", "Google Benchmark", "Google Benchmark, strict"][: 1 + len(peers)]
    with tempfile.TemporaryDirectory() as folder:
        sizes = [elements_for(Path(folder), microseconds) for microseconds in (25, 0.15)]
        for title, load in (("Idle", contextlib.nullcontext()), ("One core loaded", one_core_loaded())):
            with load:
                rows = table(Path(folder), sizes, options.comparisons, peers)
            print_table([f"{title}, of {options.comparisons}", *tools], rows)


if __name__ == "__main__":
    main()
