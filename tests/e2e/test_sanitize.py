"""Faults that right outputs hide."""

import re

import pytest
from harness import KERNELS, ROOT, device_kernel, entries, kernel, scalar, tensor
from test_gpu_drivers import gpu, nvidia  # noqa: F401

ORACLE = "def twice(x, y):\n    y[...] = 2 * x\n"
HIDDEN = """
    #include <climits>
    #include <thread>
    #define KERNEL(name) extern "C" void name(const float* x, float* y, int n)
    KERNEL(twice) { for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }
    KERNEL(reads_one_byte_more) { twice(x, y, n); (void)((volatile const char*)x)[4 * n]; }
    KERNEL(reads_before) { twice(x, y, n); (void)((volatile const float*)x)[-1]; }
    KERNEL(overruns_its_heap) { volatile float* own = new float[n]; own[n] = 1; twice(x, y, n); }
    KERNEL(overflows) { volatile int most = INT_MAX; most = most + n; twice(x, y, n); }
"""
THREADED = """
    #include <thread>
    #define KERNEL(name) extern "C" void name(const float* x, float* y, int n)
    static volatile int count;
    KERNEL(twice) {
      int total = 0;
      #pragma omp parallel
      {
        #pragma omp for reduction(+ : total)
        for (int i = 0; i < n; ++i) y[i] = x[i], ++total;
        #pragma omp for schedule(dynamic)
        for (int i = 0; i < n; ++i) y[n - 1 - i] *= 2;
        #pragma omp critical
        count = count + 1;
      }
    }
    KERNEL(counts_in_openmp) {
      #pragma omp parallel for
      for (int i = 0; i < n; ++i) y[i] = 2 * x[i], count = count + 1;
    }
    KERNEL(counts_in_a_thread) {
      std::thread other([] { count = 1; });
      count = 2;
      other.join();
      for (int i = 0; i < n; ++i) y[i] = 2 * x[i];
    }
"""
OPENCL = """
    #define KERNEL(name) kernel void name(global const float* x, global float* y, int n)
    #define THROUGH_LOCAL(SYNC) { local float t[64]; int l = get_local_id(0), i = get_global_id(0); \\
      t[l] = i < n ? x[i] : 0; SYNC; \\
      if (l == 63) for (int k = 0; k < 64; ++k) if (i - k < n) y[i - k] = 2 * t[63 - k]; }
    KERNEL(right) THROUGH_LOCAL(barrier(CLK_LOCAL_MEM_FENCE))
    KERNEL(no_barrier) THROUGH_LOCAL()
    KERNEL(reads_past) { int i = get_global_id(0); float v = ((volatile global float*)x)[i]; if (i < n) y[i] = 2 * v; }
"""


def reasons(sweep):
    return {name: result["reason"] for name, result in sweep.by("variant").items()}


@pytest.mark.parametrize("options", [["--sandbox"], ["--cxx", "clang++-19"]])
def test_cpp_is_checked_to_the_byte_and_the_ordinary_build_is_timed(project, options):
    project.write("k.cpp", HIDDEN)
    project.write("oracle.py", ORACLE)
    faults = ("reads_one_byte_more", "reads_before", "overruns_its_heap", "overflows")
    variants = entries("twice", *faults)
    project.describe(
        kernel(source="k.cpp", oracle="oracle.py", variants=variants), params={"n": 99}, timing={"rounds": 2}
    )
    plain = project.run(*options)
    assert plain.complaints() == []
    sweep = project.run("--sanitize", *options)
    assert sweep.statuses() == dict.fromkeys(faults, "out_of_bounds") | {"twice": "ok", "overflows": "crashed"}
    found = reasons(sweep)
    assert (
        found["reads_one_byte_more"] == "AddressSanitizer at k.cpp:5: it reads 1 byte at byte 396 of `x`, which has 396"
    )
    assert "at byte -4 of `x`" in found["reads_before"] and "heap-buffer-overflow" in found["overruns_its_heap"]
    assert re.match(r"UBSan at k.cpp:8:\d+: signed integer overflow", found["overflows"])
    timed = sweep.by("variant")["twice"]
    assert timed["timing"] and timed["code_object_sha256"] == plain.by("variant")["twice"]["code_object_sha256"]


