"""The two shapes of formula that are fitted: a ratio of sums of products, and a product of powers of factors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy

from jaxbias.engine.discover.dependence import as_exact, as_simple, combinations
from jaxbias.engine.discover.symmetries import Scaling
from jaxbias.engine.discover.table import Table

MOST_COLUMNS, COLUMNS_WITH_A_CALL, MOST_ARGUMENTS, MOST_IN_AN_EXPONENT = 180, 110, 14, 48


class Term(NamedTuple):
    """Its formula is made only if it is chosen, since SymPy is slow."""

    values: np.ndarray
    formula: Callable[[], sympy.Expr]
    cost: float = 0.0

    @property
    def squared(self) -> "Term":
        return Term(self.values**2, lambda: self.formula() ** 2, 2 * self.cost)


class Call(NamedTuple):
    """A function that may stand in a formula, and which of its powers may."""

    numpy: Callable[[np.ndarray], np.ndarray]
    sympy: Callable[[Any], Any]
    cost: float = 1.0


EXPONENTIALS = [Call(np.exp, sympy.exp)] + [
    Call(lambda u, k=k: np.exp(k * u), lambda u, k=k: sympy.exp(k * u), cost)  # type: ignore[misc]
    for k, cost in ((-1, 1.0), (2, 2.0), (-2, 2.0))
]
# No sine is squared, since that would only repeat the cosines.
WAVES = [
    Call(np.cos, sympy.cos),
    Call(np.sin, sympy.sin),
    Call(lambda u: np.cos(u) ** 2, lambda u: sympy.cos(u) ** 2, 2.0),
    Call(lambda u: np.cos(u) * np.sin(u), lambda u: sympy.cos(u) * sympy.sin(u), 2.0),
]
TANH = [Call(np.tanh, sympy.tanh), Call(lambda u: np.tanh(u) ** 2, lambda u: sympy.tanh(u) ** 2, 2.0)]
LOGARITHMS = [
    Call(np.log, sympy.log),
    Call(np.log1p, lambda u: sympy.log(1 + u)),
    Call(lambda u: np.log1p(-u), lambda u: sympy.log(1 - u)),
]
ROOTS = [Call(np.sqrt, sympy.sqrt), Call(lambda u: np.sqrt(1 + u), lambda u: sympy.sqrt(1 + u))]
BINOMIALS = [Call(lambda u: 1 + u, lambda u: 1 + u), Call(lambda u: 1 - u, lambda u: 1 - u)]
BASES = [Call(lambda u: u, lambda u: u), *BINOMIALS, Call(lambda u: u - 1, lambda u: u - 1)]
SATURATIONS = [
    Call(lambda u: -np.expm1(-u), lambda u: 1 - sympy.exp(-u)),
    Call(lambda u: 1 + np.exp(-u), lambda u: 1 + sympy.exp(-u)),
]


@dataclass(frozen=True)
class Forms:
    """Each method yields formulas that fit the table's y, but perhaps for their sign."""

    table: Table

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.table)

    @cached_property
    def arguments(self) -> list[int]:
        """Which of the products may stand inside a function: those of one or two steps, the smallest first."""
        products, costs = self.scaling.products, self.scaling.costs
        near = np.flatnonzero((costs > 0) & (costs < 3.9))
        order = abs(products[near]).sum(axis=1) / 4 + costs[near]
        return near[np.argsort(order, kind="stable")][:MOST_ARGUMENTS].tolist()

    def ratios(self, extras: Sequence[Term] = (), without: int | None = None) -> Iterator[sympy.Expr]:
        """Each product may be multiplied by one of the `extras`. None has the variable that it is `without`."""
        scaling, most = self.scaling, COLUMNS_WITH_A_CALL if extras else MOST_COLUMNS
        multipliers = [Term(np.ones(len(self.table.y)), lambda: sympy.S.One), *extras]
        entries = []
        for is_below, powers in enumerate((scaling.products + scaling.offset, scaling.products)):
            rows = np.arange(most) if without is None else np.flatnonzero(powers[:, without] == 0)[:most]
            rows = rows[rows < len(powers)]
            entries += [
                (cost + own.cost + is_below * (cost + own.cost > 0) / 2, is_below, row, at)
                for row, cost in zip(
                    rows.tolist(), scaling.costs[rows] - scaling.costs[rows[:1]], strict=True
                )
                for at, own in enumerate(multipliers)
            ]
        _, below, rows, which = map(
            np.array, zip(*sorted(entries)[: min(most, len(self.table.y) // 2)], strict=True)
        )
        columns = self._products[:, rows] * np.column_stack([own.values for own in multipliers])[:, which]
        columns *= np.where(below, -self.table.y[:, None], self._offset[:, None])
        for shares in combinations(columns, below == 1, self.table.errors):
            parts: list[list[Any]] = [[], []]
            for at, share in shares.items():
                powers = scaling.products[rows[at]] + scaling.offset * (not below[at])
                parts[below[at]].append(share * self._monomial(powers) * multipliers[which[at]].formula())
            yield sympy.Add(*parts[0]) / sympy.Add(*parts[1])

    def sums(self) -> Iterator[sympy.Expr]:
        """With no divisor there is room for more terms."""
        scaling, count = self.scaling, min(MOST_COLUMNS, len(self.table.y) // 2)
        columns = np.column_stack([-self.table.y, self._products[:, :count] * self._offset[:, None]])
        for shares in combinations(columns, np.arange(columns.shape[1]) == 0, self.table.errors):
            yield sympy.Add(
                *(
                    share * self._monomial(scaling.products[at - 1] + scaling.offset)
                    for at, share in shares.items()
                    if at
                )
            )

    def products(self, factors: Sequence[Term] = (), exponents: Sequence[Term] = ()) -> Iterator[sympy.Expr]:
        """Its logarithm is a sum. Each factor has a constant power, and the `exponents` are terms of that sum."""
        table, scaling = self.table, self.scaling
        bases = [*(self._term(self._powers(row), row) for row in scaling.basis), *factors]
        logs = [Term(np.log(abs(base.values)), base.formula) for base in bases]
        terms = [*logs, *exponents][: len(table.y) // 2]
        columns = np.column_stack([np.log(abs(self._offset / table.y)), *(term.values for term in terms)])
        errors = None if table.errors is None else table.errors / abs(table.y)
        # The constant is left out, and read afterwards: it is its exponential that is simple.
        means = np.average(columns, axis=0, weights=None if errors is None else errors**-2)
        for shares in combinations(columns - means, np.arange(len(means)) == 0, errors):
            formula = self._monomial(scaling.offset)
            for at, share in ((at - 1, share) for at, share in shares.items() if at):
                own = terms[at].formula()
                is_negative = at < len(bases) and (bases[at].values < 0).all()
                formula *= (
                    (-own if is_negative else own) ** share if at < len(bases) else sympy.exp(share * own)
                )
            size = np.exp(-sum(means[at] * float(share) for at, share in shares.items()))
            for (number,) in (as_exact if errors is None else as_simple)(np.array([size])):
                yield number * formula

    def calls(self, family: Sequence[Call], argument: int, rate: sympy.Expr) -> list[Term]:
        """Of one of the `arguments`, times the rate."""
        values, powers = self._products[:, argument] * float(rate), self.scaling.products[argument]
        return [
            Term(own.numpy(values), lambda own=own: own.sympy(rate * self._monomial(powers)), own.cost)  # type: ignore[misc]
            for own in family
        ]

    def monomials(self) -> list[Term]:
        products = self.scaling.products[:MOST_IN_AN_EXPONENT]
        return [self._term(self._products[:, at], row) for at, row in enumerate(products) if at]

    def repeated(self) -> Iterator[Term]:
        """What a loop gives: a factor to the power of a whole variable."""
        table = self.table
        for whole in np.flatnonzero((table.x % 1 == 0).all(axis=0)).tolist():
            count, variable = table.x[:, whole], table.variables[whole]
            bases = [Term(np.full(len(count), 2.0), lambda: sympy.Integer(2))]
            for argument in self.arguments:
                if not self.scaling.products[argument, whole]:
                    bases += self.calls(BASES, argument, sympy.S.One)
            for base in bases:
                yield Term(base.values**count, lambda base=base, k=variable: base.formula() ** k, 1.0)  # type: ignore[misc]

    @cached_property
    def _products(self) -> np.ndarray:
        """At each point."""
        return np.column_stack([self._powers(row) for row in self.scaling.products])

    @cached_property
    def _offset(self) -> np.ndarray:
        return self._powers(self.scaling.offset)

    def _powers(self, powers: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(powers)
        return np.prod(self.table.x[:, used] ** powers[used].astype(float), axis=1)

    def _term(self, values: np.ndarray, powers: np.ndarray) -> Term:
        return Term(values, lambda: self._monomial(powers))

    def _monomial(self, powers: np.ndarray) -> sympy.Expr:
        exact = (sympy.Rational(power).limit_denominator(1000) for power in powers.tolist())
        return sympy.Mul(*map(sympy.Pow, self.table.variables, exact))
