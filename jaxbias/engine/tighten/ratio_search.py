"""The search for the greatest ratio at one static choice."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxbias.engine.claims.budget import Search
from jaxbias.engine.claims.relations import equals
from jaxbias.engine.claims.relations.base import Formula, Relation, Values
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.program import FIRST_SEARCH_DRAW, Points
from jaxbias.engine.search.cube import Batch, Cube
from jaxbias.engine.search.differentiated import Differentiated
from jaxbias.engine.search.loop import climb, scatter
from jaxbias.engine.search.objective import LOWEST, Objective, row_of
from jaxbias.engine.search.steps import ByEvolution, ByGradient
from jaxbias.engine.tighten.ratios import plain_sides, rounded_sides, sampled_sides
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.settings import FIRST_DRAWS

STARTS, POPULATION = 64, (12, 48)
REACHES = 1, 1 / 4, 1 / 32, 1 / 512
# One standard error.
SEARCH_RISK = 0.32


class Peak(NamedTuple):
    height: float
    search: "RatioSearch"
    unit: np.ndarray
    point: Batch


@dataclass(frozen=True, kw_only=True, eq=False)
class _Ratio(Relation):
    """Its excess is the constant that a value needs, where the scale has this sign."""

    stated: Relation
    sign: int

    @property
    def functions(self) -> dict[str, Formula]:
        return self.stated.functions

    def formulas(self, results: Values, point: Mapping[str, Any]) -> dict[str, Any]:
        return self.stated.formulas(results, point)

    def pairs(self, values: Values) -> Values:
        return dict(zip(("observed", "predicted"), self.stated.as_bound().sides(values), strict=True))

    def excess(self, observed: Any, predicted: Any) -> Any:
        size = self.sign * predicted
        return jnp.where(
            size > 0, -self.stated.as_bound().side * observed / jnp.where(size > 0, size, 1), LOWEST
        )


class RatioSearch(Objective):
    """Its height is the constant that a point needs, less its noise, where the bound's scale has this `sign`."""

    def __init__(self, evaluator: Evaluator, static: Mapping[str, Any], sign: int) -> None:
        # An order's points stand alone here, and not in lines.
        super().__init__(
            evaluator, static, Cube(evaluator.claim.narrowed({}, equals(0)), static, widened=False)
        )
        self.programs, self.length = [evaluator.program(static)], 1
        self._sign, self._bound = sign, self.claim.relation.as_bound()
        self.peaks: list[Peak] = []
        """The highest of each batch that was read."""

    def run(self, known: list[tuple[Batch, int]], sharing: int, random: np.random.Generator) -> None:
        """From points that are `known` to matter, then by gradient where there is one, and then by evolution."""
        cube, claim = self.cube, self.claim
        units = [cube.units(batch, count) for batch, count in known]
        heights = [self._heights(unit, batch, None)[0] for unit, (batch, _) in zip(units, known, strict=True)]
        self.evaluations += sum(map(len, units))
        if not any(axis.has_gaps for axis in cube.axes.values()):
            return

        def add(unit: np.ndarray) -> np.ndarray:
            """All so far, the highest first."""
            units.append(unit)
            heights.append(self.read(unit).miss)
            return np.concatenate(units)[np.argsort(-np.concatenate(heights), kind="stable")]

        tries = claim.budget.evolving.points(self.work, sharing)
        best = add(cube.scatter(tries // 8, random))
        if claim.budget.ascending and cube.moving.any():
            best = add(self._ascend(best, claim.budget.ascending, sharing, random))
        size = int(np.clip(min(5 * cube.size, tries // 12), *POPULATION))
        # The best points may all be one, which would leave evolution nothing to mix.
        spreads = np.r_[0, np.geomspace(1e-4, 0.3, size - 1)][:, None]
        start = np.resize(best[:size], (size, cube.size)) + spreads * random.normal(size=(size, cube.size))
        if self.peaks:
            climb(ByEvolution(self, random), self.read(np.clip(start, 0, 1)), tries // size)

    def points(self, batch: Batch, count: int) -> Points:
        return Points.listed(batch, count, self.seed)

    def _ascend(
        self, known: np.ndarray, budget: Search, sharing: int, random: np.random.Generator
    ) -> np.ndarray:
        """Points that the gradient leads to, from the best that are `known` and from a scatter."""
        ratio = self.claim.narrowed({}, _Ratio(stated=self.claim.relation, sign=self._sign))
        objective = Differentiated(
            Evaluator(ratio, self.evaluator.settings, points=2), self.static, self.cube
        )
        if (scattered := scatter(objective, STARTS, random)) is None:
            scattered = np.resize(known, (STARTS, known.shape[1]))
        steps = budget.points(objective.work, sharing) // (STARTS * len(REACHES))
        rounds = [objective.read(np.concatenate([known[: STARTS // 4], scattered])[:STARTS])]
        for reach in REACHES:
            rounds.append(climb(ByGradient(objective, random, reach), rounds[-1], steps))
        return np.concatenate([rounds[1].unit, rounds[-1].unit])

    def _heights(self, unit: np.ndarray, batch: Batch, by_share: Any) -> tuple[Any, Any, Any]:
        program, points, turn = (
            self.programs[0],
            self.points(batch, len(unit)),
            (self._bound.side, self._sign),
        )
        if self.claim.random:
            numbers = range(
                FIRST_SEARCH_DRAW, FIRST_SEARCH_DRAW + FIRST_DRAWS * (4 if self.claim.traced else 1)
            )
            heights = (
                sampled_sides(self._bound, program, points, numbers, SEARCH_RISK).heights(*turn).max(axis=1)
            )
        else:
            heights = plain_sides(self._bound, program, points).heights(*turn).max(axis=1)
            self._discount_rounding(batch, heights)
        for row in np.argsort(-heights, kind="stable")[: 4 if self.claim.random else 1]:
            if heights[row] > -np.inf:
                self.peaks.append(Peak(float(heights[row]), self, unit[row], row_of(batch, row)))
        return heights, heights, 0.0

    def _discount_rounding(self, batch: Batch, heights: np.ndarray) -> None:
        """Only a point that would be the highest yet needs it."""
        record, program = max((peak.height for peak in self.peaks), default=-np.inf), self.programs[0]
        rows = np.argsort(-heights, kind="stable")[: np.count_nonzero(heights > record)]
        for turn in np.split(rows, range(0, len(rows), self.claim.budget.rounded_at_once)):
            if (turn := turn[heights[turn] > record]).size:
                sides = rounded_sides(self._bound, program, self.points(rows_of(batch)(turn), len(turn)))
                heights[turn] = sides.heights(self._bound.side, self._sign).max(axis=1)
                record = max(record, heights[turn].max())
