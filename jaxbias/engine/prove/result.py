"""What an attempt at a proof found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from jaxbias.engine.claims.claim import Claim

if TYPE_CHECKING:
    from jaxbias.engine.prove.tiling import Tiling

ProofVerdict = Literal["proved", "refuted", "inconclusive", "error"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProofResult:
    """The attempt to prove one claim.

    Attributes:
        verdict: "proved", "refuted" or "inconclusive", or "error" if one of its functions cannot be traced.
        method: The kinds of step that decided it. None if nothing did.
        reason: The verdict in a sentence or two.
        proved_statement: If proved, the domain, the hypotheses and the formula as the prover read them.
        steps: If proved, the outline of the proof, in a few lines.
        counterexample: If refuted, each parameter's value at a point where it fails.
        witness: If refuted, `observed`, `predicted`, the output `index`, and what it is held `against`.
        undefined_at: A point at which one of its functions has no value, if one was found.
        share: At least this share of the domain was proved.
        left: For each parameter, the range in which the first unproved part lies.
        cases: How many combinations of its whole numbers and Choices were proved.
    """

    claim: Claim
    verdict: ProofVerdict
    reason: str
    method: str | None = None
    proved_statement: str | None = None
    steps: tuple[str, ...] = ()
    counterexample: dict[str, Any] | None = None
    witness: dict[str, Any] | None = None
    undefined_at: dict[str, Any] | None = None
    share: float = 0.0
    left: dict[str, Any] | None = None
    cases: int = 0
    seconds: float = 0.0
    tiling: "Tiling | None" = None

    @property
    def confirmed(self) -> bool | None:
        """No point is given that exact or ball arithmetic has not confirmed."""
        return True if self.verdict == "refuted" else None

    @property
    def contradicts_expectation(self) -> bool:
        decided = {"proved": "holds", "refuted": "refuted", "error": "error"}.get(self.verdict)
        return decided is not None and decided != self.claim.expect

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.claim.expect or (self.verdict, self.claim.expect) == ("proved", "holds")

    @property
    def domain(self) -> dict[str, str]:
        return {name: axis.written.extent for name, axis in self.claim.over.items()}

    def to_dict(self) -> dict[str, Any]:
        described = {name: value for name, value in self.claim.describe().items() if name != "grid"}
        return described | {
            "verdict": self.verdict,
            "method": self.method,
            "reason": self.reason,
            "proved_statement": self.proved_statement,
            "steps": list(self.steps),
            "domain": self.domain,
            "rtol": self.claim.relation.rtol or 0.0,
            "atol": self.claim.relation.atol or 0.0,
            "counterexample": self.counterexample,
            "witness": self.witness,
            "confirmed": self.confirmed,
            "undefined_at": self.undefined_at,
            "share": self.share,
            "left": self.left,
            "cases": self.cases,
            "warnings": self.claim.warnings,
            "seconds": round(self.seconds, 3),
        }

    def __repr__(self) -> str:
        return " ".join([f"{self.claim.id}: {self.verdict}. {self.reason}", *self.claim.warnings])
