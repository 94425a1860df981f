"""Tunes each batch size on a GPU, and writes the server's table."""

import itertools
import json
import math
import sys
import time
from dataclasses import asdict, dataclass

from .._report import Report
from .gpus import Gpu
from .launches import SPACE, Launches, Row, with_defaults
from .layer import Layer
from .printing import config_text, print_failed_points, print_table
from .server import Config, Server, triton_version
from .sweeps import Sweeps

BATCH_SIZES = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 1536, 2048, 3072, 4096)
ALL_POINTS = math.prod(map(len, SPACE.values()))


@dataclass
class Choice:
    """For one batch size. The figures are the paired ones of the winner's replay against the present config."""

    config: Config
    present: Config
    outcome: str
    is_sound: bool  # whether `config` was validated and timed
    present_us: float | None = None
    ratio: float | None = None
    interval: list[float] | None = None
    verdict: str | None = None


def stages_of(sizes: list[int]) -> list[list[int]]:
    """The ends and the middle come first. Each later size lies halfway between two that are done."""
    done = sorted({0, len(sizes) // 2, len(sizes) - 1})
    stages = [done]
    while between := [(low + high) // 2 for low, high in itertools.pairwise(done) if high - low > 1]:
        stages.append(between)
        done = sorted([*done, *between])
    return [[sizes[position] for position in stage] for stage in stages]


def choose(present: Config, result: Row, tuning: Row) -> Choice:
    """`result` is that of the present config."""
    winner = present | (tuning["best"] or {})
    if not result["ok"]:
        if tuning["best"] and result["status"] in ("compile_error", "launch_error"):
            return Choice(winner, present, f"replaced, since the present config is {result['status']}", True)
        return Choice(present, present, f"kept, though it is {result['status']}: {result['reason']}", False)
    timing = result.get("timing", {}).get(tuning["mode"], {})
    figures = timing.get("median_us"), tuning["ratio"], tuning["interval"], tuning["verdict"]
    if tuning["verdict"] == "faster":
        return Choice(winner, present, "faster", True, *figures)
    if tuning["verdict"] in (None, "identical"):
        return Choice(present, present, "kept: no point is faster", bool(timing), timing.get("median_us"))
    return Choice(present, present, f"kept: the best point is {tuning['verdict']}", True, *figures)


class Tuner:
    def __init__(self, server: Server, layer: Layer, gpu: Gpu, sweeps: Sweeps) -> None:
        self._server, self._layer, self._gpu, self._sweeps = server, layer, gpu, sweeps
        self._choices: dict[int, Choice] = {}
        self._tunings: dict[int, Row] = {}

    def _present(self, tokens: int) -> Config:
        return self._server.present_config(self._layer, self._gpu, tokens)

    def _winners_beside(self, tokens: int) -> list[Config]:
        won = sorted(size for size, tuning in self._tunings.items() if tuning["best"])
        beside = [*[size for size in won if size < tokens][-1:], *[size for size in won if size > tokens][:1]]
        return [self._tunings[size]["best"] for size in beside]

    def _take(self, report: Report, sizes: list[int]) -> None:
        for tokens in sizes:
            name = f"experts@{tokens}"
            [result] = (row for row in report.results if (row["kernel"], row["variant"]) == (name, "present"))
            [self._tunings[tokens]] = (row for row in report.tuning if row["kernel"] == name)
            self._choices[tokens] = choose(self._present(tokens), result, self._tunings[tokens])

    def tune(self, sizes: list[int], points: int, seconds: float | None) -> None:
        """A size that starts from its neighbours' winners gets a quarter of the points."""
        stages = stages_of(sizes)
        budgets = [points] + [points if points >= ALL_POINTS else max(points // 4, min(points, 16))] * (len(stages) - 1)
        work = [budget * len(stage) for budget, stage in zip(budgets, stages, strict=True)]
        end = time.monotonic() + (seconds or 0)
        for position, (stage, budget) in enumerate(zip(stages, budgets, strict=True)):
            print(f"Stage {position + 1} of {len(stages)}: batch sizes {', '.join(map(str, stage))}", file=sys.stderr)
            kernels = [
                Launches(self._server, self._layer, self._gpu, tokens, self._present(tokens)).tuned_kernel(
                    budget, self._winners_beside(tokens)
                )
                for tokens in stage
            ]
            share = seconds and max(end - time.monotonic(), 1) * work[position] / sum(work[position:])
            self._take(self._sweeps.run(f"stage-{position + 1}", kernels, "time", share), stage)

    def _table(self) -> dict[str, Config | str]:
        """A server takes the nearest size's config, so the sizes that were not tuned keep what they have."""
        sizes = {*(self._server.present_table(self._layer, self._gpu) or BATCH_SIZES), *self._choices}
        configs = {str(n): self._choices[n].config if n in self._choices else self._present(n) for n in sorted(sizes)}
        return {**({"triton_version": triton_version()} if self._server.name == "vllm" else {}), **configs}

    def _row(self, tokens: int) -> list[object]:
        choice = self._choices[tokens]
        return [
            tokens,
            f"{choice.present_us:.1f}" if choice.present_us else "",
            f"{choice.ratio:.3f}" if choice.ratio else "",
            " to ".join(f"{end:.3f}" for end in choice.interval or ()),
            config_text(with_defaults(choice.config, self._gpu)),
            choice.outcome,
        ]

    def finish(self) -> bool:
        """Returns whether each batch size has a config that is known to be right."""
        print_failed_points(self._tunings.values())
        headings = ["tokens", "present, µs", "best / present", "interval", "config in the table", "outcome"]
        print_table(headings, map(self._row, sorted(self._choices)))
        if not any(choice.is_sound for choice in self._choices.values()):
            print("Nothing was measured, so there is no table.")
            return False
        folder = self._sweeps.folder.parent
        (path := folder / self._server.table_path(self._layer, self._gpu)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self._table(), indent=4) + "\n")
        gains = {str(tokens): asdict(self._choices[tokens]) for tokens in sorted(self._choices)}
        (folder / "gains.json").write_text(json.dumps(gains, indent=1) + "\n")
        if second := self._server.table_of_second_product(self._layer, self._gpu):
            path.with_name(f"{path.stem}_down.json").write_text(json.dumps(second, indent=4) + "\n")
        print(f"Table: {path}\nTo use it, start the server with {self._server.variable}={folder.absolute()}")
        return all(choice.is_sound for choice in self._choices.values())
