"""What a search did and saw."""

import math
from dataclasses import dataclass, field
from typing import Any

from jaxbias.engine.claims.claim import Claim, Verdict
from jaxbias.engine.verify.kinds import unchecked
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.runtime.wording import counted, format_point


@dataclass(repr=False)
class SearchResult:
    """The search on one claim.

    Attributes:
        found: The verifier's result at the point that the search found.
        points: How many points were evaluated that met the hypotheses.
        margin: The least margin seen, in tolerances.
        gap: The least room between observed and what it is held against, which was at `closest`.
    """

    claim: Claim
    found: ClaimResult | None = None
    failure: str | None = None
    margin: float = math.inf
    gap: float = math.inf
    closest: dict[str, Any] | None = None
    starts: int = 0
    points: int = 0
    seconds: float = 0.0
    history: list[float] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        return "error" if self.failure else self.found.verdict if self.found else "inconclusive"

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.claim.expect or (self.verdict, self.claim.expect) == (
            "inconclusive",
            "holds",
        )

    @property
    def counterexample(self) -> dict[str, Any] | None:
        return self.found.counterexample if self.found else None

    @property
    def witness(self) -> dict[str, Any] | None:
        return self.found.witness if self.found else None

    @property
    def reason(self) -> str:
        if self.counterexample is not None and self.witness:
            return f"At {self.claim.relation.describe_counterexample(self.counterexample, self.witness)}."
        if self.found or self.failure:
            return self.found.reason if self.found else str(self.failure)
        if self.closest is None:
            return "The search found no point, or pair of points on a line, that meets the hypotheses."
        reason = f"Nothing found in {counted(self.points, 'point')} from {counted(self.starts, 'start')}."
        if math.isfinite(self.margin):
            unconfirmed = ", which the verifier did not confirm" if self.margin < 0 else ""
            reason += f" The smallest margin was {self.margin:.3g} tolerances{unconfirmed}."
        return f"{reason} The least room was {self.gap + 0:.3g}, at {format_point(self.closest)}."

    @property
    def confirmed(self) -> bool | None:
        return self.found.confirmed if self.found else None

    @property
    def strength(self) -> str | None:
        if self.claim.traced or self.verdict == "error":
            return self.found.strength if self.found else None
        return f"The search had no gradients. {self.found.strength if self.found else unchecked(self.claim)}"

    def to_dict(self) -> dict[str, Any]:
        return self.claim.describe() | {
            "verdict": self.verdict,
            "reason": self.reason,
            "points": self.points,
            "counterexample": self.counterexample,
            "witness": self.witness,
            "error_point": self.found and self.found.error_point,
            "margin": self.found.margin if self.found else self.margin,
            "closest": self.closest,
            "gap": self.gap,
            "starts": self.starts,
            "confirmed": self.confirmed,
            "strength": self.strength,
            "warnings": self.claim.warnings,
            "seconds": round(self.seconds, 3),
        }

    def __repr__(self) -> str:
        return " ".join([f"{self.claim.id}: {self.verdict}. {self.reason}", *self.claim.warnings])
