"""The axes that a claim ranges over."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from jaxbias.engine.checks import finite_number, ordered, whole_number
from jaxbias.errors import InputError

MAX_INTEGER = 2**31 - 1
MAX_VECTOR_SIZE = 20_000
MAX_SAMPLED_NUMBERS = 2**25


class Axis(ABC):
    """A finite, ordered set of values for one parameter."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        """What labels the values at these indices. For a number, that is the value itself."""
        return index

    def denser(self, factor: int) -> "Axis":
        return self


@dataclass(frozen=True)
class Range(Axis):
    """`points` real values from `low` to `high`, ends included, evenly spaced or, if `log`, geometric."""

    low: float
    high: float
    _: KW_ONLY
    points: int = 17
    log: bool = False

    def __post_init__(self) -> None:
        _check_ends(
            self, finite_number(self.low, "a range's low end"), finite_number(self.high, "a range's high end")
        )

    @property
    def size(self) -> int:
        return 1 if self.low == self.high else self.points

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        return _spaced(self.low, self.high, self.size, self.log, index)

    def denser(self, factor: int) -> "Range":
        return replace(self, points=(self.points - 1) * factor + 1)

    def __str__(self) -> str:
        return _describe_span(self)


@dataclass(frozen=True)
class Integers(Axis):
    """The whole numbers from `low` to `high`, or `points` of them. Traced, so they cannot set a shape."""

    low: int
    high: int
    _: KW_ONLY
    points: int | None = None
    log: bool = False

    def __post_init__(self) -> None:
        low, high = (
            whole_number(end, "each end of Integers", least=-MAX_INTEGER, most=MAX_INTEGER)
            for end in (self.low, self.high)
        )
        _check_ends(self, low, high)
        if self.log and self.points is None:
            raise InputError("Integers(log=True) needs points=, since it would otherwise take every integer")

    @property
    def size(self) -> int:
        return min(self.high - self.low + 1, self.points or MAX_INTEGER * 2)

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        nearest = np.rint(_spaced(self.low, self.high, self.size, self.log, index)).astype(np.int64)
        # Geometric spacing crowds the low end, where rounding would repeat values.
        return np.maximum(nearest, self.low + index)

    def denser(self, factor: int) -> "Integers":
        return replace(self, points=self.points and (self.points - 1) * factor + 1)

    def __str__(self) -> str:
        return f"integers {_describe_span(self)}" if self.size > 1 else str(self.low)


@dataclass(frozen=True, init=False)
class Choice(Axis):
    """Values that must be static, such as sizes and masks. Each one is compiled separately."""

    values: tuple[Any, ...]

    def __init__(self, *values: Any) -> None:
        if not values:
            raise InputError("a Choice needs at least one value")
        plain = tuple(value.item() if isinstance(value, np.generic) else value for value in values)
        object.__setattr__(self, "values", plain)

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def numeric(self) -> bool:
        return all(isinstance(value, int | float) and not isinstance(value, bool) for value in self.values)

    @property
    def labels(self) -> list[Any]:
        """The values as JSON can hold them: anything else goes by its name."""
        labels = [_label(value) for value in self.values]
        return [
            f"{label}#{position}" if labels.count(label) > 1 and label is not value else label
            for position, (label, value) in enumerate(zip(labels, self.values, strict=True))
        ]

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        return np.array(self.values if self.numeric else [str(label) for label in self.labels])[index]

    def __str__(self) -> str:
        return ", ".join(map(str, self.labels))


@dataclass(frozen=True)
class Seeds(Axis):
    """`n` random keys, numbered from `first`, for a claim about every single run."""

    n: int
    _: KW_ONLY
    first: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", whole_number(self.n, "the number of Seeds", least=1))
        whole_number(self.first, "the first of Seeds", least=0, most=MAX_INTEGER - self.n)

    @property
    def size(self) -> int:
        return self.n

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        return index + self.first

    def denser(self, factor: int) -> "Seeds":
        return replace(self, n=self.n * factor)

    def __str__(self) -> str:
        return f"{self.n} seeds" if self.n > 1 else f"seed {self.first}"


class VectorAxis(Axis):
    """Arrays spread over a region by a scrambled Sobol sequence. A size may be the name of a Choice."""

    shape: Any
    points: int

    @property
    def size(self) -> int:
        return self.points

    @property
    def size_names(self) -> list[str]:
        return [size for size in self.shape if isinstance(size, str)]

    def shape_at(self, static: Mapping[str, Any]) -> tuple[int, ...]:
        sizes = (static[size] if isinstance(size, str) else size for size in self.shape)
        shape = tuple(whole_number(size, "a vector's size", least=1) for size in sizes)
        if math.prod(shape) > MAX_VECTOR_SIZE or math.prod(shape) * self.size > MAX_SAMPLED_NUMBERS:
            raise InputError(
                f"{self.size:,} vectors of shape {shape} are past the limit of {MAX_VECTOR_SIZE:,} numbers "
                f"each and {MAX_SAMPLED_NUMBERS:,} in all: ask for fewer points or a smaller shape"
            )
        return shape

    def samples(self, shape: tuple[int, ...], seed: int, name: str) -> np.ndarray:
        """All the axis's vectors. The name enters the seed, so that two axes are not copies."""
        from scipy.stats import qmc

        sobol = qmc.Sobol(math.prod(shape), rng=np.random.default_rng([seed, name_number(name)]))
        unit = sobol.random_base2(math.ceil(math.log2(self.size)))[: self.size]
        # Half a step off the sequence's lattice, so that no coordinate is exactly 0.
        return self.from_unit(unit.reshape(self.size, *shape) + 2.0**-31)

    @abstractmethod
    def from_unit(self, unit: Any) -> Any:
        """Map the unit cube onto the region, uniformly. Takes NumPy or JAX arrays."""

    def denser(self, factor: int) -> "VectorAxis":
        return replace(self, points=self.points * factor)  # type: ignore[type-var]

    def _check_sizes(self, shape: Any) -> None:
        sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
        checked = (
            size if isinstance(size, str) else whole_number(size, "a vector's size", least=1)
            for size in sizes
        )
        object.__setattr__(self, "shape", tuple(checked))
        object.__setattr__(self, "points", whole_number(self.points, "points", least=1))


