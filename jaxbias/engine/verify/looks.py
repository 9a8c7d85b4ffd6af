"""A random claim on one block: draw, judge, and draw more wherever that left it unclear."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from jaxbias.engine.claims.statistics import Summary
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.grid import Block
from jaxbias.engine.evaluation.program import Points, Program
from jaxbias.engine.judge import sampled
from jaxbias.engine.judge.exact import WITHIN_ROUNDING, swamp
from jaxbias.engine.judge.sampled import DRAWS_TO_CONCLUDE
from jaxbias.engine.verify.orders import Orders
from jaxbias.engine.verify.sites import rounding_at
from jaxbias.engine.verify.table import Layout, Table
from jaxbias.engine.verify.tally import Tally
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.precision import relative_rounding
from jaxbias.runtime.settings import FIRST_DRAWS, Progress


def look_sizes(budget: int) -> list[int]:
    """The number of draws at each look. The last is the budget, rounded up to a power of two."""
    last = 2 ** math.ceil(math.log2(budget))
    sizes = (factor * DRAWS_TO_CONCLUDE << doublings >> 1 for doublings in range(16) for factor in (2, 3))
    return sorted({FIRST_DRAWS, last, *(size for size in sizes if size < last)})


class Sampler:
    def __init__(
        self, evaluator: Evaluator, layout: Layout, block: Block, met: np.ndarray, tally: Tally, risk: float
    ) -> None:
        self._evaluator, self._layout, self._tally = evaluator, layout, tally
        self._block, self._met = block, met
        self._estimator, self._bounds = evaluator.claim.estimator, evaluator.claim.bounds
        self._within = self._bounds or ((0.0, 1.0) if layout.is_event else None)
        self._looks = look_sizes(evaluator.settings.draws)
        self._shape = (*block.shape, *layout.shape)
        entries = math.prod(layout.shape)
        # A union bound over every value and every look, and every earlier value that one could be held against.
        rivals = self._shape[layout.line or 0] if layout.relation.held_against == "earlier values" else 1
        self._risk = risk / (layout.grid.size * entries * len(self._looks) * rivals)
        points = max(layout.grid.size, math.prod(axis.size for axis in evaluator.claim.over.values()))
        budget, last = evaluator.claim.budget, self._looks[-1]
        self._limits = sampled.Draws(
            last, budget.to_settle, budget.share_near_zero * last / (points * entries)
        )
        self._rounding = np.full((2, *self._shape), np.nan)
        """Of the draws, and of a formula that is not random."""
        self._formulas = evaluator.start_values(layout.grid, block, met, layout.shape)()
        self._groups = self._estimator.empty(block.size, entries)
        self._draws = np.zeros(block.size, dtype=np.int64)
        self._kept = Summary(*(np.full((block.size, entries), start) for start in Summary()))

    def run(self, progress: Progress) -> Table:
        """Once the verdict is known, a block is only for the figure, and gets one look."""
        active = self._met
        for look, draws in enumerate(self._looks):
            self._draw(active, draws, partial(progress, look / len(self._looks)))
            table = self._judge()
            failed = (table.not_finite.any() and not self._layout.grid.at_edges) or table.out_of_bounds.any()
            active = self._unclear(table) & (self._draws.reshape(self._block.shape) == draws)
            if self._tally.settled or failed or table.broken.any() or not active.any():
                break
        table.values["observed"] = np.where(table.details["met"] > 0, table.values["observed"], np.nan)
        return table

    def _draw(self, active: np.ndarray, draws: int, tick: Callable[[], None]) -> None:
        rows, numbers = np.flatnonzero(active), range(int(self._draws.max()), draws)
        for part in self._evaluator.parts(self._layout.grid, self._block, active):
            part.program.draw(part.points, numbers, self._groups, part.rows, tick)
        self._draws[rows] = draws
        found = self._estimator.summarise(
            rows_of(self._groups)(rows), self._risk, self._within, self._layout.dtype
        )
        for kept, new in zip(self._kept, found, strict=True):
            kept[rows] = new

    def _judge(self) -> Table:
        found = Summary(*(array.reshape(self._shape) for array in self._kept))
        draws = np.broadcast_to(
            self._draws.reshape(*self._block.shape, *[1] * len(self._layout.shape)), self._shape
        )
        drawn = {"observed": found.value} | (
            {"predicted": found.predicted} if self._evaluator.claim.paired else {}
        )
        table = self._layout.table(self._block, self._formulas | drawn, self._met)
        highest, lowest = (
            pick(self._groups[end], axis=-1).reshape(self._shape)
            for end, pick in (("highest", np.max), ("lowest", np.min))
        )
        table.details = {"draws": draws, "low": found.low, "high": found.high, "highest": highest}
        self._decide(table, found if table.against is None else self._against_earlier(table, found))
        if self._bounds:
            slack = relative_rounding(self._layout.dtype) * max(map(abs, self._bounds))
            above, below = highest > self._bounds[1] + slack, lowest < self._bounds[0] - slack
            table.out_of_bounds, table.details["outside"] = above | below, np.where(above, highest, lowest)
        return table

    def _decide(self, table: Table, found: Summary) -> None:
        layout, judged = self._layout, table.judged
        # What is not judged is left out as NaN, which meets no test.
        values = table.values | {"predicted": np.where(judged, table.values["predicted"], np.nan)}
        evidence = sampled.Evidence(
            layout.relation, values, table.allowed, found, table.details["draws"], self._limits, layout.dtype
        )
        of_a_draw, of_the_value = self._rounding_for(table, evidence)
        ruling = sampled.rule(evidence, of_a_draw, of_the_value)
        table.details |= ruling.details | {"guaranteed": evidence.guaranteed | ~table.valid}
        table.details["resolution"] = np.where(judged, ruling.details["resolution"], 0.0)
        if by_rate := layout.relation.held_against == "rate":
            table.judged = judged = judged & Orders.at_the_limit(table)
        table.broken, table.undecided = judged & ruling.broken, judged & ~ruling.met & ~ruling.broken
        table.margin = np.where(judged, ruling.margin, np.nan)
        if by_rate:
            noise = np.where(found.heavy | ~evidence.enough, np.inf, found.half_width + of_the_value)
            Orders(self._evaluator, table, self._tally).settle(noise / 2, ruling.met)

    def _rounding_for(self, table: Table, evidence: sampled.Evidence) -> tuple[np.ndarray, np.ndarray]:
        """What rounding may do to a draw, and to the value."""

        def part(of_draws: bool, program: Program, points: Points) -> dict[str, np.ndarray]:
            return {
                name: error
                for name, error in program.rounding(points).items()
                if (name in program.claim.drawn) == of_draws
            }

        is_small = self._estimator.miss_of_draws(table.excess, evidence.found) < swamp(
            np.abs(table.values["predicted"])
        )
        wanted = table.judged & sampled.needs_rounding(evidence, is_small) & np.isnan(self._rounding[0])
        for kept, of_draws in zip(self._rounding, (True, False), strict=True) if wanted.any() else ():
            kept[wanted] = np.nan_to_num(
                rounding_at(self._evaluator, table, np.flatnonzero(wanted), partial(part, of_draws))
            )
        of_a_draw, of_formulas = WITHIN_ROUNDING * np.nan_to_num(self._rounding)
        return of_a_draw, np.nan_to_num(self._estimator.blurred(of_a_draw, evidence.found)) + of_formulas

    def _against_earlier(self, table: Table, found: Summary) -> Summary:
        """Each value's interval as it stands against the earlier one, whose draws it shares."""
        assert table.against is not None
        line, against = self._layout.line or 0, table.against
        groups = {name: kept.reshape(*self._shape, -1) for name, kept in self._groups.items()}
        earlier = {name: np.take_along_axis(kept, against[..., None], line) for name, kept in groups.items()}
        before = Summary(*(np.take_along_axis(array, against, line) for array in found))
        half_width, spread = np.zeros((2, *self._shape))
        if (judged := table.judged).any():
            half_width[judged], spread[judged] = self._estimator.difference(
                rows_of(groups)(judged), rows_of(earlier)(judged), self._risk
            )
        widening, constant = np.maximum(found.widening, before.widening), found.constant & before.constant
        # Equal draws show no spread, but within bounds each has an interval of its own.
        apart, met = found.high - found.low + before.high - before.low, np.minimum(found.met, before.met)
        half_width = np.where(
            constant | (met == 0), apart, half_width * np.where(np.isinf(widening), 1.0, widening)
        )
        if self._within:
            spread = np.where(constant, np.sqrt(apart * (self._within[1] - self._within[0])), spread)
        return found._replace(
            low=found.value - half_width,
            high=found.value + half_width,
            met=np.where(judged, met, found.met),
            spread=spread,
            constant=constant,
            widening=widening,
            event=np.zeros_like(constant),
        )

    def _unclear(self, table: Table) -> np.ndarray:
        """The points where more draws could help."""
        unclear = table.undecided & ~table.details["hopeless"]
        if self._layout.line is not None:
            unclear = unclear.any(axis=self._layout.line, keepdims=True) & table.valid
        return unclear.reshape(*self._block.shape, -1).any(axis=-1)
