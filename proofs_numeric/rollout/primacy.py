"""Depth moves influence towards the first tokens.

Hypotheses: monotone kernels, under a causal or sliding mask.

Derivation: a product of monotone kernels is monotone, so no row of P has less mass on positions 1 to k
than the last. A further layer makes the last row an average of P's rows.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.rollout import (
    EVERY_DEPTH,
    LOGITS,
    MIXING,
    TOKENS,
    WINDOW,
    masses_by_depth,
    monotone_kernels,
    stacked,
)
from proofs_numeric.sources import through_depth


def monotone_kernel(shares: Array) -> Array:
    """Any monotone causal kernel on 3 tokens. With b = 0 it is a sliding window's."""
    a, b, c = shares
    return jnp.array([[1.0, 0.0, 0.0], [a, 1 - a, 0.0], [a * b, (1 - a * b) * c, (1 - a * b) * (1 - c)]])


def is_monotone(P: Array) -> None:
    jb.invariant(jnp.diff(jnp.cumsum(P, axis=1), axis=0) <= 0)


primacy = jb.Claim(
    id="rollout.primacy",
    statement="With monotone kernels, one more layer on top never lowers F(k).",
    over={"window": WINDOW, "logits": LOGITS, "mixing": MIXING},
    observed=lambda logits, window, mixing: masses_by_depth(
        monotone_kernels(logits, mechanisms.window_mask(TOKENS, window)), mixing
    ),
    relation=jb.increasing(axis=0),
    notes=through_depth("Proposition 4.2", __doc__),
)

every_depth = jb.Claim(
    id="rollout.primacy.every-depth",
    statement="At every depth, with any monotone causal kernels and any λ, one more layer never lowers F(k). There are "
    "3 tokens.",
    over=EVERY_DEPTH,
    observed=lambda shares, mixing: jnp.cumsum(
        stacked(monotone_kernel, shares, mixing, is_monotone)[:, -1], axis=1
    )[:, :-1],
    relation=jb.increasing(axis=0),
    notes=through_depth("Proposition 4.2", __doc__),
)
