"""Integrating one draw out of a term: piece by piece between its kinks, and in each piece monomial by monomial."""

from collections.abc import Callable
from typing import Any

from flint import fmpq

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.algebra import Algebra, simplest
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.chance.draws import Draw
from jaxbias.engine.prove.kernel.chance.laws import Dice, End, Require
from jaxbias.engine.prove.kernel.conditions import Junction, Need, Truth, compare
from jaxbias.engine.prove.kernel.functions import EXP, LOG, exp, is_call
from jaxbias.engine.prove.kernel.kinks import maximum, open_kinks, where
from jaxbias.engine.prove.kernel.nodes import replaced, substituted, support_of
from jaxbias.engine.prove.kernel.opaque import definedness, unused
from jaxbias.engine.prove.kernel.ratios import monomials
from jaxbias.engine.prove.kernel.reasoning import Reasoner
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import HALF, ONE, ZERO, Value, derivative, divide, node_of, variable

MOST_FACES = 2**10
NO_CLOSED_FORM = (
    "the mean of this function of {} draw. It must be a polynomial times the exponential of a linear form, between "
    "thresholds that are linear in the draw"
)

Powers = tuple[tuple[Any, int], ...]


class Integral:
    def __init__(
        self, draw: Draw, region: Region, reasoner: Reasoner, require: Require, tail: Callable[[Value], None]
    ) -> None:
        """`tail` is shown terms in the other draws whose sizes bound the integral of the size, which Fubini needs."""
        self._draw, self._law, self._reasoner, self._require, self._tail = (
            draw,
            draw.law,
            reasoner,
            require,
            tail,
        )
        self._outside, self._x = region.extended("x", *draw.law.ends)

    def of(self, value: Value) -> Value:
        law, outside = self._law, self._outside
        if isinstance(law, Dice):
            if law.faces > MOST_FACES:
                raise NoRule(f"a draw with more than {MOST_FACES:,} values")
            faces = [replaced(value, {self._draw: fmpq(face)}) for face in range(law.faces)]
            for each in faces:
                self._tail(each)
            return terms.total(faces) * fmpq(1, law.faces)
        value = replaced(value, {self._draw: self._x})
        return self._piece(
            value, outside, outside.assuming(law.inside(self._x)), *outside.ends(self._x.index)
        )

    def _piece(self, value: Value, outside: Region, inside: Region | None, low: End, high: End) -> Value:
        """`outside` knows the case of the other variables, and `inside` also on which side of each kink the draw is."""
        if inside is None or (low is not None and high is not None and node_of(low) is node_of(high)):
            return ZERO
        value = inside.simplified(value)
        if (term := self._kink(value, inside)) is None:
            integral = self._smooth(value, outside, low, high)
            if low is None or high is None or self._reasoner.lemma(definedness(value), outside):
                return integral
            # Where the piece is empty, its length must not cancel a pole, as in p·(1/p).
            return where(compare(low, "<", high), integral, ZERO)
        slope, rest, threshold = self._solved(term, outside)

        def piece(how: str, case: Truth, first: End, last: End) -> Value:
            known = outside.assuming(case)
            return (
                self._piece(value, known, inside.assuming(case, compare(term, how)), first, last)
                if known
                else ZERO
            )

        def crossing(side: int) -> Value:
            case = compare(slope * side, ">")
            if (known := outside.assuming(case)) is None:
                return ZERO
            cut = self._between(threshold, low, high, known)
            return piece("<>"[side < 0], case, low, cut) + piece("><"[side < 0], case, cut, high)

        def level() -> Value:
            flat = compare(slope, "==")
            sides = {how: piece(how, flat, low, high) for how in (">", "<", "==")}
            return where(compare(rest, ">"), sides[">"], where(compare(rest, "<"), sides["<"], sides["=="]))

        is_not = {how: self._reasoner.lemma(compare(slope, how), outside) for how in ("<=", ">=", "!=")}
        ways = [(how, make) for how, make, absent in (
            (">", lambda: crossing(1), "<="), ("<", lambda: crossing(-1), ">="), ("==", level, "!=")
        ) if not is_not[absent]]  # fmt: skip
        result = ways[-1][1]() if ways else ZERO
        for how, make in ways[-2::-1]:
            result = where(compare(slope, how), make(), result)
        return result

    def _kink(self, value: Value, inside: Region) -> Any:
        """A term whose sign settles a case that depends on the draw, and that has no such case itself."""
        bit = self._x.support
        for kink in (kink for kink in open_kinks([value]) if support_of(kink.question) & bit):
            question = inside.truth(kink.question)
            while type(question) in (Junction, Need):
                question = next((part for part in question.children if part.support & bit), None)
            if support_of(question) & bit and not question.is_opaque:
                return self._kink(question.term, inside) or question.term
        waiting = (kink for kink in open_kinks([value]) if kink.support & bit)
        return next(
            (term for kink in waiting for case in kink.children[1:] if (term := self._kink(case, inside))),
            None,
        )

    def _solved(self, term: Value, outside: Region) -> tuple[Value, Value, Value]:
        """As slope·x + rest, or slope·log(x) + rest. And the x at which it is 0."""
        x, (index,) = self._x, unused(1, support_of(term))
        for inner, inverse in ((x, lambda at: at), (LOG(x), exp)):
            linear = simplest(replaced(term, {inner: variable(index)}), outside)
            slope, rest = simplest(derivative(linear, index), outside), substituted(linear, {index: ZERO})
            if (support_of(slope) | support_of(rest)) & (x.support | 1 << index):
                continue
            if terms.is_zero(simplest(linear - rest - slope * variable(index), outside)):
                return (
                    slope,
                    rest,
                    ZERO if terms.is_zero(slope) else inverse(simplest(divide(-rest, slope), outside)),
                )
        raise NoRule(NO_CLOSED_FORM.format(self._a_law))

    def _between(self, threshold: Value, low: End, high: End, region: Region) -> Value:
        """The nearest value that is between the ends."""
        cut = threshold
        for end, side in ((low, 1), (high, -1)):
            if end is None or self._reasoner.lemma(compare((threshold - end) * side, ">="), region):
                continue
            if self._reasoner.lemma(compare((threshold - end) * side, "<="), region):
                return end
            cut = maximum([cut * side, end * side]) * side
        return cut

    def _smooth(self, value: Value, region: Region, low: End, high: End) -> Value:
        x, algebra = self._x, Algebra(region)
        ((top, bottom),) = algebra.ratios_of([value])
        moving = [at for at, atom in enumerate(algebra.atoms) if atom.support & x.support]
        shift = [(at, int(bottom.term_content().degrees()[at])) for at in moving]
        divisor = bottom
        for at, k in shift:
            divisor = divisor / algebra.ring.generators[at] ** k
        if any(divisor.degrees()[at] > 0 for at in moving):
            raise NoRule(NO_CLOSED_FORM.format(self._a_law))
        moments, parts, below = {}, [], algebra.term_of(divisor)
        for powers, share in monomials(top):
            own = tuple(
                (algebra.atoms[at], power) for at, k in shift if (power := dict(powers).get(at, 0) - k)
            )
            if own not in moments:
                moments[own] = [
                    self._moment(each, region, low, high) for each in (own, *self._even_beside(own))
                ]
            factor = algebra.monomial(pair for pair in powers if pair[0] not in moving)
            for moment in (ONE, *moments[own]):
                self._tail(divide(factor * moment, below))
            parts.append(factor * moments[own][0] * share)
        return divide(terms.total(parts), below)

    def _even_beside(self, powers: Powers) -> list[Powers]:
        """|x|^k ≤ x^(k − 1) + x^(k + 1). With no exponential, the integral of |x|^k is at most a constant."""
        k, rest = dict(powers).get(self._x, 0), tuple(pair for pair in powers if pair[0] is not self._x)
        if self._law.ends[0] >= 0 or k % 2 == 0 or not rest:
            return []
        return [((self._x, even), *rest) if even else rest for even in (k - 1, k + 1)]

    def _moment(self, powers: Powers, region: Region, low: End, high: End) -> Value:
        x = self._x
        exponent = terms.combination((atom.argument, fmpq(k)) for atom, k in powers if is_call(atom, EXP))
        first = derivative(exponent, x.index)
        square, slope = (
            simplest(derivative(first, x.index) * HALF, region),
            substituted(first, {x.index: ZERO}),
        )
        is_known = all(is_call(atom, EXP) or (atom is x and k > 0) for atom, k in powers)
        if (
            not is_known
            or support_of(square) & x.support
            or not terms.is_zero(simplest(exponent - (square * x + slope) * x, region))
        ):
            raise NoRule(NO_CLOSED_FORM.format(self._a_law))

        def require(condition: Truth) -> None:
            if not self._reasoner.lemma(condition, region):
                self._require(condition)

        return self._law.moment(dict(powers).get(x, 0), square, slope, low, high, require)

    @property
    def _a_law(self) -> str:
        return f"{'an' if self._law.name[0] == 'e' else 'a'} {self._law.name}"
