"""A network of one shape over one catalogue, compiled once. Its weights are an argument."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx, traverse_util
from jax import Array

from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.model.network import Network, Shape
from jaxbias.recsys.model.rows import Rows, request_rows
from jaxbias.recsys.model.search import Policy, beam_search
from jaxbias.recsys.model.semantic_ids import Trie, build_trie
from jaxbias.runtime.compiling import compiler_options

Weights = Mapping[str, Any]
REQUESTS_AT_ONCE, FEW_REQUESTS = 64, 8


class GenerativeModel:
    def __init__(
        self,
        shape: Shape,
        codes: np.ndarray,
        knots: np.ndarray,
        popularity: np.ndarray,
        *,
        alpha: float,
        repeats: bool,
    ) -> None:
        self.shape, self.codes, self.knots, self.popularity = shape, codes, knots, popularity
        self.alpha, self.repeats = alpha, repeats
        self.trie = build_trie(codes)
        self._graph, state = nnx.split(nnx.eval_shape(lambda: Network(shape, self.trie, nnx.Rngs(0))))
        self._paths = {_name(path): path for path in traverse_util.flatten_dict(nnx.to_pure_dict(state))}
        self._search = self._for_each_row(self._search_row, 4)
        self._inspect = self._for_each_row(self._inspect_row, 2)

    def initial_weights(self, seed: int) -> dict[str, np.ndarray]:
        @partial(jax.jit, compiler_options=compiler_options(0))
        def draw(key: Array) -> Any:
            return nnx.to_pure_dict(nnx.state(Network(self.shape, self.trie, nnx.Rngs(key))))

        drawn = traverse_util.flatten_dict(draw(jax.random.key(seed)))
        return {_name(path): np.asarray(value) for path, value in drawn.items()}

    def network(self, weights: Weights) -> Network:
        return nnx.merge(
            self._graph,
            traverse_util.unflatten_dict({path: weights[name] for name, path in self._paths.items()}),
        )

    def rows(self, histories: Histories, users: np.ndarray, events: np.ndarray) -> Rows:
        return request_rows(histories, users, events, self.knots, self.shape.history)

    def recommend(
        self,
        weights: Weights,
        histories: Histories,
        users: np.ndarray,
        events: np.ndarray,
        *,
        rows: Rows | None = None,
        noise: np.ndarray | None = None,
        popularity: np.ndarray | None = None,
        seed: int = 0,
        **knobs: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Items and log-probabilities, best first, for each user just before an event. `knobs` set the `Policy`."""
        popularity = self.popularity if popularity is None else popularity
        policy = Policy(
            **{"alpha": self.alpha, "correction": 0.0, "temperature": 0.0} | knobs,
            popularity=popularity.astype(np.float32),
        )
        rows = self.rows(histories, users, events) if rows is None else rows
        before = histories.bounds[users] if self.repeats else events
        noise, seeds = self._noise(rows, noise), row_seeds(np.random.default_rng(seed), len(users))

        def arguments(chosen: np.ndarray) -> tuple[np.ndarray, ...]:
            return (
                histories.seen(users[chosen], before[chosen], len(self.codes)),
                noise[chosen],
                seeds[chosen],
            )

        return self._in_batches(self._search, (weights, self.trie, policy), rows, arguments)

    def inspect(
        self, weights: Weights, rows: Rows, *, alpha: float | None = None, noise: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log-probability of each row's target, and its cross-attention by layer, head and place."""
        noise = self._noise(rows, noise)
        shared = weights, self.trie, self.alpha if alpha is None else float(alpha)
        return self._in_batches(self._inspect, shared, rows, lambda chosen: (noise[chosen],))

    def _search_row(
        self, weights: Weights, trie: Trie, policy: Policy, row: Rows, seen: Array, noise: Array, seed: Array
    ) -> tuple[Array, Array]:
        key = jax.random.wrap_key_data(seed, impl="threefry2x32")
        return beam_search(self.network(weights), trie, policy, row, seen, noise, key)

    def _inspect_row(
        self, weights: Weights, trie: Trie, alpha: Array, row: Rows, noise: Array
    ) -> tuple[Array, Array]:
        network, targets = self.network(weights), jnp.minimum(row.targets, len(self.codes) - 1)
        memory = network.encode(trie, row.items, row.segments)
        prefixes = network.tokens(trie, targets)[:, :-1]
        hidden, attention = network.decode(
            memory, row.segments, row.newest, row.when, prefixes, alpha=alpha, noise=noise
        )
        return network.log_probability(trie, hidden, targets)[0], attention[:, :, 0]

    def _noise(self, rows: Rows, noise: np.ndarray | None) -> np.ndarray:
        return np.zeros(rows.items.shape, np.float32) if noise is None else noise.astype(np.float32)

    def _for_each_row(self, function: Callable[..., Any], by_row: int) -> Any:
        return jax.jit(
            jax.vmap(function, (None, None, None, *[0] * by_row)), compiler_options=compiler_options()
        )

    def _in_batches(
        self,
        function: Any,
        shared: tuple[Any, ...],
        rows: Rows,
        arguments: Callable[[np.ndarray], tuple[np.ndarray, ...]],
    ) -> tuple[np.ndarray, np.ndarray]:
        shared = jax.device_put(shared)
        size = FEW_REQUESTS if len(rows.items) <= 3 * FEW_REQUESTS else REQUESTS_AT_ONCE
        parts = [
            jax.device_get(function(*shared, batch, *arguments(chosen)))
            for batch, chosen in rows.batches(size)
        ]
        first, second = (np.concatenate(part)[: len(rows.items)] for part in zip(*parts, strict=True))
        return first, second


def row_seeds(random: np.random.Generator, rows: int) -> np.ndarray:
    """One for each row, so that a draw does not depend on the batch or the device."""
    return random.integers(2**32, size=(rows, 2), dtype=np.uint32)


def _name(path: tuple[Any, ...]) -> str:
    return ".".join(map(str, path))
