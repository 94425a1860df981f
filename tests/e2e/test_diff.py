import json

import pytest
from harness import SHARED, load
from test_gate import gate, steps


def diff(project, old, new):
    process = project.ksweep("diff", old, new, "--json")
    text = project.ksweep("diff", old, new)
    found = json.loads(process.stdout)
    assert process.returncode == text.returncode == bool(found["counts"]["new_failures"])
    return found, text.stdout


def kernels(rows):
    return [row["kernel"] for row in rows]


@pytest.fixture(scope="module")
def two(module_project):
    before = [steps(name) for name in ("kept", "edited", "broken", "removed")] + [steps("mended", "FACTOR=3")]
    after = [steps("kept"), steps("edited", "STEPS=16"), steps("broken", "FACTOR=("), steps("mended"), steps("added")]
    gate(module_project, *before, old=None, out="old")
    gate(module_project, *after, old=None, out="new")
    return module_project


def edited(project, name, change):
    report = load(project.folder / name / "report.json")
    change(report)
    return project.write("edited.json", json.dumps(report))


@pytest.mark.parametrize("old", ["old", "old/report.json", "old/m.cpu.json"])
@pytest.mark.parametrize("new", ["new", "new/m.cpu.json"])
def test_reports_and_surveys_give_the_same_changes(two, old, new):
    found, text = diff(two, old, new)
    assert [kernels(found[key]) for key in ("added", "removed", "statuses", "objects")] == [
        ["added"],
        ["removed"],
        ["broken", "mended"],
        ["edited", "mended"],
    ]
    assert (found["counts"]["new_failures"], text.count("NEW FAILURE")) == (1, 1)


def test_times_are_indications_and_never_fail(two):
    slowed = edited(two, "old", lambda report: report["results"][0]["timing"]["e2e_throughput"].update(median_us=1e6))
    found, text = diff(two, "old", slowed)
    assert (found["times"][0]["kernel"], found["counts"]["new_failures"]) == ("kept", 0)
    assert ("only indications" in text, "slower" in text) == (True, False)


def test_new_spills_come_first_and_toolchains_are_named(two):
    def spill(amounts, version):
        def change(report):
            for result, spills in zip(report["results"], amounts, strict=False):
                for part in (result, *result["steps"]):
                    part["resources"] = {"spills": spills}
            report["environments"]["toolchains"][0]["version"] = version

        return edited(two, "old", change).rename(two.folder / f"{len(version)}.json")

    found, text = diff(two, spill([4, 4, 0], "one"), spill([2, 8, 1], "two\x1b[31m"))
    assert kernels(found["resources"]) == ["broken", "edited", "kept"]
    assert (text.count("NEW SPILLS"), "one -> two" in text, "\x1b" in text) == (1, True, False)


@pytest.mark.skipif(not SHARED.exists(), reason="the reference reports are not there")
def test_surveys_of_other_tools(project):
    path = SHARED / "reference-reports/survey-gpt-oss.json"
    survey = load(path)
    assert diff(project, path, path)[0]["counts"]["matched"] == 182
    survey["pairs"][5] |= {"ok": False, "reason": "no", "code_object_sha256": None}
    project.write("new.json", json.dumps(survey, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
    assert diff(project, path, "new.json")[0]["counts"]["new_failures"] == 1
    assert diff(project, "new.json", path)[0]["counts"]["new_failures"] == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not JSON"),
        ("[" * 100000, "nested"),
        ("[]", "neither"),
        ('{"pairs": [{}], "model": "m"}', "not a survey file"),
        ('{"results": 1, "code_objects": {}}', "not a report"),
        ('{"results": [], "schema_version": 2}', "newer ksweep"),
    ],
    ids=range(6),
)
def test_another_kind_of_file_is_refused(project, text, words):
    project.write("bad.json", text)
    process = project.ksweep("diff", "bad.json", "bad.json")
    assert (process.returncode, words in process.stderr, "bad.json" in process.stderr) == (2, True, True)
