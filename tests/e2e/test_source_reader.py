"""Kernels are taken from their packages' source, and nothing of the packages runs but what they need."""

import pytest
from harness import kernel, scalar, tensor

ARGS = [tensor("x"), tensor("y", access="out"), scalar("n")]
HEAD = "import triton\nimport triton.language as tl\n"
PACKAGE = {
    "big/__init__.py": "raise SystemExit('the package was imported')\n",
    "big/compat.py": "import torch\nimport triton\nimport triton.language as tl\nGPU = torch.cuda.get_device_name()\n",
    "big/math/__init__.py": "from .impl import *\nfrom . import impl as inner\n",
    "big/math/impl.py": """
from ..compat import tl, triton
FACTOR = tl.constexpr(2)

@triton.jit
def scaled(x):
    return FACTOR * x

@triton.jit
def shifted(x):
    return x + 1
""",
    "big/ops.py": """
import missing_dependency
from big.compat import GPU, tl, triton
from big.math import scaled
from . import math as m
BLOCK = tl.constexpr(128)
print(missing_dependency.start(GPU))

@triton.jit
def first(x, y, n):
    at = tl.arange(0, BLOCK)
    tl.store(y + at, scaled(tl.load(x + at, at < n)), at < n)

@triton.jit
def second(x, y, n):
    at = tl.arange(0, BLOCK)
    tl.store(y + at, m.inner.shifted(tl.load(x + at, at < n)), at < n)
""",
}


def in_module(name, module="big.ops", **keys):
    return {"kernel": name, "module": module, "python_path": ["."], "launch": {"args": ARGS}} | keys


def describe_package(project):
    for name, text in PACKAGE.items():
        project.write(name, text)
    project.describe(in_module("first"), in_module("second"), targets=["gfx950"], until="compile")


def objects(sweep):
    assert sweep.failures() == []
    return {name: result["code_object_sha256"] for name, result in sweep.by("kernel").items()}


def test_an_edit_compiles_exactly_the_kernels_that_it_changes(project):
    describe_package(project)
    before = objects(project.run())
    head, first, second = PACKAGE["big/ops.py"].split("@triton.jit")
    commented = first.replace("    at =", '    """Scales."""\n\n    # All at once.\n    at   =')
    project.write("big/ops.py", "@triton.jit".join([f"# A licence.\n{head}UNUSED = 1\n", second, commented]))
    moved = project.run()
    assert (moved.counts["compiles"], objects(moved)) == (0, before)

    for file, old, new, changed in [
        ("big/math/impl.py", "constexpr(2)", "constexpr(3)", {"first"}),
        ("big/math/impl.py", "x + 1", "x - 1", {"second"}),
        ("big/ops.py", "scaled(tl", "-scaled(tl", {"first"}),
        ("big/ops.py", "(128)", "(256)", {"first", "second"}),
    ]:
        project.write(file, (project.folder / file).read_text().replace(old, new))
        sweep = project.run()
        assert sweep.counts["compiles"] == len(changed)
        assert {name for name, digest in objects(sweep).items() if digest != before[name]} == changed
        before = objects(sweep)


def test_an_order_that_matters_is_part_of_the_key(project):
    project.describe(kernel("k", "k.py", [tensor("y", access="out")]), targets=["gfx950"], until="compile")
    found = []
    for first, second in ("AB", "BA"):
        body = f"ids = iter([1, 2])\n{first} = next(ids)\n{second} = next(ids)\nVALUE = tl.constexpr(10 * A + B)\n"
        project.write("k.py", HEAD + body + STORE)
        found.append(objects(project.run()))
    assert found[0] != found[1]


def test_a_file_is_read_as_its_module_is_however_it_was_saved(project):
    describe_package(project)
    expected = objects(project.run())
    project.write("big/ops.py", ("\ufeff# é\n" + PACKAGE["big/ops.py"]).replace("\n", "\r\n").encode())
    project.write("big/math/impl.py", ("# coding: latin-1\n# é" + PACKAGE["big/math/impl.py"]).encode("latin-1"))
    kernels = [kernel(name, "big/ops.py", ARGS) for name in expected]
    sweep = project.sweep(*kernels, targets=["gfx950"], until="compile")
    assert (sweep.counts["compiles"], objects(sweep)) == (0, expected)


