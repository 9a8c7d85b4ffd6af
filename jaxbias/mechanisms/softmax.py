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

    Args:
        queries: One row for each token that asks.
        keys: One row for each token that can be attended to.
        bias: Added to the logits, as a position encoding is.
        mask: True where a query may see a key. By default, everywhere.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> found = mechanisms.attention_weights(jnp.ones((1, 1)), jnp.array([[0.0], [1.0]]))
        >>> print(jnp.array_str(found, precision=3))
        [[0.269 0.731]]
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
    """Each head's output: the values, averaged under `attention_weights`.

    Args:
        queries: One row for each token that asks.
        keys: One row for each token that can be attended to.
        values: One row for each key.
        bias: Added to the logits, as a position encoding is.
        mask: True where a query may see a key. By default, everywhere.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> keys, values = jnp.zeros((2, 1)), jnp.array([[2.0], [4.0]])
        >>> print(jnp.array_str(mechanisms.attention(jnp.ones((1, 1)), keys, values), precision=3))
        [[3.]]
    """
    return attention_weights(queries, keys, bias=bias, mask=mask) @ values


def history_weights(scores: ArrayLike, bias: ArrayLike, alpha: ArrayLike) -> Float[Array, "... distance"]:
    """One query's attention over its history, newest token first: softmax(scores + alpha · bias).

    Args:
        scores: What the content gives each token.
        bias: What its distance gives it, such as `linear_bias`.
        alpha: The strength of that bias.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> found = mechanisms.history_weights(0.0, mechanisms.linear_bias(jnp.arange(3)), 1.0)
        >>> print(jnp.array_str(found, precision=3))
        [0.665 0.245 0.09 ]
    """
    return jax.nn.softmax(jnp.asarray(scores) + jnp.asarray(alpha) * bias, axis=-1)


def recent_mass(weights: Float[Array, "... distance"], recent: ArrayLike) -> Float[Array, "..."]:
    """The attention on the `recent` newest tokens. `recent` may be traced.

    Args:
        weights: Attention over a history, the newest token first.
        recent: How many tokens count.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(f"{mechanisms.recent_mass(jnp.array([0.5, 0.3, 0.2]), 2):.3f}")
        0.800
    """
    if isinstance(recent, int):
        return jnp.sum(weights[..., : max(recent, 0)], axis=-1)
    return jnp.sum(weights, axis=-1, where=jnp.arange(weights.shape[-1]) < recent)
