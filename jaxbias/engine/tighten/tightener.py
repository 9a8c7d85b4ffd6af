"""The best constant of one claim's bound."""

import math
from dataclasses import replace

import jax
import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.arithmetic.ball_numbers import Imprecise
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.evaluation.program import Points, Site, root_key
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.judge.trends import trend
from jaxbias.engine.tighten.fitted_order import fitted_order
from jaxbias.engine.tighten.grid_sides import RISK, GridSides, grid_sides, worst_errors
from jaxbias.engine.tighten.ratio_search import SEARCH_RISK, Peak, RatioSearch
from jaxbias.engine.tighten.ratios import Sides, rounded_sides, sampled_sides
from jaxbias.engine.tighten.result import Tightest
from jaxbias.engine.verify.examiner import BITS, Examiner, Unable
from jaxbias.errors import InputError, summarise
from jaxbias.runtime import hosts
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.estimates import Estimate
from jaxbias.runtime.settings import FIRST_DRAWS, Progress, Settings

FINALISTS = 12
WORK_OF_THE_FINAL = 2**35
FIRST_FINAL_DRAW = 2**30
# The ratio is followed towards its peak if the scale has fallen this far below its usual size there.
VANISHED = 1e-3


class Tightener:
    def __init__(self, claim: Claim, settings: Settings) -> None:
        try:
            self._bound = claim.relation.as_bound()
        except InputError as error:
            raise InputError(f"{claim.id}: {error}") from None
        self._claim, self._settings = claim, settings
        self._evaluator = Evaluator(claim, settings, points=64)

    def run(self, progress: Progress) -> Tightest:
        with self._settings.active(), np.errstate(all="ignore"):
            try:
                return self._tightest(grid_sides(self._evaluator), progress)
            except (ClaimFailure, jax.errors.JaxRuntimeError) as error:
                hosts.raise_if_shared(error)
                return Tightest(
                    self._claim, error=f"{error if isinstance(error, ClaimFailure) else summarise(error)}."
                )

    def _tightest(self, seen: GridSides, progress: Progress) -> Tightest:
        if seen.known and not np.any(np.nan_to_num(seen.scale)):
            raise ClaimFailure(
                f"The {self._bound.names[1]} is 0 on the whole grid, so a constant changes nothing"
            )
        if not seen.known:
            raise ClaimFailure("No point meets the hypotheses. Widen the axes or loosen `assume`")
        signs = sorted(seen.signs or {1}, reverse=True)
        found: list[Tightest] = []
        for sign in signs:
            climbs = []
            for number, (static, known) in enumerate(seen.known.items()):
                progress((len(found) + number / len(seen.known)) / len(signs))
                values = {
                    name: value
                    for name, value in seen.grid.static_values(static).items()
                    if name in self._claim.over
                }
                climbs.append(RatioSearch(self._evaluator, values, sign))
                climbs[-1].run(
                    known, len(signs) * len(seen.known), np.random.default_rng([self._settings.seed, number])
                )
            found.append(self._summit(climbs, sign, seen))
        return replace(
            found[0],
            opposed=found[1] if found[1:] else None,
            order=self._order(seen),
            points=sum(each.points for each in found),
            on_grid=seen,
        )

    def _summit(self, climbs: list[RatioSearch], sign: int, seen: GridSides) -> Tightest:
        peaks = sorted((peak for climb in climbs for peak in climb.peaks), key=lambda peak: -peak.height)
        points = sum(climb.evaluations for climb in climbs)
        if not peaks:
            return Tightest(self._claim, points=points)
        peak, side = self._winner(peaks, sign), self._bound.side
        sides = self._sides(peak, self._draws(peak, 1), FIRST_FINAL_DRAW, RISK)
        entry = int(sides.heights(side, sign).argmax())
        index = tuple(
            map(int, np.unravel_index(entry, self._evaluator.program(peak.search.static).trace.shape))
        )
        bounded, scale, error, scale_error, doubtful = (array[0, entry].item() for array in sides)
        exact = None if self._claim.random else self._in_balls(peak, index)
        bounded, scale = exact or (bounded, scale)
        vanishes = scale == 0 or (abs(scale) <= scale_error and not exact)
        constant = -side * sign * math.inf if vanishes else bounded / scale + 0.0
        usual = np.nanmedian(np.abs(seen.scale[seen.scale != 0])) if seen.signs else 0.0
        runs_away = abs(scale) < VANISHED * usual and not vanishes and self._runs_away(peak, sign)
        interval = Estimate.around(constant, abs(np.divide(error, scale)))
        return Tightest(
            self._claim,
            constant,
            self._claim.label({**peak.search.static, **peak.point}),
            list(index),
            (bounded, scale),
            interval=(interval.low, interval.high) if self._claim.random and not doubtful else None,
            doubtful=doubtful,
            confirmed=exact is not None,
            growing=runs_away and peak.height > 0,
            vanishing=runs_away and peak.height < 0,
            points=points,
        )

    def _runs_away(self, peak: Peak, sign: int) -> bool:
        """Whether the ratio has no bound, or tends to 0, on the way from inside the domain to the peak."""
        search, program = peak.search, peak.search.programs[0]
        way = peak.unit + np.geomspace(1e-15, 0.5, 100)[:, None] * (
            np.where(peak.unit > 0.5, 0.25, 0.75) - peak.unit
        )
        batch = search.cube.values(way)
        met = np.flatnonzero(search.slack(batch, len(way)) >= 0)
        if self._claim.random or len(met) < 3:
            return False
        sides = rounded_sides(self._bound, program, search.points(rows_of(batch)(met), len(met)))
        worst = sides.heights(self._bound.side, sign).argmax(axis=1)
        bounded, scale, error, scale_error = (
            np.abs(array[np.arange(len(met)), worst]) for array in sides[:4]
        )
        ratios = (bounded / scale) ** np.sign(peak.height)
        sizes, firsts = np.unique(scale, return_index=True)
        noise = (ratios * (error / bounded + scale_error / scale))[firsts]
        usable = np.isfinite(noise)
        return (
            bool(usable.any()) and trend(sizes[usable], ratios[firsts][usable], noise[usable]).kind == "grows"
        )

    def _winner(self, peaks: list[Peak], sign: int) -> Peak:
        """The search had few draws, so its best points, from far apart in its course, are tried again on more."""
        if not self._claim.random:
            return peaks[0]
        ranks = np.unique(np.geomspace(1, len(peaks), FINALISTS).astype(int) - 1)

        def height(peak: Peak) -> float:
            sides = self._sides(peak, self._draws(peak, FINALISTS), 0, SEARCH_RISK)
            return sides.heights(self._bound.side, sign).max()

        return max((peaks[rank] for rank in ranks), key=height)

    def _draws(self, peak: Peak, sharing: int) -> int:
        work = self._evaluator.program(peak.search.static).trace.draw_work + 2**12
        affordable = min(WORK_OF_THE_FINAL / work, self._settings.draws) / sharing
        return max(2 ** math.floor(math.log2(affordable)), FIRST_DRAWS)

    def _sides(self, peak: Peak, draws: int, first: int, risk: float) -> Sides:
        program = self._evaluator.program(peak.search.static)
        points = Points.listed(
            {name: value[None] for name, value in peak.point.items()}, 1, self._settings.seed
        )
        if self._claim.random:
            return sampled_sides(self._bound, program, points, range(first, first + draws), risk)
        return rounded_sides(self._bound, program, points)

    def _in_balls(self, peak: Peak, index: tuple[int, ...]) -> tuple[float, float] | None:
        site = Site(self._evaluator.program(peak.search.static), peak.point, root_key(self._settings.seed))
        try:
            with precise(BITS[0]):
                values = Examiner().balls(site, BITS[0])
                bounded, scale = self._bound.sides(
                    {name: array[index] for name, array in values.items() if name != "slack"}
                )
                sharp = all(
                    ball.is_finite() and ball.rad() <= 1e-12 * abs(ball.mid()) + 1e-60
                    for ball in (bounded, scale)
                )
                return (float(bounded), 0.0 if scale.contains(0) else float(scale)) if sharp else None
        except (Unable, Imprecise):
            return None

    def _order(self, seen: GridSides) -> Estimate | None:
        curve = worst_errors(self._claim, seen)
        return curve and fitted_order(*curve)
