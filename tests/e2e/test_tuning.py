import csv
import json
import re

import pytest
from harness import DOUBLE, KERNELS, ROOT, SHARED, constexpr, device_kernel, kernel, load, scalar, tensor

ORACLE = {"source": str(KERNELS / "device_faults.py"), "entry": "twice"}
ARGS = [tensor("x"), tensor("y", access="out"), scalar("n")]


def tuned(space, macros=None, params=None, **tune):
    args = [*ARGS, *map(constexpr, macros or space)]
    return kernel(
        source=KERNELS / "steps.cpp", args=args, params=params or {}, oracle=ORACLE, tune={"space": space, **tune}
    )


def planned(project, *arguments):
    process = project.ksweep("plan", "--json", *(arguments or ["inventory.json"]))
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def tuning(sweep):
    [row] = sweep.report["tuning"]
    return row, {point["name"]: point["outcome"] for point in row["points"]}


def test_plan_lists_the_candidates_by_score_with_their_derived_params(project):
    space = {"A": [4, 1, 4], "B": "range(1, min(4, n))", "T": ["fp16"]}
    spec = tuned(space, params={"area": "A * B"}, where=["area <= 8"], score="abs(area - 3)", keep=3)
    project.describe(spec)
    plan = planned(project)
    [case] = plan["cases"]
    found = [(c["name"], c["params"]["area"], c["score"], c["kept"]) for c in case["tuning"]["candidates"]]
    assert found == [
        ("A=1,B=3,T=fp16", 3, 0, True),
        ("A=4,B=1,T=fp16", 4, 1, True),
        ("A=1,B=2,T=fp16", 2, 1, True),
        ("A=1,B=1,T=fp16", 1, 2, False),
        ("A=4,B=2,T=fp16", 8, 5, False),
    ]
    assert [variant["args"]["B"] for variant in case["variants"]] == [1, 3, 1, 2]
    assert plan["counts"]["results"] == 4


@pytest.mark.skipif(not SHARED.exists(), reason="the reference reports are not there")
def test_the_shipped_cost_model_gives_the_reference_audits_candidates(project):
    reference = load(SHARED / "reference-reports/gpu-replay-audit.json")["automatic_candidates"]
    cases = planned(project, ROOT / "configs/gpu-tune.yaml")["cases"]
    assert sum(len(case["tuning"]["candidates"]) for case in cases) == 468
    for case in cases:
        expected = sorted(reference[f"{case['kernel']}_{case['scenario']}"], key=lambda c: c["score"])
        for ours, theirs in zip(case["tuning"]["candidates"], expected, strict=True):
            assert {key: ours["params"][key] for key in theirs} == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("tune", "words"),
    [
        ({"space": {"STEPS": [1], "STEP": [1, 2]}}, "`STEP` is tuned, but nothing uses it"),
        ({"space": {"STEPS": [1], "n": [100, 200]}}, "`x` differs between `STEPS=1,n=200`"),
        ({"space": {"STEPS": "range(3, 1)"}}, "`STEPS` has no values"),
        ({"space": {"STEPS": "range(1, 9, 0)"}}, "cannot be 0"),
        ({"space": {"STEPS": "range(2**62)"}}, "over 65536 values"),
        ({"space": dict.fromkeys(("STEPS", "A", "B", "C"), "range(60000)")}, "the limit is 2^53"),
        ({"space": {"STEPS": [1]}, "where": "STEPS > 1"}, "`where` leaves none"),
        ({"space": {"STEPS": [1, 0]}, "score": "1 / STEPS"}, "at STEPS=0"),
        ({"space": {"STEPS": [1]}, "score": "fp16"}, "not a finite number"),
        ({"space": {"STEPS": [1]}, "keep": 1}, "needs a `score`"),
    ],
)
def test_a_mistake_in_a_space_is_named(project, tune, words):
    project.describe(tuned({"STEPS": [1]}) | {"tune": tune})
    process = project.ksweep("run", "inventory.json")
    assert (process.returncode, process.stderr.startswith("spec.json:"), words in process.stderr) == (2, True, True)


