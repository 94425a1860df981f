"""Checks ksweep on this host's GPU, in under ten minutes, and writes what it finds to one file."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
import traceback
from collections import defaultdict
from pathlib import Path

import candidates
import generated
import times

HERE = Path(__file__).resolve().parent
KSWEEP = HERE / "bin/ksweep"
# Each of Triton's methods, and the settings that match it.
METHODS = {"graph": {"modes": ["gpu_throughput"]}, "do_bench": {"modes": ["gpu_latency"], "cache": "cold"}}
MOST_SECONDS_OF_PART = 90
MOST_LOGS = 10


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60).stdout


def disappointment(result, verdict):
    """How the result differs from what its variant's name asks for, if it does."""
    expected, has_prefix, _ = result["variant"].partition("/")[0].partition(".")
    found = f"is {result['status']}: {result['reason'] or ' '.join(result['warnings'])}"
    if expected == "not_faster":
        return "is faster" if verdict == "faster" else None
    if expected == "flagged":
        return None if result["status"] == "wrong_output" or "other_magnitudes" in result["warning_kinds"] else found
    return None if result["status"] == (expected if has_prefix else "ok") else found


class Part:
    """Runs one part of the check, which is one of the methods from `host` on, and collects its findings."""

    def __init__(self, options, seconds):
        self.options, self.deadline = options, time.monotonic() + seconds
        self.problems, self.lines = [], []

    def quote(self, text):
        self.lines += ["```", text.strip().replace("```", "'''"), "```"]

    def sweep(self, name, inventory, *more, target=None, may_run_out=False):
        """Returns the report. Results that are not as expected are problems, and their logs are kept."""
        folder, seconds = self.options.out / name, max(self.deadline - time.monotonic(), 1)
        command = [KSWEEP, "run", inventory, "--target", target or self.options.target, "--out", folder, *more]
        command += ["--python", sys.executable, "--state", self.options.out / "state", "--budget", f"{seconds:.0f}"]
        environment = os.environ | {"PYTHONPATH": str(HERE / "sources")}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=seconds + 30)
        if done.returncode > 1:
            raise RuntimeError(f"ksweep exited with {done.returncode}: {done.stderr}")
        if "Audit passed" not in (audit := output_of(KSWEEP, "audit", folder)):
            self.problems.append(f"{name} fails its audit: {audit[:1000]}")
        report = json.loads((folder / "report.json").read_text())
        verdicts = {(c["kernel"], c["scenario"], c["candidate"]): c["verdict"] for c in report["comparisons"]}
        for result in report["results"]:
            key = result["kernel"], result["scenario"], result["variant"]
            found = disappointment(result, verdicts.get(key))
            if not found or (may_run_out and result["reason"] == report["sweep"].get("cut_short", "")):
                continue
            self.problems.append(f"{' / '.join(key)} {found}")
            if "log" in result and len(self.problems) <= MOST_LOGS:
                self.lines.append(f"The log of {' / '.join(key)}:")
                self.quote((folder / result["log"]).read_text(errors="replace")[-3000:])
        if not name.startswith("times"):
            self.quote(done.stdout)
        return report

    def own(self, role, *more, name=None, timing=None, spec="spec.yaml", target=None, **params):
        """Sweeps the kernels of the spec that have that role."""
        inventory = self.options.out / f"{role}.json"
        params |= {"rehearses": self.options.rehearse}
        keys = {"specs": [str(HERE / spec)], "roles": [role], "params": params, "timing": timing or {}}
        inventory.write_text(json.dumps({"model": role} | keys))
        return self.sweep(name or role, inventory, *more, target=target)

    def host(self):
        self.quote(output_of(KSWEEP, "doctor", "--python", sys.executable, "--state", self.options.out / "state"))
        if not self.options.rehearse:
            self.quote(output_of("nvidia-smi"))

    def faults(self):
        self.sweep("faults", HERE / "faults/device_faults.yaml")

    def shortcuts(self):
        self.own("shortcuts")

    def steps(self):
        self.sweep("steps", HERE / "configs/split-k.yaml", "--scenario", "17x*")

    def launches(self):
        self.own("launches")

    def fit(self):
        too_much = Part(self.options, MOST_SECONDS_OF_PART).own("fit", "--until=compile", most_shared=1 << 30)
        self.own("fit", most_shared=int(re.search(r"allows .*\((\d+) bytes", too_much["results"][0]["reason"])[1]))

    def weights(self):
        report = self.own("weights")
        stops = [comparison["stop"] for comparison in report["comparisons"]]
        self.problems += re.findall(r"no fingerprint kernel: [^\"]*", json.dumps(report["environments"]))
        self.problems += ["the rounds ended at the time cap"] * ("time_cap" in stops)

    def rows(self):
        self.sweep("rows", HERE / "configs/gpu-rows.yaml", "--scenario", "37x769")

    def python(self):
        report = self.own("python", spec="python.yaml", target="interpreter" if self.options.rehearse else None)
        if not self.options.rehearse and not any(row["best"] for row in report["tuning"]):
            self.problems.append("no config of the autotuned product won")

    def sanitize(self):
        self.own("sanitize", "--sanitize", "--until=validate")

    def generated(self):
        self.own("launches", "--sandbox", "--until=validate", name="sandbox")
        folder, target = (
            self.options.out / "candidates",
            "interpreter" if self.options.rehearse else self.options.target,
        )
        folder.mkdir(exist_ok=True)
        for name, text in (generated.ANYWHERE | ({} if self.options.rehearse else generated.ON_GPU)).items():
            (folder / f"{name}.py").write_text(text)
        (problem := self.options.out / "problem.py").write_text(candidates.PROBLEM)
        options = ["--target", target, "--python", sys.executable, "--force", "--out", self.options.out / "imported"]
        self.quote(output_of(KSWEEP, "import", "kernelbench", problem, folder, *options))
        self.sweep("generated", self.options.out / "imported/inventory.yaml", "--scenario=main", target=target)

    def moe(self):
        """Qwen3-30B-A3B's experts, beside vLLM's default configs, since the bundle has none of its tables."""
        model = {"hidden_size": 2048, "moe_intermediate_size": 768, "num_experts": 128, "num_experts_per_tok": 8}
        (config := self.options.out / "config.json").write_text(json.dumps(model))
        seconds = max(self.deadline - time.monotonic(), 1)
        command = [sys.executable, "-m", "ksweep.moe", config, "--tp=4", "--batch-sizes", "1", "64"]
        command += ["--out", self.options.out / "moe", "--state", self.options.out / "state", f"--budget={seconds:.0f}"]
        command += ["--target=interpreter", "--points=1"] if self.options.rehearse else []
        command += [] if self.options.rehearse else ["--target", self.options.target, "--until=time", "--points=24"]
        environment = os.environ | {"PYTHONPATH": str(HERE / "sources")}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=seconds + 60)
        self.quote(done.stdout + done.stderr[-3000:] * bool(done.returncode))
        self.problems += [f"ksweep.moe exited with {done.returncode}"] * bool(done.returncode)

    def times(self):
        """The two tools take turns."""
        found = defaultdict(list)
        for repeat in range(1 if self.options.rehearse else 4):
            for method, timing in METHODS.items():
                report = self.own("times", name=f"times-{method}-{repeat}", timing=timing | {"rounds": 4})
                for result in report["results"]:
                    key = result["kernel"], result["scenario"], result["variant"], method, "ours"
                    for measured in result.get("timing", {}).values():
                        found[key].append(measured["median_us"])
            if self.options.rehearse:
                continue
            # In a process of their own, whose context is gone before the next sweep.
            printed = output_of(sys.executable, HERE / "peers.py", self.options.out / f"times-graph-{repeat}")
            try:
                for *key, microseconds in json.loads(printed.splitlines()[-1]):
                    found[(*key, "theirs")].append(microseconds)
            except (ValueError, IndexError):
                self.quote(printed)
        table, problems = times.judge(found)
        self.lines += table
        self.problems += [] if self.options.rehearse else problems

    def models(self):
        """It comes last, and takes the time that is left."""
        gpt_oss, qwen3 = HERE / "configs/gpt-oss.yaml", HERE / "configs/qwen3.yaml"
        if self.options.rehearse:
            self.sweep("models", gpt_oss, qwen3, "--until=validate", "--kernel=_compute_slot*", target="interpreter")
        else:
            results = self.sweep("models", qwen3, gpt_oss, "--until=time", may_run_out=True)["results"]
            timed = [result["model"] for result in results if result.get("timing")]
            self.lines.append(f"{len(timed)} of {len(results)} results were timed.")
            untimed = {result["model"] for result in results} - set(timed)
            self.problems += [f"no kernel of {model} was timed" for model in sorted(untimed)]


