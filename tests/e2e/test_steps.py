"""Variants of several launches, fills and copies."""

import json

import pytest
from harness import HAS_CUDA, ROOT, Sweep, constexpr, load, scalar, tensor, validate

SPLIT_K = ROOT / "configs/split-k.yaml"
# Each source has `scale`, which multiplies n elements by FACTOR, and `traps`.
SOURCES = {
    "cpu": (
        "k.cpp",
        """
        extern "C" void scale(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = FACTOR * x[i]; }
        extern "C" void traps(const float* x, float* y, int n) { __builtin_trap(); }
        """,
    ),
    "opencl": (
        "k.cl",
        """
        kernel void scale(global const float* x, global float* y, int n) {
          if (get_global_id(0) < n) y[get_global_id(0)] = FACTOR * x[get_global_id(0)];
        }
        """,
    ),
    "interpreter": (
        "k.py",
        """
        import triton
        import triton.language as tl

        @triton.jit
        def scale(x, y, n, FACTOR: tl.constexpr):
            i = tl.program_id(0) * 64 + tl.arange(0, 64)
            tl.store(y + i, FACTOR * tl.load(x + i, i < n, 0.0), i < n)
        """,
    ),
}
TRANSFER_ORACLE = """
    def moves(x, y, small, half, wide):
        y[...] = 0.5
        y[:, 1:5] = x.T
        small[...], half[...], wide[...] = -3, 1.5, 2**40 + 7
"""
TRANSFERS = {
    "kernel": "moves",
    "oracle": "moves.py",
    "launch": {
        "args": [
            tensor("x", shape=[4, 3]),
            tensor("y", shape=[3, 6], access="out"),
            *(
                tensor(name, dtype, [5], access="out")
                for name, dtype in (("small", "i8"), ("half", "bf16"), ("wide", "i64"))
            ),
        ]
    },
    "steps": [
        {"fill": "y", "value": 0.5},
        {
            "copy": {"view": "x", "shape": [3, 4], "strides": [1, 3]},
            "to": {"view": "y", "offset": 1, "shape": [3, 4], "strides": [6, 1]},
        },
        {"fill": "small", "value": -3},
        {"fill": "half", "value": 1.5},
        {"fill": "wide", "value": "2 ** 40 + 7"},
    ],
}


def scale(source, destination, factor=2, n="n", **keys):
    """One step. A tensor that is given by its name is passed as the kernel's parameter for it."""
    args = [
        {"name": name, "view": arg} if isinstance(arg, str) else {"name": name} | arg
        for name, arg in (("x", source), ("y", destination))
    ]
    return {"args": [*args, scalar("n", expr=n), constexpr("FACTOR", expr=factor)], **keys}


def twice(project, target, **variants):
    name, text = SOURCES[target]
    project.write(name, text)
    project.write("oracle.py", "def scale(x, y):\n    y[...] = 2 * x\n")
    args = [tensor("x"), tensor("y", access="out"), tensor("t", access="scratch", **{"pass": False})]
    return {
        "kernel": "twice",
        "source": name,
        "entry": "scale",
        "oracle": "oracle.py",
        "launch": {"args": args, "grid": ["cdiv(n, 64) + 1"], "block": [64]},
        "variants": {name: {"steps": steps} for name, steps in variants.items()},
    }


