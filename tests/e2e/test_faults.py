"""All faults race in one heat, so each must also leave the others alone."""

import re

import pytest
from harness import KERNELS, entries, kernel, scalar, tensor

EXPECTED = {
    "ok": "right floods_its_output leaves_a_child",
    "wrong_output": """writes_nothing skips_the_last skips_its_zeros adds_to_its_output takes_the_max_with_its_output
        works_only_once replays_its_first_answer trusts_its_scratch is_slightly_off has_an_infinity swaps_two
        reads_past_its_input takes_the_max_past_its_input takes_the_min_before_its_input is_wrong_on_one_call
        goes_wrong_late""",
    "out_of_bounds": """writes_before_its_output writes_one_byte_past writes_past_its_input writes_past_its_scratch
        copies_a_guard adds_zero_past_the_end writes_far_past strays_late does_everything_wrong""",
    "input_modified": "flips_an_input_bit spoils_input_and_output spoils_its_input_late",
    "nondeterministic": "wobbles wobbles_late",
    "crashed": "aborts throws exits_with_success overflows_its_stack takes_all_memory crashes_late",
    "timed_out": "hangs hangs_late",
}
STATUSES = {name: status for status, names in EXPECTED.items() for name in names.split()}
ARGS = [tensor("x"), tensor("y", access="out"), tensor("scratch", access="scratch"), scalar("n")]
SOURCE = KERNELS / "faults.cpp"
ORACLE = {"source": str(SOURCE), "entry": "oracle"}


def faults(*names, **keys):
    return kernel("right", SOURCE, ARGS, variants=entries(*names), **keys)


@pytest.fixture(scope="module", params=[{"oracle": ORACLE}, {}], ids=["oracle", "baseline"])
def sweep(request, module_project):
    module_project.describe(faults(*STATUSES, timeout_seconds=60, **request.param))
    module_project.run("--until", "compile")
    if request.param:  # the oracle is compiled only when it is needed
        module_project.sweep(faults("right", timeout_seconds=60, **request.param), until="validate")
    module_project.describe(faults(*STATUSES, timeout_seconds=3, **request.param), timing={"rounds": 6, "batch_ms": 1})
    return module_project.run("--memory-limit", "256MiB")


def test_each_fault_has_its_status(sweep):
    assert sweep.statuses() == STATUSES


def test_the_others_are_still_timed(sweep):
    assert [name for name, result in sweep.by("variant").items() if "timing" in result] == EXPECTED["ok"].split()


@pytest.mark.parametrize(
    ("variant", "pattern"),
    [
        ("swaps_two", r"`y` has 2 of 100 elements wrong; first.* at \[\d+\]: got .*, expected "),
        ("has_an_infinity", r"at \[7\]: got inf"),
        ("skips_the_last", r"at \[99\]: got nan \(.*written"),
        ("replays_its_first_answer", "on fresh inputs"),
        ("writes_past_its_scratch", "`scratch`"),
        ("writes_before_its_output", "before.* `y`|`y`.* before"),
        ("flips_an_input_bit", r"`x`.*\[2\]"),
        ("wobbles", "deterministic: false"),
        ("aborts", "SIGABRT.*last words"),
        ("crashes_late", "while being timed"),
        ("hangs", "3 s"),
    ],
)
def test_the_reason_names_the_cause(sweep, variant, pattern):
    assert re.search(pattern, sweep.by("variant")[variant]["reason"])


def test_output_is_kept_up_to_its_limit(sweep):
    assert 2**20 <= (sweep.folder / sweep.by("variant")["floods_its_output"]["log"]).stat().st_size < 2**20 + 100
    assert "0123456789" not in sweep.process.stdout + sweep.process.stderr


def test_no_process_is_left(sweep, module_project):
    assert module_project.processes() == []


def test_a_wrong_baseline_does_not_stop_the_others_where_there_is_an_oracle(project):
    sweep = project.sweep(faults("crashes_late", "right", oracle=ORACLE))
    assert sweep.statuses() == {"crashes_late": "crashed", "right": "ok"}
    assert "timing" in sweep.by("variant")["right"]
    assert sweep.report["comparisons"] == []


@pytest.mark.parametrize("baseline", ["aborts", "skips_the_last", "writes_past_its_input"])
def test_nothing_passes_against_a_failed_baseline(project, baseline):
    assert project.sweep(faults(baseline, "right")).statuses() == {baseline: STATUSES[baseline], "right": "not_run"}


@pytest.mark.parametrize("baseline", ["reads_past_its_input", "adds_to_its_output", "trusts_its_scratch"])
@pytest.mark.parametrize("deterministic", [True, False])
def test_a_baseline_that_reads_paint_is_no_reference(project, baseline, deterministic):
    sweep = project.sweep(faults(baseline, "right", deterministic=deterministic))
    assert sweep.statuses() == {baseline: "wrong_output", "right": "not_run"}


def test_a_baseline_that_contradicts_itself_is_blamed_or_warned_of(project):
    baseline = "is_wrong_on_one_call"
    assert project.sweep(faults(baseline, "right")).statuses() == {baseline: "nondeterministic", "right": "not_run"}
    [result] = project.sweep(faults(baseline, deterministic=False)).report["results"]
    assert "differs from its own first answer" in result["warnings"][0]


@pytest.mark.parametrize("deterministic", [True, False])
def test_a_lenient_check_does_not_excuse_paint_in_the_outputs(project, deterministic):
    project.write("check.py", "def right():\n    return True\n")
    wrong = ["skips_the_last", "reads_past_its_input", "adds_to_its_output"]
    sweep = project.sweep(faults("right", *wrong, check="check.py", deterministic=deterministic))
    assert sweep.statuses() == {"right": "ok"} | dict.fromkeys(wrong, "wrong_output")


def test_bits_may_vary_where_the_spec_says_so_but_values_may_not(project):
    sweep = project.sweep(faults("wobbles", "goes_wrong_late", oracle=ORACLE, deterministic=False))
    assert sweep.statuses() == {"wobbles": "ok", "goes_wrong_late": "wrong_output"}


def test_a_case_too_large_for_the_host_is_refused(project):
    project.describe(kernel(), scenarios={"small": {"n": 10}, "huge": {"n": 2**30}, "after": {"n": 9}})
    sweep = project.run("--memory-limit", "1GiB")
    assert sweep.statuses("scenario") == {"small": "ok", "huge": "not_run", "after": "ok"}
    assert "too large" in sweep.by("scenario")["huge"]["reason"]
