import os
import shutil

from harness import DOUBLE, Project, kernel, scalar, tensor

SCALED = """
    #include "factor.h"
    extern "C" void scaled(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = kFactor * x[i]; }
"""


def test_keys_objects_and_heats_are_each_shared(project):
    variants = {"plain": {}, "unread_macro": {"flags": ["-DUNREAD"]}, "other": {"flags": ["-O0"]}}
    sweep = project.sweep(kernel(variants=variants), scenarios={"a": {"n": 8}, "like_a": {"n": 8}, "b": {"n": 9}})
    shared = {"code_objects": 2, "compiles": 3, "measurements": 4}
    assert sweep.counts == {"pairs": 3, "results": 9, "failed": 0, "unchecked": 6} | shared
    assert sweep.verdicts()["unread_macro"] == "identical"
    assert sorted(path.stem for path in (sweep.folder / "objects").iterdir()) == list(sweep.report["code_objects"])
    again = project.run()
    assert (again.counts["compiles"], again.counts["measurements"]) == (0, 4)


def test_only_constexprs_become_macros(project):
    project.write("k.cpp", 'extern "C" void k(float* y, int n) { y[0] = n * WIDTH; }')
    args = [tensor("y", shape=[1], access="out"), scalar("n"), {"name": "WIDTH", "kind": "constexpr"}]
    scenarios = {"a": {"n": 1, "WIDTH": 4}, "b": {"n": 2, "WIDTH": 4}, "c": {"n": 1, "WIDTH": 8}}
    results = project.sweep(kernel("k", "k.cpp", args), scenarios=scenarios).by("scenario")
    assert (
        results["a"]["code_object_sha256"] == results["b"]["code_object_sha256"] != results["c"]["code_object_sha256"]
    )
    assert results["a"]["output_sha256"] != results["b"]["output_sha256"] == results["c"]["output_sha256"]


def test_an_edited_header_compiles_only_what_includes_it(project):
    project.write("src/scaled.cpp", SCALED)
    project.write("my headers/factor.h", '#include "../deep/value.h"\nconstexpr float kFactor = VALUE;\n')
    header = project.write("deep/value.h", "#define VALUE 2\n")
    project.write("twice.cpp", '#if 0\n#include "deep/value.h"\n#endif\n' + DOUBLE)
    before = project.sweep(kernel(), kernel("scaled", "src/scaled.cpp", flags=["-Imy headers"]))
    assert (before.failures(), before.counts["compiles"]) == ([], 2)

    stamp = header.stat()
    header.write_text("#define VALUE 3\n")
    os.utime(header, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    after = project.run()
    assert after.counts["compiles"] == 1
    assert after.by("kernel")["scaled"]["output_sha256"] != before.by("kernel")["scaled"]["output_sha256"]


def test_a_header_outside_the_project_is_part_of_the_key(project):
    project.write("scaled.cpp", SCALED)
    header = project.write("system/factor.h", "constexpr float kFactor = 2;\n")
    before = project.sweep(kernel("scaled", "scaled.cpp", flags=["-isystem", str(header.parent)]))
    header.write_text("constexpr float kFactor = 3;\n")
    assert project.run().report["results"][0]["output_sha256"] != before.report["results"][0]["output_sha256"]


def test_another_folder_gives_the_same_object(project, tmp_path_factory):
    project.write("twice.cpp", "#include <cassert>\n" + DOUBLE.replace("{", "{ assert(n > 0);", 1))
    here = project.sweep(kernel(flags=["-g"]))
    elsewhere = Project(tmp_path_factory.mktemp("else where"))
    for name in ("twice.cpp", "spec.json", "inventory.json"):
        shutil.copyfile(project.folder / name, elsewhere.folder / name)
    there = elsewhere.run()
    assert there.counts["compiles"] == 1
    assert there.report["code_objects"] == here.report["code_objects"]


def test_another_compiler_compiles_again(project):
    assert project.sweep(kernel()).counts["compiles"] == 1
    with_clang = project.run("--cxx", "clang++-19")
    assert (with_clang.failures(), with_clang.counts["compiles"]) == ([], 1)
    assert "clang" in with_clang.report["environments"]["toolchains"][0]["version"]


def test_a_damaged_object_in_the_state_folder_is_built_again(project):
    [object_hash] = project.sweep(kernel()).report["code_objects"]
    copies = list(project.state.rglob(object_hash))
    assert copies
    for path in copies:
        path.write_bytes(b"damaged")
    again = project.run()
    assert (again.failures(), list(again.report["code_objects"])) == ([], [object_hash])
