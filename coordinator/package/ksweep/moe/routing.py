"""What workers run of an inventory of experts: the functions that make its routing tables, and its oracle.

A choice is one of a token's experts. Choices are numbered token by token.
"""

from typing import Any

import numpy as np


def topk_ids(scores: Any, top_k: int) -> Any:
    return np.argsort(-scores, axis=1, kind="stable")[:, :top_k]


def _blocks_of_experts(topk_ids: Any, block: int) -> Any:
    return -(-np.bincount(topk_ids.ravel()) // block)


def sorted_token_ids(topk_ids: Any, BLOCK_SIZE_M: int, table_length: int) -> Any:
    """Each expert's choices, filled up to whole blocks with a number that is past the last choice."""
    blocks, table = _blocks_of_experts(topk_ids, BLOCK_SIZE_M), np.full(table_length, topk_ids.size)
    for expert, start in enumerate((np.cumsum(blocks) - blocks) * BLOCK_SIZE_M):
        choices = np.flatnonzero(topk_ids == expert)
        table[start : start + len(choices)] = choices
    return table


def expert_ids(topk_ids: Any, BLOCK_SIZE_M: int, table_length: int) -> Any:
    """The expert of each block."""
    blocks = _blocks_of_experts(topk_ids, BLOCK_SIZE_M)
    used = np.repeat(np.arange(len(blocks)), blocks)
    return np.pad(used, (0, -(-table_length // BLOCK_SIZE_M) - len(used)), constant_values=-1)


def padded_length(topk_ids: Any, BLOCK_SIZE_M: int) -> Any:
    return np.array([_blocks_of_experts(topk_ids, BLOCK_SIZE_M).sum() * BLOCK_SIZE_M])


def unsorted_length(topk_ids: Any, BLOCK_SIZE_M: int) -> Any:
    """Where each choice has a block of its own."""
    return np.array([topk_ids.size * BLOCK_SIZE_M])


def _scaled(values: Any, scales: Any, block: tuple[int, int]) -> Any:
    if scales is None or np.size(scales) == 1:
        return values if scales is None else values * np.ravel(scales)[0]
    return values * scales.repeat(block[0], 0).repeat(block[1], 1)[: values.shape[0], : values.shape[1]]


def oracle(topk_ids: Any, topk_weights: Any, block_n: int, block_k: int, **tensors: Any) -> None:
    for product, choices_of_row in ((1, topk_ids.shape[1]), (2, 1)):
        a, b, c, a_scale, b_scale, bias = (
            tensors.get(f"{name}{product}") for name in ("a", "b", "c", "a_scale", "b_scale", "bias")
        )
        if b is None or c is None:
            return
        a = _scaled(a, a_scale, (1, block_k))
        for expert in np.unique(topk_ids):
            choices = np.flatnonzero(topk_ids == expert)
            weights = _scaled(b[expert], None if b_scale is None else b_scale[expert], (block_n, block_k))
            c[choices] = a[choices // choices_of_row] @ weights.T + (0 if bias is None else bias[expert])
    tensors["c2"] *= topk_weights.reshape(-1, 1)
