"""Without a residual stream, influence collapses onto the start at a geometric rate.

Hypotheses: λ = 1, and A_ij ≥ ε on the mask. Four kernels repeat, to a depth of T.

Derivation: under the causal mask, each layer sends at least ε of every token's mass to token 1, which keeps
it. Under a prefix of m, it sends mε to the prefix. A window needs L = ⌈(n − 1)/(w − 1)⌉ layers to reach
token 1, and L layers send at least ε^L there. See also Wu, Wang, Jegelka and Jadbabaie, arXiv 2502.01951.
"""

from math import inf

import jax
import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.rollout import FLOOR, LAYERS, LOGITS, TOKENS, floored_kernels, has_room
from proofs_numeric.sources import through_depth

NOTES = through_depth("The attention-only limit", __doc__)
DEEPEST = 24
OVER = {"T": jb.Integers(1, DEEPEST, points=12), "floor": FLOOR, "logits": LOGITS}
ANY_DEPTH = OVER | {"T": jb.Integers(1, inf, points=13, far=DEEPEST)}


def mass_past(start: Array | int, mask: Array, T: Array, floor: Array, logits: Array) -> Array:
    """1 − F(start), summed directly because the difference would cancel."""
    kernels = jnp.tile(floored_kernels(logits, mask, floor), (DEEPEST // LAYERS, 1, 1))
    profile = mechanisms.rollout_row(kernels, (jnp.arange(DEEPEST) < T).astype(float))
    return jnp.sum(profile, where=jnp.arange(TOKENS) >= start)


def most_past(start: Array | int, mask: Array, T: Array, floor: Array, logits: Array) -> Array:
    """The same for the token that has the most. Each layer averages it over the tokens that one sees."""

    def layer(t: Array, masses: Array) -> Array:
        kernel = floored_kernels(logits[t % LAYERS], mask, floor)
        return mechanisms.rollout_matrix(kernel[None], 1.0) @ masses

    return jax.lax.fori_loop(0, T, layer, jnp.where(jnp.arange(TOKENS) >= start, 1.0, 0.0)).max()


causal = jb.Claim(
    id="rollout.attention-only.causal",
    statement="With λ = 1 under the causal mask, 1 − F(1) ≤ (1 − ε)^T, for every token and depth.",
    over=ANY_DEPTH,
    assume=has_room,
    observed=lambda T, floor, logits: most_past(1, mechanisms.causal_mask(TOKENS), T, floor, logits),
    relation=jb.at_most(lambda T, floor: theory.attention_only_bound(floor, T)),
    notes=NOTES,
)

window = jb.Claim(
    id="rollout.attention-only.window",
    statement="Under a window of w ≥ 2, 1 − F(1) ≤ (1 − ε^L)^⌊T/L⌋, with L = ⌈(n − 1)/(w − 1)⌉.",
    over={**OVER, "w": jb.Integers(2, TOKENS)},
    assume=lambda T, floor, w: has_room(floor) & (T <= DEEPEST) & (w >= 2),
    observed=lambda T, floor, logits, w: mass_past(1, mechanisms.window_mask(TOKENS, w), T, floor, logits),
    relation=jb.at_most(lambda T, floor, w: theory.attention_only_window_bound(floor, T, TOKENS, w)),
    notes=NOTES,
)

prefix = jb.Claim(
    id="rollout.attention-only.prefix",
    statement="Under a prefix of m, 1 − F(m) ≤ (1 − mε)^T, for every token and depth.",
    over={**ANY_DEPTH, "m": jb.Integers(1, TOKENS - 1)},
    assume=lambda floor, m: has_room(floor) & (m >= 1) & (m < TOKENS),
    observed=lambda T, floor, logits, m: most_past(m, mechanisms.prefix_mask(TOKENS, m), T, floor, logits),
    relation=jb.at_most(lambda T, floor, m: theory.attention_only_bound(floor, T, prefix=m)),
    notes=NOTES,
)