def test_a_worker_needs_only_what_the_client_ships(project, fleet):
    describe_package(project)
    fleet.serve()
    fleet.ksweep("submit", "inventory.json")
    (project.folder / "big").rename(project.folder / "gone")
    fleet.join("a")
    assert fleet.report().statuses("kernel") == {"first": "ok", "second": "ok"}


def test_an_error_in_a_helper_has_its_file_and_its_line_of_today(project):
    describe_package(project)
    broken = PACKAGE["big/math/impl.py"].replace("x + 1", "x + tl.arange(0, 3)")
    for comments, line in ((0, 10), (5, 15)):
        project.write("big/math/impl.py", "#\n" * comments + broken.lstrip())
        sweep = project.run()
        assert sweep.statuses("kernel") == {"first": "ok", "second": "compile_error"}
        assert sweep.by("kernel")["second"]["reason"].startswith(f"big/math/impl.py:{line}: ")


STORE = "@triton.jit\ndef k(y):\n    tl.store(y, VALUE)\n"
# Each sets VALUE to 7 in a way of its own.
WAYS = {
    "rebound": "VALUE = tl.constexpr(1)\nVALUE = tl.constexpr(VALUE.value + 6)\n",
    "branch": "if hasattr(tl, 'load'):\n    VALUE = tl.constexpr(7)\nelse:\n    VALUE = tl.constexpr(1)\n",
    "fallback": "try:\n    from triton.nothing import VALUE\nexcept ImportError:\n    VALUE = tl.constexpr(7)\n",
    "filled": "T = []\nfor i in range(7):\n    T.append(i)\nVALUE = tl.constexpr(len(T))\n",
    "set_by_call": "VALUE = None\ndef setup():\n    global VALUE\n    VALUE = tl.constexpr(7)\nsetup()\n",
    "patched": "import other\nother.N = 7\nVALUE = tl.constexpr(other.get())\n",
    "aliased": "T = {'n': 1}\nt = T\nt['n'] = 7\nVALUE = tl.constexpr(T['n'])\n",
    "looped": "T = [{'n': 1}]\nfor t in T:\n    t['n'] = 7\nVALUE = tl.constexpr(T[0]['n'])\n",
    "returned": "T = [1]\ndef get():\n    return T\nget()[0] = 7\nVALUE = tl.constexpr(T[0])\n",
    "passed": "T = [1]\ndef tune(t):\n    t[0] = 7\nok = tune(T)\nVALUE = tl.constexpr(T[0])\n",
    "by_method": "class C:\n n = 1\n @classmethod\n def up(c): c.n = 7\nc = C.up()\nVALUE = tl.constexpr(C.n)\n",
    "synonyms": "class C:\n a = 7\nC.b = C.a\nC.c = C.b\nC.d = C.c\nC.e = C.d\nVALUE = tl.constexpr(C.e)\n",
    "by_name": "import other\nfor n in 'N':\n    setattr(other, n, 7)\nVALUE = tl.constexpr(other.get())\n",
    "registered": "from other import T, add\n@add\ndef f():\n    return 7\nVALUE = tl.constexpr(T[-1]())\n",
    "environment": "import os\nfrom os import getenv\nos.environ.setdefault('N', '7')\n"
    "VALUE = tl.constexpr(int(getenv('N', 1)))\n",
    "finfo": "import torch\nVALUE = tl.constexpr(int(torch.finfo(torch.float8_e4m3fn).max) // 64)\n",
    "enum": "import enum\nclass E(enum.IntEnum):\n    A = 7\nVALUE = tl.constexpr(E.A.value)\n",
    "script": "VALUE = tl.constexpr(7)\nif __name__ == '__main__':\n    VALUE = tl.constexpr(1)\n",
}
NESTED = "def make(VALUE):\n    @triton.jit\n    def k(y):\n        tl.store(y, VALUE)\n    return k\n"
FROM_THE_HOST = {
    "gpu": "import torch\nVALUE = tl.constexpr(torch.cuda.get_device_properties(0).major)\n",
    "caught": "import torch\ntry:\n    VALUE = tl.constexpr(torch.cuda.device_count())\nexcept:\n    VALUE = 0\n",
    "path": "import sys\nsys.path.append('lib')\ntry:\n from t import N\nexcept:\n N = 0\nVALUE = tl.constexpr(N)\n",
    "file": "VALUE = tl.constexpr(int(open('/etc/value').read()))\n",
}


