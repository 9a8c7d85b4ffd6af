"""Among equals, noise concentrates attention.

Hypotheses: equal mean logits, and Σ = (σ²/2)·I.

Derivation: for a fixed draw ξ, p = softmax(tξ) with t = σ/√2. The largest weight has the log-derivative
max ξ − E_p ξ ≥ 0. And d‖p‖²/dt = 2·Cov_p(p, ξ) ≥ 0, since p and ξ are in the same order. What rises in
every draw rises in the mean.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.latent import SIGMA
from proofs_numeric.sources import after_proposition

NOTES = after_proposition(3, __doc__)
EVERY_DRAW = {"sigma": SIGMA, "n": jb.Choice(2, 64), "run": jb.Seeds(128)}


def weights(sigma: Array, n: int, key: Array) -> Array:
    logits = mechanisms.noisy_logits(key, jnp.zeros(n), sigma / 2**0.5 * jnp.eye(n))
    return mechanisms.history_weights(logits, 0.0, 0.0)


def both_measures(sigma: Array, n: int, key: Array) -> Array:
    p = weights(sigma, n, key)
    return jnp.array([p.max(), mechanisms.hhi(p)])


largest = jb.Claim(
    id="latent.winner-takes-all.largest",
    statement="The largest weight rises with σ in every draw.",
    over=EVERY_DRAW,
    observed=lambda sigma, n, run: weights(sigma, n, run).max(),
    relation=jb.increasing("sigma"),
    notes=NOTES,
)

concentration = jb.Claim(
    id="latent.winner-takes-all.concentration",
    statement="‖p‖² rises with σ in every draw.",
    over=EVERY_DRAW,
    observed=lambda sigma, n, run: mechanisms.hhi(weights(sigma, n, run)),
    relation=jb.increasing("sigma"),
    notes=NOTES,
)

mean = jb.Claim(
    id="latent.winner-takes-all.mean",
    statement="The means of the largest weight and of ‖p‖² rise with σ.",
    over={"sigma": jb.Range(0.0, 8.0), "n": jb.Choice(8)},
    observed=both_measures,
    bounds=(0.0, 1.0),
    relation=jb.increasing("sigma"),
    notes=NOTES,
)
