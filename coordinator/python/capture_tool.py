"""Sets recorder.py up, and writes an inventory from what it noted."""

import ast
import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from . import captured_configs, reader_tool, recorder
from .captured_args import Arguments, Inexpressible, Json
from .modules import Scope, find_module, is_at_the_worker, scope_at
from .names import callee_of
from .slicer import InputError

failure = reader_tool.failure

_GEOMETRY = ("num_warps", "num_stages")
_USUAL_OPTIONS = {("num_ctas", "1"), ("debug", "False")}


def prepare(request: Json) -> None:
    Path(request["records"]).mkdir()
    shutil.copy(recorder.__file__, Path(request["records"], "sitecustomize.py"))
    if request["stand_in"]:
        Path(request["records"], "stand-in").write_text(json.dumps(request["stand_in"]))
        Path(request["records"], __package__).symlink_to(Path(__file__).parent)


def _flow(value: Any) -> str:
    """YAML on one line. A string under `value` is always quoted, as it could otherwise be taken for another type."""
    if isinstance(value, dict):
        items = (f"{k}: {_quoted(v) if k == 'value' and isinstance(v, str) else _flow(v)}" for k, v in value.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float):  # as YAML 1.1 also reads it
        return re.sub(r"^(-?\d)e", r"\1.0e", str(value)).replace("inf", ".inf").replace("nan", ".nan")
    if isinstance(value, str):
        is_plain = re.fullmatch(r"(?i)(?!(true|false|null)$)[a-z_/][\w./@-]*", value, re.ASCII)
        return value if is_plain else _quoted(value)
    return json.dumps(value)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _is_as_written(scope: Scope, name: str, expression: str, folders: list[Path], depth: int = 0) -> bool:
    """Whether the source plainly states the value that the program had."""
    if expression.startswith(("tl.math", "tl.extra")):
        sources = [statement.canonical for statement in scope.block.bindings(name)]
        return len(sources) == 1 and sources[0].startswith(("from triton", "import triton"))
    writers = scope.block.writers(name)
    if len(writers) != 1 or writers[0].guards or depth > 16:
        return False
    for origin in writers[0].names.binds.get(name, []):
        other = None if is_at_the_worker(origin.module) else find_module(origin.module, scope, folders)
        return other is not None and _is_as_written(other, origin.path[-1], expression, folders, depth + 1)
    literals = []
    for node in (writers[0].value, ast.parse(expression, mode="eval").body):
        is_wrapped = isinstance(node, ast.Call) and callee_of(node) == "constexpr" and node.args
        literals.append(node and ast.unparse(node.args[0] if isinstance(node, ast.Call) and is_wrapped else node))
    return literals[0] == literals[1]


class _Kernel:
    """The launches that can share an entry of the spec."""

    def __init__(self, record: Json, out: Path) -> None:
        self._record, self._out, self._place = record, out.resolve(), record["kernel"]
        self._functions: set[str] = set()
        self.launches: list[Json] = []
        if not os.path.isfile(self._place["file"]):
            raise Inexpressible("its source is not in a file")

    def _path(self, path: str | Path) -> str:
        """Relative for what is below the current folder, so that it can move with the inventory."""
        path = Path(path).parent.resolve() / Path(path).name
        return os.path.relpath(path, self._out) if path.is_relative_to(Path.cwd()) else str(path)

    def function_name(self, place: Json) -> str:
        is_beside = place["file"] == self._place["file"]
        name: str = place["name"] if is_beside else f"{scope_at(Path(place['file'])).module}.{place['name']}"
        self._functions.add(name)
        return name

    def head(self) -> Json:
        """All keys but the name and the scenarios."""
        file, entry = Path(self._place["file"]), self._place["name"]
        folders = [Path(folder).resolve() for folder in self._record["path"] if os.path.isdir(folder)]
        supplied = {
            f"{scope_at(Path(where)).module}.{name}" if where else name: expression
            for where, name, expression in self._record["constants"]
            if not where or not _is_as_written(scope_at(Path(where)), name, expression, folders)
        }
        try:
            _, taken = reader_tool.take(scope_at(file), entry, sorted(self._functions), folders, supplied)
        except (reader_tool.NoFunction, InputError) as error:
            raise Inexpressible(str(error)) from error
        is_installed = {"site-packages", "dist-packages"} & set(file.parts)
        roots = {scope.root for scope in taken.parts} | {f for f in folders for s in taken.parts if f == s.root.parent}
        needed = [f for f in dict.fromkeys(folders) if f in roots and (is_installed or f != scope_at(file).root)]
        head = {"module": self._place["module"]} if is_installed else {"source": self._path(file)}
        head |= {"entry": entry, "python_path": [self._path(folder) for folder in needed]}
        head["globals"] = {name: value for name, value in supplied.items() if name not in taken.unused}
        head["flags"] = _flags(self._record)
        head["tune"] = _configs(self._record) and {"configs": _configs(self._record)}
        return {key: value for key, value in head.items() if value} | (
            {"deterministic": False} if self._record["has_atomics"] else {}
        )


