"""Ratios of polynomials with exact coefficients, kept in lowest terms where that is quick."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly_ctx

from jaxbias.engine.prove.kernel.budget import Budget, TooLarge

MOST_TERMS = 2**18
MOST_PRODUCTS = 2**25
MOST_DEGREE = 2**13
HEAVIEST_FACTORED, HEAVIEST_FOR_GCD, HIGHEST_FACTORED = 2**22, 2**24, 2**11

Polynomial = Any


class Ratio(NamedTuple):
    top: Polynomial
    bottom: Polynomial


class Ring:
    """FLINT cannot be interrupted, so each step is weighed before it is taken."""

    def __init__(self, size: int, budget: Budget) -> None:
        self.context = fmpq_mpoly_ctx.get([("g", size)])
        self.generators, self.one, self.budget = self.context.gens(), self.context.constant(1), budget

    def constant(self, number: Any) -> Ratio:
        return Ratio(self.context.constant(number), self.one)

    def times(self, a: Polynomial, b: Polynomial) -> Polynomial:
        if a is self.one or b is self.one:
            return b if a is self.one else a
        if len(a) < 2 or len(b) < 2:
            return a * b
        self.budget.check()
        if len(a) * len(b) > MOST_TERMS:
            dense = math.prod(int(x + y + 1) for x, y in zip(a.degrees(), b.degrees(), strict=True))
            _refuse_past(len(a) * len(b), MOST_PRODUCTS if dense <= MOST_TERMS else 4 * MOST_TERMS)
        result = a * b
        _refuse_past(len(result), MOST_TERMS)
        _refuse_past(result.total_degree(), MOST_DEGREE)
        return result

    def to_the(self, base: Polynomial, exponent: int) -> Polynomial:
        if exponent < 2:
            return base if exponent else self.one
        _refuse_past(base.total_degree() * exponent, MOST_DEGREE)
        half = self.to_the(base, exponent // 2)
        return self.times(self.times(half, half), base if exponent % 2 else self.one)

    def product(self, factors: Iterable[tuple[Ratio, int]]) -> Ratio:
        top = bottom = self.one
        for (own_top, own_bottom), exponent in factors:
            if exponent < 0:
                if own_top.is_zero():
                    raise TooLarge("it divides by 0")
                own_top, own_bottom = own_bottom, own_top
            own_top, bottom = self._coprime(self.to_the(own_top, abs(exponent)), bottom)
            top, own_bottom = self._coprime(top, self.to_the(own_bottom, abs(exponent)))
            top, bottom = self.times(top, own_top), self.times(bottom, own_bottom)
        return _monic(top, bottom)

    def total(self, parts: Iterable[Ratio]) -> Ratio:
        """Parts with one denominator are added first, since that is where most cancels."""
        groups: list[list[Polynomial]] = []
        for own_top, own_bottom in parts:
            group = next((group for group in groups[-8:] if group[1] == own_bottom), None)
            if group is None:
                groups.append([own_top, own_bottom])
            else:
                group[0] = group[0] + own_top
                _refuse_past(len(group[0]), MOST_TERMS)
        top, bottom = 0 * self.one, self.one
        for group in groups:
            own_top, own_bottom = self._coprime(*group)
            rest, own_rest = self._coprime(bottom, own_bottom)
            top, bottom = self.times(top, own_rest) + self.times(own_top, rest), self.times(bottom, own_rest)
        return _monic(*self._coprime(top, bottom))

    def by_power(self, polynomial: Polynomial, index: int) -> list[Polynomial]:
        """Its coefficients as a polynomial in one generator, from the constant up."""
        found: list[Polynomial] = []
        while not polynomial.is_zero():
            _refuse_past(len(found), MOST_DEGREE)
            polynomial, coefficient = divmod(polynomial, self.generators[index])
            found.append(coefficient)
        self.budget.check()
        return found

    def factored(self, polynomial: Polynomial) -> tuple[fmpq, list[tuple[Polynomial, int]]]:
        """As far as that is sure to be quick. The factors need not be irreducible."""
        self.budget.check()
        if _is_within([polynomial], HEAVIEST_FACTORED):
            return polynomial.factor()
        content = polynomial.term_content()
        number, factors = content.factor()
        return number, [*factors, *[(polynomial / content, 1)] * (content != polynomial)]

    def _coprime(self, a: Polynomial, b: Polynomial) -> tuple[Polynomial, Polynomial]:
        """Less their common factor. Where that could take long to find, only plain ones are taken out."""
        if b is self.one or a is self.one:
            return a, b
        self.budget.check()
        if min(len(a), len(b)) < 2 or a == b or _is_within([a, b], HEAVIEST_FOR_GCD):
            common = a.gcd(b)
        else:
            common = a.term_content().gcd(b.term_content())
        return (a, b) if common.is_one() else (a / common, self.one if b == common else b / common)


def monomials(polynomial: Polynomial) -> Iterator[tuple[tuple[tuple[int, int], ...], fmpq]]:
    """Each as its generators with their exponents, and its coefficient."""
    used = [index for index, degree in enumerate(polynomial.degrees()) if degree > 0]
    for exponents, coefficient in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
        yield tuple((index, int(exponents[index])) for index in used if exponents[index]), coefficient


def _is_within(polynomials: list[Polynomial], heaviest: int) -> bool:
    """The work of a factorisation or a gcd grows with the terms, and faster with the degrees."""
    degrees = sorted(int(max(own)) for own in zip(*(each.degrees() for each in polynomials), strict=True))
    *others, highest = degrees
    # FLINT is quick in one variable, whatever its degree.
    work = sum(degree**2 for degree in others) + highest * (1 + max(others))
    return sum(map(len, polynomials)) * work <= heaviest and highest <= HIGHEST_FACTORED


def _monic(top: Polynomial, bottom: Polynomial) -> Ratio:
    lead = bottom.leading_coefficient()
    return Ratio(top, bottom) if lead == 1 else Ratio(top / lead, bottom / lead)


def _refuse_past(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge("its polynomials grow too large")
