"""From a false claim to what would make it true."""

from dataclasses import dataclass, field

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.discover.corrections import correction
from jaxbias.engine.discover.hypotheses import Hypothesis, HypothesisSearch
from jaxbias.engine.discover.labelling import Labelled, count_of, label
from jaxbias.engine.discover.offers import Offer
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.falsify.falsifier import Falsifier
from jaxbias.engine.verify.checking import check
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.errors import InputError
from jaxbias.runtime.settings import Progress, Settings

# A hypothesis that keeps this much has found the border, and a constant that only covers the domain is dropped.
FOUND_THE_BORDER, ON_THE_BORDER = 0.95, 0.998


@dataclass
class Repaired:
    refuted: ClaimResult
    points: Labelled
    hypotheses: list[Offer] = field(default_factory=list)
    corrections: list[Offer] = field(default_factory=list)
    first: Hypothesis | None = None
    """That of the first offer among the hypotheses."""
    rejected: list[str] = field(default_factory=list)

    @property
    def share_true(self) -> float:
        true, false = count_of(self.points.true), count_of(self.points.false)
        return true / max(true + false, 1)

    @property
    def offers(self) -> list[Offer]:
        """Best first."""
        if not (self.hypotheses and (self.hypotheses[0].kept or 0) >= FOUND_THE_BORDER):
            return [*self.corrections, *self.hypotheses]
        exact = [own for own in self.corrections if not own.is_rounded]
        is_near = self.hypotheses[0].is_rounded or (self.hypotheses[0].kept or 0) < ON_THE_BORDER
        return [*exact, *self.hypotheses] if is_near else [*self.hypotheses, *exact]


def repair_claim(claim: Claim, settings: Settings, progress: Progress) -> Repaired:
    if claim.relation.limit:
        raise InputError(
            f"{claim.id}: repair takes no `approximates`. `jaxbias tighten` fits its order and constant"
        )
    refuted = _refutation(claim, settings)
    progress(0.2)
    with settings.active(), np.errstate(all="ignore"):
        try:
            found = Repaired(refuted, label(claim, settings))
        except ClaimFailure as failure:
            raise InputError(f"{claim.id}: {failure}") from None
        search = HypothesisSearch(claim, found.points, settings)
        found.hypotheses = list(search.offers(refuted.counterexample or {}))
        found.first, found.rejected = next(iter(search.chosen), None), search.rejected
        progress(0.7)
        found.corrections = list(filter(None, [correction(refuted, settings)]))
    found.corrections = [own for own in found.corrections if any(own is kept for kept in found.offers)]
    return found


def _refutation(claim: Claim, settings: Settings) -> ClaimResult:
    result = check(claim, settings)
    if result.verdict in ("holds", "inconclusive"):
        result = Falsifier(claim, settings).run(settings.seed).found or result
    if result.verdict == "holds":
        raise InputError(
            f"{claim.id} holds wherever it was tried, so there is nothing to repair. Try `jaxbias prove`"
        )
    if result.verdict != "refuted":
        raise InputError(
            f"{claim.id}: repair needs a claim that is refuted, and this one is {result.verdict}. {result.reason}"
        )
    return result
