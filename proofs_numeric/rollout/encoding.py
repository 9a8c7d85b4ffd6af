"""A bias towards later keys moves influence away from the first tokens.

Hypotheses: softmax(s) is monotone, under any mask. In each row, the bias b_ij never falls with j. Here
`reach` is the size of the window or of the prefix: a prefix of 1 is the causal mask, and of n the full.

Derivation: the bias lowers every prefix mass of every row. Change the layers one at a time, from the top:
those below are still monotone, so each change lowers F(k) or leaves it.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.rollout import LAYERS, LOGITS, TOKENS, WINDOW, monotone_kernels, prefix_masses, with_bias
from proofs_numeric.sources import through_depth

MASKS = {"sliding": mechanisms.window_mask, "prefix": mechanisms.prefix_mask}


def unbiased(logits: Array, mask: str, reach: Array) -> Array:
    return monotone_kernels(logits, MASKS[mask](TOKENS, reach))


def biased_masses(
    strength: Array, rises: Array, logits: Array, mask: str, reach: Array, mixing: Array
) -> Array:
    bias = strength * jnp.cumsum(jnp.maximum(rises, 0), axis=-1)
    return prefix_masses(with_bias(unbiased(logits, mask, reach), bias), mixing)


encoding = jb.Claim(
    id="rollout.encoding",
    statement="Adding to monotone attention a bias that never falls with the key's position never raises F(k).",
    over={
        "strength": jb.Range(0.0, 4.0, points=9),
        "reach": WINDOW,
        "logits": LOGITS,
        "rises": jb.Box(-1.0, 1.0, LOGITS.shape, points=4),
        "mixing": jb.Box(0.0, 1.0, LAYERS, points=2),
        "mask": jb.Choice(*MASKS),
    },
    assume=lambda strength: strength,
    observed=biased_masses,
    relation=jb.at_most(
        lambda logits, mask, reach, mixing: prefix_masses(unbiased(logits, mask, reach), mixing)
    ),
    notes=through_depth("Proposition 4.4", __doc__),
)
