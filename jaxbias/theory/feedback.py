"""Closed forms for closed-loop retraining.

Each `*_concentration` is S_r = E‖p_r‖² after r = `rounds`. `organic` is S* = ‖p*‖², `events` is N, and
`share` is a, the fraction of the training data that the model made.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def sampled_concentration(organic: ArrayLike, events: ArrayLike) -> Array:
    """S* + (1 − S*)/N: the concentration of a fit to N organic events.

    Args:
        organic: S*, the concentration of what people choose.
        events: N, the number of organic events.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.sampled_concentration(0.1, 10):.3f}")
        0.190
    """
    return (1 - jnp.asarray(organic)) / events + organic


def kept_ratio(events: ArrayLike, share: ArrayLike) -> Array:
    """β = a((1 + 1/N)a − 1/N), by which each step of the kept regime shrinks.

    Args:
        events: N, the number of organic events.
        share: a, the model's share of the training data.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.kept_ratio(10, 0.5):.3f}")
        0.225
    """
    share = jnp.asarray(share)
    return share * ((1 + 1 / events) * share - 1 / events)


def kept_limit(organic: ArrayLike, events: ArrayLike, share: ArrayLike) -> Array:
    """S∞ = 1 − (1 − 1/N)(1 − S*)(1 + a)/D, with D = 1 + (1 + 1/N)a.

    Args:
        organic: S*, the concentration of what people choose.
        events: N, the number of organic events.
        share: a, the model's share of the training data.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.kept_limit(0.1, 10, 0.5):.3f}")
        0.216
    """
    return 1 - _kept_scale(organic, events, share) * (1 + share)


def kept_concentration(organic: ArrayLike, events: ArrayLike, share: ArrayLike, rounds: ArrayLike) -> Array:
    """S_r = 1 − (1 − 1/N)(1 − S*)(1 + a + aβ^r/N)/D, for whole r.

    Args:
        organic: S*, the concentration of what people choose.
        events: N, the number of organic events.
        share: a, the model's share of the training data.
        rounds: r, how often the model is refitted.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import theory
        >>> print(jnp.array_str(theory.kept_concentration(0.1, 10, 0.5, jnp.arange(3)), precision=3))
        [0.19  0.21  0.215]
    """
    remaining = _whole_power(kept_ratio(events, share), rounds) * share / events
    return 1 - _kept_scale(organic, events, share) * (1 + share + remaining)


def fresh_ratio(events: ArrayLike, share: ArrayLike) -> Array:
    """ρ = (1 − 1/N)a², by which each step of the fresh regime shrinks.

    Args:
        events: N, the number of events in a round.
        share: a, the model's share of the training data.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.fresh_ratio(10, 0.5):.3f}")
        0.225
    """
    return jnp.square(share) * (1 - 1 / events)


def fresh_limit(organic: ArrayLike, events: ArrayLike, share: ArrayLike) -> Array:
    """S∞ = (1/N + (1 − 1/N)(1 − a²)S*)/(1 − ρ).

    Args:
        organic: S*, the concentration of what people choose.
        events: N, the number of events in a round.
        share: a, the model's share of the training data.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.fresh_limit(0.1, 10, 0.5):.3f}")
        0.216
    """
    organic_part = 1 - jnp.square(share)
    # 1 − ρ is expanded, since it cancels at a = 1 when N is large.
    return (organic_part * organic * (1 - 1 / events) + 1 / events) / (organic_part + share**2 / events)


def fresh_concentration(organic: ArrayLike, events: ArrayLike, share: ArrayLike, rounds: ArrayLike) -> Array:
    """S_r = S∞ − (S∞ − S*)ρ^r, for whole r.

    Args:
        organic: S*, the concentration of what people choose.
        events: N, the number of events in a round.
        share: a, the model's share of the training data.
        rounds: r, how often the model is refitted.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import theory
        >>> print(jnp.array_str(theory.fresh_concentration(0.1, 10, 0.5, jnp.arange(3)), precision=3))
        [0.1  0.19 0.21]
    """
    limit = fresh_limit(organic, events, share)
    return limit - (limit - organic) * _whole_power(fresh_ratio(events, share), rounds)


def accumulated_concentration(
    organic: ArrayLike, events: ArrayLike, synthetic: ArrayLike, rounds: ArrayLike
) -> Array:
    """1 − S_r = (1 − S_0) Π_(t ≤ r) (1 − n/m_t²), where the pool has m_t = N + tn events.

    Args:
        organic: S*, the concentration of what people choose.
        events: N, the number of organic events.
        synthetic: n, the events that the model adds in a round.
        rounds: r, how often the model is refitted.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import theory
        >>> print(jnp.array_str(theory.accumulated_concentration(0.1, 10, 10, jnp.arange(3)), precision=3))
        [0.19  0.21  0.219]
    """

    def shrink(step: Array, surviving: Array) -> Array:
        pool = jnp.asarray(events, dtype=float) + (step + 1) * synthetic
        return surviving * jnp.where(step < rounds, 1 - synthetic / pool**2, 1.0)

    # A concrete number of rounds makes the loop a scan, which reverse mode needs.
    with jax.ensure_compile_time_eval():
        last = jnp.max(jnp.asarray(rounds))
    shape = jnp.broadcast_shapes(jnp.shape(events), jnp.shape(synthetic), jnp.shape(rounds))
    surviving = jax.lax.fori_loop(0, last, shrink, jnp.ones(shape))
    return 1 - (1 - sampled_concentration(organic, events)) * surviving


def vanishing_chance(frequency: ArrayLike, events: ArrayLike) -> Array:
    """(1 − p)^N: the chance that N events miss an item.

    Args:
        frequency: p, the item's chance at each event.
        events: N, the number of events.

    Example:
        >>> from jaxbias import theory
        >>> print(f"{theory.vanishing_chance(0.01, 100):.3f}")
        0.366
    """
    return _whole_power(1 - jnp.asarray(frequency), events)


def _kept_scale(organic: ArrayLike, events: ArrayLike, share: ArrayLike) -> Array:
    return (1 - jnp.asarray(organic)) * (1 - 1 / events) / (1 + (1 + 1 / events) * share)


def _whole_power(base: Array, exponent: ArrayLike) -> Array:
    """base^exponent with 0⁰ = 1, whose gradient would otherwise be NaN."""
    exponent = jnp.asarray(exponent, dtype=float)
    return jnp.where(exponent == 0, 1.0, base) ** exponent
