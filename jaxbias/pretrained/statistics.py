"""What one block does to one prompt: its mixing, its kernels, and its heads' content scores."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from jaxbias import mechanisms
from jaxbias.mechanisms.metrics import normalise
from jaxbias.pretrained.decoder import Attention, Stream, attend
from jaxbias.pretrained.spec import Spec
from jaxbias.pretrained.weights import Weights

CONTRIBUTIONS_AT_ONCE = 2**21

Kernel = Float[Array, "query key"]


class BlockStatistics(NamedTuple):
    norm_shapley: Array
    relative_norm: Array
    mean_attention: Kernel
    contribution: Kernel
    variance: Kernel
    """The whole layer matrix, residual stream included."""
    content: Float[Array, "2 head"]
    """Each head's mean score for earlier tokens, and the excess of a token's score for itself."""


def block_statistics(spec: Spec, window: int | None, block: Weights, stream: Stream) -> BlockStatistics:
    attention = attend(spec, window, block, stream)
    kept, added, both = map(jnp.linalg.norm, (stream, attention.output, stream + attention.output))
    projection = block["out"]["weight"].reshape(spec.heads, spec.head_width, spec.width)
    written = jnp.einsum("hjw,hwd->jhd", attention.values, projection)
    return BlockStatistics(
        norm_shapley=jnp.where(both > 0, (both + added - kept) / (2 * both), 0.5),
        relative_norm=jnp.where(added > 0, added / (kept + added), 0.0),
        mean_attention=attention.weights.mean(axis=0),
        contribution=contribution_kernel(attention.weights, written),
        variance=variance_layer(attention.weights, written, stream, centred=spec.centred_norm),
        content=_content_scores(attention) if spec.alibi else jnp.zeros((2, spec.heads)),
    )


def contribution_kernel(
    weights: Float[Array, "head query key"], written: Float[Array, "key head width"]
) -> Kernel:
    """max(0, ‖o_i‖₁ − ‖o_i − c_ij‖₁), normalised, where c_ij = Σ_h A_hij·written_jh and o_i = Σ_j c_ij."""
    outputs = jnp.einsum("hij,jhd->id", weights, written)

    def column(key: tuple[Array, Array]) -> Array:
        # Differences first, and then the sum: two norms that are nearly equal would cancel.
        return jnp.sum(jnp.abs(outputs) - jnp.abs(outputs - key[0] @ key[1]), axis=-1)

    keys = math.gcd(len(written), 1 << max(CONTRIBUTIONS_AT_ONCE // outputs.size, 1).bit_length() - 1)
    gains = jnp.maximum(jax.lax.map(column, (weights.T, written), batch_size=keys).T, 0)
    totals = gains.sum(axis=1, keepdims=True)
    return jnp.where(totals > 0, gains / totals, weights.mean(axis=0))


def variance_layer(
    weights: Float[Array, "head query key"],
    written: Float[Array, "key head width"],
    stream: Stream,
    *,
    centred: bool,
) -> Kernel:
    """Row i in proportion to ‖c_ij‖², with the residual stream's ‖r_i‖² added on the diagonal.

    Changes that arrive by different paths point in nearly independent directions, so their squares add.
    If `centred`, each vector's mean is left out, since no LayerNorm will see it.
    """
    if centred:
        written, stream = (array - array.mean(axis=-1, keepdims=True) for array in (written, stream))
    by_key, overlaps = weights.T, written @ written.swapaxes(1, 2)
    squares = jnp.maximum(jnp.sum((by_key @ overlaps) * by_key, axis=-1).T, 0)
    own = jnp.maximum(jnp.sum(stream**2, axis=-1), jnp.finfo(stream.dtype).tiny ** 0.5)
    return normalise(squares + jnp.diag(own))


def _content_scores(attention: Attention) -> Array:
    scores = attention.queries @ attention.keys.swapaxes(1, 2) / math.sqrt(attention.keys.shape[-1])
    base = jnp.mean(scores, axis=(1, 2), where=mechanisms.distances(scores.shape[-1]) > 0)
    return jnp.stack([base, jnp.diagonal(scores, axis1=1, axis2=2).mean(axis=1) - base])
