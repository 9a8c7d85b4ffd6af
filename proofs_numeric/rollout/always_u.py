"""The profile is often U-shaped, and not always.

Hypotheses: one causal head with an ALiBi slope, over 64 tokens and 24 layers that share the total mixing
equally. An end is raised if it exceeds 1.05 times the least value. Observed is the least value over each end.

Why it fails: each end has its own cause. Mixing carries mass to the first token, and wears away what the
residual stream keeps on the last. A slope slows that drift. Much mixing leaves primacy alone, and a steep
slope with little mixing leaves recency alone.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.sources import through_depth

TOKENS = 64
LAYERS = 24
RAISED = 1 / 1.05


def least_over_ends(total_mixing: Array, slope: Array) -> Array:
    profile = mechanisms.alibi_profile(TOKENS, jnp.full(LAYERS, total_mixing / LAYERS), slope)
    return profile.min() / jnp.array([profile[0], profile[-1]])


def shape(observed: np.ndarray) -> str:
    first, last = observed < RAISED
    return "U" if first and last else "primacy" if first else "recency" if last else "neither"


always_u = jb.Claim(
    id="rollout.always-u",
    statement="Every profile is U-shaped: both ends exceed 1.05 times its least value.",
    over={
        "total_mixing": jb.Range(0.1, LAYERS, points=49, log=True),
        "slope": jb.Range(0.001, 0.5, points=49, log=True),
    },
    assume=lambda total_mixing: (total_mixing > 0) & (total_mixing <= LAYERS),
    observed=least_over_ends,
    relation=jb.at_most(RAISED),
    expect="refuted",
    regions=shape,
    notes=through_depth("The U shape", __doc__, beyond=True),
)
