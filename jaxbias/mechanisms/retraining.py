"""Closed-loop retraining, sampled. A round is: sample events, count them, refit.

Each function returns the fitted distribution at rounds 0 to `rounds`. Numbers of events may be traced
if `max_events` bounds them. A number past that bound gives NaN.
"""

from collections.abc import Callable
from typing import TypeVar

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float

from jaxbias.mechanisms.metrics import normalise

Step = TypeVar("Step")


def sample_counts(
    key: Array, probabilities: Float[Array, " item"], events: ArrayLike, *, max_events: int | None = None
) -> Float[Array, " item"]:
    """Multinomial counts of `events` draws, as floats. They have no useful pathwise gradient.

    Cumulative exponentials are sorted uniforms up to scale. They depend on the key alone, so a sweep
    draws them once, and each point pays only for a binary search an item.

    Args:
        key: A JAX random key.
        probabilities: The chance of each item.
        events: How many draws to count.
        max_events: A bound on the numbers of events, needed if they are traced.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> found = mechanisms.sample_counts(jax.random.key(0), jnp.array([0.75, 0.25]), 100)
        >>> print(jnp.array_str(found, precision=3))
        [77. 23.]
    """
    chex.assert_rank(probabilities, 1)
    capacity = event_capacity(max_events, events)
    arrivals = jnp.cumsum(jax.random.exponential(key, (capacity + 1,)))
    cumulative = jnp.cumsum(probabilities)
    edges = cumulative[:-1] / cumulative[-1] * arrivals[events]
    below = jnp.minimum(_count_below(arrivals, edges), events)
    counts = jnp.diff(below, prepend=0, append=events).astype(float)
    return jnp.where(jnp.asarray(events) <= capacity, counts, jnp.nan)


def retrain_kept(
    key: Array,
    organic: Float[Array, " item"],
    *,
    events: ArrayLike,
    synthetic: ArrayLike,
    rounds: int,
    max_events: int | None = None,
) -> Float[Array, "round item"]:
    """The organic `events` are kept. Each round's `synthetic` events replace the last round's.

    Args:
        key: A JAX random key.
        organic: The chance of each item when people choose.
        events: N, the number of organic events.
        synthetic: n, the events that the model makes in a round.
        rounds: How often the model is refitted.
        max_events: A bound on the numbers of events, needed if they are traced.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> key, organic = jax.random.key(0), jnp.array([0.75, 0.25])
        >>> found = mechanisms.retrain_kept(key, organic, events=10, synthetic=10, rounds=2)[:, 0]
        >>> print(jnp.array_str(found, precision=3))
        [0.8  0.85 0.9 ]
    """
    first_key, key = jax.random.split(key)
    kept = sample_counts(first_key, organic, events, max_events=max_events)

    def refit(model: Array, key: Array) -> Array:
        return normalise(kept + sample_counts(key, model, synthetic, max_events=max_events))

    return trajectory(refit, normalise(kept), jax.random.split(key, rounds))


def retrain_fresh(
    key: Array,
    organic: Float[Array, " item"],
    *,
    events: ArrayLike,
    share: ArrayLike,
    rounds: int,
    max_events: int | None = None,
) -> Float[Array, "round item"]:
    """Each round fits `events` new events, of which the last model makes the given share.

    Args:
        key: A JAX random key.
        organic: The chance of each item when people choose.
        events: N, the number of events in a round.
        share: The chance that an event comes from the model.
        rounds: How often the model is refitted.
        max_events: A bound on the numbers of events, needed if they are traced.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> key, organic = jax.random.key(0), jnp.array([0.75, 0.25])
        >>> found = mechanisms.retrain_fresh(key, organic, events=10, share=0.5, rounds=2)[:, 0]
        >>> print(jnp.array_str(found, precision=3))
        [0.75 0.8  0.9 ]
    """

    def refit(model: Array, key: Array) -> Array:
        return normalise(sample_counts(key, mix(organic, model, share), events, max_events=max_events))

    return trajectory(refit, jnp.asarray(organic, dtype=float), jax.random.split(key, rounds))