@dataclass(frozen=True, eq=False)
class Box(VectorAxis):
    """`points` arrays of the given shape, with entries between `low` and `high` (numbers or arrays)."""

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

    def shape_at(self, static: Mapping[str, Any]) -> tuple[int, ...]:
        shape = super().shape_at(static)
        for end in (self.low, self.high):
            if end.ndim > len(shape) or any(
                a not in (1, b) for a, b in zip(end.shape[::-1], shape[::-1], strict=False)
            ):
                remedy = f" Set {' and '.join(self.size_names)} to match." if self.size_names else ""
                raise InputError(f"values of shape {end.shape} do not fit a vector of shape {shape}.{remedy}")
        return shape

    def from_unit(self, unit: Any) -> Any:
        return unit * (self.high - self.low) + self.low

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

    def from_unit(self, unit: Any) -> Any:
        exponentials = -unit.__array_namespace__().log(unit)
        return exponentials / exponentials.sum(axis=-1, keepdims=True)

    def __str__(self) -> str:
        return f"{self.size} distributions over {self.n} items"


def name_number(name: str) -> int:
    """A stable number for an axis's name, never 0: stream 0 belongs to the draws."""
    return zlib.crc32(name.encode()) >> 1 | 1


def _check_ends(axis: Range | Integers, low: float, high: float) -> None:
    ordered(low, high, "the range")
    if axis.log and low <= 0:
        raise InputError(f"a log range must start above 0, not at {low:g}")
    if axis.points is not None:
        points = whole_number(axis.points, "a range's points (its ends count)", least=1 if low == high else 2)
        object.__setattr__(axis, "points", points)
    object.__setattr__(axis, "low", low)
    object.__setattr__(axis, "high", high)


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


def _describe_span(axis: Range | Integers) -> str:
    if axis.size == 1:
        return f"{axis.low:g}"
    return f"{axis.low:g} to {axis.high:g} ({axis.size:,} points{', log' if axis.log else ''})"


def _label(value: Any) -> Any:
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return getattr(value, "__name__", None) or str(value)
