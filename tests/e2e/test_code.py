"""`ksweep show`, and `ksweep diff --code`."""

import gzip
import json
import shutil

import pytest
from browser import chromium, opened
from harness import DOUBLE, HAS_CUDA, device_kernel, kernel, load
from test_triton_stages import SOURCE, sums

MARKS = {"ttir": "tt.func", "ttgir": "#ttg.blocked", "llir": "define ", "ptx": ".visible .entry"}


def untuned(project, **params):
    spec = sums(project, {})
    del spec["tune"]
    spec["params"] |= params
    return spec


@pytest.fixture(scope="module")
def triton_reports(module_project):
    """`old`, and then with other warps, with an edit of the source, and with an option that only later stages read."""
    project = module_project
    for out, params, keys in (
        ("old", {}, {}),
        ("warps", {"warps": 1}, {}),
        ("unfused", {}, {"flags": ["enable_fp_fusion=0"]}),
    ):
        project.describe(untuned(project, **params) | keys, targets=["sm_90", "gfx942"], until="compile")
        project.run(out=out)
    project.describe(untuned(project), targets=["sm_90", "gfx942"], until="compile")
    project.write("k.py", SOURCE.replace("total * total + THREADS", "total - total * total"))
    project.run(out="edited")
    for name in ("k.py", "spec.json"):
        (project.folder / name).unlink()
    shutil.rmtree(project.state)
    return project


def changes(project, *arguments):
    return {row["target"]: row for row in json.loads(project.ksweep("diff", *arguments, "--json").stdout)["code"]}


def test_each_stage_is_shown_from_the_folder_alone(triton_reports):
    def show(*options):
        return triton_reports.ksweep("show", "old", "sums", *options)

    for stage, mark in MARKS.items():
        assert mark in show("--target=sm_90", f"--stage={stage}").stdout
    assert "HMMA" in show("--target=sm_90").stdout
    assert "v_mfma" in show("default", "default", "--target=gfx942", "--stage=asm").stdout
    both = show("--stage=ptx")
    assert both.stdout.startswith("// sums / default on sm_90\n")
    assert (both.returncode, "on gfx942: the report has no ptx of it, only ttir, ttgir, llir, asm" in both.stderr) == (
        0,
        True,
    )
    assert (show("decode").returncode, "there are default" in show("decode").stderr) == (2, True)
    assert "did you mean `sums`?" in triton_reports.ksweep("show", "old", "sum").stderr


def test_stages_are_kept_once_and_audited(triton_reports, tmp_path):
    results = load(triton_reports.folder / "old/report.json")["results"]
    paths = {path for result in results for path in result["steps"][0]["stages"].values()}
    assert paths == {f"stages/{file.name}" for file in triton_reports.folder.glob("old/stages/*")}
    other = load(triton_reports.folder / "warps/report.json")["results"][0]["steps"][0]["stages"]
    assert (len(paths), [stage for stage, path in other.items() if path in paths]) == (8, ["ttir"])
    shutil.copytree(triton_reports.folder / "old", tmp_path / "copy")
    (tmp_path / "copy" / results[0]["steps"][0]["stages"]["ttgir"]).write_bytes(gzip.compress(b"other"))
    assert "changed_file" in triton_reports.ksweep("audit", tmp_path / "copy").stdout
    assert (
        "is damaged"
        in triton_reports.ksweep("show", tmp_path / "copy", "sums", "--target=sm_90", "--stage=ttgir").stderr
    )
    triton_reports.ksweep("merge", "old", "--out", tmp_path / "merged")
    assert "tt.func" in triton_reports.ksweep("show", tmp_path / "merged", "sums", "--stage=ttir").stdout


def test_the_first_stage_that_differs_is_named(triton_reports):
    def first_stages(new):
        return {target: row["first_stage"] for target, row in changes(triton_reports, "old", new, "--code").items()}

    assert first_stages("edited") == {"sm_90": "ttir", "gfx942": "ttir"}
    assert first_stages("warps") == {"sm_90": "ttgir", "gfx942": "ttgir"}
    assert first_stages("unfused") == {"sm_90": "ptx", "gfx942": "asm"}
    assert first_stages("old") == {}


