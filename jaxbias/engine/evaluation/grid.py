"""A claim's grid: the product of its axes, visited in rectangular blocks and never held whole."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes import Axis, Choice, Shape
from jaxbias.engine.claims.axes.choice import MAX_STATIC_CHOICES
from jaxbias.engine.claims.claim import Claim
from jaxbias.errors import InputError
from jaxbias.runtime.chunks import evenly

Static = tuple[int, ...]
"""An index into each Choice: one compiled program."""


@dataclass(frozen=True)
class Block:
    """A rectangle of grid points: a run of indices along each axis."""

    runs: tuple[range, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(run) for run in self.runs)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(slice(run.start, run.stop) for run in self.runs)

    def index(self, offsets: tuple[int, ...]) -> tuple[int, ...]:
        """The grid index of a point, from its offsets in the block. Further offsets are ignored."""
        return tuple(run[offset] for run, offset in zip(self.runs, offsets, strict=False))

    def split(self, capacity: int, *, line: int | None = None, whole_line: bool = False) -> Iterator["Block"]:
        """Blocks of about `capacity` points. Pieces of a line follow each other, in order."""
        order = sorted(range(len(self.runs)), key=lambda axis: axis == line)
        extents, room = {}, capacity
        for axis in reversed(order):
            length = len(self.runs[axis])
            extents[axis] = length if axis == line and whole_line else evenly(length, max(room, 1))
            room //= extents[axis]
        starts = (range(0, len(self.runs[axis]), extents[axis]) for axis in order)
        for corner in itertools.product(*starts):
            start = dict(zip(order, corner, strict=True))
            yield Block(tuple(run[start[axis] :][: extents[axis]] for axis, run in enumerate(self.runs)))


class Grid:
    def __init__(self, claim: Claim, seed: int, *, swept: bool = True, at_edges: bool = False) -> None:
        """A grid `at_edges` is our own choice of extreme points, where a formula may be 0/0 without any fault."""
        self.at_edges = at_edges
        # A claim without parameters still has one point.
        self.axes: Mapping[str, Axis] = claim.over or {"point": Choice(0)}
        self.names = list(self.axes)
        self.parameters = list(claim.over)
        self.shape = tuple(axis.size for axis in self.axes.values())
        self.size = math.prod(self.shape)
        self.choices = claim.choices if claim.over else {"point": Choice(0)}
        self.seed, self._claim = seed, claim
        self._tables: dict[str, tuple[Shape, Callable[[np.ndarray], np.ndarray]]] = {}
        if swept:
            self._check_size(claim)
        self._check_choices(claim)

    def static_values(self, static: Static) -> dict[str, Any]:
        return {name: axis.values[at] for (name, axis), at in zip(self.choices.items(), static, strict=True)}

    def static_of(self, index: tuple[int, ...]) -> Static:
        return tuple(index[self.names.index(name)] for name in self.choices)

    def static_at(self, index: tuple[int, ...]) -> dict[str, Any]:
        return self.static_values(self.static_of(index))

    def arguments(self, static: Mapping[str, Any], indices: np.ndarray, rows: Any) -> dict[str, np.ndarray]:
        """The traced parameters at some `rows` of a list of grid indices."""
        traced = [(axis, name) for axis, name in enumerate(self.names) if name not in self.choices]
        return self.placed(
            static, {name: self.values(name, indices[rows, axis], static) for axis, name in traced}
        )

    def placed(self, static: Mapping[str, Any], batch: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """`values` gives a dependent range as shares, and this puts each between the ends at its point."""
        return self._claim.placed(self.axes, static, batch, on_grid=True)

    def moves(self, static: Mapping[str, Any], tables: Mapping[str, np.ndarray]) -> bool:
        """Whether `placed` may change these values. It hands back the very arrays that it leaves alone."""
        first = {name: table[:1] for name, table in tables.items()}
        return any(placed is not first[name] for name, placed in self.placed(static, first).items())

    def numbers(self, name: str, block: Block | None = None) -> np.ndarray:
        """A number's value at each point of a block, or of the whole grid."""
        block = block or Block(tuple(map(range, self.shape)))
        start = block.index((0,) * len(self.names))
        if not self.axes[name].follows:
            at = self.names.index(name)
            index = np.indices(block.shape, sparse=True)[at] + start[at]
            return np.broadcast_to(self.axes[name].coordinates(index), block.shape)
        indices, found = np.argwhere(np.ones(block.shape, bool)) + start, np.empty(block.size)
        for piece in self.by_choice(block):
            first = piece.index((0,) * len(start))
            same = [self.names.index(choice) for choice in self.choices]
            rows = np.flatnonzero(np.all(indices[:, same] == np.array(first)[same], axis=1))
            found[rows] = self.arguments(self.static_at(first), indices, rows)[name]
        return found.reshape(block.shape)

    def by_choice(self, block: Block | None = None, *, keep: str | None = None) -> Iterator[Block]:
        """The block, or the whole grid, cut so that each Choice but `keep` has one value."""
        runs = block.runs if block else tuple(range(size) for size in self.shape)
        options = [
            [range(at, at + 1) for at in run] if name in self.choices and name != keep else [run]
            for name, run in zip(self.names, runs, strict=True)
        ]
        return (Block(chosen) for chosen in itertools.product(*options))

    def tables(self, block: Block) -> dict[str, np.ndarray]:
        """Each traced axis's values along a block that has one static choice."""
        static = self.static_at(block.index((0,) * len(self.names)))
        return {
            name: self.values(name, np.arange(run.start, run.stop), static)
            for name, run in zip(self.names, block.runs, strict=True)
            if name not in self.choices
        }

    def values(self, name: str, index: np.ndarray, static: Mapping[str, Any]) -> np.ndarray:
        axis = self.axes[name]
        shape = axis.shape_at(static)
        if name not in self._tables or self._tables[name][0] != shape:
            self._tables[name] = shape, axis.table(shape, self.seed, name)
        return self._tables[name][1](index)

    def point(self, index: tuple[int, ...]) -> dict[str, Any]:
        """The parameters at a grid index, as JSON can hold them."""
        traced = self.arguments(self.static_at(index), np.array([index]), slice(1))
        return {
            name: self.choices[name].labels[at] if name in self.choices else traced[name][0].tolist()
            for name, at in zip(self.parameters, index, strict=False)
        }

    def _check_size(self, claim: Claim) -> None:
        limit = claim.budget.grid
        if self.size > limit:
            sizes = " × ".join(f"{name} {size:,}" for name, size in zip(self.names, self.shape, strict=True))
            raise InputError(
                f"{claim.id}: the grid has {self.size:,} points ({sizes}), past the limit of {limit:,}"
                f"{claim.budget.name}. Ask for fewer points, or use a Box"
            )

    def _check_choices(self, claim: Claim) -> None:
        sizes_of_choices = [axis.size for axis in self.choices.values()]
        if math.prod(sizes_of_choices) > MAX_STATIC_CHOICES:
            raise InputError(
                f"{claim.id}: its Choices make {math.prod(sizes_of_choices):,} programs to compile, past the "
                f"limit of {MAX_STATIC_CHOICES:,}. Use Range or Integers for what need not be static"
            )
        for static in itertools.product(*map(range, sizes_of_choices)):
            for name, axis in self.axes.items():
                try:
                    axis.shape_at(self.static_values(static))
                except InputError as error:
                    raise InputError(f"{claim.id}: `{name}`: {error}") from None
