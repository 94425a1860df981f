"""What keeping the compiler's stages costs: configs/gpt-oss.yaml, cold, with and without `--no-stages`, by turns."""

import statistics
import tempfile
from pathlib import Path

from bench import BIN, HERE, print_table, timed

REPEATS = 3


def main():
    runs = {"With the stages": ([], []), "`--no-stages`": (["--no-stages"], [])}
    for _ in range(REPEATS):
        for options, found in runs.values():
            with tempfile.TemporaryDirectory() as folder:
                command = [
                    BIN / "ksweep",
                    "run",
                    HERE.parents[1] / "configs/gpt-oss.yaml",
                    "--state=state",
                    "--out=out",
                ]
                seconds = timed([*command, *options], cwd=folder)
                found.append((seconds, sum(path.stat().st_size for path in Path(folder).glob("out/stages/*"))))
    rows = []
    for name, (_, found) in runs.items():
        seconds = [each for each, _ in found]
        spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
        rows.append([name, f"{statistics.median(seconds):.1f}", spread, f"{found[0][1] / 2**20:.1f}"])
    print_table(["", "Seconds", "Range", "MiB of stages"], rows)


if __name__ == "__main__":
    main()
