"""The search for a formula: which forms are fitted to which function of y, the likeliest first."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

from jaxbias.engine.discover import forms
from jaxbias.engine.discover.forms import Forms, Term
from jaxbias.engine.discover.numbers import intricacy
from jaxbias.engine.discover.symmetries import with_sums_merged
from jaxbias.engine.discover.table import Table
from jaxbias.engine.discover.text import Phi

RATES = [
    sympy.sympify(rate)
    for rate in ("1/2", "2", "2*pi", "1/(2*pi)", "pi", "1/3", "3", "1/4", "4", "1/pi", "pi/2")
]
MOST_BITS = 400


class Outer(NamedTuple):
    """y may be this function of a formula."""

    function: Callable[[Any], Any]
    inverse: Callable[[np.ndarray], np.ndarray]
    slope_of_inverse: Callable[[np.ndarray], np.ndarray]


ITSELF, ROOT = Outer(lambda u: u, lambda y: y, np.ones_like), Outer(sympy.sqrt, np.square, lambda y: 2 * y)
OTHERS = [
    Outer(sympy.log, np.exp, np.exp),
    Outer(sympy.exp, np.log, np.reciprocal),
    Outer(sympy.asin, np.sin, np.cos),
    Outer(sympy.acos, np.cos, lambda y: -np.sin(y)),
    Outer(sympy.atan, np.tan, lambda y: np.cos(y) ** -2),
    Outer(Phi, ndtri, lambda y: np.sqrt(2 * np.pi) * np.exp(ndtri(y) ** 2 / 2)),
]


class Search:
    def __init__(self, table: Table, seconds: float) -> None:
        self._table, self._end = table, time.perf_counter() + seconds
        self._merged = with_sums_merged(table.with_values_held_out())
        self._forms: dict[tuple[Outer, bool], Forms | None] = {}
        self.tried: list[str] = []
        """The kinds of formula that were tried in full."""

    def formulas(self) -> Iterator[sympy.Expr]:
        """Those that agree with the table."""
        # On matrices this small, threads only wait for each other: on a busy machine, for 50 times as long.
        with threadpool_limits(1, "blas"):
            yield from self._in_stages()

    def _in_stages(self) -> Iterator[sympy.Expr]:
        seen = set()
        for kind, outers, fit, in_roots in self._stages():
            for outer in outers:
                for found in fit(own) if (own := self._under(outer, in_roots)) else ():
                    if time.perf_counter() > self._end:
                        return
                    if found is not None and (outer, found) not in seen:
                        seen.add((outer, found))
                        yield from self._agreeing(outer, found)
            self.tried += [kind] * (kind not in self.tried)

    def _stages(self) -> Iterator[tuple[str, list[Outer], Callable[[Forms], Iterator[Any]], bool]]:
        one, usual = sympy.S.One, [ITSELF, ROOT]
        yield "ratios of polynomials, and their roots", usual, _rational, False
        yield "products of powers and exponentials", [ITSELF], _with_binomials, False
        yield "powers by a whole number", [ITSELF], _with_a_repetition, False
        yield "products of sines, cosines or 1 ± exp", [ITSELF], lambda own: _with_factors(own, one), False
        yield (
            "ratios with one exp, log, root, sine, cosine or tanh",
            usual,
            lambda own: _with_a_call(own, one),
            False,
        )
        yield "the exp, log, arcsine, arccosine, arctangent or Φ of a ratio", OTHERS, _rational, False
        if self._table.is_noisy:
            return
        for rate in RATES:
            kind = "the same with ½, 2, 3, 4, π or the like inside"
            yield kind, [ITSELF], lambda own, rate=rate: _with_factors(own, rate), False  # type: ignore[misc]
        for rate in RATES[:4]:
            yield kind, usual, lambda own, rate=rate: _with_a_call(own, rate), False  # type: ignore[misc]
        yield "one function inside another", [ITSELF], lambda own: _with_a_call(own, one), True
        yield "one function inside another", OTHERS, lambda own: _with_a_call(own, one), False

    def _under(self, outer: Outer, in_roots: bool) -> Forms | None:
        if (outer, in_roots) not in self._forms:
            table = self._merged
            table = table.through(outer.inverse(table.y), outer.slope_of_inverse(table.y))
            is_usable = np.isfinite(table.y).all() and abs(table.y).max() < 1e100
            self._forms[outer, in_roots] = (
                Forms(_in_roots(table) if in_roots else table) if is_usable else None
            )
        return self._forms[outer, in_roots]

    def _agreeing(self, outer: Outer, inner: sympy.Expr) -> Iterator[sympy.Expr]:
        """The shortest way to write it that agrees. A root or a logarithm has lost the sign."""
        if inner.has(sympy.zoo, sympy.nan, sympy.I):
            return
        if outer is not ROOT and not any(
            self._table.agrees_with(outer.function(inner) * side) for side in (1, -1)
        ):
            return
        ways = [self._with_positive_factors(way) for way in _ways_to_write(inner)]
        whole = (
            [*map(_root_of, ways), *map(outer.function, ways)] if outer is ROOT else map(outer.function, ways)
        )
        for formula in sorted(dict.fromkeys(way * side for way in whole for side in (1, -1)), key=intricacy):
            if intricacy(formula) <= MOST_BITS and self._table.agrees_with(formula):
                yield formula
                return

    def _with_positive_factors(self, formula: sympy.Expr) -> sympy.Expr:
        """c − v in place of −(v − c), where v is below c."""
        factors = []
        for base, power in (factor.as_base_exp() for factor in sympy.Mul.make_args(formula)):
            is_turned = base.is_Add and power.is_Integer and (self._table.at(base) <= 0).all()
            factors += [(-1) ** power, (-base) ** power] if is_turned else [base**power]
        return sympy.Mul(*factors)


def _root_of(square: sympy.Expr) -> sympy.Expr:
    """With its squares taken out, whatever their signs, and one root each above and below the line."""
    outside, inside = [], []
    for base, power in (factor.as_base_exp() for factor in sympy.Mul.make_args(square)):
        half = sympy.Integer(int(power / 2)) if power.is_Integer and not base.is_Rational else 0
        outside.append(base**half)
        inside.append(base ** (power - 2 * half))
    above, below = sympy.fraction(sympy.Mul(*inside))
    return sympy.Mul(*outside) * sympy.sqrt(above) / sympy.sqrt(below)


def _ways_to_write(formula: sympy.Expr) -> list[sympy.Expr]:
    ways = [formula, sympy.powsimp(formula), sympy.factor_terms(sympy.together(formula))]
    if not formula.has(sympy.Float):
        ways += [factored := sympy.factor(formula), _with_lone_factors_expanded(factored)]
    ways.append(sympy.collect(sympy.expand_mul(formula), list(formula.atoms(sympy.Function))))
    squares = {call**2: 1 - sympy.sin(*call.args) ** 2 for call in formula.atoms(sympy.cos)}
    return ways + [sympy.factor(formula.subs(squares))] * bool(squares)


def _with_lone_factors_expanded(product: sympy.Expr) -> sympy.Expr:
    """1 − x² in place of (1 − x)(1 + x)."""
    by_power: dict[Any, list[sympy.Expr]] = {}
    for base, power in (factor.as_base_exp() for factor in sympy.Mul.make_args(product)):
        by_power.setdefault((power, base.is_Add), []).append(base)
    return sympy.Mul(
        *(sympy.expand_mul(sympy.Mul(*bases)) ** power for (power, _), bases in by_power.items())
    )


def _in_roots(table: Table) -> Table:
    """With its root in place of each positive variable."""
    is_positive: Any = (table.x > 0).all(axis=0)
    x = np.where(is_positive, np.sqrt(abs(table.x)), table.x)
    variables = [
        sympy.sqrt(own) if root else own for own, root in zip(table.variables, is_positive, strict=True)
    ]
    return replace(table, variables=variables, x=x, slopes=table.slopes * np.where(is_positive, 2 * x, 1))


# Each of these yields None between its fits, so that the clock is looked at.


def _rational(own: Forms) -> Iterator[Any]:
    yield from own.ratios()
    yield from own.sums()
    yield None


def _with_binomials(own: Forms) -> Iterator[Any]:
    yield from own.products(exponents=own.monomials())
    yield from own.products(_of_every_argument(own, forms.BINOMIALS, sympy.S.One))
    yield None


def _with_a_repetition(own: Forms) -> Iterator[Any]:
    for power in own.repeated():
        yield from own.ratios([power, power.squared])
        yield None


def _with_factors(own: Forms, rate: sympy.Expr) -> Iterator[Any]:
    for family in (forms.WAVES[:2], forms.SATURATIONS):
        yield from own.products(
            _of_every_argument(own, family, rate), own.monomials()[: forms.MOST_ARGUMENTS]
        )
        yield None


def _with_a_call(own: Forms, rate: sympy.Expr) -> Iterator[Any]:
    families = [forms.WAVES, forms.TANH, forms.EXPONENTIALS] + [forms.LOGARITHMS, forms.ROOTS] * (rate == 1)
    for argument in own.arguments:
        # Most often, some variable of the argument is nowhere else.
        for without in [*np.flatnonzero(own.scaling.products[argument])[:4], None]:
            for family in families:
                yield from own.ratios(own.calls(family, argument, rate), without)
                yield None


def _of_every_argument(own: Forms, family: list[forms.Call], rate: sympy.Expr) -> list[Term]:
    return [term for argument in own.arguments for term in own.calls(family, argument, rate)]
