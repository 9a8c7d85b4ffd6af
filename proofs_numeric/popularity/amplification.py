"""At a neutral query, the more frequent of two tokens gets more than its share of attention.

Hypotheses: orthonormal embeddings, the query q = w_h + w_g, and small s.

Derivation: log AR = q·(k_h − k_g)/√d is linear in the keys. Put in popularity.drift, with
q·(w_h − w̄) = 1 − p_h − p_g, and the same for g. So the exposure ratio is the frequency ratio times an
exponential. Since ‖q‖ = √2 and d = 4, the drift's bound on the remainder carries over unchanged. It is
loose here too: half the constant would pass.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.popularity import (
    FREQUENCIES,
    ORTHONORMAL,
    SAMPLED_TIMES,
    SMALL_TIMES,
    TOKENS,
    mean_keys,
    neutral_query,
    remainder_constant,
    sampled_keys,
)
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(2, __doc__)


def first_against_third(keys: Array, p: Array) -> Array:
    return mechanisms.log_amplification(keys, neutral_query(0, 2), jnp.asarray(p), 0, 2)


amplification = jb.Claim(
    id="popularity.amplification",
    statement="At the neutral query, E log AR = (s/d)(p_h − p_g)(1 − p_h − p_g) + O(s²).",
    over={"s": SMALL_TIMES, "tau": jb.Range(0.0, 1.0, points=3), "p": jb.Simplex(TOKENS, points=16)},
    observed=lambda s, p, tau: first_against_third(mean_keys(s, p, ORTHONORMAL, tau), p),
    relation=jb.approximates(
        lambda s, p: theory.neutral_log_amplification(s, p[0], p[2], TOKENS), small="s", order=2
    ),
    notes=NOTES,
)

sampled = jb.Claim(
    id="popularity.amplification.sampled",
    statement="The mean log AR of sampled SGD is within the remainder of that formula.",
    over={"s": SAMPLED_TIMES, "tau": jb.Range(0.0, 0.5, points=2)},
    observed=lambda s, tau, key: first_against_third(sampled_keys(key, s, tau), jnp.asarray(FREQUENCIES)),
    relation=jb.approximates(
        lambda s: theory.neutral_log_amplification(s, FREQUENCIES[0], FREQUENCIES[2], TOKENS),
        small="s",
        order=2,
        constant=remainder_constant,
    ),
    notes=NOTES,
)
