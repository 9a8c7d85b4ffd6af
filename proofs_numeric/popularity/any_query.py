"""The gain of the frequent token depends on the query.

Hypotheses: orthonormal embeddings and small s. The query moves from the neutral w_h + w_g, at blend 0,
to the mean query w̄, at blend 1. Tokens are numbered from the most frequent, p = (.5, .3, .15, .05).

Why it fails: w̄·(w_h − w̄) = p_h − ‖p‖², so at w̄, E log AR = (s/d)(p_h − p_g)(p_h + p_g − ‖p‖²) to first
order. When p_h + p_g < ‖p‖² both tokens lose attention, and the rarer loses less.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.popularity import FREQUENCIES, ORTHONORMAL, SMALL_TIMES, TOKENS, mean_keys, neutral_query
from proofs_numeric.sources import beyond_proposition

NOTES = beyond_proposition(2, __doc__)


def log_gain(s: Array, p: Array, blend: Array | float, h: Array | int, g: Array | int) -> Array:
    query = (1 - blend) * neutral_query(h, g) + blend * (p @ ORTHONORMAL)
    return mechanisms.log_amplification(mean_keys(s, p, ORTHONORMAL, jnp.zeros(()), nodes=1), query, p, h, g)


any_query = jb.Claim(
    id="popularity.any-query",
    statement="The more frequent of two tokens gains attention at every query.",
    over={
        "blend": jb.Range(0.0, 1.0, points=33),
        "h": jb.Integers(0, 2),
        "g": jb.Integers(1, 3),
        "s": jb.Range(0.1, 0.4, points=2),
    },
    assume=lambda h, g: (h >= 0) & (h < g) & (g < TOKENS),
    observed=lambda s, blend, h, g: log_gain(s, jnp.asarray(FREQUENCIES), blend, h, g),
    relation=jb.at_least(0.0),
    expect="refuted",
    notes=NOTES,
)

mean_query = jb.Claim(
    id="popularity.mean-query",
    statement="At the mean query, E log AR = (s/d)(p_h − p_g)(p_h + p_g − ‖p‖²) + O(s²).",
    over={"s": SMALL_TIMES, "p": jb.Simplex(TOKENS, points=16)},
    observed=lambda s, p: log_gain(s, p, 1.0, 2, 3),
    relation=jb.approximates(
        lambda s, p: theory.mean_query_log_amplification(s, p[2], p[3], p @ p, TOKENS), small="s", order=2
    ),
    notes=NOTES,
)
