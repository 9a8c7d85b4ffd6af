"""The encoder–decoder transformer, for one row of events. Names of weights are part of the saved format.

The encoder sees one token for each event, and is causal so that one pass serves every position. The decoder
writes the three codes. A token is the sum of an embedding for its code and one for its prefix. The request's time
enters as a learned embedding, and there is no popularity feature.
"""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, Int

from jaxbias import mechanisms
from jaxbias.recsys.model.semantic_ids import LEVELS, Trie

PADDING = -1
"""The segment of an empty place in a row."""
EXCLUDED = -1e9
"""The logit of a code that leads to no item. Unlike −∞, a whole row of it gives no NaN."""


@dataclass(frozen=True, kw_only=True)
class Shape:
    width: int
    layers: int
    heads: int
    history: int
    time_knots: int


class Projections(nnx.Module):
    def __init__(self, shape: Shape, rngs: nnx.Rngs) -> None:
        self.heads = shape.heads
        self.norm = nnx.RMSNorm(shape.width, rngs=rngs)
        self.query = nnx.Linear(shape.width, shape.width, use_bias=False, rngs=rngs)
        self.key_value = nnx.Linear(shape.width, 2 * shape.width, use_bias=False, rngs=rngs)
        self.out = nnx.Linear(shape.width, shape.width, use_bias=False, rngs=rngs)

    def __call__(self, stream: Array, source: Array | None = None) -> list[Array]:
        """Queries, keys and values, each with the heads first."""
        stream = self.norm(stream)
        parts = [
            self.query(stream),
            *jnp.split(self.key_value(stream if source is None else source), 2, axis=-1),
        ]
        return [jnp.moveaxis(part.reshape(*part.shape[:-1], self.heads, -1), -2, 0) for part in parts]

    def merge(self, heads: Array) -> Array:
        return self.out(jnp.moveaxis(heads, 0, -2).reshape(*heads.shape[1:-1], -1))


class FeedForward(nnx.Module):
    def __init__(self, shape: Shape, rngs: nnx.Rngs) -> None:
        self.norm = nnx.RMSNorm(shape.width, rngs=rngs)
        self.up = nnx.Linear(shape.width, 2 * shape.width, rngs=rngs)
        self.down = nnx.Linear(2 * shape.width, shape.width, rngs=rngs)

    def __call__(self, stream: Array) -> Array:
        return self.down(jax.nn.relu(self.up(self.norm(stream))))


class EncoderBlock(nnx.Module):
    def __init__(self, shape: Shape, rngs: nnx.Rngs) -> None:
        self.own, self.feed = Projections(shape, rngs), FeedForward(shape, rngs)

    def __call__(self, stream: Array, bias: Array, mask: Array) -> Array:
        queries, keys, values = self.own(stream)
        stream += self.own.merge(mechanisms.attention(queries, keys, values, bias=bias, mask=mask))
        return stream + self.feed(stream)


class DecoderBlock(nnx.Module):
    def __init__(self, shape: Shape, rngs: nnx.Rngs) -> None:
        self.own, self.cross = Projections(shape, rngs), Projections(shape, rngs)
        self.feed = FeedForward(shape, rngs)

    def __call__(self, stream: Array, memory: Array, bias: Array, mask: Array) -> tuple[Array, Array]:
        requests, depth, _ = stream.shape
        queries, keys, values = self.own(stream)
        # Products of 3 × 3 matrices are far quicker written out than as a batch of dots.
        logits = jnp.sum(queries[..., None, :] * keys[..., None, :, :], axis=-1) / math.sqrt(keys.shape[-1])
        weights = jax.nn.softmax(logits, where=mechanisms.causal_mask(depth))
        stream += self.own.merge(jnp.sum(weights[..., None] * values[..., None, :, :], axis=-2))
        queries, keys, values = self.cross(stream.reshape(requests * depth, -1), memory)
        weights = mechanisms.attention_weights(queries, keys, bias=bias, mask=mask)
        stream += self.cross.merge(weights @ values).reshape(stream.shape)
        return stream + self.feed(stream), weights[:, ::depth]


