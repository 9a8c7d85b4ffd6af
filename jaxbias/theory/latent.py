"""Closed forms for Gaussian logits. `gap` and `sigma` are the mean and deviation of Z_j − Z_k."""

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import ndtr
from jax.typing import ArrayLike


def mean_odds(gap: ArrayLike, sigma: ArrayLike) -> Array:
    """E[p_j/p_k] = exp(Δ + σ²/2)."""
    return jnp.exp(gap + jnp.square(sigma) / 2)


def odds_tail(gap: ArrayLike, sigma: ArrayLike, threshold: ArrayLike) -> Array:
    """P(p_j/p_k > c) = Φ((Δ − ln c)/σ), for σ and c above 0."""
    return ndtr((gap - jnp.log(threshold)) / sigma)
