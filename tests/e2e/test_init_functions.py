"""Inputs that a Python function makes."""

import pytest
from harness import constexpr, kernel, scalar, tensor

GATHER = """
    extern "C" void gather(const float* x, const int* table, float* y, int n) {
      for (int i = 0; i < n; ++i) y[i] = x[table[i * SPACING]];
    }
"""
FUNCTIONS = """
    import numpy as np
    from helpers import spread

    def order(keys):
        return np.argsort(keys)

    def table(order, SPACING, filler=0):
        return spread(order, SPACING, filler)

    def gather(x, keys, y):
        y[...] = x[np.argsort(keys)]

    def short(n): return np.zeros(n - 1)
    def halves(n): return np.full(n, 0.5)
    def raises(n): return 1 / 0
    def asks(absent): pass
    def needs_table(table): pass
    def needs_y(y): pass
"""


def computed(entry):
    return {"source": "functions.py", "entry": entry}


def gather(project, order="order", **keys):
    project.write("k.cpp", GATHER)
    project.write("functions.py", FUNCTIONS)
    project.write(
        "helpers.py", "import numpy\ndef spread(a, n, f): return numpy.c_[a, [[f] * (n - 1)] * len(a)].ravel()"
    )
    args = [tensor("x"), tensor("table", "i32", ["n * SPACING"], init=computed("table")), tensor("y", access="out")]
    args += [scalar("n"), constexpr("SPACING"), tensor("keys", **{"pass": False})]
    args += [tensor("order", "i64", init=computed(order), **{"pass": False})]
    return kernel("gather", "k.cpp", args, oracle="functions.py", params={"SPACING": 1}, **keys)


def test_a_computed_input_follows_its_sources_and_may_differ_between_variants_and_points(project):
    variants = {"dense": {}, "spaced": {"params": {"SPACING": 4, "filler": 7}}}
    project.describe(gather(project, variants=variants, tune={"space": {"SPACING": [2, 3]}}), timing={"rounds": 6})
    sweep = project.run()
    assert (sweep.complaints(), len(sweep.report["results"])) == ([], 4)
    assert sweep.heat()["inputs_sha256"] != sweep.heat()["fresh_inputs_sha256"]
    project.write("helpers.py", "import numpy as np\ndef spread(a, n, f): return np.repeat(a[::-1], n)")
    assert set(project.run("--against=out", out="edited").statuses().values()) == {"wrong_output"}


def test_a_computed_input_spares_no_variant_a_check(project):
    project.write("functions.py", "def copy(x): return x\ndef twice(x, y): y[...] = 2 * x")
    source = """
        #define KERNEL(name, value) extern "C" void name(float* x, float* y, int n) { \\
          for (int i = 0; i < n; ++i) y[i] = 2 * (value); }
        KERNEL(right, x[i])
        KERNEL(clamps, x[i] < 20 ? x[i] : 20)
    """
    args = [
        tensor("own", init=computed("copy")),
        tensor("y", access="out"),
        scalar("n"),
        tensor("x", **{"pass": False}),
    ]
    variants = {name: {"entry": name} for name in ("right", "clamps")}
    variants |= {f"{name}_of_copy": {"entry": name, "launch": {"args": args}} for name in ("right", "clamps")}
    spec = kernel(source=project.write("k.cpp", source), oracle="functions.py", variants=variants)
    statuses = project.sweep(spec, strict=True, timing={"rounds": 6}).statuses()
    assert list(statuses.values()) == ["ok", "wrong_output", "ok", "wrong_output"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("short", "it returns the shape [99], and the spec has [100]"),
        ("halves", "it returns 0.5, which i64 cannot hold"),
        ("raises", "functions.py:15: ZeroDivisionError"),
    ],
)
def test_a_function_that_fails_is_named(project, entry, words):
    [result] = project.sweep(gather(project, entry)).report["results"]
    assert (result["status"], f"the init of `order` fails: {words}" in result["reason"]) == ("launch_error", True)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("asks", "`asks` takes `absent`, which is neither a tensor nor a param"),
        ("needs_table", "computed from each other: table -> order -> table"),
        ("needs_y", "`y`, which is not an input"),
        ("ordre", "did you mean `order`"),
    ],
)
def test_planning_finds_what_a_function_cannot_get(project, entry, words):
    project.describe(gather(project, entry))
    process = project.ksweep("plan", "inventory.json")
    assert (process.returncode, words in process.stderr) == (2, True), process.stderr
