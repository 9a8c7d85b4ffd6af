"""Gathering the evidence on an order of approximation: each line's trend on its range, and beyond it in balls."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import arb

from jaxbias.engine.evaluation.arithmetic.ball_numbers import Imprecise
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.judge import order as judge
from jaxbias.engine.judge.trends import Trend, trend
from jaxbias.engine.verify.coupled import luck_of_the_worst, worst_lines
from jaxbias.engine.verify.examiner import Examiner, Unable
from jaxbias.engine.verify.sites import rounding_at, sites_at
from jaxbias.engine.verify.table import Table
from jaxbias.engine.verify.tally import Tally
from jaxbias.runtime.compiling import SMALL_WORK

BITS = 2048
# Balls go on towards the limit, by these powers of ten below the range.
BELOW_THE_RANGE = 44, 32, 22, 14, 8, 4, 2, 1
MOST_ON_THE_RANGE = 8
NEAREST = 6
EFFORT_TO_AUDIT = 1e6
EFFORT_TO_DECIDE = 3e7
# The slope that is worth one tolerance of margin.
SLOPE_UNIT = 0.1


class Line(NamedTuple):
    """Positions on a table that have one sign, the nearest to the limit first."""

    positions: np.ndarray
    sizes: np.ndarray
    """Their distances from the limit."""
    seen: Trend
    order: float
    """The rate's own slope there."""
    slow: bool
    is_flat: bool


