import csv
import importlib.metadata
import io
import json
import subprocess
import sys
from xml.etree import ElementTree

import jsonschema
import pytest
from harness import load
from reports import NAME, varied_report

FORMATS = ["text", "json", "best", "csv", "markdown", "junit", "gbench", "t4", "html"]


@pytest.fixture(scope="module")
def sweep(module_project):
    return varied_report(module_project)


@pytest.fixture
def export(module_project, sweep):
    def export(form, report="last"):
        process = module_project.ksweep("report", report, "--format", form)
        assert process.returncode == 1, process.stderr
        return process.stdout

    return export


@pytest.mark.parametrize("form", FORMATS)
def test_each_format_is_free_of_escapes_and_works_on_a_folder_and_a_merge(module_project, export, form):
    assert "\x1b" not in export(form)
    if form not in ("text", "html"):
        assert export(form, "out") == export(form)
    merged = module_project.ksweep("merge", "out", "--out", "merged", "--format", form)
    assert (merged.returncode, "twice" in merged.stdout) == (1, True)


def test_csv_has_a_row_for_each_result_and_no_formula(sweep, export):
    rows = list(csv.DictReader(io.StringIO(export("csv")), strict=True))
    assert [row["status"] for row in rows] == [result["status"] for result in sweep.report["results"]]
    assert all(None not in (*row, *row.values()) for row in rows)
    by = {row["kernel"]: row for row in rows}
    assert by[f"'{NAME}"]["reason"] == sweep.by("kernel")[NAME]["reason"]
    assert (by["raced"]["baseline"], by["raced"]["verdict"]) == ("long", "faster")
    assert by["slowed"]["previous_verdict"] == "slower"
    assert float(by["raced"]["median_us"]) == sweep.by("kernel")["raced"]["timing"]["e2e_throughput"]["median_us"]


def test_markdown_leads_with_the_verdict_and_keeps_users_text_in_code_spans(export):
    text = export("markdown")
    assert text.startswith("## ksweep: FAILED")
    assert "1 regression and 2 new failures" in text
    [row] = [line for line in text.splitlines() if "<img" in line]
    cells = row.replace("\\|", "").split("|")[1:-1]
    assert [cell.split()[0] for cell in cells] == ["``", "`", "``"]
    assert "**regression**" in next(line for line in text.splitlines() if "slowed" in line)


def test_junit_fails_what_fails_the_gate(sweep, export):
    root = ElementTree.fromstring(export("junit"))
    failures = {case.get("name").split(" / ")[0]: case[0] for case in root.iter("testcase") if len(case)}
    assert {name: failure.get("type") for name, failure in failures.items()} == {
        "slowed": "slower",
        "wrong": "wrong_output",
        NAME: "compile_error",
    }
    assert failures[NAME].text == sweep.by("kernel")[NAME]["reason"]
    assert (root.get("tests"), root.get("failures")) == (str(sweep.counts["results"]), "3")


def test_google_benchmarks_compare_tool_finds_the_slowdown(module_project, export):
    old = module_project.write("old.json", module_project.ksweep("report", "old", "--format", "gbench").stdout)
    new = module_project.write("new.json", export("gbench"))
    found = module_project.folder / "found.json"
    command = [sys.executable, "/usr/share/benchmark/compare.py", "--dump_to_json", found, "benchmarks", old, new]
    subprocess.run(command, check=True, capture_output=True)
    slowed = next(row for row in json.loads(found.read_text()) if "/slowed/" in row["name"])
    assert slowed["utest"]["time_pvalue"] < 0.01
    assert all(run["real_time_other"] > 2 * run["real_time"] for run in slowed["measurements"])


def test_t4_fits_kernel_tuners_schema_and_has_the_tuned_params(export):
    document = json.loads(export("t4"))
    schema = "kernel_tuner/schema/T4/1.0.0/results-schema.json"
    jsonschema.validate(document, load(importlib.metadata.distribution("kernel-tuner").locate_file(schema)))
    by = {(row["configuration"]["kernel"], row["configuration"].get("STEPS")): row for row in document["results"]}
    assert [by[name, None]["invalidity"] for name in (NAME, "wrong", "slowed")] == ["compile", "correctness", "correct"]
    assert by["twice", 1]["measurements"][0]["value"] < by["twice", None]["measurements"][0]["value"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda report: report.pop("counts"),
        lambda report: report["counts"].update(failed=0),
        lambda report: report["comparisons"][0].update(interval=[]),
    ],
)
def test_a_damaged_report_is_named(module_project, sweep, damage):
    report = load(sweep.folder / "report.json")
    damage(report)
    module_project.write("damaged.json", json.dumps(report))
    for form in ("text", "markdown", "csv"):
        process = module_project.ksweep("report", "damaged.json", "--format", form)
        assert (process.returncode, "damaged.json: it is not a report" in process.stderr) == (2, True)
