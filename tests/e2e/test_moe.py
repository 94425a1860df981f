"""`python -m ksweep.moe`: real in the interpreter and for compiling, and timed against the stand-in driver."""

import ast
import csv
import functools
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import plain_triton
import pytest
import torch
import triton
import triton.language as tl
from harness import PATIENCE, load
from ksweep.moe.gpus import Gpu
from ksweep.moe.launches import Launches
from ksweep.moe.layer import Layer, layer_of_model
from ksweep.moe.server import Server
from ksweep.moe.tuning import BATCH_SIZES, choose, stages_of
from test_gpu_drivers import gpu, nvidia  # noqa: F401

FUSED_MOE = plain_triton.SITE / "vllm/model_executor/layers/fused_moe/fused_moe.py"
FP8_BLOCKS = {"quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}}
# The sizes of these models' own configs.
MODELS = {
    "mixtral": {"hidden_size": 4096, "intermediate_size": 14336, "num_local_experts": 8, "num_experts_per_tok": 2},
    "qwen3_moe": {"hidden_size": 2048, "intermediate_size": 6144, "moe_intermediate_size": 768}
    | {"num_experts": 128, "num_experts_per_tok": 8, "torch_dtype": "float16"},
    "deepseek_v3": {"hidden_size": 7168, "intermediate_size": 18432, "moe_intermediate_size": 2048}
    | {"n_routed_experts": 256, "num_experts_per_tok": 8, **FP8_BLOCKS},
    "gpt_oss": {"hidden_size": 2880, "intermediate_size": 2880, "num_local_experts": 32, "experts_per_token": 4}
    | {"quantization_config": {"quant_method": "mxfp4"}},
    "tiny": {"hidden_size": 96, "intermediate_size": 48, "num_local_experts": 4, "num_experts_per_tok": 2},
}
SMALL = {"BLOCK_SIZE_M": 16, "BLOCK_SIZE_N": 32, "BLOCK_SIZE_K": 64, "GROUP_SIZE_M": 1, "num_stages": 2}


def config_of(project, model):
    return project.write("config.json", json.dumps(MODELS[model] | {"model_type": model}))


def moe(project, *arguments, status=0):
    command = [sys.executable, "-m", "ksweep.moe", *map(str, arguments), "--out=out"]
    options = {"cwd": project.folder, "env": project.environment, "timeout": PATIENCE}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def points_of(project):
    with (project.folder / "out/points.csv").open() as file:
        return list(csv.DictReader(file))


def functions_of_vllm(*wanted, **names):
    """Its own code, without the imports that need a GPU."""
    nodes = [node for node in ast.parse(FUSED_MOE.read_text()).body if getattr(node, "name", "") in wanted]
    names |= {"os": os, "json": json, "functools": functools, "torch": torch, "triton": triton, "tl": tl}
    names |= {"Any": object, "logger": MagicMock(), "__file__": str(FUSED_MOE)}
    exec(compile(ast.Module(nodes, []), FUSED_MOE, "exec"), names)
    return SimpleNamespace(**names)


@pytest.mark.parametrize(
    ("model", "tp", "layer"),
    [
        ("mixtral", 2, Layer(8, 2, 4096, 7168)),
        ("qwen3_moe", 1, Layer(128, 8, 2048, 768, "fp16")),
        ("deepseek_v3", 8, Layer(256, 8, 7168, 256, is_fp8=True, block=(128, 128))),
        ("gpt_oss", 2, Layer(32, 4, 2880, 1440, has_bias=True)),
    ],
)
def test_a_config_gives_the_layer_on_one_gpu(project, model, tp, layer):
    assert layer_of_model(config_of(project, model), tp, False, None, False) == layer


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"hidden_size": 8,\n}', "config.json:2: "),
        ('{"hidden_size": 8}', "finds no mixture of experts"),
        (json.dumps(MODELS["mixtral"] | {"intermediate_size": 100}), "--tp 8 does not divide the width of 100"),
        (json.dumps(MODELS["qwen3_moe"] | FP8_BLOCKS), "blocks of 128 do not divide; try --ep"),
        (json.dumps(MODELS["mixtral"] | {"quantization_config": {"quant_method": "awq"}}), "say with --dtype"),
    ],
)
def test_a_config_that_cannot_be_tuned_gets_its_cause(project, text, words):
    assert words in moe(project, project.write("config.json", text), "--tp=8", "--target=sm_90", status=2).stderr


