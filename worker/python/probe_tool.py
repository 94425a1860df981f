"""Describes an installed package without importing it, which would take seconds."""

import importlib.util
import sys
from pathlib import Path

from . import triton_release, user_code
from .launch import Json

# What shapes the code that a package generates. All of torch would be gigabytes.
_PARTS = {"torch": ["version.py", "_inductor", "_dynamo"], "numpy": ["version.py"]}


def describe(request: Json) -> Json:
    package = request["package"]
    version = triton_release.installed_version(package)
    if package == "triton" and (refusal := triton_release.refusal()):
        return {"refusal": refusal}
    root = Path(importlib.util.find_spec(package).origin).parent  # type: ignore[union-attr, arg-type]
    parts = [root / part for part in _PARTS.get(package, ["."])]
    paths = sorted(path for part in parts for path in [part, *part.rglob("*")] if path.is_file())
    paths += [Path(linker)] if package == "triton" and (linker := triton_release.amd_linker()) else []
    return {
        "description": f"{package} {version or '(from source)'}",
        "is_known": package != "triton" or triton_release.is_known(),
        "files": [
            str(path) for path in paths if not {"__pycache__", "profiler", "cupti"} & set(path.parts[len(root.parts) :])
        ],
        "search_path": sys.path[1:],
    }


failure = user_code.failure
