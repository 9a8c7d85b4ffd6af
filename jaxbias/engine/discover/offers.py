"""A proposal, with the verdict that the claim gets once it has taken it."""

from dataclasses import dataclass
from typing import Any

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.prove.prover import Prover
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.runtime.settings import Settings

SECONDS_TO_PROVE = 3.0


@dataclass(frozen=True)
class Offer:
    """A formula, a hypothesis or a correction.

    Attributes:
        python: An expression in the parameters, `jnp` and `jax`.
        paste: The argument to give to `Claim`.
        verdict: That of `prove` on `claim` if it is "proved", and otherwise that of `verify`.
        claim: The claim with this offer taken.
        kept: Of a hypothesis, the share that it keeps of the points at which the claim was true.
    """

    python: str
    latex: str
    paste: str
    verdict: str
    reason: str
    claim: Claim
    kept: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "claim" and value is not None}

    def __repr__(self) -> str:
        return f"{self.paste}  # {self.verdict}"


def with_a_proof(checked: ClaimResult, settings: Settings) -> Any:
    """The proof's result if it settles the claim, and otherwise the check's own."""
    if checked.verdict not in ("holds", "inconclusive") or not checked.claim.is_provable:
        return checked
    proof = Prover(checked.claim, settings.seed, SECONDS_TO_PROVE).run(search=False)
    if proof.verdict == "proved" and checked.verdict == "holds":
        return proof
    # A proof allows no tolerance, and a quadrature or a long loop may miss by far less than `verify` allows.
    is_exact = checked.claim.random or not checked.claim.relation.is_an_equality
    return proof if proof.verdict == "refuted" and is_exact else checked
