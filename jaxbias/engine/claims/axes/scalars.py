"""Numbers on a line: real ones and whole ones."""

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes.base import Axis, Shape, Space
from jaxbias.engine.claims.axes.simpler import nearer, rounded
from jaxbias.engine.claims.axes.text import Span
from jaxbias.errors import InputError
from jaxbias.runtime.checks import MAX_INTEGER, finite_number, ordered, whole_number


class _Line(Axis):
    ordered = True
    low: Any
    high: Any
    points: Any

    @property
    def limits(self) -> tuple[Any, Any]:
        return self.low, self.high

    @property
    def depends(self) -> bool:
        return callable(self.low) or callable(self.high)

    @property
    def extent(self) -> str:
        low, high = map(_describe_end, (self.low, self.high))
        kind = "real" if self.continuous else "whole"
        return low if self.low == self.high else f"every {kind} number from {low} to {high}"

    def between(self, first: Any, second: Any) -> Axis:
        return self._with(low=first, high=second, points=2, log=False)

    def spanned(self, span: Span) -> Axis:
        return self._with(
            low=span.low,
            high=span.high,
            points=span.points or (self.points and max(self.points, 2)),
            log=self.log and span.low > 0 if span.log is None else span.log,
        )

    def coarser(self, points: int) -> Axis:
        return self._with(points=points) if self.size > points else self

    def extremes(self, points: int) -> Axis:
        return self.coarser(min(max(points, 2), 3))

    def to_unit(self, value: np.ndarray) -> np.ndarray:
        # A whole number stands for the middle of its cell.
        low, high, value = (
            (self.low, self.high, value) if self.continuous else (self.low, self.high + 1, value + 0.5)
        )
        if low == high:
            return super().to_unit(value)
        return np.log(value / low) / math.log(high / low) if self.log else (value - low) / (high - low)

    def denser(self, factor: int) -> Axis:
        return self._with(points=self.points and (self.points - 1) * factor + 1)

    def as_text(self) -> str | None:
        if self.depends:
            return None
        spacing = ":log" if self.log else ":linear" if self.size > 2 else ""
        return f"{self.low}:{self.high}:{self.size}{spacing}"

    def __str__(self) -> str:
        if self.depends:
            return " to ".join(map(_describe_end, (self.low, self.high)))
        if self.size == 1:
            return f"{self.low:g}"
        return f"{self.low:g} to {self.high:g} ({self.size:,} points{', log' if self.log else ''})"

    def _with(self, **changes: Any) -> Axis:
        return replace(self, **changes)  # type: ignore[type-var]

    def _up_to(self, high: float, unit: np.ndarray) -> np.ndarray:
        return self.low * (high / self.low) ** unit if self.log else self.low + (high - self.low) * unit

    def _set_ends(self, checked: Callable[[Any, str], float]) -> None:
        for side in ("low", "high"):
            if not callable(getattr(self, side)):
                object.__setattr__(self, side, checked(getattr(self, side), side))
        if not self.depends:
            ordered(self.low, self.high, "the range")
        if self.log and not callable(self.low) and self.low <= 0:
            raise InputError(f"a log range must start above 0, not at {self.low:g}")
        if self.points is not None:
            least = 1 if self.low == self.high else 2
            points = whole_number(self.points, "a range's points (its ends count)", least=least)
            object.__setattr__(self, "points", points)


