"""The sign of a term on a region, by algebra alone."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

from flint import fmpq

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.algebra import Algebra, Coarse
from jaxbias.engine.prove.kernel.bernstein import (
    Span,
    by_bernstein_form,
    by_ends,
    by_monomials,
    size_of_form,
)
from jaxbias.engine.prove.kernel.budget import TooLarge
from jaxbias.engine.prove.kernel.conditions import Sign, Signs, ball_at
from jaxbias.engine.prove.kernel.differences import by_differences
from jaxbias.engine.prove.kernel.fractions import exactly
from jaxbias.engine.prove.kernel.functions import EXP, Call, is_call
from jaxbias.engine.prove.kernel.nodes import size_of, support_of
from jaxbias.engine.prove.kernel.ratios import Polynomial, Ratio, monomials
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import Value, Variable

MOST_FACTS, LARGEST_FACT = 24, 100
MOST_TERMS_DIVIDED = 2**13
LARGEST_FORM = 2**17
MOST_HALVINGS = 12
MOST_TERMS_SQUARED, MOST_TERMS_ORDERED = 200, 200
MOST_TERMS_COMBINED = 400
# In terms that are written. The second is for a factor of the term itself, if there is no end.
WORK_ON_DIFFERENCES = 2**14, 2**20
DEEPEST = 12

Way = Callable[[Polynomial, bool, int], Signs]


class SignFinder:
    """Each way gives signs that include those of the polynomial, at every point where the region's facts are true."""

    def __init__(self, value: Value, region: Region, coarse: Coarse = Coarse.NOT) -> None:
        support = support_of(value)
        for fact in region.facts * 2:
            support |= fact.support if fact.support & support else 0
        facts = [fact for fact in region.facts if type(fact) is Sign and fact.support & support]
        facts = [fact for fact in facts[-MOST_FACTS:] if size_of(fact) <= LARGEST_FACT]
        values = [value, *(fact.term for fact in facts)]
        self.region, self.algebra = region, Algebra.suited_to(values, region, coarse)
        (self.ratio, *self._fact_ratios), self.ring = self.algebra.ratios_of(values), self.algebra.ring
        self._fact_signs = [fact.signs for fact in facts]
        self._spans: dict[int, Span] = {}
        self._found: dict[Any, Signs] = {}

    @property
    def simplest(self) -> Value:
        """The same term, with all that cancels taken out."""
        return self.algebra.term_of_ratio(self.ratio)

    @property
    def is_zero(self) -> bool:
        return self.ratio.top.is_zero() or (
            Signs.ZERO in self._fact_signs and self.signs(strict=True) == Signs.ZERO
        )

    @property
    def atoms_left(self) -> Value:
        """The sum of those that do not cancel. It is defined wherever the term is."""
        used = (
            atom
            for atom, degree in zip(self.algebra.atoms, self.ratio.top.degrees(), strict=False)
            if degree > 0
        )
        return terms.total(used)

    def signs(self, *, strict: bool) -> Signs:
        """It stops once one side is ruled out, and 0 too if `strict`."""
        top = self._of(self.ratio.top, strict, 0)
        if top in (Signs.ZERO, Signs.ANY, Signs.NOT_ZERO):
            return top
        return top.times(self._of(self.ratio.bottom, False, 0) & Signs.NOT_ZERO)

    def remainder(self, *, strict: bool) -> Value:
        """The factors whose sign is not known. Where it is not negative, or is positive, so is the term."""
        kept, sign = [], fmpq(1)
        for polynomial, may_vanish in zip(self.ratio, (not strict, True), strict=True):
            content, factors = self.ring.factored(polynomial)
            sign *= (content > 0) - (content < 0)
            for factor, exponent in factors:
                own = self._of(factor, not may_vanish, 1).to_the(exponent)
                if _is_settled(own, False) and (may_vanish or not own & Signs.ZERO):
                    sign *= -1 if own & Signs.NEGATIVE else 1
                else:
                    kept.append((self.algebra.term_of(factor), 2 - exponent % 2))
        return terms.product([(sign, 1), *kept])

    def _of(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        if polynomial.is_constant():
            return Signs.of(polynomial.leading_coefficient())
        signs = self._by_monomials(polynomial, strict=strict)
        if _is_settled(signs, strict) or depth > DEEPEST:
            return signs
        key = len(polynomial) < MOST_TERMS_DIVIDED and (str(polynomial), strict)
        if not key or key not in self._found:
            # A way that leads back here learns nothing new.
            self._found[key] = signs
            for way in self._ways(polynomial):
                self.region.budget.check()
                try:
                    signs &= way(polynomial, strict, depth + 1)
                except TooLarge:
                    continue
                if _is_settled(signs, strict):
                    break
            self._found[key] = signs
        return self._found[key]

    def _ways(self, polynomial: Polynomial) -> Iterator[Way]:
        yield self._by_facts
        yield self._by_ranges
        yield partial(self._by_division, exactly=True)
        yield self._by_combination
        if sum(exponent for _, exponent in self.ring.factored(polynomial)[1]) > 1:
            yield self._by_factors
            return
        yield from (self._by_exponents, self._by_forms, self._by_division)
        yield from (self._by_squaring, self._by_discriminant, self._by_differences)

    def _by_monomials(self, polynomial: Polynomial, *, strict: bool = True) -> Signs:
        spans, constants = self._generators(polynomial)
        if strict or constants or not all(span.signs.within(Signs.NOT_NEGATIVE) for span in spans.values()):
            return by_monomials(polynomial, spans, constants)
        coefficients = polynomial.coeffs()
        return Signs.of(min(coefficients)) | Signs.of(max(coefficients)) | Signs.ZERO

    def _by_ranges(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        spans, constants = self._generators(polynomial)
        return Signs.ANY if constants or polynomial.total_degree() > 1 else by_ends(polynomial, spans)

    def _by_factors(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        content, factors = self.ring.factored(polynomial)
        signs = Signs.of(content)
        for factor, exponent in sorted(factors, key=lambda pair: len(pair[0])):
            own = self._of(factor, strict, depth) if strict or exponent % 2 else Signs.ANY
            signs = signs.times(own.to_the(exponent))
        return signs

    def _by_facts(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        """It may be a multiple of a fact, or of a fact's factor."""
        signs = Signs.ANY
        for fact, stated in self._facts:
            if len(fact) >= len(polynomial) and divmod(fact, polynomial)[1].is_zero():
                rest = fact / polynomial
                other = (
                    Signs.of(rest.leading_coefficient()) if rest.is_constant() else self._by_monomials(rest)
                )
                for own in Signs.ANY:
                    signs &= Signs.ANY if own.times(other) & stated else own ^ Signs.ANY
        return signs

    def _by_combination(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        """As a sum of multiples of facts, and a rest whose sign is plain. Linear programming guesses the multiples."""
        facts = [(fact, stated) for fact, stated in self._facts if stated != Signs.NOT_ZERO and len(fact) > 1]
        if (
            not facts
            or depth > 3
            or len(polynomial) + sum(len(fact) for fact, _ in facts) > MOST_TERMS_COMBINED
        ):
            return Signs.ANY
        rows = [dict(monomials(each)) for each in (polynomial, *(fact for fact, _ in facts))]
        if not any(powers in row for powers in rows[0] if powers for row in rows[1:]):
            return Signs.ANY
        ranges = {
            powers: self.region.range_of(self.algebra.monomial(powers)) for row in rows for powers in row
        }
        signs = Signs.ANY
        for side in (1, -1):
            multiples = self.region.tactics.combination(rows, ranges, [stated for _, stated in facts], side)
            found, rest = Signs.ZERO, polynomial
            for multiple, (fact, stated) in zip(multiples, facts, strict=False):
                found, rest = _sum_of(found, Signs.of(multiple).times(stated)), rest - multiple * fact
            if any(multiples):
                own = self._plain_signs(rest)
                own = (
                    own
                    if _is_settled(own, strict) or rest.is_constant()
                    else own & self._by_forms(rest, strict, depth)
                )
                signs &= _sum_of(found, own)
            if _is_settled(signs, strict):
                break
        return signs

    def _by_division(
        self, polynomial: Polynomial, strict: bool, depth: int, *, exactly: bool = False
    ) -> Signs:
        """As quotient · fact + remainder."""
        signs = Signs.ANY
        for fact, stated in self._facts if depth < 4 and len(polynomial) <= MOST_TERMS_DIVIDED else ():
            quotient, remainder = divmod(polynomial, fact)
            if quotient.is_zero() or stated == Signs.NOT_ZERO or remainder.is_zero() != exactly:
                continue
            first = (
                stated
                if stated == Signs.ZERO
                else stated.times(self._of(quotient, strict and exactly, depth + 2))
            )
            if _is_settled(first, False):
                signs &= _sum_of(first, self._of(remainder, strict, depth + (first != Signs.ZERO)))
            if _is_settled(signs, strict):
                break
        return signs

    def _by_exponents(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        """exp(u) − exp(v) has the sign of u − v."""
        parts, arguments = list(itertools.islice(monomials(polynomial), 3)), self.algebra.arguments
        used = [index for powers, _ in parts for index, _ in powers]
        opened = all(is_call(self.algebra.atoms[index], EXP) and index in arguments for index in used)
        if len(parts) != 2 or parts[0][1] != -parts[1][1] or not opened:
            return Signs.ANY
        difference = self.ring.total(
            Ratio(arguments[index].top * (exponent if share > 0 else -exponent), arguments[index].bottom)
            for powers, share in parts
            for index, exponent in powers
        )
        return self._of_ratio(difference, strict, depth)

    def _by_forms(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        """First with the exponentials merely positive, which keeps the form small."""
        spans, constants = self._generators(polynomial)
        rays = {
            at: span.as_a_ray if is_call(self.algebra.atoms[at], EXP) else span for at, span in spans.items()
        }
        signs = Signs.ANY
        for tried in [rays] * (rays != spans) + [spans]:
            if not _is_settled(signs, strict) and size_of_form(polynomial, tried) <= LARGEST_FORM:
                signs &= by_bernstein_form(self.ring, polynomial, tried, constants)
        if _is_settled(signs, strict) or len(spans) != 1 or size_of_form(polynomial, spans) > LARGEST_FORM:
            return signs
        ((index, span),) = spans.items()
        waiting, found = [span], Signs(0)
        for _ in range(MOST_HALVINGS if None not in span[:2] else 0):
            for half in waiting.pop().halves():
                own = by_bernstein_form(self.ring, polynomial, {index: half}, constants)
                if _is_settled(own, strict):
                    found |= own
                else:
                    waiting.append(half)
            if not waiting:
                return signs & found
        return signs

    def _by_squaring(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        """For a root r of v: a + b·r has the sign of whichever of a and b·r is the larger in size."""
        degrees = polynomial.degrees()
        roots = [
            at
            for at in self.algebra.relations
            if degrees[at] > 0 and self.algebra.atoms[at].function.exponent
        ]
        if not roots or len(polynomial) > MOST_TERMS_SQUARED:
            return Signs.ANY
        ring, (degree, value) = self.ring, self.algebra.relations[max(roots)]
        a, *between, b = ring.by_power(polynomial, max(roots))
        if any(between):
            return Signs.ANY
        own, other = (ring.product([(Ratio(part, ring.one), degree)]) for part in (-a, b))
        other = ring.product([(other, 1), (value, len(between) + 1)])
        lead = self._of_ratio(
            self.algebra.reduced(ring.total([other, Ratio(-own.top, own.bottom)])), strict, depth
        )
        if degree % 2 or not _is_settled(lead, False):
            return lead if degree % 2 else Signs.ANY
        larger = self._of(b if lead.within(Signs.NOT_NEGATIVE) else a, False, depth)
        return larger | Signs.ZERO if lead & Signs.ZERO else larger & Signs.NOT_ZERO

    def _by_discriminant(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        """If b² ≤ 4ac, then ax² + bx + c has the sign of a + c."""
        spans, degrees = self._generators(polynomial)[0], polynomial.degrees()
        index = next((index for index in spans if degrees[index] == 2), None)
        if index is None or len(polynomial) > MOST_TERMS_SQUARED:
            return Signs.ANY
        c, b, a = self.ring.by_power(polynomial, index)
        room = self._of(
            4 * self.ring.times(a, c) - self.ring.times(b, b), strict, depth - 1 + (len(spans) < 4)
        )
        if not room.within(Signs.NOT_NEGATIVE):
            return Signs.ANY
        if room == Signs.POSITIVE:
            return self._of(a, False, depth) & Signs.NOT_ZERO
        return self._of(a, False, depth) | self._of(c, False, depth) | Signs.ZERO

    def _by_differences(self, polynomial: Polynomial, strict: bool, depth: int) -> Signs:
        """With no end there are no boxes to fall back on, so it gets more effort."""
        spans, constants = self._generators(polynomial)
        endless = any(type(self.algebra.atoms[at]) is Variable and None in span for at, span in spans.items())
        if constants or not (endless or (len(spans) > 1 and len(polynomial) <= MOST_TERMS_ORDERED)):
            return Signs.ANY
        rays = {at: span if None in span[:2] else span.as_a_ray for at, span in spans.items()}
        if not endless and any(None not in span[:2] for span in rays.values()):
            return Signs.ANY
        facts = [
            fact * (1 if stated.within(Signs.NOT_NEGATIVE) else -1)
            for fact, stated in (self._facts if endless else ())
            if _is_settled(stated, False)
            and stated != Signs.ZERO
            and not _is_settled(self._by_monomials(fact), False)
            if all(at in spans for at, degree in enumerate(fact.degrees()) if degree > 0)
        ]
        # An exponential is no free variable, so tangents are the better hope.
        is_last_hope = endless and not any(is_call(self.algebra.atoms[at], EXP) for at in spans)
        work = WORK_ON_DIFFERENCES[is_last_hope and divmod(self.ratio.top, polynomial)[1].is_zero()]
        return by_differences(polynomial, facts, rays, work, self.region.budget)

    def _of_ratio(self, ratio: Ratio, strict: bool, depth: int) -> Signs:
        return self._of(ratio.top, strict, depth).times(self._of(ratio.bottom, False, depth) & Signs.NOT_ZERO)

    @cached_property
    def _facts(self) -> list[tuple[Polynomial, Signs]]:
        return [
            (ratio.top, stated.times(self._plain_signs(ratio.bottom) & Signs.NOT_ZERO))
            for ratio, stated in zip(self._fact_ratios, self._fact_signs, strict=True)
            if not ratio.top.is_constant()
        ]

    def _plain_signs(self, polynomial: Polynomial) -> Signs:
        return (
            Signs.of(polynomial.leading_coefficient())
            if polynomial.is_constant()
            else self._by_monomials(polynomial)
        )

    def _generators(self, polynomial: Polynomial) -> tuple[dict[int, Span], dict[int, Any]]:
        """The span of each that varies, and the ball of each that does not."""
        atoms, used = self.algebra.atoms, [at for at, degree in enumerate(polynomial.degrees()) if degree > 0]
        constants = {at: self._ball(at) for at in used if not atoms[at].support}
        return {at: self._span(at) for at in used if at not in constants}, constants

    def _ball(self, index: int) -> Any:
        return ball_at(self.algebra.atoms[index], {})

    def _span(self, index: int) -> Span:
        if index not in self._spans:
            atom, region = self.algebra.atoms[index], self.region
            if type(atom) is Variable:
                ends = region.ends(atom.index)
                span = Span(*ends, *(end is not None and region.excludes(atom.index, end) for end in ends))
            else:
                low, high = (exactly(end) if math.isfinite(end) else None for end in region.range_of(atom))
                span = Span(low, high)
            self._spans[index] = span
            if type(atom) is Call and index in self.algebra.arguments:
                self._spans[index] = self._sharpened(span, atom, self.algebra.arguments[index])
        return self._spans[index]

    def _sharpened(self, span: Span, call: Call, argument: Ratio) -> Span:
        """exp is never 0, and it passes 1 just where its argument passes 0. Others have such a point too."""
        function = call.function
        if function is EXP and span.low == 0:
            span = span._replace(low_open=True)
        if not (function.direction and function.exact):
            return span
        where, value = function.exact
        side = self._plain_signs(argument.top - argument.bottom * where)
        side = side.times(self._plain_signs(argument.bottom) & Signs.NOT_ZERO)
        side = side if function.direction > 0 else side.flipped
        if side.within(Signs.NOT_NEGATIVE) and (span.low is None or span.low <= value):
            span = span._replace(low=value, low_open=not side & Signs.ZERO)
        if side.within(Signs.NOT_POSITIVE) and (span.high is None or span.high >= value):
            span = span._replace(high=value, high_open=not side & Signs.ZERO)
        return span


def _is_settled(signs: Signs, strict: bool) -> bool:
    if strict:
        return signs == Signs.ZERO or signs in (0, Signs.NEGATIVE, Signs.POSITIVE)
    return signs & Signs.NOT_ZERO != Signs.NOT_ZERO


def _sum_of(first: Signs, second: Signs) -> Signs:
    if Signs.ZERO in (first, second):
        return second if first == Signs.ZERO else first
    sides = (first | second) & Signs.NOT_ZERO
    return Signs.ANY if sides == Signs.NOT_ZERO else sides | first & second & Signs.ZERO
