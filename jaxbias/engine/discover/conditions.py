"""Hypotheses that might separate the true points from the false: thresholds on simple terms, and fitted borders."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy

from jaxbias.engine.discover.labelling import Border, Labelled, Values, count_of
from jaxbias.engine.discover.numbers import known_numbers, rounded
from jaxbias.engine.discover.search import Search
from jaxbias.engine.discover.table import Table
from jaxbias.engine.discover.text import Feature

MOST_IN_A_FIT, LEAST_ON_A_BORDER, SECONDS_FOR_A_FIT = 4, 16, 1.0
# A border is fitted as exact, and then as off by these shares: a simulation that is cut short blurs it.
BLURS = None, 1e-3, 2e-2
# A fitted border is also tried with this much to spare.
MARGINS = sympy.Integer(1), sympy.Rational(99, 100), sympy.Rational(19, 20)
FEW_FEATURES, BEST_TERMS = 7, 6


class Term(NamedTuple):
    """What a threshold is put on. Its two sides are made only if it is chosen, since SymPy is slow."""

    of: Callable[[Values], Any]
    below: Callable[[sympy.Expr], tuple[Any, Any]]
    """The smaller and the larger side of "it is at most this number"."""
    size: int

    @property
    def turned(self) -> "Term":
        return Term(lambda values: -self.of(values), lambda number: self.below(-number)[::-1], self.size)


def thresholds(points: Labelled, false: Values) -> Iterator[Any]:
    """For the best terms: those that leave out every false point, and those that keep every true one."""
    scored: list[Any] = []
    for term in _terms(list(points.true)):
        true, wrong = (np.nan_to_num(term.of(own), nan=np.inf) for own in (points.true, false))
        for own, side in ((term, 1), (term.turned, -1)):
            first_false, last_true = (side * wrong).min(), (side * true).max()
            shares = np.mean(side * true < first_false), np.mean(side * wrong > last_true)
            scored.append((*(share - 0.004 * term.size for share in shares), own, first_false, last_true))
    for which in (0, 1):
        for *_, term, first_false, last_true in sorted(scored, key=lambda row: -row[which])[:BEST_TERMS]:
            on_borders = np.concatenate(
                [term.of(own) for own in (points.true, *(b.values for b in points.borders))]
            )
            end = (first_false, last_true)[which]
            # The border itself is where the points on it pile up.
            nearest = on_borders[on_borders <= end].max(initial=-np.inf) if which == 0 else on_borders.max()
            for number in _simple_numbers_near(end, nearest):
                yield from _comparisons(*term.below(number))


def fitted(border: Border) -> Iterator[Any]:
    """The border's own parameter, as a formula in the other scalars."""
    scalars = [own for own in border.values if own.name == own.parameter and np.ptp(border.values[own]) > 0]
    others = [own for own in scalars if own.name != border.name]
    if (
        count_of(border.values) < LEAST_ON_A_BORDER
        or len(others) == len(scalars)
        or not 0 < len(others) <= MOST_IN_A_FIT
    ):
        return
    (own,) = set(scalars) - set(others)
    x, y = np.column_stack([border.values[each] for each in others]), border.values[own]
    for blur in BLURS:
        errors = blur * (abs(y) + abs(y).mean() / 10) if blur else None
        search = Search(Table(others, x, y, np.full(x.shape, np.nan), errors), SECONDS_FOR_A_FIT)
        if formulas := list(itertools.islice(search.formulas(), 3 if blur else 1)):
            for formula, margin in itertools.product(formulas, MARGINS):
                scaled = formula * (margin if border.is_above == (y.mean() > 0) else 2 - margin)
                yield from _comparisons(*(own, sympy.factor_terms(scaled))[:: 1 if border.is_above else -1])
            return


def _comparisons(smaller: Any, larger: Any) -> Iterator[Any]:
    """With a parameter on the left."""
    is_turned = (
        sympy.count_ops(larger) < sympy.count_ops(smaller) and not larger.is_number
    ) or smaller.is_number
    for how in (">=", ">") if is_turned else ("<=", "<"):
        yield sympy.Rel(*(smaller, larger)[:: -1 if is_turned else 1], how, evaluate=False)


def _simple_numbers_near(end: float, nearest: float) -> list[sympy.Expr]:
    if not (math.isfinite(end) and math.isfinite(nearest)):
        return []
    known = [
        number for tolerance in (1e-8, 1e-3) for number in list(known_numbers(nearest, tolerance, 2000))[:1]
    ]
    zero = [sympy.Integer(0)] * bool(abs(nearest) < 1e-3 or nearest <= 0 <= end)
    return list(dict.fromkeys([*zero, *known, *(rounded(end, digits, -1) for digits in (1, 2, 3))]))


def _terms(features: Sequence[Feature]) -> Iterator[Term]:
    for own in features:
        yield _sum({own: 1})
        if not own.is_positive:
            yield Term(lambda values, x=own: abs(values[x]), lambda number, x=own: (abs(x), number), 2)  # type: ignore[misc]
    for a, b in itertools.combinations(features, 2):
        yield from (_sum({a: 1, b: side}) for side in (1, -1))
        yield Term(lambda v, a=a, b=b: abs(v[a] - v[b]), lambda number, a=a, b=b: (abs(a - b), number), 3)  # type: ignore[misc]
        yield Term(lambda v, a=a, b=b: v[a] ** 2 + v[b] ** 2, lambda n, a=a, b=b: (a**2 + b**2, n), 4)  # type: ignore[misc]
    for size in (2, 3):
        options = (1, -1, 2, -2) if size == 2 or len(features) <= FEW_FEATURES else (1, -1)
        for chosen, powers in itertools.product(
            itertools.combinations(features, size), itertools.product(options, repeat=size)
        ):
            # It is divided only by what is never negative, so that it can be multiplied out.
            is_safe = all(k > 0 or k == -2 or own.is_positive for own, k in zip(chosen, powers, strict=True))
            if is_safe and math.gcd(*powers) == 1 and max(powers) > 0:
                yield _product(dict(zip(chosen, powers, strict=True)))


def _sum(shares: dict[Feature, int]) -> Term:
    above, below = (sympy.Add(*(own for own, k in shares.items() if k == side)) for side in (1, -1))
    return Term(
        lambda values: sum(k * values[own] for own, k in shares.items()),
        lambda n: (above, below + n),
        len(shares),
    )


def _product(powers: dict[Feature, int]) -> Term:
    def sides(number: sympy.Expr) -> tuple[Any, Any]:
        above, below = (
            sympy.Mul(*(own ** abs(k) for own, k in powers.items() if k * side > 0)) for side in (1, -1)
        )
        return above, number * below

    return Term(
        lambda values: math.prod(values[own] ** k for own, k in powers.items()),
        sides,
        sum(map(abs, powers.values())),
    )
