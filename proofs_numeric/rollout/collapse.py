"""If the total mixing is infinite, all influence ends on the first token.

Hypotheses: the causal mask, with A_ij ≥ ε on it. The limit is for λ_t = c/√t, with four kernels that repeat,
and is read at every depth against the bound on what remains.

Derivation: in layer t, every token from j on sends at least the share (j − 1)ελ_t of its mass to the j − 1
tokens before j, and nothing comes back. So the mass from j on is at most Π_t (1 − (j − 1)ελ_t), which is
at most exp(−(j − 1)εΣλ_t).

The limit's bound is loose, since it ignores what the logits send to the first token: half of it would pass
too. rollout.collapse is tight where the mixing is 0.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms, theory
from proofs_numeric.rollout import (
    ANY_FLOOR,
    EVERY_DEPTH,
    FLOOR,
    LAYERS,
    LOGITS,
    MIXING,
    TOKENS,
    floored_kernel,
    floored_kernels,
    has_room,
    stacked,
)
from proofs_numeric.sources import through_depth

NOTES = through_depth("Theorem 5.4(ii)", __doc__)


def kernels(floor: Array, logits: Array) -> Array:
    return floored_kernels(logits, mechanisms.causal_mask(TOKENS), floor)


def most_on(j: int, floor: Array, logits: Array, mixing: Array) -> Array:
    """The largest entry of P's column j, counted from 0."""

    def layer(state: tuple[Array, Array], own: tuple[Array, Array]) -> tuple[tuple[Array, Array], None]:
        (column, total), (scores, share) = state, own
        jb.invariant(column <= jnp.exp(-j * floor * total))
        return (mechanisms.rollout_matrix(kernels(floor, scores)[None], share) @ column, total + share), None

    (column, _), _ = jax.lax.scan(layer, (jnp.eye(TOKENS)[j], jnp.zeros(())), (logits, mixing))
    return column.max()


def schedule(c: Array, T: int) -> Array:
    return c / jnp.sqrt(1.0 + jnp.arange(T))


def off_the_first_token(c: Array, T: int, floor: Array, logits: Array) -> Array:
    """For the token that has the most. Each layer averages it over the tokens that one sees."""

    def layer(masses: Array, own: tuple[Array, Array]) -> tuple[Array, None]:
        t, share = own
        return mechanisms.rollout_matrix(kernels(floor, logits[t % LAYERS])[None], share) @ masses, None

    return jax.lax.scan(layer, 1 - jnp.eye(TOKENS)[0], (jnp.arange(T), schedule(c, T)))[0].max()


collapse = jb.Claim(
    id="rollout.collapse",
    statement="Under the causal mask with A_ij ≥ ε, P_ij ≤ exp(−(j − 1)εΣλ_t) for j > 1.",
    over={"floor": FLOOR, "logits": LOGITS, "mixing": MIXING},
    assume=has_room,
    observed=lambda floor, logits, mixing: jnp.array(
        [most_on(j, floor, logits, mixing) for j in range(1, TOKENS)]
    ),
    relation=jb.at_most(
        lambda floor, mixing: theory.collapse_bound(floor, mixing.sum(), jnp.arange(1, TOKENS))
    ),
    notes=NOTES,
)

limit = jb.Claim(
    id="rollout.collapse.limit",
    statement="With λ_t = c/√t, whose sum is infinite, the mass off the first token is at most exp(−εΣλ_t).",
    over={
        "c": jb.Range(0.1, 1.0, points=10),
        "T": jb.Choice(1, 2_000),
        "floor": jb.Range(0.05, 1 / TOKENS, points=3),
        "logits": jb.Box(-4.0, 4.0, LOGITS.shape, points=4),
    },
    assume=has_room,
    observed=off_the_first_token,
    relation=jb.at_most(lambda c, T, floor: theory.collapse_bound(floor, schedule(c, T).sum(), 1)),
    notes=NOTES,
)

every_depth = jb.Claim(
    id="rollout.collapse.every-depth",
    statement="At every depth, with any causal kernels that have A_ij ≥ ε and any λ, P_ij ≤ exp(−(j − 1)εΣλ_t) for "
    "j > 1. There are 3 tokens.",
    over={"floor": ANY_FLOOR, **EVERY_DEPTH},
    observed=lambda floor, shares, mixing: stacked(partial(floored_kernel, floor=floor), shares, mixing)[
        -1, :, 1:
    ],
    relation=jb.at_most(lambda floor, mixing: theory.collapse_bound(floor, mixing.sum(), jnp.arange(1, 3))),
    notes=NOTES,
)
