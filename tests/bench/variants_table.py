"""Prints a report's times as a table with a column for each variant. Usage: variants_table.py REPORT_FOLDER"""

import json
import sys
from pathlib import Path

from bench import print_table

report = json.loads(Path(sys.argv[1], "report.json").read_text())
cases = {}
for result in report["results"]:
    time = result["timing"]["e2e_throughput"]["median_us"]
    cells = cases.setdefault((result["kernel"], result["scenario"]), {})
    cells[f"{result['variant']}, µs"] = f"{time:.3g}" if time < 100 else f"{time:,.0f}"
for row in report["comparisons"]:
    ratio = f"{row['median']:.2f} {row['verdict']}"
    cases[row["kernel"], row["scenario"]][f"{row['candidate']} / {row['baseline']}"] = ratio
print_table(["Kernel", "Size", *next(iter(cases.values()))], [[*case, *row.values()] for case, row in cases.items()])
