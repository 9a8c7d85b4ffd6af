"""Larger mean odds do not give the leader more attention.

Hypotheses: two tokens, with Δ > 0.

Why it fails: p_j is the sigmoid of Δ + σξ. Pair each ξ with −ξ: the sigmoid is steeper at Δ − σ|ξ| than at
Δ + σ|ξ|, so more noise loses more than it gains. E p_j falls towards 1/2 while the mean odds grow.
"""

from math import inf

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.latent import SIGMA
from proofs_numeric.sources import beyond_proposition

NOTES = beyond_proposition(3, __doc__)
OVER = {"sigma": SIGMA, "gap": jb.Range(0.25, 4.0, points=16)}


def leaders_weight(sigma: Array, gap: Array) -> Array:
    # At σ = 8 the sigmoid is nearly a step, which takes many nodes.
    return mechanisms.expect_over_logits(
        lambda logits: mechanisms.history_weights(logits, 0.0, 0.0)[0],
        jnp.array([gap, 0.0]),
        jnp.array([[sigma], [0.0]]),
        nodes=1024,
    )


def over_both_signs(sigma: Array, gap: Array, draw: Array) -> Array:
    weights = [
        mechanisms.history_weights(jnp.array([gap + sigma * own, 0.0]), 0.0, 0.0) for own in (draw, -draw)
    ]
    return (weights[0][0] + weights[1][0]) / 2


favours_leader = jb.Claim(
    id="latent.favours-leader",
    statement="Of two tokens, noise raises the leader's mean weight E p_j.",
    over=OVER,
    assume=lambda gap: gap > 0,
    observed=leaders_weight,
    relation=jb.increasing("sigma"),
    expect="refuted",
    notes=NOTES,
)

leader_fades = jb.Claim(
    id="latent.leader-fades",
    statement="Of two tokens, noise lowers the leader's mean weight. It does so over each draw ξ and its mirror −ξ, "
    "and so for any symmetric noise.",
    over=OVER | {"draw": jb.Range(0.0, inf, points=5)},
    assume=lambda gap: gap > 0,
    observed=over_both_signs,
    relation=jb.decreasing("sigma"),
    notes=NOTES,
)
