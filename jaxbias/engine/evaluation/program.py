"""A claim at one static choice, as something that runs at any points."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.statistics import GROUPS, Draws, Groups, Summary
from jaxbias.engine.claims.statistics.base import Bounds
from jaxbias.engine.evaluation.arithmetic.shake import from_inputs_alone
from jaxbias.engine.evaluation.exact import ExactProgram
from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.evaluation.tracing import Arguments
from jaxbias.runtime.chunks import Take, rows_of
from jaxbias.runtime.products import Product
from jaxbias.runtime.settings import FIRST_DRAWS, Settings

DRAWS_SHAKEN = 4
# In points. From here on, a sweep repays a program that is made for it.
LONG_SWEEP = 2**20
# A grid uses the draws below this number, so what a search finds is confirmed on draws that it never saw.
FIRST_SEARCH_DRAW = 2**31


class Points(NamedTuple):
    """Some points that share a static choice, and the run's key."""

    take: Take
    number: int
    root: Array

    @classmethod
    def listed(cls, batch: Arguments, number: int, seed: int) -> "Points":
        return cls(rows_of(dict(batch)), number, root_key(seed))

    @classmethod
    def of(cls, grid: Grid, block: Block, positions: np.ndarray) -> "Points":
        """At flat `positions` in a block. Vectors are gathered a chunk at a time, since all might not fit."""
        chosen = positions if len(positions) < block.size else slice(None)
        # Broadcasting is many times quicker than dividing out each position.
        indices = dict(zip(grid.names, np.indices(block.shape, sparse=True), strict=True))
        tables = grid.tables(block)
        # A product is run from its tables, and never asks for these.
        offsets = cache(lambda name: np.broadcast_to(indices[name], block.shape).ravel()[chosen])
        static = grid.static_at(block.index((0,) * len(grid.names)))

        def take(rows: Any) -> dict[str, np.ndarray]:
            return grid.placed(
                static, {name: table.take(offsets(name)[rows], axis=0) for name, table in tables.items()}
            )

        is_a_product = (
            grid.size >= LONG_SWEEP and len(positions) == block.size and not grid.moves(static, tables)
        )
        return cls(Product(take, tables) if is_a_product else take, len(positions), root_key(grid.seed))

    def part(self, start: int, most: int) -> "Points":
        rows = np.arange(start, min(start + most, self.number))
        return Points(rows_of(self.take(rows)), len(rows), self.root)


@lru_cache(maxsize=8)
def root_key(seed: int) -> Array:
    return jax.random.key(np.uint32(seed))


@dataclass(frozen=True)
class Trace:
    """What tracing a claim at one point shows."""

    shape: tuple[int, ...]
    bytes: int
    work: int
    """Of one deterministic sweep at one point, so without the draws."""
    draw_work: int
    dtype: np.dtype
    """The least precise of its outputs."""
    is_event: bool
    """Observed is true or false."""
    is_whole: bool
    """Observed and the formulas are whole numbers."""
    may_wrap: bool = False
    is_approximate: bool = False
    """It calls a library's series or solver."""


