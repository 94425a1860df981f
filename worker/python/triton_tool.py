"""Compiles Triton kernels without a GPU. Triton's own binder specializes each launch, on stand-ins for its tensors."""

import gc
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # with it, an object depends on its source's path and mtime

import triton
import triton.language as tl
from triton.backends.amd.compiler import HIPBackend
from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure

from . import triton_launch, triton_release, user_code, without_torch
from .launch import Json, stored
from .stage_cache import StageCache
from .stand_ins import Driver, Tensor
from .triton_settings import Settings
from .triton_stages import Built, StagedCompile, has_stages, stages_of

_LAUNCH_METADATA = (
    *("num_warps", "num_ctas", "num_stages", "warp_size", "shared", "tmem_size", "launch_cooperative_grid"),
    *("launch_pdl", "global_scratch_size", "global_scratch_align", "profile_scratch_size", "profile_scratch_align"),
    "tensordesc_meta",
)

# Triton's own version imports torch before it looks at ptr_range.
HIPBackend.is_within_2gb = staticmethod(lambda tensor: tensor.ptr_range() < 2**31)

without_torch.prepare_binder()
if linker := triton_release.amd_linker():
    os.environ["TRITON_HIP_LLD_PATH"] = linker
gc.freeze()  # the front end makes much garbage, and each collection would go through Triton's modules


@dataclass
class _Compiling:
    kernel: Any = None


_compiling = _Compiling()
_settings = Settings()


def _parameters(name: str, kind: Any, value: Any, args: list[Json]) -> Iterator[Json]:
    """Those that specializing leaves, with the values that a descriptor lacks. worker/gpu/call.cpp reads them."""
    if isinstance(kind, tuple):
        members = [arg["name"] for arg in args if arg["parent"] == name] or [f"{name}[{i}]" for i in range(len(kind))]
        for member in zip(members, kind, value, strict=True):
            yield from _parameters(*member, args)
    elif kind != "constexpr":
        is_stated = any(arg["name"] == name and arg["kind"] != "constexpr" for arg in args)
        yield {"name": name, "type": kind} | (
            {"value": stored(value)} if not is_stated and isinstance(value, int | float) else {}
        )


def _specialize(request: Json, bound: triton_launch.Bound) -> tuple[Any, Json, list[Json]]:
    """What Triton's binder makes of the arguments, the options, and the object's parameters."""
    values, specialization, options = bound.kernel.device_caches[request["target"]][-1](**bound.values)
    each = zip(values.items(), specialization, strict=True)
    args = request["launch"]["args"]
    return (
        specialization,
        options,
        [p for (name, value), (kind, _) in each for p in _parameters(name, kind, value, args)],
    )


def _key_of_code(request: Json, bound: triton_launch.Bound, is_debug: bool) -> tuple[str, Json]:
    """What a key must cover of the kernel beside its shipped files, and the files that matter."""
    package, files = triton_launch.dependencies(request)
    key = f"{package}{triton_launch.host_code(request, bound)}"
    # Triton's hash covers helpers from installed packages, and the lines that debug code prints. It also covers
    # comments, which is why it is not always there.
    if not triton_launch.is_read(request) or is_debug:
        functions = [value for value in bound.values.values() if isinstance(value, triton.JITFunction)]
        key += " ".join(function.cache_key for function in [bound.kernel, *functions])
    return key, files


def resolve(request: Json) -> Json:
    _compiling.kernel = None
    _settings.enter(request["directory"])
    bound = triton_launch.bind(request)
    backend = bound.kernel.device_caches[request["target"]][-2]
    specialization, options, parameters = _specialize(request, bound)
    known = vars(backend.parse_options(bound.values))
    if strange := sorted(options.keys() - known.keys()):
        hint = user_code.suggestion(strange[0], known)
        raise user_code.UserError(f"Triton has no option `{strange[0]}` for {request['target']}{hint}")
    code, files = _key_of_code(request, bound, bool(bound.kernel.debug or options.get("debug")))
    key = f"{specialization} {sorted(options.items())} {parameters} {code}"
    return {"specialization": key, "autotuned": bound.autotuned, **files}


