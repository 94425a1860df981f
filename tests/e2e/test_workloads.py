"""The inventories under configs/, and the small examples beside this file."""

import json
import re

import jsonschema
import pytest
import yaml
from harness import ROOT, SHARED, kernel, load, validate

CONFIGS = ROOT / "configs"
EXAMPLES = ROOT / "tests/e2e/examples"


@pytest.mark.parametrize("path", [*CONFIGS.glob("*.yaml"), *EXAMPLES.glob("*/*.yaml")], ids=lambda path: path.name)
def test_inventories_and_their_specs_fit_the_schemas(path):
    document = yaml.safe_load(path.read_text())
    validate("spec" if isinstance(document, list) else "inventory", document)
    for name in [] if isinstance(document, list) else document["specs"]:
        validate("spec", yaml.safe_load((path.parent / name).read_text()))


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.name)
def test_no_shipped_inventory_is_planned_with_a_warning(project, path):
    planned = project.ksweep("plan", path)
    assert (planned.returncode, planned.stderr) == (0, "")


@pytest.mark.parametrize("keys", [{"orcale": "o.py"}, {"variants": {"a": {"oracle": "o.py"}}}, {"same_bits": 3}])
def test_the_schema_refuses_mistakes(keys):
    with pytest.raises(jsonschema.ValidationError):
        validate("spec", [kernel(**keys)])


@pytest.mark.parametrize(
    ("name", "scenarios", "results"),
    [
        ("cpu-native", "*", 52),
        ("cpu-toggle", "17x65", 24),
        pytest.param("cpu-toggle", "*", 220, marks=pytest.mark.full),
        ("triton", "*", 120),
    ],
)
def test_every_kernel_of_an_inventory_is_right(project, name, scenarios, results):
    until = "compile" if name == "triton" else "validate"
    sweep = project.run("--until", until, "--scenario", scenarios, inventory=CONFIGS / f"{name}.yaml")
    assert (sweep.complaints(), sweep.counts["results"]) == ([], results)


def test_the_demo_times_cpp_and_compiles_triton(project):
    sweep = project.run(CONFIGS / "demo-triton.yaml", inventory=CONFIGS / "demo.yaml")
    assert sweep.failures() == []
    assert {(result["language"], "timing" in result) for result in sweep.report["results"]} == {
        ("cpp", True),
        ("triton", False),
    }
    assert {path.suffix for path in (sweep.folder / "objects").iterdir()} == {".so", ".hsaco", ".cubin"}


@pytest.mark.skipif(not SHARED.exists(), reason="the reference reports are not there")
@pytest.mark.parametrize(
    ("name", "audit", "key"), [("cpu-inductor", "cpu-native", "summary"), ("cpu-toggle", "cpu-toggle", "summaries")]
)
def test_the_cases_are_those_of_the_reference_audits(project, name, audit, key):
    rows = load(SHARED / f"reference-reports/{audit}-audit.json")[key]
    cases = json.loads(project.ksweep("plan", CONFIGS / f"{name}.yaml", "--json").stdout)["cases"]
    ours = sorted((case["kernel"].partition("@")[0], [*map(int, case["scenario"].split("x"))]) for case in cases)
    # The reference lists an odd row of rope with the column that it gains.
    assert [(op, [r, c + c % 2]) if op == "rope" else (op, [r, c, *rest]) for op, (r, c, *rest) in ours] == sorted(
        (row["operation"], row["dimensions"]) for row in rows
    )


def test_the_softmax_example(project):
    sweep = project.run(inventory=EXAMPLES / "softmax/softmax.yaml")
    assert [sweep.counts[key] for key in ("failed", "pairs", "results", "compiles", "code_objects")] == [0, 3, 9, 3, 2]
    assert {(c["candidate"], c["verdict"]) for c in sweep.report["comparisons"]} == {
        ("again", "identical"),
        ("thrice", "slower"),
    }


def test_the_faults_example(project):
    assert project.run(inventory=EXAMPLES / "faults/faults.yaml").statuses() == load(EXAMPLES / "faults/expected.json")


def test_the_survey_example(project):
    sweep = project.run("--target", "gfx950", "--until", "compile", inventory=EXAMPLES / "survey/tiny.yaml")
    assert [sweep.counts[key] for key in ("failed", "pairs", "code_objects")] == [0, 4, 3]


def test_the_two_pass_example(project):
    sweep = project.run(inventory=EXAMPLES / "two-pass/inventory.yaml")
    assert sweep.statuses() == {"one_pass": "ok", "two_pass": "ok", "forgets_second": "wrong_output"}
    assert (list(sweep.verdicts()), sweep.by("variant")["two_pass"]["params"]) == (
        ["two_pass"],
        {"n": 2**20, "parts": 256},
    )


def test_the_example_in_the_manual(project):
    files = re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", (ROOT / "docs/inventory.md").read_text(), re.M | re.S)
    for name, text in files:
        project.write(name, text)
    sweep = project.run(inventory="scale.yaml")
    assert (sweep.failures(), sweep.counts["code_objects"], len(sweep.report["comparisons"])) == ([], 2, 2)
