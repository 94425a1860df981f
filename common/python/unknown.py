"""Values that only running a module on its own host would give."""

from dataclasses import dataclass


class Unknown(BaseException):
    """Not an Exception, so that users' fallbacks for a missing GPU or package do not choose for them."""

    def __init__(self, *steps: str, is_error: bool = False) -> None:
        """`steps` lead from the value to what it lacks. With `is_error`, the last is a plain error's message."""
        super().__init__()
        self.steps, self.is_error = steps, is_error
        latest.raised = self

    def behind(self, step: str) -> "Unknown":
        """The same, for one more value. A name that is only imported keeps the place that defines it."""
        is_named = self.steps[0].partition(" (")[0] == step.partition(" (")[0]
        return Unknown(*([] if is_named else [step]), *self.steps, is_error=self.is_error)

    def __str__(self) -> str:
        if self.is_error:
            return self.steps[-1]
        needs = f": it needs {', which needs '.join(self.steps[1:])}" if len(self.steps) > 1 else ""
        return (
            f"{self.steps[0]} can be had only by running its module{needs}. Give a value under `globals`, "
            "or say `import: true`"
        )


@dataclass
class _Latest:
    """Shows that one was raised, even if a bare `except` has caught it."""

    raised: Unknown | None = None


latest = _Latest()