@pytest.mark.parametrize("options", [["--sandbox"], ["--cxx", "clang++-19"]])
def test_threads_race_unless_openmp_orders_them(project, options):
    project.write("k.cpp", THREADED)
    project.write("oracle.py", ORACLE)
    variants = entries("twice", "counts_in_openmp", "counts_in_a_thread")
    threaded = kernel(source="k.cpp", oracle="oracle.py", flags=["-fopenmp"], variants=variants)
    project.describe(threaded, until="validate", sanitize=True)
    sweep = project.run(*options)
    assert sweep.statuses() == {"twice": "ok", "counts_in_openmp": "data_race", "counts_in_a_thread": "data_race"}
    assert re.search(r"at k.cpp:18 races with a \w+ at k.cpp:18", reasons(sweep)["counts_in_openmp"])


def test_steps_tables_and_strides_stay_clean(project):
    project.write(
        "k.cpp", 'extern "C" void k(float** t, float* y, int n) { while (n--) y[n] += t[0][2 * n] * t[1][n]; }'
    )
    args = [tensor("a", strides=[2], offset=1), tensor("b"), tensor("y", access="out"), scalar("n")]
    steps = [{"fill": "y", "value": 1}, {"copy": "b", "to": "y"}, {"args": ["t", "y", "n"]}]
    stepped = kernel("k", "k.cpp", [*args, {"name": "t", "pointers": ["a", "b"]}], steps=steps)
    project.describe(stepped, until="validate", sanitize=True, params={"n": 100_000})
    sweep = project.run()
    assert sweep.complaints() == [] and "notes" not in sweep.report["results"][0]


def test_a_missing_tool_says_what_to_install(project):
    script = '#!/bin/sh\ncase "$*" in *-fsanitize*) echo "ld: cannot find -lasan"; exit 1;; esac\nexec g++ "$@"\n'
    project.write("cxx", script).chmod(0o755)
    project.describe(kernel(), sanitize=True)
    [result] = project.run("--cxx", "./cxx").report["results"]
    assert result["status"] == "not_run" and "needs AddressSanitizer; install libasan" in result["reason"]


def test_oclgrind_finds_races_and_stray_reads(project):
    project.write("k.cl", OPENCL)
    variants = entries("right", "no_barrier", "reads_past")
    project.describe(device_kernel("opencl", source="k.cl", variants=variants), targets=["opencl"], until="validate")
    sweep = project.run("--sanitize", "--sandbox")
    assert sweep.statuses() == {"right": "ok", "no_barrier": "data_race", "reads_past": "out_of_bounds"}
    assert reasons(sweep)["reads_past"].startswith("Oclgrind at k.cl:7: Invalid read of size 4")


def test_the_interpreter_tells_races_from_locks_and_atomics(project):
    right = ("atomic", "locked", "last_one_adds", "in_turn", "masks_again")
    racing = ("plain", "first_one_zeroes", "does_not_wait", "unlocks_early", "relaxed_count")
    project.write("oracle.py", "def total(x, y):\n    y[...] = x.sum()\n")
    args = [tensor("x", init="rand"), tensor("y", shape=[1], access="inout", init="zeros")]
    args += [tensor("parts", shape=[4], access="scratch"), tensor("lock", "i32", [1], access="scratch", init="zeros")]
    total = {"kernel": "total", "source": str(KERNELS / "races.py"), "oracle": "oracle.py"}
    total |= {
        "launch": {"grid": [4], "args": [*args, scalar("n")]},
        "variants": entries(*right, *racing, "no_other", "no_mask"),
    }
    assert project.sweep(total, targets=["interpreter"]).failures() == []
    sweep = project.run("--sanitize")
    expected = dict.fromkeys(right, "ok") | dict.fromkeys(racing, "data_race")
    assert sweep.statuses() == expected | {"no_other": "wrong_output", "no_mask": "out_of_bounds"}
    assert re.fullmatch(
        r"races.py:(\d+): program \(1, 0, 0\) reads element 0 of `y`, which program \(0, 0, 0\) "
        r"writes at races.py:\1, .*",
        reasons(sweep)["plain"],
    )
    assert re.search(r"no `other` \(races.py:\d+\) reaches `y`", reasons(sweep)["no_other"])


