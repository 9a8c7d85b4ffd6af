"""What all axes of vectors and matrices share."""

import itertools
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jax.export import is_symbolic_dim

from jaxbias.engine.claims.axes.base import Axis, Shape, Space, name_number, reals
from jaxbias.engine.claims.axes.corners import corners
from jaxbias.engine.claims.axes.simpler import rounded
from jaxbias.errors import InputError
from jaxbias.runtime.checks import whole_number
from jaxbias.runtime.wording import format_value

MAX_VECTOR_SIZE = 20_000
MAX_SAMPLED_NUMBERS = 2**25


class VectorAxis(Axis):
    """Arrays spread over a region by a scrambled Sobol sequence. A size may be the name of a Choice or Sizes."""

    continuous = True
    sampled = True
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
        sizes: Any = (static[size] if isinstance(size, str) else size for size in self.shape)
        if any(map(is_symbolic_dim, sizes := tuple(sizes))):
            return sizes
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

        shape = self.unit_shape(shape)
        sobol = qmc.Sobol(math.prod(shape), rng=np.random.default_rng([seed, name_number(name)]))
        unit = sobol.random_base2(math.ceil(math.log2(self.size)))[: self.size]
        # Half a step off the sequence's lattice, so that no coordinate is exactly 0.
        return self.from_unit(unit.reshape(self.size, *shape) + 2.0**-31).__getitem__

    @property
    def fixed(self) -> bool:
        return False

    @property
    def extent(self) -> str:
        """Its text begins with the size of its grid."""
        return str(self) if self.fixed else str(self).replace(str(self.size), "all", 1)

    def simpler(self, value: np.ndarray) -> Iterator[np.ndarray]:
        return (near for near, _ in rounded(value))

    def extreme_points(self, shape: Shape, count: int, random: np.random.Generator) -> np.ndarray:
        """At most `count`, the most telling first. By default, those of the unit cube: its centre and its corners."""
        shape = self.unit_shape(shape)
        return self.from_unit(corners(math.prod(shape), count, random).reshape(-1, *shape))

    def extremes(self, points: int) -> Axis:
        most = math.inf if self.size_names else 2.0 ** min(math.prod(self.shape), 30) + 1
        return self if self.fixed else Extremes(self, int(min(points, most)))

    def pinned(self, value: Any) -> Axis:
        vector = as_vector(value)
        if not self.contains(vector):
            raise InputError(f"that is outside the domain, {self}")
        return Pinned(self, vector)

    def only_value(self, shape: Shape) -> Any:
        raise InputError("give one value")

    def denser(self, factor: int) -> "VectorAxis":
        return replace(self, points=self.points * factor)  # type: ignore[type-var]

    def coarser(self, points: int) -> "VectorAxis":
        return replace(self, points=points) if self.size > points else self  # type: ignore[type-var]

    def _check_sizes(self, shape: Any) -> None:
        sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
        checked = (
            size if isinstance(size, str) else whole_number(size, "a vector's size", least=1)
            for size in sizes
        )
        object.__setattr__(self, "shape", tuple(checked))
        object.__setattr__(self, "points", whole_number(self.points, "points", least=1))


@dataclass(frozen=True, eq=False)
class Extremes(VectorAxis):
    """The extreme points of another axis, as a grid."""

    whole: VectorAxis
    points: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", self.whole.shape)

    def table(self, shape: Shape, seed: int, name: str) -> Callable[[np.ndarray], np.ndarray]:
        listed = self.whole.extreme_points(
            shape, self.points, np.random.default_rng([seed, name_number(name)])
        )
        return lambda index: listed[index % len(listed)]

    def unit_shape(self, shape: Shape) -> Shape:
        return self.whole.unit_shape(shape)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return self.whole.from_unit(unit)

    def argument(self, value: Any, root: Any, name: str) -> Any:
        return self.whole.argument(value, root, name)

    def plain_argument(self, value: Any, seed: int, name: str) -> Any:
        return self.whole.plain_argument(value, seed, name)


@dataclass(frozen=True, eq=False)
class Pinned(VectorAxis):
    """One value of another axis, which still says what the domain is."""

    whole: VectorAxis
    value: np.ndarray
    points: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", self.whole.shape)

    def shape_at(self, static: Mapping[str, Any]) -> Shape:
        shape = super().shape_at(static)
        if shape != self.value.shape:
            raise misfit(self, self.value, shape)
        return shape

    @property
    def fixed(self) -> bool:
        return True

    @property
    def limits(self) -> tuple[Any, Any]:
        return self.whole.limits

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return self.value + 0 * unit

    def contains(self, value: Any) -> bool:
        return np.array_equal(value, self.value)

    def exact(self, value: np.ndarray) -> np.ndarray:
        return self.whole.exact(value)

    def symbolic(self, space: Space, shape: Shape) -> Any:
        return reals(space, self.value, self.value, shape)

    def scale(self, value: Any) -> Any:
        return self.whole.scale(value)

    def tangent(self, value: np.ndarray, vector: np.ndarray) -> np.ndarray:
        return self.whole.tangent(value, vector)

    def pull_back(self, unit: np.ndarray, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return np.zeros_like(gradient)

    def denser(self, factor: int) -> VectorAxis:
        return self

    def pinned(self, value: Any) -> Axis:
        return self.whole.pinned(value)

    def only_value(self, shape: Shape) -> Any:
        if shape != self.value.shape:
            raise InputError(f"it needs the shape {shape}")
        return self.value

    def as_text(self) -> str:
        return json.dumps(self.value.tolist(), separators=(",", ":"))

    def __str__(self) -> str:
        return f"{format_value(self.value.tolist())}, in place of {self.whole}"


def distinct(candidates: Iterable[np.ndarray], count: int) -> np.ndarray:
    """The first `count` that differ, or as many as there are."""
    found: dict[bytes, np.ndarray] = {}
    for candidate in itertools.islice(candidates, 8 * count):
        found.setdefault((candidate + 0.0).tobytes(), candidate + 0.0)
        if len(found) == count:
            break
    return np.array(list(found.values()))


def misfit(axis: VectorAxis, values: np.ndarray, shape: Shape) -> InputError:
    remedy = f" Set {' and '.join(axis.size_names)} to match." if axis.size_names else ""
    return InputError(f"values of shape {values.shape} do not fit a vector of shape {shape}.{remedy}")


def as_vector(value: Any) -> np.ndarray:
    try:
        vector = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise InputError("a vector takes numbers in rows of equal length") from None
    if not vector.size:
        raise InputError("the list is empty")
    return vector
