"""The sphere and the ball."""

import itertools
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from flint import arb

from jaxbias.engine.claims.axes.base import Shape, Space, reals
from jaxbias.engine.claims.axes.curved import Curved, normal_numbers, unit_numbers
from jaxbias.engine.claims.axes.vectors import distinct
from jaxbias.engine.meaning.literals import read
from jaxbias.errors import InputError
from jaxbias.runtime.checks import finite_number


@dataclass(frozen=True)
class Sphere(Curved):
    """Vectors of length 1, spread evenly over all directions. The extreme points are the axes and the diagonals.

    Args:
        n: The number of entries, or the name of a Choice.
        points: How many vectors the grid has.
    """

    _takes = "A Sphere takes a vector of length 1, such as [0.6,0.8]"

    n: int | str
    _: KW_ONLY
    points: int = 64
    shape: Any = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._check_sizes((self.n,))

    @property
    def limits(self) -> tuple[Any, Any]:
        return -1.0, 1.0

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return _direction(normal_numbers(unit))

    def to_unit(self, value: np.ndarray) -> np.ndarray:
        return unit_numbers(value, 1)

    def nearest(self, values: np.ndarray) -> np.ndarray:
        return _direction(values)

    def extreme_points(self, shape: Shape, count: int, random: np.random.Generator) -> np.ndarray:
        return _axes_and_diagonals(shape[0], count, random)

    def exact(self, value: np.ndarray) -> np.ndarray:
        return value / (value @ value).sqrt()

    def symbolic(self, space: Space, shape: Shape) -> Any:
        vector = reals(space, *self.limits, shape)
        space.require(vector @ vector - 1, "==")
        return vector

    def tangent(self, value: np.ndarray, vector: np.ndarray) -> np.ndarray:
        return _across(value, vector)

    def __str__(self) -> str:
        return f"{self.size} unit vectors of size {self.n}"


@dataclass(frozen=True)
class Ball(Curved):
    """Vectors of length at most `radius`, spread evenly by volume. The extreme points are 0 and some of the surface.

    Args:
        n: The number of entries, or the name of a Choice.
        radius: Above 0.
        points: How many vectors the grid has.
    """

    _takes = "A Ball takes a vector that is no longer than its radius"

    n: int | str
    radius: float = 1.0
    _: KW_ONLY
    points: int = 64
    shape: Any = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._check_sizes((self.n,))
        object.__setattr__(self, "radius", finite_number(self.radius, "a Ball's radius"))
        if self.radius <= 0:
            raise InputError(f"a Ball's radius must be above 0, not {self.radius:g}")

    @property
    def limits(self) -> tuple[Any, Any]:
        return -self.radius, self.radius

    def unit_shape(self, shape: Shape) -> Shape:
        """A direction, and the share of the volume that is nearer the centre."""
        return (shape[0] + 1,)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        length = self.radius * unit[..., -1:] ** (1 / (unit.shape[-1] - 1))
        return length * _direction(normal_numbers(unit[..., :-1]))

    def to_unit(self, value: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [unit_numbers(value, 1), (_length(value) / self.radius) ** value.shape[-1]], axis=-1
        )

    def nearest(self, values: np.ndarray) -> np.ndarray:
        return values / np.maximum(_length(values) / self.radius, 1)

    def extreme_points(self, shape: Shape, count: int, random: np.random.Generator) -> np.ndarray:
        """A quarter are anywhere on the surface, which in few dimensions has few axes and diagonals."""
        surface = _axes_and_diagonals(shape[0], count - count // 4, random)
        anywhere = _direction(random.normal(size=(count, *shape)))
        return self.radius * np.concatenate([np.zeros((1, *shape)), surface, anywhere])[:count]

    def centre(self, shape: Shape) -> Any:
        return np.zeros(shape)

    def exact(self, value: np.ndarray) -> np.ndarray:
        length = (value @ value).sqrt()
        return (
            value * (arb(*read(float(self.radius))) / length) if length > self.radius * (1 - 1e-13) else value
        )

    def symbolic(self, space: Space, shape: Shape) -> Any:
        vector = reals(space, *self.limits, shape)
        radius = space.number(self.radius)
        space.require(radius * radius - vector @ vector, ">=")
        return vector

    def pull_back(self, unit: np.ndarray, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        direction = _direction(normal_numbers(unit[..., :-1]))
        outwards = np.sum(gradient * direction, axis=-1, keepdims=True) / value.shape[-1]
        return np.concatenate(
            [_across(direction, gradient) * _length(value), outwards * self.radius], axis=-1
        )

    def scale(self, value: Any) -> Any:
        return self.radius

    def __str__(self) -> str:
        return f"{self.size} vectors of size {self.n} and length at most {self.radius:g}"


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def _direction(vectors: np.ndarray) -> np.ndarray:
    """That of 0 is the diagonal."""
    vectors = np.where(_length(vectors) > 0, vectors, 1.0)
    return vectors / _length(vectors)


def _across(direction: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return vector - direction * np.sum(direction * vector, axis=-1, keepdims=True)


def _axes_and_diagonals(size: int, count: int, random: np.random.Generator) -> np.ndarray:
    """Both ways along the first axis, the diagonal and the last axis. Then any signs, on any number of entries."""
    entry = np.arange(size)
    first = [sign * line for line in (entry == 0, entry >= 0, entry == size - 1) for sign in (1.0, -1.0)]
    contrast = [(entry == 0) - 1 / size, 1 / size - (entry == 0)] * (size > 1)

    def drawn(turn: int) -> np.ndarray:
        used = (1, 2, size, random.integers(size) + 1)[turn % 4]
        return random.choice([-1.0, 1.0], size) * (random.permutation(size) < used)

    return _direction(distinct(itertools.chain(first, contrast, map(drawn, itertools.count())), count))