@dataclass(frozen=True)
class Range(_Line):
    """`points` real values from `low` to `high`, ends included, evenly spaced or, if `log`, geometric.

    An end may be a function of other parameters, as in `Range(0.0, lambda curvature: 2 / curvature)`.
    """

    continuous = True

    low: Any
    high: Any
    _: KW_ONLY
    points: int = 17
    log: bool = False

    def __post_init__(self) -> None:
        self._set_ends(lambda end, side: finite_number(end, f"a range's {side} end"))

    @property
    def size(self) -> int:
        return 1 if self.low == self.high else self.points

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        return _spaced(self.low, self.high, self.size, self.log, index)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return np.clip(self._up_to(self.high, unit), self.low, self.high)

    def simpler(self, value: np.ndarray) -> Iterator[np.ndarray]:
        yield from map(np.array, (0.0, 1.0))
        for near, decimals in rounded(value):
            yield near
            for side in (-1, 1):
                yield np.array(round(float(near + side * 10.0**-decimals), decimals) + 0.0)

    def extremes(self, points: int) -> Axis:
        """The ends and the middle, and then 0 and other round numbers, where special cases tend to be."""
        inside = self.from_unit(np.linspace(0, 1, points))
        round_numbers = np.r_[0, 1, -1, np.round(inside), np.round(inside, 1)] + 0.0
        landmarks = dict.fromkeys([self.low, self.high, float(self.centre(())), *round_numbers.tolist()])
        return Landmarks(tuple(sorted(list(filter(self.contains, landmarks))[:points])), self.log)

    def around(self, value: Any) -> Axis:
        unit = self.to_unit(np.asarray(value))
        reach = min(unit, 1 - unit, 1 / 8)
        if self.fixed or reach < 1e-6:
            return self
        return self._with(
            **dict(zip(("low", "high"), self.from_unit(unit + np.array([-reach, reach])), strict=True)),
            points=33,
        )

    def per_unit(self, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient * (value * math.log(self.high / self.low) if self.log else self.high - self.low)

    def scale(self, value: Any) -> Any:
        if self.log and self.low < self.high:
            return value * min(math.log(self.high / self.low), 4)
        return self.high - self.low or abs(self.low) or 1.0

    def symbolic(self, space: Space, shape: Shape) -> Any:
        return space.real(self.low, self.high)

    def pinned(self, value: Any) -> Axis:
        return Range(finite_number(value, "its value"), value)


@dataclass(frozen=True)
class Landmarks(Axis):
    """Some values of a range, in order."""

    ordered = continuous = True

    values: tuple[float, ...]
    log: bool = False

    @property
    def size(self) -> int:
        return len(self.values)

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        return np.array(self.values)[index]

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return self.coordinates(np.minimum(unit * self.size, self.size - 1).astype(int))

    def pinned(self, value: Any) -> Axis:
        return Range(value, value)


@dataclass(frozen=True)
class Integers(_Line):
    """The whole numbers from `low` to `high`, or `points` of them. Traced, so they cannot set a shape.

    An end may be a function of other parameters, as in `Integers(1, lambda n: n - 1)`.
    """

    low: Any
    high: Any
    _: KW_ONLY
    points: int | None = None
    log: bool = False

    def __post_init__(self) -> None:
        self._set_ends(
            lambda end, _: whole_number(end, "each end of Integers", least=-MAX_INTEGER, most=MAX_INTEGER)
        )
        if self.log and self.points is None:
            raise InputError("Integers(log=True) needs points=, since it would otherwise take every integer")

    @property
    def size(self) -> int:
        return min(self.high - self.low + 1, self.points or MAX_INTEGER * 2)

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        nearest = np.rint(_spaced(self.low, self.high, self.size, self.log, index)).astype(np.int64)
        # Geometric spacing crowds the low end, where rounding would repeat values.
        return np.maximum(nearest, self.low + index)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return np.clip(np.floor(self._up_to(self.high + 1, unit)), self.low, self.high).astype(int)

    def simpler(self, value: np.ndarray) -> Iterator[np.ndarray]:
        return nearer(value, min(max(0, self.low), self.high))

    @property
    def has_gaps(self) -> bool:
        return self.size <= self.high - self.low

    def around(self, value: Any) -> Axis:
        return Integers(max(value - 16, self.low), min(value + 16, self.high))

    def pinned(self, value: Any) -> Axis:
        return Integers(whole_number(value, "its value"), value)

    def __str__(self) -> str:
        return f"integers {super().__str__()}" if self.depends or self.size > 1 else str(self.low)


def _spaced(low: float, high: float, size: int, log: bool, index: np.ndarray) -> np.ndarray:
    start, stop = (math.log10(low), math.log10(high)) if log else (low, high)
    values = start + (stop - start) * (index / max(size - 1, 1))
    scale = max(abs(start), abs(stop))
    if 1e-9 < scale < 1e12:
        # Land on 0.3, not 0.30000000000000004, so that a coordinate can be selected as it is written.
        decimal = np.round(values, 12 - math.floor(math.log10(scale)))
        values = np.where(np.abs(decimal - values) <= 2 * np.spacing(scale), decimal, values) + 0.0
    if log:
        values = 10.0**values
    return np.where(index == 0, low, np.where(index == size - 1, high, values))


def _describe_end(end: Any) -> str:
    return f"a function of ({', '.join(inspect.signature(end).parameters)})" if callable(end) else f"{end:g}"
