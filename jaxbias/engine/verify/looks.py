"""A random claim on one block: draw, judge, and draw twice as many wherever that left it unclear."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from jaxbias.engine.claims.statistics import Summary
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.evaluation.tolerance import relative_rounding
from jaxbias.engine.verify.judges.block import BlockJudge
from jaxbias.engine.verify.judges.evidence import Evidence, Judgement
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.estimates import Estimate
from jaxbias.runtime.settings import FIRST_DRAWS, Progress

# Without bounds, a rare large draw could still be unseen, so refuting takes this many draws.
DRAWS_TO_REFUTE = 2**16
# Equal draws are believed after this many, and a tail that is still heavy is given up.
DRAWS_TO_SETTLE = 2**22


@dataclass(frozen=True)
class Sampled:
    evidence: Evidence
    judgement: Judgement
    estimate: Summary
    draws: np.ndarray
    not_finite: np.ndarray
    out_of_bounds: np.ndarray
    """The draw furthest outside the declared bounds, or NaN."""


def look_sizes(budget: int) -> list[int]:
    """The number of draws at each look. The last is the budget, rounded up to a power of two."""
    return [FIRST_DRAWS << look for look in range(math.ceil(math.log2(budget / FIRST_DRAWS)) + 1)]


class Sampler:
    def __init__(
        self, evaluator: Evaluator, grid: Grid, judge: BlockJudge, block: Block, met: np.ndarray
    ) -> None:
        self.evaluator, self.grid, self.judge, self.block, self.met = evaluator, grid, judge, block, met
        self.bounds = evaluator.claim.bounds
        self.looks = look_sizes(evaluator.settings.draws)
        self.shape = (*block.shape, *judge.shape)
        entries = math.prod(judge.shape)
        # A union bound over every value and every look.
        self.risk = evaluator.settings.risk / (grid.size * entries * len(self.looks))
        self.formulas = evaluator.start_values(grid, block, met, judge.shape)()
        self.groups = evaluator.claim.statistic.empty(block.size, entries)
        self.draws = np.zeros(block.size, dtype=np.int64)
        self.kept = [np.full((block.size, entries), start) for start in (np.nan, np.nan, False, False)]

    def run(self, progress: Progress, *, one_look: bool) -> Sampled:
        """`one_look` is for when the verdict is already known, and the block is only for the figure."""
        active = self.met
        for look, draws in enumerate(self.looks):
            self._draw(active, draws, partial(progress, look / len(self.looks)))
            sampled = self._judge()
            failed = sampled.not_finite.any() or np.isfinite(sampled.out_of_bounds).any()
            active = self._unclear(sampled) & (self.draws.reshape(self.block.shape) == draws)
            if one_look or failed or sampled.judgement.broken.any() or not active.any():
                break
        return sampled

    def _draw(self, active: np.ndarray, draws: int, tick: Callable[[], None]) -> None:
        rows = np.flatnonzero(active)
        numbers = range(int(self.draws.max()), draws)
        for part in self.evaluator.parts(self.grid, self.block, active):
            self.evaluator.drawer(part.program).draw(part.points, numbers, self.groups, part.rows, tick)
        self.draws[rows] = draws
        found, *flags = self.evaluator.claim.statistic.summarise(
            rows_of(self.groups)(rows), draws, self.risk, self.bounds, relative_rounding(self.judge.dtype)
        )
        for kept, new in zip(self.kept, (found.value, found.high - found.value, *flags), strict=True):
            kept[rows] = new

    def _judge(self) -> Sampled:
        mean, half_width, *flags = (array.reshape(self.shape) for array in self.kept)
        current = Summary(Estimate.around(mean, half_width), *flags)
        draws = np.broadcast_to(
            self.draws.reshape(*self.block.shape, *[1] * len(self.judge.shape)), self.shape
        )
        finite = np.isfinite(self.groups["total"]).all(axis=-1).reshape(self.shape)
        for formula in self.formulas.values():
            finite &= np.isfinite(formula)
        budget = self.looks[-1]
        width = np.where(current.heavy, np.inf, half_width)
        refute_width, too_early = width, width
        if not self.bounds:
            refute_width = np.where(current.constant | (draws < min(DRAWS_TO_REFUTE, budget)), np.inf, width)
            too_early = np.full(self.shape, np.inf)
        settled = draws >= min(DRAWS_TO_SETTLE, budget)
        evidence = Evidence(
            valid=(draws > 0) & finite,
            observed=mean,
            half_width=half_width,
            agree_width=np.where(current.constant, np.where(settled, 0.0, too_early), width),
            refute_width=refute_width,
            **self.formulas,
        )
        judgement = self.judge(self.block, evidence)
        return Sampled(evidence, judgement, current, draws, (draws > 0) & ~finite, self._out_of_bounds())

    def _out_of_bounds(self) -> np.ndarray:
        if not self.bounds:
            return np.full(self.shape, np.nan)
        low, high = self.bounds
        slack = relative_rounding(self.judge.dtype) * max(abs(low), abs(high))
        highest, lowest = self.groups["highest"].max(axis=-1), self.groups["lowest"].min(axis=-1)
        return np.select([highest > high + slack, lowest < low - slack], [highest, lowest], np.nan).reshape(
            self.shape
        )

    def _unclear(self, sampled: Sampled) -> np.ndarray:
        """The points where more draws could help."""
        unclear = sampled.judgement.undecided
        if self.judge.line is not None:
            unclear = unclear.any(axis=self.judge.line, keepdims=True) & sampled.evidence.valid
        hopeless = (
            sampled.estimate.heavy if self.bounds else sampled.estimate.heavy | sampled.estimate.constant
        )
        unclear = unclear & ~(hopeless & (sampled.draws >= DRAWS_TO_SETTLE))
        return unclear.reshape(*self.block.shape, -1).any(axis=-1)