@pytest.mark.parametrize(("tokens", "block"), [(3, (128, 128)), (3, None), (200, None)])
def test_the_launches_are_those_of_vllms_own_wrapper(project, tokens, block):
    server, layer = Server("vllm"), Layer(8, 2, 512, 256, is_fp8=True, block=block)
    config = SMALL | {"BLOCK_SIZE_K": 256, "num_warps": 4}
    project.write("routing.py", (Path(sys.modules[Layer.__module__].__file__).parent / "routing.py").read_text())
    kernel = Launches(server, layer, Gpu.usual("sm_90"), tokens, config).kernel()
    project.write("m.json", json.dumps({"model": "m", "targets": ["sm_90"], "kernels": [kernel]}))
    [variant] = json.loads(project.ksweep("plan", "m.json", "--json").stdout)["cases"][0]["variants"]
    vllm = functions_of_vllm("invoke_fused_moe_triton_kernel", fused_moe_kernel=MagicMock())
    table = torch.empty(min(2 * tokens * 16, 2 * tokens + 8 * 15))
    for step, (rows, n, k, top_k) in zip(
        variant["steps"], [(tokens, 512, 512, 2), (2 * tokens, 512, 256, 1)], strict=True
    ):
        shapes = [
            (rows, k),
            (8, n, k),
            (tokens, 2, n),
            *([(rows, k // 128), (8, n // 128, k // 128)] if block else [1, 8]),
        ]
        vllm.invoke_fused_moe_triton_kernel(
            *map(torch.empty, shapes), torch.empty(tokens, 2), table, table, table, top_k == 1, top_k, config, "bf16",
            True, False, False, False, False, block,
        )  # fmt: skip
        call = vllm.fused_moe_kernel[None].call_args
        given = dict(zip(server.parameters, call.args, strict=False)) | call.kwargs
        scalars = {name: v for name, v in given.items() if isinstance(v, int) and name in server.parameters}
        assert {name: step["args"][name] for name in scalars} == scalars


@pytest.mark.parametrize(("model", "options"), [("gpt_oss", []), ("deepseek_v3", ["--batch-sizes", "5"])])
def test_points_are_right_in_the_interpreter(project, model, options):
    moe(project, config_of(project, model), "--target=interpreter", "--points=1", *(options or ["--batch-sizes=1"]))
    results = load(project.folder / "out/sweeps/points/report.json")["results"]
    assert [(r["status"], r["validation"]["reference"], r["warnings"]) for r in results] == 2 * [("ok", "oracle", [])]


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_with_no_gpu_points_are_compiled_as_triton_would_and_no_table_is_written(project, target):
    done = moe(project, config_of(project, "qwen3_moe"), f"--target={target}", "--points=4")
    assert "There is no GPU to time on" in done.stderr
    assert sorted(path.name for path in (project.folder / "out").iterdir()) == ["points.csv", "sweeps"]
    assert {point["outcome"] for point in points_of(project)} == {"ok", "unfit"}
    for point in points_of(project):
        assert (bool(point["registers"]), "shared memory" in point["reason"]) in [(True, False), (False, True)]
    jobs = plain_triton.jobs_of_points(project.folder / "out/sweeps/points", Server("vllm").module)
    some = [
        next(job for job in jobs if job["object"]),
        min((j for j in jobs if not j["object"]), key=lambda j: j["shared"]),
    ]
    whole, stopped = plain_triton.compile_in_a_new_process(some, project.folder / "cache", "--shared")
    assert (whole, stopped.partition(":")[0]) == ("{shared}:{object}".format(**some[0]), str(some[1]["shared"]))


def test_check_finds_the_config_of_a_table_that_does_not_fit(project):
    table = {
        "triton_version": "3.6.0",
        "1": SMALL,
        "64": SMALL | {"BLOCK_SIZE_N": 256, "BLOCK_SIZE_K": 256, "num_stages": 5},
    }
    path = project.write("E=8,N=1024,device_name=NVIDIA_H100_80GB_HBM3.json", "\ufeff" + json.dumps(table))
    printed = moe(project, "--check", path, "--until=fit", status=1).stdout
    assert "1 of 2 configs fit on sm_90" in printed and "and sm_90 allows 227 KiB" in printed


@nvidia
def test_the_table_has_clear_gains_only_and_vllm_loads_it(project, gpu):  # noqa: F811
    name = "E=4,N=48,device_name=Stand-in_GPU.json"
    present = {"1": SMALL | {"num_warps": 4}, "4": SMALL | {"num_warps": 8}, "100": SMALL | {"SPLIT_K": 1}}
    project.write(f"present/{name}", json.dumps(present))
    project.environment |= {
        "STAND_IN_NAME": "Stand-in GPU",
        "VLLM_TUNED_CONFIG_FOLDER": str(project.folder / "present"),
    }
    command = [config_of(project, "tiny"), "--target=sm_90", "--batch-sizes", 1, 2, 3, 4, "--points=4"]
    printed = moe(project, *command).stdout
    vllm = functions_of_vllm(
        *("get_config_file_name", "get_moe_configs"),
        envs=SimpleNamespace(VLLM_BATCH_INVARIANT=False, VLLM_TUNED_CONFIG_FOLDER=project.folder / "out"),
        current_platform=SimpleNamespace(get_device_name=lambda: "Stand-in GPU"),
    )
    table, gains = vllm.get_moe_configs(4, 48, None), load(project.folder / "out/gains.json")
    assert (list(table), table[1]["num_warps"], table[2]["num_warps"]) == ([1, 2, 3, 4, 100], 8, 8)
    assert (table[3], table[4], table[100]) == (present["4"], present["4"], present["100"])
    assert (gains["1"]["verdict"], gains["1"]["ratio"]) == ("faster", pytest.approx(0.6, abs=0.01))
    [second] = load(project.folder / "out/sweeps/stage-2/report.json")["tuning"]
    assert second["points"][0]["params"].items() <= table[1].items()
    again = moe(project, *command)
    assert (again.stdout, "Sweep" in again.stderr) == (printed, False)


def test_each_later_size_lies_between_two_that_are_done():
    assert stages_of(list(BATCH_SIZES))[:2] == [[1, 96, 4096], [16, 1024]]
    for count in range(1, 30):
        assert sorted(size for stage in stages_of(list(range(count))) for size in stage) == list(range(count))


@pytest.mark.parametrize(
    ("status", "verdict", "is_replaced"),
    [("ok", "faster", True), ("ok", "unsure", False), ("ok", "same", False), ("launch_error", "same", True)],
)
def test_the_present_config_stays_unless_it_is_beaten_or_does_not_build(status, verdict, is_replaced):
    result = {"ok": status == "ok", "status": status, "timing": {"m": {"median_us": 9}}}
    tuning = {"best": {"A": 2}, "mode": "m", "ratio": 0.9, "interval": [0.8, 1], "verdict": verdict}
    assert choose({"A": 1, "B": 1}, result, tuning).config == {"A": 2 if is_replaced else 1, "B": 1}


@pytest.mark.full
@pytest.mark.parametrize(("server", "release"), [("vllm", "0.36.0"), ("sglang", "1.0.1")])
def test_later_releases_of_both_servers_validate_and_compile(project, server, release):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target=packages"]
    subprocess.run([*install, f"{server}=={release}"], cwd=project.folder, check=True)
    project.environment["PYTHONPATH"] = str(project.folder / "packages")
    for model, dtype in (("gpt_oss", "bf16"), ("mixtral", "fp8"), ("deepseek_v3", "fp8-block")):
        for target in ("interpreter", "sm_90", "gfx942"):
            options = [f"--server={server}", f"--dtype={dtype}", f"--target={target}", "--until=compile"]
            moe(project, config_of(project, model), *options, "--points=2", "--batch-sizes", 1, 33)
            assert "failed" not in [point["outcome"] for point in points_of(project)]
