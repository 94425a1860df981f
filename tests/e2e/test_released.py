"""What earlier releases stored must keep working. tests/released/freeze.py wrote the fixtures."""

import json
import shutil

import pytest
from fleet import WORKER, Daemon
from harness import ROOT, load, validate

RELEASED = ROOT / "tests/released"
REPORTS = ["plain", "failures", "tuned", "gated", "merged"]


@pytest.fixture(params=["16d8439"], autouse=True)
def release(request, project):
    for folder in ("sources", request.param):
        shutil.copytree(RELEASED / folder, project.folder, dirs_exist_ok=True)
    (project.folder / "member").rename(project.folder / "member-state")


def assert_keeps(new, old):
    """A later release may only add keys."""
    if isinstance(old, dict):
        for key in old.keys() - {"evidence_sha256"}:
            assert_keeps(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_keeps(*pair)
    else:
        assert new == old


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_passes_its_audit_and_exports(project, name):
    folder = project.folder / "reports" / name
    assert project.ksweep("audit", folder).returncode == 0
    report = load(folder / "report.json")
    validate("report", report)
    for kind in ("text", "json", "html", "csv", "markdown", "junit", "gbench", "t4", "best"):
        exported = project.ksweep("report", folder, "--format", kind)
        assert exported.returncode == (name in ("failures", "gated", "merged")), exported.stderr

    report["results"][0]["seconds"] += 1
    (folder / "report.json").write_text(json.dumps(report))
    assert project.ksweep("audit", folder).returncode == 1


def test_reports_merge_with_each_other_and_with_a_new_one(project):
    project.run(inventory="plain.yaml", out="new")
    merged = project.ksweep("merge", *(f"reports/{name}" for name in REPORTS), "new", "--out", "reports/merged")
    assert merged.returncode == 1, merged.stderr
    assert project.ksweep("audit", "reports/merged").returncode == 0
    report = load(project.folder / "reports/merged/report.json")
    validate("report", report)
    assert len(report["sources"]) == 5
    assert {result["model"] for result in report["results"]} == {"plain", "failures", "tuned"}


@pytest.mark.parametrize(("inventory", "name"), [("plain", "gated"), ("plain", "merged"), ("tuned", "tuned")])
def test_a_gate_passes_against_a_report(project, inventory, name):
    sweep = project.run("--against", f"reports/{name}", inventory=f"{inventory}.yaml")
    assert sweep.failures() == []
    assert {result["against"]["previous"]["status"] for result in sweep.report["results"]} == {"ok"}


def test_a_gate_validates_again_what_weaker_checks_passed(project):
    sweep = project.run("--against", "reports/plain", inventory="plain.yaml")
    assert [result["against"]["carried"] for result in sweep.report["results"]] == [False, False]


def test_a_gate_finds_a_regression_against_a_reports_object(project):
    spec = project.folder / "plain.spec.yaml"
    spec.write_text(spec.read_text().replace("STEPS: 1", "STEPS: 32"))
    assert project.run("--against", "reports/plain", inventory="plain.yaml").report["against"]["regressions"] == 1


def test_an_ended_sweep_gives_the_report_that_it_gave(project):
    assert project.ksweep("report", "1", "--out", "again").returncode == 0
    assert project.ksweep("audit", "again").returncode == 0
    assert_keeps(load(project.folder / "again/report.json"), load(project.folder / "reports/plain/report.json"))


def test_the_same_command_resumes_an_interrupted_run(project):
    sweep = project.run(inventory="interrupted.yaml")
    assert "Resuming sweep 2: 1 of 2" in sweep.process.stderr
    assert sweep.statuses("scenario") == {"small": "ok", "large": "ok"}


def test_a_worker_returns_with_its_key_and_finishes_a_fleets_sweep(fleet):
    fleet.serve()
    assert fleet.status(3).items() >= {"state": "running", "done": 1}.items()
    path = fleet.state("member") / "worker/credentials.json"
    credentials = load(path)
    credentials["door"]["address"] = f"127.0.0.1:{fleet.port}"
    path.write_text(json.dumps(credentials))
    Daemon(fleet, "member", [WORKER])
    assert [(r["status"], r["worker"]) for r in fleet.report(3).report["results"]] == [("ok", "member")] * 2
