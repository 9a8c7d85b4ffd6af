"""A range whose ends depend on other parameters, as its claim has it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes.base import Axis, Shape
from jaxbias.engine.claims.axes.scalars import Landmarks
from jaxbias.engine.claims.axes.text import Span

NEAREST_SHARE = 1e-7


@dataclass(frozen=True, eq=False)
class Dependent(Axis):
    """Values outside the ends are skipped, as those outside the hypotheses are. Narrower axes have fixed ends."""

    ordered = True

    line: Axis
    """As it was written."""
    outer: Axis
    shares: Axis | None
    """From 0 at the low end to 1 at the high end. Without them, the grid is the envelope's."""

    def __post_init__(self) -> None:
        vars(self).update(continuous=self.line.continuous, log=self.line.log)

    @property
    def follows(self) -> bool:
        return self.shares is not None

    @property
    def envelope(self) -> Axis:
        return self.outer

    @property
    def written(self) -> Axis:
        return self.line

    @property
    def size(self) -> int:
        return self._grid.size

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        return self._grid.coordinates(index)

    def denser(self, factor: int) -> Axis:
        return replace(self._regridded(self._grid.denser(factor)), line=self.line.denser(factor))

    def coarser(self, points: int) -> Axis:
        return self._regridded(self._grid.coarser(points))

    def extremes(self, points: int) -> Axis:
        return self._regridded(self._grid.extremes(points))

    def towards_its_ends(self, points: int) -> Axis:
        near = np.r_[0, np.geomspace(NEAREST_SHARE, 0.5, points // 2)]
        return (
            replace(self, shares=Landmarks(tuple(np.unique([near, 1 - near]).tolist())))
            if self.has_gaps
            else self
        )

    @property
    def has_gaps(self) -> bool:
        return self._grid.has_gaps

    @property
    def limits(self) -> tuple[Any, Any]:
        return self.outer.limits

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return self._grid.from_unit(unit)

    def to_unit(self, value: np.ndarray) -> np.ndarray:
        return self._grid.to_unit(value)

    def per_unit(self, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return self._grid.per_unit(value, gradient)

    def is_end(self, value: np.ndarray) -> Any:
        """Balls work its ends out anew."""
        return False

    def centre(self, shape: Shape) -> Any:
        return self.outer.centre(shape)

    def contains(self, value: Any) -> bool:
        """The ends decide, at the point."""
        return True

    def scale(self, value: Any) -> Any:
        return self.outer.scale(value)

    def simpler(self, value: np.ndarray) -> Iterator[np.ndarray]:
        return self.outer.simpler(value)

    def pinned(self, value: Any) -> Axis:
        return self.outer.pinned(value)

    def between(self, first: Any, second: Any) -> Axis:
        return self.outer.between(first, second)

    def spanned(self, span: Span) -> Axis:
        return self.outer.spanned(span)

    @property
    def _grid(self) -> Axis:
        return self.shares or self.outer

    def _regridded(self, grid: Axis) -> "Dependent":
        return replace(self, shares=grid) if self.follows else replace(self, outer=grid)

    def __str__(self) -> str:
        return f"{self.line} ({self.size:,} points{', log' if self.log else ''})"
