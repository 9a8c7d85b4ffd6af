"""`repair`."""

from collections.abc import Mapping
from typing import Any

from jaxbias.api.by_claim import one_claim
from jaxbias.api.outcome import Outcome, Reporter, silent
from jaxbias.engine.claims.catalogue import Target
from jaxbias.engine.discover.repairer import Repaired, repair_claim
from jaxbias.report.page import Page
from jaxbias.runtime.settings import Settings
from jaxbias.store.provenance import Provenance


class Repair(Outcome):
    """What would make a false claim true.

    Attributes:
        offers: Best first, and empty if nothing was found. Each has `python`, `latex`, `paste`, `verdict`, and
            `claim`, which is the repaired claim.
        hypotheses: The offers that are for `assume`. Each has `kept`, its share of the points that were true.
        corrections: The offers that change the formula. In them, `formula` stands for the old one.
    """

    _command = "repair"

    def __init__(self, found: Repaired, record: Provenance) -> None:
        self._found, self._provenance = found, record
        self.offers, self.hypotheses, self.corrections = found.offers, found.hypotheses, found.corrections

    @property
    def ok(self) -> bool:
        return bool(self.offers)

    def _results(self) -> dict[str, Any]:
        refuted = self._found.refuted
        return refuted.claim.describe() | {
            "counterexample": refuted.counterexample,
            "share_true": self._found.share_true,
            "best": self.offers[0].to_dict() if self.offers else None,
            "hypotheses": [offer.to_dict() for offer in self.hypotheses],
            "corrections": [offer.to_dict() for offer in self.corrections],
            "rejected": self._found.rejected,
        }

    def _page(self) -> Page:
        from jaxbias.report.repair_page import repair_page

        return repair_page(self._found, self._provenance)


def repair(
    claim: Target, *, over: Mapping[str, Any] | None = None, seed: int = 0, progress: Reporter = silent
) -> Repair:
    """The simplest hypothesis, or the corrected constant, with which a false claim holds.

    Each offer has passed `verify`, and `prove` has tried it.

    Each comparison of a hypothesis is a formula that `guess` fits to the border between true and false, or a
    threshold on a parameter or on a sum, product or ratio of a few. Of a vector it may name the least or largest
    entry or step, the sum, the norm or the range, and of a matrix the extreme singular values too. A trend is true
    at a point if it is true between that and the next.

    `kept` is a hypothesis's share of the true points, estimated on up to 4,096 points. Of two hypotheses
    the shorter wins, unless the other keeps clearly more. One that keeps 95% comes before a correction, unless it
    is only near the border and the correction's number is exact.

    Args:
        claim: One claim, as an object, an id or a file. The other arguments are those of `verify`.

    Example:
        >>> import jaxbias as jb
        >>> over = {"eta": jb.Range(0.0, 2.0), "L": jb.Range(1.0, 4.0)}
        >>> jb.repair(jb.Claim("step", "", over, lambda eta, L: abs(1 - eta * L), jb.at_most(1.0))).offers[0]
        assume=lambda eta, L: L*eta <= 2  # proved
    """
    settings = Settings(seed=seed, precision="float64")
    chosen, record = one_claim(claim, over or {}, settings, suits=lambda own: own.relation.is_stated)
    return Repair(repair_claim(chosen, settings, lambda share: progress(chosen.id, share)), record)