@pytest.mark.parametrize("target", SOURCES)
def test_steps_run_in_order_and_a_fault_names_its_step(project, target):
    def half(name, offset):
        return {"view": name, "offset": offset, "shape": ["n // 2"]}

    spec = twice(
        project,
        target,
        one=[scale("x", "y")],
        through_scratch=[scale("x", "t", 4), scale("t", "y", 0.5)],
        in_halves=[scale(half("x", start), half("y", start), n="n // 2") for start in (0, "n // 2")],
        copied=[{"fill": "y", "value": 0}, scale("x", "t"), {"copy": "t", "to": "y"}],
        reordered=[scale("t", "y", 0.5), scale("x", "t", 4)],
        copies_wrong=[scale("x", "t", 3), {"copy": "t", "to": "y"}],
        forgets_output=[scale("x", "t"), scale("t", "t")],
        overruns=[{"fill": "t", "value": 0}, scale("x", "t", n="n + 1"), {"copy": "t", "to": "y"}],
        changes_input=[scale("x", "y"), scale("y", "x"), {"fill": "t", "value": 0}],
        misnamed=[scale("x", "t"), scale("t", "y", entry="scael")] if target != "interpreter" else [scale("x", "y")],
    )
    project.write("moves.py", TRANSFER_ORACLE)
    sweep = project.sweep(spec, TRANSFERS, targets=[target], until="validate")
    reasons = {name: f"{r['status']}: {r['reason']}" for name, r in sweep.by("variant").items() if not r["ok"]}
    assert reasons.pop("overruns").startswith("out_of_bounds: step 2 (`scale`): ")
    assert reasons.pop("changes_input").startswith("input_modified: step 2 (`scale`): ")
    assert reasons.pop("reordered").endswith("; `y` is last passed to step 1 (`scale`)")
    assert reasons.pop("copies_wrong").endswith("; `y` is copied from `t`, which is last passed to step 1 (`scale`)")
    assert reasons.pop("forgets_output").endswith("; `y` is passed to no step")
    if target != "interpreter":
        assert reasons.pop("misnamed").startswith("compile_error: step 2 (`scael`): ")
    assert (reasons, sweep.warning_kinds()) == ({}, {})
    copied = sweep.by("variant")["copied"]
    assert [step["kind"] for step in copied["steps"]] == ["fill", "launch", "copy"]
    assert copied["steps"][0] == {"kind": "fill"} and copied["params"] == {"n": 100}
    assert copied["code_object_sha256"] == copied["steps"][1]["code_object_sha256"] is not None


def test_each_launch_is_compiled_and_scanned_once_and_equal_sequences_are_identical(project):
    two = [scale("x", "t", 4), scale("t", "y", 0.5)]
    crashes = [two[0], scale("t", "y", 0.5, entry="traps")]
    spec = twice(
        project, "cpu", two=two, again=two, swapped=[scale("x", "t", 0.5), scale("t", "y", 4)], crashes=crashes
    )
    scans = [{"name": "size", "command": ["sh", "-c", f"echo >> {project.folder}/scanned", "{object}"]}]
    sweep = project.sweep(spec, scans=scans, timing={"rounds": 4})
    assert (sweep.counts["compiles"], sweep.counts["code_objects"]) == (2, 2)
    assert (project.folder / "scanned").read_text() == "\n\n"
    assert sweep.verdicts()["again"] == "identical" != sweep.verdicts()["swapped"]
    assert sweep.by("variant")["crashes"]["reason"].startswith("step 2 (`traps`): it was killed by SIG")


def test_a_variant_of_several_steps_is_tuned_gated_merged_and_compared_as_a_whole(project):
    def describe(last):
        steps = [scale("x", "t", "F"), scale("t", "y", last)]
        spec = twice(project, "cpu", only=steps) | {"params": {"F": 1}, "tune": {"space": {"F": [1, 2, 4]}}}
        project.describe(spec, timing={"rounds": 6})

    describe("2 / F")
    first = project.run(out="first")
    assert (first.failures(), len(first.report["tuning"][0]["points"])) == ([], 3)
    same = project.run("--against", "first", out="same")
    assert {result["against"]["change"] for result in same.report["results"]} == {"identical"}

    describe("3 / F")
    broken = project.run("--against", "first", out="broken")
    assert broken.by("variant")["only"]["against"].items() >= {"change": "changed", "new_failure": True}.items()
    assert broken.by("variant")["only"]["code_object_sha256"] == first.by("variant")["only"]["code_object_sha256"]
    changed = json.loads(project.ksweep("diff", "first", "broken", "--json").stdout)["objects"]
    assert {row["step"] for row in changed if row["variant"] == "only"} == {2}

    merging = project.ksweep("merge", "first", "same", "--out", "merged")
    merged = Sweep(merging, project.folder / "merged", load(project.folder / "merged/report.json"))
    validate("report", merged.report)
    assert merged.by("variant")["only"]["steps"] == first.by("variant")["only"]["steps"]
    assert project.ksweep("audit", "merged").returncode == 0
    project.ksweep("merge", "first", "broken", "--out", "both")
    edited = next(row for row in load(project.folder / "both/report.json")["disagreements"] if row["kind"] == "object")
    assert len({claim["code_object_sha256"] for claim in edited["claims"]}) == 2


