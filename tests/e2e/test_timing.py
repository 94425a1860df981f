"""What is timed, and in which order. Speeds are the business of tests/bench."""

import math
import os
import re
import statistics

import pytest
from harness import kernel, scalar, tensor, wait_until

LEVELS = {f"O{n}": {"flags": [f"-O{n}"]} for n in (3, 1, 0)}


def test_a_fixed_protocol_is_followed_to_the_letter(project):
    sweep = project.sweep(kernel(variants=LEVELS), timing={"rounds": 6, "samples": 7, "warmup_ms": 2, "batch_ms": 1})
    [series] = sweep.heat()["series"]
    visits = [visit for visit in series["visits"] if not visit["control"]]
    assert len({tuple(visit["entrant"] for visit in visits[i : i + 3]) for i in range(0, 18, 3)}) == 6
    assert [len(visit["samples_us"]) for visit in series["visits"]] == [7] * 24
    assert {(c["stop"], c["confidence"]) for c in sweep.report["comparisons"]} == {("fixed_rounds", 0.96875)}


def test_the_figures_follow_from_the_samples(project):
    sweep = project.sweep(kernel(variants=LEVELS), scenarios={"a": {"n": 100}, "b": {"n": 1000}})
    rows = [row for row in sweep.report["comparisons"] if row["candidate"] == "O0"]
    for row, result in zip(rows, sweep.report["results"][2::3], strict=True):
        visits = [visit for visit in sweep.heat(result)["series"][0]["visits"] if not visit["control"]]
        base, own = ([statistics.median(v["samples_us"]) for v in visits if v["entrant"] == e] for e in (0, 2))
        ratios = [a / b for a, b in zip(own, base, strict=True)]
        assert result["timing"]["e2e_throughput"]["rounds_us"] == own
        assert (row["rounds"], row["median"]) == (ratios, statistics.median(ratios))
        assert row["wins"] == sum(ratio < 1 for ratio in ratios)
        assert len(ratios) % 6 == 0
    summary = sweep.report["candidates"][1]
    assert (summary["candidate"], summary["cases"]) == ("O0", 2)
    assert summary["geometric_mean"] == pytest.approx(math.sqrt(rows[0]["median"] * rows[1]["median"]))
    assert summary["all_rounds_worse"] == sum(row["minimum"] > 1 for row in rows)


def test_too_few_rounds_give_no_verdict(project):
    sweep = project.sweep(kernel(variants=LEVELS), timing={"rounds": 4})
    assert sweep.verdicts() == {"O1": "unsure", "O0": "unsure"}
    assert "too few" in sweep.report["comparisons"][0]["reason"]


def test_latency_and_a_cold_cache_time_single_calls(project):
    sweep = project.sweep(
        kernel("twice@warm", timing={"modes": ["e2e_throughput", "e2e_latency", "gpu_latency"]}),
        kernel("twice@cold", timing={"cache": "cold"}),
    )
    batched = {
        (series["cache"], series["mode"]): series["visits"][0]["calls"] > 1
        for result in sweep.report["results"]
        for series in sweep.heat(result)["series"]
    }
    assert batched == {
        ("warm", "e2e_throughput"): True,
        ("warm", "e2e_latency"): False,
        ("cold", "e2e_throughput"): False,
    }


def test_kernels_with_state_get_batches_of_one_length(project):
    sweep = project.sweep(kernel(args=[tensor("x"), tensor("y"), scalar("n")], variants=LEVELS))
    assert len({visit["calls"] for visit in sweep.heat()["series"][0]["visits"]}) == 1


def test_a_kernel_that_its_own_output_speeds_up_is_timed_on_restored_inputs_alone(project):
    project.write("k.cpp", '#include <unistd.h>\nextern "C" void k(int* done) { if (!*done) usleep(100); *done = 1; }')
    sweep = project.sweep(kernel("k", "k.cpp", [tensor("done", "i32", [1])]), timing={"batch_ms": 20, "rounds": 2})
    assert {visit["calls"] for visit in sweep.heat()["series"][0]["visits"]} == {1}


@pytest.mark.parametrize("threads", [1, 2])
def test_openmp_threads_are_counted_pinned_and_recorded(project, threads):
    if len(os.sched_getaffinity(0)) < threads:
        pytest.skip("too few cores")
    project.write(
        "k.cpp",
        """
        #include <omp.h>
        #include <sched.h>
        extern "C" void k(int* team, int* allowed, int* core) {
          #pragma omp parallel
          {
            cpu_set_t set;
            sched_getaffinity(0, sizeof set, &set);
            const int i = omp_get_thread_num();
            team[i] = omp_get_num_threads(), allowed[i] = CPU_COUNT(&set), core[i] = sched_getcpu();
          }
        }
        """,
    )
    project.write(
        "check.py", "def k(team, allowed, core):\n    assert {*team} == {len({*core})} and {*allowed} == {1}\n"
    )
    project.environment["OMP_NUM_THREADS"] = "5"
    args = [tensor(name, "i32", [threads], access="out") for name in ("team", "allowed", "core")]
    sweep = project.sweep(kernel("k", "k.cpp", args, flags=["-fopenmp"], check="check.py"), timing={"threads": threads})
    assert sweep.failures() == []
    assert sweep.report["environments"]["threads"] == [threads]
    assert len(sweep.heat()["cores"]) == threads


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="too few cores")
@pytest.mark.parametrize("overlaps", [False, True])
def test_compiles_go_on_beside_a_timed_heat_only_when_asked_and_on_other_cores(project, fleet, overlaps):
    script = f'#!/bin/sh\ngrep Cpus_allowed_list /proc/self/status > {project.folder}/cores\nexec c++ "$@"\n'
    compiler = project.write("cxx", script)
    compiler.chmod(0o755)
    fleet.serve()
    fleet.join("a", "--cxx", compiler, *["--compile-while-timing"] * overlaps)
    project.describe(fleet.gated_kernel(), timing={"rounds": 2})
    timed = int(fleet.ksweep("submit", "inventory.json").stdout)
    wait_until(fleet.begun)
    project.describe(kernel(), until="compile")
    compiled = int(fleet.ksweep("submit", "inventory.json").stdout)
    if overlaps:
        assert (fleet.report(compiled).failures(), fleet.status(timed)["state"]) == ([], "running")
    else:
        # In this time it would have been done several times over.
        fleet.ksweep("wait", fleet.submit("--budget=1.5s"), status=1)
        assert fleet.status(compiled)["done"] == 0
    fleet.open_gate()
    sweep = fleet.report(timed)
    assert sweep.report["environments"]["hosts"][0]["compile_while_timing"] == overlaps
    assert fleet.report(compiled).failures() == []
    last_of_compiler = int(re.findall(r"\d+", (project.folder / "cores").read_text())[-1])
    assert not overlaps or last_of_compiler < sweep.heat()["cores"][0]


@pytest.mark.parametrize(("stage", "keys"), [("compile", set()), ("validate", {"validation"})])
def test_until_stops_after_its_stage(project, stage, keys):
    project.describe(kernel())
    [result] = project.run("--until", stage).report["results"]
    assert result["ok"]
    assert result.keys() & {"validation", "timing"} == keys
