"""The command line of `python -m ksweep.moe`."""

import argparse
import importlib.metadata
import re
import sys
from dataclasses import replace
from pathlib import Path

from .._programs import CoordinatorError, InputError
from . import untimed
from .gpus import Gpu, target_of
from .launches import Launches
from .layer import DTYPES, Layer, layer_of_model, layer_of_table
from .server import SERVERS, Server, triton_version
from .sweeps import Sweeps
from .tuning import ALL_POINTS, BATCH_SIZES, Tuner

# By the last stage: the batch sizes, and the points for each.
_DEFAULTS = {
    "fit": ([512], ALL_POINTS),
    "compile": ([512], ALL_POINTS),
    "validate": ([1, 33], 24),
    "time": (list(BATCH_SIZES), 512),
}


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 1 << 20:
        raise argparse.ArgumentTypeError(f"expected a number from 1 to 2^20, not `{text}`")
    return int(text)


def _seconds(text: str) -> float:
    if not (found := re.fullmatch(r"(\d+\.?\d*) ?([smh]?)", text)) or not float(found[1]):
        raise argparse.ArgumentTypeError(f"expected a duration such as 90s, 30m or 2h, not `{text}`")
    return float(found[1]) * {"m": 60, "h": 3600}.get(found[2], 1)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m ksweep.moe",
        description="Tunes the fused_moe_kernel of vLLM or SGLang for a model, and writes its table.",
    )
    add = parser.add_argument
    add("config", nargs="?", type=Path, help="the model's config.json from Hugging Face, or its folder")
    add("--tp", type=_count, default=1, metavar="N", help="the GPUs that share each layer; by default 1")
    add("--ep", action="store_true", help="those GPUs share the experts out, and not each expert's width")
    add("--target", metavar="T", help="such as sm_90, gfx942 or interpreter")
    add(
        "--out",
        type=Path,
        default=Path("ksweep-moe"),
        metavar="DIR",
        help="by default ksweep-moe; use it again to resume",
    )
    add("--dtype", choices=DTYPES, help="by default the config's")
    add("--server", choices=SERVERS, help="by default the first that is installed")
    add("--no-shared-experts-fusion", action="store_true", help="for SGLang's --disable-shared-experts-fusion")
    add("--device", metavar="NAME", help="the GPU's name as the server knows it; by default its driver's")
    add("--batch-sizes", type=_count, nargs="+", metavar="N", help="by default the servers' 18, or 512 with no GPU")
    add(
        "--points",
        type=_count,
        metavar="N",
        help=f"to try for a batch size; by default 512, or all {ALL_POINTS} with no GPU",
    )
    add("--budget", type=_seconds, metavar="DURATION", help="end after about this long, such as 30m")
    add("--until", choices=_DEFAULTS, help="by default `time`, or `compile` with no GPU")
    add("--check", type=Path, nargs="+", metavar="TABLE", help="say whether these tables' configs compile and fit")
    add("--submit", action="store_true", help="run on the fleet that the state folder belongs to")
    add("--state", type=Path, metavar="DIR", help="as for ksweep")
    add("-j", "--jobs", type=_count, metavar="N", help="as for ksweep run")
    return parser


def _sweeps(options: argparse.Namespace, server: Server, target: str) -> Sweeps:
    if not re.fullmatch(r"(sm_\d+[a-z]?|gfx\w+)(:.+)?|interpreter", target):
        raise InputError(f"--target {target}: expected one such as sm_90, gfx942 or interpreter")
    version = next((each.version for each in importlib.metadata.distributions(name=server.name)), "")
    given = {"state": options.state, "jobs": options.jobs}
    return Sweeps(
        options.out / "sweeps", target, options.submit, given, f"{version} {triton_version()} {options.budget}"
    )


def _layer(options: argparse.Namespace, server: Server) -> Layer:
    fuses = server.name == "sglang" and not options.no_shared_experts_fusion
    return layer_of_model(options.config, options.tp, options.ep, options.dtype, fuses)


