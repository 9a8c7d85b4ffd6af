"""What checking one claim found."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jaxbias.engine.claims.claim import Claim, Verdict
from jaxbias.engine.verify.dataset import as_arrays
from jaxbias.engine.verify.record import Record
from jaxbias.store.arrays import Arrays

if TYPE_CHECKING:
    import xarray


@dataclass(frozen=True)
class Spot:
    """One value in a sweep: its grid index, its entry of the output, and the numbers behind its margin."""

    index: tuple[int, ...]
    entry: tuple[int, ...]
    margin: float
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClaimResult:
    """The verdict on one claim.

    Attributes:
        reason: The verdict in a sentence, with what to change if it is not clear.
        points: How many grid points met the hypotheses.
        counterexample: If refuted, each parameter's value at the worst point.
        witness: If refuted, `observed`, `predicted`, the output `index`, and what it is held `against`.
        error_point: If an error, the parameters at one point where it arose.
        margin: The least margin, in tolerances. Below 0 the relation is missed.
        evidence: "deterministic", "guaranteed" (random, with bounds) or "calibrated".
        draws: The most draws taken at any point.
        resolution: If random, the largest error that the intervals leave open, as a share of the formula, or of
            the draws' spread where that is near 0. Otherwise `rtol`.
        confirmed: If refuted and not random, whether ball arithmetic confirmed the miss.
        excused: How many points missed by their own rounding and no more, and `largest_excused` is by how much.
        searched: How many points off the grid were tried too.
        proof: If its proposition lists it under `proofs`: the `verdict`, `reason` and `proved_statement` of `prove`.
    """

    claim: Claim
    verdict: Verdict
    reason: str
    points: int
    counterexample: dict[str, Any] | None = None
    witness: dict[str, Any] | None = None
    error_point: dict[str, Any] | None = None
    margin: float | None = None
    rtol: float | None = None
    evidence: str = "deterministic"
    draws: int = 0
    resolution: float | None = None
    confirmed: bool | None = None
    excused: int = 0
    largest_excused: float = 0.0
    searched: int = 0
    seconds: float = 0.0
    strength: str | None = None
    """How far the verdict can be trusted, in words."""
    proof: dict[str, Any] | None = None
    through: "ClaimResult | None" = None
    """If what decided the verdict is off the grid, a sweep through it."""
    record: Record
    worst: Spot | None = None

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.claim.expect

    @cached_property
    def data(self) -> "xarray.Dataset":
        """The sweep's values, with the parameters as coordinates."""
        return self._arrays.dataset()

    @property
    def _arrays(self) -> Arrays:
        arrays = as_arrays(self.record)
        return replace(arrays, attributes={**arrays.attributes, "verdict": self.verdict})

    def to_dict(self) -> dict[str, Any]:
        return self.claim.describe() | {
            "verdict": self.verdict,
            "reason": self.reason,
            "points": self.points,
            "counterexample": self.counterexample,
            "witness": self.witness,
            "error_point": self.error_point,
            "margin": self.margin,
            "rtol": self.rtol,
            "atol": self.claim.relation.atol,
            "evidence": self.evidence,
            "draws": self.draws,
            "resolution": self.resolution,
            "confirmed": self.confirmed,
            "excused": self.excused,
            "largest_excused": self.largest_excused,
            "searched": self.searched,
            "strength": self.strength,
            "warnings": self.claim.warnings,
            "seconds": round(self.seconds, 3),
            **({"proof": self.proof} if self.proof else {}),
        }

    def __repr__(self) -> str:
        return " ".join([f"{self.claim.id}: {self.verdict}. {self.reason}", *self.claim.warnings])
