"""Closed forms for popularity bias. `time` is s = ηN, the learning rate times the number of steps."""

import math

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float


def key_drift(time: ArrayLike, frequencies: ArrayLike, embeddings: ArrayLike) -> Float[Array, "token width"]:
    """E k_h = s p_h (w_h − w̄)/√d: exact after one step, and to first order in s after more.

    Args:
        time: s, the learning rate times the number of steps.
        frequencies: p, how often each token occurs.
        embeddings: w, each token's mean query.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import theory
        >>> print(jnp.array_str(theory.key_drift(1.0, jnp.array([0.75, 0.25]), jnp.eye(2))[0], precision=3))
        [ 0.133 -0.133]
    """
    frequencies, embeddings = jnp.asarray(frequencies), jnp.asarray(embeddings)
    centred = embeddings - (frequencies @ embeddings)[None, :]
    return jnp.asarray(time) * frequencies[:, None] * centred / math.sqrt(embeddings.shape[1])


def neutral_log_amplification(time: ArrayLike, first: ArrayLike, second: ArrayLike, width: int) -> Array:
    """E log AR = (s/d)(p_h − p_g)(1 − p_h − p_g) to first order, at the query w_h + w_g.

    `first` and `second` are the two frequencies, and the embeddings are orthonormal.

    Args:
        time: s, the learning rate times the number of steps.
        first: p_h, one token's frequency.
        second: p_g, the other's.
        width: d, the size of a key.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.neutral_log_amplification(1.0, 0.5, 0.1, 4):.3f}")
        0.040
    """
    first = jnp.asarray(first)
    return (first - second) * (1 - first - second) * time / width


def mean_query_log_amplification(
    time: ArrayLike, first: ArrayLike, second: ArrayLike, concentration: ArrayLike, width: int
) -> Array:
    """E log AR = (s/d)(p_h − p_g)(p_h + p_g − ‖p‖²) to first order, at the mean query w̄.

    Args:
        time: s, the learning rate times the number of steps.
        first: p_h, one token's frequency.
        second: p_g, the other's.
        concentration: ‖p‖² over all tokens.
        width: d, the size of a key.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.mean_query_log_amplification(1.0, 0.5, 0.1, 0.36, 4):.3f}")
        0.024
    """
    first = jnp.asarray(first)
    return (first - second) * (first + second - concentration) * time / width


def exposure_ratio(
    share_ratio: ArrayLike, query: Float[Array, " width"], key_difference: Float[Array, " width"]
) -> Array:
    """M_h/M_g = (u_h/u_g) · exp(q·(k_h − k_g)/√d), in any history with the shares u.

    Args:
        share_ratio: u_h/u_g, how much more of the history the first token fills.
        query: q, which attends to both.
        key_difference: k_h − k_g.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import theory
        >>> print(f"{theory.exposure_ratio(3.0, jnp.ones(1), jnp.ones(1)):.3f}")
        8.155
    """
    return jnp.exp(query @ key_difference / math.sqrt(len(query))) * share_ratio
