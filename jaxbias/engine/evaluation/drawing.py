"""Draws of a random claim, reduced on the device to what its statistic keeps."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.claims.statistics import GROUPS, Groups
from jaxbias.engine.evaluation.program import CHUNK_BYTES, Points, Program
from jaxbias.engine.evaluation.tracing import Arguments
from jaxbias.runtime.chunks import chunks, rows_of
from jaxbias.runtime.compiling import MODERATE_WORK
from jaxbias.runtime.devices import device_count, share_of, spread
from jaxbias.runtime.settings import FIRST_DRAWS

POINTS_SHARING_A_DRAW = 32
# A grid uses the draws below this number, so what a search finds is confirmed on draws that it never saw.
FIRST_SEARCH_DRAW = 2**31
# Sums move to float64 on the host this often, which bounds their rounding in float32.
BATCHES_A_CALL = 32


class Drawer:
    """The compiled loop over draws for one program."""

    def __init__(self, program: Program) -> None:
        self._program, self._claim = program, program.functions.claim
        self._share = share_of(
            program.chunk_size(
                program.trace.bytes * GROUPS, min(program.points, POINTS_SHARING_A_DRAW * device_count())
            )
        )
        self._chunk = self._share * device_count()
        fits = max(CHUNK_BYTES // (program.trace.bytes * self._share), 1)
        self._at_once = min(1 << (fits.bit_length() - 1), FIRST_DRAWS)
        self._batch = max(self._at_once, GROUPS)
        self._loop = spread(self._reduce_batches, (True, False, False, False), work=MODERATE_WORK)

    def draw(
        self, points: Points, draws: range, into: Groups, rows: np.ndarray, tick: Callable[[], None]
    ) -> None:
        """Add the numbered draws at each point to that point's row of `into`."""
        for chunk in chunks(len(rows), self._chunk):
            arguments, own = points.take(chunk), np.unique(rows[chunk])
            for first in draws[:: self._batch * BATCHES_A_CALL]:
                batches = min((draws.stop - first) // self._batch, BATCHES_A_CALL)
                more = jax.device_get(
                    self._loop(arguments, points.root, np.uint32(first), np.uint32(batches))
                )
                merged = self._claim.statistic.merge(np, rows_of(into)(own), rows_of(more)(slice(len(own))))
                for name, kept in into.items():
                    kept[own] = merged[name]
                tick()

    def _reduce_batches(
        self, arguments: Arguments, root: Array, first: Array, batches: Array
    ) -> dict[str, Array]:
        statistic = self._claim.statistic

        def add_batch(batch: Array, running: dict[str, Array]) -> dict[str, Array]:
            numbers = first + batch * self._batch + jnp.arange(self._batch, dtype=np.uint32)
            draws = self._values(arguments, root, numbers).reshape(
                self._share, -1, self._batch // GROUPS, GROUPS
            )
            return statistic.merge(jnp, running, statistic.reduce(draws, self._claim.bounds))

        shape = (self._share, int(np.prod(self._program.trace.shape)), GROUPS)
        start = {name: jnp.full(shape, how.start, dtype=float) for name, how in statistic.kept.items()}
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
