"""`ksweep history`."""

import json

import pytest
from browser import chromium, opened
from harness import ROOT, kernel, load
from reports import NAME
from test_gate import gate, steps
from test_watching import ask


@pytest.fixture(scope="module")
def nights(module_project):
    """Four sweeps, each gated on the one before. The last has another compiler."""
    project = module_project
    project.write("broken.cpp", "#error broken\n")
    gate(project, steps("edited"), steps(NAME, "MARK=2"), old=None, out="n1")
    gate(project, steps("edited", "STEPS=8"), steps(NAME, "MARK=2"), old="n1", out="n2")
    gate(project, steps("edited", "STEPS=8"), kernel(NAME, "broken.cpp"), steps("added"), old="n2", out="n3")
    gate(project, steps("edited", "STEPS=8"), old="n3", out="n4", arguments=["--cxx=clang++-19"])
    return project


def history(project, *arguments):
    done = project.ksweep("history", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return {row["kernel"]: row for row in json.loads(done.stdout)["results"]}


def test_each_result_is_followed_in_time_order(nights):
    found = history(nights, "n3", "n1", "n4/report.json", "n2")
    edited = found["edited"]["sweeps"]
    reports = [load(nights.folder / f"n{i}/report.json")["results"][0] for i in (1, 2, 3, 4)]
    assert [found["edited"][key] for key in ("model", "spec", "scenario", "target", "variant")] == [
        "m",
        "spec.json",
        "default",
        "cpu",
        "default",
    ]
    assert [(p["code_object_sha256"], p["resources"]) for p in edited] == [
        (r["code_object_sha256"], r["steps"][0]["resources"]) for r in reports
    ]
    assert [p["median_us"] for p in edited] == [
        r.get("timing", {}).get("e2e_throughput", {}).get("median_us") for r in reports
    ]
    assert [("object_changed" in p, "toolchain_changed" in p) for p in edited] == [(0, 0), (1, 0), (0, 0), (1, 1)]
    assert [(p["sweep"], p["status"]) for p in found[NAME]["sweeps"]] == [(0, "ok"), (1, "ok"), (2, "compile_error")]
    first, slowed, _, clang = (p.get("gate", {}).get("ratio", 1) for p in edited)
    assert [p["chain"] for p in edited] == pytest.approx([first, slowed, slowed, slowed * clang])
    assert (slowed > 2, found["edited"]["added_up"]) == (True, None)


def test_stored_sweeps_give_the_same_as_their_folders(nights):
    assert history(nights, "1", "n2", "3", "last") == history(nights, "n1", "n2", "n3", "n4")
    text = nights.ksweep("history", "1", "2", "3", "4", "--kernel=edited").stdout
    assert ("object; toolchain: Debian clang" in text, "slower" in text, "added" in text) == (True, True, False)
    for arguments, words in (
        (["1", "n1"], "the same sweep"),
        (["9"], "9"),
        (["absent"], "no file"),
        (["1", "--kernel=x"], "no result"),
    ):
        done = nights.ksweep("history", *arguments)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_released_reports_and_surveys_have_a_history(project):
    reports = ROOT / "tests/released/16d8439/reports"
    assert (
        max(
            len(row["sweeps"])
            for row in history(project, reports / "gated", reports / "plain", reports / "merged").values()
        )
        == 3
    )
    assert "in 1 sweep" in project.ksweep("history", reports / "plain/plain.cpu.json").stdout


def with_ratios(nights, folder, ratios, width=0.004, is_chained=True):
    """Copies of the second night, in which the gate has found those ratios."""
    report = load(nights.folder / "n2/report.json")
    for night, ratio in enumerate(ratios, 1):
        report["sweep"] |= {"id": night, "evidence_sha256": f"{night + 1:064x}"}
        report["against"]["evidence_sha256"] = f"{night if is_chained else 1:064x}"
        report["comparisons"][0] |= {"median": ratio, "interval": [ratio - width, ratio + width], "min_effect": 0.02}
        report["comparisons"][0] |= {"verdict": "same" if ratio < 1.02 else "slower"}
        report["comparisons"][0].pop("new_inputs", None)
        (folder / f"{night}.json").write_text(json.dumps(report))
    return sorted(folder.glob("*.json"))


@pytest.mark.parametrize(
    ("ratios", "options", "total"),
    [
        ([1.01, 1.012, 1.5, 1.011], {}, 1.01 * 1.012 * 1.011),
        ([1.015, 0.985, 1.015, 0.99], {}, None),
        ([1.01, 1.012, 1.011], {"width": 0.03}, None),
        ([1.01, 1.012, 1.011], {"is_chained": False}, None),
    ],
    ids=["added up", "cancelled out", "within the noise", "all against one report"],
)
def test_small_slowdowns_are_pointed_out_only_if_they_add_up(nights, tmp_path, ratios, options, total):
    files = with_ratios(nights, tmp_path, ratios, **options)
    assert (history(nights, *files)["edited"]["added_up"] or {}).get("ratio") == pytest.approx(total)
    assert ("have added up" in nights.ksweep("history", *files).stdout) == bool(total)


def test_a_fleet_serves_its_history(project, fleet):
    url = fleet.serve_http()
    fleet.join("w")
    project.describe(kernel())
    for _ in range(2):
        fleet.ksweep("wait", fleet.submit())
    assert 'href: "history.html"' in ask(url, "/")[1]
    assert [point["status"] for point in json.loads(ask(url, "/history.json")[1])["results"][0]["sweeps"]] == [
        "ok",
        "ok",
    ]


@pytest.mark.full
def test_the_page_draws_times_and_chains_apart(nights):
    nights.ksweep("history", "n1", "n2", "n3", "n4", "--html", "history.html")
    with chromium() as browser, opened(browser, (nights.folder / "history.html").as_uri(), offline=True) as page:
        row = page.locator("tbody tr", has_text="edited")
        assert [row.locator(what).count() for what in (".median_us circle", ".chain circle", ".chain .toolchain")] == [
            3,
            4,
            1,
        ]
        page.get_by_role("button", name=NAME).click()
        assert "compile_error" in page.inner_text("dialog")


@pytest.mark.full
def test_the_live_page_keeps_the_workers_in_view(project, fleet):
    url = fleet.serve_http()
    fleet.join("w")
    project.describe(kernel())
    for _ in range(20):
        fleet.ksweep("wait", fleet.submit())
    with chromium() as browser, opened(browser, url) as page:
        assert page.locator("#workers tbody tr").bounding_box()["y"] < 800
        page.click("#history")
        assert page.inner_text("h1") == "History of 20 sweeps"
