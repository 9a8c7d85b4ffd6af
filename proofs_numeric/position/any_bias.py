"""Recency needs a bias that falls with distance.

Hypotheses: those of position.monotone, without "b never rises".

Why it fails: as α grows, attention gathers on the largest entry of b. If that entry is old, the recent
mass goes to 0. A learned table, such as T5's, need not be monotone.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.position import ALPHA
from proofs_numeric.sources import beyond_proposition


def mass(alpha: Array, K: Array, table: Array) -> Array:
    bias = mechanisms.table_bias(jnp.arange(len(table)), table)
    return mechanisms.recent_mass(mechanisms.history_weights(0.0, bias, alpha), K)


any_bias = jb.Claim(
    id="position.any-bias",
    statement="The recent mass never falls as α grows, for any table b.",
    over={"alpha": ALPHA, "K": jb.Integers(1, 5), "n": jb.Choice(2, 6), "table": jb.Box(-1.0, 1.0, "n")},
    assume=lambda K, n: n > K,
    observed=mass,
    relation=jb.increasing("alpha"),
    expect="refuted",
    notes=beyond_proposition(1, __doc__),
)
