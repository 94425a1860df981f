import itertools
import json
import shutil

import pytest
from harness import DOUBLE, SHARED, Sweep, entries, kernel, load, validate
from test_gate import gate, record, steps
from test_tuning import ORACLE


def merge(project, *inputs, out="merged", status=0):
    """Whatever a test looks at, the report must fit its schema and pass its audit."""
    process = project.ksweep("merge", *inputs, "--out", out)
    assert process.returncode == status, process.stderr
    report = load(project.folder / out / "report.json")
    validate("report", report)
    audit = project.ksweep("audit", out)
    assert audit.returncode == 0, audit.stdout + audit.stderr
    return Sweep(process, project.folder / out, report)


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def survey(project, name, *pairs, model="m"):
    pairs = [{"spec": "s.json", "scenario": "P1", "ok": True, "symbol": "k", **pair} for pair in pairs]
    return project.write(name, json.dumps({"model": model, "pairs": pairs}))


def disagreements(sweep):
    return [(row["kind"], row["kernel"]) for row in sweep.report["disagreements"]]


@pytest.fixture(scope="module")
def swept(module_project):
    """Sweeps `a` and `b` share a pair and an object, and `c` has that pair wrong."""
    project = module_project
    project.describe(kernel(oracle=ORACLE, variants=entries("twice") | {"again": {}}), scenarios={"x": {}, "y": {}})
    project.run("--scenario", "x", out="a")
    project.run("--until", "validate", "--state", "elsewhere", out="b")
    project.write("twice.cpp", DOUBLE.replace("2 *", "3 *"))
    project.run("--scenario", "x", out="c")
    survey(project, "other.gfx950.json", {"kernel": "k", "code_object_sha256": "1" * 64}, model="other")
    return project


def test_a_merge_has_each_result_and_each_object_once_and_keeps_the_times(swept):
    merged = merge(swept, "a", "b/report.json")
    assert merged.counts.items() >= {"pairs": 2, "results": 4, "code_objects": 1, "disagreements": 0}.items()
    assert [("timing" in result, result["scenario"]) for result in merged.report["results"]][::2] == [
        (True, "x"),
        (False, "y"),
    ]
    assert len(list(merged.folder.glob("objects/*"))) == 1
    assert all((merged.folder / result["evidence"]).is_file() for result in merged.report["results"])
    assert len(load(merged.folder / "m.cpu.json")["pairs"]) == 2


def test_neither_order_nor_grouping_nor_repeats_change_a_byte(swept):
    inputs = ["a", "b", "c", "other.gfx950.json"]
    expected = files(merge(swept, *inputs, status=1).folder)
    for order in list(itertools.permutations(inputs))[1::5]:
        assert files(merge(swept, *order, out="ordered", status=1).folder) == expected
    merge(swept, "b", inputs[3], out="part")
    assert files(merge(swept, "c", "part", "a", "b", out="part", status=1).folder) == expected
    assert files(merge(swept, "merged", "merged", status=1).folder) == expected


def test_a_pair_that_is_both_right_and_wrong_is_shown_and_stays_wrong(swept):
    merged = merge(swept, "c", "a", "b", status=1)
    assert {kind for kind, _ in disagreements(merged)} == {"status", "object"}
    assert [r["status"] for r in merged.report["results"]] == ["wrong_output"] * 2 + ["ok"] * 2
    assert merged.report["comparisons"] == []
    assert "it is both ok and wrong_output" in merged.process.stdout
    for form, words in {"markdown": "is both ok and", "junit": 'type="disagreement"', "csv": ",object status,"}.items():
        assert words in swept.ksweep("report", "merged", "--format", form).stdout


def test_one_key_with_two_objects_is_shown(project):
    compiler = project.write("unsteady", f'#!/bin/sh\nexec c++ "$@" -Wl,--build-id=0x$(cat {project.folder}/id)\n')
    compiler.chmod(0o755)
    project.describe(kernel())
    for name in ("aa", "bb"):
        project.write("id", name)
        project.run("--until", "compile", "--cxx", compiler, "--state", f"{name}-state", out=name)
    merged = merge(project, "aa", "bb")
    assert (disagreements(merged), merged.counts["code_objects"]) == ([("key", "twice"), ("object", "twice")], 2)
    assert "gave 2 different code objects" in merged.process.stdout


@pytest.mark.skipif(not SHARED.exists(), reason="the reference reports are not there")
def test_the_reference_surveys_merge_to_189_pairs_and_58_objects(project):
    merged = merge(project, *SHARED.glob("reference-reports/survey-*.json"))
    assert (merged.counts["pairs"], len(merged.report["code_objects"])) == (189, 58)
    assert [source["has_evidence"] for source in merged.report["sources"]] == [False, False]
    assert "No evidence: 189 results" in project.ksweep("audit", "merged").stdout


