"""Closed forms for Gaussian logits. `gap` and `sigma` are the mean and deviation of Z_j − Z_k."""

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import ndtr
from jax.typing import ArrayLike


def mean_odds(gap: ArrayLike, sigma: ArrayLike) -> Array:
    """E[p_j/p_k] = exp(Δ + σ²/2).

    Args:
        gap: Δ, the mean difference of the two logits.
        sigma: σ, its standard deviation.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.mean_odds(0.0, 1.0):.3f}")
        1.649
    """
    return jnp.exp(gap + jnp.square(sigma) / 2)


def odds_tail(gap: ArrayLike, sigma: ArrayLike, threshold: ArrayLike) -> Array:
    """P(p_j/p_k > c) = Φ((Δ − ln c)/σ), for σ and c above 0.

    Args:
        gap: Δ, the mean difference of the two logits.
        sigma: σ, its standard deviation.
        threshold: c, the odds to exceed.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.odds_tail(1.0, 1.0, 1.0):.3f}")
        0.841
    """
    return ndtr((gap - jnp.log(threshold)) / sigma)
