"""Attention masks. Entry (i, j) is True where query i may see key j."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Int


def distances(length: int) -> Int[Array, "query key"]:
    """The signed distance i − j from each query i back to each key j."""
    positions = jnp.arange(length)
    return positions[:, None] - positions[None, :]


def causal_mask(length: int) -> Bool[Array, "query key"]:
    """Each token sees itself and all before it."""
    return distances(length) >= 0


def window_mask(length: int, window: ArrayLike) -> Bool[Array, "query key"]:
    """Each token sees the last `window` tokens, itself included."""
    return causal_mask(length) & (distances(length) < window)


def prefix_mask(length: int, prefix: ArrayLike) -> Bool[Array, "query key"]:
    """Causal, except that every token sees all of the first `prefix` tokens."""
    return causal_mask(length) | (jnp.arange(length)[None, :] < prefix)


def full_mask(length: int) -> Bool[Array, "query key"]:
    """Every token sees every token."""
    return jnp.ones((length, length), dtype=bool)
