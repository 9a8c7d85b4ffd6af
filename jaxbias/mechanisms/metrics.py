"""Concentration metrics. Each takes counts or probabilities along the last axis; unused items count."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def hhi(weights: ArrayLike) -> Array:
    """The Herfindahl–Hirschman index ‖p‖²: the chance that two draws are the same item.

    Args:
        weights: How much each item is used.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(f"{mechanisms.hhi(jnp.array([6, 3, 1, 0])):.3f}")
        0.460
    """
    return jnp.sum(normalise(weights) ** 2, axis=-1)


def unbiased_hhi(counts: ArrayLike) -> Array:
    """Σc(c − 1)/(n(n − 1)): the HHI of the counts' source, without the excess that a small sample adds.

    Args:
        counts: The number of events of each item.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(f"{mechanisms.unbiased_hhi(jnp.array([6, 3, 1, 0])):.3f}")
        0.400
    """
    counts = jnp.asarray(counts, dtype=float)
    events = jnp.sum(counts, axis=-1)
    return jnp.sum(counts * (counts - 1), axis=-1) / (events * (events - 1))


def entropy(weights: ArrayLike) -> Array:
    """Shannon entropy, in nats.

    Args:
        weights: How much each item is used.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(f"{mechanisms.entropy(jnp.ones(10)):.3f}")
        2.303
    """
    shares = normalise(weights)
    # The inner `where` keeps 0 · log 0 out of the value and the gradient.
    return -jnp.sum(shares * jnp.log(jnp.where(shares > 0, shares, 1.0)), axis=-1)


def effective_size(weights: ArrayLike) -> Array:
    """exp(entropy): how many equally used items would be as diverse.

    Args:
        weights: How much each item is used.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(f"{mechanisms.effective_size(jnp.array([5, 5, 0])):.3f}")
        2.000
    """
    return jnp.exp(entropy(weights))


def gini(weights: ArrayLike) -> Array:
    """Σ(2i − n − 1)p_i/n over ascending shares: 0 for equal use, 1 − 1/n for one item alone.

    Args:
        weights: How much each item is used.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(f"{mechanisms.gini(jnp.array([6, 3, 1, 0])):.3f}")
        0.500
    """
    shares = jnp.sort(normalise(weights), axis=-1)
    items = shares.shape[-1]
    return shares @ (2.0 * jnp.arange(1, items + 1) - items - 1) / items


def normalise(weights: ArrayLike) -> Array:
    """Weights as shares of their sum. Of counts, this is the model that minimises the cross-entropy."""
    weights = jnp.asarray(weights, dtype=float)
    return weights / jnp.sum(weights, axis=-1, keepdims=True)
