"""Closed-loop retraining. A round is: sample, count, refit.

p* (`organic`) is the organic distribution and S* = ‖p*‖². S_r = E‖p_r‖² is the concentration after r rounds.
N counts organic or fresh events, n the synthetic events of a round, and a (`share`) is the model's share
of the data.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms

MAX_EVENTS = 6
ROUNDS = 6
ORGANIC = jb.Simplex(3, points=4)
EVENTS = jb.Integers(1, MAX_EVENTS)
SYNTHETIC = jb.Integers(0, MAX_EVENTS)
SHARE = jb.Range(0.0, 1.0, points=11)
ROUND = jb.Integers(0, ROUNDS)

MAX_SAMPLED_EVENTS = 32
SAMPLED_ORGANIC = np.array([0.5, 0.3, 0.15, 0.05])
SAMPLED_CONCENTRATION = float(SAMPLED_ORGANIC @ SAMPLED_ORGANIC)
SAMPLED_EVENTS = jb.Integers(2, MAX_SAMPLED_EVENTS, points=3, log=True)
SAMPLED_ROUNDS = 4


def enumerable(*counts: Array, r: Array | int = 0) -> Array:
    """Enumeration has a static size, so `--set` past it skips the point."""
    return (
        (counts[0] >= 1)
        & (jnp.array(counts).min() >= 0)
        & (jnp.array(counts).max() <= MAX_EVENTS)
        & (r >= 0)
        & (r <= ROUNDS)
    )


def exact_path(
    regime: str, organic: Array, N: Array, amount: Array, rounds: int = ROUNDS, max_events: int = MAX_EVENTS
) -> Array:
    """S_0 to S_rounds, by enumeration. `amount` is the share in the fresh regime, and n in the others."""
    if regime == "fresh":
        outcomes = mechanisms.enumerate_fresh(
            organic, events=N, share=amount, rounds=rounds, max_events=max_events
        )
    else:
        enumerate_ = {"kept": mechanisms.enumerate_kept, "accumulated": mechanisms.enumerate_accumulated}[
            regime
        ]
        outcomes = enumerate_(organic, events=N, synthetic=amount, rounds=rounds, max_events=max_events)
    return outcomes.expect(mechanisms.hhi)


def two_items(top: Array) -> Array:
    return jnp.array([top, 1 - top])


def share_of(n: Array, N: Array) -> Array:
    return n.astype(float) / (N + n)
