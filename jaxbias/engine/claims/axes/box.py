"""Arrays whose entries each have a range of their own."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes.base import Axis, Shape, Space, reals
from jaxbias.engine.claims.axes.text import Span
from jaxbias.engine.claims.axes.vectors import VectorAxis, as_vector, misfit
from jaxbias.errors import InputError
from jaxbias.runtime.checks import ordered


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

    def symbolic(self, space: Space, shape: Shape) -> Any:
        return reals(space, self.low, self.high, shape)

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
