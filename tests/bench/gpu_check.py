"""Checks ksweep on this host's GPU: faulty kernels, then times beside Triton's. The bundle's `check.py`."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Each of Triton's methods, and the settings that match it.
METHODS = {"graph": {"modes": ["gpu_throughput"]}, "do_bench": {"modes": ["gpu_latency"], "cache": "cold"}}
SIZES = ["37x769", "1024x1024", "16384x257", "4096x1024"]
SHORTEST_US = 20
TOLERANCE = 0.03


class Check:
    def __init__(self, options):
        self.options, self.problems, self.warnings = options, [], set()
        options.out.mkdir(parents=True, exist_ok=True)

    def sweep(self, name, inventory, target, *more):
        folder = self.options.out / name
        ksweep = HERE / "bin/ksweep"
        command = [ksweep, "run", inventory, "--target", target, "--python", sys.executable, "--out", folder, *more]
        done = subprocess.run([*command, "--state", self.options.out / "state"], capture_output=True, text=True)
        (self.options.out / f"{name}.txt").write_text(done.stdout + done.stderr)
        if done.returncode > 1:
            sys.exit(done.stderr)
        if subprocess.run([ksweep, "audit", folder], stdout=subprocess.DEVNULL).returncode:
            self.problems.append(f"{folder} fails its audit")
        results = json.loads((folder / "report.json").read_text())["results"]
        for result in results:
            expected = result["variant"].partition(".")[0] if name == "faults" else "ok"
            if result["status"] != expected:
                what = " / ".join(result[key] for key in ("kernel", "scenario", "variant"))
                self.problems.append(f"{what} is {result['status']}, not {expected}: {result['reason']}")
        return results

    def time(self, target, peers):
        """Microseconds in each repeat, by kernel, scenario, variant, method and tool. The tools take turns."""
        times = defaultdict(list)
        sizes = {
            size: dict(zip(("rows", "cols"), map(int, size.split("x")), strict=True)) for size in self.options.sizes
        }
        for repeat in range(self.options.repeats):
            for method, timing in METHODS.items():
                inventory = self.options.out / f"{method}.json"
                keys = {"specs": [str(HERE / "configs/gpu/spec.yaml")], "scenarios": sizes}
                inventory.write_text(json.dumps({"model": method, "timing": timing | {"rounds": 4}} | keys))
                for result in self.sweep(f"{method}-{repeat}", inventory, target):
                    if result["ok"]:
                        [found] = result["timing"].values()
                        key = result["kernel"], result["scenario"], result["variant"], method, "ours"
                        times[key].append(found["median_us"])
                        self.warnings.update(result["warnings"])
            if peers:
                # In a process of their own, whose context is gone before the next sweep.
                command = [sys.executable, HERE / "gpu_peers.py", self.options.out / f"graph-{repeat}"]
                done = subprocess.run(command, stdout=subprocess.PIPE)
                if done.returncode:
                    self.problems.append("Triton's own times could not be taken")
                for *key, microseconds in [] if done.returncode else json.loads(done.stdout):
                    times[(*key, "theirs")].append(microseconds)
        return times


def spread(values):
    return (max(values) - min(values)) / statistics.median(values)


def print_times(times):
    """Returns how many rows the target applies to, and how many of those meet it."""
    print("| Kernel | Size | Variant | Method | ksweep, us | Spread | Triton, us | Spread | Ratio | Target |")
    print("|---" * 10 + "|")
    verdicts = []
    for *key, _ in sorted(key for key in times if key[-1] == "ours"):
        ours, theirs = times[(*key, "ours")], times.get((*key, "theirs"))
        cells = [*key, f"{statistics.median(ours):.2f}", f"{spread(ours):.1%}", "", "", "", ""]
        if theirs:
            ratio = statistics.median(ours) / statistics.median(theirs)
            cells[-4:-1] = f"{statistics.median(theirs):.2f}", f"{spread(theirs):.1%}", f"{ratio:.3f}"
            if statistics.median(theirs) > SHORTEST_US:
                verdicts.append(
                    "far" if abs(ratio - 1) > TOLERANCE else "wider" if spread(ours) > spread(theirs) else "met"
                )
                cells[-1] = verdicts[-1]
        print("|", " | ".join(cells), "|")
    return len(verdicts), verdicts.count("met")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=lambda text: Path(text).resolve(), default="gpu-check-results")
    parser.add_argument("--repeats", type=int, default=4)
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="ROWSxCOLS")
    parser.add_argument("--rehearse", action="store_true", help="on the CPU and OpenCL, without Triton's times")
    options = parser.parse_args()
    start, check = time.monotonic(), Check(options)
    if options.rehearse:
        target = "opencl"
        check.sweep("cpu", HERE / "configs/demo.yaml", "cpu", "--kernel", "rmsnorm")
    else:
        query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
        target = "sm_" + subprocess.check_output(query, text=True).split()[0].replace(".", "")
    faults = check.sweep("faults", HERE / "faults/device_faults.yaml", target)
    print(f"{len(faults)} faulty and sound kernels ran on {faults[0]['device']}", flush=True)
    compared, met = print_times(check.time(target, peers=not options.rehearse))
    if not options.rehearse:
        print(f"{met} of {compared} times over {SHORTEST_US} us are within {TOLERANCE:.0%}, with no wider spread")
        check.problems += [] if compared else ["no time was compared"]
    for line in [*sorted(check.warnings), *dict.fromkeys(check.problems)]:
        print(line)
    print(f"{len(set(check.problems))} problems, in {time.monotonic() - start:.0f} s. The reports are in {options.out}")
    return bool(check.problems) or met < compared


if __name__ == "__main__":
    sys.exit(main())
