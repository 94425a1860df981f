"""What the operators of liger.yaml and fla.yaml compute, in torch."""

import torch
from torch import Tensor
from torch.nn import functional

EPS = 1e-6


def _unit_rms(x: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + EPS)


def _rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def rms_norm(x: Tensor, w: Tensor) -> Tensor:
    return _unit_rms(x) * w


def rms_norm_backward(x: Tensor, w: Tensor, a: Tensor) -> tuple[Tensor, ...]:
    leaves = x.requires_grad_(), w.requires_grad_()
    return tuple(torch.autograd.grad(rms_norm(*leaves), leaves, a))


def add_rms_norm(x: Tensor, a: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
    return rms_norm(x + a, w), x + a


def modulated_rms_norm(x: Tensor, w: Tensor, a: Tensor) -> Tensor:
    return rms_norm(x, w) * (1 + a)


def gated_rms_norm(x: Tensor, a: Tensor, w: Tensor) -> Tensor:
    return rms_norm(x, w) * functional.silu(a)


def layer_norm(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return functional.layer_norm(x, w.shape, w, b, EPS)


def group_norm(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return functional.group_norm(x, 2, w, b, EPS)


def poly_norm(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return w[0] * _unit_rms(x**3) + w[1] * _unit_rms(x**2) + w[2] * _unit_rms(x) + b


def l2_norm(x: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().sum(-1, keepdim=True) + EPS)


def dyt(x: Tensor, alpha: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return torch.tanh(alpha * x) * w + b


def swiglu(x: Tensor, a: Tensor) -> Tensor:
    return functional.silu(x) * a


def geglu(x: Tensor, a: Tensor) -> Tensor:
    return functional.gelu(x, approximate="tanh") * a


def relu_squared(x: Tensor) -> Tensor:
    return x.relu().square()


def sigmoid(x: Tensor) -> Tensor:
    return x.sigmoid()


def log_sigmoid(x: Tensor) -> Tensor:
    return functional.logsigmoid(x)


def swish(x: Tensor) -> Tensor:
    return functional.silu(x)


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def log_sum_exp(x: Tensor) -> Tensor:
    return x.logsumexp(-1)


def sparsemax(x: Tensor) -> Tensor:
    counts = torch.arange(1, x.shape[-1] + 1)
    threshold = ((x.sort(-1, descending=True).values.cumsum(-1) - 1) / counts).amax(-1, keepdim=True)
    return (x - threshold).relu()


def rope(q: Tensor, k: Tensor, angles: Tensor) -> tuple[Tensor, Tensor]:
    return _rotated(q, angles.cos(), angles.sin()), _rotated(k, angles.cos(), angles.sin())


def rope_by_time(q: Tensor, angles: Tensor) -> Tensor:
    return _rotated(q, angles.cos()[:, None], angles.sin()[:, None])


def cross_entropy(x: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(x, labels, reduction="none")


def linear_cross_entropy(x: Tensor, weights: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(x @ weights.T, labels)


def kl_div(x: Tensor, a: Tensor) -> Tensor:
    return functional.kl_div(x.log_softmax(-1), a.softmax(-1), reduction="batchmean")


def jsd(x: Tensor, a: Tensor) -> Tensor:
    p, q = x.softmax(-1), a.softmax(-1)
    middle = (p + q) / 2
    return (p * (p / middle).log() + q * (q / middle).log()).sum() / (2 * len(x))


def tvd(x: Tensor, a: Tensor) -> Tensor:
    return (x.softmax(-1) - a.softmax(-1)).abs().sum() / (2 * len(x))


def embedding(weights: Tensor, labels: Tensor) -> Tensor:
    return weights[labels]


def mix_streams(streams: Tensor, mix: Tensor) -> Tensor:
    return (streams * mix[..., None]).sum(-2)


def depth_attention(streams: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return ((rms_norm(streams, b) @ w).softmax(0)[..., None] * streams).sum(0)


def token_shift(x: Tensor) -> Tensor:
    return functional.pad(x, (0, 0, 1, -1)) - x


def causal_conv(x: Tensor, taps: Tensor) -> Tensor:
    return functional.conv1d(functional.pad(x.mT, (taps.shape[1] - 1, 0)), taps[:, None], groups=len(taps)).mT


def cumulative_sum(x: Tensor) -> Tensor:
    return x.cumsum(1)


def cumulative_sum_in_chunks(x: Tensor) -> Tensor:
    return torch.cat([chunk.cumsum(1) for chunk in x.split(16, 1)], 1)


def mean_pooling(q: Tensor) -> Tensor:
    return torch.stack([chunk.mean(1) for chunk in q.split(16, 1)], 1)


def hgrn(x: Tensor, a: Tensor) -> Tensor:
    states = [torch.zeros_like(x[:, 0])]
    for step in range(x.shape[1]):
        states.append(states[-1] * a[:, step].sigmoid() + x[:, step])
    return torch.stack(states[1:], 1)


def _recurrence(q: Tensor, k: Tensor, v: Tensor, decay: Tensor, rate: Tensor | None = None) -> Tensor:
    """Tensors are [batch, time, heads, width]. With `rate`, it is the delta rule."""
    state, outputs = q.new_zeros(len(q), q.shape[2], k.shape[3], v.shape[3]), []
    for step in range(q.shape[1]):
        state, written = state * decay.expand_as(k)[:, step, :, :, None], v[:, step]
        if rate is not None:
            written = rate[:, step, :, None] * (written - (k[:, step, :, :, None] * state).sum(-2))
        state = state + k[:, step, :, :, None] * written[:, :, None]
        outputs.append((q[:, step, :, :, None] * state).sum(-2) * q.shape[3] ** -0.5)
    return torch.stack(outputs, 1)


def linear_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return _recurrence(q, k, v, q.new_ones(1))


def retention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return _recurrence(q, k, v, (1 - 2.0 ** (-5 - torch.arange(q.shape[2])))[:, None])


def gla(q: Tensor, k: Tensor, v: Tensor, gates: Tensor) -> Tensor:
    return _recurrence(q, k, v, gates.sigmoid())


def simple_gla(q: Tensor, k: Tensor, v: Tensor, gate: Tensor) -> Tensor:
    return _recurrence(q, k, v, gate.sigmoid()[..., None])


def delta_rule(q: Tensor, k: Tensor, v: Tensor, gate: Tensor) -> Tensor:
    return _recurrence(l2_norm(q), l2_norm(k), v, q.new_ones(1), gate.sigmoid())


def gated_delta_rule(q: Tensor, k: Tensor, v: Tensor, gate: Tensor) -> Tensor:
    return _recurrence(l2_norm(q), l2_norm(k), v, gate.sigmoid()[..., None], gate.sigmoid())


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    q, k, v = (tensor.transpose(1, 2) for tensor in (q, k, v))
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)
