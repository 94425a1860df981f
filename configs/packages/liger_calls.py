"""Calls liger-kernel's public functions, with the arguments that references.py has."""

from typing import Any

import torch
from liger_kernel.ops import LigerEmbeddingFunction
from liger_kernel.transformers import functional as liger
from torch import Tensor

EPS = 1e-6


def rms_norm(x: Tensor, w: Tensor) -> Any:
    return liger.liger_rms_norm(x, w, EPS)


def rms_norm_backward(x: Tensor, w: Tensor, a: Tensor) -> Any:
    leaves = x.requires_grad_(), w.requires_grad_()
    return torch.autograd.grad(liger.liger_rms_norm(*leaves, EPS, in_place=False), leaves, a)


def add_rms_norm(x: Tensor, a: Tensor, w: Tensor) -> Any:
    return liger.liger_fused_add_rms_norm(x, a, w, EPS)


def modulated_rms_norm(x: Tensor, w: Tensor, a: Tensor) -> Any:
    return liger.liger_modulated_rms_norm(x, w, a, eps=EPS)


def layer_norm(x: Tensor, w: Tensor, b: Tensor) -> Any:
    return liger.liger_layer_norm(x, w, b, EPS)


def group_norm(x: Tensor, w: Tensor, b: Tensor) -> Any:
    return liger.liger_group_norm(x, w, b, len(w), 2, EPS)


def poly_norm(x: Tensor, w: Tensor, b: Tensor) -> Any:
    return liger.liger_poly_norm(x, w, b, EPS)


def dyt(x: Tensor, alpha: Tensor, w: Tensor, b: Tensor) -> Any:
    return liger.liger_dyt(x, alpha, w, b)


def swiglu(x: Tensor, a: Tensor) -> Any:
    return liger.liger_swiglu(x, a)


def geglu(x: Tensor, a: Tensor) -> Any:
    return liger.liger_geglu(x, a)


def relu_squared(x: Tensor) -> Any:
    return liger.liger_relu_squared(x)


def softmax(x: Tensor) -> Any:
    return liger.liger_softmax(x)


def sparsemax(x: Tensor) -> Any:
    return liger.liger_sparsemax(x)


def rope(q: Tensor, k: Tensor, angles: Tensor) -> Any:
    both = angles.repeat(1, 2)[None]
    return liger.liger_rope(q.clone(), k.clone(), both.cos(), both.sin())


def multimodal_rope(q: Tensor, k: Tensor, angles: Tensor) -> Any:
    both = angles.repeat(3, 1, 1, 2)
    return liger.liger_qwen2vl_mrope(q.clone(), k.clone(), both.cos(), both.sin(), [4, 6, 6])


def cross_entropy(x: Tensor, labels: Tensor) -> Any:
    return liger.liger_cross_entropy(x, labels, reduction="none")


def linear_cross_entropy(x: Tensor, weights: Tensor, labels: Tensor) -> Any:
    return liger.liger_fused_linear_cross_entropy(x, weights, labels)


def kl_div(x: Tensor, a: Tensor) -> Any:
    return liger.liger_kl_div(x.log_softmax(-1), a.softmax(-1), reduction="batchmean")


def jsd(x: Tensor, a: Tensor) -> Any:
    return liger.liger_jsd(x.log_softmax(-1), a.log_softmax(-1))


def tvd(x: Tensor, a: Tensor) -> Any:
    return liger.liger_tvd(x.softmax(-1), a.softmax(-1), reduction="batchmean")


def embedding(weights: Tensor, labels: Tensor) -> Any:
    return LigerEmbeddingFunction.apply(weights, labels)


def mix_streams(streams: Tensor, mix: Tensor) -> Any:
    return liger.liger_mhc_pre(streams, mix)


def depth_attention(streams: Tensor, w: Tensor, b: Tensor) -> Any:
    return liger.liger_attn_res(streams, w, b, EPS)
