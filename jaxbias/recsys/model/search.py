"""Beam search over semantic IDs. It follows the trie, so it can only end at a real item."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int

from jaxbias.recsys.accuracy import NO_ITEM
from jaxbias.recsys.model.network import Network
from jaxbias.recsys.model.rows import Rows
from jaxbias.recsys.model.semantic_ids import Trie

BEAM = 24


class Policy(NamedTuple):
    alpha: Any
    popularity: Any
    correction: Any = 0.0
    """Takes this much of the logarithm of its popularity off each score."""
    temperature: Any = 0.0
    """Samples among the beam's candidates, by adding Gumbel noise of this scale."""


def beam_search(
    network: Network,
    trie: Trie,
    policy: Policy,
    row: Rows,
    seen: Bool[Array, " item"],
    noise: Array,
    key: Array,
) -> tuple[Int[Array, " beam"], Float[Array, " beam"]]:
    """The best unseen items for a row's one request, with their log-probabilities. `NO_ITEM` fills a short list."""
    memory = network.encode(trie, row.items, row.segments)
    nodes, scores = jnp.zeros(1, jnp.int32), jnp.zeros(1)
    prefixes = jnp.zeros((1, 0, memory.shape[-1]))
    for at, (level, level_key) in enumerate(
        zip(network.levels, jax.random.split(key, len(network.levels)), strict=True)
    ):
        newest, when = (jnp.repeat(part, len(nodes)) for part in (row.newest, row.when))
        hidden, _ = network.decode(
            memory, row.segments, newest, when, prefixes, alpha=policy.alpha, noise=noise
        )
        children = trie.children[at][nodes]
        # A prefix whose items are all seen would use up a place in the beam for nothing.
        unseen, popularity = (
            jax.ops.segment_sum(part, trie.nodes[:, at], level.prior.shape[0])
            for part in (1.0 - seen, policy.popularity)
        )
        is_open = (children >= 0) & (unseen[children] > 0)
        totals = jnp.where(
            is_open, scores[:, None] + level.log_probabilities(hidden[:, -1], children), -jnp.inf
        )
        merit = totals - policy.correction * jnp.log1p(popularity)[children]
        merit += policy.temperature * jax.random.gumbel(level_key, merit.shape)
        _, best = jax.lax.top_k(merit.ravel(), min(BEAM, merit.size))
        parents, codes = jnp.divmod(best, merit.shape[1])
        nodes, scores = children.ravel()[best], totals.ravel()[best]
        prefixes = jnp.concatenate([prefixes[parents], level.token(codes, nodes)[:, None]], axis=1)
    return jnp.where(scores > -jnp.inf, nodes, NO_ITEM), scores
