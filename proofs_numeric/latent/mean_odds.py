"""Noise in the logits inflates the mean odds.

Hypotheses: Z is Gaussian with any covariance Σ, and σ² = Σ_jj + Σ_kk − 2Σ_jk.

Derivation: the softmax's normaliser cancels, so p_j/p_k = exp(Z_j − Z_k). That is log-normal, with the
mean exp(Δ + σ²/2).

At large σ the mean comes from draws too rare to sample, so the check integrates a real softmax by
Gauss–Hermite quadrature, with 96 nodes for each source of noise. Sampling confirms it up to σ = 1. For
every σ, the normal draws are integrated exactly.
"""

from math import inf

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.latent import SIGMA, three_tokens
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(3, __doc__)


def sampled_odds(sigma: Array, gap: Array, key: Array, correlation: Array | float = 0.5) -> Array:
    return jnp.exp(
        mechanisms.log_odds(mechanisms.noisy_logits(key, *three_tokens(gap, sigma, correlation)), 0, 1)
    )


mean_odds = jb.Claim(
    id="latent.mean-odds",
    statement="E[p_j/p_k] = exp(Δ + σ²/2), for correlated noise too.",
    over={"sigma": SIGMA, "gap": jb.Range(-3.0, 3.0, points=7), "correlation": jb.Range(-0.9, 0.9, points=5)},
    observed=lambda sigma, gap, correlation: mechanisms.expected_odds(
        *three_tokens(gap, sigma, correlation), 0, 1
    ),
    relation=jb.equals(lambda sigma, gap: theory.mean_odds(gap, sigma)),
    notes=NOTES,
)

sampled = jb.Claim(
    id="latent.mean-odds.sampled",
    statement="Sampled logits give the same mean odds, where σ is small enough to sample.",
    over={"sigma": jb.Range(0.125, 1.0, points=8), "gap": jb.Range(-1.0, 1.0, points=2)},
    observed=sampled_odds,
    relation=jb.equals(lambda sigma, gap: theory.mean_odds(gap, sigma)),
    notes=NOTES,
)

every_sigma = jb.Claim(
    id="latent.mean-odds.every-sigma",
    statement="For every Δ, every σ ≥ 0 and any correlation, normal logits and a softmax over 3 tokens give "
    "E[p_j/p_k] = exp(Δ + σ²/2).",
    over={
        "sigma": jb.Range(0.0, inf, points=9),
        "gap": jb.Range(-inf, inf, points=5),
        "correlation": jb.Range(-1.0, 1.0, points=3),
    },
    observed=sampled_odds,
    relation=jb.equals(lambda sigma, gap: theory.mean_odds(gap, sigma)),
    notes=NOTES,
)
