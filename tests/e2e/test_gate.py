import json
import shutil

import pytest
from harness import KERNELS, constexpr, kernel, load, scalar, tensor
from test_tuning import ORACLE, tuned

ARGS = [tensor("x"), tensor("y", access="out"), scalar("n")]
# So that only planted changes count, however busy the host is.
SETTINGS = {"params": {"n": 2000}, "timing": {"min_effect": 0.3}}


def steps(name, *macros, **keys):
    flags = [f"-D{macro}" for macro in macros]
    return kernel(name, KERNELS / "steps.cpp", entry="twice", flags=flags, oracle=ORACLE) | keys


def unjudged(*arguments, **keys):
    return {key: value for key, value in steps(*arguments, **keys).items() if key != "oracle"}


def gate(project, *kernels, old="old", out="out", arguments=(), **inventory):
    project.describe(*kernels, **SETTINGS | inventory)
    return project.run(*(["--against", old] if old else []), *arguments, out=out)


def record(project, *kernels, **inventory):
    return gate(project, *kernels, old=None, out="old", **inventory)


def verdicts(sweep):
    return {c["kernel"]: c["verdict"] for c in sweep.report["comparisons"] if c["baseline"] == "previous"}


def changes(sweep, key="kernel"):
    return {name: result["against"]["change"] for name, result in sweep.by(key).items()}


def test_only_what_changed_runs_and_a_slowdown_is_confirmed(project):
    names = ["untouched", "harmless", "slowed", "improved"]
    old = record(project, *(steps(name, "STEPS=4", f"MARK={i}") for i, name in enumerate(names)))
    shutil.rmtree(project.state)
    edits = [("STEPS=4", "MARK=0"), ("STEPS=4", "MARK=9"), ("STEPS=16",), ("STEPS=1",)]
    sweep = gate(
        project, *(steps(name, *edit) for name, edit in zip(names, edits, strict=True)), steps("added", "MARK=7")
    )
    assert verdicts(sweep) == {"untouched": "identical", "harmless": "same", "slowed": "slower", "improved": "faster"}
    assert (sweep.process.returncode, sweep.report["against"]["regressions"], sweep.failures()) == (1, 1, [])
    results = sweep.by("kernel")
    assert {name for name, result in results.items() if "timing" not in result} == {"untouched"}
    assert results["untouched"]["validation"] == old.by("kernel")["untouched"]["validation"]
    assert next(c["heats"] for c in sweep.report["comparisons"] if c["kernel"] == "slowed") >= 2
    objects = [one["entrant"]["descriptor"]["steps"][0]["object"] for one in sweep.heat(results["slowed"])["entrants"]]
    assert objects == [report.by("kernel")["slowed"]["code_object_sha256"] for report in (old, sweep)]
    assert "Gate FAILED: 1 regression, 0 new failures" in sweep.process.stdout

    # A gate's report serves the next one, also in its own folder.
    again = project.run("--against", "out")
    assert (set(verdicts(again).values()), again.report["work"]["heats"]) == ({"identical"}, 0)


def test_only_new_failures_fail_the_gate(project):
    record(project, steps("known", "FACTOR=3"), steps("sound"), steps("mended", "FACTOR=4"))
    sweep = gate(project, steps("known", "FACTOR=3"), steps("sound"), steps("mended", "MARK=1"))
    assert (sweep.process.returncode, sweep.statuses("kernel")["known"]) == (0, "wrong_output")
    assert (changes(sweep)["mended"], "timing" in sweep.by("kernel")["mended"]) == ("not_comparable", True)
    sweep = gate(project, steps("known", "FACTOR=("), steps("sound", "FACTOR=3"), steps("added", "FACTOR=("))
    assert [result["against"]["new_failure"] for result in sweep.report["results"]] == [False, True, True]


def test_without_an_oracle_the_reference_is_the_previous_object(project):
    record(project, unjudged("right"), unjudged("wrong"))
    for until in ("validate", "time"):
        sweep = gate(project, unjudged("right", "MARK=1"), unjudged("wrong", "FACTOR=3"), until=until)
        assert sweep.statuses("kernel") == {"right": "ok", "wrong": "wrong_output"}
        assert {result["validation"]["reference"] for result in sweep.report["results"]} == {"previous"}


@pytest.mark.parametrize("what", ["oracle", "tolerance", "seed", "stage"])
def test_an_unchanged_object_is_validated_again_on_other_terms(project, what):
    project.write("oracle.py", "def twice(x, y):\n    y[...] = 2.00001 * x\n")
    spec = steps("twice", oracle="oracle.py")
    record(project, spec, until="compile" if what == "stage" else "validate")
    if what == "oracle":
        project.write("oracle.py", "def twice(x, y):\n    y[...] = 3 * x\n")
    spec |= {"tolerance": {"rtol": 1e-7}} if what == "tolerance" else {}
    [result] = gate(project, spec, arguments=["--seed", int(what == "seed")]).report["results"]
    assert (result["against"]["change"], result["against"]["carried"], "timing" in result) == (
        "identical",
        False,
        False,
    )
    assert result["ok"] == (what in ("seed", "stage"))


