"""Writes YAML as a person would, with short maps and lists on one line."""

import json
import re
from collections.abc import Iterator
from typing import Any

_WIDTH = 140
_KEYWORDS = ("true", "false", "null", "none", "yes", "no", "on", "off", "inf", "nan")


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if (
        isinstance(value, str)
        and re.fullmatch(r"[A-Za-z_][\w./-]*", value, re.ASCII)
        and value.lower() not in _KEYWORDS
    ):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return {"Infinity": ".inf", "-Infinity": "-.inf", "NaN": ".nan"}.get(text, text)


def lines_of(value: Any, indent: str = "") -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else ((None, item) for item in value):
        start = f"{indent}-" if key is None else f"{indent}{_inline(key)}:"
        if not (item and isinstance(item, dict | list)) or len(start) + len(_inline(item)) < _WIDTH:
            yield f"{start} {_inline(item)}"
        elif key is None:
            first, *rest = lines_of(item, indent + "  ")
            yield from (f"{start} {first.lstrip()}", *rest)
        else:
            yield from (start, *lines_of(item, indent + "  "))
