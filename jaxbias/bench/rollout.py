"""The rollout of BLOOM-176B's architecture, with a content score for every head of every layer."""

import numpy as np

from jaxbias import mechanisms
from jaxbias.bench.workload import Workload, numerically

LAYERS = 70
HEADS = 112
LENGTH = 256


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    length, random = max(round(LENGTH * scale**0.5), 8), np.random.default_rng(seed)
    slopes = np.tile(mechanisms.alibi_slopes(HEADS), (LAYERS, 1))
    tables = random.uniform(0.01, 0.2, LAYERS), slopes, random.normal(0, 3, (LAYERS, HEADS))
    arguments = tuple(table.astype(dtype) for table in tables)
    return Workload(
        description=f"The profile of {LAYERS} layers of {HEADS} heads over {length:,} tokens",
        size=length,
        function=lambda mixing, slopes, diagonal: mechanisms.alibi_profile(
            length, mixing, slopes, diagonal=diagonal
        ),
        arguments=arguments,
        baselines={
            "dense NumPy": lambda: dense_profile(length, *arguments),
            "best dense NumPy": lambda: best_dense_profile(length, *arguments),
        },
        compare=numerically,
    )


def dense_profile(length: int, mixing: np.ndarray, slopes: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """The definition: each head's kernel in each layer, and the product of the layers' matrices."""
    identity = np.eye(length, dtype=slopes.dtype)
    distance = np.subtract.outer(np.arange(length), np.arange(length)).astype(slopes.dtype)
    product = identity
    for share, layer_slopes, layer_diagonal in zip(mixing, slopes, diagonal, strict=True):
        kernel = np.zeros_like(identity)
        for slope, own in zip(layer_slopes, layer_diagonal, strict=True):
            logits = np.where(distance >= 0, own * identity - slope * distance, -np.inf)
            weights = np.exp(logits - logits.max(axis=1, keepdims=True))
            kernel += weights / weights.sum(axis=1, keepdims=True)
        product = ((1 - share) * identity + share * kernel / len(layer_slopes)) @ product
    return product[-1]


def best_dense_profile(
    length: int, mixing: np.ndarray, slopes: np.ndarray, diagonal: np.ndarray
) -> np.ndarray:
    """One matrix product gives a layer's mean kernel by query and distance. Only the last row is carried."""
    row = np.zeros(length, dtype=slopes.dtype)
    row[-1] = 1
    distances = np.arange(length, dtype=slopes.dtype)
    # Read with rows one shorter, this buffer has the query i and the distance d in column i − d.
    buffer = np.zeros((length, 2 * length), dtype=slopes.dtype)
    by_key = buffer.ravel()[length - 1 : -1].reshape(length, 2 * length - 1)[:, :length]
    for share, layer_slopes, layer_diagonal in zip(mixing[::-1], slopes[::-1], diagonal[::-1], strict=True):
        weights = np.exp(np.multiply.outer(-layer_slopes, distances))
        weights[:, 0] = np.exp(layer_diagonal)
        np.matmul((1 / weights.cumsum(axis=1)).T, weights[:, ::-1].copy(), out=buffer[:, :length])
        row = (1 - share) * row + share / len(layer_slopes) * (row @ by_key)
    return row
