"""Draws of a random claim, reduced on the device to a few numbers for each group of draws.

Draw i belongs to group i mod GROUPS. The groups' means give the spread of the overall mean, and their
extremes give the shape of the tails, so no draw is kept and nothing depends on the chunks.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.devices import device_count, share_of, spread
from jaxbias.engine.program import CHUNK_BYTES, Points, Program
from jaxbias.engine.settings import FIRST_DRAWS
from jaxbias.engine.tracing import Arguments

GROUPS = 256
POINTS_SHARING_A_DRAW = 32
# Sums move to float64 on the host this often, which bounds their rounding in float32.
BATCHES_A_CALL = 32


class Groups(NamedTuple):
    """Running statistics, each of shape (point, output entry, group)."""

    total: np.ndarray
    squares: np.ndarray
    """Of the draws mapped from `bounds` onto [0, 1]. Zero without bounds."""
    highest: np.ndarray
    lowest: np.ndarray

    @classmethod
    def empty(cls, points: int, entries: int) -> "Groups":
        return cls(*(np.full((points, entries, GROUPS), start) for start in (0.0, 0.0, -np.inf, np.inf)))

    def absorb(self, rows: np.ndarray, more: "Groups") -> None:
        for kept, new, merge in zip(self, more, (np.add, np.add, np.maximum, np.minimum), strict=True):
            kept[rows] = merge(kept[rows], new[: len(rows)])

    def take(self, rows: np.ndarray) -> "Groups":
        return Groups(*(statistic[rows] for statistic in self))


class Drawer:
    """The compiled loop over draws for one program."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._share = share_of(program.chunk_size(program.trace.bytes * GROUPS, POINTS_SHARING_A_DRAW))
        self._chunk = self._share * device_count()
        fits = max(CHUNK_BYTES // (program.trace.bytes * self._share), 1)
        self._at_once = min(1 << (fits.bit_length() - 1), FIRST_DRAWS)
        self._batch = max(self._at_once, GROUPS)
        self._loop = spread(self._reduce_batches, (True, False, False, False))

    def draw(
        self, points: Points, draws: range, into: Groups, rows: np.ndarray, tick: Callable[[], None]
    ) -> None:
        """Add the numbered draws at each point to that point's row of `into`."""
        for start in range(0, len(rows), self._chunk):
            arguments = points.chunk(start, self._chunk)
            for first in draws[:: self._batch * BATCHES_A_CALL]:
                batches = min((draws.stop - first) // self._batch, BATCHES_A_CALL)
                statistics = self._loop(arguments, points.root, np.uint32(first), np.uint32(batches))
                into.absorb(rows[start : start + self._chunk], Groups(*jax.device_get(statistics)))
                tick()

    def _reduce_batches(
        self, arguments: Arguments, root: Array, first: Array, batches: Array
    ) -> tuple[Array, ...]:
        bounds = self._program.functions.claim.bounds

        def add_batch(batch: Array, running: tuple[Array, ...]) -> tuple[Array, ...]:
            total, squares, highest, lowest = running
            numbers = first + batch * self._batch + jnp.arange(self._batch, dtype=np.uint32)
            draws = self._values(arguments, root, numbers).reshape(
                self._share, -1, self._batch // GROUPS, GROUPS
            )
            if bounds:
                squares += jnp.sum(((draws - bounds[0]) / (bounds[1] - bounds[0])) ** 2, axis=2)
            highest, lowest = jnp.maximum(highest, draws.max(axis=2)), jnp.minimum(lowest, draws.min(axis=2))
            return total + draws.sum(axis=2), squares, highest, lowest

        shape = (self._share, int(np.prod(self._program.trace.shape)), GROUPS)
        start = tuple(jnp.full(shape, value, dtype=float) for value in (0.0, 0.0, -np.inf, np.inf))
        return jax.lax.fori_loop(np.uint32(0), batches, add_batch, start)

    def _values(self, arguments: Arguments, root: Array, numbers: Array) -> Array:
        """Shape (point, output entry, draw). The key is not batched over points, so they share its work."""

        def at_point(point: Arguments) -> Array:
            def one_draw(number: Array) -> Array:
                return self._program.observed(point, root, number).astype(float).ravel()

            if self._at_once < len(numbers):
                return jax.lax.map(one_draw, numbers, batch_size=self._at_once).T
            return jax.vmap(one_draw, out_axes=1)(numbers)

        return jax.vmap(at_point, axis_size=self._share)(arguments)