def test_a_survey_file_takes_its_target_from_its_name_however_it_was_saved(project):
    path = survey(project, "m.sm_90.json", {"kernel": "a", "ok": False, "reason": "no\nluck"}, {"kernel": "b"})
    clean = merge(project, path, status=1)
    assert [(r["target"], r["status"], r["reason"]) for r in clean.report["results"]] == [
        ("sm_90", "compile_error", "no luck"),
        ("sm_90", "ok", None),
    ]
    path.write_text(json.dumps(load(path), indent=3, sort_keys=True), encoding="utf-8-sig", newline="\r\n")
    assert merge(project, path, status=1).report == clean.report


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([{"kernel": "k"}, {"kernel": "k"}], "is listed twice"),
        ([{"kernel": "k", "ok": "yes"}], "pair 1: `ok` must be true or false"),
        ([], "at least one"),
        ([{"kernel": "a\nb"}], "`kernel` has a control character"),
        ([{}], "pair 1: `kernel` is missing"),
        ([{"kernel": "k", "code_object_sha256": "../x"}], "pair 1"),
    ],
)
def test_a_bad_survey_is_named_and_nothing_is_written(project, pairs, cause):
    process = project.ksweep("merge", survey(project, "bad.json", *pairs), "--out", "merged")
    assert (process.returncode, "bad.json" in process.stderr, cause in process.stderr) == (2, True, True)
    assert not (project.folder / "merged").exists()


def test_a_report_that_fails_its_audit_is_refused_and_the_folder_stays(swept, tmp_path):
    before = files(merge(swept, "a").folder)
    edited = shutil.copytree(swept.folder / "c", tmp_path / "edited") / "report.json"
    edited.write_text(edited.read_text().replace('"wrong_output"', '"ok"'))
    process = swept.ksweep("merge", "merged", edited, "--out", "merged")
    assert (process.returncode, "audit" in process.stderr) == (2, True)
    assert files(swept.folder / "merged") == before


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("report.json", '"wrong_output"', '"ok"'),
        ("sources/*/survey.json", "true", "false"),
        ("sources/*/evidence/sweep.json", '"seed": 0', '"seed": 1'),
        ("other.gfx950.json", "true", "false"),
    ],
)
def test_an_audit_finds_an_edit_of_a_merged_report(swept, pattern, old, new):
    path = next(merge(swept, "a", "c", "other.gfx950.json", status=1).folder.glob(pattern))
    text = json.dumps(load(path))
    assert old in text
    path.write_text(text.replace(old, new))
    assert swept.ksweep("audit", "merged").returncode == 1


def test_a_merged_report_serves_a_gate_and_a_diff(swept):
    merge(swept, "a", "b")
    gated = swept.run("--against", "merged", "--until", "validate", out="gated")
    assert gated.report["against"]["new_failures"] == 4
    assert swept.ksweep("diff", "merged", "c").returncode == 1


def test_a_survey_meets_the_baseline_of_a_report_once_it_has_a_target(swept):
    assert merge(swept, "a", "a/m.cpu.json").counts["results"] == 2
    failed = load(swept.folder / "a/m.cpu.json")
    failed["pairs"][0] |= {"ok": False, "code_object_sha256": None}
    swept.write("theirs.json", json.dumps(failed))
    assert "see --target" in merge(swept, "a", "theirs.json", status=1).process.stdout
    merged = merge(swept, "a", "theirs.json", "--target", "cpu", status=1)
    assert disagreements(merged) == [("status", "twice")]
    assert load(merged.folder / "m.cpu.json")["pairs"][0]["ok"] is False
    swept.write("theirs.json", json.dumps(failed | {"sweep_timed_out": True}))
    assert "its scans timed out" in merge(swept, "theirs.json", status=1).process.stdout


def test_later_gates_hide_no_regression_no_failure_and_no_time(project):
    record(project, steps("k", "STEPS=1"))
    for macro, (first, second) in {"STEPS=8": ("slow", "still-slow"), "FACTOR=3": ("wrong", "still-wrong")}.items():
        gate(project, steps("k", macro), out=first)
        assert gate(project, steps("k", macro), old=first, out=second).process.returncode == 0
    assert merge(project, "slow", "still-slow", status=1).report["against"]["regressions"] == 1
    assert merge(project, "old", "slow", "still-slow", status=1).counts["regressions"] == 1
    assert merge(project, "wrong", "still-wrong", status=1).report["against"]["new_failures"] == 1
    assert disagreements(merge(project, "still-slow", "still-wrong", status=1))[0] == ("status", "k")
    assert merge(project, "still-wrong").counts["failed"] == 1
    gate(project, steps("k", "STEPS=1"), out="same")
    assert "timing" in merge(project, "old", "same").report["results"][0]


def test_a_merge_overwrites_no_other_file_and_loses_nothing_when_it_fails(swept):
    before = files(merge(swept, "a", out="kept").folder)
    swept.write("kept/other.gfx950.json", "mine")
    process = swept.ksweep("merge", "kept", "other.gfx950.json", "--out", "kept")
    assert (process.returncode, "would overwrite kept/other.gfx950.json" in process.stderr) == (2, True)
    assert files(swept.folder / "kept") == before | {"other.gfx950.json": b"mine"}


def test_merges_into_one_folder_take_turns(swept):
    merge(swept, "a", out="shared")
    for process in [swept.start("merge", "shared", more, "--out", "shared") for more in ("b", "other.gfx950.json")]:
        assert (process.communicate()[1], process.returncode) == ("", 0)
    assert len(merge(swept, "shared").report["sources"]) == 3
