"""`ksweep run --bisect`."""

import subprocess

import pytest
from harness import KERNELS, KSWEEP, kernel
from test_gate import SETTINGS, record, steps


@pytest.fixture(scope="module")
def good(module_project):
    module_project.write("broken.cpp", "#error broken\n")
    record(module_project, steps("one"), steps("two", "MARK=2"), kernel("old_failure", "broken.cpp"))
    return module_project


@pytest.mark.parametrize(
    ("kernels", "status", "words"),
    [
        ([steps("one")], 0, "good: its objects are the good report's"),
        ([steps("one", "MARK=3")], 0, "good: nothing is slower"),
        ([steps("one"), kernel("old_failure", "broken.cpp")], 0, "good"),
        ([steps("one", "STEPS=8")], 1, "bad: one / default on cpu takes"),
        ([steps("one", "FACTOR=3")], 1, "bad: one / default on cpu is wrong_output"),
        ([kernel("one", "broken.cpp"), steps("two", "MARK=2")], 125, "skip: one / default on cpu is compile_error"),
        ([kernel("one", "broken.cpp"), steps("two", "STEPS=8")], 1, "bad: two"),
        ([steps("one", params={"n": 2001})], 125, "cannot be compared"),
        ([steps("one", oracle="broken.cpp")], 125, "is not_run"),
        ([steps("renamed")], 125, "no result is ok both"),
    ],
)
def test_each_kind_of_commit_has_its_exit_status(good, kernels, status, words):
    good.describe(*kernels, **SETTINGS)
    done = good.ksweep("run", "inventory.json", "--against=old", "--bisect")
    assert (done.returncode, words in done.stdout.splitlines()[-1]) == (status, True), done.stdout


def test_bad_input_is_skipped_and_an_unusable_store_ends_the_bisection(good, tmp_path):
    def status(*options):
        return good.ksweep("run", "--against=old", "--bisect", *options).returncode

    good.describe(steps("one"), **SETTINGS)
    assert [status("absent.yaml"), status("inventory.json", "--typo"), status("inventory.json", "--out=old")] == [
        125
    ] * 3
    (tmp_path / "coordinator").mkdir()
    (tmp_path / "coordinator/store.sqlite").write_text("no database" * 100)
    assert status("inventory.json", f"--state={tmp_path}") == 255


def test_git_finds_the_commit_past_broken_and_harmless_ones(project):
    def git(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *map(str, words)]
        return subprocess.check_output(command, cwd=project.folder, env=project.environment, text=True)

    source = (KERNELS / "steps.cpp").read_text()
    heads = ["", "// a remark", "#define MARK 3", "#error broken", "#define MARK 4", "#define STEPS 8"]
    heads += ["#define STEPS 8\n#define MARK 5", "#define STEPS 8\n// a remark"]
    git("init", "-q")
    for number, head in enumerate(heads):
        project.write("k.cpp", f"{head}\n{source}")
        git("add", "k.cpp")
        git("commit", "-qm", f"commit {number}")
        if number == 0:
            record(project, steps("one", source="k.cpp"))
    git("bisect", "start", "HEAD", "HEAD~7")
    git("bisect", "run", KSWEEP, "run", "inventory.json", "--against=old", "--bisect")
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "commit 5\n"
