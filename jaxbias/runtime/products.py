"""A long sweep over every combination of some axes' values. What depends on only some of the axes is shared."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxbias.runtime.chunks import Rows, Take, chunks, evenly
from jaxbias.runtime.concurrency import side_by_side
from jaxbias.runtime.devices import spread


@dataclass(frozen=True)
class Product:
    """A `Take` whose points are every combination of the values in its `tables`, with the last changing fastest."""

    take: Take
    tables: Mapping[str, np.ndarray]

    def __call__(self, rows: Rows) -> Any:
        return self.take(rows)


class OverProduct:
    """For one device. A call has about `size` points, and takes them in tiles of about `at_once`."""

    def __init__(self, at_point: Callable[..., Any], size: int, at_once: int, work: float) -> None:
        self._size = size
        self._compiled = cache(
            lambda names: spread(
                partial(_in_tiles, at_point, names, at_once), (), work=work, side_by_side=True
            )
        )

    def start(self, product: Product, *shared: Any) -> Callable[[], Any]:
        """As for `OverPoints`. The longest axis is cut to make the calls."""
        tables = list(product.tables.values())
        lengths = [len(table) for table in tables]
        cut, count = int(np.argmax(lengths)), math.prod(lengths)
        step = evenly(lengths[cut], max(self._size * lengths[cut] // count, 1))
        calls = [
            ((*tables[:cut], tables[cut][rows], *tables[cut + 1 :]), *shared)
            for rows in chunks(lengths[cut], step)
        ]
        waits = side_by_side(self._compiled(tuple(product.tables)), calls)

        def joined(*parts: np.ndarray) -> np.ndarray:
            whole = np.concatenate(parts, cut, dtype=float)[tuple(map(slice, lengths))]
            return whole.reshape(count, *whole.shape[len(lengths) :])

        return lambda: jax.tree.map(joined, *(wait() for wait in waits))


def _in_tiles(
    at_point: Callable[..., Any], names: Sequence[str], size: int, tables: tuple[jax.Array, ...], *shared: Any
) -> Any:
    """Each axis has a `vmap` of its own, which is what shares the work."""
    lengths = [len(table) for table in tables]
    extents = _tile(lengths, size)
    counts = [math.ceil(length / extent) for length, extent in zip(lengths, extents, strict=True)]

    def on_tile(*values: Any) -> Any:
        return at_point(dict(zip(names, values, strict=True)), *shared)

    for axis in reversed(range(len(tables))):
        on_tile = jax.vmap(on_tile, [0 if other == axis else None for other in range(len(tables))])

    @jax.jit
    def from_corner(corner: Sequence[jax.Array]) -> Any:
        return on_tile(*map(jax.lax.dynamic_slice_in_dim, tables, corner, extents))

    def fill(number: jax.Array, results: Any) -> Any:
        # XLA moves a tile that would stick out back inside, both where it is read and where it is written.
        corner = [
            place * extent for place, extent in zip(jnp.unravel_index(number, counts), extents, strict=True)
        ]
        return jax.tree.map(
            lambda own, new: jax.lax.dynamic_update_slice(own, new, corner + [0] * (own.ndim - len(corner))),
            results,
            from_corner(corner),
        )

    shapes = from_corner.eval_shape([jnp.zeros((), int)] * len(tables))
    empty = jax.tree.map(lambda own: jnp.zeros((*lengths, *own.shape[len(tables) :]), own.dtype), shapes)
    return jax.lax.fori_loop(0, math.prod(counts), fill, empty)


def _tile(lengths: Sequence[int], size: int) -> list[int]:
    """As near a cube as the lengths allow, since it is not known which axis the costly work depends on."""
    extents, room = [1] * len(lengths), float(size)
    for done, axis in enumerate(np.argsort(lengths, kind="stable")):
        extents[axis] = evenly(lengths[axis], max(round(room ** (1 / (len(lengths) - done))), 1))
        room /= extents[axis]
    return extents
