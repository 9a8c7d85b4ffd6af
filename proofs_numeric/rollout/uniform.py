"""The profile of uniform causal attention, exactly.

Hypotheses: every token attends equally to itself and all before it. The sum alternates, so its rounding error
grows as 3^n, and the check keeps n small.

Derivation: A is the Cesàro matrix, which is B·diag(1/m)·B with B_jm = (−1)^(m−1) C(j−1, m−1) its own
inverse. So every R_t has the same eigenvectors, and P has the eigenvalues Π_t (1 − λ_t + λ_t/m).
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.rollout import LAYERS
from proofs_numeric.sources import through_depth

NOTES = through_depth("The uniform case", __doc__)
OVER = {"mixing": jb.Box(0.0, 1.0, LAYERS), "n": jb.Choice(4, 8)}
FORMULA = jb.equals(lambda n, mixing: theory.uniform_profile(n, mixing))


def product_of_layers(n: int, mixing: Array) -> Array:
    zeros = jnp.zeros((LAYERS, n, 1))
    return mechanisms.rollout_matrix(
        mechanisms.attention_weights(zeros, zeros, mask=mechanisms.causal_mask(n)), mixing
    )[-1]


uniform = jb.Claim(
    id="rollout.uniform",
    statement="Uniform causal attention gives P_nj = C(n−1, j−1) Σ_m (−1)^(m−j) C(n−j, m−j) Π_t (1 − λ_t + λ_t/m).",
    over=OVER,
    observed=product_of_layers,
    relation=FORMULA,
    notes=NOTES,
)

fast = jb.Claim(
    id="rollout.uniform.fast-path",
    statement="The linear-time rollout gives the same profile.",
    over={**OVER, "n": jb.Choice(8)},
    observed=lambda n, mixing: mechanisms.alibi_profile(n, mixing, 0.0),
    relation=FORMULA,
    notes=NOTES,
)
