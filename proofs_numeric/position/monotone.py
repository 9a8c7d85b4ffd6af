"""A stronger position bias moves attention to recent tokens.

Hypotheses: b never rises with the distance; any content scores and any K. The T5 and table encodings
meet this by construction: each entry is the one before it, less a drop of 0 or more.

Derivation: every recent token has a bias at least that of every old one, so
E[b | recent] ≥ E[b | old], and dM/dα ≥ 0 by position.slope. For every length at once: dM/dα is the sum over
pairs of tokens of (b_i − b_j)(r_i − r_j)·p_i·p_j, where r marks the recent ones, and no term of it is negative.
"""

from math import inf

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.position import ALPHA, ENCODINGS, LENGTH, RECENT, bias_by_distance
from proofs_numeric.sources import after_proposition


def mass(alpha: Array, K: Array, scores: Array, drops: Array, encoding: str) -> Array:
    # Negative drops become ties, which are the hardest case.
    bias = bias_by_distance(encoding, -jnp.cumsum(jnp.maximum(drops, 0)))
    return mechanisms.recent_mass(mechanisms.history_weights(scores, bias, alpha), K)


monotone = jb.Claim(
    id="position.monotone",
    statement="If b never rises with distance, the recent mass never falls as α grows, for any scores and K.",
    over={
        "alpha": ALPHA,
        "K": RECENT,
        "scores": jb.Box(-5.0, 5.0, LENGTH, points=8),
        "drops": jb.Box(-0.5, 0.5, LENGTH, points=4),
        "encoding": ENCODINGS,
    },
    observed=mass,
    relation=jb.increasing("alpha"),
    notes=after_proposition(1, __doc__),
)

every_length = jb.Claim(
    id="position.monotone.every-length",
    statement="For every n and K, any scores, any bias that never rises with distance, and every α ≥ 0, the recent "
    "mass never falls as α grows.",
    over={
        "n": jb.Sizes(2),
        "alpha": jb.Range(0.0, inf),
        "K": jb.Integers(1, lambda n: n - 1),
        "scores": jb.Box(-inf, inf, "n", points=8),
        "levels": jb.Box(-inf, inf, "n", points=8),
    },
    # The levels in falling order are any such bias.
    observed=lambda alpha, K, scores, levels: mechanisms.recent_mass(
        mechanisms.history_weights(scores, -jnp.sort(-levels), alpha), K
    ),
    relation=jb.increasing("alpha"),
    notes=after_proposition(1, __doc__),
)
