"""Two commits side by side: how long they take to build and test, and how fast their programs are.

usage: two_commits.py FOLDER OLD NEW [PART...]

The commits are cloned to FOLDER/old and FOLDER/new. The parts are build, ci, edit, jobs, plan, report, objects and
sizes, and by default all of them run. A later call with the same folder reuses what is built there.
"""

import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import large_report
import overhead
import real_sizes
import throughput
from bench import HERE, print_table, timed
from idle_fleet import IdleFleet

REPEATS = 3
REPORT_RESULTS = 100_000


def check_out(commit, checkout):
    repository = HERE.parents[1]
    commit = subprocess.check_output(["git", "rev-parse", commit], cwd=repository, text=True).strip()
    timed(["git", "init", checkout])
    timed(["git", "fetch", repository, commit], cwd=checkout)
    timed(["git", "checkout", commit], cwd=checkout)
    return checkout


def turns(measure, subjects):
    """What `measure` gives for each subject. The subjects take turns, in an order that is reversed each time."""
    figures = {subject: [] for subject in subjects}
    for repeat in range(REPEATS):
        for subject in subjects[:: -1 if repeat % 2 else 1]:
            figures[subject].append(measure(subject))
    return list(figures.values())


def by_turns(measure, subjects):
    return list(map(statistics.median, turns(measure, subjects)))


def cold(title, script, checkouts):
    def measure(checkout):
        shutil.rmtree(checkout / "build", ignore_errors=True)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        start = time.perf_counter()
        log = checkout.with_suffix(".log")
        with log.open("a") as output:
            if subprocess.run([checkout / script], stdout=output, stderr=output).returncode != 0:
                print(f"{checkout / script} failed, so its time may be too short; see {log}", file=sys.stderr)
        seconds = time.perf_counter() - start
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    wall, cpu = zip(*map(measure, checkouts), strict=True)
    return {f"{title}, s": wall, f"{title}, CPU s": cpu}


def build(checkouts):
    return cold("The first build, `ops/setup`", "ops/setup", checkouts)


def ci(checkouts):
    return cold("`.ci/run`, cold", ".ci/run", checkouts)


def set_up(checkouts):
    for checkout in checkouts:
        timed([checkout / "ops/setup", "--tests"])


def slowest_edit(checkout):
    """Rebuilds everything after touching a source of the object that took longest to compile."""
    folder = checkout / "build"
    entries = (line.split("\t") for line in (folder / ".ninja_log").read_text().splitlines()[1:])
    milliseconds = {name: int(end) - int(start) for start, end, _, name, _ in entries if name.endswith(".o")}
    slowest = max(milliseconds, key=milliseconds.get)
    inputs = subprocess.check_output(["ninja", "-t", "deps", slowest], cwd=folder, text=True).split()
    next(Path(path) for path in inputs if path.endswith(".cpp") and "/build/" not in path).touch()
    return timed(["ninja"], cwd=folder)


def edit(checkouts):
    set_up(checkouts)
    return {"The slowest edit to one `.cpp` file, s": list(map(slowest_edit, checkouts))}


def jobs(checkouts):
    set_up(checkouts)
    return {"A trivial job, µs": by_turns(lambda at: 1e6 / throughput.ksweep(programs=at / "build/bin"), checkouts)}


def plan(checkouts):
    set_up(checkouts)
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for kernels, scenarios in overhead.PLAN_SHAPES:
            overhead.write_big_inventory(Path(folder), kernels, scenarios)
            for words in (["plan"], ["plan", "--json"]):
                rows[f"`{' '.join(words)}`, {kernels} x {scenarios}, s"] = by_turns(
                    lambda at, words=words: timed([at / "build/bin/ksweep", *words, "big.yaml"], cwd=folder), checkouts
                )
    return rows


def report(checkouts):
    set_up(checkouts)
    with ExitStack() as stack:
        fleets = [stack.enter_context(IdleFleet(checkout / "build/bin")) for checkout in checkouts]
        for fleet in fleets:
            fleet.ksweep("init")
            fleet.start(fleet.programs / "ksweep-worker", "--state=state")
            large_report.sweep(fleet, REPORT_RESULTS)
        return {
            f"{REPORT_RESULTS:,} timed results as `{form}`, s": by_turns(
                lambda fleet, form=form: large_report.export(fleet, "last", form)[0], fleets
            )
            for form in large_report.FORMATS
        }


def objects(checkouts):
    set_up(checkouts)
    seconds, hashes = [], []
    for checkout in checkouts:
        with tempfile.TemporaryDirectory() as folder:
            command = [checkout / "build/bin/ksweep", "run", checkouts[0] / "configs/gpt-oss.yaml"]
            seconds.append(timed([*command, "--state=state", "--out=report"], cwd=folder))
            results = json.loads(Path(folder, "report/report.json").read_text())["results"]
            hashes.append([result["code_object_sha256"] for result in results])
    assert hashes[0] == hashes[1], "the two commits give other objects"
    return {f"gpt-oss, whose {len(results)} results have the same objects in both, s": seconds}


def sizes(checkouts):
    for checkout in checkouts:
        timed([checkout / "ops/setup"])
    sweeps = {
        "512 MiB of weights on `cpu`": partial(real_sizes.large_weights, target="cpu"),
        "512 MiB of weights on `opencl`": partial(real_sizes.large_weights, target="opencl"),
        "Validating 500 MB, with a C++ oracle": partial(real_sizes.elementwise, oracle="oracle.cpp"),
        "Validating 500 MB, with a NumPy oracle": partial(real_sizes.elementwise, oracle="oracle.py"),
    }
    rows = {}
    for title, sweep in sweeps.items():
        runs = turns(lambda checkout, sweep=sweep: sweep(checkout / "build/bin"), checkouts)
        for place, unit in enumerate(("s", "MiB")):
            rows[f"{title}, {unit}"] = [statistics.median(run[place] for run in own) for own in runs]
        print(title, *([(len(c["rounds"]), c["stop"]) for run in own for c in run[2]["comparisons"]] for own in runs))
    print(f"One plain copy of 512 MiB takes {real_sizes.seconds_to_copy(512 << 20):.3f} s\n")
    return rows


def main():
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    folder, old, new, *names = sys.argv[1:]
    parts = {part.__name__: part for part in (build, ci, edit, jobs, plan, report, objects, sizes)}
    checkouts = [check_out(commit, Path(folder, name).resolve()) for name, commit in (("old", old), ("new", new))]
    for name in names or parts:
        rows = parts[name](checkouts).items()
        print_table(
            ["", old, new, "Ratio"], [[title, f"{a:.2f}", f"{b:.2f}", f"{b / a:.2f}"] for title, (a, b) in rows]
        )


if __name__ == "__main__":
    main()
