"""What every axis can do. The engine asks these, and never which kind of axis it has."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Protocol

import numpy as np

from jaxbias.engine.claims.axes.text import Span, literal
from jaxbias.errors import InputError

Shape = tuple[int, ...]


class Space(Protocol):
    """Where a proof's variables are declared. Its numbers are exact, and have +, − and ×."""

    def number(self, value: float) -> Any: ...

    def real(self, low: float, high: float) -> Any:
        """A new variable. An end may be infinite."""

    def of_any_length(self, low: float, high: float, shape: Shape) -> np.ndarray:
        """A new array with a symbolic size. Along such an axis, one entry stands for all."""

    def summed(self, array: np.ndarray, shape: Shape) -> np.ndarray:
        """The sums of its rows, with the last axis kept."""

    def require(self, value: Any, how: str) -> None:
        """Keeps the points at which the value is "==", ">=" or ">" 0."""


class Axis(ABC):
    """One parameter's domain, with a finite grid in it."""

    static: ClassVar[bool] = False
    """Each value is compiled apart."""
    continuous: ClassVar[bool] = False
    sampled: ClassVar[bool] = False
    """Its grid is spread over the inside of its domain, and has no extreme point."""
    ordered: ClassVar[bool] = False
    """Its values are numbers on a line."""
    separable: ClassVar[bool] = True
    """Each entry moves on its own, over a range of its own."""
    log: bool = False

    # The grid.

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    def size_names(self) -> list[str]:
        """The Choices and Sizes that set the shape of a value."""
        return []

    def shape_at(self, static: Mapping[str, Any]) -> Shape:
        return ()

    @property
    def depends(self) -> bool:
        """Whether an end is a function of other parameters."""
        return False

    @property
    def follows(self) -> bool:
        """Whether its grid and its map from the cube give shares of a range whose ends move."""
        return False

    @property
    def envelope(self) -> "Axis":
        """An axis with fixed ends, which has all the values that this one can take."""
        return self

    @property
    def written(self) -> "Axis":
        """As the user gave it."""
        return self

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        """What labels the values at these indices. For a number, that is the value itself."""
        return index

    def table(self, shape: Shape, seed: int, name: str) -> Callable[[np.ndarray], np.ndarray]:
        """Gives the values at any indices."""
        return self.coordinates

    def denser(self, factor: int) -> "Axis":
        return self

    def coarser(self, points: int) -> "Axis":
        return self

    def argument(self, value: Any, root: Any, name: str) -> Any:
        """What a claim's functions receive for a value. `root` is the run's key."""
        return value

    def plain_argument(self, value: Any, seed: int, name: str) -> Any:
        """The same where they are not traced. Python's whole numbers never wrap, and an array is theirs to change."""
        if self.static:
            return value
        return np.array(value, dtype=float)[()] if self.continuous else int(value)

    def check_line(self, name: str) -> None:
        """Refuses if a relation cannot run along it."""
        if not self.ordered:
            raise InputError(
                f"the relation runs along `{name}`, which must be a Range, Integers or a Choice of numbers"
            )

    # The whole domain.

    @property
    def fixed(self) -> bool:
        """Whether the domain has one value."""
        return self.size == 1

    @property
    def numeric(self) -> bool:
        """Whether the functions get numbers or arrays, of which a formula can speak."""
        return self.continuous or self.ordered

    @property
    def has_gaps(self) -> bool:
        """Whether the domain has values that the grid lacks."""
        return self.continuous and not self.fixed

    @property
    def endless(self) -> bool:
        """Whether it lacks an end, so that no grid or search can reach all of it."""
        return False

    def going_to(self, real: float, whole: int) -> "Axis":
        """If it has no end, and the user has not said how far to try it: tried so far."""
        return self

    @property
    def tried(self) -> str:
        """If it has no end: how far it is tried, in words."""
        return str(self)

    @property
    def limits(self) -> tuple[Any, Any]:
        """The least and the greatest that each entry can be."""
        return -np.inf, np.inf

    @property
    def tried_limits(self) -> tuple[Any, Any]:
        """The same of the values that a grid or a search can give it."""
        return self.limits

    def unit_shape(self, shape: Shape) -> Shape:
        """Of the point of the cube that stands for a value of this shape."""
        return shape

    @abstractmethod
    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        """Maps the unit cube evenly onto the domain. Leading axes of `unit` are points."""

    def to_unit(self, value: np.ndarray) -> np.ndarray:
        """A point of the cube that maps to the value, so that a search can start there. By default, the centre."""
        return np.full(np.shape(value), 0.5)

    def extremes(self, points: int) -> "Axis":
        """The same domain, on a grid of its extreme points: at most about this many."""
        return self

    def towards_its_ends(self, points: int) -> "Axis":
        """About so many values, ever nearer to each end. A range that grows hides its worst near one."""
        return self

    def around(self, value: Any) -> "Axis":
        """A line through the value, for a figure."""
        return self.pinned(value)

    def exact(self, value: np.ndarray) -> np.ndarray:
        """A value, given as balls, moved onto the domain from which rounding has put it a little off."""
        return value

    def is_end(self, value: np.ndarray) -> Any:
        """Which entries stand for an end of the domain, and so may be rounded."""
        return np.equal(value, self.limits[0]) | np.equal(value, self.limits[1])

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """The nearest in the domain, of values that are within its `limits`. Leading axes are points."""
        return values

    def centre(self, shape: Shape) -> Any:
        return np.asarray(self.from_unit(np.full(self.unit_shape(shape), 0.5)))

    def contains(self, value: Any) -> bool:
        low, high = self.limits
        return bool(np.all((value >= low) & (value <= high)))

    def widened(self) -> "Axis":
        """What a search for a counterexample may range over."""
        return self

    def simpler(self, value: np.ndarray) -> Iterator[np.ndarray]:
        """Values that are easier to read, the simplest first. They need not be in the domain."""
        return iter(())

    # Proofs.

    any_length: ClassVar[bool] = False
    """Whether `symbolic` takes a symbolic size."""

    @property
    def extent(self) -> str:
        """Its whole domain in words, without the grid."""
        return str(self)

    @property
    def every_value(self) -> range:
        """Of an axis that is neither static nor continuous: all of its domain, in order."""
        return range(self.limits[0], self.limits[1] + 1)

    def symbolic(self, space: Space, shape: Shape) -> Any:
        """Of a continuous axis: a value in new variables, which takes all of its domain. None if there is none."""
        return None

    # Gradients, for a continuous axis.

    def tangent(self, value: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """The part of a move that stays in the domain."""
        return vector

    def per_unit(self, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """A gradient as the change over the axis's whole range."""
        return self.tangent(value, gradient)

    def pull_back(self, unit: np.ndarray, value: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """A gradient in the values, as one in the unit cube."""
        return self.per_unit(value, gradient)

    def scale(self, value: Any) -> Any:
        """How far the parameter goes over its range, at the rate that it has at `value`."""
        return 1 / value.size

    def reach(self, value: np.ndarray, direction: np.ndarray) -> tuple[float, float]:
        """How far a line through the value is worth following, backwards and forwards."""
        moving = direction != 0
        ends = np.sort([(end - value)[moving] / direction[moving] for end in self.limits], axis=0)
        return ends[0].max(), ends[1].min()

    @property
    def leeway(self) -> tuple[Any, Any]:
        """The limits of a small step. A value that is pinned still has a derivative."""
        low, high = self.limits
        return (low, high) if np.all(low < high) else (-np.inf, np.inf)

    # Other axes of the same kind, and text.

    @abstractmethod
    def pinned(self, value: Any) -> "Axis":
        """An axis that has only this value."""

    def only_value(self, shape: Shape) -> Any:
        """Of an axis of size 1."""
        return np.asarray(self.coordinates(np.zeros(1, int))[0])

    def between(self, first: Any, second: Any) -> "Axis":
        """Two values of a line, in order."""
        raise NotImplementedError

    def spanned(self, span: Span) -> "Axis":
        raise InputError(f"it takes one value, and no range. It is {self}")

    def parse(self, text: str) -> "Axis":
        """The axis that `--set NAME=text` puts in its place."""
        return self.spanned(Span.parse(text)) if ":" in text else self.pinned(literal(text))

    def as_text(self) -> str | None:
        """What `parse` reads back, or None if `--set` cannot say it."""
        return None

    def label_of(self, value: Any) -> Any:
        """A value as JSON can hold it."""
        return np.asarray(value).tolist()


def reals(space: Space, low: Any, high: Any, shape: Shape) -> np.ndarray:
    """An array of new variables."""
    if has_any_length(shape):
        return space.of_any_length(low, high, shape)
    ends = (np.broadcast_to(end, shape).flat for end in (low, high))
    return np.array(list(map(space.real, *ends)), dtype=object).reshape(shape)


def has_any_length(shape: Shape) -> bool:
    """Whether a size is symbolic, as a proof makes that of a `Sizes` axis."""
    return not all(isinstance(size, int | np.integer) for size in shape)


def name_number(name: str) -> int:
    """A stable number for an axis's name, never 0: stream 0 belongs to the draws."""
    return zlib.crc32(name.encode()) >> 1 | 1