def test_a_change_is_summed_up_before_its_lines(triton_reports):
    nvidia = changes(triton_reports, "old", "warps", "--code", "asm")["sm_90"]
    assert nvidia["figures"]["matrix"]["new"] == 4 * nvidia["figures"]["matrix"]["old"]
    assert {"registers", "occupancy_percent", "instructions"} <= nvidia["figures"].keys()
    assert (nvidia["shown_stage"], sum(len(h["removed"] + h["added"]) for h in nvidia["hunks"])) == ("asm", 40)
    plain = json.loads(triton_reports.ksweep("diff", "old", "warps", "--json").stdout)["resources"]
    assert [row["changes"]["registers"] for row in plain if row["target"] == "sm_90"] == [
        nvidia["figures"]["registers"]
    ]
    text = triton_reports.ksweep("diff", "old", "edited", "--code").stdout
    places = [
        text.index(words)
        for words in ("First stage that differs: ttir", "Lines of ttir", "arith.subf", "Kernels that changed most")
    ]
    assert places == sorted(places)
    edit = changes(triton_reports, "old", "edited", "--code")["sm_90"]["stages"]["ttir"]
    assert edit["removed"] + edit["added"] <= 3  # although most values have other numbers


def test_only_winners_keep_stages_and_an_option_leaves_all_out(project):
    def with_stages(sweep):
        return [result["variant"] for result in sweep.report["results"] if "stages" in result["steps"][0]]

    project.describe(sums(project, {"warps": [4, 2]}), targets=["sm_90"], until="compile")
    bare = project.run("--no-stages")
    assert (with_stages(bare), (bare.folder / "stages").exists()) == ([], False)
    assert "HMMA" in project.ksweep("show", "out", "sums").stdout
    assert "--no-stages" in project.ksweep("show", "out", "sums", "--stage=ttir").stderr
    kept = project.run()
    assert (with_stages(kept), len(list(kept.folder.glob("stages/*")))) == (["default", "warps=4"], 4)
    assert kept.report["code_objects"] == bare.report["code_objects"]
    assert (project.run("--no-stages").counts["compiles"], (bare.folder / "stages").exists()) == (0, False)


def test_x86_code_that_only_moved_has_not_changed(project):
    def build(out, source, *flags):
        project.write("twice.cpp", source)
        project.describe(kernel(flags=list(flags)), until="compile")
        project.run(out=out)

    build("old", DOUBLE)
    build("moved", 'extern "C" int before(int a) { return 3 * a; }\n' + DOUBLE, "-fno-toplevel-reorder")
    build("scalar", DOUBLE, "-fno-tree-vectorize")
    shown = project.ksweep("show", "moved", "twice").stdout
    assert ("<twice>:" in shown, "<before>:" in shown) == (True, False)
    moved, scalar = (
        changes(project, "old", "moved", "--code")["cpu"],
        changes(project, "old", "scalar", "--code")["cpu"],
    )
    assert (moved["first_stage"], moved["hunks"], scalar["first_stage"]) == (None, [], "asm")
    assert scalar["figures"]["vector instructions of 256 bits"]["new"] == 0
    assert "No stage differs" in project.ksweep("diff", "old", "moved", "--code").stdout
    assert "write it after the reports" in project.ksweep("diff", "--code", "old", "moved").stderr


def test_each_step_and_each_language_is_shown(project):
    hip = device_kernel(
        "hip", steps=[{"fill": "y", "value": 0}, {"entry": "right"}, {"entry": "right", "flags": ["-O1"]}]
    )
    others = [
        device_kernel("opencl", "cl", entry="right"),
        *([device_kernel("cuda", "cu", entry="right")] if HAS_CUDA else []),
    ]
    project.describe(hip, *others, targets=["gfx942", "opencl", "sm_90"], until="compile")
    project.run()
    shown = project.ksweep("show", "out", "right").stdout
    assert all(words in shown for words in ("step 2 (`right`)", "step 3 (`right`)", "global_store_dword"))
    assert "OpenCL platform's own format" in project.ksweep("show", "out", "cl").stderr
    assert not HAS_CUDA or "STG.E" in project.ksweep("show", "out", "cu").stdout


@pytest.mark.full
def test_the_page_has_the_code_side_by_side(triton_reports):
    triton_reports.ksweep("diff", "old", "edited", "--html", "page.html")
    with chromium() as browser, opened(browser, (triton_reports.folder / "page.html").as_uri(), offline=True) as page:
        assert page.inner_text("h1") == "2 changes of code"
        assert "arith.subf" in "".join(page.locator(".sides td:nth-child(2).added").all_inner_texts())
