"""Multi-head softmax attention."""

import math

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float


def attention_weights(
    queries: Float[Array, "... query width"],
    keys: Float[Array, "... key width"],
    *,
    bias: ArrayLike = 0.0,
    mask: Bool[Array, "query key"] | None = None,
) -> Float[Array, "... query key"]:
    """softmax(q·k/√width + bias) over the keys that the mask allows.

    Leading axes are heads or batches, and `bias` broadcasts against the result. A query that may see
    no key gets a row of zeros.
    """
    chex.assert_shape([queries, keys], (..., None, None))
    logits = jnp.einsum("...qw,...kw->...qk", queries, keys) / math.sqrt(queries.shape[-1]) + bias
    return jax.nn.softmax(logits, axis=-1, where=mask)


def attention(
    queries: Float[Array, "... query width"],
    keys: Float[Array, "... key width"],
    values: Float[Array, "... key value"],
    *,
    bias: ArrayLike = 0.0,
    mask: Bool[Array, "query key"] | None = None,
) -> Float[Array, "... query value"]:
    """Each head's output: the values, averaged under `attention_weights`."""
    return attention_weights(queries, keys, bias=bias, mask=mask) @ values


def history_weights(scores: ArrayLike, bias: ArrayLike, alpha: ArrayLike) -> Float[Array, "... distance"]:
    """One query's attention over its history, newest token first: softmax(scores + alpha · bias)."""
    return jax.nn.softmax(jnp.asarray(scores) + jnp.asarray(alpha) * bias, axis=-1)


def recent_mass(weights: Float[Array, "... distance"], recent: ArrayLike) -> Float[Array, "..."]:
    """The attention on the `recent` newest tokens. `recent` may be traced."""
    if isinstance(recent, int):
        return jnp.sum(weights[..., : max(recent, 0)], axis=-1)
    return jnp.sum(weights, axis=-1, where=jnp.arange(weights.shape[-1]) < recent)
