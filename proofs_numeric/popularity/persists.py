"""Amplification is a feature of early training.

Hypotheses: those of popularity.amplification, without "small s". p = (.5, .3, .15, .05), and h and g are
the first and third token.

Why it fails: the frequent token's key is learned first, and the rare token's catches up. With τ > 0 the
keys approach the Bayes rule k_h = √d·w_h/τ², under which log AR is 0 at the neutral query. At τ = 0.5 it
peaks near s = 15 and crosses 0 near s = 55.
"""

import jax.numpy as jnp

import jaxbias as jb
from proofs_numeric.popularity import FREQUENCIES, ORTHONORMAL, mean_keys
from proofs_numeric.popularity.amplification import first_against_third
from proofs_numeric.sources import beyond_proposition

persists = jb.Claim(
    id="popularity.persists",
    statement="Amplification at the neutral query keeps growing with the training time s.",
    over={"s": jb.Range(0.0, 40.0), "tau": jb.Range(0.0, 0.5, points=2)},
    observed=lambda s, tau: first_against_third(
        mean_keys(s, jnp.asarray(FREQUENCIES), ORTHONORMAL, tau, steps=80, nodes=3), jnp.asarray(FREQUENCIES)
    ),
    relation=jb.increasing("s"),
    expect="refuted",
    notes=beyond_proposition(2, __doc__),
)
