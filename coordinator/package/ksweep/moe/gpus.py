"""What a server would know of its GPU."""

import re
from dataclasses import dataclass

# The first model of a target stands for it where there is no device to ask.
_MODELS = {
    "sm_80": ("NVIDIA A100-SXM4-80GB", "A100", "A800"),
    "sm_86": ("NVIDIA A10", "A40", "RTX_A6000", "RTX_3090"),
    "sm_89": ("NVIDIA L40S", "L20", "L4", "RTX_4090"),
    "sm_90": ("NVIDIA H100 80GB HBM3", "H100", "H200", "H800", "H20"),
    "sm_100": ("NVIDIA B200", "B200"),
    "gfx90a": ("AMD Instinct MI250X", "MI2"),
    "gfx942": ("AMD Instinct MI300X", "MI300", "MI308", "MI325"),
    "gfx950": ("AMD Instinct MI355X", "MI35"),
}

_OTHER_MODELS = ("NVIDIA H20", "NVIDIA H200", "NVIDIA H800", "NVIDIA L20", "AMD Instinct MI325X", "AMD Instinct MI350X")


@dataclass(frozen=True)
class Gpu:
    target: str
    name: str

    @staticmethod
    def usual(target: str) -> "Gpu":
        """The best-known model that the target allows."""
        architecture, _, part = target.partition(":")
        names = (_MODELS.get(Gpu(target, "").architecture, (architecture,))[0], *_OTHER_MODELS)
        return Gpu(target, next((name for name in names if part.lower() in name.lower()), part))

    @property
    def architecture(self) -> str:
        return re.sub(r"^(sm_\d+)[a-z]$", r"\1", self.target.partition(":")[0])

    @property
    def is_amd(self) -> bool:
        return self.target.startswith("gfx")

    @property
    def capability(self) -> int:
        """0 unless it is NVIDIA's."""
        return int(found[1]) if (found := re.fullmatch(r"sm_(\d+)", self.architecture)) else 0


def target_of(device: str) -> str | None:
    """Of a device's name as a table has it."""
    words = {word.replace(" ", "_"): target for target, names in _MODELS.items() for word in names}
    return next((words[word] for word in sorted(words, key=len, reverse=True) if word in device), None)
