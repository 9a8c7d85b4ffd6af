"""Semantic IDs (Rajput et al., arXiv 2305.05065): residual codes, and a last one that resolves collisions."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from jaxbias.errors import InputError

QUANTISED_LEVELS = 2
LEVELS = QUANTISED_LEVELS + 1
MAX_CODES = 256
MAX_COLLISIONS = 4096
MAX_FITTED = 20_000


@dataclass(kw_only=True)
class CodeUse:
    codes_used: list[int]
    collided_share: float


class Trie(NamedTuple):
    """The prefixes of real items' IDs. A node of the last level is an item, under that item's number."""

    codes: Any
    nodes: Any
    """Each item's code, and its node, at each level."""
    children: tuple[Any, ...]
    """For each level, the node that a parent and a code lead to, or −1."""


def assign_codes(vectors: np.ndarray, popularity: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if len(vectors) < 2:
        raise InputError("there is nothing to choose between: the training events have only one item")
    size = int(np.clip(round(np.sqrt(len(vectors) / 2)), 2, MAX_CODES))
    residual, codes = vectors, np.zeros((len(vectors), LEVELS), np.int32)
    for level in range(QUANTISED_LEVELS):
        fitted = residual[random.permutation(len(residual))[:MAX_FITTED]]
        centres = np.unique(fitted.round(9), axis=0)
        if len(centres) > size:
            with warnings.catch_warnings(action="ignore"):  # an empty cluster is only an unused code
                centres, _ = kmeans2(fitted, size, iter=20, minit="++", rng=random)
        codes[:, level], _ = vq(residual, centres)
        residual = residual - centres[codes[:, level]]
    _, cells, sizes = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
    codes[np.lexsort((-popularity, cells)), -1] = np.arange(len(cells)) - np.repeat(
        np.cumsum(sizes) - sizes, sizes
    )
    if len(sizes) == 1 or sizes.max() > MAX_COLLISIONS:
        use = ", ".join(
            f"level {level + 1} uses {used} of {size}"
            for level, used in enumerate(code_use(codes).codes_used[:-1])
        )
        raise InputError(
            f"{sizes.max():,} of {len(codes):,} items get the same code ({use} codes), so their IDs mean nothing. "
            "Give attributes that tell items apart, or leave out --items to use co-occurrence"
        )
    return codes


def code_use(codes: np.ndarray) -> CodeUse:
    _, sizes = np.unique(codes[:, :-1], axis=0, return_counts=True)
    return CodeUse(
        codes_used=[len(np.unique(level)) for level in codes.T],
        collided_share=sizes[sizes > 1].sum() / len(codes),
    )


def build_trie(codes: np.ndarray) -> Trie:
    prefixes = [np.unique(codes[:, :depth], axis=0, return_inverse=True)[1] for depth in range(1, LEVELS)]
    nodes = np.stack([np.zeros(len(codes), int), *prefixes, np.arange(len(codes))], axis=1).astype(np.int32)
    children = []
    for level in range(LEVELS):
        table = np.full((nodes[:, level].max() + 1, codes[:, level].max() + 1), -1, np.int32)
        table[nodes[:, level], codes[:, level]] = nodes[:, level + 1]
        children.append(table)
    return Trie(codes, nodes[:, 1:], tuple(children))