def _configs(record: Json) -> list[Json]:
    return captured_configs.configs_of(record["configs"])


def _options(record: Json) -> Json:
    """Those that no config gives."""
    return {
        name: value
        for name, value in record["options"].items()
        if not any(name in config for config in _configs(record))
    }


def _flags(record: Json) -> list[str]:
    options = _options(record).items()
    return [
        f"{k}={v}" for k, v in sorted(options) if k not in _GEOMETRY and v != "None" and (k, v) not in _USUAL_OPTIONS
    ]


def _spec_entry(name: str, head: Json, launches: list[Json]) -> str:
    lines = [f"- kernel: {_flow(name)}"]
    lines += [
        f"  {key}: {_flow(value)}" for key, value in head.items() if (key, value) != ("entry", name) and key != "tune"
    ]
    if "tune" in head:
        lines += ["  tune:", "    configs:", *(f"      - {_flow(config)}" for config in head["tune"]["configs"])]
    lines.append("  scenarios:")
    for number, launch in enumerate(launches, 1):
        lines += [f"    S{number}:", "      launch:"]
        lines += [f"        {key}: {_flow(value)}" for key, value in launch.items() if key != "args"]
        lines += ["        args:" if launch["args"] else "        args: []"]
        lines += [f"          - {_flow(arg)}" for arg in launch["args"]]
    return "\n".join(lines) + "\n"


def _group(records: list[Json], out: Path, left_out: list[str], doubts: list[str]) -> list[tuple[str, _Kernel]]:
    kernels: dict[str, tuple[str, _Kernel]] = {}
    for record in records:
        name = record["kernel"]["name"].rpartition(".")[2]
        key = json.dumps(
            [record["kernel"]["file"], record["kernel"]["name"], record["constants"], _flags(record), _configs(record)]
        )
        try:
            _, kernel = kernels.get(key) or kernels.setdefault(key, (name, _Kernel(record, out)))
            if len(kernel.launches) == recorder.MOST_SCENARIOS:
                raise Inexpressible(f"it has more than {recorder.MOST_SCENARIOS} different launches")
            arguments = Arguments(record, out, kernel.function_name)
        except Inexpressible as error:
            left_out.append(f"a launch of `{name}` is left out: {error}")
            continue
        doubts += [f"{name}: {doubt}" for doubt in arguments.doubts]
        geometry = {k: int(v) for k, v in _options(record).items() if k in _GEOMETRY and v.isdigit()}
        launch = {"grid": record["grid"], **geometry, "args": arguments.stated}
        kernel.launches.append(
            captured_configs.for_all_configs(launch, record["configs"]) if _configs(record) else launch
        )
    return [(name, kernel) for name, kernel in kernels.values() if kernel.launches]


def write(request: Json) -> Json:
    folder, out = Path(request["records"]), Path(request["out"])
    noted = sorted((json.loads(path.read_text()) for path in folder.glob("*.json")), key=lambda r: r["time"])
    left_out, records = [r["problem"] for r in noted if "problem" in r], [r for r in noted if "problem" not in r]
    doubts: list[str] = []
    uses: Counter[str] = Counter()
    entries, pairs = [], 0
    for name, kernel in _group(records, out, left_out, doubts):
        try:
            head = kernel.head()
        except Inexpressible as error:
            left_out.append(f"`{name}` is left out: {error}")
            continue
        uses[name] += 1
        entries.append(_spec_entry(name if uses[name] == 1 else f"{name}@{uses[name]}", head, kernel.launches))
        pairs += len(kernel.launches)
    if entries:
        targets = sorted({record["target"] for record in records})
        inventory = {"model": request["model"], "specs": ["spec.yaml"], "targets": targets}
        inventory["until"] = "validate" if targets[0].startswith("interpreter") and len(targets) == 1 else "compile"
        out.mkdir(parents=True, exist_ok=True)
        advice = "# To have a kernel's values checked, give it an `oracle`, and its tensors their `access`.\n"
        (out / "spec.yaml").write_text(advice + "\n".join(entries), "utf-8")
        (out / "inventory.yaml").write_text("".join(f"{k}: {_flow(v)}\n" for k, v in inventory.items()), "utf-8")
    launches = (folder / "launches").stat().st_size if noted else 0
    notes = list(dict.fromkeys(left_out + doubts))
    return {"notes": notes, "pairs": pairs, "kernels": len(entries), "launches": launches, "is_whole": not left_out}
