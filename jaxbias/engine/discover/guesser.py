"""From a simulation to the formulas that it follows."""

from dataclasses import dataclass, field, replace
from functools import wraps

import numpy as np
import sympy

from jaxbias.engine.analysis.quantity import Index
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations import equals
from jaxbias.engine.discover.offers import Offer
from jaxbias.engine.discover.sampling import Sampler
from jaxbias.engine.discover.search import Search
from jaxbias.engine.discover.table import Table
from jaxbias.engine.discover.text import Feature, as_function, as_lambda, as_latex, as_python
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.errors import InputError
from jaxbias.runtime.settings import Settings

# Past this relative error at the median point, noise hides any formula.
TOO_NOISY = 0.05
MOST_CHECKED = 4


@dataclass
class Guessed:
    claim: Claim
    table: Table
    unused: list[str]
    """The parameters that observed was seen not to depend on."""
    index: Index
    offers: list[Offer] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    """Formulas that fitted the points, and why each was then dropped."""

    @property
    def noise(self) -> float | None:
        """The relative error at the median point."""
        return None if self.table.errors is None else float(np.median(self.table.errors / abs(self.table.y)))

    @property
    def is_too_noisy(self) -> bool:
        return (self.noise or 0) > TOO_NOISY


def guess_formula(claim: Claim, index: Index, settings: Settings, seconds: float) -> Guessed:
    """The search ends at the first formula that passes every check."""
    with settings.active(), np.errstate(all="ignore"):
        try:
            sampler = Sampler(claim, index, settings)
            found = Guessed(claim, sampler.table(), sampler.unused, index)
        except ClaimFailure as failure:
            raise InputError(f"{claim.id}: {failure}") from None
        search, fresh = Search(found.table, seconds), None
        for formula in search.formulas():
            if not (fresh := fresh or sampler.table(is_a_check=True)).agrees_with(formula):
                continue
            offer = _checked(
                claim if index is None else _one_entry(claim, index), formula, found.table, settings
            )
            # Where noise is large, many formulas fit, and only a proof can tell.
            if offer.verdict == "proved" or (offer.verdict != "refuted" and not found.is_too_noisy):
                found.offers = [offer]
                break
            found.rejected.append(f"{offer.python}: {offer.verdict}. {offer.reason}")
            if len(found.rejected) == MOST_CHECKED:
                break
        found.tried = search.tried
    return found


def _checked(claim: Claim, formula: sympy.Expr, table: Table, settings: Settings) -> Offer:
    def offer_of(formula: sympy.Expr) -> Offer:
        text = as_lambda(formula, claim.over)
        stated = replace(claim, relation=equals(as_function(text)), expect="holds")
        return Offer.of(
            as_python(formula), as_latex(formula), f"relation=jb.equals({text})", stated, settings
        )

    offer = offer_of(formula)
    completed = _with_its_limit(formula, offer.checked.error_point or {}, table)
    return offer if completed is None else offer_of(completed)


def _with_its_limit(formula: sympy.Expr, point: dict[str, object], table: Table) -> sympy.Expr | None:
    """A formula is often 0/0 at an end of one range, as the sum of a geometric series is."""
    for at, variable in enumerate(table.variables):
        if isinstance(variable, Feature) and isinstance(value := point.get(variable.name), int | float):
            x = table.x.copy()
            x[:, at], end = value, sympy.nsimplify(value, rational=True)
            if not np.isfinite(replace(table, x=x).at(formula)).any():
                limit = sympy.limit(formula, variable, end, "+" if value <= table.x[:, at].min() else "-")
                condition = sympy.Eq(variable, end, evaluate=False)
                if not limit.has(sympy.oo, -sympy.oo, sympy.zoo, sympy.nan, sympy.Limit):
                    return sympy.Piecewise((limit, condition), (formula, True), evaluate=False)
    return None


def _one_entry(claim: Claim, index: Index) -> Claim:
    at, observed = tuple(np.array(index, ndmin=1).tolist()), claim.observed
    return replace(claim, observed=wraps(observed)(lambda *given, **named: observed(*given, **named)[at]))
