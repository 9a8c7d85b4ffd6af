"""Closed forms for position bias through depth. `floor` is ε, the least attention on a visible key."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float


def uniform_profile(length: int, mixing: Float[Array, " layer"]) -> Float[Array, " position"]:
    """P_nj = C(n−1, j−1) Σ_(m ≥ j) (−1)^(m−j) C(n−j, m−j) Π_t (1 − λ_t + λ_t/m), under uniform causal attention.

    The sum alternates, and its rounding error grows as 3^n: in float64, keep n under 16.
    """

    def coefficient(j: int, m: int) -> int:
        return (-1) ** (m - j) * math.comb(length - 1, j) * math.comb(length - 1 - j, m - j) if m >= j else 0

    coefficients = np.array([[coefficient(j, m) for m in range(length)] for j in range(length)], dtype=float)
    mixing = jnp.asarray(mixing)[None, :]
    eigenvalues = jnp.prod(1 - mixing + mixing / jnp.arange(1.0, length + 1)[:, None], axis=1)
    return jnp.asarray(coefficients) @ eigenvalues


def retention_bound(floor: ArrayLike, mixing: Float[Array, " layer"]) -> Array:
    """P_ii ≥ Π_t (1 − (1 − ε)λ_t)."""
    return jnp.prod(1 - (1 - floor) * jnp.asarray(mixing))


def retention_limit(first_mixing: ArrayLike, length: ArrayLike) -> Array:
    """P_nn → sin(πx)/(πx) with x² = c(1 − 1/n), under uniform causal attention and λ_t = c/t²."""
    return jnp.sinc(jnp.sqrt(first_mixing * (1 - 1 / length)))


def collapse_bound(floor: ArrayLike, total_mixing: ArrayLike, earlier: ArrayLike) -> Array:
    """P_ij ≤ exp(−(j − 1)·ε·Σλ) under the causal mask, where j − 1 tokens are `earlier` than j."""
    return jnp.exp(-jnp.asarray(earlier) * floor * total_mixing)


def attention_only_bound(floor: ArrayLike, layers: ArrayLike, *, prefix: ArrayLike = 1) -> Array:
    """1 − F(m) ≤ (1 − mε)^T under a prefix mask of m tokens. The causal mask has m = 1."""
    return (1 - prefix * jnp.asarray(floor)) ** layers


def attention_only_window_bound(
    floor: ArrayLike, layers: ArrayLike, length: ArrayLike, window: ArrayLike
) -> Array:
    """1 − F(1) ≤ (1 − ε^L)^⌊T/L⌋, where L = ⌈(n − 1)/(w − 1)⌉ layers reach the first token."""
    hops = -((1 - jnp.asarray(length)) // (jnp.asarray(window) - 1))
    return (1 - jnp.asarray(floor) ** hops) ** (jnp.asarray(layers) // hops)
