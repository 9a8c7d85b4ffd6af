"""Closed forms for closed-loop retraining.

Each `*_concentration` is S_r = E‖p_r‖² after r = `rounds`. `organic` is S* = ‖p*‖², `events` is N, and
`share` is a, the fraction of the training data that the model made.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def sampled_concentration(organic: ArrayLike, events: ArrayLike) -> Array:
    """S* + (1 − S*)/N: the concentration of a fit to N organic events."""
    return (1 - jnp.asarray(organic)) / events + organic


def kept_ratio(events: ArrayLike, share: ArrayLike) -> Array:
    """β = a((1 + 1/N)a − 1/N), by which each step of the kept regime shrinks."""
    share = jnp.asarray(share)
    return share * ((1 + 1 / events) * share - 1 / events)


def kept_limit(organic: ArrayLike, events: ArrayLike, share: ArrayLike) -> Array:
    """S∞ = 1 − (1 − 1/N)(1 − S*)(1 + a)/D, with D = 1 + (1 + 1/N)a."""
    return 1 - _kept_scale(organic, events, share) * (1 + share)


def kept_concentration(organic: ArrayLike, events: ArrayLike, share: ArrayLike, rounds: ArrayLike) -> Array:
    """S_r = 1 − (1 − 1/N)(1 − S*)(1 + a + aβ^r/N)/D, for whole r."""
    remaining = _whole_power(kept_ratio(events, share), rounds) * share / events
    return 1 - _kept_scale(organic, events, share) * (1 + share + remaining)


def fresh_ratio(events: ArrayLike, share: ArrayLike) -> Array:
    """ρ = (1 − 1/N)a², by which each step of the fresh regime shrinks."""
    return jnp.square(share) * (1 - 1 / events)


def fresh_limit(organic: ArrayLike, events: ArrayLike, share: ArrayLike) -> Array:
    """S∞ = (1/N + (1 − 1/N)(1 − a²)S*)/(1 − ρ)."""
    organic_part = 1 - jnp.square(share)
    # 1 − ρ is expanded, since it cancels at a = 1 when N is large.
    return (organic_part * organic * (1 - 1 / events) + 1 / events) / (organic_part + share**2 / events)


def fresh_concentration(organic: ArrayLike, events: ArrayLike, share: ArrayLike, rounds: ArrayLike) -> Array:
    """S_r = S∞ − (S∞ − S*)ρ^r, for whole r."""
    limit = fresh_limit(organic, events, share)
    return limit - (limit - organic) * _whole_power(fresh_ratio(events, share), rounds)


def accumulated_concentration(
    organic: ArrayLike, events: ArrayLike, synthetic: ArrayLike, rounds: ArrayLike
) -> Array:
    """1 − S_r = (1 − S_0) Π_(t ≤ r) (1 − n/m_t²), where the pool has m_t = N + tn events."""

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
    """(1 − p)^N: the chance that N events miss an item."""
    return _whole_power(1 - jnp.asarray(frequency), events)


def _kept_scale(organic: ArrayLike, events: ArrayLike, share: ArrayLike) -> Array:
    return (1 - jnp.asarray(organic)) * (1 - 1 / events) / (1 + (1 + 1 / events) * share)


def _whole_power(base: Array, exponent: ArrayLike) -> Array:
    """base^exponent with 0⁰ = 1, whose gradient would otherwise be NaN."""
    exponent = jnp.asarray(exponent, dtype=float)
    return jnp.where(exponent == 0, 1.0, base) ** exponent
