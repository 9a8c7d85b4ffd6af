"""The verdict at one point that a search has found. It is a sweep like any other, so the rules are the same."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.search.cube import Batch
from jaxbias.engine.search.objective import Objective, row_of
from jaxbias.engine.search.shrinking import shrink
from jaxbias.engine.verify.examiner import Examiner, Unable
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.engine.verify.sweep import Sweep

# A miss of this share of the values is as good a counterexample as any.
CLEAR_MISS = 1e-6


def isolate(claim: Claim, point: Mapping[str, Any], witness: Mapping[str, Any] | None) -> dict[str, Axis]:
    """The smallest axes that still show a failure: its point, and what that is held against."""
    coupled = claim.coupled
    axes = {name: claim.over[name].pinned(value) for name, value in point.items() if name not in coupled}
    along = claim.relation.along
    if along and witness:
        line = claim.over[along]
        axes[along] = line.between(witness["against"][along], point[along]) if "against" in witness else line
    return axes


class Confirmer:
    """For all the searches on one claim, which have this much of its `risk`."""

    def __init__(self, evaluator: Evaluator, seed: int, risk: float, scale: float = 0.0) -> None:
        self._evaluator, self._claim, self._seed, self._scale = evaluator, evaluator.claim, seed, scale
        # Each find may be confirmed again after shrinking. A claim that is not random runs no risk.
        self.risk, self._finds = risk / min(2 * self._claim.budget.finds, 64), 0
        self._is_exact = not self._claim.random

    def finds(
        self,
        objective: Objective,
        unit: np.ndarray,
        miss: np.ndarray,
        share: np.ndarray,
        *,
        thorough: bool = False,
        most: int = 3,
    ) -> Iterator[ClaimResult]:
        """The verdicts at a few of the points that miss. A counterexample is shrunk, at length if `thorough`."""
        # The highest may be too near a pole to judge, so a modest one is tried too.
        rows = [np.argmax(miss), np.argmax(share), np.argsort(miss)[len(miss) // 16]] if len(miss) else []
        for row in dict.fromkeys(rows[:most]):
            if self._finds >= self._claim.budget.finds:
                return
            self._finds += 1
            found = self.at(objective, point := row_of(objective.cube.values(unit[[row]]), 0))
            if found.verdict == "refuted" and (thorough or self._is_exact):
                is_exact = self._is_exact and self._claim.relation.held_against != "rate"
                simpler = self.at(objective, _simpler(objective, point, thorough=thorough and is_exact))
                found = simpler if simpler.verdict == "refuted" else found
            yield found

    def faults(self, objective: Objective, random: np.random.Generator) -> Iterator[ClaimResult]:
        """The verdicts where the search met a draw out of bounds, or NaN that is more than overflow or one point."""
        if objective.out_of_bounds is not None:
            yield self.at(objective, objective.out_of_bounds)
        if objective.undefined is not None:
            batch = objective.cube.values(objective.cube.nudged(objective.undefined[None], random))
            slack, point = objective.slack(batch, 1).item(), row_of(batch, 0)
            is_nan = slack >= 0 and not np.isfinite(objective.gaps(batch, 1).excess).all()
            if np.isnan(slack) or (is_nan and not (self._is_exact and _is_finite_in_balls(objective, point))):
                yield self.at(objective, point)

    def at(self, objective: Objective, point: Batch) -> ClaimResult:
        paired, values = objective.cube.paired, {**objective.static, **point}
        if not paired:
            return self.alone(values, {"line": self._claim.relation.along})
        earlier, later = values[paired].tolist()
        result = self.alone(values | {paired: later}, {"against": {paired: earlier}})
        tie = result.witness and result.witness["observed"] == result.witness["predicted"]
        if tie and not (result.confirmed and self._claim.over[paired].continuous):
            # Two points cannot tell a plateau from a rise that has faded into rounding. The whole line can.
            return self.alone(values | {paired: later}, {"line": paired})
        return result

    def alone(self, point: Mapping[str, Any], witness: Mapping[str, Any]) -> ClaimResult:
        claim = self._claim.narrowed(isolate(self._claim, point, witness))
        return Sweep(self._evaluator, claim, self._seed, risk=self.risk, scale=self._scale).run()


def _simpler(objective: Objective, point: Batch, *, thorough: bool) -> Batch:
    """A point that is easier to read. It misses by at least half as much, or if `thorough`, just clearly."""

    def misses(points: list[Batch]) -> tuple[np.ndarray, np.ndarray]:
        batch = {name: np.stack([each[name] for each in points]) for name in point}
        gaps, met = objective.gaps(batch, len(points)), objective.slack(batch, len(points)) >= 0
        return np.where(met, np.max(gaps.excess - gaps.allowed, axis=1), -np.inf), gaps.size.max(axis=1)

    (miss,), (size,) = misses([point])
    enough = min(miss, miss / 2, CLEAR_MISS * size if thorough else np.inf)
    return shrink(point, objective.cube, lambda points: misses(points)[0] >= enough, thorough=thorough)


def _is_finite_in_balls(objective: Objective, point: Batch) -> bool:
    try:
        return all(map(Examiner().finite_values, objective.sites(point)))
    except Unable:
        return False