def test_the_shipped_split_k_products_are_right_and_compared(project):
    sweep = project.run("--scenario", "17x*", "--target", "opencl", "--target", "interpreter", inventory=SPLIT_K)
    assert sweep.complaints() == []
    assert [len(result["steps"]) for result in sweep.report["results"]] == [1, 2, 1, 2, 2]
    assert list(sweep.verdicts()) == ["opencl_split_k"]
    targets = ["--target=gfx942", *["--target=sm_90"] * HAS_CUDA]
    compiled = project.run("--scenario", "17x*", "--until", "compile", *targets, inventory=SPLIT_K)
    assert (compiled.complaints(), compiled.counts["results"]) == ([], 5 * len(targets))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("[]", "expected a list of 1 to 1024"),
        ("[{args: [x, yy]}]", "`yy` is not declared in `launch.args` or by an earlier step"),
        ("[{args: [x, {name: t, dtype: fp32, shape: [4], init: zeros}]}]", "takes no `init`"),
        ("[{args: [x, {name: t, view: y, offset: 1, shape: [4]}]}]", "the view needs 5 elements of `y`, which has 4"),
        ("[{fill: x, value: 0}]", "would change the input `x`"),
        ("[{fill: y}]", "a fill needs `value`"),
        ("[{copy: x, to: {name: t, dtype: fp16, shape: [4]}}]", "a copy does not convert"),
        ("[{copy: x, to: {name: t, dtype: fp32, shape: [5]}}]", "the copy takes [4] of `x`, and writes [5] of `t`"),
        ("[{}, {language: opencl}]", "are in languages that have no target in common"),
        ("[{args: [x, y, n]}]", "to pass that param, write `{name: n}` with a `dtype`"),
        ("[{params: {n: 1}}]\n  tune: {space: {n: [1, 2]}}", "`n` is tuned, so a step cannot set it"),
        ("[{copy: y, to: y}]", "overlap"),
    ],
)
def test_a_mistake_in_steps_is_named_with_its_line(project, steps, message):
    args = "[{name: x, dtype: fp32, shape: [4]}, {name: y, dtype: fp32, shape: [4], access: out}]"
    project.write("spec.yaml", f"- kernel: twice\n  source: twice.cpp\n  launch: {{args: {args}}}\n  steps: {steps}\n")
    project.write("inventory.yaml", "{model: m, specs: [spec.yaml], params: {n: 4}}")
    planned = project.ksweep("plan", "inventory.yaml")
    assert planned.returncode == 2 and planned.stderr.startswith(
        "spec.yaml:1: " if "common" in message else "spec.yaml:4: "
    )
    assert message in planned.stderr


def test_a_variant_without_a_launch_runs_only_where_the_others_do(project):
    project.describe(twice(project, "cpu", launches=[scale("x", "y")], fills=[{"fill": "y", "value": 0}]))
    planned = json.loads(project.ksweep("plan", "inventory.json", "--json", "--target=cpu", "--target=opencl").stdout)
    assert [(case["target"], len(case["variants"])) for case in planned["cases"]] == [("cpu", 2)]


def test_an_added_step_changes_no_other_steps_object(project):
    two = [scale("x", "t", 4), scale("t", "y", 0.5)]
    for out, steps in (("two", two), ("filled", [{"fill": "t", "value": 0}, *two]), ("more", [scale("x", "t"), *two])):
        project.describe(twice(project, "cpu", only=steps), until="compile")
        project.run(out=out)
    assert json.loads(project.ksweep("diff", "two", "filled", "--json").stdout)["objects"] == []
    [added] = json.loads(project.ksweep("diff", "two", "more", "--json").stdout)["objects"]
    assert added["step"] == 1 and added["old"] is None
