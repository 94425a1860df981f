"""Times the launches of a report of the role `times` with Triton's own two methods, as JSON. Needs torch and a GPU."""

import ctypes
import json
import sys
from functools import partial
from pathlib import Path

import kernels
import torch
from triton.testing import do_bench, do_bench_cudagraph

SCALARS = {"i32": ctypes.c_int32, "fp32": ctypes.c_float}


def value_of(arg, tensors):
    if arg["kind"] == "tensor":
        return tensors[arg["tensor"]]
    return arg["value"]["float"] if isinstance(arg["value"], dict) else arg["value"]


def cubin_call(path, symbol, launch, tensors):
    cuda, module, function = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    assert cuda.cuModuleLoad(ctypes.byref(module), bytes(path)) == 0
    assert cuda.cuModuleGetFunction(ctypes.byref(function), module, symbol.encode()) == 0
    values = [
        SCALARS[arg["dtype"]](value_of(arg, tensors))
        if arg["dtype"]
        else ctypes.c_void_p(value_of(arg, tensors).data_ptr())
        for arg in launch["args"]
    ]
    geometry = [size for key in ("grid", "block") for size in [*launch[key], 1, 1][:3]]

    def call():
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        assert cuda.cuLaunchKernel(function, *geometry, 0, stream, pointers, None) == 0

    return call


def calls_of(folder):
    for path in sorted(folder.glob("evidence/cases-*.json")):
        for case in json.loads(path.read_text())["cases"]:
            planned = case["planned"]
            for variant, build in zip(planned["variants"], case["record"]["builds"], strict=True):
                if not build["descriptor"]:
                    continue
                [step], [built] = variant["steps"], build["descriptor"]["steps"]
                launch = step["launch"]
                tensors = {tensor["name"]: torch.randn(tensor["shape"], device="cuda") for tensor in variant["tensors"]}
                if step["program"]["language"] == "triton":
                    named = {arg["name"]: value_of(arg, tensors) for arg in launch["args"]}
                    kernel = getattr(kernels, planned["kernel"])[tuple(launch["grid"])]
                    call = partial(kernel, **named, num_warps=launch["num_warps"])
                else:
                    cubin = folder / f"objects/{built['object']}.cubin"
                    call = cubin_call(cubin, built["symbol"], built["launch"], tensors)
                yield [planned["kernel"], planned["scenario"], variant["name"]], call


if __name__ == "__main__":
    methods = {"graph": do_bench_cudagraph, "do_bench": do_bench}
    rows = [
        [*key, name, 1e3 * method(call, return_mode="median")]
        for key, call in calls_of(Path(sys.argv[1]))
        for name, method in methods.items()
    ]
    print(json.dumps(rows))