def _compiler_call(kernel: Any, values: Json, target: str) -> tuple[Any, Any, Json]:
    """The source, the target and the options that the launch would give to `triton.compile`."""
    kernel.device_caches[target][0].clear()
    compile_ = kernel.compile
    kernel.compile = lambda source, target, options: (source, target, options)
    try:
        return kernel.warmup(grid=(1,), **values)  # type: ignore[no-any-return]
    finally:
        kernel.compile = compile_
        kernel.device_caches[target][0].clear()


def build(request: Json) -> Json:
    def stops(metadata: Json) -> bool:
        return bool(request["stops_at_fit"] or 0 < request["most_shared_bytes"] < metadata.get("shared", 0))

    _compiling.kernel = None
    _settings.enter(request["directory"])
    bound = triton_launch.bind(request)
    _compiling.kernel = bound.kernel
    output = Path(request["output"])
    specialization, _, parameters = _specialize(request, bound)
    source, target, options = _compiler_call(bound.kernel, bound.values, request["target"])
    if has_stages(source, options) and not _settings.have_changed():
        launch = f"{request['cache']['program']} {specialization} {_key_of_code(request, bound, False)[0]}"
        built = StagedCompile(
            source, target, options, StageCache(request["cache"]), stops, not request["omits_stages"]
        ).run(launch, output)
    else:
        triton.knobs.cache.dir = str(output / "cache")
        compiled = triton.compile(source, target, options)
        built = Built(compiled.metadata._asdict(), None if stops(compiled.metadata._asdict()) else compiled.kernel)
        built.stages = stages_of(compiled) if built.code and not request["omits_stages"] else {}
    metadata = {"signature": source.signature, "parameters": parameters}
    metadata |= {name: built.metadata[name] for name in _LAUNCH_METADATA if name in built.metadata}
    if built.code is None:
        return {"metadata": metadata}
    metadata |= triton_release.parameter_layout(built.metadata)
    for stage, text in built.stages.items():
        (output / stage).write_bytes(text)
    (output / "object").write_bytes(built.code)
    extension = "cubin" if target.backend == "cuda" else "hsaco"
    return {
        "symbol": built.metadata["name"],
        "extension": extension,
        "metadata": metadata,
        "stages": list(built.stages),
    }


def _sound(y: tl.tensor) -> None:
    tl.store(y, 1.0)


def _sound_call(target: str) -> tuple[Any, Any, Json]:
    _compiling.kernel = None
    _settings.enter("")
    triton.runtime.driver.set_active(Driver(target))
    return _compiler_call(triton.jit(_sound), {"y": Tensor(tl.float32, (1,))}, target)


def check(request: Json) -> Json:
    """Builds a kernel that is known to be right."""
    call = _sound_call(request["target"])
    triton.knobs.cache.dir = request["output"]
    triton.compile(*call)
    return {}


def warm_up() -> None:
    """Does what each fork's first build would repeat. AMD's linker would leave threads, which no fork gets."""
    with tempfile.TemporaryDirectory() as folder:
        source, target, options = _sound_call("sm_90")
        if has_stages(source, options):
            cache = StageCache({"memos": folder, "blobs": folder, "toolchain": ""})
            StagedCompile(source, target, options, cache, lambda _: False, keeps_stages=False).run("", Path(folder))
        else:
            check({"target": "sm_90", "output": folder})  # Triton's own compile hashes all of Triton's files
    gc.collect()
    gc.freeze()


def _explain(error: BaseException) -> str:
    """With the innermost of the user's lines that Triton names, or else the kernel's first."""
    kernel = _compiling.kernel
    functions = [*triton_launch.loaded_functions(), *([kernel] if kernel else [])]
    place = f"{triton_launch.place_of(kernel)}: " if kernel else ""
    while isinstance(error, CompilationError):
        for function in functions:
            if function.src == error.src:
                place = f"{triton_launch.place_of(function, getattr(error.node, 'lineno', 1))}: "
                if unknown := triton_launch.unknown_behind(error, function.__globals__):
                    return f"{place}{unknown}"
        if isinstance(error, CompileTimeAssertionFailure):
            return f"{place}{triton_launch.static_assertion(error.error_message)}"
        if error.__cause__ is None:
            return f"{place}{error.error_message or type(error).__name__}"
        error = error.__cause__
    return place + user_code.explain(error)


def failure(error: BaseException) -> Json:
    return user_code.failure(error, _explain)
