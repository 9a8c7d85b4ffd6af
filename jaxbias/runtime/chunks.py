"""Any number of points through a program that is compiled for one size."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxbias.runtime.concurrency import side_by_side
from jaxbias.runtime.devices import device_count, share_of, spread

Rows = slice | np.ndarray
Take = Callable[[Rows], Any]
"""Gives the arguments of the points in these rows."""


def chunks(count: int, size: int) -> Iterator[Rows]:
    """`size` rows at a time. The last row repeats as padding, so that one shape compiles."""
    for start in range(0, count, size):
        stop = start + size
        yield slice(start, stop) if stop <= count else np.minimum(np.arange(start, stop), count - 1)


def evenly(count: int, most: int) -> int:
    """The least size of a chunk that needs no more chunks than `most` does."""
    return math.ceil(count / math.ceil(count / most))


def rows_of(tree: Any) -> Callable[[Rows | int], Any]:
    return lambda rows: jax.tree.map(lambda array: array[rows], tree)


class OverPoints:
    """A function of one point and of some `shared` arguments, compiled for about `size` points on all devices.

    With `at_once`, which must divide each device's share, the points are taken that many at a time. That makes it
    a loop of small steps, whose calls a CPU runs side by side.
    """

    def __init__(
        self,
        at_point: Callable[..., Any],
        size: int,
        *,
        shared: int,
        work: float = float("inf"),
        at_once: int = 0,
    ) -> None:
        share = share_of(size)
        self._is_a_loop = bool(at_once)
        self.size = share * device_count()
        mapped = (
            partial(_in_batches, at_point, at_once)
            if at_once
            else jax.vmap(at_point, [0] + [None] * shared, axis_size=share)
        )
        self._compiled = spread(
            mapped, [True] + [False] * (shared + self._is_a_loop), work=work, side_by_side=self._is_a_loop
        )

    def start(self, take: Take, count: int, *shared: Any) -> Callable[[], Any]:
        """Only starts the work. Calling the result waits for it, and gives NumPy arrays."""
        if self._is_a_loop:
            needed = np.int32(min(count, share_of(self.size)))
            waits = side_by_side(
                self._compiled, [(take(rows), needed, *shared) for rows in chunks(count, self.size)]
            )
            return lambda: _joined([wait() for wait in waits], count)
        return partial(
            _joined, [self._compiled(take(rows), *shared) for rows in chunks(count, self.size)], count
        )

    def __call__(self, points: Any, count: int, *shared: Any) -> Any:
        return self.start(rows_of(points), count, *shared)()


def _joined(results: list[Any], count: int) -> Any:
    return jax.tree.map(lambda *parts: np.concatenate(parts, dtype=float)[:count], *results)


def _in_batches(at_point: Callable[..., Any], size: int, points: Any, needed: jax.Array, *shared: Any) -> Any:
    """It stops after the `needed` points, so that a search of a few does not pay for a whole chunk."""
    batches = jax.tree.map(lambda array: array.reshape(-1, size, *array.shape[1:]), points)
    at_batch = jax.jit(
        lambda number: jax.vmap(lambda point: at_point(point, *shared))(rows_of(batches)(number))
    )

    def fill(number: jax.Array, results: Any) -> Any:
        return jax.tree.map(lambda own, new: own.at[number].set(new), results, at_batch(number))

    count, first = len(jax.tree.leaves(batches)[0]), np.int32(0)
    empty = jax.tree.map(lambda own: jnp.zeros((count, *own.shape), own.dtype), at_batch.eval_shape(first))
    filled = jax.lax.fori_loop(first, -(-needed // size), fill, empty)
    return jax.tree.map(lambda own: own.reshape(count * size, *own.shape[2:]), filled)