def retrain_accumulated(
    key: Array,
    organic: Float[Array, " item"],
    *,
    events: ArrayLike,
    synthetic: ArrayLike,
    rounds: int,
    max_events: int | None = None,
) -> Float[Array, "round item"]:
    """Nothing is dropped: each round adds `synthetic` events to a pool that began with `events` organic.

    Args:
        key: A JAX random key.
        organic: The chance of each item when people choose.
        events: N, the number of organic events.
        synthetic: n, the events that the model makes in a round.
        rounds: How often the model is refitted.
        max_events: A bound on the numbers of events, needed if they are traced.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> key, organic = jax.random.key(0), jnp.array([0.75, 0.25])
        >>> found = mechanisms.retrain_accumulated(key, organic, events=10, synthetic=10, rounds=2)[:, 0]
        >>> print(jnp.array_str(found, precision=3))
        [0.8  0.85 0.9 ]
    """
    first_key, key = jax.random.split(key)

    def grow(pool: Array, key: Array) -> Array:
        return pool + sample_counts(key, normalise(pool), synthetic, max_events=max_events)

    start = sample_counts(first_key, organic, events, max_events=max_events)
    return normalise(trajectory(grow, start, jax.random.split(key, rounds)))


def retrain_sharpened(
    organic: Float[Array, " item"],
    *,
    share: ArrayLike,
    temperature: ArrayLike,
    rounds: int,
    copies: ArrayLike = 1,
) -> Float[Array, "round item"]:
    """Unlimited data, of which an agent makes the given share by sampling the model at `temperature`.

    An entry may stand for several equal items: `copies` says how many, and the entry is their total.

    Args:
        organic: The chance of each item when people choose.
        share: The chance that an event comes from the model.
        temperature: Below 1, the agent favours the model's top choices.
        rounds: How often the model is refitted.
        copies: How many equal items each entry stands for.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> organic = jnp.array([0.75, 0.25])
        >>> found = mechanisms.retrain_sharpened(organic, share=1.0, temperature=0.5, rounds=2)[:, 0]
        >>> print(jnp.array_str(found, precision=3))
        [0.75  0.9   0.988]
    """

    def refit(model: Array, _round: Array) -> Array:
        # The inner `where` keeps log 0 out of the gradient.
        logits = jnp.log(jnp.where(model > 0, model / copies, 1.0)) / temperature + jnp.log(copies)
        return mix(organic, jax.nn.softmax(logits, where=model > 0), share)

    return trajectory(refit, jnp.asarray(organic, dtype=float), jnp.arange(rounds))


def mix(organic: Array, model: Array, share: ArrayLike) -> Array:
    """The distribution of an event that comes from the model with chance `share`."""
    return (1 - share) * organic + share * model


def trajectory(step: Callable[[Array, Step], Array], start: Array, inputs: Step) -> Array:
    """`start`, and then the state after each step."""

    def advance(state: Array, step_input: Step) -> tuple[Array, Array]:
        state = step(state, step_input)
        return state, state

    return jnp.concatenate([start[None], jax.lax.scan(advance, start, inputs)[1]])


def event_capacity(max_events: int | None, *events: ArrayLike) -> int:
    """The static bound on numbers of events, which sets the size of the arrays."""
    if max_events is not None:
        return max_events
    if any(isinstance(count, jax.core.Tracer) for count in events):
        raise ValueError("the number of events is traced, so give its upper bound as max_events=")
    return max(int(count) for count in events)  # type: ignore[arg-type]


def _count_below(ascending: Array, limits: Array) -> Array:
    """`searchsorted`, in a third of its time on a CPU: a padded table needs no upper end, and no check of an index."""
    halvings = len(ascending).bit_length()
    table = jnp.pad(ascending, (0, 2**halvings - len(ascending)), constant_values=jnp.inf)

    def halve(count: Array, step: Array) -> tuple[Array, None]:
        last = table.at[count + step - 1].get(mode="promise_in_bounds", wrap_negative_indices=False)
        return jnp.where(last < limits, count + step, count), None

    steps = 2 ** np.arange(halvings, dtype=np.int32)[::-1]
    return jax.lax.scan(halve, jnp.zeros(limits.shape, np.int32), jnp.asarray(steps))[0]
