"""Numbers on a line: real ones and whole ones."""

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes.base import Axis, Shape, Space
from jaxbias.engine.claims.axes.scales import FAR, FAR_WHOLE, Scales, an_end, checked_far
from jaxbias.engine.claims.axes.simpler import nearer, rounded
from jaxbias.engine.claims.axes.text import Span
from jaxbias.errors import InputError
from jaxbias.runtime.checks import MAX_INTEGER, finite_number, ordered, whole_number

POINTS_WITH_NO_END = 17


class _Line(Axis):
    ordered = True
    low: Any
    high: Any
    points: Any
    far: Any

    @property
    def endless(self) -> bool:
        return self.low == -math.inf or self.high == math.inf

    def going_to(self, real: float, whole: int) -> Axis:
        return self._with(far=real if self.continuous else whole) if self.endless and not self.far else self

    @property
    def tried(self) -> str:
        return "{:g} to {:g}".format(*self.tried_limits)

    @property
    def tried_limits(self) -> tuple[Any, Any]:
        return tuple(self.coordinates(np.array([0, self.size - 1])).tolist()) if self.endless else self.limits

    @property
    def _scales(self) -> Scales:
        return Scales(
            self.low, self.high, self.far or (FAR if self.continuous else FAR_WHOLE), not self.continuous
        )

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
        ends = f" from {low}" * (self.low != -math.inf)
        ends += f" {'' if ends else 'up '}to {high}" if self.high != math.inf else " up" * bool(ends)
        return low if self.low == self.high else f"every {kind} number{ends}"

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
        if self.endless:
            return self._scales.unit_of(value)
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
        if self.depends or (self.endless and self.far not in (None, FAR, FAR_WHOLE)):
            return None
        spacing = ":log" if self.log else ":linear" if self.size > 2 else ""
        return f"{self.low}:{self.high}:{self.size}{spacing}"

    def __str__(self) -> str:
        if self.depends:
            return " to ".join(map(_describe_end, (self.low, self.high)))
        if self.size == 1:
            return f"{self.low:g}"
        spacing = f", {self.tried}" if self.endless else ", log" * self.log
        return f"{self.low:g} to {self.high:g} ({self.size:,} points{spacing})"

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
        object.__setattr__(self, "far", checked_far(self.far))
        if self.endless and self.log:
            raise InputError(
                "log=True needs two finite ends. Drop it: a range with no end is tried at many scales"
            )
        if self.endless and self.depends:
            raise InputError(
                "a range cannot have one end that is a function and one that is infinite. "
                "Give it fixed ends, and put the condition in assume="
            )
        if self.log and not callable(self.low) and self.low <= 0:
            raise InputError(f"a log range must start above 0, not at {self.low:g}")
        if self.points is not None:
            least = 1 if self.low == self.high else 2
            points = whole_number(self.points, "a range's points (its ends count)", least=least)
            object.__setattr__(self, "points", points)


@dataclass(frozen=True)
class Range(_Line):
    """`points` real values from `low` to `high`, ends included, evenly spaced or, if `log`, geometric.

    An end may be a function of other parameters, as in `Range(0.0, lambda curvature: 2 / curvature)`. It may also
    be infinite. The points then cover many scales, up to a distance of `far`, which is 10^12. It is 100 for a random
    claim, and 10^6 with `traced=False`. They also come as near as 10^−12. Points at which floats
    overflow are left out and counted, unless ball arithmetic finds no value there either. `log=True` and
    Sobol indices need two ends. One end cannot be infinite if the other is a function: put that condition in
    `assume`.

    Where an end is a function, the coordinate in `result.data` and in figures is a share of the range, from 0 to 1,
    and the values are in `NAME_values`. Two kinds keep their own values, and skip those outside the range: short
    `Integers` without `points=`, and a range whose ends depend on the parameter that a trend runs along. `--set`
    replaces the range, ends and all, with a warning.
    """

    continuous = True

    low: Any
    high: Any
    _: KW_ONLY
    points: int = 17
    log: bool = False
    far: float | None = None

    def __post_init__(self) -> None:
        self._set_ends(lambda end, side: an_end(end, side, f"a range's {side} end"))

    @property
    def size(self) -> int:
        return 1 if self.low == self.high else self.points

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        if self.endless:
            return self._scales.grid(self.size, index)
        return _spaced(self.low, self.high, self.size, self.log, index)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        if self.endless:
            return self._scales.at(unit)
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
        landmarks = dict.fromkeys([*self.tried_limits, float(self.centre(())), *round_numbers.tolist()])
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
        if self.endless:
            return gradient * self.scale(value)
        return gradient * (value * math.log(self.high / self.low) if self.log else self.high - self.low)

    def scale(self, value: Any) -> Any:
        if self.endless:
            return abs(value - self._scales.origin) + (value == self._scales.origin)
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

    An end may be a function of other parameters, as in `Integers(1, lambda n: n - 1)`. It may also be
    infinite. The points then cover many scales, up to a distance of `far`, which is 4,096. It is 32 for a random
    claim, and 256 with `traced=False`.
    """

    low: Any
    high: Any
    _: KW_ONLY
    points: int | None = None
    log: bool = False
    far: float | None = None

    def __post_init__(self) -> None:
        self._set_ends(_a_whole_end)
        if self.log and self.points is None:
            raise InputError("Integers(log=True) needs points=, since it would otherwise take every integer")

    @property
    def size(self) -> int:
        if self.endless:
            # An odd number of them has 0 in the middle.
            return min(self.points or POINTS_WITH_NO_END, int(self._scales.far)) | 1
        return min(self.high - self.low + 1, self.points or MAX_INTEGER * 2)

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        if self.endless:
            return self._scales.grid(self.size, index)
        nearest = np.rint(_spaced(self.low, self.high, self.size, self.log, index)).astype(np.int64)
        # Geometric spacing crowds the low end, where rounding would repeat values.
        return np.maximum(nearest, self.low + index)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        if self.endless:
            return np.rint(self._scales.at(unit)).astype(int)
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


def _a_whole_end(end: Any, side: str) -> float:
    what = "each end of Integers"
    number = an_end(end, side, what)
    return number if math.isinf(number) else whole_number(end, what, least=-MAX_INTEGER, most=MAX_INTEGER)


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
