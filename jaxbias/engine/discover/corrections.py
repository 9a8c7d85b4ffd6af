"""Mending the formula of a false claim: by a factor, by a shift, or with the one that `guess` finds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
import sympy

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations import Comparison
from jaxbias.engine.discover.guesser import guess_formula
from jaxbias.engine.discover.numbers import known_numbers, rounded
from jaxbias.engine.discover.offers import Offer
from jaxbias.engine.discover.text import Feature, as_function, as_latex, as_python
from jaxbias.engine.tighten.tightener import Tightener
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.errors import InputError
from jaxbias.runtime.settings import Settings

FORMULA = Feature.of("formula")
SECONDS_TO_GUESS = 5.0
_NAMES = {0: "equals", 1: "at_least", -1: "at_most"}


def correction(refuted: ClaimResult, settings: Settings) -> Offer | None:
    """The first that the claim then passes with."""
    claim, relation = refuted.claim, refuted.claim.relation
    if type(relation) is not Comparison:
        return None
    slack = "".join(
        f", {name}={value:g}" for name in ("rtol", "atol") if (value := getattr(relation, name)) is not None
    )
    for mended in dict.fromkeys(_of_a_bound(claim, settings) if relation.side else _of_an_equality(refuted)):
        predicted = _with_formula(mended, relation.predicted)
        changed = replace(claim, relation=replace(relation, predicted=predicted), expect="holds")
        python = as_python(mended)
        paste = f"relation=jb.{_NAMES[relation.side]}(lambda{' ...' * mended.has(FORMULA)}: {python}{slack})"
        if (offer := Offer.of(python, as_latex(mended), paste, changed, settings)).passes:
            return offer
    return None if relation.side else _guessed(claim, settings)


def _of_a_bound(claim: Claim, settings: Settings) -> Iterator[sympy.Expr]:
    """The best constant as a known number, and then rounded to the safe side."""
    relation: Any = claim.relation
    is_a_number = not callable(relation.predicted) and np.ndim(relation.predicted) == 0
    scaled = claim.narrowed({}, replace(relation, predicted=1.0)) if is_a_number else claim
    found = Tightener(scaled, settings).run(lambda _: None)
    if found.exists and found.constant is not None and not found.growing:
        safe = found.constant - relation.side * found.half_width
        numbers = [
            *_known(found.constant, found.half_width),
            rounded(safe - relation.side * 1e-9 * abs(safe), 3, -relation.side),
        ]
        yield from (number if is_a_number else number * FORMULA for number in numbers)


def _of_an_equality(refuted: ClaimResult) -> Iterator[sympy.Expr]:
    """What would mend it at its counterexample."""
    witness: Any = refuted.witness
    observed, predicted = witness["observed"], witness["predicted"]
    error = np.ptp(witness.get("interval", [0])) / 2
    if not callable(refuted.claim.relation.predicted) and np.ndim(refuted.claim.relation.predicted) == 0:
        yield from _known(observed, error)
        return
    if predicted:
        yield from (number * FORMULA for number in _known(observed / predicted, error / abs(predicted)))
    yield from (FORMULA + number for number in _known(observed - predicted, error))


def _known(value: float, error: float) -> list[sympy.Expr]:
    """A search only nears a best constant that is not attained, so it is also read loosely."""
    if abs(value) <= max(error, 1e-12):
        return [sympy.Integer(0)]
    share = error / abs(value)
    return [
        own
        for tolerance, most in ((1e-8, 10**5), (1e-3, 200))
        for own in list(known_numbers(value, max(tolerance, share), 200 if error else most))[:1]
    ]


def _with_formula(mended: sympy.Expr, old: Any) -> Any:
    """The old formula goes where `formula` stands in the text."""
    new: Callable[..., Any] = as_function(f"lambda formula: {as_python(mended)}")
    if not callable(old):
        return new(np.asarray(old)) if mended.has(FORMULA) else as_function(f"lambda: {as_python(mended)}")
    return wraps(old)(lambda *given, **named: new(old(*given, **named)))


def _guessed(claim: Claim, settings: Settings) -> Offer | None:
    try:
        offers = guess_formula(claim, None, settings, SECONDS_TO_GUESS).offers
    except InputError:
        return None
    return next((offer for offer in offers if offer.passes), None)
