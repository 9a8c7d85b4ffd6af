"""What one layer does to one prompt: the norms that give its mixing, and its kernels."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from jaxbias.pretrained.layers import Heads, Layer, Stream, Weights, attend, attention_weights, project

CONTRIBUTIONS_AT_ONCE = 2**21
MOST_ROWS = 256

Kernel = Float[Array, "query key"]


class LayerStatistics(NamedTuple):
    norms: Float[Array, "3"]
    """Of the layer's input r, of its attention's output a, and of r + a."""
    content: Float[Array, "2 head"]
    """Each head's mean score for earlier tokens, and the excess of a token's score for itself."""
    kernels: dict[str, Kernel]
    """Those that have an entry for each pair of positions."""


def layer_statistics(layer: Layer, with_kernels: bool, block: Weights, stream: Stream) -> LayerStatistics:
    length, heads = len(stream), project(layer, block, stream)
    output, kernels = attend(layer, block, heads, length), {}
    if with_kernels:
        gain = block.get("attention_out_norm", {}).get("weight", jnp.ones(layer.width))
        projection = (
            block["out"]["weight"].reshape(layer.heads, layer.head_width, layer.width) * gain[None, None]
        )
        values = jnp.repeat(heads.values, layer.heads // layer.key_heads, axis=0)
        whole = attention_weights(layer, heads, jnp.arange(length), 0, length)
        written = jnp.einsum("hjw,hwd->jhd", values, projection)
        kernels = {"mean_attention": whole.mean(axis=0), "contribution": contribution_kernel(whole, written)}
    return LayerStatistics(
        norms=jnp.stack([jnp.linalg.norm(own) for own in (stream, output, stream + output)]),
        content=_content_scores(heads) if layer.slopes else jnp.zeros((2, layer.heads)),
        kernels=kernels,
    )


def norm_shapley(norms: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """With βa in the place of a, for β = `scale`. The norms are along the last axis."""
    kept, added, both = np.moveaxis(norms.astype(float), -1, 0)
    overlap = both**2 - kept**2 - added**2
    both = np.sqrt(np.maximum(kept**2 + scale * overlap + (scale * added) ** 2, 0))
    return np.divide(both + scale * added - kept, 2 * both, out=np.full_like(both, 0.5), where=both > 0)


def relative_norm(norms: np.ndarray) -> np.ndarray:
    kept, added, _ = np.moveaxis(norms.astype(float), -1, 0)
    return np.divide(added, kept + added, out=np.zeros_like(added), where=added > 0)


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


def _content_scores(heads: Heads) -> Array:
    length = heads.keys.shape[1]
    rows = np.unique(np.linspace(0, length - 1, min(length, MOST_ROWS)).round().astype(int))
    distances = rows[:, None] - np.arange(length)
    scores = heads.queries[:, 0][:, rows] @ heads.keys.swapaxes(1, 2) / math.sqrt(heads.keys.shape[-1])
    base, own = (jnp.mean(scores, (1, 2), where=mask[None]) for mask in (distances > 0, distances == 0))
    return jnp.stack([base, own - base])
