"""Reading inventories and specs: what they mean, and what is said of their mistakes."""

import json
import subprocess

import pytest
import yaml
from harness import KSWEEP, kernel

INVENTORY = """\
model: m
specs: [spec.yaml]
params: {n: 2 * rows}
scenarios:
  small: {rows: 4}
"""
SPEC = """\
- kernel: twice
  source: twice.cpp
  launch:
    args:
      - {name: x, dtype: fp32, shape: [n]}
      - {name: y, dtype: fp32, shape: [n], access: out}
      - {name: n, dtype: i32}
"""


def plan(project, *arguments, inventory="inventory.yaml"):
    process = project.ksweep("plan", inventory, "--json", *arguments)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def refusal(project, *arguments):
    process = project.ksweep("run", "inventory.yaml", *arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert not project.state.exists()
    return process.stderr


@pytest.fixture(autouse=True)
def clean_files(project):
    project.write("inventory.yaml", INVENTORY)
    project.write("spec.yaml", SPEC)


MISTAKES = [
    ("spec.yaml", "nope.yaml", "inventory.yaml:2", "nope.yaml"),
    ("params:", "parms:", "inventory.yaml:3", "did you mean `params`?"),
    ("model: m", "model: m\nmodel: k", "inventory.yaml:2", "duplicate key `model`"),
    ("model: m", "model: m\nschema_version: 2", "inventory.yaml:2", "newer ksweep"),
    ("model: m", "model: m\nexpected_pairs: 2", "inventory.yaml:2", "but there are 1"),
    ("model: m", "model: m\ntargets: [sm90]", "inventory.yaml:2", "unknown target `sm90`"),
    ("model: m", "model: m\ntargets: [sm_90]", "inventory.yaml:1", "no kernel"),
    ("model: m", "model: m\ntiming: {rounds: 0}", "inventory.yaml:2", "from 1 to 1000"),
    ("2 * rows", "2 * * rows", "inventory.yaml:3", "3: bad expression `2 * * rows`: unexpected `*"),
    ("2 * rows", "2 * rwos", "inventory.yaml:3", "did you mean `rows`?"),
    ("2 * rows", "rows // 0", "inventory.yaml:3", "division by zero"),
    ("2 * rows", "rows ** 40", "inventory.yaml:3", "overflows"),
    ("rows: 4", "rows: n", "inventory.yaml:", "cycle"),
    ("rows: 4", "rows: -4", "spec.yaml:5", "-8 is negative"),
    ("rows: 4", "rows: 0.3", "spec.yaml:5", "not a whole number"),
    ("rows: 4", "rows: 2 ** 31", "spec.yaml:7", "overflows i32"),
    ("rows: 4", "rows: 2 ** 60", "spec.yaml:5", "256 TiB"),
    ("rows: 4", "rows:4", "inventory.yaml:5", "space"),
    ("  small", "\tsmall", "inventory.yaml:5", "tab"),
    ("model: m", "model:\xa0m", "inventory.yaml:", "line 1 has a no-break space"),
    ("twice.cpp", "gone.cpp", "spec.yaml:2", "gone.cpp"),
    ("fp32, shape: [n]}", "fp23, shape: [n]}", "spec.yaml:5", "fp23"),
    ("access: out", "access: output", "spec.yaml:6", "in, out, inout, scratch"),
    ("access: out", "access: out, init: zeros", "spec.yaml:6", "takes no `init`"),
    ("access: out", "access: out, strides: [0]", "spec.yaml:6", "overlap"),
    ("name: y", "name: x", "spec.yaml:6", "duplicate argument `x`"),
    ("  launch:", "  scenarios: [smal]\n  launch:", "spec.yaml:3", "did you mean `small`?"),
    ("dtype: i32", "dtype: i32, value: null", "spec.yaml:7", "is null"),
    ("fp32, shape: [n]}", "i8, shape: [n], init: {expr: 20 * i}}", "spec.yaml:5", "140 overflows i8"),
    ("  launch:", "  oracle: twice.cpp\n  check: c.py\n  launch:", "spec.yaml:4", "give one of them"),
    ("  launch:", "  baseline: b\n  launch:", "spec.yaml:3", "`b` is not one of"),
    ("  launch:", "  variants: {a: {}, b: {params: {rows: 5}}}\n  launch:", "spec.yaml:3", "must agree"),
]


@pytest.mark.parametrize(("old", "new", "place", "cause"), MISTAKES)
def test_a_mistake_is_named_at_its_line_and_nothing_starts(project, old, new, place, cause):
    name, text = ("inventory.yaml", INVENTORY) if old in INVENTORY else ("spec.yaml", SPEC)
    project.write(name, text.replace(old, new).encode())
    first = refusal(project).splitlines()[0]
    assert first.startswith(place)
    assert cause in first


def test_all_mistakes_are_listed_at_once(project):
    project.write("inventory.yaml", INVENTORY + "timming: {}\n")
    project.write("spec.yaml", SPEC.replace("twice.cpp", "gone.cpp").replace("[n]}", "[-n]}").replace("i32", "i33"))
    places = [line.partition(": ")[0] for line in refusal(project).splitlines() if ".yaml:" in line]
    assert places == ["inventory.yaml:6", "spec.yaml:2", "spec.yaml:5", "spec.yaml:7"]


def test_all_mistakes_of_one_argument_are_listed_at_once(project):
    project.write("spec.yaml", SPEC.replace("fp32, shape: [n]}", "fp23, shape: [-1, qq, 1 // 0]}"))
    said = refusal(project)
    assert all(cause in said for cause in ("`fp23`", "-1 is negative", "`qq`", "division by zero"))


def test_input_past_a_limit_is_refused(project):
    aliases = "x-0: &a0 [0, 0]\n" + "".join(f"x-{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
    for text, cause in (("x-deep: " + "[" * 100_000 + "]" * 100_000, "deep"), (aliases + "origin: *a40\n", "values")):
        project.write("inventory.yaml", INVENTORY + text)
        assert cause in refusal(project)
    project.write("inventory.yaml", INVENTORY + "".join(f"  s{i}: {{rows: 1}}\n" for i in range(1000)))
    project.write("spec.yaml", "".join(SPEC.replace("twice\n", f"twice@{i}\n") for i in range(1000)))
    assert "1001000 pairs" in refusal(project)


@pytest.mark.parametrize(
    "arguments",
    [["--until", "link"], ["-j", "0"], ["--kernel", "other*"], ["--out", "twice.cpp/x"], ["--seed", "-1"]],
    ids=" ".join,
)
def test_bad_usage_names_its_cause(project, arguments):
    assert any(word in refusal(project, *arguments) for word in arguments)


SAVED_AS = {
    "bom_and_crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "lone_cr": lambda text: text.replace("\n", "\r").encode(),
    "utf16": lambda text: text.encode("utf-16"),
    "comments": lambda text: ("---\n# café\n" + text.replace("\n", "  # note\n\n") + "...\n").encode(),
    "no_last_newline": lambda text: text.rstrip().encode(),
    "json_with_tabs": lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_users_save_it_means_the_same(project, form):
    clean = plan(project)
    project.write("inventory.yaml", SAVED_AS[form](INVENTORY))
    project.write("spec.yaml", SAVED_AS[form](SPEC))
    assert plan(project) == clean


def test_anchors_and_merge_keys_mean_what_they_expand_to(project):
    clean = plan(project)
    text = SPEC.replace("- {name: x", "- &x {name: x").replace("dtype: fp32, shape: [n], access", "<<: *x, access")
    project.write("spec.yaml", text)
    assert plan(project) == clean


def test_later_levels_win_and_params_see_the_final_values(project):
    names = "abcde"
    args = [{"name": name, "kind": "constexpr"} for name in [*names, "total"]]

    def level(number):
        return dict.fromkeys(names[number:], number)

    project.describe(
        kernel(args=args, params=level(2), scenarios={"s": level(3)}, variants={"v": {"params": level(4)}}),
        params=level(0) | {"total": "a + b + c + d + e if target == 'cpu' else 0"},
        scenarios={"s": level(1)},
    )
    [case] = plan(project, inventory="inventory.json")["cases"]
    assert case["variants"][0]["args"] == {"a": 0, "b": 1, "c": 2, "d": 3, "e": 4, "total": 10}


def test_roles_filters_and_languages_select_the_cases(project):
    project.write("k.py", "")
    project.describe(
        kernel("a", role="main"),
        kernel("b", "k.py", role="main", scenarios=["D1"]),
        kernel("c", role="training"),
        scenarios={"P1": {}, "D1": {}},
        roles=["main"],
        targets=["cpu", "sm_90", "gfx950"],
        expected_pairs=3,
    )

    def selected(*arguments):
        cases = plan(project, *arguments, inventory="inventory.json")["cases"]
        return [f"{case['kernel']} {case['scenario']} {case['target']}" for case in cases]

    assert selected() == ["a P1 cpu", "a D1 cpu", "b D1 sm_90", "b D1 gfx950"]
    assert selected("--kernel", "a", "--scenario", "D*") == ["a D1 cpu"]
    assert selected("--target", "sm_80") == ["b D1 sm_80"]


def test_aortas_fpsan_block_is_carried_into_the_report(project):
    assert project.sweep(kernel(), fpsan={"on": [1]}, until="compile").report["models"][0]["fpsan"] == {"on": [1]}


@pytest.mark.parametrize(
    ("start", "piece", "count", "end", "cause"),
    [
        ("", "[", 10**7, "", "nested more than 64 deep"),
        ("[", "0,", 3 * 10**7, "]", "more than 5000000 values"),
        ("model: m\nconsan: [", "0,", 4_990_000, "]", "an inventory needs `specs`"),
    ],
    ids=["nested", "over", "under"],
)
def test_a_huge_file_is_read_or_refused_within_two_gigabytes(project, start, piece, count, end, cause):
    project.write("huge.yaml", (start + piece * count + end).encode())
    command = ["prlimit", f"--as={2 * 10**9}", KSWEEP, "plan", "huge.yaml"]
    process = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert process.returncode == 2
    assert cause in process.stderr


def test_set_replaces_a_param_of_the_inventory(project):
    project.describe(kernel(), params={"rows": 2, "n": "rows * 10"})

    def planned(*settings):
        return project.ksweep("plan", "inventory.json", "--json", *(f"--set={setting}" for setting in settings))

    for settings, n in ((["rows=7"], 70), (["n = max(rows, 3)", "rows=1"], 3)):
        assert json.loads(planned(*settings).stdout)["cases"][0]["variants"][0]["args"]["n"] == n
    for setting, words in (("row=7", "did you mean `rows`"), ("rows", "NAME=VALUE"), ("rows=1+", "--set rows=1+")):
        assert (planned(setting).returncode, words in planned(setting).stderr) == (2, True)
