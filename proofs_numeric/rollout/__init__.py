"""Position bias through depth. R_t = (1 − λ_t)I + λ_t·A_t and P = R_T ⋯ R_1.

The profile is P's last row, and F(k) its mass on positions 1 to k. A kernel is monotone if, for every k,
its mass on positions 1 to k does not rise from one row to the next.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import mechanisms

TOKENS = 6
LAYERS = 4
LOGITS = jb.Box(-4.0, 4.0, (LAYERS, TOKENS, TOKENS), points=32)
MIXING = jb.Box(0.0, 1.0, LAYERS, points=8)
# A window of all the tokens is the causal mask.
WINDOW = jb.Integers(1, TOKENS)
FLOOR = jb.Range(0.01, 1 / TOKENS, points=9)

# For a claim at every depth T: 3 tokens, with a λ and three shares from 0 to 1 for each layer.
EVERY_DEPTH = {
    "T": jb.Sizes(1),
    "shares": jb.Box(0.0, 1.0, ("T", 3), points=16),
    "mixing": jb.Box(0.0, 1.0, "T", points=8),
}
ANY_FLOOR = jb.Range(0.0, 1 / 3, points=5)


def floored_kernel(shares: Array, floor: Array) -> Array:
    """Any causal kernel on 3 tokens with at least `floor` on the mask. The shares divide what is left of each row."""
    a, b, c = shares
    rest = jnp.array([[1.0, 0.0, 0.0], [a, 1 - a, 0.0], [b, (1 - b) * c, (1 - b) * (1 - c)]])
    mask = mechanisms.causal_mask(3)
    return floor * mask + (1 - floor * mask.sum(axis=-1, keepdims=True)) * rest


def stacked(
    kernel: Callable[[Array], Array],
    shares: Array,
    mixing: Array,
    before: Callable[[Array], None] = lambda P: None,
) -> Array:
    """P after each layer. `before` is shown the P that a layer starts from."""

    def layer(P: Array, own: tuple[Array, Array]) -> tuple[Array, Array]:
        before(P)
        P = mechanisms.rollout_matrix(kernel(own[0])[None], own[1]) @ P
        return P, P

    return jax.lax.scan(layer, jnp.eye(3), (shares, mixing))[1]


def any_kernels(logits: Array, mask: Array) -> Array:
    return jax.nn.softmax(logits, axis=-1, where=mask)


def monotone_kernels(logits: Array, mask: Array) -> Array:
    """Each prefix mass is cut to the least above it. A monotone kernel is left alone, so all can arise."""
    prefix_masses = jax.lax.cummin(jnp.cumsum(any_kernels(logits, mask), axis=-1), axis=1)
    return jnp.maximum(jnp.diff(prefix_masses, axis=-1, prepend=0.0), 0) * mask


def floored_kernels(logits: Array, mask: Array, floor: Array) -> Array:
    """Every visible key gets `floor`, and the logits share out the rest."""
    return floor * mask + (1 - floor * mask.sum(axis=-1, keepdims=True)) * any_kernels(logits, mask)


def has_room(floor: Array) -> Array:
    return (floor > 0) & (floor <= 1 / TOKENS)


def with_bias(kernels: Array, bias: Array) -> Array:
    """softmax(s + bias), where softmax(s) are the kernels."""
    seen = kernels > 0
    return jax.nn.softmax(jnp.log(jnp.where(seen, kernels, 1.0)) + bias, axis=-1, where=seen)


def prefix_masses(kernels: Array, mixing: Array) -> Array:
    """F(1) to F(n − 1). F(n) is always 1."""
    return jnp.cumsum(mechanisms.rollout_row(kernels, mixing))[:-1]


def masses_by_depth(kernels: Array, mixing: Array) -> Array:
    """F after the first layer, the first two, and so on. A layer with λ = 0 does nothing."""
    return jax.vmap(prefix_masses, in_axes=(None, 0))(kernels, jnp.tril(jnp.tile(mixing, (len(mixing), 1))))