def test_what_cannot_be_compared_is_listed_and_judged_alone(project):
    record(project, steps("resized"), steps("never_ran", "FACTOR=3"), until="compile")
    sweep = gate(project, steps("resized", params={"n": 64}), steps("never_ran"))
    assert (set(changes(sweep).values()), verdicts(sweep), sweep.failures()) == ({"not_comparable"}, {}, [])
    assert "the tensor `x` differs" in sweep.process.stdout
    assert "the previous object fails today, as wrong_output" in sweep.process.stdout


def test_the_previous_object_runs_with_its_own_launch(project):
    spare = tensor("spare", access="scratch", **{"pass": False})
    record(project, steps("twice", launch={"args": [*ARGS, constexpr("STEPS", value=8)]}))
    assert verdicts(gate(project, steps("twice", launch={"args": [*ARGS, spare]}))) == {"twice": "faster"}


def test_same_bits_still_binds_a_changed_variant(project):
    def spec(factor):
        return steps("twice", same_bits=True, variants={"a": {}, "b": {"flags": [f"-DFACTOR={factor}", "-DMARK=1"]}})

    record(project, spec("2"))
    assert gate(project, spec("2.000001f")).statuses() == {"a": "ok", "b": "wrong_output"}


def test_a_tuned_case_keeps_its_best_until_its_space_changes(project):
    best = record(project, tuned({"STEPS": [8, 1]})).report["tuning"][0]["best"]
    for old in ("old", "out"):
        sweep = gate(project, tuned({"STEPS": [8, 1]}), old=old)
        assert (sweep.report["tuning"][0]["best"], sweep.report["work"]["heats"]) == (best, 0)
        assert changes(sweep, "variant") == dict.fromkeys(["default", "STEPS=8", "STEPS=1"], "identical")
    assert gate(project, tuned({"STEPS": [8, 2]})).report["tuning"][0]["best"] == {"STEPS": 2}


def with_points(*values, slowed=0, wrong=0):
    params = {"W": 8, "STEPS": f"32 if W == {slowed} else W", "FACTOR": f"3 if W == {wrong} else 2"}
    return tuned({"W": list(values)}, ["STEPS", "FACTOR"], params)


@pytest.mark.parametrize("edit", [{"slowed": 1}, {"wrong": 1}])
def test_a_best_that_fails_the_gate_is_not_kept(project, edit):
    assert record(project, with_points(1, 4)).report["tuning"][0]["best"] == {"W": 1}
    sweep = gate(project, with_points(1, 4, **edit))
    assert (sweep.process.returncode, sweep.report["tuning"][0]["best"]) == (1, None)
    again = gate(project, with_points(1, 4, **edit), old="out")
    assert (again.process.returncode, again.report["tuning"][0]["best"]) == (0, {"W": 4})


def test_points_are_gated_also_when_the_case_is_tuned_anew(project):
    record(project, with_points(1, 2, 4, wrong=2))
    sweep = gate(project, with_points(16, 4, 2, 1, wrong=2, slowed=1))
    assert changes(sweep, "variant") == {"W=16": "new", "W=1": "changed"} | dict.fromkeys(
        ["default", "W=4", "W=2"], "identical"
    )
    assert [sweep.report["against"][key] for key in ("regressions", "new_failures")] == [1, 0]
    assert sweep.report["tuning"][0]["best"] == {"W": 4}
    resized = gate(project, with_points(1, 2, 4, wrong=2, slowed=1), params={"n": 3000})
    assert (resized.process.returncode, resized.report["tuning"][0]["best"]) == (0, {"W": 4})


def test_without_an_oracle_a_wrong_object_stays_wrong(project):
    record(project, unjudged("k"))
    for old in ("old", "out", "out"):
        assert gate(project, unjudged("k", "FACTOR=3"), old=old).statuses() == {"default": "wrong_output"}


def test_a_gate_that_could_not_fail_says_so(project):
    record(project, steps("k"))
    assert "Is it the right one?" in gate(project, steps("k"), model="other").process.stdout
    project.describe(steps("k"), timing={"rounds": 4})
    process = project.ksweep("run", "inventory.json", "--against", "old")
    assert (process.returncode, "`rounds: 4`" in process.stderr) == (2, True)


def test_a_fleet_gates_and_its_exit_statuses_agree(project, fleet):
    record(project, steps("known", "FACTOR=3"), steps("slowed"))
    fleet.serve()
    fleet.join("a")
    for macro, status in (("MARK=1", 0), ("STEPS=8", 1)):
        project.describe(steps("known", "FACTOR=3"), steps("slowed", macro), **SETTINGS)
        sweep = int(fleet.ksweep("submit", "inventory.json", "--against", "old/report.json").stdout)
        for command in ("wait", "report"):
            assert ("Gate FAILED" if status else "Gate passed") in fleet.ksweep(command, sweep, status=status).stdout


def test_an_unsound_report_is_refused_and_a_dropped_confirmation_is_found(project):
    old = record(project, steps("twice"))
    sweep = gate(project, steps("twice", "STEPS=8"))
    path = sweep.folder / "evidence/cases-0000.json"
    cases = load(path)
    del cases["cases"][0]["record"]["bouts"][1:]
    path.write_text(json.dumps(cases))
    assert project.ksweep("audit", "out").stdout.startswith("missing_heat")

    next(old.folder.glob("objects/*")).write_bytes(b"other")
    for against, words in (("old", "changed_file"), ("absent", "is not a report")):
        process = project.ksweep("run", "inventory.json", "--against", against)
        assert (process.returncode, words in process.stderr) == (2, True)
