"""Closed-loop retraining, enumerated: the chance of every possible count, for tiny cases.

The regimes and arguments are those of `retraining`. Here the results are exact and differentiable.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import gammaln
from jax.typing import ArrayLike
from jaxtyping import Float

from jaxbias.mechanisms.metrics import normalise
from jaxbias.mechanisms.retraining import event_capacity, mix, trajectory

MAX_TRANSITIONS = 2**24


class Outcomes(NamedTuple):
    """Every model that each round can end with, and its chance."""

    chances: Float[Array, "round outcome"]
    models: Float[Array, "round outcome item"]

    def expect(self, statistic: Callable[[Array], Array]) -> Float[Array, "round ..."]:
        """The expectation of statistic(model) at each round."""
        return jnp.einsum("ro,ro...->r...", self.chances, jax.vmap(jax.vmap(statistic))(self.models))


def enumerate_kept(
    organic: Float[Array, " item"],
    *,
    events: ArrayLike,
    synthetic: ArrayLike,
    rounds: int,
    max_events: int | None = None,
) -> Outcomes:
    """All outcomes of `retrain_kept`.

    Args:
        organic: The chance of each item when people choose.
        events: N, the number of organic events.
        synthetic: n, the events that the model makes in a round.
        rounds: How often the model is refitted.
        max_events: A bound on the numbers of events, needed if they are traced.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> outcomes = mechanisms.enumerate_kept(jnp.array([0.7, 0.3]), events=2, synthetic=2, rounds=2)
        >>> print(jnp.array_str(outcomes.expect(mechanisms.hhi), precision=3))
        [0.79  0.816 0.82 ]
    """
    capacity = event_capacity(max_events, events, synthetic)
    kept = _all_counts(events, len(organic), capacity, copies=3)
    drawn = _all_counts(synthetic, len(organic), capacity, copies=3)
    # An outcome is a pair of counts. Round 0 repeats each organic fit, and puts its chance on the first copy.
    models = _fit(kept[:, None, :] + drawn[None, :, :])
    first_models = jnp.broadcast_to(_fit(kept)[:, None, :], models.shape)
    kept_chances = _multinomial(kept, organic[None, :])[:, None]
    transitions = _multinomial(drawn[None, None, :, :], models[:, :, None, :])

    chances = trajectory(
        lambda chance, _: jnp.sum(chance[:, :, None] * transitions, axis=1),
        kept_chances * _multinomial(drawn[None, :, :], first_models),
        jnp.arange(max(rounds - 1, 0)),
    )
    start = jnp.where(jnp.arange(len(drawn))[None, :] == 0, kept_chances, 0.0)
    return _after(start, first_models, chances[:rounds], models)


def enumerate_fresh(
    organic: Float[Array, " item"],
    *,
    events: ArrayLike,
    share: ArrayLike,
    rounds: int,
    max_events: int | None = None,
) -> Outcomes:
    """All outcomes of `retrain_fresh`.

    Args:
        organic: The chance of each item when people choose.
        events: N, the number of events in a round.
        share: The chance that an event comes from the model.
        rounds: How often the model is refitted.
        max_events: A bound on the numbers of events, needed if they are traced.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> outcomes = mechanisms.enumerate_fresh(jnp.array([0.7, 0.3]), events=2, share=1.0, rounds=2)
        >>> print(jnp.array_str(outcomes.expect(mechanisms.hhi), precision=3))
        [0.58  0.79  0.895]
    """
    drawn = _all_counts(events, len(organic), event_capacity(max_events, events), copies=2)
    models = _fit(drawn)
    transitions = _multinomial(drawn[None, :, :], mix(organic[None, :], models, share)[:, None, :])
    first = _multinomial(drawn, mix(organic, organic, share)[None, :])
    chances = trajectory(lambda chance, _: chance @ transitions, first, jnp.arange(max(rounds - 1, 0)))
    start = jnp.zeros_like(first).at[0].set(1.0)
    return _after(start, jnp.broadcast_to(organic, models.shape), chances[:rounds], models)


def enumerate_accumulated(
    organic: Float[Array, " item"],
    *,
    events: ArrayLike,
    synthetic: ArrayLike,
    rounds: int,
    max_events: int | None = None,
) -> Outcomes:
    """All outcomes of `retrain_accumulated`.

    Args:
        organic: The chance of each item when people choose.
        events: N, the number of organic events.
        synthetic: n, the events that the model makes in a round.
        rounds: How often the model is refitted.
        max_events: A bound on the numbers of events, needed if they are traced.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> organic = jnp.array([0.7, 0.3])
        >>> outcomes = mechanisms.enumerate_accumulated(organic, events=2, synthetic=2, rounds=2)
        >>> print(jnp.array_str(outcomes.expect(mechanisms.hhi), precision=3))
        [0.79  0.816 0.826]
    """
    added_capacity = event_capacity(max_events, synthetic)
    capacity = event_capacity(max_events, events) + rounds * added_capacity
    sizes = events + jnp.arange(rounds + 1) * synthetic
    pools = jax.vmap(lambda size: _all_counts(size, len(organic), capacity, copies=2))(sizes)
    added = _all_counts(synthetic, len(organic), added_capacity, copies=1)
    successors = _successors(len(organic), capacity, added_capacity)

    def grow(chances: Array, pool: Array) -> Array:
        flows = chances[:, None] * _multinomial(added[None, :, :], _fit(pool)[:, None, :])
        return jnp.zeros_like(chances).at[successors].add(flows, mode="drop")

    return Outcomes(trajectory(grow, _multinomial(pools[0], organic[None, :]), pools[:-1]), _fit(pools))


def _after(start: Array, start_models: Array, chances: Array, models: Array) -> Outcomes:
    """Round 0, followed by rounds that all share one set of models."""
    later_models = jnp.broadcast_to(models, (len(chances), *models.shape))
    return Outcomes(
        jnp.concatenate([start[None], chances]).reshape(-1, start.size),
        jnp.concatenate([start_models[None], later_models]).reshape(-1, start.size, models.shape[-1]),
    )


def _leading_counts(items: int, capacity: int) -> np.ndarray:
    """The counts of all items but the last, in every way that sums to at most `capacity`."""
    bars = list(itertools.combinations(range(capacity + items - 1), items - 1))
    return np.diff(np.array(bars, dtype=int).reshape(len(bars), items - 1), axis=1, prepend=-1) - 1


def _all_counts(total: ArrayLike, items: int, capacity: int, *, copies: int) -> Array:
    """Every count vector with the given total. Its size is static: surplus rows end in a negative count.

    `copies` is how many such vectors index one transition, for the limit on size.
    """
    if math.comb(capacity + items - 1, items - 1) ** copies > MAX_TRANSITIONS:
        raise ValueError(f"{capacity} events over {items} items are too many to enumerate: sample them")
    leading = _leading_counts(items, capacity)
    last = jnp.where(jnp.asarray(total) <= capacity, total - leading.sum(axis=1), jnp.nan)
    return jnp.column_stack([leading, last]).astype(float)


def _successors(items: int, capacity: int, added_capacity: int) -> np.ndarray:
    """The row of each pool after each addition, or one past the end where that overflows."""
    pools, additions = _leading_counts(items, capacity), _leading_counts(items, added_capacity)
    rows = {tuple(pool): row for row, pool in enumerate(pools)}
    return np.array([[rows.get(tuple(pool + added), len(pools)) for added in additions] for pool in pools])


def _multinomial(counts: Array, probabilities: Array) -> Array:
    """The chance of the counts, and 0 for surplus rows."""
    possible = jnp.maximum(counts, 0)
    arrangements = jnp.exp(gammaln(possible.sum(axis=-1) + 1) - gammaln(possible + 1).sum(axis=-1))
    # Powers, not logarithms, and 0⁰ kept out: both would give NaN gradients once an item has vanished.
    powers = jnp.where(possible > 0, probabilities, 1.0) ** possible
    return jnp.where(counts[..., -1] < 0, 0.0, arrangements * math.prod(jnp.unstack(powers, axis=-1)))


def _fit(counts: Array) -> Array:
    return normalise(jnp.maximum(counts, 0))
