from typing import Any


def product(a: Any, b: Any, c: Any) -> None:
    c[...] = a @ b
