"""More synthetic data can mean less concentration.

Hypotheses: the kept regime at fixed N and r, enumerated over two items.

Why it fails: more synthetic events have more weight, and also less sampling noise. The first step is
S_1 − S_0 = (1 − S_0)·a(1 − a)/N, which peaks at a = 1/2, where n = N. Later rounds peak at larger n.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from proofs_numeric.feedback import exact_path, share_of, two_items
from proofs_numeric.sources import beyond_proposition

NOTES = beyond_proposition(4, __doc__)
MAX_EVENTS = 16
ROUNDS = 3
OVER = {"n": jb.Integers(0, MAX_EVENTS), "N": jb.Integers(2, 6), "top": jb.Range(0.5, 0.9, points=3)}


def path(top: Array, N: Array, n: Array) -> Array:
    return exact_path("kept", two_items(top), N, n, ROUNDS, MAX_EVENTS)


def first_step(top: Array, N: Array, n: Array) -> Array:
    start, after = path(top, N, n)[:2]
    return (after - start) / (1 - start)


more_synthetic = jb.Claim(
    id="feedback.more-synthetic",
    statement="Kept, at fixed N and r: S_r rises with the number n of synthetic events.",
    over={**OVER, "r": jb.Integers(1, ROUNDS)},
    assume=lambda N, n, r: (jnp.maximum(N, n) <= MAX_EVENTS) & (r <= ROUNDS),
    observed=lambda top, N, n, r: path(top, N, n)[r],
    relation=jb.increasing("n"),
    expect="refuted",
    notes=NOTES,
)

peak = jb.Claim(
    id="feedback.first-step-peak",
    statement="Kept: (S_1 − S_0)/(1 − S_0) = a(1 − a)/N, which peaks at n = N.",
    over={**OVER, "n": jb.Integers(1, MAX_EVENTS)},
    assume=lambda N, n: (jnp.maximum(N, n) <= MAX_EVENTS) & (N >= 2),
    observed=first_step,
    relation=jb.equals(lambda N, n: share_of(n, N) * (1 - share_of(n, N)) / N),
    notes=NOTES,
)
