"""What the kernels of gpt-oss.yaml and qwen3.yaml should compute. Parameters are named as the kernels' are."""

from collections.abc import Iterator
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


def _softmax(scores: Array) -> Array:
    weights: Array = np.exp(scores - scores.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return weights


def _scores(queries: Array, keys: Array, scale: float, window: int) -> Array:
    """[query, head, key], for queries that are the last tokens of their sequence."""
    keys = keys.repeat(queries.shape[1] // keys.shape[1], axis=1)
    age = (np.arange(len(keys) - len(queries), len(keys))[:, None] - np.arange(len(keys)))[:, None]
    is_seen = (age >= 0) & (age < (window or len(keys)))
    return np.where(is_seen, np.einsum("qhd,khd->qhk", queries, keys, optimize=True) * scale, -np.inf)


def _mix(weights: Array, values: Array) -> Array:
    values = values.repeat(weights.shape[1] // values.shape[1], axis=1)
    return np.asarray(np.einsum("qhk,khd->qhd", weights, values, optimize=True))


def _paged(a: dict[str, Any]) -> Iterator[tuple[slice, Array, Array]]:
    """Each sequence's rows, scores and values. A sink is a first key whose value is zero."""
    starts = a["query_start_len_ptr"]
    for pages, length, start, end in zip(a["block_tables_ptr"], a["seq_lens_ptr"], starts, starts[1:], strict=False):
        keys, values = (np.concatenate(a[name][pages])[:length] for name in ("key_cache_ptr", "value_cache_ptr"))
        scores = _scores(a["query_ptr"][start:end], keys, a["scale"], a["SLIDING_WINDOW"])
        sinks = np.broadcast_to(a["sink_ptr"][:, None], (*scores.shape[:2], 1))
        yield slice(start, end), np.concatenate([sinks, scores], -1), np.concatenate([0 * values[:1], values])


def _segments(length: int, a: dict[str, Any]) -> range:
    """Where each starts."""
    return range(0, length, -(-length // (a["NUM_SEGMENTS_PER_SEQ"] * a["TILE_SIZE"])) * a["TILE_SIZE"])


def kernel_unified_attention_2d(**a: Any) -> None:
    for rows, scores, values in _paged(a):
        a["output_ptr"][rows] = _mix(_softmax(scores), values)


def kernel_unified_attention_3d(**a: Any) -> None:
    for rows, scores, values in _paged(a):
        starts = _segments(len(values) - 1, a)
        for segment, start in enumerate(starts):
            part = slice(start + 1 if segment else 0, start + 1 + starts.step)
            top = a["segm_max_ptr"][rows, :, segment] = scores[..., part].max(-1)
            weights = np.exp(scores[..., part] - top[..., None])
            a["segm_expsum_ptr"][rows, :, segment] = weights.sum(-1)
            a["segm_output_ptr"][rows, :, segment] = _mix(weights, values[part])


def reduce_segments(**a: Any) -> None:
    starts = a["query_start_len_ptr"]
    for length, start, end in zip(a["seq_lens_ptr"], starts, starts[1:], strict=False):
        used = np.s_[start:end, :, : len(_segments(int(length), a))]
        weights = _softmax(a["segm_max_ptr"][used])
        weights /= (weights * a["segm_expsum_ptr"][used]).sum(-1, keepdims=True)
        a["output_ptr"][start:end] = (weights[..., None] * a["segm_output_ptr"][used]).sum(2)


def prefix_prefill(**a: Any) -> None:
    starts = a["B_Start_Loc"]
    for pages, length, start, end in zip(a["B_Loc"], a["B_Seqlen"], starts, starts[1:], strict=False):
        cached = np.moveaxis(a["K_cache"][pages], 3, 1), np.moveaxis(a["V_cache"][pages], 3, 1)
        keys, values = (
            np.concatenate([old.reshape(-1, *new.shape[1:])[: length - (end - start)], new[start:end]])
            for old, new in zip(cached, (a["K"], a["V"]), strict=True)
        )
        scores = _scores(a["Q"][start:end], keys, a["sm_scale"], a["SLIDING_WINDOW"])
        a["Out"][start:end] = _mix(_softmax(scores), values)


def rms_norm(input_ptr: Array, weight_ptr: Array, output_ptr: Array, eps: float) -> None:
    output_ptr[...] = input_ptr / np.sqrt(np.square(input_ptr).mean(-1, keepdims=True) + eps) * weight_ptr


def add_rms_norm(x: Array, residual: Array, weight: Array, total: Array, y: Array, eps: float) -> None:
    total[...], y[...] = x + residual, 0
    rms_norm(total, weight, y[:, : len(weight)], eps)


def rope(q: Array, k: Array, cos: Array, sin: Array, pos: Array) -> None:
    for x in (q, k):
        low, high = np.split(x, 2, axis=-1)
        turned = (low + 1j * high) * (cos + 1j * sin)[pos, None]
        low[...], high[...] = turned.real, turned.imag


def top_k_top_p(**a: Any) -> str | None:
    """Rounding may move the border by one."""
    for before, after, k, p in zip(a["LOGITS_before"], a["LOGITS"], a["K"], a["P"], strict=True):
        ranked = np.sort(before)[::-1]
        wanted = min(k, 1 + int((np.cumsum(_softmax(ranked[:k])) < p).sum()))
        kept = int(np.isfinite(after).sum())
        if abs(kept - wanted) > 1 or not np.array_equal(after, np.where(before >= ranked[kept - 1], before, -np.inf)):
            return f"{kept} logits are left, where the largest {wanted} should be"
    return None


def route(weights: Array, chosen: Array, bits: Array, **a: Any) -> None:
    chosen[...] = np.sort(np.argsort(-a["X"])[:, : chosen.shape[1]])
    weights[...] = _softmax(np.take_along_axis(a["X"], chosen, 1))
    bits[:, 0] = (1 << chosen.astype(np.int64)).sum(1)


def _swiglu(both: Array, alpha: float, limit: float) -> Array:
    gate, linear = np.minimum(both[:, ::2], limit), np.clip(both[:, 1::2], -limit, limit)
    return np.asarray(gate / (1 + np.exp(-alpha * gate)) * (linear + 1))


def swiglu(alpha: float, limit: float, **a: Any) -> None:
    a["Out"][...] = _swiglu(a["A"], alpha, limit)


def _experts(x: Array, a: dict[str, Any]) -> Array:
    """The rows of `x` are in the order of their experts."""
    if a["SWIZZLE_MX_SCALE"] != "CDNA4_SCALE":
        raise NotImplementedError("this oracle knows only AMD's layout of the weights")
    levels = np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).ravel()
    n, k, products = a["N"], a["K"], []
    for rows, packed, tiled, bias in zip(np.split(x, a["ExptOffs"][1:-1]), a["W"], a["WMxScale"], a["B"], strict=True):
        scales = tiled.reshape(n // 32, k // 256, 4, 16, 2, 2).transpose(0, 5, 3, 1, 4, 2).reshape(n, k // 32)
        weights = levels[np.stack([packed & 15, packed >> 4], -1).reshape(n, k)] * np.exp2(scales - 127.0).repeat(32, 1)
        products.append(rows @ weights.T + bias)
    return np.concatenate(products)


def experts_up(**a: Any) -> None:
    a["Y"][...] = _swiglu(_experts(a["X"][a["GatherIndx"]], a), *a["activation_fn_args"])


def experts_down(**a: Any) -> None:
    a["Y"][a["WriteBackIndx"]] = _experts(a["X"], a) * a["Gammas"][:, None]


def prefill_inputs(**a: Any) -> None:
    """A sequence that is past its prompt changes nothing."""
    starts = a["query_start_loc_ptr"]
    for slot, start, end in zip(a["idx_mapping_ptr"], starts, starts[1:], strict=False):
        rest = a["all_token_ids_ptr"][slot, a["num_computed_tokens_ptr"][slot] : a["prefill_lens_ptr"][slot]]
        if len(rest) > 0:
            a["input_ids_ptr"][start:end] = rest[: end - start]
        if len(rest) > end - start:
            a["next_prefill_tokens_ptr"][slot] = rest[end - start]
