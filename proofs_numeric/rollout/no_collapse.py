"""If the total mixing is finite, every token keeps some of its own influence.

Hypotheses: the causal mask, with A_ij ≥ ε on it. The limit is for uniform attention and λ_t = c/t², and is
read at a horizon of T = 1,000 layers.

Derivation: P is triangular, so P_ii = Π_t (1 − λ_t + λ_t·A_ii). That is at least Π_t (1 − (1 − ε)λ_t),
which is positive when Σλ_t is finite. In the uniform case it is Π_t (1 − x²/t²) with x² = c(1 − 1/n):
Euler's product for sin(πx)/(πx). The factors past T leave the relative error x²/T, to within 1/T².
"""

from functools import partial

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.rollout import (
    ANY_FLOOR,
    EVERY_DEPTH,
    FLOOR,
    LOGITS,
    MIXING,
    TOKENS,
    floored_kernel,
    floored_kernels,
    has_room,
    stacked,
)
from proofs_numeric.sources import through_depth

NOTES = through_depth("Theorem 5.4(i)", __doc__)
HORIZON = 1_000


def retained(floor: Array, logits: Array, mixing: Array) -> Array:
    kernels = floored_kernels(logits, mechanisms.causal_mask(TOKENS), floor)
    return jnp.diagonal(mechanisms.rollout_matrix(kernels, mixing))[1:]


no_collapse = jb.Claim(
    id="rollout.no-collapse",
    statement="If A_ij ≥ ε on the mask, P_ii ≥ Π(1 − (1 − ε)λ_t).",
    over={"floor": FLOOR, "logits": LOGITS, "mixing": MIXING},
    assume=has_room,
    observed=retained,
    relation=jb.at_least(lambda floor, mixing: theory.retention_bound(floor, mixing)),
    notes=NOTES,
)

limit = jb.Claim(
    id="rollout.no-collapse.limit",
    statement="With uniform attention and λ_t = c/t², P_nn tends to sin(πx)/(πx), with the relative error x²/T.",
    over={"c": jb.Range(0.05, 1.0, points=20), "n": jb.Choice(2, 32)},
    assume=lambda c, n: (c > 0) & (c <= 1) & (n >= 2),
    observed=lambda c, n: mechanisms.alibi_profile(n, c / jnp.arange(1.0, HORIZON + 1) ** 2, 0.0)[-1],
    relation=jb.equals(
        lambda c, n: theory.retention_limit(c, n) * (1 + c * (1 - 1 / n) / HORIZON), rtol=1 / HORIZON**2
    ),
    notes=NOTES,
)

every_depth = jb.Claim(
    id="rollout.no-collapse.every-depth",
    statement="At every depth, with any causal kernels that have A_ij ≥ ε and any λ, P_ii ≥ Π(1 − (1 − ε)λ_t). There "
    "are 3 tokens.",
    over={"floor": ANY_FLOOR, **EVERY_DEPTH},
    observed=lambda floor, shares, mixing: jnp.diagonal(
        stacked(partial(floored_kernel, floor=floor), shares, mixing)[-1]
    )[1:],
    relation=jb.at_least(lambda floor, mixing: theory.retention_bound(floor, mixing)),
    notes=NOTES,
)