class Program(ABC):
    def __init__(self, claim: Claim, static: Mapping[str, Any], settings: Settings) -> None:
        self.claim, self.static, self.settings = claim, static, settings

    @property
    @abstractmethod
    def trace(self) -> Trace: ...

    def trace_at(self, points: Points) -> Trace:
        """The points meet the hypotheses, so a function that must be run to be known can be run there."""
        return self.trace

    @property
    @abstractmethod
    def exact(self) -> ExactProgram:
        """Raises `NoBallForm` if it is not traced."""

    @property
    def has_float32(self) -> bool:
        """In a constant or in a step, as far as can be seen."""
        return False

    @property
    def has_invariants(self) -> bool:
        return False

    @property
    def ball_effort(self) -> float:
        """Roughly, of one point. It is infinite where there are no balls."""
        return math.inf

    @abstractmethod
    def fingerprint(self, points: Points) -> str:
        """Changes with what it computes: at these points, or if it can tell, at any."""

    def work(self, draws: int) -> int:
        """Of one point with so many draws."""
        return self.trace.work + draws * self.trace.draw_work

    @abstractmethod
    def hypotheses(self, points: Points) -> np.ndarray:
        """At each point, at least 0 where the hypotheses hold."""

    @abstractmethod
    def start_values(self, points: Points) -> Callable[[], dict[str, np.ndarray]]:
        """The formulas at each point, and `observed` too unless it is random. Calling the result waits for them."""

    @abstractmethod
    def rounding(self, points: Points) -> dict[str, np.ndarray]:
        """The rounding error of each value that is compared. For a random claim, the largest of a few draws'."""

    def least_rounding(self, points: Points) -> dict[str, np.ndarray]:
        """No more than `rounding`, and often nearly as much, with nothing new to compile."""
        eps = float(np.finfo(self.settings.dtype).eps)
        return compared(
            from_inputs_alone(lambda take: self.start_values(points._replace(take=take)), points.take, eps)
        )

    def raised_at(self, arguments: Arguments) -> str | None:
        """What a function raised at this point, if that is why its value there is NaN."""
        return None

    @abstractmethod
    def draws(self, points: Points, numbers: range) -> Draws:
        """The numbered draws themselves, with the axes (point, output entry, draw)."""

    @property
    @abstractmethod
    def points_drawn_together(self) -> int: ...

    def draw(
        self, points: Points, numbers: range, into: Groups, rows: np.ndarray, tick: Callable[[], None]
    ) -> None:
        """Add the numbered draws at each point to that point's row of `into`."""
        estimator, size = self.claim.estimator, self.points_drawn_together
        for start in range(0, points.number, size):
            part, own = points.part(start, size), rows[start : start + size]
            kept = rows_of(into)(own)
            for first in numbers[::FIRST_DRAWS]:
                draws = self.draws(part, range(first, first + FIRST_DRAWS))
                grouped = {name: array.reshape(*array.shape[:2], -1, GROUPS) for name, array in draws.items()}
                kept = estimator.merge(kept, estimator.reduce(grouped, self.claim.bounds))
                tick()
            for name, array in into.items():
                array[own] = kept[name]

    def summary(self, points: Points, numbers: range, risk: float, bounds: Bounds = None) -> Summary:
        """The claim's statistic on the numbered draws, with the axes (point, output entry)."""
        estimator, trace = self.claim.estimator, self.trace_at(points)
        groups = estimator.empty(points.number, math.prod(trace.shape))
        self.draw(points, numbers, groups, np.arange(points.number), lambda: None)
        return estimator.summarise(groups, risk, bounds, trace.dtype)

    def estimates(self, points: Points, numbers: range) -> dict[str, np.ndarray]:
        """The values, with plain estimates from the numbered draws where they are random."""
        values = self.start_values(points)()
        if not self.claim.random:
            return values
        size = self.points_drawn_together
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            parts = [
                self.claim.estimator.of(self.draws(points.part(start, size), numbers))
                for start in range(0, points.number, size)
            ]
        return values | jax.tree.map(
            lambda *rows: np.concatenate(rows).reshape(-1, *self.trace.shape), *parts
        )


class Site(NamedTuple):
    """One entry of the output at one point."""

    program: Program
    arguments: Arguments
    root: Array
    entry: tuple[int, ...] = ()

    @property
    def point(self) -> tuple[Any, ...]:
        """It is the same for every entry there."""
        return self.program, *(np.asarray(self.arguments[name]).tobytes() for name in sorted(self.arguments))


def compared(values: Mapping[str, Any]) -> dict[str, Any]:
    """An order's rate only scales the error, so its own rounding is no part of that."""
    return {name: array for name, array in values.items() if name != "rate"}
