"""One layer of any family, on one prompt. Long prompts attend in blocks, so memory is linear in their length."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from jaxbias.depth.stack import visible

Weights = dict[str, Any]
"""Each part has a `weight`, as (input, output) if it is a matrix, and perhaps a `bias`."""
Stream = Float[Array, "token width"]
Cache = tuple[Array, Array]
"""One layer's keys and values, each of the shape (slot, key head, head width). Prompts that begin alike share slots."""

LONGEST_AT_ONCE, QUERIES_IN_A_BLOCK = 1024, 128
# Each band of blocks leaves out the keys that its mask hides, and is compiled apart.
BANDS = 8
CACHED_AT_ONCE = 2**18

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": partial(jax.nn.gelu, approximate=True),
    "silu": jax.nn.silu,
    "relu": jax.nn.relu,
    "tanh": jnp.tanh,
}


@dataclass(frozen=True)
class Norm:
    centred: bool
    """LayerNorm, and otherwise RMSNorm."""
    epsilon: float


@dataclass(frozen=True, kw_only=True)
class Layer:
    """Layers that are equal share a compiled program. A layer's weights say which further norms it has."""

    width: int
    heads: int
    key_heads: int
    head_width: int
    hidden_width: int
    activation: str
    norm: Norm
    arrangement: Literal["norm first", "norm last", "parallel"] = "norm first"
    """In parallel, the MLP reads the layer's input, beside attention and not after it."""
    causal: bool = True
    window: int | None = None
    """A token sees those that are fewer than this many places away."""
    slopes: tuple[float, ...] = ()
    """ALiBi's, one for each head."""
    coarse_slopes: bool = False
    """Falcon multiplies a slope by a position in bfloat16, before it divides by √head_width."""
    clip: float = 0.0
    """If not 0, no entry of a query, key or value is larger."""
    rope_frequencies: tuple[float, ...] = ()


class Heads(NamedTuple):
    """Query heads are grouped by the key head that they share."""

    queries: Float[Array, "key_head shared query head_width"]
    keys: Float[Array, "key_head key head_width"]
    values: Float[Array, "key_head key head_width"]
    key_bias: Float[Array, " key"] | None = None
    """Added to every logit of a key."""


class Rows(NamedTuple):
    """Runs of consecutive tokens, each from some prompt."""

    start: Any
    """The position of each one's first token."""
    slots: Any
    """Where in the cache each of its tokens goes."""
    context: Any
    """The slot of each position of its prompt."""
    key_bias: Any


def run_layer(
    layer: Layer, block: Weights, stream: Stream, count: Array | int, *, last_only: bool = False
) -> Stream:
    """Tokens from `count` on are padding."""
    attended = attend(layer, block, project(layer, block, stream), count, last_only=last_only)
    return _after_attention(layer, block, stream[-len(attended) :], attended)


