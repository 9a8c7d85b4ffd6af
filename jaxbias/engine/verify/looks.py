"""The rule for a random claim, on one block: draw, judge, and draw more wherever that left it unclear."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from jaxbias.engine.claims.statistics import Summary
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.grid import Block
from jaxbias.engine.verify.examiner import SWAMPING
from jaxbias.engine.verify.orders import Orders
from jaxbias.engine.verify.referee import WITHIN_ROUNDING
from jaxbias.engine.verify.sheet import Layout, Sheet, in_tolerances
from jaxbias.engine.verify.sites import rounding_at
from jaxbias.engine.verify.tally import Tally
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.estimates import Estimate
from jaxbias.runtime.precision import default_rtol, relative_rounding
from jaxbias.runtime.settings import FIRST_DRAWS, Progress

RESOLUTION = 0.01
# A rare large draw could still be unseen before this many.
DRAWS_TO_CONCLUDE = 2**16
# Equal draws are believed after this many, and a tail that is still heavy is given up.
DRAWS_TO_SETTLE = 2**22
# A formula below this share of the draws' spread is near 0, unless the draws are cheap enough to resolve it anyway.
NEAR_ZERO = 0.5
# Of a formula that is pursued, the share of the resolution that the interval's half width is expected to need.
SHARE_OF_THE_WIDTH = 0.75
FAINT = 1e-9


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
        self._statistic, self._bounds = evaluator.claim.statistic, evaluator.claim.bounds
        self._within = self._bounds or ((0.0, 1.0) if layout.is_event else None)
        self._looks = look_sizes(evaluator.settings.draws)
        self._shape = (*block.shape, *layout.shape)
        entries = math.prod(layout.shape)
        values = layout.grid.size * entries
        # A union bound over every value and every look, and every earlier value that one could be held against.
        rivals = self._shape[layout.line or 0] if layout.relation.held_against == "earlier values" else 1
        self._risk = risk / (values * len(self._looks) * rivals)
        whole_grid = math.prod(axis.size for axis in evaluator.claim.over.values())
        self._affordable = self._looks[-1] / max(values, whole_grid * entries)
        """The draws that a formula near 0 may have, if it shares one point's budget with all the others."""
        self._formulas = evaluator.start_values(layout.grid, block, met, layout.shape)()
        self._groups = self._statistic.empty(block.size, entries)
        self._draws = np.zeros(block.size, dtype=np.int64)
        self._kept = [np.full((block.size, entries), start) for start in (*[np.nan] * 4, False, 1.0, False)]
        self._rounding = np.full(self._shape, np.nan)

    def run(self, progress: Progress) -> Sheet:
        """Once the verdict is known, a block is only for the figure, and gets one look."""
        active = self._met
        for look, draws in enumerate(self._looks):
            self._draw(active, draws, partial(progress, look / len(self._looks)))
            sheet = self._judge()
            failed = (sheet.not_finite.any() and not self._layout.grid.at_edges) or sheet.out_of_bounds.any()
            active = self._unclear(sheet) & (self._draws.reshape(self._block.shape) == draws)
            if self._tally.settled or failed or sheet.broken.any() or not active.any():
                break
        return sheet

    def _draw(self, active: np.ndarray, draws: int, tick: Callable[[], None]) -> None:
        rows, numbers = np.flatnonzero(active), range(int(self._draws.max()), draws)
        for part in self._evaluator.parts(self._layout.grid, self._block, active):
            self._evaluator.drawer(part.program).draw(part.points, numbers, self._groups, part.rows, tick)
        self._draws[rows] = draws
        estimate, *more = self._statistic.summarise(
            rows_of(self._groups)(rows),
            draws,
            self._risk,
            self._within,
            relative_rounding(self._layout.dtype),
        )
        for kept, new in zip(self._kept, (*estimate.values(), *more), strict=True):
            kept[rows] = new

    def _judge(self) -> Sheet:
        value, low, high, *more = (array.reshape(self._shape) for array in self._kept)
        found = Summary(Estimate(value, low, high), *more)
        draws = np.broadcast_to(
            self._draws.reshape(*self._block.shape, *[1] * len(self._layout.shape)), self._shape
        )
        highest, lowest = (
            pick(self._groups[end], axis=-1).reshape(self._shape)
            for end, pick in (("highest", np.max), ("lowest", np.min))
        )
        observed = np.where(np.isfinite(highest - lowest), value, np.nan)
        sheet = self._layout.sheet(self._block, {**self._formulas, "observed": observed}, self._met)
        sheet.details = {"draws": draws, "low": low, "high": high, "range": highest - lowest}
        self._decide(sheet, found if sheet.against is None else self._paired(sheet, found))
        if self._bounds:
            slack = relative_rounding(self._layout.dtype) * max(map(abs, self._bounds))
            above, below = highest > self._bounds[1] + slack, lowest < self._bounds[0] - slack
            sheet.out_of_bounds, sheet.details["outside"] = above | below, np.where(above, highest, lowest)
        return sheet

    def _paired(self, sheet: Sheet, found: Summary) -> Summary:
        """Each value's interval as it stands against the earlier one, whose draws it shares."""
        assert sheet.against is not None
        line, against = self._layout.line or 0, sheet.against
        groups = {name: kept.reshape(*self._shape, -1) for name, kept in self._groups.items()}
        earlier = {name: np.take_along_axis(kept, against[..., None], line) for name, kept in groups.items()}
        half_width, spread = np.zeros((2, *self._shape))
        for draws in np.unique(sheet.details["draws"][sheet.judged]):
            same = sheet.details["draws"] == draws
            half_width[same], spread[same] = self._statistic.difference(
                rows_of(groups)(same), rows_of(earlier)(same), int(draws), self._risk
            )
        widening = np.maximum(found.widening, np.take_along_axis(found.widening, against, line))
        constant = found.constant & np.take_along_axis(found.constant, against, line)
        # Equal draws show no spread, but within bounds each has an interval of its own.
        own = found.estimate.high - found.estimate.low
        apart = own + np.take_along_axis(own, against, line)
        half_width = np.where(constant, apart, half_width * np.where(np.isinf(widening), 1.0, widening))
        if self._within:
            spread = np.where(constant, np.sqrt(apart * (self._within[1] - self._within[0])), spread)
        estimate = Estimate.around(found.estimate.value, half_width)
        return Summary(estimate, spread, constant, widening, np.zeros_like(constant))

    def _decide(self, sheet: Sheet, found: Summary) -> None:
        relation, predicted, draws = self._layout.relation, sheet.values["predicted"], sheet.details["draws"]
        low, high = found.estimate.low, found.estimate.high
        at_ends = relation.excess(low, predicted), relation.excess(high, predicted)
        most = np.maximum(*at_ends)
        least = np.minimum.reduce([*at_ends, relation.excess(np.clip(predicted, low, high), predicted)])
        guaranteed = np.full(self._shape, self._within is not None and sheet.against is None)
        enough, settled = (
            draws >= min(needed, self._looks[-1]) for needed in (DRAWS_TO_CONCLUDE, DRAWS_TO_SETTLE)
        )
        # Without bounds, draws that are all equal may be hiding a rare large one.
        trusted = sheet.judged & (
            guaranteed | (enough & ~found.heavy & (~found.constant | bool(self._within)))
        )
        allowed = sheet.allowed + self._rounding_allowance(
            sheet, trusted & (least > sheet.allowed), found.heavy & enough
        )
        alike = ~found.event & (found.constant | (sheet.details["range"] <= 2 * (allowed - sheet.allowed)))
        scale, near_zero = self._scale(sheet, found)
        resolution = np.maximum(most - allowed, 0) / np.where(most > allowed, scale, 1.0)
        if relation.is_strict:
            met = most < -(allowed - sheet.allowed) - relative_rounding(self._layout.dtype) * np.abs(
                predicted
            )
        else:
            met = (most <= allowed) | ((least <= allowed) & (resolution <= RESOLUTION))
        met &= enough & ~found.heavy & (bool(self._within) | ~alike | settled)
        # Draws that are all equal are held to the tolerance of a claim that is not random.
        near = sheet.excess <= np.maximum(
            allowed, relation.allowed(sheet.values, default_rtol(self._layout.dtype))
        )
        agreed = ~met & alike & settled & near & (not relation.is_strict)
        met |= agreed
        sheet.details |= {
            "width": high - low,
            "heavy": found.heavy,
            "constant": found.constant,
            "agreed": sheet.judged & met & alike & (agreed | (not self._within)),
            "guaranteed": guaranteed,
            "near_zero": sheet.judged & near_zero & (most > allowed) & ~alike,
            "resolution": np.where(sheet.judged & ~agreed, resolution, 0.0),
        }
        if relation.held_against == "rate":
            sheet.judged = sheet.judged & Orders.at_the_limit(sheet)
        sheet.broken = sheet.judged & trusted & (least > allowed)
        sheet.undecided = sheet.judged & ~met & ~sheet.broken
        # The margin is in units of what the draws can tell apart.
        reach = np.where(least > allowed, sheet.excess - least, (high - low) / 2)
        margin = in_tolerances(sheet.excess, allowed + reach, self._layout.dtype)
        sheet.margin = np.where(sheet.judged, np.where(met, np.maximum(margin, 0), margin), np.nan)
        if relation.held_against == "rate":
            noise = np.where(found.heavy | ~enough, np.inf, (high - low) / 2 + allowed - sheet.allowed)
            Orders(self._evaluator, sheet, self._tally).settle(noise / 2, met)

    def _scale(self, sheet: Sheet, found: Summary) -> tuple[np.ndarray, np.ndarray]:
        """What the resolution is a share of, and where that is the draws' spread. A chance near 1 is a rare miss."""
        size, draws = np.abs(sheet.values["predicted"]), sheet.details["draws"]
        size = np.where(found.event, np.minimum(size, np.abs(1 - size)), size) * (sheet.against is None)
        half_width = (found.estimate.high - found.estimate.low) / 2
        needed = draws * (half_width / (SHARE_OF_THE_WIDTH * RESOLUTION * size)) ** 2
        pursued = (draws < self._affordable) & (found.event | (needed <= self._affordable))
        near_zero = (
            (size < NEAR_ZERO * found.spread)
            & ~pursued
            & (half_width > RESOLUTION * size * SHARE_OF_THE_WIDTH)
        )
        return np.where(near_zero, found.spread, size), near_zero

    def _rounding_allowance(self, sheet: Sheet, missed: np.ndarray, heavy: np.ndarray) -> np.ndarray:
        """Rounding need not average out, so a small gap, or draws that are all tiny, are held against it."""
        small = sheet.excess < SWAMPING * np.maximum(np.abs(sheet.values["predicted"]), 1)
        wanted = (
            sheet.judged
            & ((missed & small) | (heavy & (sheet.details["range"] < FAINT)))
            & np.isnan(self._rounding)
        )
        if wanted.any() and not np.any(missed & ~small):
            self._rounding[wanted] = np.nan_to_num(
                rounding_at(self._evaluator, sheet, np.flatnonzero(wanted))
            )
        return WITHIN_ROUNDING * np.nan_to_num(self._rounding)

    def _unclear(self, sheet: Sheet) -> np.ndarray:
        """The points where more draws could help."""
        details = sheet.details
        hopeless = details["heavy"] | (details["constant"] & (not self._within))
        unclear = sheet.undecided & ~(hopeless & (details["draws"] >= DRAWS_TO_SETTLE))
        if self._layout.line is not None:
            unclear = unclear.any(axis=self._layout.line, keepdims=True) & sheet.valid
        return unclear.reshape(*self._block.shape, -1).any(axis=-1)
