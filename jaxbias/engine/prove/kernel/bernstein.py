"""The sign of a polynomial on a box, from the signs of its coefficients in Bernstein form."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flint import arb, fmpq

from jaxbias.engine.prove.kernel.conditions import Signs
from jaxbias.engine.prove.kernel.ratios import Polynomial, Ring, monomials


class Span(NamedTuple):
    """An end is None if there is none. It is `open` if it is never reached."""

    low: fmpq | None
    high: fmpq | None
    low_open: bool = False
    high_open: bool = False

    @property
    def signs(self) -> Signs:
        low, high = -1 if self.low is None else self.low, 1 if self.high is None else self.high
        zero = (low < 0 or (low == 0 and not self.low_open)) and (
            high > 0 or (high == 0 and not self.high_open)
        )
        return Signs((low < 0) + 2 * zero + 4 * (high > 0))

    @property
    def as_a_ray(self) -> "Span":
        """A wider span from 0, in which the polynomial needs no change. Itself, if it has both signs."""
        signs = self.signs
        if signs.within(Signs.NOT_NEGATIVE):
            return Span(fmpq(0), None, low_open=not signs & Signs.ZERO)
        return (
            Span(None, fmpq(0), high_open=not signs & Signs.ZERO)
            if signs.within(Signs.NOT_POSITIVE)
            else self
        )

    def halves(self) -> list["Span"]:
        assert self.low is not None and self.high is not None
        middle = (self.low + self.high) / 2
        return [self._replace(high=middle, high_open=False), self._replace(low=middle, low_open=False)]


def by_monomials(polynomial: Polynomial, spans: Mapping[int, Span], constants: Mapping[int, arb]) -> Signs:
    """From the sign of each monomial."""
    signs, found, strict = [span.signs for span in spans.values()], Signs(0), False
    unsure = [at for at, own in enumerate(signs) if own != Signs.POSITIVE]
    for exponents, own in _coefficients(polynomial, list(spans), constants).items():
        for at in unsure:
            own = own.times(signs[at].to_the(exponents[at])) if exponents[at] else own
        found, strict = found | own, strict or not own & Signs.ZERO
        if found & Signs.NOT_ZERO == Signs.NOT_ZERO:
            return Signs.ANY
    return found & Signs.NOT_ZERO if strict else found | Signs.ZERO


def by_ends(linear: Polynomial, spans: Mapping[int, Span]) -> Signs:
    """Of a polynomial of degree 1, whose form would have a coefficient for every corner."""
    ends: list[Any] = [0, 0]
    for powers, share in monomials(linear):
        own: Any = spans[powers[0][0]][:2] if powers else (1, 1)
        ends = [
            None if None in (a, b) else a + share * b
            for a, b in zip(ends, own[:: 1 if share > 0 else -1], strict=True)
        ]
    return Span(ends[0], ends[1]).signs


def size_of_form(polynomial: Polynomial, spans: Mapping[int, Span]) -> int:
    """No fewer than its coefficients."""
    degrees = polynomial.degrees()
    changed = math.prod(
        int(degrees[index]) + 1 for index, span in spans.items() if span != span.as_a_ray or _spans_0(span)
    )
    return min(changed * len(polynomial), math.prod(int(degrees[index]) + 1 for index in spans) * 8)


def by_bernstein_form(
    ring: Ring, polynomial: Polynomial, spans: Mapping[int, Span], constants: Mapping[int, arb]
) -> Signs:
    """Each generator becomes (low + high·t)/(1 + t), or an end ± t, for t from 0 to ∞.

    If no coefficient is negative, nor is the polynomial. It is positive if, besides, each corner that the box
    includes has a positive coefficient.
    """
    corners = []
    for index, (low, high, low_open, high_open) in spans.items():
        t, degree = ring.generators[index], int(polynomial.degrees()[index])
        if low is None and high is None:
            return Signs.ANY
        if low is not None and high is not None:
            polynomial = _moved(ring, polynomial, index, low + high * t, 1 + t)
            corners.append([0] * (not low_open) + [degree] * (not high_open and degree > 0))
            corners[-1] = corners[-1] if degree else []
        else:
            end: Any = high if low is None else low
            moved = end - t if low is None else end + t
            polynomial = polynomial if moved == t else _moved(ring, polynomial, index, moved, ring.one)
            corners.append([0] * (not (low_open or high_open)))
    coefficients = _coefficients(polynomial, list(spans), constants)
    found = Signs(0)
    for own in set(coefficients.values()):
        found |= own
    if found & Signs.NOT_ZERO == Signs.NOT_ZERO:
        return Signs.ANY
    closed = [(at, ends) for at, ends in enumerate(corners) if ends]
    reached = {
        tuple(exponents[at] for at, _ in closed)
        for exponents, own in coefficients.items()
        if not own & Signs.ZERO and all(exponents[at] in ends for at, ends in closed)
    }
    return (
        found & Signs.NOT_ZERO
        if len(reached) == math.prod(len(ends) for _, ends in closed)
        else found | Signs.ZERO
    )


def _spans_0(span: Span) -> bool:
    return span.signs & Signs.NOT_ZERO == Signs.NOT_ZERO


def _moved(ring: Ring, polynomial: Polynomial, index: int, top: Polynomial, bottom: Polynomial) -> Polynomial:
    """With top/bottom in place of a generator, and cleared of its denominator."""
    result, scale = 0 * ring.one, ring.one
    for coefficient in reversed(ring.by_power(polynomial, index)):
        result, scale = ring.times(result, top) + ring.times(coefficient, scale), scale * bottom
    return result


def _coefficients(
    polynomial: Polynomial, indices: Sequence[int], constants: Mapping[int, arb]
) -> dict[tuple[Any, ...], Signs]:
    """The signs of its coefficients in these generators. The others, such as log 2, are given as balls."""
    found: dict[tuple[Any, ...], Any] = {}
    for exponents, coefficient in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
        for index, ball in constants.items():
            coefficient = ball ** exponents[index] * coefficient if exponents[index] else coefficient
        key = tuple(int(exponents[index]) for index in indices)
        found[key] = found[key] + coefficient if key in found else coefficient
    return {key: Signs.of(coefficient) for key, coefficient in found.items()}
