import json
import shutil

import pytest
from harness import kernel, load

OTHER_HASH = "ab" * 32


@pytest.fixture(scope="module")
def honest(module_project):
    module_project.write("oracle.py", "def twice(x, y):\n    y[...] = 2 * x\n")
    variants = {"off": {"flags": ["-O1"]}, "on": {"flags": ["-O1", "-funroll-loops"]}, "broken": {"entry": "none"}}
    return module_project.sweep(kernel(oracle="oracle.py", same_bits=True, variants=variants))


@pytest.fixture
def folder(honest, project):
    """A copy, far from the state folder and the sources."""
    return shutil.copytree(honest.folder, project.folder / "copy")


def edit(path, change):
    document = load(path)
    change(document)
    path.write_text(json.dumps(document))


def first_flaw(project, folder):
    audit = project.ksweep("audit", folder)
    assert audit.returncode == 1, audit.stdout + audit.stderr
    return audit.stdout.partition(":")[0]


def swap(items, i, j):
    items[i], items[j] = items[j], items[i]


# Visit 0 is the control, 1 the baseline and 2 the candidate.
IN_VISITS = {
    "missing_visit": lambda visits: visits.pop(4),
    "duplicate_visit": lambda visits: visits.insert(4, visits[4]),
    "unbalanced_order": lambda visits: swap(visits, 1, 2),
    "changed_bits": lambda visits: visits[2]["check"].update(output_sha256=OTHER_HASH),
    "mixed_inputs": lambda visits: visits[2]["check"].update(inputs_sha256=OTHER_HASH),
    "failed_guard": lambda visits: visits[2]["check"].update(guards_intact=False),
    "failed_oracle": lambda visits: visits[2]["check"].update(matches_reference=False),
    "wrong_oracle_size": lambda visits: visits[2]["check"].update(elements=99),
    "worker_mismatch": lambda visits: visits[2].update(threads=8),
    "wrong_toggle": lambda visits: visits[2].update(build_key=visits[1]["build_key"]),
    "bad_samples": lambda visits: visits[2]["samples_us"].pop(),
}


def change_all_threads(heat):
    for record in [heat, *heat["series"][0]["visits"]]:
        record["threads"] = 8


def drop_the_last_rounds(heat):
    series = heat["series"][0]
    series["rounds"] -= 2
    del series["visits"][-6:]


IN_HEAT = {
    "wrong_worker_count": change_all_threads,
    "wrong_stop": drop_the_last_rounds,
    "missing_check": lambda heat: heat["entrants"][1]["screenings"].pop(),
    "wrong_plan": lambda heat: heat["entrants"][1]["outputs"][0].update(rtol=0.5),
    "broken_seal": lambda heat: heat.update(restarts=1),
} | {flaw: lambda heat, change=change: change(heat["series"][0]["visits"]) for flaw, change in IN_VISITS.items()}

IN_REPORT = [
    ("wrong_median", lambda report: report["results"][1]["timing"]["e2e_throughput"].update(median_us=1e-3)),
    ("wrong_ratio", lambda report: report["comparisons"][0].update(median=0.123)),
    ("wrong_ratio", lambda report: report["comparisons"][0].update(verdict="identical")),
    ("wrong_ratio", lambda report: report["candidates"][0].update(geometric_mean=0.123)),
    ("wrong_report", lambda report: report["results"][2].update(ok=True, status="ok", reason=None)),
    ("wrong_report", lambda report: report["results"].pop()),
    ("wrong_report", lambda report: report["counts"].update(failed=0)),
]


@pytest.mark.parametrize("flaw", IN_HEAT)
def test_corrupt_evidence_is_refused_for_its_own_reason(project, folder, flaw):
    [path] = folder.glob("evidence/heats/*.json")
    edit(path, lambda file: IN_HEAT[flaw](file["evidence"]))
    assert first_flaw(project, folder) == flaw


@pytest.mark.parametrize(("flaw", "change"), IN_REPORT)
def test_an_altered_report_is_refused_for_its_own_reason(project, folder, flaw, change):
    edit(folder / "report.json", change)
    assert first_flaw(project, folder) == flaw


def test_an_altered_survey_is_refused(project, folder):
    edit(folder / "m.cpu.json", lambda survey: survey["pairs"][0].update(code_object_sha256=OTHER_HASH))
    assert first_flaw(project, folder) == "wrong_report"


def test_a_key_given_twice_is_refused(project, folder):
    report = folder / "report.json"
    report.write_text(json.dumps(json.loads(report.read_text())).replace('"ok": false', '"ok": true, "ok": false'))
    assert first_flaw(project, folder) == "unreadable"


def test_any_file_that_is_cut_short_or_missing_is_named(project, folder):
    for path in [path for path in folder.rglob("*") if path.is_file() and path.stem != "report"]:
        whole = path.read_bytes()
        for damage in (lambda: path.write_bytes(whole[: len(whole) // 2]), path.unlink):  # noqa: B023
            damage()
            audit = project.ksweep("audit", folder)
            assert audit.returncode == 1
            assert str(path.relative_to(folder)) in audit.stdout
        path.write_bytes(whole)


def test_formatting_does_not_matter(project, folder):
    for path in folder.rglob("*.json"):
        document = json.loads(path.read_text(), parse_float=lambda text: int(n) if (n := float(text)) % 1 == 0 else n)
        path.write_text(json.dumps(document, indent="\t", sort_keys=True), encoding="utf-8-sig", newline="\r\n")
    audit = project.ksweep("audit", folder / "report.json")
    assert audit.returncode == 0, audit.stdout
    assert not project.state.exists()
