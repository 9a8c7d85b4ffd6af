"""A random claim's statistic in closed form, where the laws of its draws allow. It sees what no sample can."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from jaxbias.engine.claims.axes.scales import Scales
from jaxbias.engine.claims.relations.base import Misfit
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.judge.sampled import ROUNDED_FORMULA
from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.guards import Guard
from jaxbias.engine.prove.kernel.attempt import BITS, plans
from jaxbias.engine.prove.kernel.budget import CountedBudget, NoRule, OutOfTime, TooLarge
from jaxbias.engine.prove.kernel.counterexamples import Examiner, Refuted, Undefined
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.statement import Statement
from jaxbias.engine.verify.confirming import Confirmer
from jaxbias.engine.verify.result import ClaimResult

# In counted seconds and in bytes touched by a draw. With no end, sampling is of little use, and this gets more.
SECONDS, MOST_WORK, MORE_WITH_NO_END = 0.1, 2**13, 256
POINTS = 96


class ExactMeans:
    """It evaluates the closed form at some points, and proves nothing."""

    def __init__(self, evaluator: Evaluator, seed: int) -> None:
        self._evaluator, self._seed, self._guard = evaluator, seed, Guard(evaluator, seed)
        self.points = 0
        """At which it is met. None count unless every case has a closed form."""
        self._failure: Refuted | None = None
        claim, more = evaluator.claim, MORE_WITH_NO_END if evaluator.claim.endless else 1
        if not (claim.random and claim.is_provable and evaluator.settings.precision == "float64"):
            return
        stops = NoRule, OutOfTime, TooLarge, RecursionError, Undefined, ClaimFailure, Misfit
        with evaluator.settings.active(), precise(BITS), np.errstate(all="ignore"), suppress(*stops):
            if evaluator.program(claim.static_choices()[0]).trace.draw_work <= MOST_WORK * more:
                self._try(CountedBudget(SECONDS * more))

    def refutation(self) -> ClaimResult | None:
        """The draws at the point, under the verdict that the closed form gives."""
        if (found := self._failure) is None:
            return None
        claim = self._evaluator.claim
        with self._evaluator.settings.active():
            sampled = Confirmer(self._evaluator, self._seed, self._evaluator.settings.risk).alone(
                found.point, found.witness
            )
        return replace(
            sampled,
            verdict="refuted",
            reason=f"At {claim.relation.describe_counterexample(found.point, found.witness)}.",
            counterexample=found.point,
            witness=found.witness | {"interval": [found.witness["observed"]] * 2},
            error_point=None,
            confirmed=True,
            evidence="deterministic",
            strength="Integrated exactly over its draws, with no sampling.",
        )

    def _try(self, budget: CountedBudget) -> None:
        claim, points = self._evaluator.claim, 0
        relation = claim.relation
        if not relation.of_a_draw:
            relation = replace(relation, rtol=max(relation.rtol or 0.0, ROUNDED_FORMULA))
        statement = Statement(
            claim.narrowed({}, relation),
            self._seed,
            plans(claim)[-1],
            budget,
            tactics,
            self._evaluator.functions,
        )
        try:
            for case in statement.cases():
                self._guard.unfolded(case)
                examiner = Examiner(claim, case)
                for region in filter(None, dict.fromkeys(demand.region for demand in case.demands)):
                    demands = [demand for demand in case.demands if demand.region is region]
                    for numbers in (row for row in self._points(region) if examiner.is_in(region, row)):
                        met = [examiner.is_met(demand, numbers) for demand in demands]
                        if False in met:
                            examiner.demand(demands[met.index(False)], numbers)
                        points += all(met)
                        for existence in case.existences:
                            examiner.existence(existence, numbers)
        except Refuted as found:
            self._failure = None if self._guard.fault_in(found) else found
            return
        self.points = 0 if not claim.endless or self._guard.fault_in_draws() else points

    def _points(self, region: Region) -> np.ndarray:
        """The probes, and others at many scales."""
        unit = np.random.default_rng(self._seed).random((POINTS, len(region.low)))
        real, whole = self._evaluator.claim.budget.far
        far = np.where(
            region.whole,
            *(Scales(region.low, region.high, *own).at(unit) for own in ((whole, True), (real, False))),
        )
        numbers = np.where(
            np.isinf(region.high - region.low), far, region.low + unit * (region.high - region.low)
        )
        numbers = np.clip(np.where(region.whole, numbers.round(), numbers.round(4)), region.low, region.high)
        return np.array(
            list(
                dict.fromkeys(
                    map(tuple, [*tactics.probes(region.low, region.high, region.whole).T, *numbers])
                )
            )
        )