class Orders:
    def __init__(self, evaluator: Evaluator, table: Table, tally: Tally) -> None:
        self._evaluator, self._table, self._tally = evaluator, table, tally
        self._relation, limit = table.layout.relation, table.layout.relation.limit
        assert limit
        self._limit, self._axis = limit, table.layout.grid.axes[limit.name]
        self._distance = limit.distance(_coordinates(table))
        self._coupled = evaluator.claim.coupled
        self._examiner = Examiner(EFFORT_TO_DECIDE - tally.effort)

    @staticmethod
    def at_the_limit(table: Table) -> np.ndarray:
        """Where a small parameter is 0 and so is the rate, the error must be too."""
        return (_coordinates(table) == 0) & (table.values["rate"] == 0)

    def settle_by_rounding(self) -> None:
        """Most lines settle on their few values nearest the limit, so a costly claim has only those shaken at first."""
        table, noise = self._table, np.full(self._table.valid.shape, np.inf)

        def shake(lines: list[np.ndarray]) -> None:
            positions = np.concatenate([np.zeros(0, int), *lines])
            # An error of exactly 0 says nothing, whatever its noise.
            positions = positions[np.isinf(noise.flat[positions]) & (table.excess.flat[positions] > 0)]
            if positions.size:
                noise.flat[positions] = judge.ROUNDINGS_OF_NOISE * rounding_at(
                    self._evaluator, table, positions
                )

        wanted = list(self._positions())
        if table.layout.work * table.block.size > SMALL_WORK:
            shake([positions[: max(NEAREST, len(positions) // 3)] for positions in wanted])
            wanted = [line.positions for line in self._lines(noise) if line.seen.kind != "settles"]
        shake(wanted)
        self.settle(noise, agrees=True)

    def settle(self, noise: np.ndarray, agrees: np.ndarray | bool) -> None:
        """`agrees` says where an error that is all noise may be taken for none."""
        table = self._table
        table.details["slope"] = np.full(table.valid.shape, np.nan)
        lines, agrees = self._lines(noise), np.broadcast_to(agrees, noise.shape)
        for line in sorted(
            lines, key=lambda line: (line.seen.kind == "settles", -np.nan_to_num(line.seen.growth))
        ):
            self._conclude(line, *self._look_closer(line), bool(agrees.flat[line.positions].all()))
        self._tally.effort = EFFORT_TO_DECIDE - self._examiner.effort_left

    def _positions(self) -> Iterator[np.ndarray]:
        for whole in worst_lines(self._table, self._coupled):
            whole = whole[self._table.valid.flat[whole] & np.isfinite(self._distance.flat[whole])]
            if self._limit.order is None:
                whole = whole[self._table.values["rate"].flat[whole] > 0]
            distance = self._distance.flat[whole]
            sides = (whole[side][np.argsort(np.abs(distance[side]))] for side in (distance > 0, distance < 0))
            yield from (positions for positions in sides if len(positions) > 1)

    def _lines(self, noise: np.ndarray) -> list[Line]:
        values, lines = self._table.values, []
        error, noise = values["observed"] - values["predicted"], noise + self._relation.allowed(values, 0.0)
        sized = any(self._table.layout.grid.axes[name].size_names for name in self._coupled)
        if self._coupled:
            error, noise = np.abs(error), noise + luck_of_the_worst(self._table, self._coupled)
        for positions in self._positions():
            sizes, order = np.abs(self._distance.flat[positions]).astype(float), self._limit.order
            # Over its last value, a power does not underflow.
            rate = values["rate"].flat[positions] if order is None else (sizes / sizes[-1]) ** order
            slope = order or float(np.log(rate[1] / rate[0]) / np.log(sizes[1] / sizes[0]))
            slow = order is None and judge.is_slow(sizes, rate)
            ratios = error.flat[positions] / rate, noise.flat[positions] / rate
            seen = trend(sizes, *ratios, shared_draws=self._evaluator.claim.random, slow=slow)
            if self._coupled:
                seen = judge.of_a_sample(
                    seen, ratios[0], may_refute=not sized or self._table.layout.grid.at_edges
                )
            lines.append(Line(positions, sizes, seen, slope, slow, judge.hardly_falls(sizes, rate)))
        return lines

    def _look_closer(self, line: Line) -> tuple[Trend, Trend | None]:
        """The trend on the range, and the one that balls find with the points below it."""
        table, tally = self._table, self._tally
        if (
            self._evaluator.claim.random
            or not self._axis.continuous
            or self._coupled
            or tally.broken.points
            or table.broken.any()
        ):
            return line.seen, None
        site = sites_at(self._evaluator, table, line.positions[0])[0]
        on_range = np.unique(np.linspace(0, len(line.sizes) - 1, MOST_ON_THE_RANGE).astype(int))
        sizes = np.r_[line.sizes[0] * 10.0 ** -np.array(BELOW_THE_RANGE), line.sizes[on_range]]
        effort = 3 * len(sizes) * site.program.ball_effort
        if line.seen.kind in ("settles", "silent") and not line.is_flat:
            if tally.audited + effort > EFFORT_TO_AUDIT:
                return line.seen, None
            tally.audited += effort
        if effort > self._examiner.effort_left:
            return line.seen, None
        found = np.full((len(sizes), 2), np.nan)
        with precise(BITS):
            # From the range downwards, since a loop of 1/h steps will run out of effort on the way.
            for at in reversed(range(len(sizes))):
                value = np.copysign(self._limit.distance(sizes[at]), site.arguments[self._limit.name])
                moved = site._replace(arguments={**site.arguments, self._limit.name: value})
                try:
                    found_there = dict(self._examiner.balls(moved, BITS))
                except (Unable, Imprecise):
                    break
                is_outside = found_there.pop("slack").item() < 0
                values = {name: array[site.entry] for name, array in found_there.items()}
                error = values["observed"] - values["predicted"]
                noise = error.rad() + self._relation.allowed(values, 0.0) + abs(error) * 1e-14
                rate = values["rate"] * arb(sizes[-1]) ** -(self._limit.order or 0)
                found[at] = np.nan if is_outside else [float(error / rate), float(noise / rate)]
        known, inside = np.isfinite(found).all(axis=1), np.arange(len(sizes)) >= len(BELOW_THE_RANGE)
        seen = line.seen
        if seen.kind in ("silent", "unclear") and known[inside].all():
            sharper = trend(sizes[inside], *found[inside].T, slow=line.slow)
            seen = sharper._replace(at=int(on_range[sharper.at]))
        followed = np.count_nonzero(known & ~inside) > 2
        return seen, trend(sizes[known], *found[known].T, slow=line.slow) if followed else None

    def _conclude(self, line: Line, seen: Trend, beyond: Trend | None, agreeing: bool) -> None:
        table, position = self._table, line.positions[seen.at]
        ruling = judge.rule(seen, beyond, line.order, agrees=agreeing, is_flat=line.is_flat)
        met, broken, diverges = (
            ruling == "met",
            ruling == "broken",
            beyond is not None and beyond.kind == "grows",
        )
        growth = beyond.growth if beyond and seen.kind != "settles" and (met or broken) else seen.growth
        margin = 1 - np.nan_to_num(growth) / SLOPE_UNIT
        table.details["slope"].flat[position] = (self._limit.order or 0) - growth
        table.margin.flat[position] = max(margin, 0.0) if met else min(margin - 1, -1e-3)
        table.judged.flat[position] = True
        table.broken.flat[position], table.undecided.flat[position] = broken, not (met or broken)
        self._tally.settled_below += met and seen.kind in ("grows", "unclear")
        # Only the first broken line has been followed below the range.
        if (
            broken
            and table.witnesses is not None
            and not (table.witnesses.any() or self._tally.broken.points)
        ):
            table.witnesses.flat[position] = True
        if broken:
            table.remarks[position] = {"confirmed": diverges, "why": "it was not used beyond the range"}
        elif not (met or table.details.get("heavy", table.broken).flat[position]):
            table.remarks[position] = {"advice": self._advice(line, seen, beyond)}

    def _advice(self, line: Line, seen: Trend, beyond: Trend | None) -> str:
        limit, order = self._limit, self._limit.order or 0
        said = (
            f"{limit.describe(order - seen.growth)} here"
            if math.isfinite(seen.growth)
            else "the error is lost in noise"
        )
        if beyond and beyond.kind == "grows":
            said += f", and as {limit.power(order - beyond.growth)} far {'above' if limit.large else 'below'}"
        if line.is_flat and seen.kind in judge.BOUNDED:
            return f"{limit.rate} hardly falls, so a wrong limit would fit too. Widen the range, or give constant="
        if self._evaluator.claim.random and seen.kind in ("silent", "unclear"):
            return f"{said}, which does not settle the order. Allow more draws, or give constant="
        if not math.isfinite(seen.growth):
            reaches = "starts lower" if limit.large else "reaches higher"
            return f"{said}. Give {limit.name} more points on a log range that {reaches}, or give constant="
        further = [1e-4, 10] if self._axis.continuous else [1 / 64, 4]
        first, last = sorted(limit.distance(line.sizes[0] * np.array(further)))
        return (
            f"{said}, and the range has not shown its limit. Try {limit.name} from {_round(first)} to {_round(last)}, "
            "on a log range, or give constant="
        )


def _coordinates(table: Table) -> np.ndarray:
    values = table.layout.grid.numbers(table.layout.relation.along or "", table.block)
    return np.broadcast_to(values.reshape(*values.shape, *[1] * len(table.layout.shape)), table.valid.shape)


def _round(value: float) -> str:
    return f"{float(f'{value:.1g}'):g}"
