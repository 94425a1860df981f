"""coordinator/cli/import_command.cpp is the other side."""

import importlib
import importlib.util
import json
import sys
import warnings
from pathlib import Path

from .inventory import BadInput, Inventory, Request


def _targets_of_host() -> list[str]:
    import torch

    if not torch.cuda.is_available():
        return []
    gpu = torch.cuda.get_device_properties(0)
    return [gpu.gcnArchName.partition(":")[0] if torch.version.hip else f"sm_{gpu.major}{gpu.minor}"]


def _import(request: Request) -> int:
    if importlib.util.find_spec("torch") is None:
        raise BadInput(f"importing needs torch, which {sys.executable} lacks; name another Python with --python")
    if missing := next((path for path in request.paths if not Path(path).exists()), None):
        raise BadInput(f"{missing}: there is no such file or folder")
    request.targets = request.targets or _targets_of_host()
    inventory = Inventory(request)
    summary, sys.stdout = sys.stdout, sys.stderr  # a problem's own code may print
    importlib.import_module(f".{request.format}", __package__).read(request, inventory)
    for reason in inventory.skipped:
        print(reason, file=sys.stderr)
    if not inventory.kernels:
        raise BadInput("nothing was imported")
    print(inventory.write(), file=summary)
    return 1 if inventory.skipped else 0


def main() -> None:
    sys.dont_write_bytecode = True
    warnings.simplefilter("ignore")  # of torch, about the sizes that are only tried
    try:
        sys.exit(_import(Request(**json.loads(Path(sys.argv[1]).read_text()))))
    except (BadInput, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