class Level(nnx.Module):
    """A token is its code's embedding, which items share, plus one for its whole prefix."""

    def __init__(self, codes: int, nodes: int, width: int, rngs: nnx.Rngs) -> None:
        self.code = nnx.Param(0.3 * rngs.params.normal((codes, width)))
        self.node = nnx.Param(jnp.zeros((nodes, width)))
        self.readout = nnx.Linear(
            width, codes, use_bias=False, kernel_init=nnx.initializers.normal(0.02), rngs=rngs
        )
        self.prior = nnx.Param(jnp.zeros(nodes))

    def token(self, code: Array, node: Array) -> Array:
        return self.code[code] + self.node[node]

    def log_probabilities(self, hidden: Array, children: Array) -> Array:
        return jax.nn.log_softmax(
            jnp.where(children >= 0, self.readout(hidden) + self.prior[children], EXCLUDED)
        )


class Network(nnx.Module):
    """The encoder is causal, so that one pass over a row serves a request after each of its events."""

    def __init__(self, shape: Shape, trie: Trie, rngs: nnx.Rngs) -> None:
        self.heads = shape.heads
        nodes = [*(len(table) for table in trie.children[1:]), len(trie.codes)]
        self.levels = nnx.List(
            Level(table.shape[1], count, shape.width, rngs)
            for table, count in zip(trie.children, nodes, strict=True)
        )
        self.start = nnx.Param(0.3 * rngs.params.normal((shape.width,)))
        self.time = nnx.Param(jnp.zeros((shape.time_knots, shape.width)))
        self.encoder = nnx.List(EncoderBlock(shape, rngs) for _ in range(shape.layers))
        self.decoder = nnx.List(DecoderBlock(shape, rngs) for _ in range(shape.layers))
        self.memory_norm, self.final_norm = (nnx.RMSNorm(shape.width, rngs=rngs) for _ in range(2))

    def tokens(self, trie: Trie, items: Int[Array, " event"]) -> Float[Array, "event level width"]:
        """An item that training never met is all zeros."""
        known = jnp.minimum(items, len(trie.codes) - 1)
        tokens = [
            level.token(trie.codes[known, at], trie.nodes[known, at]) for at, level in enumerate(self.levels)
        ]
        return jnp.stack(tokens, axis=1) * (items == known)[:, None, None]

    def encode(
        self, trie: Trie, items: Array, segments: Array, keep: Array | float = 1.0
    ) -> Float[Array, "event width"]:
        distance = mechanisms.distances(len(items))
        bias = mechanisms.alibi_slopes(self.heads)[:, None, None] * mechanisms.linear_bias(distance)
        stream = self.tokens(trie, items).sum(axis=1) * keep
        for block in self.encoder:
            stream = block(stream, bias, _visible(segments, jnp.arange(len(items))))
        return self.memory_norm(stream)

    def decode(
        self,
        memory: Float[Array, "event width"],
        segments: Int[Array, " event"],
        newest: Int[Array, " request"],
        when: Float[Array, " request"],
        prefixes: Float[Array, "request depth width"],
        *,
        alpha: Array | float,
        noise: Array | float = 0.0,
    ) -> tuple[Float[Array, "request level width"], Float[Array, "layer head request event"]]:
        """The state after each prefix, and the first token's cross-attention, whose bias is α · b(distance)."""
        nearness = jax.nn.relu(1 - jnp.abs(when[:, None] - jnp.arange(self.time.shape[0])))
        start = jnp.broadcast_to(self.start[...], (len(when), 1, memory.shape[-1]))
        stream = jnp.concatenate([start, prefixes], axis=1) + (nearness @ self.time[...])[:, None]
        newest = jnp.repeat(newest, stream.shape[1])
        bias = alpha * mechanisms.linear_bias(newest[:, None] - jnp.arange(len(segments))) + noise
        attention = []
        for block in self.decoder:
            stream, weights = block(stream, memory, bias, _visible(segments, newest))
            attention.append(weights)
        return self.final_norm(stream), jnp.stack(attention)

    def log_probability(
        self, trie: Trie, hidden: Float[Array, "request level width"], targets: Array
    ) -> Array:
        total, parents = jnp.zeros(len(targets)), jnp.zeros_like(targets)
        for at in range(LEVELS):
            choices = self.levels[at].log_probabilities(hidden[:, at], trie.children[at][parents])
            total += jnp.take_along_axis(choices, trie.codes[targets, at, None], axis=1)[:, 0]
            parents = trie.nodes[targets, at]
        return total


def _visible(segments: Array, newest: Array) -> Bool[Array, "request event"]:
    """The same user's events, up to the newest."""
    is_own = (segments[newest, None] == segments) & (segments != PADDING)
    return is_own & (jnp.arange(len(segments)) <= newest[:, None])