def storing(name, text, project, **keys):
    project.write(f"{name}_kernel.py", HEAD + text)
    project.write("oracle.py", "def k(y):\n    y[...] = 7\n")
    launch = {"grid": [1], "args": [tensor("y", "i32", [1], access="out")]}
    return {"kernel": name, "source": f"{name}_kernel.py", "entry": "k", "oracle": "oracle.py", "launch": launch} | keys


def test_a_constant_has_the_value_that_an_import_would_give_it(project):
    project.write("other.py", "N = 1\ndef get():\n    return N\nT = [get]\ndef add(f):\n    T.append(f)\n")
    kernels = [storing(name, text + STORE, project) for name, text in WAYS.items()]
    assert project.sweep(*kernels, targets=["interpreter"], until="validate").failures() == []


@pytest.mark.parametrize(("target", "until"), [("interpreter", "validate"), ("sm_90", "compile")])
def test_a_value_that_only_the_host_has_is_named_and_can_be_supplied(project, target, until):
    texts = {name: text + STORE for name, text in FROM_THE_HOST.items()} | {"nested": NESTED}
    kernels = [storing(name, text, project) for name, text in texts.items()]
    supplied = [k | {"kernel": k["kernel"] + "@given", "globals": {"VALUE": 7}} for k in kernels]
    results = project.sweep(*kernels, *supplied, targets=[target], until=until).by("kernel")
    for name in texts:
        assert results[f"{name}@given"]["status"] == "ok"
        reason = results[name]["reason"]
        assert reason.startswith(f"{name}_kernel.py:")
        assert all(words in reason for words in ("`VALUE`", "`globals`", "`import: true`"))


def test_a_real_import_runs_the_module(project):
    project.write("value.txt", "7")
    text = f"VALUE = tl.constexpr(int(open({str(project.folder / 'value.txt')!r}).read()))\n" + STORE
    by_file = storing("file", text, project, **{"import": True})
    project.write("site/installed/__init__.py", HEAD + text)
    project.environment["PYTHONPATH"] = str(project.folder / "site")
    by_module = {key: value for key, value in by_file.items() if key != "source"}
    project.describe(by_file, by_module | {"kernel": "module", "module": "installed"}, targets=["interpreter"])
    assert project.run("--until", "validate").failures() == []
    project.write("site/installed/__init__.py", HEAD + "VALUE = tl.constexpr(8)\n" + STORE)
    assert project.run("--until", "validate").statuses("kernel") == {"file": "ok", "module": "wrong_output"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"module": "big.opps"}, "`big` has no module `opps`; did you mean `ops`?"),
        ({"module": "big.kernels"}, "`big` has no module `kernels`; `first` is defined in `big.ops`"),
        ({"module": "big.kernels", "entry": "gone"}, "no module of `big` defines `gone`"),
        ({"module": "absent.ops"}, "has no module `absent`; install its package"),
        ({"globals": {"BLOKC": 1}}, "nothing that `first` needs is named `BLOKC`"),
        ({"globals": {"BLOCK": "1 +"}}, "is not a Python expression"),
        ({"source": "big/ops.py"}, "`source`"),
    ],
)
def test_a_mistake_in_naming_a_kernel_is_bad_input(project, keys, message):
    describe_package(project)
    project.describe(in_module("first") | keys, targets=["gfx950"])
    refusal = project.ksweep("plan", "inventory.json")
    assert refusal.returncode == 2
    assert refusal.stderr.startswith("spec.json:")
    assert message in refusal.stderr


def test_a_missing_function_or_a_syntax_error_fails_only_its_kernel(project):
    describe_package(project)
    project.write("big/torn.py", "import triton\ndef (\n")
    kernels = [in_module("first"), in_module("frist"), in_module("k", "big.torn")]
    results = project.sweep(*kernels, targets=["gfx950"], until="compile").by("kernel")
    assert results["first"]["ok"]
    assert "did you mean `first`?" in results["frist"]["reason"]
    assert results["k"]["reason"].startswith("big/torn.py:2: ")
