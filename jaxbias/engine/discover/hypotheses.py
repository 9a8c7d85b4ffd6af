"""Choosing the simplest hypothesis that leaves out the false points and keeps the true, and having it checked."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import sympy

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.functions import ByName
from jaxbias.engine.discover.conditions import fitted, thresholds
from jaxbias.engine.discover.features import features_of
from jaxbias.engine.discover.labelling import Labelled, Values, count_of, joined
from jaxbias.engine.discover.numbers import intricacy
from jaxbias.engine.discover.offers import Offer
from jaxbias.engine.discover.text import as_function, as_lambda, as_latex, as_python, evaluated
from jaxbias.runtime.settings import Settings

MOST_PARTS, MOST_CHECKS, MOST_OFFERS = 3, 12, 2
# A hypothesis may be one bit longer if it then keeps this much more.
WORTH_OF_A_BIT = 0.002
# One that keeps less is not offered. A part of one keeps nearly all, and a second offer is far shorter than the first.
LEAST_KEPT, KEPT_BY_A_PART, SHORTER = 0.1, 0.97, 0.6


class Hypothesis(NamedTuple):
    """Comparisons that must all be met."""

    parts: tuple[Any, ...]
    kept: float

    @property
    def bits(self) -> float:
        return sum(intricacy(part) + (part.rel_op in "<>") for part in self.parts)

    @property
    def worth(self) -> float:
        return self.kept - WORTH_OF_A_BIT * self.bits

    def is_met(self, values: Values) -> np.ndarray:
        return np.all([_is_met(part, values) for part in self.parts], axis=0)


def _is_met(comparison: Any, values: Values) -> np.ndarray:
    return np.broadcast_to(evaluated(comparison, values), count_of(values))


class HypothesisSearch:
    """Each counterexample to a candidate joins the false points. It needs the settings to be active."""

    def __init__(self, claim: Claim, points: Labelled, settings: Settings) -> None:
        self._claim, self._points, self._settings = claim, points, settings
        self._false = joined([points.false, points.also_false])
        self._fitted = [comparison for border in points.borders for comparison in fitted(border)]
        self._checked: set[tuple[Any, ...]] = set()
        self._keeps = cache(lambda comparison: _is_met(comparison, points.true))
        self.chosen: list[Hypothesis] = []
        self.rejected: list[str] = []

    def offers(self, counterexample: dict[str, Any]) -> Iterator[Offer]:
        self._add(counterexample)
        while len(self._checked) < MOST_CHECKS and len(self.chosen) < MOST_OFFERS:
            most_bits = SHORTER * self.chosen[-1].bits if self.chosen else np.inf
            candidates = (
                own for own in self._candidates() if own.parts not in self._checked and own.bits < most_bits
            )
            if (
                best := max(candidates, key=lambda own: own.worth, default=None)
            ) is None or best.kept < LEAST_KEPT:
                return
            self._checked.add(best.parts)
            text = as_lambda(sympy.Tuple(*best.parts), self._claim.over, python := _as_python(best))
            latex = r",\quad ".join(map(as_latex, best.parts))
            offer = Offer.of(python, latex, f"assume={text}", _assuming(self._claim, text), self._settings)
            if offer.passes:
                self.chosen.append(best)
                yield replace(offer, kept=best.kept)
            else:
                self.rejected.append(f"{python}: {offer.verdict}. {offer.reason}")
                self._add(offer.counterexample)

    def _add(self, point: dict[str, Any] | None) -> None:
        """Of a trend's two points, a hypothesis need leave out only one, so neither is added."""
        if point and not self._claim.relation.along:
            batch = {name: np.array([value]) for name, value in point.items()}
            self._false = joined([self._false, features_of(self._claim, batch)])

    def _candidates(self) -> Iterator[Hypothesis]:
        """Single comparisons, and then the one that leaves out most while it keeps nearly all, with another."""
        parts: tuple[Any, ...] = ()
        points, false, kept = self._points, self._false, np.ones(count_of(self._points.true), bool)
        for _ in range(MOST_PARTS if count_of(false) and kept.size else 0):
            comparisons = list(dict.fromkeys([*self._fitted, *thresholds(points, false)]))
            left = {own: _is_met(own, false) for own in comparisons}
            shares = {own: float(np.mean(kept & self._keeps(own))) for own in comparisons}
            yield from (Hypothesis((*parts, own), shares[own]) for own in comparisons if not left[own].any())
            useful = [
                own
                for own in comparisons
                if 0 < left[own].mean() < 1 and shares[own] >= KEPT_BY_A_PART * kept.mean()
            ]
            if not useful:
                return
            best = max(useful, key=lambda own: Hypothesis((own,), shares[own] - left[own].mean() / 10).worth)
            parts, kept = (*parts, best), kept & self._keeps(best)
            false = {feature: values[left[best]] for feature, values in false.items()}


def _as_python(hypothesis: Hypothesis) -> str:
    texts = list(map(as_python, hypothesis.parts))
    return texts[0] if len(texts) == 1 else " & ".join(f"({text})" for text in texts)


def _assuming(claim: Claim, text: str) -> Claim:
    """Beside the hypotheses that it has."""
    new = as_function(text)
    if claim.assume is None:
        return replace(claim, assume=new, expect="holds")
    own, added = claim.functions["assume"], ByName(new, "assume", list(claim.over), None)

    def both(**point: Any) -> Any:
        met = jnp.asarray(own(point))
        return jnp.all(met if met.dtype == bool else met >= 0) & added(point)

    return replace(claim, assume=both, expect="holds")
