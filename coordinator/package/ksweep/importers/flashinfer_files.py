"""Reads the definitions, workloads and solutions of FlashInfer-Bench and SOL-ExecBench."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from .inventory import BadInput, read_bytes

_REQUIRED = object()
_KINDS = {dict: "a map", list: "a list", str: "a text", int: "an integer", float: "a number", bool: "true or false"}


@dataclass
class Record:
    """A JSON value that knows its place in its file."""

    path: Path
    value: Any
    text: str
    first_line: int = 1
    start: int = 0  # in the text

    def refuse(self, cause: str) -> NoReturn:
        line = self.first_line + self.text.count("\n", 0, self.start)
        raise BadInput(f"{self.path}:{line}: {cause}")

    def at(self, key: str, *kinds: type, default: Any = _REQUIRED) -> "Record":
        if not isinstance(self.value, dict):
            self.refuse(f"expected a map with `{key}`")
        start = max(self.text.find(json.dumps(key, ensure_ascii=False), self.start), self.start)
        found = Record(self.path, self.value.get(key), self.text, self.first_line, start)
        if found.value is None and default is not _REQUIRED:
            found.value = default
        elif key not in self.value:
            self.refuse(f"`{key}` is missing")
        elif type(found.value) not in kinds:
            found.refuse(f"`{key}` must be {' or '.join(_KINDS[kind] for kind in kinds)}")
        return found

    def entries(self, key: str, *kinds: type) -> dict[str, "Record"]:
        parent = self.at(key, dict)
        return {name: parent.at(name, *kinds) for name in parent.value}

    def items(self) -> list["Record"]:
        return [Record(self.path, item, self.text, self.first_line, self.start) for item in self.value]


@dataclass
class Definition:
    record: Record
    folders: set[Path] = field(default_factory=set)  # of its copies
    workloads: dict[str, Record] = field(default_factory=dict)  # by their `uuid`
    solutions: dict[str, Record] = field(default_factory=dict)


def _records(path: Path) -> Iterator[Record]:
    content = read_bytes(path)
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise BadInput(f"{path}:1: the file is not text in UTF-8") from None
    for number, part in enumerate(text.split("\n") if path.suffix.lower() == ".jsonl" else [text], 1):
        try:
            yield from [Record(path, json.loads(part), part, number)] if part.strip() or part is text else []
        except (ValueError, RecursionError) as error:
            line = number + getattr(error, "lineno", 1) - 1
            raise BadInput(f"{path}:{line}: this is not JSON: {getattr(error, 'msg', 'it nests too deeply')}") from None


def _kind_of(record: Record) -> str:
    marks = {"reference": "definition", "outputs": "definition", "sources": "solution", "spec": "solution"}
    marks |= {"workload": "trace", "uuid": "workload"}
    return next((kind for key, kind in marks.items() if isinstance(record.value, dict) and key in record.value), "")


def _owner(record: Record, kind: str, definitions: dict[str, Definition]) -> Definition | None:
    """SOL-ExecBench's workloads do not name their definition, and lie in its folder."""
    if kind != "workload":
        return definitions.get(record.at("definition", str).value)
    beside = [known for known in definitions.values() if record.path.resolve().parent in known.folders]
    if len(candidates := beside or list(definitions.values())) != 1:
        record.refuse("this workload does not name its definition, so one definition must lie in its folder")
    return candidates[0]


def read_definitions(paths: list[Path]) -> tuple[dict[str, Definition], list[str]]:
    """Also returns why solutions were left out."""
    files = [file for path in paths for file in (sorted(path.rglob("*.*")) if path.is_dir() else [path])]
    files = [
        file
        for file in dict.fromkeys(files)
        if file in paths or (file.suffix.lower() in (".json", ".jsonl") and file.name[0] != ".")
    ]
    records = [(record, _kind_of(record)) for file in files for record in _records(file)]
    definitions: dict[str, Definition] = {}
    for record, kind in records:
        if not kind and (record.path in paths or record.path.suffix.lower() == ".jsonl"):
            record.refuse("this is no definition, workload or solution of FlashInfer-Bench or SOL-ExecBench")
        if kind == "definition":
            definition = definitions.setdefault(record.at("name", str).value, Definition(record))
            definition.folders.add(record.path.resolve().parent)
            known = definition.record
            if any(known.value.get(key) != record.value.get(key) for key in ("axes", "inputs", "outputs", "reference")):
                record.refuse(f"{known.path} has another definition of that name")
    skipped = []
    for record, kind in records:
        if kind in ("", "definition"):
            continue
        if (owner := _owner(record, kind, definitions)) is None:
            cause = f"{record.path}:{record.first_line}: no path has its definition `{record.value['definition']}`"
            skipped += [cause] if kind == "solution" else []
        elif kind != "solution":
            workload = record.at("workload", dict) if kind == "trace" else record
            owner.workloads.setdefault(workload.at("uuid", str).value, workload)
        elif (known := owner.solutions.setdefault(record.at("name", str).value, record)).value != record.value:
            record.refuse(f"{known.path} has another solution of that name")
    return definitions, skipped
