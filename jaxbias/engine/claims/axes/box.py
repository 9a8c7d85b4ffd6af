"""Arrays whose entries each have a range of their own."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes.base import Axis, Shape, Space, reals
from jaxbias.engine.claims.axes.corners import corners
from jaxbias.engine.claims.axes.scales import FAR, Scales, checked_far
from jaxbias.engine.claims.axes.text import Span
from jaxbias.engine.claims.axes.vectors import Extremes, VectorAxis, as_vector, misfit
from jaxbias.errors import InputError
from jaxbias.runtime.checks import ordered

# With no end, the extreme points take these in turn. At a half, entries are of size 1.
SHARES_OF_THE_SCALES = 0.5, 0.5, 1.0, 0.65, 0.25


@dataclass(frozen=True, eq=False)
class Box(VectorAxis):
    """`points` arrays of the given shape, with entries between `low` and `high` (numbers or arrays).

    An end may be infinite. Each row then has a scale of its own, up to `far`, as in a `Range` with no end.
    """

    separable = any_length = True

    low: Any
    high: Any
    shape: Any
    _: KW_ONLY
    points: int = 64
    far: float | None = None

    def __post_init__(self) -> None:
        self._check_sizes(self.shape)
        object.__setattr__(self, "far", checked_far(self.far))
        for end, wrong in (("low", np.inf), ("high", -np.inf)):
            array = np.asarray(getattr(self, end))
            if array.dtype.kind not in "iuf" or np.any(np.isnan(array) | (array == wrong)):
                raise InputError(
                    f"a Box's {end} end must be finite numbers or {-wrong}, not {getattr(self, end)!r}"
                )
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

    @property
    def endless(self) -> bool:
        return bool(np.isinf(self.high - self.low).any())

    def going_to(self, real: float, whole: int) -> Axis:
        return replace(self, far=real) if self.endless and not self.far else self

    @property
    def tried(self) -> str:
        return f"entries of a size up to {self._scales.far:g}"

    def unit_shape(self, shape: Shape) -> Shape:
        """With no end, one more number in each row gives its scale."""
        return (*shape[:-1], math.prod(shape[-1:]) + 1) if self.endless else shape

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        if self.endless:
            low, high = self._ends_at(unit[..., -1:])
            values = np.clip(low + unit[..., :-1] * (high - low), low, high)
            return values if self.shape else values[..., 0]
        return np.clip(unit * (self.high - self.low) + self.low, self.low, self.high)

    def to_unit(self, value: np.ndarray) -> np.ndarray:
        if self.endless:
            rows = value if self.shape else value[..., None]
            share = self._scales.share(2 * np.abs(rows - self._scales.origin).max(axis=-1, keepdims=True))
            return np.concatenate([_share_of(rows, *self._ends_at(share)), share], axis=-1)
        return _share_of(value, self.low, self.high)

    def pull_back(self, unit: np.ndarray, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        if not self.endless:
            return self.per_unit(value, gradient)
        low, high = self._ends_at(unit[..., -1:])
        rows, outwards = (x.reshape(*unit.shape[:-1], -1) for x in (gradient, value - self._scales.origin))
        return np.concatenate([rows * (high - low), (rows * outwards).sum(axis=-1, keepdims=True)], axis=-1)

    def extreme_points(self, shape: Shape, count: int, random: np.random.Generator) -> np.ndarray:
        if not self.endless:
            return super().extreme_points(shape, count, random)
        rows = corners(math.prod(shape), count, random).reshape(-1, *shape or (1,))
        shares = np.resize(SHARES_OF_THE_SCALES, len(rows)).reshape(-1, *[1] * (rows.ndim - 1))
        return self.from_unit(np.concatenate([rows, shares + 0 * rows[..., :1]], axis=-1))

    def extremes(self, points: int) -> Axis:
        return Extremes(self, points) if self.endless else super().extremes(points)

    def symbolic(self, space: Space, shape: Shape) -> Any:
        return reals(space, self.low, self.high, shape)

    def pinned(self, value: Any) -> Axis:
        vector = as_vector(value)
        return Box(vector, vector, self.shape)

    def per_unit(self, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient * (self.scale(value) if self.endless else self.high - self.low)

    def scale(self, value: Any) -> Any:
        if self.endless:
            return 1 + abs(value).max()
        return float(np.max(self.high - self.low)) or float(np.max(np.abs(self.low))) or 1.0

    def only_value(self, shape: Shape) -> Any:
        try:
            return np.broadcast_to(self.low, shape)
        except ValueError:
            raise InputError(f"it needs the shape {shape}") from None

    def spanned(self, span: Span) -> Axis:
        return Box(span.low, span.high, self.shape, points=span.points or self.points)

    @property
    def _scales(self) -> Scales:
        return Scales(self.low, self.high, self.far or FAR)

    def _ends_at(self, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Finite ends, at this share of the way through the scales."""
        origin, distance = self._scales.origin, self._scales.distance(share)
        return (
            np.where(np.isinf(self.low), origin - distance, self.low),
            np.where(np.isinf(self.high), origin + distance, self.high),
        )

    @property
    def extent(self) -> str:
        return super().extent.partition(" (tried")[0]

    def __str__(self) -> str:
        shape = " × ".join(map(str, self.shape))
        if self.size == 1:
            return f"one vector of size {shape}"
        return f"{self.size} vectors of size {shape}, entries {self.low.min():g} to {self.high.max():g}" + (
            f" (tried to {self._scales.far:g})" * self.endless
        )


def _share_of(value: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return (value - low) / np.where(high > low, high - low, 1.0)
