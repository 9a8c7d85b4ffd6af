"""The mean odds grow because of their tail. The median does not move.

Hypotheses: Z is Gaussian, and σ and c are above 0.

Derivation: p_j/p_k > c exactly when Z_j − Z_k > ln c, and Z_j − Z_k is N(Δ, σ²). At c = e^Δ the chance is
1/2 for every σ.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.latent import three_tokens
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(3, __doc__)
POSITIVE_SIGMA = jb.Range(0.25, 8.0, points=6, log=True)


def exceeds(sigma: Array, gap: Array, c: Array, key: Array) -> Array:
    logits = mechanisms.noisy_logits(key, *three_tokens(gap, sigma, 0.5))
    return mechanisms.log_odds(logits, 0, 1) > jnp.log(c)


tail = jb.Claim(
    id="latent.tail",
    statement="P(p_j/p_k > c) = Φ((Δ − ln c)/σ).",
    over={
        "c": jb.Range(0.01, 100.0, points=5, log=True),
        "sigma": POSITIVE_SIGMA,
        "gap": jb.Range(-1.0, 1.0, points=2),
    },
    assume=lambda sigma, c: (sigma > 0) & (c > 0),
    observed=exceeds,
    bounds=(0.0, 1.0),
    relation=jb.equals(lambda sigma, gap, c: theory.odds_tail(gap, sigma, c)),
    notes=NOTES,
)

median = jb.Claim(
    id="latent.tail.median",
    statement="The median odds stay at e^Δ: they are exceeded half the time, whatever σ.",
    over={"sigma": POSITIVE_SIGMA, "gap": jb.Range(-2.0, 2.0, points=3)},
    assume=lambda sigma: sigma > 0,
    observed=lambda sigma, gap, key: exceeds(sigma, gap, jnp.exp(gap), key),
    bounds=(0.0, 1.0),
    relation=jb.equals(0.5),
    notes=NOTES,
)
