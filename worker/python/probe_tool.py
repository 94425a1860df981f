"""Describes an installed package without importing it, which would take seconds."""

import importlib.metadata
import importlib.util
import sys
from pathlib import Path

from . import user_code
from .launch import Json

# What shapes the code that a package generates. All of torch would be gigabytes.
_PARTS = {"torch": ["version.py", "_inductor", "_dynamo"], "numpy": ["version.py"]}


def describe(request: Json) -> Json:
    package = request["package"]
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(package)
    root = Path(spec.origin).parent
    parts = [root / part for part in _PARTS.get(package, ["."])]
    paths = sorted(path for part in parts for path in [part, *part.rglob("*")] if path.is_file())
    installed = importlib.metadata.distributions(path=[str(root.parent)])
    version = next((found.version for found in installed if package in found.name.lower().split("-")), "(from source)")
    return {
        "description": f"{package} {version}",
        "files": [
            str(path) for path in paths if not {"__pycache__", "profiler", "cupti"} & set(path.parts[len(root.parts) :])
        ],
        "search_path": sys.path[1:],
    }


failure = user_code.failure
