"""Draws of a random claim, reduced on the device to what its statistic keeps."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.statistics import GROUPS, Draws, Groups
from jaxbias.engine.evaluation.arithmetic.rearranged import rearranged
from jaxbias.engine.evaluation.program import Points, Trace
from jaxbias.engine.evaluation.tracing import Arguments
from jaxbias.runtime.chunks import chunks, rows_of
from jaxbias.runtime.compiling import MODERATE_WORK
from jaxbias.runtime.concurrency import side_by_side
from jaxbias.runtime.devices import chunk_bytes, device_count, share_of, spread
from jaxbias.runtime.settings import FIRST_DRAWS

POINTS_SHARING_A_DRAW = 32
# Sums move to float64 on the host this often, which bounds their rounding in float32.
BATCHES_A_CALL = 32
CALLS_QUEUED = 16


class Drawer:
    """The compiled loop over draws for one program."""

    def __init__(self, claim: Claim, one_draw: Callable[..., Draws], trace: Trace, points: int) -> None:
        self._one_draw = rearranged(one_draw)
        self._estimator, self._bounds = claim.estimator, claim.bounds
        self._share, self._entries = share_of(points), math.prod(trace.shape)
        self.chunk = self._share * device_count()
        fits = max(chunk_bytes() // (trace.bytes * self._share), 1)
        self._at_once = min(1 << (fits.bit_length() - 1), FIRST_DRAWS)
        self._batch = max(self._at_once, GROUPS)
        self._loop = spread(
            self._reduce_batches, (True, False, False, False), work=MODERATE_WORK, side_by_side=True
        )
        self._plain = cache(
            lambda count: spread(partial(self._values, count), (True, False, False), work=MODERATE_WORK)
        )

    def draw(
        self, points: Points, numbers: range, into: Groups, rows: np.ndarray, tick: Callable[[], None]
    ) -> None:
        def calls() -> Iterator[tuple[np.ndarray, tuple[Any, ...]]]:
            for chunk in chunks(len(rows), self.chunk):
                arguments, own = points.take(chunk), np.unique(rows[chunk])
                for first in numbers[:: self._batch * BATCHES_A_CALL]:
                    batches = min((numbers.stop - first) // self._batch, BATCHES_A_CALL)
                    yield own, (arguments, points.root, np.uint32(first), np.uint32(batches))

        waiting = calls()
        # A few at a time, so that Ctrl-C need not wait for them all.
        while queued := list(itertools.islice(waiting, CALLS_QUEUED)):
            started = side_by_side(self._loop, [call for _, call in queued])
            for (own, _), wait in zip(queued, started, strict=True):
                merged = self._estimator.merge(rows_of(into)(own), rows_of(wait())(slice(len(own))))
                for name, kept in into.items():
                    kept[own] = merged[name]
                tick()

    def draws(self, points: Points, numbers: range) -> Draws:
        compiled, first = self._plain(len(numbers)), np.uint32(numbers.start)
        parts = [
            compiled(points.take(chunk), points.root, first) for chunk in chunks(points.number, self.chunk)
        ]
        whole = jax.tree.map(
            np.asarray if len(parts) == 1 else lambda *arrays: np.concatenate(arrays), *parts
        )
        return rows_of(whole)(slice(points.number))

    def _reduce_batches(
        self, arguments: Arguments, root: Array, first: Array, batches: Array
    ) -> dict[str, Array]:
        def add_batch(batch: Array, running: dict[str, Array]) -> dict[str, Array]:
            draws = self._values(self._batch, arguments, root, first + batch * self._batch)
            grouped = {
                name: array.reshape(self._share, self._entries, -1, GROUPS) for name, array in draws.items()
            }
            return self._estimator.merge(running, self._estimator.reduce(grouped, self._bounds))

        shape = (self._share, self._entries, GROUPS)
        start = {
            name: jnp.full(shape, empty[0], dtype=float) for name, empty in self._estimator.empty().items()
        }
        return jax.lax.fori_loop(np.uint32(0), batches, add_batch, start)

    def _values(self, count: int, arguments: Arguments, root: Array, first: Array) -> Draws:
        """The key is not batched over points, so they share its work."""
        numbers = first + jnp.arange(count, dtype=np.uint32)

        def at_point(point: Arguments) -> Any:
            def one_draw(number: Array) -> Any:
                return jax.tree.map(jnp.ravel, widened(self._one_draw(point, root, number)))

            if self._at_once < count:
                return jax.tree.map(jnp.transpose, jax.lax.map(one_draw, numbers, batch_size=self._at_once))
            return jax.vmap(one_draw, out_axes=1)(numbers)

        return jax.vmap(at_point, axis_size=self._share)(arguments)


def widened(draws: Draws) -> Draws:
    """Draws in a narrow type are summed in the run's own."""
    return {name: array if name == "given" else array.astype(float) for name, array in draws.items()}
