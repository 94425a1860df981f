"""States a captured launch for all configs of its autotuner: what differs between them becomes an expression.

A trial is what capture_gpu.py saw of the launch with one config.
"""

import itertools
from collections.abc import Iterator
from typing import Any

from .captured_args import Json


def configs_of(trials: list[Json]) -> list[Json]:
    """Empty unless there are several, which all have the same names."""
    configs = [trial["config"] for trial in trials]
    return configs if len(configs) > 1 and all(config.keys() == configs[0].keys() for config in configs) else []


def _factors(configs: list[Json], names: list[str], sizes: list[int]) -> Iterator[tuple[str, list[int]]]:
    for name in names:
        column = [config[name] for config in configs]
        if all(type(value) is int and value > 0 for value in column):
            yield name, column
            yield from ((f"cdiv({size}, {name})", [-(-size // value) for value in column]) for size in sizes)


def _product(values: list[Any], factors: list[tuple[str, list[int]]]) -> str | None:
    """A grid usually is a constant times one or two counts of blocks."""
    for count in (1, 2):
        for chosen in itertools.combinations(factors, count):
            columns = [chosen[0][1], chosen[1][1] if count == 2 else [1] * len(values)]
            constant = values[0] // (columns[0][0] * columns[1][0])
            if all(value == constant * a * b for value, a, b in zip(values, *columns, strict=True)):
                return " * ".join([*(text for text, _ in chosen), *([str(constant)] if constant != 1 else [])])
    return None


def _cases(values: list[Any], configs: list[Json], names: list[str]) -> str:
    """A chain of conditions on the fewest names that decide the value."""
    for deciding in (subset for count in range(1, len(names) + 1) for subset in itertools.combinations(names, count)):
        table = {tuple(config[name] for name in deciding): value for config, value in zip(configs, values, strict=True)}
        if all(
            table[tuple(config[name] for name in deciding)] == value
            for config, value in zip(configs, values, strict=True)
        ):
            break
    usual = max(values, key=list(table.values()).count)
    tests = {
        key: " and ".join(f"{name} == {part!r}" for name, part in zip(deciding, key, strict=True)) for key in table
    }
    return "".join(f"{value!r} if {tests[key]} else " for key, value in table.items() if value != usual) + repr(usual)


def for_all_configs(launch: Json, trials: list[Json]) -> Json:
    configs = configs_of(trials)
    names = [name for name in configs[0] if any(config[name] != configs[0][name] for config in configs)]
    numbers = [arg.get("value") for arg in launch["args"] if arg["name"] not in configs[0]]
    numbers += [length for arg in launch["args"] for length in arg.get("shape", [])]
    factors = list(
        _factors(configs, names, [size for size in dict.fromkeys(numbers) if type(size) is int and size > 1])
    )

    def formula(values: list[Any]) -> Any:
        if all(value == values[0] for value in values):
            return values[0]
        return (_product(values, factors) if all(type(value) is int for value in values) else None) or _cases(
            values, configs, names
        )

    def stated(arg: Json) -> Json:
        name, rest = arg["name"], {key: value for key, value in arg.items() if key != "value"}
        if name in configs[0]:
            return rest
        if "block_shape" in arg:
            return arg | {
                "block_shape": [
                    formula(list(axis)) for axis in zip(*(trial["blocks"][name] for trial in trials), strict=True)
                ]
            }
        values = [trial["values"].get(name) for trial in trials]
        return (
            arg
            if "value" not in arg or all(repr(value) == repr(values[0]) for value in values)
            else rest | {"expr": formula(values)}
        )

    grids = zip(
        *([*trial["grid"], 1, 1][: max(len(other["grid"]) for other in trials)] for trial in trials), strict=True
    )
    return launch | {"grid": [formula(list(axis)) for axis in grids], "args": list(map(stated, launch["args"]))}