def extend_layer(
    layer: Layer, block: Weights, streams: Array, cache: Cache, rows: Rows, is_biased: Array
) -> tuple[Array, Cache]:
    """The same for several rows of tokens, which follow tokens in the cache or in other rows. It must be causal."""
    span = rows.context.shape[1]
    new = jax.vmap(lambda stream, start: project(layer, block, stream, start, span))(streams, rows.start)
    keys, values = (
        old.at[rows.slots].set(own.swapaxes(1, 2)) for old, own in zip(cache, new[1:3], strict=True)
    )

    def attend_one(given: tuple[Array, Rows]) -> Array:
        queries, row = given
        seen = (own[row.context].swapaxes(0, 1) for own in (keys, values))
        heads = Heads(queries, *seen, is_biased * row.key_bias)  # type: ignore[call-arg]
        return _gathered(layer, heads, row.start + jnp.arange(len(row.slots)), 0, span)

    at_once = math.gcd(len(streams), 1 << max(CACHED_AT_ONCE // (span * keys[0].size), 1).bit_length() - 1)
    gathered = jax.lax.map(attend_one, (new.queries, rows), batch_size=at_once)
    flat = streams.reshape(-1, layer.width)
    attended = _written(layer, block, gathered.reshape(len(flat), -1))
    return _after_attention(layer, block, flat, attended).reshape(streams.shape), (keys, values)


def _after_attention(layer: Layer, block: Weights, stream: Stream, attended: Stream) -> Stream:
    if layer.arrangement == "norm last":
        stream = normed(layer.norm, block["attention_norm"], stream + attended)
        return normed(layer.norm, block["mlp_norm"], stream + _mlp(layer, block, stream))
    given = stream if layer.arrangement == "parallel" else stream + attended
    return stream + attended + _mlp(layer, block, normed(layer.norm, block["mlp_norm"], given))


def project(layer: Layer, block: Weights, stream: Stream, start: Array | int = 0, span: int = 0) -> Heads:
    """The stream's first token is at `start`, in a context of at most `span` tokens."""
    given = (
        stream
        if layer.arrangement == "norm last"
        else normed(layer.norm, block.get("attention_norm"), stream)
    )
    by_head = linear(block["qkv"], given).reshape(len(stream), -1, layer.head_width).swapaxes(0, 1)
    by_head = jnp.clip(by_head, -layer.clip, layer.clip) if layer.clip else by_head
    queries, keys, values = jnp.split(by_head, [layer.heads, layer.heads + layer.key_heads])
    queries, keys = (
        normed(layer.norm, block.get("query_norm"), queries),
        normed(layer.norm, block.get("key_norm"), keys),
    )
    if layer.rope_frequencies:
        queries, keys = (_rotated(layer, own, start, span or len(stream)) for own in (queries, keys))
    return Heads(queries.reshape(layer.key_heads, -1, *queries.shape[1:]), keys, values)


def attend(
    layer: Layer, block: Weights, heads: Heads, count: Array | int, *, last_only: bool = False
) -> Stream:
    length = heads.keys.shape[1]
    if last_only or length <= LONGEST_AT_ONCE:
        rows = np.arange(length)[-1 if last_only else 0 :]
        found = _gathered(layer, heads._replace(queries=heads.queries[:, :, rows[0] :]), rows, 0, count)
    else:
        found = _in_blocks(layer, heads, count)
    return _written(layer, block, found)


def _written(layer: Layer, block: Weights, gathered: Array) -> Stream:
    return normed(layer.norm, block.get("attention_out_norm"), linear(block["out"], gathered))


def attention_weights(
    layer: Layer, heads: Heads, rows: Any, first_key: int, count: Array | int
) -> Float[Array, "head query key"]:
    """The queries are at the positions `rows`, and the keys follow one another from `first_key`."""
    weights = _unnormalised(layer, heads, rows, first_key, count)
    return (weights / weights.sum(axis=-1, keepdims=True)).reshape(layer.heads, len(rows), -1)


def linear(part: Weights, inputs: Array) -> Array:
    return inputs @ part["weight"] + part.get("bias", 0.0)


def normed(norm: Norm, part: Weights | None, inputs: Array) -> Array:
    if part is None:
        return inputs
    if norm.centred:
        inputs -= inputs.mean(axis=-1, keepdims=True)
    scale = jax.lax.rsqrt(jnp.mean(inputs**2, axis=-1, keepdims=True) + norm.epsilon)
    return inputs * scale * part["weight"] + part.get("bias", 0.0)


def _unnormalised(layer: Layer, heads: Heads, rows: Any, first_key: int, count: Array | int) -> Array:
    """Shape (key head, shared · query, key). A key head's queries are one matrix, so no key is copied."""
    queries, columns = (
        heads.queries / math.sqrt(layer.head_width),
        first_key + jnp.arange(heads.keys.shape[1]),
    )
    distance = jnp.tile(rows, queries.shape[1])[:, None] - columns[None, :]
    logits = queries.reshape(layer.key_heads, -1, layer.head_width) @ heads.keys.swapaxes(1, 2)
    if layer.slopes:
        logits += _alibi(layer, distance, columns)
    if heads.key_bias is not None:
        logits += heads.key_bias[None, None]
    # Padding sees itself, so that no row is empty.
    seen = visible(distance, layer.causal, layer.window) & ((columns[None, :] < count) | (distance == 0))
    logits = jnp.where(seen[None], logits, jnp.finfo(logits.dtype).min)
    return jnp.exp(logits - jax.lax.stop_gradient(logits.max(axis=-1, keepdims=True)))


def _alibi(layer: Layer, distance: Array, columns: Array) -> Array:
    slopes, root = np.array(layer.slopes, np.float32)[:, None, None], math.sqrt(layer.head_width)
    if not layer.coarse_slopes:
        return -jnp.abs(distance)[None] * slopes
    coarse = partial(jax.lax.reduce_precision, exponent_bits=8, mantissa_bits=7)
    return coarse(coarse(slopes * root) * coarse(columns.astype(np.float32))[None, None]) / root


def _gathered(layer: Layer, heads: Heads, rows: Any, first_key: int, count: Array | int) -> Array:
    """Dividing after the product spares a pass over the weights."""
    weights = _unnormalised(layer, heads, rows, first_key, count)
    found = weights @ heads.values / weights.sum(axis=-1, keepdims=True)
    return found.reshape(layer.heads, len(rows), -1).swapaxes(0, 1).reshape(len(rows), -1)


def _in_blocks(layer: Layer, heads: Heads, count: Array | int) -> Array:
    """The backward pass works each block out again."""
    length, size = heads.keys.shape[1], QUERIES_IN_A_BLOCK
    blocks, reach = math.ceil(length / size), layer.window or length
    queries = jnp.pad(heads.queries, ((0, 0), (0, 0), (0, blocks * size - length), (0, 0)))
    queries = jnp.moveaxis(queries.reshape(*queries.shape[:2], blocks, size, -1), 2, 0)
    rows, found = np.minimum(np.arange(blocks * size), length - 1).reshape(blocks, size), []
    for band in np.array_split(np.arange(blocks), min(BANDS if layer.causal or layer.window else 1, blocks)):
        own = slice(band[0], band[-1] + 1)
        seen = slice(max(rows[own].min() - reach + 1, 0), rows[own].max() + (1 if layer.causal else reach))

        @jax.checkpoint
        def one_block(given: tuple[Array, Array], seen: slice = seen) -> Array:
            shown = Heads(given[0], heads.keys[:, seen], heads.values[:, seen])
            return _gathered(layer, shown, given[1], seen.start, count)

        found.append(jax.lax.map(one_block, (queries[own], rows[own])))
    return jnp.concatenate(found).reshape(blocks * size, -1)[:length]


def _mlp(layer: Layer, block: Weights, inputs: Stream) -> Stream:
    activation, up = ACTIVATIONS[layer.activation], linear(block["up"], inputs)
    hidden = activation(linear(block["gate"], inputs)) * up if "gate" in block else activation(up)
    return normed(layer.norm, block.get("mlp_out_norm"), linear(block["down"], hidden))


def _rotated(layer: Layer, vectors: Array, start: Array | int, span: int) -> Array:
    """RoPE, from tables. XLA would work each sine out again for every head."""
    half = len(layer.rope_frequencies)
    angles = np.outer(np.arange(span, dtype=np.float32), np.array(layer.rope_frequencies, np.float32))
    cos, sin = (
        jax.lax.dynamic_slice_in_dim(table(angles), start, vectors.shape[1])[None]
        for table in (np.cos, np.sin)
    )
    first, second, rest = jnp.split(vectors, [half, 2 * half], axis=-1)
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin, rest], axis=-1)
