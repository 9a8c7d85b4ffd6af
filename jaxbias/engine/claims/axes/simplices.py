"""Probability vectors, and matrices whose rows are."""

import itertools
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np

from jaxbias.engine.claims.axes.base import Axis, Shape, Space, has_any_length, reals
from jaxbias.engine.claims.axes.corners import corners
from jaxbias.engine.claims.axes.simpler import rounded
from jaxbias.engine.claims.axes.text import Span
from jaxbias.engine.claims.axes.vectors import Extremes, VectorAxis, as_vector, distinct
from jaxbias.errors import InputError

# Keeps a probability off the simplex's faces, where a logarithm has no gradient.
OFF_THE_FACE = 1e-9
# Near enough for a logarithm to show that it has no bound.
NEAR_THE_FACE = 1e-100


class _Rows(VectorAxis):
    """Entries that are at least 0, and sum to 1 along the last axis."""

    any_length = True
    _takes: ClassVar[str]

    @property
    def limits(self) -> tuple[Any, Any]:
        return 0.0, 1.0

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return _normalised(-np.log(_inside(unit)))

    def to_unit(self, value: np.ndarray) -> np.ndarray:
        return np.exp(-2 * value / value.max(axis=-1, keepdims=True))

    def exact(self, value: np.ndarray) -> np.ndarray:
        return _normalised(value)

    def symbolic(self, space: Space, shape: Shape) -> Any:
        """A stick of length 1 is broken again and again, and each variable is the share that is kept.

        With any length, a row is some weights over their sum.
        """
        if has_any_length(shape):
            weights = reals(space, 0.0, 1.0, shape)
            totals = space.summed(weights, shape)
            for total in totals.flat:
                space.require(total, ">")
            return weights / totals
        kept, ones = (
            reals(space, 0.0, 1.0, (*shape[:-1], shape[-1] - 1)),
            reals(space, 1.0, 1.0, (*shape[:-1], 1)),
        )
        return np.cumprod(np.concatenate([ones, kept], -1), -1) * np.concatenate([1 - kept, ones], -1)

    def contains(self, value: Any) -> bool:
        return bool(value.min() >= 0 and np.allclose(value.sum(axis=-1), 1, rtol=1e-13, atol=0))

    def simpler(self, value: np.ndarray) -> Iterator[np.ndarray]:
        for near, decimals in rounded(value):
            near = np.maximum(near, 10.0**-decimals)
            largest = np.arange(near.shape[-1]) == near.argmax(axis=-1, keepdims=True)
            near = np.round(near + largest * (1 - near.sum(axis=-1, keepdims=True)), decimals)
            if near.min() > 0:
                yield near

    def tangent(self, value: np.ndarray, vector: np.ndarray) -> np.ndarray:
        return vector - vector.mean(axis=-1, keepdims=True)

    def pull_back(self, unit: np.ndarray, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        unit, gradient = _inside(unit), gradient - np.sum(gradient * value, axis=-1, keepdims=True)
        return gradient / (unit * np.log(unit).sum(axis=-1, keepdims=True))

    def pinned(self, value: Any) -> Axis:
        rows = as_vector(value)
        if rows.ndim != len(self.shape) or rows.min() < 0 or not np.allclose(rows.sum(axis=-1), 1, rtol=1e-6):
            raise InputError(self._takes)
        return super().pinned(rows if self.contains(rows) else _normalised(rows))

    def spanned(self, span: Span) -> Axis:
        raise InputError(self._takes)


@dataclass(frozen=True)
class Simplex(_Rows):
    """`points` probability vectors over `n` items."""

    _takes = "a Simplex takes a list of probabilities that sum to 1, such as [0.5,0.3,0.2]"

    n: int | str
    _: KW_ONLY
    points: int = 64
    shape: Any = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._check_sizes((self.n,))

    def extreme_points(self, shape: Shape, count: int, random: np.random.Generator) -> np.ndarray:
        """The centre, the vertices and the centres of faces."""
        faces = corners(shape[0], count + 2, random)[3:] if shape[0] > 1 else np.ones((0, 1))
        return _on_and_near(np.concatenate([np.ones((1, *shape)), faces]), count)

    def extremes(self, points: int) -> Axis:
        return Extremes(self, points if self.size_names else min(points, 2 ** min(self.shape[0] + 1, 30)))

    def __str__(self) -> str:
        return f"{self.size} distributions over {self.n} items"


@dataclass(frozen=True)
class Stochastic(_Rows):
    """Matrices with entries of at least 0 whose rows each sum to 1, such as attention weights or a Markov chain's.

    Each row is uniform on the simplex. The extreme points have one-hot rows.

    Args:
        rows: A number, or the name of a Choice.
        columns: Likewise.
        points: How many matrices the grid has.
    """

    _takes = "Stochastic takes rows of probabilities that each sum to 1, such as [[0.5,0.5],[0.2,0.8]]"

    rows: int | str
    columns: int | str
    _: KW_ONLY
    points: int = 64
    shape: Any = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._check_sizes((self.rows, self.columns))

    def extreme_points(self, shape: Shape, count: int, random: np.random.Generator) -> np.ndarray:
        """Uniform rows, the identity, one column, a shift and two columns. Then one-hot rows and faces, at random."""
        (rows, columns), row = shape, np.arange(shape[0])
        hot = np.eye(columns)
        first = [np.ones(shape), *(hot[at % columns] for at in (row, 0 * row, row + 1, 2 * row // rows))]

        def drawn(turn: int) -> np.ndarray:
            some = random.choice(
                columns, random.integers(columns) + 1 if turn % 2 else columns, replace=False
            )
            return np.maximum(hot[random.choice(some, rows)], random.random(shape) < 0.4 * (turn % 3 == 2))

        return _on_and_near(distinct(itertools.chain(first, map(drawn, itertools.count())), count), count)

    def __str__(self) -> str:
        return f"{self.size} matrices of size {self.rows} × {self.columns}, whose rows sum to 1"

    def extremes(self, points: int) -> Axis:
        return Extremes(self, points)


def _on_and_near(points: np.ndarray, count: int) -> np.ndarray:
    """The first is the centre. A third are moved just inside, where a logarithm exists."""
    points = points[: count - count // 3]
    inside = np.resize([NEAR_THE_FACE, OFF_THE_FACE], (len(points) - 1, *[1] * (points.ndim - 1)))
    return _normalised(np.concatenate([points, points[1:] + inside])[:count])


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=-1, keepdims=True)


def _inside(unit: np.ndarray) -> np.ndarray:
    return np.clip(unit, OFF_THE_FACE, 1 - OFF_THE_FACE)
