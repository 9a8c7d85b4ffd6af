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

    Args:
        length: n, the number of tokens.
        mixing: λ of each layer.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import theory
        >>> print(jnp.array_str(theory.uniform_profile(3, jnp.array([0.5, 0.5])), precision=3))
        [0.319 0.236 0.444]
    """

    def coefficient(j: int, m: int) -> int:
        return (-1) ** (m - j) * math.comb(length - 1, j) * math.comb(length - 1 - j, m - j) if m >= j else 0

    coefficients = np.array([[coefficient(j, m) for m in range(length)] for j in range(length)], dtype=float)
    mixing = jnp.asarray(mixing)[None, :]
    eigenvalues = jnp.prod(1 - mixing + mixing / jnp.arange(1.0, length + 1)[:, None], axis=1)
    return jnp.asarray(coefficients) @ eigenvalues


def retention_bound(floor: ArrayLike, mixing: Float[Array, " layer"]) -> Array:
    """P_ii ≥ Π_t (1 − (1 − ε)λ_t).

    Args:
        floor: ε, the least attention on a key that is visible.
        mixing: λ of each layer.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import theory
        >>> print(f"{theory.retention_bound(0.2, jnp.array([0.5, 0.5])):.3f}")
        0.360
    """
    return jnp.prod(1 - (1 - floor) * jnp.asarray(mixing))


def retention_limit(first_mixing: ArrayLike, length: ArrayLike) -> Array:
    """P_nn → sin(πx)/(πx) with x² = c(1 − 1/n), under uniform causal attention and λ_t = c/t².

    Args:
        first_mixing: c, the first layer's λ.
        length: n, the number of tokens.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.retention_limit(0.5, 2):.3f}")
        0.637
    """
    return jnp.sinc(jnp.sqrt(first_mixing * (1 - 1 / length)))


def collapse_bound(floor: ArrayLike, total_mixing: ArrayLike, earlier: ArrayLike) -> Array:
    """P_ij ≤ exp(−(j − 1)·ε·Σλ) under the causal mask, where j − 1 tokens are `earlier` than j.

    Args:
        floor: ε, the least attention on a key that is visible.
        total_mixing: Σλ over the layers.
        earlier: How many tokens come before the key.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.collapse_bound(0.1, 10.0, 2):.3f}")
        0.135
    """
    return jnp.exp(-jnp.asarray(earlier) * floor * total_mixing)


def attention_only_bound(floor: ArrayLike, layers: ArrayLike, *, prefix: ArrayLike = 1) -> Array:
    """1 − F(m) ≤ (1 − mε)^T under a prefix mask of m tokens. The causal mask has m = 1.

    Args:
        floor: ε, the least attention on a key that is visible.
        layers: T, the number of layers.
        prefix: m, the length of the prefix.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.attention_only_bound(0.1, 2):.3f}")
        0.810
    """
    return (1 - prefix * jnp.asarray(floor)) ** layers


def attention_only_window_bound(
    floor: ArrayLike, layers: ArrayLike, length: ArrayLike, window: ArrayLike
) -> Array:
    """1 − F(1) ≤ (1 − ε^L)^⌊T/L⌋, where L = ⌈(n − 1)/(w − 1)⌉ layers reach the first token.

    Args:
        floor: ε, the least attention on a key that is visible.
        layers: T, the number of layers.
        length: n, the number of tokens.
        window: w, how many tokens each one sees.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.attention_only_window_bound(0.1, 4, 3, 2):.3f}")
        0.980
    """
    hops = -((1 - jnp.asarray(length)) // (jnp.asarray(window) - 1))
    return (1 - jnp.asarray(floor) ** hops) ** (jnp.asarray(layers) // hops)
