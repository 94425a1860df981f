"""Calls flash-linear-attention's public functions, with the arguments that references.py has."""

from typing import Any

from fla import ops
from fla.modules import activations
from fla.modules.causal_conv1d import causal_conv1d
from fla.modules.norm import fused_norm_gate, layernorm
from fla.modules.norm.l2norm import l2norm
from fla.modules.rotary import rotary_embedding
from fla.modules.token_shift import token_shift as shift_tokens
from fla.ops import utils
from torch import Tensor
from torch.nn.functional import logsigmoid

EPS = 1e-6


def rms_norm(x: Tensor, w: Tensor) -> Any:
    return layernorm.rms_norm(x, w, None, eps=EPS)


def layer_norm(x: Tensor, w: Tensor, b: Tensor) -> Any:
    return layernorm.layer_norm(x, w, b, eps=EPS)


def gated_rms_norm(x: Tensor, a: Tensor, w: Tensor) -> Any:
    return fused_norm_gate.rms_norm_gated(x, a, w, None, eps=EPS)


def l2_norm(x: Tensor) -> Any:
    return l2norm(x, EPS)


def swiglu(x: Tensor, a: Tensor) -> Any:
    return activations.swiglu(x, a)


def sigmoid(x: Tensor) -> Any:
    return activations.sigmoid(x)


def log_sigmoid(x: Tensor) -> Any:
    return activations.logsigmoid(x)


def swish(x: Tensor) -> Any:
    return activations.swish(x)


def softmax(x: Tensor) -> Any:
    return utils.softmax_fwd(x)


def log_sum_exp(x: Tensor) -> Any:
    return utils.logsumexp_fwd(x)


def cumulative_sum(x: Tensor) -> Any:
    return utils.chunk_global_cumsum(x)


def cumulative_sum_in_chunks(x: Tensor) -> Any:
    return utils.chunk_local_cumsum(x, 16)


def mean_pooling(q: Tensor) -> Any:
    return utils.mean_pooling(q, 16)


def token_shift(x: Tensor) -> Any:
    return shift_tokens(x)


def causal_conv(x: Tensor, taps: Tensor) -> Any:
    return causal_conv1d(x, taps)[0]


def rope_by_time(q: Tensor, angles: Tensor) -> Any:
    return rotary_embedding(q, angles.cos(), angles.sin())


def hgrn(x: Tensor, a: Tensor) -> Any:
    return ops.fused_recurrent_hgrn(x, logsigmoid(a))[0]


def linear_attention(q: Tensor, k: Tensor, v: Tensor) -> Any:
    return ops.fused_recurrent_linear_attn(q, k, v)[0]


def retention(q: Tensor, k: Tensor, v: Tensor) -> Any:
    return ops.fused_recurrent_retention(q, k, v)[0]


def gla(q: Tensor, k: Tensor, v: Tensor, gates: Tensor) -> Any:
    return ops.fused_recurrent_gla(q, k, v, logsigmoid(gates))[0]


def simple_gla(q: Tensor, k: Tensor, v: Tensor, gate: Tensor) -> Any:
    return ops.fused_recurrent_simple_gla(q, k, v, logsigmoid(gate))[0]


def delta_rule(q: Tensor, k: Tensor, v: Tensor, gate: Tensor) -> Any:
    return ops.fused_recurrent_delta_rule(q, k, v, gate.sigmoid(), use_qk_l2norm_in_kernel=True)[0]


def gated_delta_rule(q: Tensor, k: Tensor, v: Tensor, gate: Tensor) -> Any:
    return ops.fused_recurrent_gated_delta_rule(
        q, k, v, logsigmoid(gate), beta=gate.sigmoid(), use_qk_l2norm_in_kernel=True
    )[0]


def simple_gla_in_chunks(q: Tensor, k: Tensor, v: Tensor, gate: Tensor) -> Any:
    return ops.chunk_simple_gla(q, k, v, logsigmoid(gate))[0]


def attention(q: Tensor, k: Tensor, v: Tensor) -> Any:
    return ops.parallel_attn(q, k, v)