def test_the_fastest_right_point_wins_and_only_its_replay_is_a_comparison(project):
    params = {"STEPS": 16, "FACTOR": "3 if STEPS == 1 else 2"}
    spec = tuned({"STEPS": [64, 16, 1, 2, 8], "IDLE": [0, 1]}, ["STEPS", "IDLE", "FACTOR"], params, score="STEPS")
    sweep = project.sweep(spec, params={"n": 2000})
    row, outcomes = tuning(sweep)
    assert (row["best"], row["verdict"], row["ties"]) == ({"STEPS": 2, "IDLE": 0}, "faster", ["STEPS=2,IDLE=1"])
    assert (row["candidates"], row["measured"], sweep.counts["code_objects"]) == (10, 4, 5)
    assert (sweep.statuses()["STEPS=1,IDLE=0"], outcomes["STEPS=1,IDLE=0"]) == ("wrong_output", "failed")
    assert sweep.verdicts() == {
        f"STEPS={steps},IDLE={idle}": verdict
        for steps, verdict in ((16, "identical"), (2, "faster"))
        for idle in (0, 1)
    }
    assert row["ratio"] == next(c["median"] for c in sweep.report["comparisons"] if c["verdict"] == "faster")
    results = sweep.by("variant")
    assert results["STEPS=2,IDLE=0"]["evidence"] == results["default"]["evidence"]
    assert results["STEPS=8,IDLE=0"]["evidence"] != results["default"]["evidence"]
    assert row["cost_model"]["rank_correlation"] == pytest.approx(1)
    [best] = json.loads(project.ksweep("report", "last", "--format", "best").stdout)["best"]
    assert (best["kernel"], best["device"], best["params"]) == ("twice", row["device"], row["best"])
    assert "STEPS=2,IDLE=0" in sweep.process.stdout.partition("Tuning")[2]
    assert "STEPS=1,IDLE=1 on cpu: wrong_output" in project.ksweep("log", "last").stdout


def test_a_baseline_that_beats_every_point_stays(project):
    row, _ = tuning(project.sweep(tuned({"STEPS": [8, 16]}, params={"STEPS": 1}), params={"n": 2000}))
    assert (row["best"], row["variant"], row["ratio"], row["ties"]) == ({"STEPS": 1}, "default", 1, [])


def test_equal_points_are_ties(project):
    row, outcomes = tuning(project.sweep(tuned({"MARK": [0, 1, 2]}), params={"n": 4000}, timing={"min_effect": 0.5}))
    assert (row["verdict"] != "faster", sorted(outcomes.values())) == (True, ["best", "tied", "tied"])


def test_a_point_that_does_not_fit_the_device_is_no_result(project):
    spec = device_kernel("opencl", tune={"space": {"width": [64, 32, 65536]}})
    spec["launch"] |= {"grid": ["cdiv(n, width)"], "block": ["width"]}
    sweep = project.sweep(spec, targets=["opencl"])
    row, outcomes = tuning(sweep)
    assert (sweep.process.returncode, outcomes["width=65536"], row["measured"]) == (0, "unfit", 2)
    assert (list(sweep.statuses()), sweep.counts["compiles"]) == (["default", "width=64", "width=32"], 1)


@pytest.mark.parametrize("until", ["compile", "validate"])
def test_an_earlier_stage_names_no_best(project, until):
    sweep = project.sweep(tuned({"STEPS": [1, 2]}), until=until)
    assert (tuning(sweep)[0]["best"], sweep.failures(), sweep.counts["results"]) == (None, [], 3)


def searched(budget):
    """Of 10^9 points, which differ in a scalar."""
    spec = tuned(dict.fromkeys("abc", "range(1000)"), budget=budget, where="a != b")
    spec["launch"]["args"] = [*ARGS, scalar("spins", expr="abs(a - 700) + abs(b - 200) + abs(c - 500)")]
    return spec | {"source": "spin.cpp"}


SPIN = """
    extern "C" void twice(const float* x, float* y, int n, int spins) {
      for (volatile int i = 0; i < 20 * spins; i = i + 1) {}
      for (int i = 0; i < n; ++i) y[i] = 2 * x[i];
    }
"""


def test_a_large_space_is_searched_within_its_budget_on_a_fleet(project, fleet):
    project.write("spin.cpp", SPIN)
    project.describe(searched(90))
    fleet.serve()
    for name in "ab":
        fleet.join(name)
    sweep = fleet.report(int(fleet.ksweep("submit", "inventory.json").stdout))
    row, _ = tuning(sweep)
    assert (row["method"], row["tried"], row["verdict"], sweep.failures()) == ("search", 90, "faster", [])
    assert row["candidates"] == pytest.approx(10**9, rel=0.01)
    assert row["variant"] not in [point["name"] for point in row["points"][:45]]


def test_a_search_ends_in_time_for_its_replay(project):
    project.write("spin.cpp", SPIN)
    project.describe(searched(4096), timing={"warmup_ms": 2})
    sweep = project.run("--budget", "20s")
    row, _ = tuning(sweep)
    assert (sweep.failures(), row["tried"] < 4096, row["verdict"]) == ([], True, "faster")


def test_an_unsure_replay_does_not_crown_a_point_that_is_behind(project):
    sweep = project.sweep(tuned({"STEPS": [1, 8]}, params={"STEPS": 1}), params={"n": 2000}, timing={"rounds": 4})
    assert (tuning(sweep)[0]["best"], tuning(sweep)[0]["ties"]) == ({"STEPS": 1}, ["default"])


