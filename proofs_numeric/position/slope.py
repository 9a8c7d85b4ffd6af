"""How fast the recent mass M moves with α.

Hypotheses: any content scores s, any bias b, and 0 < K < n.

Derivation: dp_d/dα = p_d(b_d − E b). Sum over the K newest, and write E b as
M·E[b | recent] + (1 − M)·E[b | old].
"""

import jax
import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.position import ALPHA, ENCODINGS, LENGTH, bias_by_distance
from proofs_numeric.sources import after_proposition


def differentiated_mass(alpha: Array, K: Array, scores: Array, table: Array, encoding: str) -> Array:
    bias = bias_by_distance(encoding, table)
    weights, slopes = jax.jvp(
        lambda a: mechanisms.history_weights(scores, bias, a), (alpha,), (jnp.ones_like(alpha),)
    )
    # The slopes sum to 0. Add up the side with less mass: near M = 1 the other side is all cancellation.
    return jnp.where(
        mechanisms.recent_mass(weights, K) < 0.5,
        mechanisms.recent_mass(slopes, K),
        -mechanisms.recent_mass(slopes[::-1], LENGTH - K),
    )


slope = jb.Claim(
    id="position.slope",
    statement="dM/dα = M(1 − M)(E[b | recent] − E[b | old]), for any scores and bias.",
    over={
        "alpha": ALPHA,
        "K": jb.Integers(1, LENGTH - 1, points=8, log=True),
        "scores": jb.Box(-3.0, 3.0, LENGTH, points=8),
        "table": jb.Box(-2.0, 2.0, LENGTH, points=4),
        "encoding": ENCODINGS,
    },
    assume=lambda K: (K > 0) & (K < LENGTH),
    observed=differentiated_mass,
    relation=jb.equals(
        lambda alpha, K, scores, table, encoding: theory.recent_mass_slope(
            alpha, K, scores, bias_by_distance(encoding, table)
        )
    ),
    notes=after_proposition(1, __doc__),
)
