"""Closed forms for popularity bias. `time` is s = ηN, the learning rate times the number of steps."""

import math

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float


def key_drift(time: ArrayLike, frequencies: ArrayLike, embeddings: ArrayLike) -> Float[Array, "token width"]:
    """E k_h = s p_h (w_h − w̄)/√d: exact after one step, and to first order in s after more."""
    frequencies, embeddings = jnp.asarray(frequencies), jnp.asarray(embeddings)
    centred = embeddings - (frequencies @ embeddings)[None, :]
    return jnp.asarray(time) * frequencies[:, None] * centred / math.sqrt(embeddings.shape[1])


def neutral_log_amplification(time: ArrayLike, first: ArrayLike, second: ArrayLike, width: int) -> Array:
    """E log AR = (s/d)(p_h − p_g)(1 − p_h − p_g) to first order, at the query w_h + w_g.

    `first` and `second` are the two frequencies, and the embeddings are orthonormal.
    """
    first = jnp.asarray(first)
    return (first - second) * (1 - first - second) * time / width


def mean_query_log_amplification(
    time: ArrayLike, first: ArrayLike, second: ArrayLike, concentration: ArrayLike, width: int
) -> Array:
    """E log AR = (s/d)(p_h − p_g)(p_h + p_g − ‖p‖²) to first order, at the mean query w̄."""
    first = jnp.asarray(first)
    return (first - second) * (first + second - concentration) * time / width


def exposure_ratio(
    share_ratio: ArrayLike, query: Float[Array, " width"], key_difference: Float[Array, " width"]
) -> Array:
    """M_h/M_g = (u_h/u_g) · exp(q·(k_h − k_g)/√d), in any history with the shares u."""
    return jnp.exp(query @ key_difference / math.sqrt(len(query))) * share_ratio
