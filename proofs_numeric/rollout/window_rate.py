"""A sliding window collapses more slowly than the causal bound says.

Hypotheses: those of rollout.collapse, under a sliding window. Attention is uniform over n = 5 tokens, so
ε = 1/w, and there are 10 layers.

Why it fails: the bound needs token j to see all j − 1 tokens before it, and a window shows it w − 1. At
w = 2 and λ = 1/2, P_55 = (3/4)^10 is 1,240 times the bound.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.sources import through_depth

TOKENS = 5
LAYERS = 10


def last_tokens_own_share(mixing: Array, w: Array) -> Array:
    kernel = mechanisms.alibi_kernel(mechanisms.window_mask(TOKENS, w), 0.0)
    return mechanisms.rollout_row(jnp.tile(kernel, (LAYERS, 1, 1)), mixing)[-1]


window_rate = jb.Claim(
    id="rollout.window-rate",
    statement="P_nn ≤ exp(−(n − 1)εΣλ_t) under a sliding window too.",
    over={"mixing": jb.Range(0.0, 0.5, points=11), "w": jb.Integers(2, TOKENS)},
    observed=last_tokens_own_share,
    relation=jb.at_most(lambda mixing, w: theory.collapse_bound(1.0 / w, LAYERS * mixing, TOKENS - 1)),
    expect="refuted",
    notes=through_depth("Theorem 5.4(ii)", __doc__, beyond=True),
)
