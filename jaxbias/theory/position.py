"""Closed forms for position bias. The history has `length` tokens, newest first."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import logsumexp
from jax.typing import ArrayLike
from jaxtyping import Float


def recent_mass(alpha: ArrayLike, recent: ArrayLike, length: ArrayLike) -> Array:
    """(1 − e^(−αK)) / (1 − e^(−αn)): the mass on the K newest tokens under b = −d, and K/n at α = 0.

    Args:
        alpha: α, the strength of the position bias.
        recent: K, how many of the newest tokens count.
        length: n, the length of the history.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.recent_mass(0.5, 4, 16):.3f}")
        0.865
    """
    alpha = jnp.asarray(alpha, dtype=float)
    # A negative α is mirrored, so that no exponential overflows.
    rate = jnp.where(alpha < 0, -alpha, alpha)
    mirror = jnp.exp(jnp.where(alpha < 0, alpha, 0.0) * (length - jnp.asarray(recent)))
    return mirror * recent / length * _mean_decay(rate * recent) / _mean_decay(rate * length)


def recent_mass_slope(
    alpha: ArrayLike, recent: ArrayLike, scores: Float[Array, " distance"], bias: Float[Array, " distance"]
) -> Array:
    """dM/dα = M(1 − M)(E[b | recent] − E[b | old]), for 0 < K < n.

    Args:
        alpha: α, the strength of the position bias.
        recent: K, how many of the newest tokens count.
        scores: What the content gives each token.
        bias: b, what its distance gives it.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import theory
        >>> print(f"{theory.recent_mass_slope(0.0, 1, jnp.zeros(2), jnp.array([0.0, -1.0])):.3f}")
        0.250
    """
    logits = scores + alpha * bias
    is_recent = jnp.arange(len(bias)) < recent

    def mass_and_mean_bias(group: Array) -> tuple[Array, Array]:
        log_total = logsumexp(logits, where=group)
        conditional = jnp.exp(jnp.where(group, logits - log_total, -jnp.inf))
        return jnp.exp(log_total - logsumexp(logits)), conditional @ bias

    mass, recent_bias = mass_and_mean_bias(is_recent)
    rest, old_bias = mass_and_mean_bias(~is_recent)
    return mass * rest * (recent_bias - old_bias)


def instability(alpha: ArrayLike, length: ArrayLike) -> Array:
    """Σp² = tanh(α/2) / tanh(nα/2) under b = −d, and 1/n at α = 0.

    Args:
        alpha: α, the strength of the position bias.
        length: n, the length of the history.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.instability(0.0, 4):.3f}")
        0.250
    """
    half = jnp.asarray(alpha, dtype=float) / 2
    safe = jnp.where(half == 0, 1.0, half)
    return jnp.where(half == 0, 1 / length, jnp.tanh(safe) / jnp.tanh(length * safe))


@jax.custom_jvp
def _mean_decay(x: Array) -> Array:
    """(1 − e^−x)/x. The value is the closed form itself, so that a proof reads no series cut short."""
    safe = jnp.where(x == 0, 1.0, x)
    return jnp.where(x == 0, 1.0, -jnp.expm1(-safe) / safe)


@_mean_decay.defjvp
def _mean_decay_slope(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return jax.jvp(_mean_decay_by_series, primals, tangents)


def _mean_decay_by_series(x: Array) -> Array:
    """Near 0, the closed form's derivative is lost to cancellation."""
    near_zero = x < 1e-3
    safe = jnp.where(near_zero, 1.0, x)
    small = jnp.where(near_zero, x, 0.0)
    series = 1 - small / 2 * (1 - small / 3 * (1 - small / 4 * (1 - small / 5)))
    return jnp.where(near_zero, series, -jnp.expm1(-safe) / safe)
