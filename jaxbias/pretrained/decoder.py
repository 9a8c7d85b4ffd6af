"""One functional decoder for every family, on one prompt."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from jaxbias import mechanisms
from jaxbias.pretrained.spec import Spec
from jaxbias.pretrained.weights import Weights

Stream = Float[Array, "token width"]

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": partial(jax.nn.gelu, approximate=True),
    "silu": jax.nn.silu,
    "relu": jax.nn.relu,
}


class Attention(NamedTuple):
    queries: Float[Array, "head query head_width"]
    keys: Float[Array, "head key head_width"]
    values: Float[Array, "head key head_width"]
    weights: Float[Array, "head query key"]
    output: Stream


def enter(spec: Spec, outer: Weights, embeddings: Stream) -> Stream:
    if "positions" in outer:
        embeddings += outer["positions"]["weight"][: len(embeddings)]
    return _norm(spec, outer["embedding_norm"], embeddings) if "embedding_norm" in outer else embeddings


def attend(
    spec: Spec, window: int | None, block: Weights, stream: Stream, *, last_only: bool = False
) -> Attention:
    length, rows = len(stream), slice(-1 if last_only else None, None)
    projected = _linear(block["qkv"], _norm(spec, block["attention_norm"], stream))
    by_head = projected.reshape(length, -1, spec.head_width).swapaxes(0, 1)
    queries, keys, values = jnp.split(by_head, [spec.heads, spec.heads + spec.key_heads])
    if spec.rope_frequencies:
        queries, keys = _rotated(spec, queries), _rotated(spec, keys)
    keys, values = (jnp.repeat(array, spec.heads // spec.key_heads, axis=0) for array in (keys, values))
    bias: Array | float = 0.0
    if spec.alibi:
        bias = mechanisms.alibi_slopes(spec.heads)[:, None, None] * mechanisms.linear_bias(
            mechanisms.distances(length)[rows]
        )
    mask = mechanisms.window_mask(length, window or length)[rows]
    weights = mechanisms.attention_weights(queries[:, rows], keys, bias=bias, mask=mask)
    mixed = (weights @ values).swapaxes(0, 1).reshape(-1, spec.heads * spec.head_width)
    return Attention(queries, keys, values, weights, _linear(block["out"], mixed))


def feed_forward(spec: Spec, block: Weights, stream: Stream, attended: Stream) -> Stream:
    """The MLP's output, from the block's input and attention's output."""
    normed = _norm(spec, block["mlp_norm"], stream if spec.parallel else stream + attended)
    activation, up = _ACTIVATIONS[spec.activation], _linear(block["up"], normed)
    return _linear(
        block["down"], activation(_linear(block["gate"], normed)) * up if "gate" in block else activation(up)
    )


def run_block(
    spec: Spec, window: int | None, block: Weights, stream: Stream, *, last_only: bool = False
) -> Stream:
    attended = attend(spec, window, block, stream, last_only=last_only).output
    stream = stream[-len(attended) :]
    return stream + attended + feed_forward(spec, block, stream, attended)


def next_token_logits(spec: Spec, outer: Weights, stream: Stream) -> Float[Array, " vocabulary"]:
    return outer["head"]["weight"] @ _norm(spec, outer["final_norm"], stream[-1])


def _rotated(spec: Spec, vectors: Array) -> Array:
    turned, positions = 2 * len(spec.rope_frequencies), np.arange(vectors.shape[1])
    rotated = mechanisms.rope(vectors[..., :turned], positions, frequencies=np.array(spec.rope_frequencies))
    return jnp.concatenate([rotated, vectors[..., turned:]], axis=-1)


def _linear(part: Weights, inputs: Array) -> Array:
    return inputs @ part["weight"] + part.get("bias", 0.0)


def _norm(spec: Spec, part: Weights, inputs: Array) -> Array:
    if spec.centred_norm:
        inputs -= inputs.mean(axis=-1, keepdims=True)
    scale = jax.lax.rsqrt(jnp.mean(inputs**2, axis=-1, keepdims=True) + spec.epsilon)
    return inputs * scale * part["weight"] + part.get("bias", 0.0)
