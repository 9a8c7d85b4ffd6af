"""The primitives that combine the entries of whole rows: products, sorting and factorisations."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel import entries
from jaxbias.engine.prove.kernel.budget import NoRule, TooLarge
from jaxbias.engine.prove.kernel.conditions import all_of
from jaxbias.engine.prove.kernel.entries import Entry
from jaxbias.engine.prove.kernel.rules import Rules
from jaxbias.engine.prove.kernel.spectra import LARGEST_MATRIX, spectrum
from jaxbias.engine.prove.kernel.terms import ZERO

MOST_PRODUCTS = 2**22
LONGEST_SORT = 64

Each = Callable[..., np.ndarray]


class Tools(NamedTuple):
    each: Each
    """Applies a rule to the entries of arrays."""
    rules: Rules
    known: Callable[[Entry], Any]
    """The value of an entry in the case that is being run."""

    def less_products(self, entry: Entry, row: np.ndarray, column: np.ndarray) -> Entry:
        return entries.subtract(entry, entries.total(*self.each(entries.multiply, row, column)))


def folded(each: Each, fold: Callable[..., Entry], array: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    kept = moved.shape[: array.ndim - len(axes)]
    lanes = moved.reshape(math.prod(kept), math.prod(moved.shape[len(kept) :]))
    return each(lambda row: fold(*lanes[row]), np.arange(len(lanes))).reshape(kept)


def _dot_general(
    tools: Tools, a: np.ndarray, b: np.ndarray, *, dimension_numbers: Any, **_: Any
) -> np.ndarray:
    (summed_a, summed_b), (batch_a, batch_b) = dimension_numbers
    free_a, free_b = (
        [axis for axis in range(x.ndim) if axis not in (*summed, *batch)]
        for x, summed, batch in ((a, summed_a, batch_a), (b, summed_b, batch_b))
    )
    start, middle = len(batch_a), len(batch_a) + len(free_a)
    a = np.expand_dims(a.transpose(*batch_a, *free_a, *summed_a), tuple(range(middle, middle + len(free_b))))
    b = np.expand_dims(b.transpose(*batch_b, *free_b, *summed_b), tuple(range(start, middle)))
    if np.broadcast(a, b).size > MOST_PRODUCTS:
        raise TooLarge(f"a product of its matrices has more than {MOST_PRODUCTS:,} terms")
    products = tools.each(entries.multiply, a, b)
    return folded(tools.each, entries.total, products, range(middle + len(free_b), products.ndim))


def _sort(tools: Tools, *arrays: np.ndarray, dimension: int, num_keys: int, **_: Any) -> list[np.ndarray]:
    lanes = np.moveaxis(np.stack(arrays, -1), dimension % arrays[0].ndim, -2).copy()
    if lanes.shape[-2] > LONGEST_SORT and any(
        type(entry) is not fmpq for entry in lanes[..., :num_keys].flat
    ):
        raise TooLarge(f"it sorts more than {LONGEST_SORT} numbers that vary")
    for at in np.ndindex(lanes.shape[:-2]) if lanes.size else ():
        lanes[at] = entries.ordered(lanes[at].tolist(), num_keys)
    return [np.moveaxis(lanes[..., which], -1, dimension) for which in range(len(arrays))]


def _top_k(tools: Tools, x: np.ndarray, *, k: int, axis: int = -1, **_: Any) -> list[np.ndarray]:
    places = tools.each(fmpq, np.indices(x.shape)[axis].astype(object))
    values, places = _sort(tools, tools.each(entries.negate, x), places, dimension=axis, num_keys=1)
    return [tools.each(entries.negate, values).take(range(k), axis), places.take(range(k), axis)]


def _first_extreme(better: str, best_of: Callable[..., Entry]) -> Callable[..., np.ndarray]:
    def place(*lane: Entry) -> Entry:
        found, best = entries.needing(ZERO, entries.as_partial(lane[0]).needs), lane[0]
        for at, entry in enumerate(lane[1:], 1):
            found = entries.select(entries.comparison(better)(entry, best), fmpq(at), found)
            best = best_of(best, entry)
        return found

    return lambda tools, x, *, axes, **_: folded(tools.each, place, x, axes)


def _cholesky(tools: Tools, a: np.ndarray) -> list[np.ndarray]:
    factor, rules = np.full(a.shape, ZERO, object), tools.rules.of_floats
    for column in range(len(a)):
        done = factor[column, :column]
        square = tools.less_products(a[column, column], done, done)
        for row in range(column, len(a)):
            entry = tools.less_products(a[row, column], factor[row, :column], done)
            factor[row, column] = rules["div"](entry, rules["sqrt"](square))
    return [_all_or_nothing(tools, factor)]


def _all_or_nothing(tools: Tools, array: np.ndarray) -> np.ndarray:
    """A factor or a solution exists only if every pivot does, whichever of its entries is then used."""
    needs = all_of(entries.as_partial(entry).needs for entry in array.flat)
    return tools.each(lambda entry: entries.needing(entry, needs), array)


def _lu(tools: Tools, a: np.ndarray) -> list[np.ndarray]:
    a, pivots, order, rules = a.copy(), [], np.arange(len(a)), tools.rules
    for at in range(min(a.shape)):
        pivot = at
        for row in range(at + 1, len(a)):
            if tools.known(rules.of_any["gt"](*map(entries.absolute, a[[row, pivot], at]))):
                pivot = row
        pivots.append(pivot)
        a[[at, pivot]], order[[at, pivot]] = a[[pivot, at]], order[[pivot, at]]
        if at + 1 < len(a) and tools.known(rules.of_any["ne"](a[at, at], ZERO)):
            below = a[at + 1 :, at] = tools.each(rules.of_floats["div"], a[at + 1 :, at], a[at, at, None])
            change = tools.each(entries.multiply, below[:, None], a[None, at, at + 1 :])
            a[at + 1 :, at + 1 :] = tools.each(entries.subtract, a[at + 1 :, at + 1 :], change)
    return [a, *(tools.each(fmpq, np.array(numbers).astype(object)) for numbers in (pivots, order))]


def _triangular_solve(
    tools: Tools,
    a: np.ndarray,
    b: np.ndarray,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    **flags: Any,
) -> list[np.ndarray]:
    if transpose_a == left_side:
        a, lower = a.T, not lower
    step = 1 if lower else -1
    a, x = a[::step, ::step], (b if left_side else b.T)[::step].copy()
    for row, column in np.ndindex(x.shape):
        entry = tools.less_products(x[row, column], a[row, :row], x[:row, column])
        x[row, column] = entry if flags["unit_diagonal"] else tools.rules.of_floats["div"](entry, a[row, row])
    return [_all_or_nothing(tools, x[::step] if left_side else x[::step].T)]


def _eigh(tools: Tools, a: np.ndarray, *, lower: bool, subset_by_index: Any, **_: Any) -> list[np.ndarray]:
    symmetric = np.where(np.tri(len(a), dtype=bool), a if lower else a.T, a.T if lower else a)
    return [_vectors(a.shape), _spectrum(tools, symmetric, subset_by_index, singular=False)[::-1]]


def _svd(
    tools: Tools, a: np.ndarray, *, compute_uv: bool, full_matrices: bool, **params: Any
) -> list[np.ndarray]:
    (rows, columns), values = a.shape, _spectrum(tools, a, params["subset_by_index"], singular=True)
    shapes = (
        [(rows, rows), (columns, columns)] if full_matrices else [(rows, len(values)), (len(values), columns)]
    )
    return [values, *map(_vectors, shapes if compute_uv else ())]


def _spectrum(tools: Tools, a: np.ndarray, subset: Any, *, singular: bool) -> np.ndarray:
    own = tools.each(entries.as_partial, a)
    if (
        subset not in (None, (0, min(a.shape)))
        or min(a.shape) > LARGEST_MATRIX
        or any(map(entries.is_infinite, a.flat))
    ):
        raise NoRule(
            f"a part of a spectrum, or that of a matrix with more than {LARGEST_MATRIX} rows and columns"
        )
    needs = all_of(entry.needs for entry in own.flat)
    values = spectrum(tools.each(lambda entry: entry.value, own), singular=singular)
    return tools.each(lambda value: entries.needing(value, needs), np.array(values, object))


def _vectors(shape: tuple[int, ...]) -> np.ndarray:
    return np.full(
        shape,
        entries.undefined("uses an eigenvector or a singular vector, whose sign is not defined"),
        object,
    )


def _by_matrix(factorise: Callable[..., list[np.ndarray]]) -> Callable[..., list[np.ndarray]]:
    def rule(tools: Tools, *arrays: np.ndarray, **params: Any) -> list[np.ndarray]:
        batch = arrays[0].shape[:-2]
        found = [factorise(tools, *(array[at] for array in arrays), **params) for at in np.ndindex(batch)]
        return [np.stack(parts).reshape(*batch, *parts[0].shape) for parts in zip(*found, strict=True)]

    return rule


RULES: dict[str, Callable[..., Any]] = {
    "dot_general": _dot_general,
    "sort": _sort,
    "top_k": _top_k,
    "argmax": _first_extreme(">", entries.maximum),
    "argmin": _first_extreme("<", entries.minimum),
    "cholesky": _by_matrix(_cholesky),
    "eigh": _by_matrix(_eigh),
    "svd": _by_matrix(_svd),
    "lu": _by_matrix(_lu),
    "triangular_solve": _by_matrix(_triangular_solve),
}