def test_launches_of_python_functions_are_sanitized_and_what_has_no_sanitizer_says_so(project):
    project.write("races.py", (KERNELS / "races.py").read_text())
    project.write(
        "ops.py",
        """
        import torch, races
        def eager(x):
            return x.sum(0, keepdim=True)
        def replayed(x, kernel=races.plain):
            kernel[(4,)](x, y := x.new_zeros(1), x, x, len(x))
            return y
        def in_python(x):
            return replayed(x * 1)
        def leaks(x):
            return replayed(x * 1, races.no_other)
        """,
    )
    variants = {name: {"entry": name, "when": "target != 'cpu'"} for name in ("replayed", "in_python", "leaks")}
    total = kernel(
        "eager", "ops.py", [tensor("x", init="rand"), tensor("y", shape=[1], access="out")], language="python"
    )
    project.describe(total | {"variants": {"eager": {}} | variants}, targets=["interpreter", "cpu"], until="validate")
    sweep = project.run("--sanitize")
    assert sweep.statuses() == {
        "eager": "ok",
        "replayed": "data_race",
        "in_python": "data_race",
        "leaks": "wrong_output",
    }
    assert all(reasons(sweep)[name].count("races.py:") == 2 for name in ("replayed", "in_python"))
    assert any("it was not sanitized" in note for note in sweep.by("target")["cpu"]["notes"])


# It prints what NVIDIA's manual shows, around the real `ksweep-worker --cuda-process`.
COMPUTE_SANITIZER = """
    #!/bin/bash
    export STAND_IN={folder} STAND_IN_SECOND_CONTEXT=1 STAND_IN_VENDOR=nvidia
    echo "========= COMPUTE-SANITIZER"
    cat {folder}/$2 2>/dev/null || echo "========= ERROR SUMMARY: 0 errors"
    exec "${{@: -2}}"
"""


@nvidia
def test_each_tool_of_compute_sanitizer_watches_one_call(project, gpu):  # noqa: F811
    project.write("bin/compute-sanitizer", COMPUTE_SANITIZER.format(folder=gpu.folder)).chmod(0o755)
    project.environment["PATH"] = f"{project.folder / 'bin'}:{project.environment['PATH']}"
    project.describe(gpu.kernel("right"), targets=[gpu.target], until="validate", sanitize=True)
    for tool, printed, status in (
        ("none", "", "ok"),
        ("synccheck", "Error: Target application terminated before first instrumented API call", "not_run"),
        (
            "racecheck",
            "Error: Race reported between Write access at right+0x50 in k.h:7\n=========   and Read",
            "data_race",
        ),
        ("memcheck", "Invalid __global__ read of size 4 bytes\n=========     at right+0x70 in k.h:7", "out_of_bounds"),
    ):
        (gpu.folder / tool).write_text(f"========= {printed}\n")
        assert project.run().statuses() == {"right": status}


@pytest.mark.full
@pytest.mark.parametrize(
    "arguments",
    [
        "cpu-native.yaml",
        "demo.yaml",
        "gpu-rows.yaml --target opencl --scenario 37x769",
        "split-k.yaml --target opencl --target interpreter --scenario 17x*",
        "triton.yaml --target interpreter",
    ],
)
def test_the_shipped_kernels_stay_clean(project, arguments):
    name, *options = arguments.split()
    assert project.run("--sanitize", "--until=validate", *options, inventory=ROOT / "configs" / name).failures() == []
