"""Triton compiles that stop early, or skip stages whose input has been seen."""

import plain_triton
import pytest
from harness import constexpr, kernel, scalar, tensor

SOURCE = """
    import triton
    import triton.language as tl

    @triton.jit
    def sums(x, y, n, BLOCK: tl.constexpr, IGNORED: tl.constexpr):
        at = tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
        total = tl.zeros((BLOCK, BLOCK), tl.float32)
        for i in range(n):
            tile = tl.load(x + at + i * BLOCK * BLOCK)
            total += tl.dot(tile, tile) * 1.5
        tl.store(y + at, total * total + THREADS)
"""


def sums(project, space, threads="0", **keys):
    project.write("k.py", SOURCE.replace("THREADS", threads))
    args = [tensor("x", "fp16", [1 << 20]), tensor("y", shape=[1 << 16], access="out"), scalar("n")]
    spec = kernel("sums", "k.py", [*args, constexpr("BLOCK"), constexpr("IGNORED")], tune={"space": space}, **keys)
    spec["params"] = {"BLOCK": 32, "IGNORED": 0, "warps": 4, "stages": 2}
    spec["launch"] |= {"grid": [1], "num_warps": "warps", "num_stages": "stages"}
    return spec


def compiled(project, target, spec, out="out"):
    project.describe(spec, targets=[target], until="compile")
    project.run("--jobs=1", out=out)
    return plain_triton.jobs_of_points(project.folder / out, "k")


# `num_threads` makes the front end read `num_warps`.
@pytest.mark.parametrize(
    ("target", "threads"), [("sm_90", "0"), ("gfx942", "0"), ("sm_90", "tl.extra.cuda.num_threads()")]
)
def test_objects_are_tritons_own_whatever_was_seen_before(project, target, threads):
    jobs = compiled(project, target, sums(project, {"warps": [4, 2], "stages": [2, 3]}, threads))
    jobs += compiled(project, target, sums(project, {"IGNORED": [1]}, threads), "again")
    jobs += compiled(project, target, sums(project, {"IGNORED": [1]}, threads, flags=["enable_fp_fusion=0"]), "unfused")
    assert plain_triton.compile_in_a_new_process(jobs, project.folder / "cache") == [job["object"] for job in jobs]
    assert jobs[0]["object"] == jobs[4]["object"] != jobs[5]["object"]


def test_a_later_sweep_takes_the_rest_from_the_cache_unless_that_is_damaged(project):
    def memos():
        """Those of the stages that make PTX and a cubin, which alone lack the shared memory."""
        texts = {path: path.read_bytes() for path in project.state.glob("worker/memos/*")}
        return {path: text for path, text in texts.items() if b'"code": "' in text and b'"shared"' not in text}

    [first] = compiled(project, "sm_90", sums(project, {"IGNORED": [0]}))
    before = memos()
    [second] = compiled(project, "sm_90", sums(project, {"IGNORED": [1]}))
    assert (len(before), memos(), second["key"] != first["key"], second["object"]) == (2, before, True, first["object"])
    for path in project.state.glob("worker/memos/*"):
        path.write_bytes(path.read_bytes().replace(b'"shared": ', b'"shared": 1').replace(b"1.5", b"2.5"))
    [third] = compiled(project, "sm_90", sums(project, {"IGNORED": [2]}))
    assert (third["shared"], third["object"]) == (first["shared"], first["object"])


def test_a_knob_that_a_module_sets_holds_for_its_own_kernel_alone(project):
    plain = sums(project, {"IGNORED": [0]})
    text = (project.folder / "k.py").read_text()
    project.write("knob.py", text.replace("as tl\n", "as tl\ntriton.knobs.nvidia.disable_ptxas_opt = True\n"))
    [before] = compiled(project, "sm_90", plain)
    with_knob = plain | {"kernel": "knob", "entry": "sums", "source": "knob.py"}
    project.describe(with_knob, sums(project, {"IGNORED": [1], "stages": [2, 3]}), targets=["sm_90"], until="compile")
    project.run("--jobs=1")
    knob, *after = plain_triton.jobs_of_points(project.folder / "out", "k")
    assert knob["object"] != before["object"]
    assert plain_triton.compile_in_a_new_process(after, project.folder / "cache") == [job["object"] for job in after]


def test_until_fit_gives_the_shared_memory_and_no_object(project):
    project.describe(sums(project, {"BLOCK": [32, 128], "stages": [2, 9]}), targets=["sm_90"])
    fit, whole = project.run("--until=fit", out="fit"), project.run("--until=compile")

    def points(sweep):
        return [
            (p["outcome"], p["resources"]["shared_bytes"], p.get("same_as"))
            for p in sweep.report["tuning"][0]["points"]
        ]

    assert [point[:2] for point in points(fit)] == [point[:2] for point in points(whole)]
    assert [(outcome, same) for outcome, _, same in points(fit)] == 3 * [("unranked", None)] + [("unfit", None)]
    assert (fit.counts["code_objects"], whole.counts["code_objects"]) == (0, 3)
    assert "makes none" in project.ksweep("run", "inventory.json", "--until=fit", "--against=out").stderr
    assert "leaves no code objects" in project.ksweep("run", "inventory.json", "--against=fit").stderr