@pytest.mark.parametrize("values", [["'?'", 40, 1, "'!'"], ["'?'", 1]])
def test_a_first_value_that_does_not_compile_leaves_the_race_to_the_others(project, values):
    sweep = project.sweep(tuned({"STEPS": values}), params={"n": 2000})
    row, outcomes = tuning(sweep)
    assert (row["best"], row["baseline"], outcomes["STEPS=?"]) == ({"STEPS": 1}, f"STEPS={values[1]}", "failed")
    assert (sweep.statuses()["default"], "the baseline did not build" in sweep.process.stdout) == (
        "compile_error",
        True,
    )


def test_a_wrong_point_does_not_stand_in_for_the_baseline(project):
    spec = tuned({"FACTOR": ["'?'", 3, 2], "STEPS": [40, 1]})
    row, _ = tuning(project.sweep(spec, params={"n": 2000}))
    assert (row["best"], row["baseline"]) == ({"FACTOR": 2, "STEPS": 1}, "FACTOR=2,STEPS=40")
    assert tuning(project.run("--against=out", out="gated"))[0]["best"] == row["best"]
    del spec["oracle"]
    assert tuning(project.sweep(spec))[0]["best"] is None


def test_first_values_that_where_refuses_do_not_win(project):
    row, _ = tuning(project.sweep(tuned({"STEPS": [1, 40]}, where=["STEPS > 1"]), params={"n": 2000}))
    assert (row["best"], row["verdict"]) == ({"STEPS": 40}, "slower")


def test_one_compile_error_is_listed_once(project):
    project.write("twice.cpp", 'extern "C" void absent(); extern "C" void twice() { absent(); asm("no"); }')
    sweep = project.sweep(tuned({"MARK": [1, 2, 3]}) | {"source": "twice.cpp"}, until="compile")
    assert (len(sweep.failures()), sweep.process.stdout.count("compile_error: ")) == (4, 1), sweep.process.stdout


@pytest.mark.parametrize("until", ["compile", "validate"])
def test_a_sweep_that_times_nothing_tries_its_whole_budget_and_starts_where_it_is_told(project, until):
    project.describe(tuned({"MARK": "range(1000)"}, budget=9, start=[{"MARK": "n + 7"}]), until=until)
    [case] = planned(project)["cases"]
    assert (len(case["variants"]), case["variants"][1]["name"]) == (1 + 9, "MARK=107")


def test_where_takes_resources_and_the_csv_has_a_column_for_each_param_and_resource(project):
    project.write("k.cpp", DOUBLE + 'void filler() { asm(".fill " TEXT(MARK) ", 1, 0x90"); }')
    spec = tuned({"MARK": [1, 9000], "mode": ["'=a'"]}, ["MARK"], where=["code_bytes < 5000 and mode == '=a'"])
    spec["launch"]["args"][2] = scalar("n", expr="n if mode else 0")
    spec |= {"source": "k.cpp", "flags": ["-DTEXT(x)=WORD(x)", "-DWORD(x)=#x"]}
    sweep = project.sweep(kernel("other", entry="twice"), spec, until="compile")
    row, outcomes = tuning(sweep)
    assert (sweep.failures(), list(outcomes.values())) == ([], ["unranked", "unfit"])
    assert re.fullmatch(r"with code_bytes=9\d+, it does not meet `code_bytes < 5000 .*`", row["points"][1]["reason"])
    lines = list(csv.DictReader(project.ksweep("report", "out", "--format=csv").stdout.splitlines()))
    assert [(line["n"], line["MARK"], line["param.mode"]) for line in lines] == [("100", "", "")] + 2 * [
        ("100", "1", "'=a")
    ]
    assert int(lines[2]["code_bytes"]) == row["points"][0]["resources"]["code_bytes"]


def test_calls_compiles_and_oracles_have_time_limits_of_their_own(project):
    project.write(
        "twice.cpp", DOUBLE + 'extern "C" void hangs(float*, float*, int) { for (volatile int i = 0;;) i = 0; }'
    )
    project.write("slow.py", "import time\ndef twice(x, y):\n    time.sleep(0.05)\n    y[...] = 2 * x\n")
    hangs = kernel("hangs", timeout_seconds={"call": 1}, oracle={"source": "slow.py", "entry": "twice"})
    slow = hangs | {"kernel": "slow", "entry": "twice", "timeout_seconds": {"oracle": 0.001}}
    hasty = kernel("hasty", entry="twice", flags="-O1", timeout_seconds={"compile": 0.001})
    results = project.sweep(hangs, slow, hasty).by("kernel")
    assert [result["status"] for result in results.values()] == ["timed_out", "not_run", "timed_out"]
    assert (results["hangs"]["reason"], results["hasty"]["code_object_sha256"]) == (
        "it did not return within 1 s",
        None,
    )
