"""Gives each autotuner that a function's call reaches the config that has been chosen for it."""

from dataclasses import dataclass, field
from typing import Any

from .autotuning import Call, values_of


def text_of(config: Any) -> str:
    return repr(values_of(config))


@dataclass
class Race:
    key: dict[str, Any]
    configs: list[Any]
    chosen: Any


@dataclass
class Choices:
    """A race is named after its kernel, with `#2` for that kernel's second key. By default its first config runs."""

    chosen: dict[str, str] = field(default_factory=dict)  # the text of a config, by race
    races: dict[str, Race] = field(default_factory=dict)
    names: dict[tuple[Any, ...], str] = field(default_factory=dict)

    def race_of(self, call: Call) -> str:
        identity = call.identity()
        if identity not in self.names:
            kernel = call.tuner.base_fn.__name__
            earlier = sum(name.partition("#")[0] == kernel for name in self.races)
            name = self.names[identity] = f"{kernel}#{earlier + 1}" if earlier else kernel
            configs = call.configs()
            chosen = next((config for config in configs if text_of(config) == self.chosen.get(name)), configs[0])
            self.races[name] = Race(call.key, configs, chosen)
        return self.names[identity]
