"""Gives each autotuner that a function's call reaches the config that has been chosen for it."""

from dataclasses import dataclass, field
from typing import Any

from .autotuning import COMPILER_OPTIONS, Call, values_of


@dataclass
class Race:
    key: dict[str, Any]
    configs: list[Any]
    chosen: Any


@dataclass
class Choices:
    """A race is named after its kernel, with `#2` for that kernel's second key. By default its first config runs."""

    is_interpreted: bool
    chosen: dict[str, str] = field(default_factory=dict)  # the text of a config, by race
    races: dict[str, Race] = field(default_factory=dict)
    _names: dict[tuple[Any, ...], str] = field(default_factory=dict)

    def text_of(self, config: Any) -> str:
        """Configs that the interpreter cannot tell apart have the same text, so that they run once."""
        ignored = set(COMPILER_OPTIONS) if self.is_interpreted else set()
        return repr({name: value for name, value in values_of(config).items() if name not in ignored})

    def race_of(self, call: Call) -> str:
        identity = call.identity()
        if identity not in self._names:
            kernel = call.tuner.base_fn.__name__
            earlier = sum(name.partition("#")[0] == kernel for name in self.races)
            name = self._names[identity] = f"{kernel}#{earlier + 1}" if earlier else kernel
            configs = call.configs()
            chosen = next((config for config in configs if self.text_of(config) == self.chosen.get(name)), configs[0])
            self.races[name] = Race(call.key, configs, chosen)
        return self._names[identity]
