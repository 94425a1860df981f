"""Makes a function of a KernelBench model. `ksweep import kernelbench` puts a copy beside each model.

All weights travel in one tensor, behind the seed that the reference was built with. A model is built with that seed, as
KernelBench builds it, and is then given the reference's weights.
"""

import copy
import math
from typing import Any

import torch


def build(model_class: Any, init_inputs: list[Any], seed: int) -> Any:
    torch.manual_seed(seed)
    model = model_class(*copy.deepcopy(init_inputs))
    for module in model.modules():  # no two implementations of dropout draw the same numbers
        if isinstance(module, torch.nn.modules.dropout._DropoutNd):
            module.p = 0.0
        elif isinstance(module, torch.nn.RNNBase | torch.nn.MultiheadAttention):
            module.dropout = 0.0
    return model.requires_grad_(False)


def draw_weights(model_class: Any, init_inputs: list[Any], seed: int) -> Any:
    """Those that start as one constant are varied too, or a kernel could leave them out."""
    parts = [torch.tensor([float(seed)])]
    for weight in build(model_class, init_inputs, seed).parameters():
        values = weight.flatten().float()
        parts.append(values + 0.1 * torch.randn_like(values) if (values == values[:1]).all() else values)
    return torch.cat(parts)


def _checksum(tensor: Any) -> tuple[int, int]:
    """It is the same for a weight that has been transposed or packed."""
    return tensor.numel(), int(tensor.detach().float().flatten().view(torch.int32).sum())


def _is_scaled(own: Any, values: Any) -> bool:
    """As when a candidate has folded a factor into the weight that it drew."""
    return len(values) >= 8 and bool(torch.stack([own.flatten().to(values), values]).corrcoef()[0, 1].abs() > 0.999)


def _started_as(own: Any, values: Any) -> bool:
    """Whether both may have been the same constant, before draw_weights() varied one."""
    first = own.flatten()[0]
    return bool((own == first).all() and (values.mean() - first).abs() < 0.4 and first != 0)


def _give(model: Any, weights: dict[str, Any]) -> None:
    parameters = dict(model.named_parameters())
    own = parameters | dict(model.named_buffers())
    own = {name: tensor for name, tensor in own.items() if tensor.is_floating_point() and tensor.numel()}
    checksums = {_checksum(tensor): name for name, tensor in own.items()}
    has_already = {name: checksums[key] for name, values in weights.items() if (key := _checksum(values)) in checksums}
    for name, own_name in has_already.items():
        del weights[name]
        own.pop(own_name, None)
    for matches in (
        lambda name, own_name: name == own_name,
        lambda name, own_name: own_name in parameters and _is_scaled(own[own_name], weights[name]),
        lambda name, own_name: own_name in parameters and _started_as(own[own_name], weights[name]),
        lambda name, own_name: own_name in parameters and name.rpartition(".")[2].partition("_")[0] in own_name,
        lambda _name, own_name: own_name in parameters,
    ):
        for name, values in list(weights.items()):
            fitting = (other for other in own if own[other].numel() == values.numel() and matches(name, other))
            if (own_name := next(fitting, "")) in own:
                del weights[name]
                if not _is_scaled(tensor := own.pop(own_name), values):
                    tensor.data.copy_(values.view(tensor.shape))


class Binding:
    def __init__(self, model_class: Any, init_inputs: list[Any], shapes: dict[str, list[int]]) -> None:
        self._model_class, self._init_inputs, self._shapes = model_class, init_inputs, shapes
        self.model: Any = None

    def prepare(self, model_weights: Any) -> None:
        torch.set_grad_enabled(False)
        torch.backends.cudnn.allow_tf32 = False  # with it, torch's own convolutions would miss fp32's tolerance
        has_values = model_weights.untyped_storage().device.type != "meta"
        model = build(self._model_class, self._init_inputs, round(model_weights[0].item()) if has_values else 0)
        if has_values:
            parts = model_weights[1:].cpu().split([math.prod(shape) for shape in self._shapes.values()])
            _give(model, dict(zip(self._shapes, parts, strict=True)))
        self.model = (model.double() if model_weights.dtype == torch.float64 else model).to(model_weights.device)