def main():
    parts = ["host", "faults", "fit", "launches", "steps", "rows", "shortcuts", "weights", "python", "times"]
    parts += ["sanitize", "generated", "moe", "models"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=lambda text: Path(text).resolve(), default="gpu-check-results")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seconds", type=float, default=520, help="after this long, no more work is started")
    parser.add_argument("--target", help="by default the architecture of the first GPU")
    parser.add_argument("--rehearse", action="store_true", help="small, on OpenCL, and without Triton's times")
    options = parser.parse_args()
    if options.rehearse:
        options.target, options.parts = "opencl", [name for name in options.parts if name != "fit"]
    if not options.target:
        capabilities = output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
        options.target = "sm_" + capabilities.split()[0].replace(".", "")
    options.out.mkdir(parents=True, exist_ok=True)
    findings, end = options.out / "findings.md", time.monotonic() + options.seconds
    outcomes, details = dict.fromkeys(options.parts, "not reached"), []
    for name in options.parts:
        start = time.monotonic()
        if start > end:
            break
        part = Part(options, end - start if name == "models" else min(end - start, MOST_SECONDS_OF_PART))
        try:
            getattr(part, name)()
        except Exception:
            part.problems.append("the check itself failed")
            part.quote(traceback.format_exc())
        outcomes[name] = f"{'FAILED' if part.problems else 'passed'}, in {time.monotonic() - start:.0f} s"
        print(f"{name}: {outcomes[name]}", *part.problems[:MOST_LOGS], sep="\n  ", flush=True)
        details += ["", f"## {name}", *(f"- {problem}" for problem in part.problems), "", *part.lines]
        # It is written after each part, in case the check is cut off.
        summary = [f"# ksweep on {options.target}", *(f"- {key}: {outcome}" for key, outcome in outcomes.items())]
        findings.write_text("\n".join([*summary, *details, ""]))
    print(f"The findings are in {findings}")
    return not all(outcome.startswith("passed") for outcome in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
