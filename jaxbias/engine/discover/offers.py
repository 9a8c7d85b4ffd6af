"""A proposal, with the verdict that the claim gets once it has taken it."""

import re
from dataclasses import dataclass
from typing import Any

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.prove.prover import Prover
from jaxbias.engine.verify.checking import check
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
        kept: Of a hypothesis, the share that it keeps of the points at which the claim was true.
    """

    python: str
    latex: str
    paste: str
    verdict: str
    reason: str
    checked: ClaimResult
    kept: float | None = None
    counterexample: dict[str, Any] | None = None

    @classmethod
    def of(cls, python: str, latex: str, paste: str, claim: Claim, settings: Settings) -> "Offer":
        checked = check(claim, settings)
        judged = _with_a_proof(checked, settings)
        return cls(
            python, latex, paste, judged.verdict, judged.reason, checked, counterexample=judged.counterexample
        )

    @property
    def claim(self) -> Claim:
        """With this offer taken."""
        return self.checked.claim

    @property
    def is_rounded(self) -> bool:
        """Whether it has a decimal, and so stands only near the truth."""
        return bool(re.search(r"\d\.\d|\de\+|\d{4}", self.python))

    @property
    def passes(self) -> bool:
        return self.verdict in ("holds", "proved")

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "checked" and value is not None}

    def __repr__(self) -> str:
        return f"{self.paste}  # {self.verdict}"


def _with_a_proof(checked: ClaimResult, settings: Settings) -> Any:
    """The proof's result if it settles the claim, and otherwise the check's own."""
    if checked.verdict not in ("holds", "inconclusive") or not checked.claim.is_provable:
        return checked
    proof = Prover(checked.claim, settings.seed, SECONDS_TO_PROVE).run(search=False)
    if proof.verdict == "proved" and checked.verdict == "holds":
        return proof
    # A proof allows no tolerance, and a quadrature or a long loop may miss by far less than `verify` allows.
    is_exact = checked.claim.random or not checked.claim.relation.is_an_equality
    return proof if proof.verdict == "refuted" and is_exact else checked
