"""The box and the simplex."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes.base import Axis, Shape
from jaxbias.engine.claims.axes.corners import corners
from jaxbias.engine.claims.axes.simpler import rounded
from jaxbias.engine.claims.axes.text import Span
from jaxbias.engine.claims.axes.vectors import Extremes, VectorAxis, as_vector, misfit
from jaxbias.errors import InputError
from jaxbias.runtime.checks import ordered

# Keeps a probability off the simplex's faces, where a logarithm has no gradient.
OFF_THE_FACE = 1e-9
# Near enough for a logarithm to show that it has no bound.
NEAR_THE_FACE = 1e-100


@dataclass(frozen=True, eq=False)
class Box(VectorAxis):
    """`points` arrays of the given shape, with entries between `low` and `high` (numbers or arrays)."""

    separable = True

    low: Any
    high: Any
    shape: Any
    _: KW_ONLY
    points: int = 64

    def __post_init__(self) -> None:
        self._check_sizes(self.shape)
        for end in ("low", "high"):
            array = np.asarray(getattr(self, end))
            if array.dtype.kind not in "iuf" or not np.all(np.isfinite(array)):
                raise InputError(f"a Box's {end} end must be finite numbers, not {getattr(self, end)!r}")
            object.__setattr__(self, end, array.astype(float))
        if not self.size_names:
            self.shape_at({})
        ordered(self.low, self.high, "a Box")

    @property
    def size(self) -> int:
        return 1 if np.all(self.low == self.high) else self.points

    def shape_at(self, static: Mapping[str, Any]) -> Shape:
        shape = super().shape_at(static)
        for end in (self.low, self.high):
            if end.ndim > len(shape) or any(
                a not in (1, b) for a, b in zip(end.shape[::-1], shape[::-1], strict=False)
            ):
                raise misfit(self, end, shape)
        return shape

    @property
    def fixed(self) -> bool:
        return bool(np.all(self.low == self.high))

    @property
    def limits(self) -> tuple[Any, Any]:
        return self.low, self.high

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return np.clip(unit * (self.high - self.low) + self.low, self.low, self.high)

    def to_unit(self, value: np.ndarray) -> np.ndarray:
        return (value - self.low) / np.where(self.high > self.low, self.high - self.low, 1.0)

    def pinned(self, value: Any) -> Axis:
        vector = as_vector(value)
        return Box(vector, vector, self.shape)

    def per_unit(self, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient * (self.high - self.low)

    def scale(self, value: Any) -> Any:
        return float(np.max(self.high - self.low)) or float(np.max(np.abs(self.low))) or 1.0

    def only_value(self, shape: Shape) -> Any:
        try:
            return np.broadcast_to(self.low, shape)
        except ValueError:
            raise InputError(f"it needs the shape {shape}") from None

    def spanned(self, span: Span) -> Axis:
        return Box(span.low, span.high, self.shape, points=span.points or self.points)

    def __str__(self) -> str:
        shape = " × ".join(map(str, self.shape))
        if self.size == 1:
            return f"one vector of size {shape}"
        return f"{self.size} vectors of size {shape}, entries {self.low.min():g} to {self.high.max():g}"


@dataclass(frozen=True)
class Simplex(VectorAxis):
    """`points` probability vectors over `n` items."""

    n: int | str
    _: KW_ONLY
    points: int = 64
    shape: Any = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._check_sizes((self.n,))

    @property
    def limits(self) -> tuple[Any, Any]:
        return 0.0, 1.0

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        exponentials = -np.log(_inside(unit))
        return exponentials / exponentials.sum(axis=-1, keepdims=True)

    def to_unit(self, value: np.ndarray) -> np.ndarray:
        return np.exp(-2 * value / value.max(axis=-1, keepdims=True))

    def extreme_points(self, shape: Shape, count: int, random: np.random.Generator) -> np.ndarray:
        """The centre, the vertices and the centres of faces. Every third is just inside, where a logarithm exists."""
        faces = corners(shape[0], count + 2, random)[3:] if shape[0] > 1 else np.ones((0, 1))
        points = np.concatenate([np.ones((1, *shape)), faces])[: count - count // 3]
        points = np.concatenate(
            [points, points[1:] + np.resize([NEAR_THE_FACE, OFF_THE_FACE], (len(points) - 1, 1))]
        )[:count]
        return points / points.sum(axis=-1, keepdims=True)

    def extremes(self, points: int) -> Axis:
        return Extremes(self, points if self.size_names else min(points, 2 ** min(self.shape[0] + 1, 30)))

    def exact(self, value: np.ndarray) -> np.ndarray:
        return value / value.sum()

    def contains(self, value: Any) -> bool:
        return bool(value.min() >= 0 and np.isclose(value.sum(), 1, rtol=1e-13, atol=0))

    def simpler(self, value: np.ndarray) -> Iterator[np.ndarray]:
        for near, decimals in rounded(value):
            near = np.maximum(near, 10.0**-decimals)
            near[np.argmax(near)] += 1 - near.sum()
            if (near := np.round(near, decimals)).min() > 0:
                yield near

    def tangent(self, value: np.ndarray, vector: np.ndarray) -> np.ndarray:
        return vector - vector.mean(axis=-1, keepdims=True)

    def pull_back(self, unit: np.ndarray, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        unit, gradient = _inside(unit), gradient - np.sum(gradient * value, axis=-1, keepdims=True)
        return gradient / (unit * np.log(unit).sum(axis=-1, keepdims=True))

    def pinned(self, value: Any) -> Axis:
        vector = as_vector(value)
        if vector.min() < 0 or not math.isclose(vector.sum(), 1, rel_tol=1e-6) or vector.ndim != 1:
            raise InputError(_SIMPLEX_TAKES)
        return super().pinned(vector if self.contains(vector) else vector / vector.sum())

    def spanned(self, span: Span) -> Axis:
        raise InputError(_SIMPLEX_TAKES)

    def __str__(self) -> str:
        return f"{self.size} distributions over {self.n} items"


_SIMPLEX_TAKES = "a Simplex takes a list of probabilities that sum to 1, such as [0.5,0.3,0.2]"


def _inside(unit: np.ndarray) -> np.ndarray:
    return np.clip(unit, OFF_THE_FACE, 1 - OFF_THE_FACE)
