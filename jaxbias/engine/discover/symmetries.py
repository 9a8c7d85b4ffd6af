"""What the derivatives say of a formula before any is tried: on which sums and products of variables it depends."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy
from flint import fmpz_mat

from jaxbias.engine.discover.table import Table

# A singular value below this share of the largest is 0.
NULL = 1e-9
LARGEST_DENOMINATOR, MOST_PRODUCTS = 12, 3000
# It makes lattice reduction put first the vectors that meet the equations.
HEAVY = 10**6
# Of a power that is negative, where a positive one would give a polynomial.
AWKWARD = 2.2


def with_sums_merged(table: Table) -> Table:
    """If y is constant along a direction, it depends only on the sums that are too, such as x₁ − x₂."""
    moving = np.flatnonzero(table.has_slope)
    directions = _whole_relations(table.slopes[:, moving])
    if not directions.size or not (sums := sympy.Matrix(directions).nullspace()):
        return table
    rows, pivots = sympy.Matrix.hstack(*sums).T.rref()
    others, old = (
        np.flatnonzero(~table.has_slope),
        sympy.Matrix([table.variables[at] for at in moving.tolist()]),
    )
    return replace(
        table,
        variables=[*(rows * old), *(table.variables[at] for at in others.tolist())],
        x=np.hstack([table.x[:, moving] @ np.array(rows, float).T, table.x[:, others]]),
        slopes=table.slopes[:, [*moving[list(pivots)], *others]],
    )


@dataclass(frozen=True)
class Scaling:
    """y is the product of powers `offset`, times a function of the products of powers in `basis`."""

    offset: np.ndarray
    basis: np.ndarray
    counts: np.ndarray
    """Of each variable's distinct values. With more powers of it than that, some would stand in for others."""

    @classmethod
    def of(cls, table: Table) -> "Scaling":
        """The vectors x·∇y/y span an affine space, and these are the vectors of whole numbers in it."""
        moving, size = np.flatnonzero(table.has_slope), len(table.variables)
        found = _whole_relations(np.column_stack([table.y, (table.x * table.slopes)[:, moving]]))
        equations = np.zeros((len(found), 1 + size), int)
        equations[:, [0, *(1 + moving)]] = found
        reduced = _reduced(np.hstack([np.eye(1 + size, dtype=int), HEAVY * equations.T]))
        solutions = reduced[~reduced[:, 1 + size :].any(axis=1), : 1 + size]
        if not solutions[:, 0].any():
            return cls(np.zeros(size), np.eye(size, dtype=int), table.counts)
        first, *rest = np.array(fmpz_mat(solutions.tolist()).hnf().tolist(), int)
        basis = _reduced(np.array(rest)[:, 1:]) if rest else np.zeros((0, size), int)
        basis = basis * np.where(basis.sum(axis=1) < 0, -1, 1)[:, None]
        offset = first[1:] / first[0]
        offset -= np.linalg.lstsq(basis.T, offset)[0].round() @ basis
        moved = offset + cls(offset, basis, table.counts).products
        return cls(moved[np.argmin(_sizes(moved))], basis, table.counts)

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        """Combinations of the basis, and what each costs."""
        rows: list[tuple[int, ...]] = []
        for length in range(9):
            if len(rows) > MOST_PRODUCTS / 3:
                break
            rows += _with_length(len(self.basis), length)
        steps = np.array(rows, int).reshape(len(rows), len(self.basis))
        powers = steps @ self.basis
        steps = steps[(2 * abs(powers) - (powers > 0) < np.maximum(self.counts, 2)).all(axis=1)]
        weights = np.where((steps < 0) & (self.basis >= 0).all(axis=1), AWKWARD, 1)
        costs = (weights * abs(steps)).sum(axis=1) + abs(steps @ self.basis).sum(axis=1) / 20
        order = np.argsort(costs, kind="stable")[:MOST_PRODUCTS]
        return steps[order], costs[order]

    @cached_property
    def products(self) -> np.ndarray:
        """The powers in each product that scaling leaves alone, the simplest first. The first is all 0."""
        return self._steps[0] @ self.basis

    @property
    def costs(self) -> np.ndarray:
        return self._steps[1]


def _sizes(powers: np.ndarray) -> np.ndarray:
    return abs(powers).sum(axis=1) - powers.sum(axis=1) / 10


def _with_length(size: int, length: int) -> Iterator[tuple[int, ...]]:
    """The vectors of whole numbers whose entries' sizes add up to this."""
    if not size:
        yield from [()] * (not length)
        return
    for first in range(-length, length + 1):
        for rest in _with_length(size - 1, length - abs(first)):
            yield first, *rest


def _reduced(rows: np.ndarray) -> np.ndarray:
    return np.array(fmpz_mat(rows.tolist()).lll().tolist(), int)


def _whole_relations(columns: np.ndarray) -> np.ndarray:
    """Rows of small whole numbers that combine the columns to 0."""
    size = columns.shape[1]
    columns = columns[np.isfinite(columns).all(axis=1) & columns.any(axis=1)]
    if not columns.size:
        return np.zeros((0, size), int)
    _, values, vectors = np.linalg.svd(
        columns / np.linalg.norm(columns, axis=1, keepdims=True), full_matrices=False
    )
    null, found = vectors[values < NULL * values[0]], []
    # Any basis of the null space is mixed. One with the identity in some columns is not.
    for pivots in itertools.combinations(range(size), len(null)) if len(null) else ():
        if abs(np.linalg.det(null[:, pivots])) > 1e-4:
            for row in np.linalg.solve(null[:, pivots], null):
                multiples = (row * k for k in range(1, LARGEST_DENOMINATOR + 1))
                found += [own.round() for own in multiples if abs(own - own.round()).max() < 1e-6][:1]
            break
    return np.array(found, int).reshape(len(found), size)