def _check(options: argparse.Namespace, server: Server) -> bool:
    if options.until == "time" or options.points or options.budget:
        raise InputError(
            "--check searches and times nothing; tuning compares with the table that the server would load"
        )
    tables = []
    for path in options.check:
        layer, device = layer_of_table(path)
        if options.config:
            model = _layer(options, server)
            if (model.experts, model.width) != (layer.experts, layer.width):
                raise InputError(f"{path.name} is not for {options.config}, which with --tp {options.tp} has {model}")
            layer = replace(model, is_fp8=layer.is_fp8, block=layer.block)
        if not (target := options.target or target_of(device)):
            raise InputError(f"the architecture of {device} is not known; give --target")
        tables.append((path, layer.shrunk() if target == "interpreter" else layer, Gpu(target, device)))
    passed = [
        untimed.check_table(
            path,
            server,
            layer,
            gpu,
            _sweeps(options, server, gpu.target),
            _until(options, gpu.target, "compile"),
            options.batch_sizes,
        )
        for path, layer, gpu in tables
    ]
    return all(passed)


def _until(options: argparse.Namespace, target: str, default: str) -> str:
    return "validate" if target == "interpreter" else options.until or default


def _find_gpu(server: Server, layer: Layer, sweeps: Sweeps) -> Gpu | str:
    """Launches a small layer, to learn the device's name. Gives the reason if there is no device."""
    usual, small = Gpu.usual(sweeps.target), layer.shrunk()
    kernel = Launches(server, small, usual, 1, server.present_config(small, usual, 1)).kernel()
    [result] = sweeps.run("device", [kernel], "validate", progress=False).results
    if not result["device"] and "no worker has" not in result["reason"]:
        raise InputError(f"{server.name}'s kernel does not run with its default config: {result['reason']}")
    return Gpu(sweeps.target, result["device"]) if result["device"] else str(result["reason"])


def _sweep(options: argparse.Namespace, server: Server) -> bool:
    layer, gpu, sweeps = _layer(options, server), Gpu.usual(options.target), _sweeps(options, server, options.target)
    until = _until(options, gpu.target, "time")
    if gpu.target == "interpreter":
        layer = layer.shrunk()
    elif until == "time":
        found = _find_gpu(server, layer, sweeps)
        if isinstance(found, Gpu):
            gpu = found
            # On a fleet with several models of one architecture, all stages must have the same.
            sweeps.target = f"{gpu.target.partition(':')[0]}:{gpu.name}"[:48]
        elif options.until:
            raise InputError(found)
        else:
            print(
                f"There is no GPU to time on, so the points are only compiled: {found.partition(';')[0]}",
                file=sys.stderr,
            )
            until = "compile"
    gpu = replace(gpu, name=options.device or gpu.name)
    sizes, points = (
        sorted(set(options.batch_sizes or _DEFAULTS[until][0])),
        min(options.points or _DEFAULTS[until][1], ALL_POINTS),
    )
    name = server.table_path(layer, gpu).name
    present = f"from its table {name}" if server.present_table(layer, gpu) else f"its defaults, as it has no {name}"
    print(f"{server.name} on {gpu.name}: {layer}\nThe present configs are {present}", flush=True)
    if server.table_of_second_product(layer, gpu):
        print("Its second product has a table of its own, so only the first is swept, with the present BLOCK_SIZE_M")
    print(flush=True)
    if until != "time":
        return untimed.survey(server, layer, gpu, sweeps, sizes, points, until, options.budget)
    tuner = Tuner(server, layer, gpu, sweeps)
    tuner.tune(sizes, points, options.budget)
    return tuner.finish()


def main() -> int:
    options = (parser := _parser()).parse_args()
    if not options.check and not (options.config and options.target):
        parser.error("give a config.json and --target, or --check with a table")
    try:
        return 0 if (_check if options.check else _sweep)(options, Server(options.server)) else 1
    except (InputError, CoordinatorError, OSError) as error:
        print(f"ksweep.moe: {str(error).removeprefix('ksweep: ')}", file=sys.stderr)
        return 3 if isinstance(error, CoordinatorError) else 2
    except KeyboardInterrupt:
        print("ksweep.moe: interrupted; the same command resumes", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
