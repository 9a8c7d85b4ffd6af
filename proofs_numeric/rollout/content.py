"""Tokens that attend to themselves keep influence recent, and tokens that avoid themselves push it back.

Hypotheses: logits u + δ·[i = j], with softmax(u) monotone, under a causal or sliding mask. Each token of
each layer has its own δ, and all have one sign. F need not be monotone in δ, so each δ is held against 0.

Derivation: a token's own position is the latest that it sees, so δ ≥ 0 is a bias that never falls with
j, as in rollout.encoding. For δ ≤ 0 the same argument runs the other way.
"""

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms
from proofs_numeric.rollout import LAYERS, LOGITS, TOKENS, WINDOW, monotone_kernels, prefix_masses, with_bias
from proofs_numeric.sources import through_depth

NOTES = through_depth("Proposition 4.5", __doc__)
OVER = {
    "window": WINDOW,
    "logits": LOGITS,
    "by_token": jb.Box(0.0, 1.0, (LAYERS, TOKENS, 1), points=4),
    "mixing": jb.Box(0.0, 1.0, LAYERS, points=2),
}


def without_content(window: Array, logits: Array, mixing: Array) -> Array:
    return prefix_masses(monotone_kernels(logits, mechanisms.window_mask(TOKENS, window)), mixing)


def with_content(delta: Array, by_token: Array, window: Array, logits: Array, mixing: Array) -> Array:
    kernels = monotone_kernels(logits, mechanisms.window_mask(TOKENS, window))
    return prefix_masses(with_bias(kernels, delta * by_token * jnp.eye(TOKENS)), mixing)


positive = jb.Claim(
    id="rollout.content.positive",
    statement="Against δ = 0, diagonal scores δ ≥ 0 never raise F(k).",
    over={"delta": jb.Range(0.0, 16.0, points=9), **OVER},
    assume=lambda delta: delta,
    observed=with_content,
    relation=jb.at_most(without_content),
    notes=NOTES,
)

negative = jb.Claim(
    id="rollout.content.negative",
    statement="Against δ = 0, diagonal scores δ ≤ 0 never lower F(k).",
    over={"delta": jb.Range(-16.0, 0.0, points=9), **OVER},
    assume=lambda delta: -delta,
    observed=with_content,
    relation=jb.at_least(without_content),
    notes=NOTES,
)
