"""Functions of single balls. Infinity and NaN behave as they do in floats."""

import math
from collections.abc import Callable
from typing import Any

from flint import arb

ZERO, ONE, HALF = arb(0), arb(1), arb(0.5)
INFINITY, NAN = arb.pos_inf(), arb.nan()


class Imprecise(Exception):
    """Two balls overlap, so a comparison cannot be decided at this precision."""


class Numbers:
    """One ball is equal to itself. Two that overlap are undecided, and never equal."""

    def order(self, a: Any, b: Any) -> float:
        """−1, 0 or 1, and NaN if either is."""
        if a < b:
            return -1
        if a > b:
            return 1
        if a == b:
            return 0
        if a.is_nan() or b.is_nan():
            return math.nan
        if a is not b:
            raise Imprecise
        return 0

    def sign(self, x: arb) -> float:
        return self.order(x, ZERO)

    def maximum(self, a: Any, b: Any) -> Any:
        return a if a is b or a >= b else b if b >= a else a.max(b)

    def minimum(self, a: Any, b: Any) -> Any:
        return a if a is b or a <= b else b if b <= a else a.min(b)

    def div(self, a: arb, b: arb) -> arb:
        return a / b if b > ZERO or self.sign(b) else INFINITY * self.sign(a)

    def pow(self, a: arb, b: arb) -> arb:
        if b.is_zero():
            return ONE
        if not (side := self.sign(a)):
            return {1: ZERO, 0: ONE, -1: INFINITY}.get(self.sign(b), NAN)  # type: ignore[call-overload]
        if side < 0:
            return a**whole if not self.order(b, whole := self.floor(b + HALF)) else NAN
        return a**b if a.is_finite() and b.is_finite() else (self.log(a) * b).exp()

    def floor(self, x: arb) -> arb:
        if not x.is_finite():
            return x
        nearest = (x.mid() + HALF).floor().mid()
        return nearest - 1 if self.order(x, nearest) < 0 else nearest

    def ceil(self, x: arb) -> arb:
        return -self.floor(-x)

    def trunc(self, x: arb) -> arb:
        return self.ceil(x) if x < 0 else self.floor(x)

    def round(self, x: arb, to_even: bool) -> arb:
        up = self.floor(x + HALF)
        if self.order(up, x + HALF):
            return up
        return up - 1 if (not (up / 2).is_integer() if to_even else x < 0) else up

    def rem(self, a: arb, b: arb) -> arb:
        return a - b * self.trunc(self.div(a, b))

    def log(self, x: arb) -> arb:
        return self._from_zero(x, -INFINITY, arb.log)

    def sqrt(self, x: arb) -> arb:
        # A ball around 0 has a root wherever it has one at all.
        return (
            x.nonnegative_part().sqrt()
            if x.is_finite() and x.contains(0)
            else self._from_zero(x, ZERO, arb.sqrt)
        )

    def cbrt(self, x: arb) -> arb:
        return self.sign(x) * self._from_zero(abs(x), ZERO, lambda size: size.root(3))

    def logistic(self, x: arb) -> arb:
        return 1 / (1 + (-x).exp())

    def erfc(self, x: arb) -> arb:
        return x.erfc() if x.is_finite() else arb(1 - self.sign(x))

    def erf(self, x: arb) -> arb:
        return x.erf() if x.is_finite() else arb(self.sign(x))

    def within_one(self, x: arb, function: Callable[[arb], arb], at_one: arb) -> arb:
        """An odd function on [−1, 1]."""
        side = self.order(abs(x), ONE)
        return function(x) if side < 0 else NAN if side else at_one * self.sign(x)

    def lgamma(self, x: arb) -> arb:
        if x > 0:
            return x.lgamma() if x.is_finite() else x
        return abs(x.gamma()).log() if self.order(x, self.floor(x + HALF)) else INFINITY

    def igamma(self, a: arb, x: arb) -> arb:
        return self._from_zero(x, ZERO, lambda end: end.gamma_lower(a, regularized=1))

    def _from_zero(self, x: arb, at_zero: arb, function: Callable[[arb], arb]) -> arb:
        """A function that rises without end on [0, ∞]."""
        if x > 0:
            return function(x) if x.is_finite() else x
        return NAN if self.sign(x) else at_zero


def _asin(numbers: Numbers, x: arb) -> arb:
    return numbers.within_one(x, arb.asin, arb.pi() / 2)


def _polygamma(_: Numbers, order: arb, x: arb) -> arb:
    return (
        x.digamma() if order.is_zero() else (-ONE) ** (order + 1) * (order + 1).gamma() * (order + 1).zeta(x)
    )


def _plain(name: str) -> Callable[..., arb]:
    return lambda _, *balls: getattr(arb, name)(*balls)


def _periodic(name: str) -> Callable[..., arb]:
    return lambda _, x: getattr(x, name)() if x.is_finite() else NAN


FUNCTIONS: dict[str, Callable[..., arb]] = {
    **{
        name: getattr(Numbers, name)
        for name in "div pow rem floor ceil log sqrt cbrt logistic erf erfc lgamma igamma".split()
    },
    **{name: _plain(name) for name in "exp tanh atan atan2 sinh cosh asinh digamma zeta".split()},
    **{name: _periodic(name) for name in ("sin", "cos", "tan")},
    "sign": lambda numbers, x: arb(numbers.sign(x)),
    "rsqrt": lambda numbers, x: numbers.div(ONE, numbers.sqrt(x)),
    "exp2": lambda numbers, x: numbers.pow(arb(2), x),
    "expm1": lambda _, x: x.expm1() if abs(x) < 1 else x.exp() - 1,
    "log1p": lambda numbers, x: x.log1p() if abs(x) < 0.5 else numbers.log(1 + x),
    "asin": _asin,
    "acos": lambda numbers, x: arb.pi() / 2 - _asin(numbers, x),
    "atanh": lambda numbers, x: numbers.within_one(x, arb.atanh, INFINITY),
    "acosh": lambda numbers, x: x.acosh() if numbers.order(x, ONE) else ZERO,
    "erf_inv": lambda numbers, x: numbers.within_one(x, arb.erfinv, INFINITY),
    "igammac": lambda _, a, x: x.gamma_upper(a, regularized=1),
    "regularized_incomplete_beta": lambda _, a, b, x: x.beta_lower(a, b, regularized=1),
    "polygamma": _polygamma,
    "bessel_i0e": lambda _, x: x.bessel_i(0) * (-abs(x)).exp(),
    "bessel_i1e": lambda _, x: x.bessel_i(1) * (-abs(x)).exp(),
}
