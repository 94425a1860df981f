"""Compiles random points of vLLM's MoE space, beside a warm loop over Triton's own compile on the same cores.

usage: moe_space.py [--points N] [--turns N] [TARGET...]
"""

import argparse
import json
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench import BIN, HERE, print_table, timed
from ksweep.moe import routing
from ksweep.moe.gpus import Gpu
from ksweep.moe.launches import Launches
from ksweep.moe.layer import Layer
from ksweep.moe.server import Server

sys.path.append(str(HERE.parent / "e2e"))
import plain_triton

CORES = len(os.sched_getaffinity(0))
QWEN3 = Layer(experts=128, top_k=8, hidden=2048, width=768)
TOKENS = 512
SERVER = Server("vllm")


def ksweep(folder, target, points, until):
    """A cold sweep of the layer's first product."""
    gpu = Gpu.usual(target)
    kernel = Launches(SERVER, QWEN3, gpu, TOKENS, SERVER.present_config(QWEN3, gpu, TOKENS)).tuned_kernel(points, [])
    kernel |= {"steps": kernel["steps"][:1], "flags": []}
    shutil.copy(routing.__file__, folder)
    (folder / "m.json").write_text(json.dumps({"model": "m", "kernels": [kernel], "targets": [target]}))
    command = [BIN / "ksweep", "run", "m.json", f"--until={until}", f"--state={until}.state", f"--out={until}"]
    seconds = timed(command, statuses=(0, 1), cwd=folder)
    return seconds, plain_triton.jobs_of_points(folder / until, SERVER.module)


def warm_up(job, folder, ready):
    os.environ.update(
        TRITON_CACHE_DIR=tempfile.mkdtemp(dir=folder), TRITON_DISABLE_LINE_INFO="1", TRITON_STORE_BINARY_ONLY="1"
    )
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    plain_triton.prepare([job])
    plain_triton.shared_and_hash_of(job | {"flags": ["enable_fp_fusion=0"]})
    ready.wait()


def warm_loop(folder, jobs):
    with ProcessPoolExecutor(CORES, None, warm_up, (jobs[0], folder, multiprocessing.Barrier(CORES))) as pool:
        pool.submit(int).result()
        start = time.perf_counter()
        found = list(pool.map(plain_triton.shared_and_hash_of, jobs))
        return time.perf_counter() - start, found


def turn(folder, target, points):
    compiling, jobs = ksweep(folder, target, points, "compile")
    looping, found = warm_loop(folder, jobs)
    fitting, stopped = ksweep(folder, target, points, "fit")
    for job, fit, (shared, digest) in zip(jobs, stopped, found, strict=True):
        assert digest is None or (job["shared"], fit["shared"], job["object"] or digest) == (shared, shared, digest), (
            job
        )
        assert digest is not None or job["object"] is None
    objects, failures = sum(bool(job["object"]) for job in jobs), found.count((None, None))
    print(f"{target}: {objects} objects are Triton's, and Triton fails on {failures} points", file=sys.stderr)
    return looping, compiling, fitting


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("targets", nargs="*", default=["sm_90", "gfx942"])
    parser.add_argument("--points", type=int, default=240)
    parser.add_argument("--turns", type=int, default=3)
    options, rows = parser.parse_args(), []
    for target in options.targets:
        turns = []
        for _ in range(options.turns):
            with tempfile.TemporaryDirectory() as folder:
                turns.append(turn(Path(folder), target, options.points))
        loop, *ours = map(statistics.median, zip(*turns, strict=True))
        rows.append([target, f"{loop:.1f}", *(text for s in ours for text in (f"{s:.1f}", f"{loop / s:.2f}"))])
    print_table(
        ["", "Warm loop, s", "`--until compile`, s", "Times as fast", "`--until fit`, s", "Times as fast"], rows
    )


if __name__ == "__main__":
    main()
