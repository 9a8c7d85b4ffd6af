"""Vectors and matrices in a region."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes.base import Axis, Shape, name_number
from jaxbias.engine.claims.axes.simpler import rounded
from jaxbias.engine.claims.axes.text import Span
from jaxbias.errors import InputError
from jaxbias.runtime.checks import ordered, whole_number

MAX_VECTOR_SIZE = 20_000
MAX_SAMPLED_NUMBERS = 2**25
# Keeps a probability off the simplex's faces, where a logarithm has no gradient.
OFF_THE_FACE = 1e-9


class VectorAxis(Axis):
    """Arrays spread over a region by a scrambled Sobol sequence. A size may be the name of a Choice."""

    continuous = True
    separable = False

    shape: Any
    points: int

    @property
    def size(self) -> int:
        return self.points

    @property
    def size_names(self) -> list[str]:
        return [size for size in self.shape if isinstance(size, str)]

    def shape_at(self, static: Mapping[str, Any]) -> Shape:
        sizes = (static[size] if isinstance(size, str) else size for size in self.shape)
        shape = tuple(whole_number(size, "a vector's size", least=1) for size in sizes)
        if math.prod(shape) > MAX_VECTOR_SIZE or math.prod(shape) * self.size > MAX_SAMPLED_NUMBERS:
            raise InputError(
                f"{self.size:,} vectors of shape {shape} are past the limit of {MAX_VECTOR_SIZE:,} numbers "
                f"each and {MAX_SAMPLED_NUMBERS:,} in all: ask for fewer points or a smaller shape"
            )
        return shape

    def table(self, shape: Shape, seed: int, name: str) -> Callable[[np.ndarray], np.ndarray]:
        """The name enters the seed, so that two axes are not copies."""
        from scipy.stats import qmc

        sobol = qmc.Sobol(math.prod(shape), rng=np.random.default_rng([seed, name_number(name)]))
        unit = sobol.random_base2(math.ceil(math.log2(self.size)))[: self.size]
        # Half a step off the sequence's lattice, so that no coordinate is exactly 0.
        return self.from_unit(unit.reshape(self.size, *shape) + 2.0**-31).__getitem__

    @property
    def fixed(self) -> bool:
        return False

    def simpler(self, value: np.ndarray) -> Iterator[np.ndarray]:
        return (near for near, _ in rounded(value))

    def pinned(self, value: Any) -> Axis:
        vector = _vector(value)
        return Box(vector, vector, self.shape)

    def only_value(self, shape: Shape) -> Any:
        raise InputError("give one value")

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
                remedy = f" Set {' and '.join(self.size_names)} to match." if self.size_names else ""
                raise InputError(f"values of shape {end.shape} do not fit a vector of shape {shape}.{remedy}")
        return shape

    @property
    def fixed(self) -> bool:
        return bool(np.all(self.low == self.high))

    @property
    def limits(self) -> tuple[Any, Any]:
        return self.low, self.high

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return unit * (self.high - self.low) + self.low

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

    def contains(self, value: Any) -> bool:
        return bool(value.min() >= 0 and np.isclose(value.sum(), 1, rtol=1e-14, atol=0))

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
        vector = _vector(value)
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


def _vector(value: Any) -> np.ndarray:
    try:
        vector = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise InputError("a vector takes numbers in rows of equal length") from None
    if not vector.size:
        raise InputError("the list is empty")
    return vector
