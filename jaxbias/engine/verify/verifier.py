"""A verdict on a claim's domain: its grid, then its extreme points, then a short search and a few boxes."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.judge.sampled import ROUNDED_FORMULA
from jaxbias.engine.search.cube import Cube
from jaxbias.engine.search.objective import Objective
from jaxbias.engine.search.short import short_search
from jaxbias.engine.verify.boxes import failure_in_boxes
from jaxbias.engine.verify.confirming import Confirmer
from jaxbias.engine.verify.edges import edge_axes
from jaxbias.engine.verify.exact_means import ExactMeans
from jaxbias.engine.verify.far import at_long_lengths
from jaxbias.engine.verify.premises import with_premises_checked
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.engine.verify.sweep import Sweep
from jaxbias.runtime.journal import Journal
from jaxbias.runtime.settings import FIRST_DRAWS, Progress, no_progress
from jaxbias.runtime.wording import counted, format_point

# Of a random claim's error budget. The rest is the grid's.
RISK_AT_THE_EDGES = RISK_OF_THE_SEARCH = 0.1
NUMBERS_OF_A_SEARCH = 2**24
STARTS_FROM_A_GRID = 8
_NO_END = "The domain has no end, and was tried only so far ({}). `prove` means all of it."


class Verifier:
    def __init__(self, evaluator: Evaluator, seed: int, *, boxes: bool = True) -> None:
        """A proof that follows has no need of the few `boxes`."""
        self._boxes = boxes
        self._evaluator, self._claim, self._seed = evaluator, evaluator.claim, seed
        self._risk, self._searched, self._scale = evaluator.settings.risk, 0, 0.0

    def run(self, progress: Progress = no_progress, journal: Journal | None = None) -> ClaimResult:
        start, exact = time.perf_counter(), ExactMeans(self._evaluator, self._seed)
        result = self._by_exact_means(exact.points) if exact.points else self._by_points(progress, journal)
        if result.verdict in ("holds", "inconclusive") and (found := exact.refutation()):
            result = _overruled(result, found, found)
        if result.verdict == "holds":
            with self._evaluator.settings.active(), np.errstate(all="ignore"):
                result = with_premises_checked(self._evaluator, result)
        return replace(result, searched=self._searched, seconds=time.perf_counter() - start)

    def _by_exact_means(self, points: int) -> ClaimResult:
        """Far out, a mean comes from draws too rare to sample. One look is still taken, for errors and for figures."""
        evaluator = Evaluator(self._claim, replace(self._evaluator.settings, draws=FIRST_DRAWS))
        sampled, self._searched = Sweep(evaluator, self._claim, self._seed, risk=self._risk).run(), points
        if sampled.verdict in ("refuted", "error"):
            return sampled
        tried = "; ".join(f"{name}: {self._claim.over[name].tried}" for name in self._claim.endless)
        return replace(
            sampled,
            verdict="holds",
            reason=f"Met at {counted(points, 'point')}, by exact integration over its draws.",
            strength=f"To a relative tolerance of {ROUNDED_FORMULA:g}. {_NO_END.format(tried)}",
            evidence="deterministic",
            resolution=ROUNDED_FORMULA,
            counterexample=None,
            witness=None,
        )

    def _by_points(self, progress: Progress, journal: Journal | None) -> ClaimResult:
        risk = self._risk * (1 - RISK_AT_THE_EDGES - RISK_OF_THE_SEARCH)
        sweep = Sweep(self._evaluator, self._claim, self._seed, risk=risk, progress=progress, journal=journal)
        result, self._scale = sweep.run(), sweep.tally.scale
        with self._evaluator.settings.active(), np.errstate(all="ignore"):
            if result.verdict == "holds":
                result = self._beyond_the_grid(result)
                result = self._with_no_end(result) if result.verdict == "holds" else result
            elif result.verdict == "inconclusive" and result.worst and self._claim.coupled:
                result = self._unless_refuted_at_the_edges(result)
        return result

    def _beyond_the_grid(self, result: ClaimResult) -> ClaimResult:
        swept, remark = [result], ""
        if sweep := self._edges(result):
            edges = sweep.run()
            self._searched += edges.points
            if self._overrules(edges):
                return _overruled(result, edges, edges)
            if spot := sweep.tally.undefined.worst:
                where = format_point(sweep.grid.point(spot.index))
                count = counted(sweep.tally.undefined.points, "extreme point")
                remark = f" It is undefined at {count}, such as {where}."
            if unclear_points := sweep.tally.undecided.points:
                remark += f" The draws could not tell at {counted(unclear_points, 'extreme point')}."
            swept.append(edges)
            if edges.verdict == "holds":
                result = _joined(result, edges)
        unclear = None
        for found in self._finds(swept):
            if found.verdict in ("refuted", "error"):
                return _overruled(result, found, self._through(found))
            if self._overrules(found):
                unclear = unclear or found
        if unclear:
            return _overruled(result, unclear, unclear)
        more = f" No miss at {self._searched:,} more points off the grid.{remark}" if self._searched else ""
        return replace(result, strength=f"{result.strength}{more}")

    def _with_no_end(self, result: ClaimResult) -> ClaimResult:
        """It tries long lengths too, and says how far it went."""
        tried = {name: self._claim.over[name].tried for name in self._claim.endless}
        if long := at_long_lengths(self._claim, self._evaluator.settings):
            risk = self._risk * RISK_AT_THE_EDGES
            found = Sweep(long, long.claim, self._seed, risk=risk, scale=self._scale, at_edges=True).run()
            self._searched += found.points
            if found.verdict == "refuted":
                return _overruled(result, found, found)
            for name in tried.keys() & long.claim.choices.keys() if found.verdict == "holds" else ():
                tried[name] += "" if long.claim.over[name].endless else f" and {long.claim.over[name]}"
        extent = "; ".join(f"{name}: {text}" for name, text in tried.items())
        return replace(result, strength=f"{result.strength} {_NO_END.format(extent)}") if tried else result

    def _overrules(self, found: ClaimResult) -> bool:
        """A doubt counts only if the claim is exact. Off the grid, draws are few, and at a vertex often all equal."""
        if found.verdict == "inconclusive":
            return bool(found.worst) and not self._claim.random
        return found.verdict != "holds"

    def _unless_refuted_at_the_edges(self, result: ClaimResult) -> ClaimResult:
        """Sampled vectors of different sizes form no clean line for an order, and their extreme points do."""
        edges = sweep.run() if (sweep := self._edges(result)) else None
        self._searched += edges.points if edges else 0
        return _overruled(result, edges, edges) if edges and edges.verdict == "refuted" else result

    def _edges(self, result: ClaimResult) -> Sweep | None:
        claim = self._claim
        # A grid that costs more than the budget buys half its own cost.
        affordable = max(claim.budget.work_at_the_extremes // self._work(result), result.points // 2)
        if (over := edge_axes(claim, affordable)) is None:
            return None
        risk = self._risk * RISK_AT_THE_EDGES
        return Sweep(
            self._evaluator,
            claim.narrowed(over),
            self._seed,
            risk=risk,
            scale=self._scale,
            at_edges=True,
        )

    def _finds(self, swept: list[ClaimResult]) -> Iterator[ClaimResult]:
        claim = self._claim
        if claim.relation.held_against == "rate":
            return
        confirmer = Confirmer(self._evaluator, self._seed, self._risk * RISK_OF_THE_SEARCH, self._scale)
        statics = claim.static_choices(keep=claim.relation.along)
        for number, static in enumerate(statics):
            cube = Cube(claim, static, widened=False)
            if not any(axis.has_gaps for axis in cube.axes.values()) or not (
                known := [*self._nearest(swept, static, cube)]
            ):
                continue
            objective, random = (
                Objective(self._evaluator, static, cube),
                np.random.default_rng([self._seed, number]),
            )
            objective.start(self._seed)
            points = claim.budget.after_the_grid.points(
                objective.work, len(statics), wanted=swept[0].points / (2 * objective.length * len(statics))
            )
            try:
                missed = short_search(
                    objective, np.concatenate(known), min(points, NUMBERS_OF_A_SEARCH // cube.size), random
                )
            except ClaimFailure:
                continue
            self._searched += objective.evaluations
            yield from confirmer.finds(objective, missed.unit, missed.miss, missed.share)
            yield from confirmer.faults(objective, random)
        if self._boxes and (failure := failure_in_boxes(self._evaluator, swept[0], self._seed)):
            yield confirmer.alone(failure.point, failure.witness)

    def _nearest(
        self, swept: list[ClaimResult], static: Mapping[str, Any], cube: Cube
    ) -> Iterator[np.ndarray]:
        """The points of each sweep with the least margin, in the cube."""
        for result in swept:
            grid, indices = result.record.grid, result.record.least(static, STARTS_FROM_A_GRID)
            if len(indices):
                yield cube.units(grid.arguments(static, indices, slice(None)), len(indices))

    def _through(self, found: ClaimResult) -> ClaimResult:
        """The claim along one axis through a find."""
        claim, point = self._claim, found.counterexample or found.error_point or {}
        lines = [
            name for name, axis in claim.over.items() if axis.ordered and not axis.fixed and name in point
        ]
        if not lines or claim.coupled:
            return found
        name = claim.relation.along if claim.relation.along in lines else lines[0]
        line = found.claim.narrowed({name: claim.at(point).over[name].around(point[name])})
        through = Sweep(self._evaluator, line, self._seed, risk=self._risk, scale=self._scale).run()
        return through if through.verdict == found.verdict else found

    def _work(self, result: ClaimResult) -> int:
        assert result.worst
        return self._evaluator.program(result.record.grid.static_at(result.worst.index)).work(0) + 1


def _joined(result: ClaimResult, edges: ClaimResult) -> ClaimResult:
    """A claim that holds on both is as strong as on the weaker."""
    weaker = max(
        result, edges, key=lambda each: (each.resolution, each.largest_excused, len(each.strength or ""))
    )
    return replace(
        result,
        resolution=weaker.resolution,
        strength=weaker.strength,
        excused=weaker.excused,
        largest_excused=weaker.largest_excused,
        evidence=result.evidence if edges.evidence == "guaranteed" else edges.evidence,
    )


def _overruled(result: ClaimResult, found: ClaimResult, through: ClaimResult) -> ClaimResult:
    """The grid's data, under the verdict from beyond it."""
    reason = found.reason
    if found.counterexample is not None and found.witness:
        reason = f"at {found.claim.relation.describe_counterexample(found.counterexample, found.witness)}."
    there = "Met" if result.verdict == "holds" else "Unclear"
    lead = f"{there} on the grid of {counted(result.points, 'point')}. Off the grid:"
    return replace(
        found,
        claim=result.claim,
        points=result.points,
        record=result.record,
        worst=None,
        through=through,
        reason=f"{lead} {reason}",
    )
