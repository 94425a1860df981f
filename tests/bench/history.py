"""`ksweep history` of 100 reports of 5,000 results, beside a script that loads them with Python's json."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import BIN, print_table, sweep

SCRIPT = """
import json, sys
followed = {}
for path in sys.argv[1:]:
    for r in json.load(open(path))["results"]:
        time = r["timing"]["e2e_throughput"]["median_us"]
        point = r["status"], r["code_object_sha256"], r["steps"][0]["resources"], time
        followed.setdefault((r["kernel"], r["scenario"], r["variant"]), []).append(point)
print(json.dumps(list(followed.items())))
"""


def write_reports(folder, reports, results):
    """Each is a real gate's report with its result many times over. A tenth of the objects change each night."""
    options = {"timing": {"rounds": 32}}
    sweep(folder, {"s": {"elements": 1000}}, {"v": {}}, **options)
    spec = (folder / "spec.json").read_text()
    (folder / "spec.json").write_text(spec.replace('"-fno-tree-vectorize"', '"-O2"'))
    subprocess.run(
        [BIN / "ksweep", "run", "bench.json", "--state=state", "--against=report", "--out=gated"],
        cwd=folder,
        capture_output=True,
    )
    report = json.loads((folder / "gated/report.json").read_text())
    [result], [comparison] = report["results"], report["comparisons"]
    rows = json.dumps([result | {"scenario": f"s{i}"} for i in range(results)]).split(result["code_object_sha256"])
    report |= {"results": "RESULTS", "comparisons": [comparison | {"scenario": f"s{i}"} for i in range(results)]}
    each = (len(rows) - 1) // results
    for night in range(1, reports + 1):
        report["sweep"] |= {"id": night, "evidence_sha256": f"{night + 1:064x}"}
        report["against"]["evidence_sha256"] = f"{night:064x}"
        objects = [hashlib.sha256(f"{i} {(night + i) // 10}".encode()).hexdigest() for i in range(results)]
        text = "".join(piece + objects[i // each] for i, piece in enumerate(rows[:-1])) + rows[-1]
        (path := folder / f"night-{night}.json").write_text(json.dumps(report).replace('"RESULTS"', text))
        yield path


def measured(command):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command[:3]
    return f"{time.perf_counter() - start:.1f}", usage.ru_maxrss // 1024


def main(reports=100, results=5000):
    with tempfile.TemporaryDirectory() as name:
        files = list(write_reports(Path(name), int(reports), int(results)))
        print(f"{len(files)} reports of {files[0].stat().st_size / 2**20:.1f} MiB")
        history = [BIN / "ksweep", "history", *files]
        commands = {
            "text": history,
            "`--json`": [*history, "--json"],
            "`--html`": [*history, f"--html={name}/page.html"],
        }
        commands["A Python script, without the chains"] = [sys.executable, "-c", SCRIPT, *files]
        print_table(["", "Seconds", "MiB"], [[what, *measured(command)] for what, command in commands.items()])


if __name__ == "__main__":
    main(*sys.argv[1:])
