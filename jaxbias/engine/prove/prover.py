"""The verdict on one claim: a quick search for a counterexample, then a proof, and a longer search if that fails."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations.base import Misfit
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.falsify.falsifier import Falsifier
from jaxbias.engine.prove import reasons
from jaxbias.engine.prove.attempt import Attempt
from jaxbias.engine.prove.budget import Budget, OutOfTime
from jaxbias.engine.prove.result import ProofResult
from jaxbias.engine.prove.suspects import Refuted
from jaxbias.engine.prove.trusted.intervals import underflows_gradually
from jaxbias.engine.verify.checking import check
from jaxbias.engine.verify.pinning import isolate
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.errors import InputError
from jaxbias.runtime.devices import on_the_host
from jaxbias.runtime.settings import Progress, Settings, no_progress

BITS = 128
MOST_POINTS = 2**16
# With more cases than this, long ranges of whole numbers are first tried as variables.
MOST_CASES, LONG_RANGE = 1024, 64
SECONDS_FOR_A_POINT = 3.0
SHARE_FOR_SEARCH = 1 / 10


class Prover:
    def __init__(self, claim: Claim, seed: int, seconds: float) -> None:
        self.claim, self._budget = claim, Budget(seconds)
        self._settings = Settings(seed=seed, precision="float64")

    def run(self, progress: Progress = no_progress, *, search: bool = True) -> ProofResult:
        """Without `search`, only the proof itself can find a counterexample."""
        if why := reasons.out_of_scope(self.claim):
            return ProofResult(claim=self.claim, verdict="inconclusive", reason=why)
        with on_the_host():
            result = (self._on_the_grid() if search else None) or self._by_proof(progress)
            if search and result.verdict == "inconclusive":
                result = self._by_descent() or result
        return replace(result, seconds=self._budget.spent)

    def _on_the_grid(self) -> ProofResult | None:
        claim, points = self.claim, max((axis.size for axis in self.claim.over.values()), default=1)
        while math.prod(axis.size for axis in claim.over.values()) > MOST_POINTS and points > 2:
            points = max(points // 2, 2)
            claim = self.claim.narrowed(
                {name: axis.coarser(points) for name, axis in self.claim.over.items()}
            )
        try:
            found = check(claim, self._settings, lambda _: self._budget.check())
        except (OutOfTime, InputError):
            return None
        return self._if_confirmed(found)

    def _by_descent(self) -> ProofResult | None:
        try:
            found = Falsifier(self.claim, self._settings).run(
                self._settings.seed, lambda _: self._budget.check()
            )
        except OutOfTime:
            return None
        return self._if_confirmed(found.found) if found.found else None

    def _if_confirmed(self, found: ClaimResult) -> ProofResult | None:
        point, witness = found.counterexample, found.witness
        if found.verdict != "refuted" or not found.confirmed or point is None or witness is None:
            return None
        # A search takes 0.1 as the float, and a proof as a tenth. At a tie that can decide.
        alone = self.claim.narrowed(isolate(self.claim, point, witness))
        again = Prover(alone, self._settings.seed, SECONDS_FOR_A_POINT).run(search=False)
        if again.verdict == "proved" or again.reason == reasons.VACUOUS:
            return None
        return self._refuted(point, witness, "a point found by search, confirmed in ball arithmetic")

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

    def _by_proof(self, progress: Progress) -> ProofResult:
        if not underflows_gradually():
            return ProofResult(claim=self.claim, verdict="inconclusive", reason=reasons.FLUSHING)
        attempts: list[Attempt] = []
        try:
            with self._settings.active(), precise(BITS), np.errstate(all="ignore"):
                for relaxed in self._plans():
                    attempts.append(Attempt(self.claim, self._settings.seed, relaxed, self._budget))
                    with self._budget.at_most(
                        self._budget.left * (1 / 2 if relaxed else 1 - SHARE_FOR_SEARCH)
                    ):
                        attempts[-1].run(progress)
                    if attempts[-1].is_proof or attempts[-1].undefined:
                        break
                best = max(
                    attempts, key=lambda attempt: (attempt.is_proof, bool(attempt.undefined), attempt.share)
                )
                return reasons.concluded(best, self._budget)
        except (ClaimFailure, Misfit) as error:
            return ProofResult(claim=self.claim, verdict="error", reason=f"{error}.")
        except Refuted as found:
            return self._unless_rounded(found, attempts[-1].statement.roundings.seen)

    def _plans(self) -> list[list[str]]:
        wholes = {
            name: axis.envelope.every_value
            for name, axis in self.claim.over.items()
            if not (axis.static or axis.continuous)
        }
        long = [
            name
            for name, values in wholes.items()
            if len(values) > LONG_RANGE and self.claim.over[name].ordered
        ]
        return [long, []] if long and math.prod(map(len, wholes.values())) > MOST_CASES else [[]]

    def _unless_rounded(self, found: Refuted, rounded: float | None) -> ProofResult:
        """A constant such as π stands for a fraction beside it. A miss that this could explain is no refutation."""
        if rounded is not None:
            relation = replace(self.claim.relation, rtol=self.claim.relation.rtol or 0.0)
            alone = self.claim.narrowed(isolate(self.claim, found.point, found.witness), relation)
            if check(alone, self._settings).verdict != "refuted":
                reason = reasons.within_rounding(self.claim, found.point, found.witness, rounded)
                return ProofResult(claim=self.claim, verdict="inconclusive", reason=reason)
        return self._refuted(
            found.point, found.witness, "a point found by the proof, confirmed in exact arithmetic"
        )
