"""CUDA and HIP sources become real objects, with no GPU."""

import pytest
from harness import HAS_CUDA, ROOT, Project, device_kernel, entries, scalar, tensor

needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="there is no CUDA toolkit")
BOTH = pytest.mark.parametrize(
    ("language", "target"), [pytest.param("cuda", "sm_90", marks=needs_cuda), ("hip", "gfx942")]
)
TEMPLATES = """
    namespace {
    template <class T, int N> __global__ void scale(const T* x, T* y, int n) {
      __shared__ T staged[N];
      staged[threadIdx.x] = x[threadIdx.x];
      __syncthreads();
      y[threadIdx.x] = 2 * staged[n];
    }
    }
    namespace ops { __global__ void plain(const float* x, float* y, int n) { y[n] = x[n]; } }
"""
ARGS = [tensor("x"), tensor("y", access="out"), scalar("n")]


def build(project, target, *kernels):
    return project.sweep(*kernels, targets=[target], until="compile")


@BOTH
def test_the_shipped_kernels_compile_with_their_resources(project, language, target):
    options = ["--target", target, "--until", "compile", "--scenario", "37x769"]
    sweep = project.run(*options, inventory=ROOT / "configs/gpu-rows.yaml")
    assert (sweep.failures(), sweep.counts["results"]) == ([], 12)
    for result in sweep.report["results"]:
        found = sweep.report["code_objects"][result["code_object_sha256"]]
        assert (sweep.folder / found["path"]).read_bytes().startswith(b"\x7fELF")
        if result["language"] == language:
            assert 0 < result["resources"]["registers"] <= found["resources"]["registers"]
            assert (result["resources"]["shared_bytes"] > 0) == result["variant"].endswith("wide")


@BOTH
@pytest.mark.parametrize("head", ["", "#include <cstdint>\n#include <cstddef>\nint on_the_host() { return 0; }\n"])
def test_templates_and_host_code_build_to_the_same_bytes_anywhere(project, tmp_path_factory, language, target, head):
    args = [
        *ARGS,
        {"name": "TYPE", "kind": "constexpr", "expr": "fp64"},
        {"name": "SIZE", "kind": "constexpr", "value": 96},
    ]
    variants = entries("scale<float, 32>", "scale<TYPE, SIZE>", "ops::plain", "scale")
    found = []
    for place in (project, Project(tmp_path_factory.mktemp("elsewhere"))):
        place.write("k.h", head + TEMPLATES)
        results = build(place, target, device_kernel(language, source="k.h", args=args, variants=variants)).by(
            "variant"
        )
        assert "ops::plain" in results.pop("scale")["reason"]
        found.append([(r["code_object_sha256"], r["resources"]["shared_bytes"]) for r in results.values()])
    assert found[0] == found[1]
    assert [shared for _, shared in found[0]] == [128, 768, 0]


@BOTH
def test_an_error_has_its_line_and_a_header_of_the_host_is_part_of_the_key(project, language, target):
    project.write("include/outer.h", '#include "inner.h"\n')
    project.write("k.h", '#include <outer.h>\nextern "C" __global__ void right(float* y) {\n  *y = VALUE;\n}\n')
    kernel = device_kernel(language, source="k.h", flags=[f"-I{project.folder}/include"])
    results = []
    for value in ("1", "2", "absent"):
        project.write("include/inner.h", f"#define VALUE {value}\n")
        results += build(project, target, kernel).report["results"]
    assert None is not results[0]["code_object_sha256"] != results[1]["code_object_sha256"]
    assert results[2]["reason"].startswith("k.h(3)" if language == "cuda" else "k.h:3")


@needs_cuda
def test_nvrtc_needs_no_host_compiler(project):
    project.write("k.cu", '#include <cuda_fp16.h>\nextern "C" __global__ void right(__half* y) { *y = 1; }\n')
    project.environment["NVCC_APPEND_FLAGS"] = "--no-such-option"
    assert build(project, "sm_90a", device_kernel("cuda", source="k.cu")).failures() == []


def test_a_missing_toolchain_is_named_with_how_to_get_it(project):
    project.environment |= dict.fromkeys(("CUDA_HOME", "ROCM_PATH"), str(project.folder))
    kernels = [device_kernel("cuda"), device_kernel("hip", "right@hip")]
    sweep = project.sweep(*kernels, targets=["sm_90", "gfx950"], until="compile")
    assert sweep.statuses("target") == {"sm_90": "not_run", "gfx950": "not_run"}
    assert "install NVIDIA's CUDA toolkit" in sweep.by("target")["sm_90"]["reason"]
    assert "ROCm's own compiler knows more targets" in sweep.by("target")["gfx950"]["reason"]
