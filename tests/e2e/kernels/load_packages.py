"""Puts every @triton.jit function of the packages that it is given through the source reader. Prints JSON.

A function loads if a worker can build it from what the reader took, for sm_90 and for gfx950, and every global name
in it and in its helpers then has a value. No launch is compiled, as only a spec could give one.
"""

import ast
import builtins
import importlib.util
import json
import sys
import types
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.dont_write_bytecode = True
sys.modules["ksweep_tools"] = types.ModuleType("ksweep_tools")
sys.modules["ksweep_tools"].__path__ = [str(ROOT / part / "python") for part in ("common", "coordinator", "worker")]

import triton  # noqa: E402
from ksweep_tools import names, reader_tool, slices, stand_ins, unknown  # noqa: E402


def kernels_in(node, above=()):
    for child in ast.iter_child_nodes(node):
        is_definition = isinstance(child, ast.FunctionDef | ast.ClassDef)
        if is_definition and any(ast.unparse(d).partition("(")[0] == "triton.jit" for d in child.decorator_list):
            yield ".".join([*above, child.name])
        if isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from kernels_in(child, (*above, child.name) if is_definition else above)


def resolve_all(kernel):
    functions = [kernel]
    for function in functions:
        tree = function.parse().body[0]
        tree.args.defaults = []
        scope = function.fn.__globals__
        for name, *attributes in names.names_in(tree).uses:
            if cause := slices.why_missing(scope, name):
                raise cause
            value = scope[name] if name in scope else getattr(builtins, name)
            while attributes and isinstance(value, types.ModuleType):
                value = getattr(value, attributes.pop(0))
            if isinstance(value, triton.JITFunction) and "_ksweep_language" in value.fn.__globals__:
                functions += [] if any(value is known for known in functions) else [value]


def load(file, entry):
    """Whether the launch must give values that the source leaves to a GPU."""
    request = {"file": str(file), "module": "", "entry": entry, "functions": [], "globals": {}, "python_path": []}
    layout, needs_values = json.loads(reader_tool.read(request)["layout"]), False
    for target in ("sm_90", "gfx950"):
        triton.runtime.driver.set_active(stand_ins.Driver(target, is_read=True))
        program = slices.Program(layout, "/kernel", target)
        kernel = program.function("")
        while not isinstance(kernel, triton.JITFunction):
            if not hasattr(kernel, "fn"):
                raise TypeError("with this Triton, its module gives the name to something else")
            needs_values |= isinstance(kernel, slices.Undecided)
            kernel = kernel.fn
        resolve_all(kernel)
        needs_values |= bool(program.unknown_defaults)
        program.close()
    return needs_values


def survey(package):
    folder = Path(importlib.util.find_spec(package).origin).parent
    found = {"kernels": 0, "loaded": 0, "need_values": 0, "failures": {}}
    for file in sorted(folder.rglob("*.py")):
        text = file.read_text()
        for entry in dict.fromkeys(kernels_in(ast.parse(text))) if "triton.jit" in text else ():
            found["kernels"] += 1
            try:
                found["need_values"] += load(file, entry)
                found["loaded"] += 1
            except (Exception, unknown.Unknown) as error:
                found["failures"][f"{file.relative_to(folder)}: {entry}"] = str(error)
    return found


if __name__ == "__main__":
    print(json.dumps({package: survey(package) for package in sys.argv[1:]}, indent=1))
