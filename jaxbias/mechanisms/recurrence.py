"""Sums with geometric weights, in linear time and with no subtraction, so that tiny values keep their digits."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

Source = Callable[[Array, Array], tuple[Array, Array | float]]
"""From some masses and their positions, what each head sends back from there and what it keeps there."""

SERIES_BELOW = 0.1
SERIES_TERMS = 10
# Many short runs fill the CPU's vectors better than few long ones.
RUNS_FOR_EACH_STEP = 16


def geometric_sum(rate: Array, terms: Array) -> Array:
    """Σ e^(−rate·d) over d from 0 to terms − 1, for rate ≥ 0."""
    return terms * _mean_decay(rate * terms) * (1 / _mean_decay(rate))


def across_runs(ratio: Array, leaving: Array) -> tuple[Array, Array]:
    """What leaves the first run in all, and what enters each from those after it. Crossing a run scales by `ratio`."""
    return jax.lax.scan(
        lambda carried, more: (ratio * carried + more, carried),
        jnp.zeros_like(leaving[0]),
        leaving,
        reverse=True,
    )


def send_back(
    source: Source,
    masses: Float[Array, "segment position"],
    positions: Float[Array, "segment position"],
    *,
    weights: Float[Array, " head"],
    decay: Array,
    tilt: Array,
) -> Float[Array, "segment position"]:
    """In each segment, out_j = Σ_heads weight·[kept_j + e^(−tilt·j) Σ_(i > j) sent_i·e^(−decay·(i − j − 1))].

    `decay` and `tilt` are columns, with a row for each head or one for all.

    A segment is cut into runs, and one scan steps through all runs at once. What crosses from run to run
    is added afterwards. `source` is called inside the scan, so no array has both every head and every
    position.
    """
    segments, length = masses.shape
    runs = min(math.ceil(RUNS_FOR_EACH_STEP**0.5 * length / math.sqrt(masses.size)), length)
    steps = math.ceil(length / runs)

    def by_step(array: Array) -> Array:
        return jnp.pad(array, ((0, 0), (0, runs * steps - length))).reshape(-1, steps).T

    offsets = jnp.arange(steps, dtype=float)[:, None, None]
    run_tilt = jnp.exp(-tilt * jnp.tile(jnp.arange(runs, dtype=float) * steps, (1, segments)))
    step_tilt = jnp.exp(-tilt[None] * offsets)
    ratio, run_ratio = jnp.exp(-decay), jnp.exp(-decay * steps)

    @jax.checkpoint
    def step(carried: Array, inputs: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        mass, position, tilted = inputs
        sent, kept = source(mass[None], position[None])
        return ratio * carried + sent, weights @ (kept + tilted * run_tilt * carried)

    inputs = by_step(masses), by_step(positions), step_tilt
    leaving, total = jax.lax.scan(step, jnp.zeros((len(weights), segments * runs)), inputs, reverse=True)
    if runs > 1:
        by_run = jnp.moveaxis(leaving.reshape(-1, segments, runs), -1, 0)
        _, entering = across_runs(run_ratio, by_run)
        reach = (step_tilt * jnp.exp(-decay[None] * offsets[::-1]))[..., 0] * weights[None]
        total += reach @ (jnp.moveaxis(entering, 0, -1).reshape(leaving.shape) * run_tilt)
    return total.T.reshape(segments, -1)[:, :length]


def _mean_decay(x: Array) -> Array:
    """(1 − e^(−x))/x. A series near 0 keeps the derivative right, and is faster than `expm1`."""
    near_zero = x < SERIES_BELOW
    small, large = jnp.where(near_zero, x, 0.0), jnp.where(near_zero, 1.0, x)
    series = jnp.zeros_like(x)
    for power in reversed(range(SERIES_TERMS)):
        series = 1 / math.factorial(power + 1) - small * series
    return jnp.where(near_zero, series, (1 - jnp.exp(-large)) / large)
