"""`guess`."""

from collections.abc import Mapping
from typing import Any

from jaxbias.api.by_claim import one_claim
from jaxbias.api.outcome import Outcome
from jaxbias.engine.analysis.quantity import Index
from jaxbias.engine.claims.catalogue import Target
from jaxbias.engine.discover.guesser import Guessed, guess_formula
from jaxbias.errors import InputError
from jaxbias.report.page import Page
from jaxbias.runtime.checks import finite_number
from jaxbias.runtime.settings import Settings
from jaxbias.store.provenance import Provenance

DEFAULT_SECONDS = 30.0


class Guess(Outcome):
    """The formulas that a simulation follows.

    Attributes:
        formulas: Best first, and empty if none was found. Each has `python`, `latex`, `paste`, `verdict`, and
            `claim`, which is the simulation with that formula as its relation.
        tried: The kinds of formula that were tried in full.
    """

    _command = "guess"

    def __init__(self, found: Guessed, record: Provenance) -> None:
        self._found, self._provenance = found, record
        self.formulas, self.tried = found.offers, found.tried

    @property
    def ok(self) -> bool:
        return bool(self.formulas)

    def _results(self) -> dict[str, Any]:
        found = self._found
        return found.claim.describe() | {
            "formulas": [offer.to_dict() for offer in self.formulas],
            "tried": found.tried,
            "rejected": found.rejected,
            "unused": found.unused,
            "points": len(found.table.y),
            "noise": found.noise,
        }

    def _page(self) -> Page:
        from jaxbias.report.guess_page import guess_page

        return guess_page(self._found, self._provenance)


def guess(
    simulation: Target,
    *,
    index: Index = None,
    over: Mapping[str, Any] | None = None,
    seconds: float = DEFAULT_SECONDS,
    seed: int = 0,
) -> Guess:
    """The closed form of a claim that has no relation, from its values and derivatives.

    A formula is offered only if it is met at fresh points and `verify` does not refute it. `prove` then tries it.

    Each constant must be a simple fraction, perhaps times π, e, a root or a logarithm, or a decimal of up to 6
    digits. One may be none of those. A formula must be met to 1e-9 at 512 fresh points, so a close approximation is
    not offered. Of a parameter with few values, the largest is left out of the fit, so that a curve through the
    others must predict it. If a formula is 0/0 at the end of a range, its limit is put in there.

    A random simulation is estimated at 48 points, with up to 2^19 draws at each. Only formulas of up to 4 terms
    with very simple constants are tried, and they must be met within the noise at 16 fresh points with 8 times the
    draws. So unless it is `proved`, such a formula is known only as well as sampling resolves. If a typical value
    is not known to 5%, only a formula that is proved is offered.

    Args:
        simulation: One claim with no relation, as an object or a file.
        index: Which entry, if observed is an array.
        over: Axes or values in place of the claim's own, by name.
        seconds: The most time for the search. The checks come on top.
        seed: Sets the points and the draws.

    Example:
        >>> import jax, jaxbias as jb
        >>> odds = jb.Claim("odds", "", {"x": jb.Range(0.0, 3.0)}, lambda x: jax.nn.softmax(x * jax.numpy.arange(2))[0])
        >>> jb.guess(odds).formulas
        [relation=jb.equals(lambda x: 1/(jnp.exp(x) + 1))  # proved]
    """
    settings = Settings(seed=seed, precision="float64")
    claim, record = one_claim(
        simulation, over or {}, settings, stated=False, suits=lambda own: not own.relation.is_stated
    )
    if claim.relation.is_stated:
        raise InputError(
            f"{claim.id} already says that observed {claim.relation}, and guess is for a claim with no relation. "
            "Leave the relation out, or use `jaxbias repair` if it is false"
        )
    return Guess(guess_formula(claim, index, settings, finite_number(seconds, "seconds", least=0)), record)
