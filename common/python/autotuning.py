"""Takes the choice of a config away from Triton's autotuners, so that nothing is measured by them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from triton.runtime.autotuner import Autotuner

from .user_code import UserError


def values_of(config: Any) -> dict[str, Any]:
    return {name: value for name, value in config.all_kwargs().items() if (name, value) != ("num_ctas", 1)}


def distinct(configs: list[Any]) -> list[Any]:
    by_text: dict[str, Any] = {}
    for config in configs:
        by_text.setdefault(repr(values_of(config)), config)
    return list(by_text.values())


def kept_configs(tuner: Any, positional: dict[str, Any], named: dict[str, Any]) -> list[Any]:
    """Those that `early_config_prune` leaves. A `perf_model` only guesses at speed, so it is not asked."""
    configs = list(tuner.configs)
    if tuner.early_config_prune and len(configs) > 1:
        configs = list(tuner.early_config_prune(configs, positional, **named))
    if not configs:
        raise UserError(f"the `early_config_prune` of `{tuner.base_fn.__name__}` leaves no config")
    return distinct(configs)


@dataclass
class Call:
    """One launch through an autotuner."""

    tuner: Any
    given: tuple[Any, ...]
    named: dict[str, Any]

    def __post_init__(self) -> None:
        self.positional = dict(zip(self.tuner.arg_names, self.given, strict=False))
        self.arguments = self.positional | self.named
        self.key = {name: self.arguments[name] for name in self.tuner.keys if name in self.arguments}

    def configs(self) -> list[Any]:
        return kept_configs(self.tuner, self.positional, self.named)

    def identity(self) -> tuple[Any, ...]:
        """Triton would give calls with the same identity the same config."""
        return (
            self.tuner,
            repr(self.key),
            *(value.dtype for value in self.arguments.values() if hasattr(value, "dtype")),
        )

    def reset(self, config: Any) -> None:
        """As Triton does once it has tuned: `reset_to_zero`, or the autotuner's own `pre_hook`."""
        if len(self.tuner.configs) > 1:
            self.tuner.pre_hook(self.arguments | config.all_kwargs(), reset_only=True)

    def launch(self, config: Any) -> Any:
        self.tuner.best_config = config
        if config.pre_hook:
            config.pre_hook(self.arguments | config.all_kwargs())
        return self.tuner.fn.run(*self.given, **self.named, **config.all_kwargs())


def intercept(run: Callable[[Call], Any]) -> None:
    """For the autotuners that are made from now on, also those of a subclass with a `run` of its own."""
    stock = Autotuner.__init__

    def init(tuner: Any, *given: Any, **named: Any) -> None:
        stock(tuner, *given, **named)
        tuner.run = lambda *given, **named: run(Call(tuner, given, named))

    Autotuner.__init__ = init
