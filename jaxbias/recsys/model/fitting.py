"""A step of cross-entropy training, with its batch spread over the devices."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jaxbias.recsys.model.generative import GenerativeModel, Weights, row_seeds
from jaxbias.recsys.model.rows import Rows
from jaxbias.recsys.model.semantic_ids import Trie
from jaxbias.runtime import devices
from jaxbias.runtime.compiling import compiler_options

DROPOUT = 0.3
WEIGHT_DECAY = 0.1
STEPS_AHEAD = 16


class Fitter:
    def __init__(
        self,
        recommender: GenerativeModel,
        learning_rate: float | optax.Schedule,
        batch_rows: int,
        *,
        dropout: float = DROPOUT,
    ) -> None:
        self._recommender, self.batch_rows, self._kept = recommender, batch_rows, 1 - dropout
        self.optimiser = optax.chain(
            optax.clip_by_global_norm(1.0), optax.adamw(learning_rate, weight_decay=WEIGHT_DECAY)
        )
        self._losses = devices.spread(
            jax.vmap(self._row_loss, (None, None, 0, 0)), (False, False, True, True), inner=True
        )
        self.step = jax.jit(self.plain_step, compiler_options=compiler_options())

    def epoch(
        self,
        weights: Weights,
        state: Any,
        rows: Rows,
        random: np.random.Generator,
        *,
        anchor: Weights | None = None,
        pull: float = 0.0,
    ) -> tuple[Weights, Any, float]:
        """One pass, and its mean loss. `pull` weighs the squared distance from the `anchor` weights."""
        weights, state, trie, anchor = devices.replicated((weights, state, self._recommender.trie, anchor))
        # A CPU's devices share its threads, and the collectives of two steps could wait for each other.
        ahead = 0 if jax.default_backend() == "cpu" and jax.device_count() > 1 else STEPS_AHEAD
        losses = []
        for batch, _ in rows.batches(self.batch_rows):
            seeds = row_seeds(random, self.batch_rows)
            weights, state, loss = self.step(weights, state, trie, batch, seeds, anchor, pull)
            losses.append(loss)
            # Waiting for an older step keeps the device busy, and the queue short.
            if len(losses) > ahead:
                losses[-ahead - 1].block_until_ready()
        total = sum(map(float, jax.device_get(losses)))
        return jax.device_get(weights), jax.device_get(state), total / max(1.0, float(rows.weights.sum()))

    def plain_step(
        self,
        weights: Weights,
        state: Any,
        trie: Trie,
        batch: Rows,
        seeds: Array,
        anchor: Weights | None,
        pull: Array,
    ) -> tuple[Weights, Any, Array]:
        # Rows that do not count even out the devices' shares, so the batch is the same on any number of them.
        spare = -len(seeds) % devices.device_count()
        batch, seeds = jax.tree.map(lambda part: jnp.pad(part, ((0, spare), (0, 0))), (batch, seeds))

        def objective(weights: Weights) -> tuple[Array, Array]:
            total = jnp.sum(self._losses(weights, trie, batch, seeds))
            strain = 0.0 if anchor is None else optax.tree.norm(optax.tree.sub(weights, anchor), squared=True)
            return total / jnp.maximum(1.0, jnp.sum(batch.weights)) + pull * strain, total

        gradient, total = jax.grad(objective, has_aux=True)(weights)
        updates, state = self.optimiser.update(gradient, state, weights)
        return optax.apply_updates(weights, updates), state, total

    def _row_loss(self, weights: Weights, trie: Trie, row: Rows, seed: Array) -> Array:
        network, width = self._recommender.network(weights), self._recommender.shape.width
        places = len(row.items)
        key = jax.random.wrap_key_data(seed, impl="threefry2x32")
        keep = jax.random.bernoulli(key, self._kept, (places + len(row.targets), width)) / self._kept
        memory = network.encode(trie, row.items, row.segments, keep[:places])
        prefixes = network.tokens(trie, row.targets)[:, :-1]
        hidden, _ = network.decode(
            memory, row.segments, row.newest, row.when, prefixes, alpha=self._recommender.alpha
        )
        return -jnp.sum(
            row.weights * network.log_probability(trie, hidden * keep[places:, None], row.targets)
        )
