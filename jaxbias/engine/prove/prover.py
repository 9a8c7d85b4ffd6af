"""The verdict on one claim: a quick search for a counterexample, then a proof, and a longer search if that fails."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations.base import Misfit
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.evaluation.grid import Grid
from jaxbias.engine.evaluation.replay import BUG_REPORT
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.falsify.falsifier import Falsifier
from jaxbias.engine.prove import reasons, tactics
from jaxbias.engine.prove.guards import Guard
from jaxbias.engine.prove.kernel.advice import Tactics
from jaxbias.engine.prove.kernel.attempt import BITS, Attempt, more_general, plans
from jaxbias.engine.prove.kernel.budget import Budget
from jaxbias.engine.prove.kernel.counterexamples import Refuted
from jaxbias.engine.prove.kernel.intervals import underflows_gradually
from jaxbias.engine.prove.kernel.statement import Plan
from jaxbias.engine.prove.printing import Printer
from jaxbias.engine.prove.result import ProofResult
from jaxbias.engine.prove.tiling import Tilings
from jaxbias.engine.verify.premises import has_an_exact_point
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.engine.verify.verifier import Verifier
from jaxbias.errors import InputError
from jaxbias.runtime.deadlines import within
from jaxbias.runtime.devices import on_the_host
from jaxbias.runtime.settings import Progress, Settings, no_progress

MOST_POINTS = 2**16
# The last search gets this share of the time, and is not begun with less time than it takes to compile.
SHARE_FOR_SEARCH, SECONDS_TO_COMPILE = 1 / 10, 1.0
SHARE_FOR_GENERAL = 1 / 2
# The kernel looks at the clock between its steps. A step that is still running this many seconds late is abandoned.
GRACE = 0.25


class Prover:
    def __init__(self, claim: Claim, seed: int, seconds: float, tactics: Tactics = tactics) -> None:
        self.claim, self._seed, self._budget, self._tactics = claim, seed, Budget(seconds), tactics
        self._settings = Settings(seed=seed, precision="float64")
        self._result = self._inconclusive(reasons.late(seconds))

    def run(self, progress: Progress = no_progress, *, search: bool = True) -> ProofResult:
        """Without `search`, only the proof itself can find a counterexample."""
        if why := reasons.out_of_scope(self.claim):
            return self._inconclusive(why)
        within(self._budget.left + GRACE, lambda: self._decide(progress, search))
        return replace(self._result, seconds=self._budget.spent)

    def _decide(self, progress: Progress, search: bool) -> None:
        """A counterexample that the search confirms ends the work, so no proof can overrule one."""
        with on_the_host():
            evaluator = Evaluator(self._with_a_small_grid(), self._settings)
            # What sampling finds is never confirmed.
            search = search and not self.claim.random
            self._result = (search and self._on_the_grid(evaluator)) or self._by_proof(evaluator, progress)
            if search and self._result.verdict == "inconclusive" and self._budget.left > SECONDS_TO_COMPILE:
                found = Falsifier(self.claim, self._settings).run(self._seed).found
                self._result = (found and self._if_confirmed(found)) or self._result

    def _with_a_small_grid(self) -> Claim:
        claim, points = self.claim, max((axis.size for axis in self.claim.over.values()), default=1)
        while math.prod(axis.size for axis in claim.over.values()) > MOST_POINTS and points > 2:
            points = max(points // 2, 2)
            claim = self.claim.narrowed(
                {name: axis.coarser(points) for name, axis in self.claim.over.items()}
            )
        return claim

    def _on_the_grid(self, evaluator: Evaluator) -> ProofResult | None:
        try:
            return self._if_confirmed(Verifier(evaluator, self._seed, boxes=False).run())
        except InputError:
            return None

    def _if_confirmed(self, found: ClaimResult) -> ProofResult | None:
        if (
            found.verdict != "refuted"
            or not found.confirmed
            or found.counterexample is None
            or not found.witness
        ):
            return None
        return self._refuted(
            found.counterexample, found.witness, "a point found by search, confirmed in ball arithmetic"
        )

    def _by_proof(self, evaluator: Evaluator, progress: Progress) -> ProofResult:
        if not underflows_gradually():
            return self._inconclusive(reasons.FLUSHING)
        results, every = [], plans(self.claim)
        with self._settings.active(), precise(BITS), np.errstate(all="ignore"):
            if result := self._by_a_more_general_claim(evaluator, progress):
                return result
            for plan in every:
                share = 1 - SHARE_FOR_SEARCH if plan is every[-1] else 1 / 2
                result, attempt = self._attempt(self.claim, evaluator, plan, share, progress)
                if (
                    result.verdict != "inconclusive"
                    or attempt.is_proof
                    or attempt.undefined
                    or BUG_REPORT in result.reason
                ):
                    return result
                results.append(result)
        return max(results, key=lambda result: result.share)

    def _by_a_more_general_claim(self, evaluator: Evaluator, progress: Progress) -> ProofResult | None:
        """What is found against that may lie outside the claim's domain, so only a proof counts."""
        if (found := more_general(self.claim)) is None:
            return None
        general, plan = found
        try:
            result, _ = self._attempt(
                general, Evaluator(general, self._settings), plan, SHARE_FOR_GENERAL, progress
            )
        except InputError:
            return None  # it makes sense only at its own sizes
        if result.verdict == "proved" and (not self.claim.has_hypotheses or self._has_a_point(evaluator)):
            return replace(result, claim=self.claim, tiling=None)
        return None

    def _attempt(
        self, claim: Claim, evaluator: Evaluator, plan: Plan, share: float, progress: Progress
    ) -> tuple[ProofResult, Attempt]:
        """With this share of the time that is left."""
        observers = guard, printer, tilings = Guard(evaluator, self._seed), Printer(claim), Tilings(claim)
        attempt = Attempt(
            claim,
            self._seed,
            plan,
            self._budget,
            self._tactics,
            functions=evaluator.functions,
            observers=observers,
        )
        try:
            with self._budget.at_most(self._budget.left * share):
                attempt.run(progress)
        except (ClaimFailure, Misfit) as error:
            return ProofResult(claim=claim, verdict="error", reason=f"{error}."), attempt
        except Refuted as found:
            if fault := guard.fault_in(found):
                return self._inconclusive(reasons.withheld("A counterexample", fault)), attempt
            method = "a point found by the proof, confirmed in exact arithmetic"
            return self._refuted(found.point, found.witness, method), attempt
        if attempt.is_proof and not attempt.has_a_point:
            attempt.has_a_point = self._has_a_point(evaluator)
        result = replace(reasons.concluded(attempt, self._budget), tiling=tilings.shown(attempt.open))
        if result.verdict != "proved":
            return result, attempt
        try:
            fault = guard.fault()
        except ClaimFailure as error:
            return ProofResult(claim=claim, verdict="error", reason=f"{error}."), attempt
        if fault:
            return self._inconclusive(reasons.withheld("A proof", fault)), attempt
        return replace(
            result, proved_statement=printer.statement, steps=printer.outline(attempt.steps)
        ), attempt

    def _has_a_point(self, evaluator: Evaluator) -> bool:
        return has_an_exact_point(evaluator, Grid(evaluator.claim, self._seed, swept=False))

    def _refuted(self, point: dict[str, Any], witness: dict[str, Any], method: str) -> ProofResult:
        reason = reasons.refuted(self.claim, point, witness)
        return ProofResult(
            claim=self.claim,
            verdict="refuted",
            reason=reason,
            method=method,
            counterexample=point,
            witness=witness,
        )

    def _inconclusive(self, reason: str) -> ProofResult:
        return ProofResult(claim=self.claim, verdict="inconclusive", reason=reason)
