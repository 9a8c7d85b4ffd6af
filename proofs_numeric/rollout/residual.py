"""A stronger residual stream keeps influence on recent tokens.

Hypotheses: monotone kernels, under a causal or sliding mask. Along the path t, each λ rises at its own
pace, so the path joins any λ to any λ′ ≥ λ.

Derivation: attention moves mass only to earlier positions, so a larger λ_t moves more of it there. The
layers below are monotone, and keep that order.
"""

from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.rollout import LAYERS, LOGITS, MIXING, TOKENS, WINDOW, monotone_kernels, prefix_masses
from proofs_numeric.sources import through_depth


def masses(t: Array, window: Array, logits: Array, mixing: Array, pace: Array) -> Array:
    kernels = monotone_kernels(logits, mechanisms.window_mask(TOKENS, window))
    return prefix_masses(kernels, mixing + t * pace * (1 - mixing))


residual = jb.Claim(
    id="rollout.residual",
    statement="With monotone kernels, raising any of the λ_t never lowers F(k).",
    over={
        "t": jb.Range(0.0, 1.0, points=9),
        "window": WINDOW,
        "logits": LOGITS,
        "mixing": MIXING,
        "pace": jb.Box(0.0, 1.0, LAYERS, points=2),
    },
    observed=masses,
    relation=jb.increasing("t"),
    notes=through_depth("Proposition 4.3", __doc__),
)
