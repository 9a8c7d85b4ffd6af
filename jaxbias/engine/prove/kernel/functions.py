"""The functions of one number from which all others are made. Their values come from Arb."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from flint import arb, fmpq

from jaxbias.engine.prove.kernel.fractions import exactly
from jaxbias.engine.prove.kernel.intervals import ALL_REALS, Interval, ends_of, point
from jaxbias.engine.prove.kernel.nodes import interned
from jaxbias.engine.prove.kernel.terms import (
    HALF,
    ONE,
    ZERO,
    Limit,
    Term,
    Value,
    combination,
    divide,
    is_zero,
    linear_form,
    multiply,
    node_of,
    plain,
    power,
    product,
)

LARGEST_FACTORIAL = 10_000
LARGEST_ROOT = 64


@dataclass(frozen=True, eq=False)
class Function:
    """It is analytic between the ends of its `domain`, and continuous at them if `closed`."""

    name: str
    ball: Callable[[arb], arb]
    slope: Callable[[Value], Value]
    direction: int
    """1 if it rises strictly throughout, −1 if it falls, and otherwise 0."""
    range: Interval = ALL_REALS
    domain: Interval = ALL_REALS
    closed: bool = False
    exact: tuple[fmpq, fmpq] | None = None
    """A rational argument with a rational value."""
    rate: Callable[[arb], arb] | None = None
    """Its derivative, if it has no direction."""
    exponent: fmpq | None = None

    def __call__(self, argument: Value) -> Value:
        argument = plain(argument)
        if self.exact and type(argument) is fmpq and argument == self.exact[0]:
            return self.exact[1]
        child = node_of(argument)
        return interned((self, child.serial), lambda: Call(self, child))

    def limits(self, argument: Value, *, closed: bool) -> list[Limit]:
        ends = ((end, side) for end, side in zip(self.domain, (1, -1), strict=True) if math.isfinite(end))
        return [((argument - exactly(end)) * side, ">=" if closed else ">") for end, side in ends]

    def enclosure(self, argument: Interval) -> Interval:
        low, high = np.broadcast_arrays(*(np.clip(end, *self.domain) for end in argument))
        if self.direction:
            ends, places = np.unique([low, high], return_inverse=True)
            values = np.array([self._at(end) for end in ends.tolist()])[places.reshape(2, *low.shape)]
            least, most = values[:: self.direction]
            return Interval(least[..., 0], most[..., 1]).within(self.range)
        pairs, places = np.unique(np.stack([low.ravel(), high.ravel()], 1), axis=0, return_inverse=True)
        values = np.array([self._between(*pair) for pair in pairs.tolist()])[places.reshape(low.shape)]
        return Interval(values[..., 0], values[..., 1]).within(self.range)

    def _at(self, number: float) -> tuple[float, float]:
        if self.exact and number == float(self.exact[0]):
            return float(self.exact[1]), float(self.exact[1])
        return ends_of(self.ball(arb(number))) if math.isfinite(number) else (-math.inf, math.inf)

    def _between(self, low: float, high: float) -> tuple[float, float]:
        assert self.rate
        if not math.isfinite(high - low):
            return -math.inf, math.inf
        span = arb(low).union(arb(high))
        rate, (first, second) = self.rate(span), zip(self._at(low), self._at(high), strict=True)
        if rate > 0 or rate < 0 or low == high:
            return min(first), max(second)
        return ends_of(self.ball(span))


class Call(Term):
    def __init__(self, function: Function, argument: Term) -> None:
        super().__init__([argument])
        self.function, self.argument = function, plain(argument)

    def rebuilt(self, children: Sequence[Value]) -> Value:
        if self.function.exponent is not None:
            return real_power(children[0], self.function.exponent)
        return _FOLDING.get(self.function, self.function)(children[0])

    def slope(self, slopes: Sequence[Value]) -> Value:
        return multiply(self.function.slope(self.argument), slopes[0])

    def ball(self, children: Sequence[arb]) -> arb:
        (argument,), (low, high) = children, self.function.domain
        inside = low <= argument <= high if self.function.closed else low < argument < high
        return self.function.ball(argument) if inside else arb.nan()

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return self.function.enclosure(children[0])

    def is_steady(self, enclosures: Sequence[Interval], steady: Sequence[Any]) -> Any:
        (low, high), (argument,) = self.function.domain, enclosures
        return (
            steady[0]
            & ((argument.low > low) | (low == -math.inf))
            & ((argument.high < high) | (high == math.inf))
        )

    def compared_with(self, other: Value) -> Value | None:
        function = self.function
        if function.direction and is_call(other, function):
            return (self.argument - other.argument) * function.direction
        if function.direction and function.exact and type(other) is fmpq and other == function.exact[1]:
            return (self.argument - function.exact[0]) * function.direction
        return None

    def is_at_least(self, other: Value) -> bool:
        if is_call(other, self.function) and self.function.direction > 0:
            return node_of(self.argument).is_at_least(other.argument)
        return is_zero(other) and self.function.range.low >= 0

    def times_its_argument(self, own: Interval) -> Interval | None:
        if self.function is not LOG:
            return None
        # Up to 1/e it falls from 0.
        top = point(np.clip(own.high, -700, -1))
        return Interval((top * EXP.enclosure(top)).low, 0.0).where(own.high <= -1, ALL_REALS)

    def continuous_if(self, index: int) -> list[Limit]:
        return self.function.limits(self.argument, closed=self.function.closed)

    def smooth_if(self) -> list[Limit]:
        return self.function.limits(self.argument, closed=False) if self.function.closed else []


def is_call(value: Value, function: Function) -> bool:
    return type(value) is Call and value.function is function


def exp(argument: Value) -> Value:
    """exp(u + k·log v) is exp(u)·v^k."""
    constant, parts = linear_form(argument)
    logs = {part: share for part, share in parts.items() if is_call(part, LOG) and share.q == 1}
    rest = combination(((part, share) for part, share in parts.items() if part not in logs), constant)
    return product([(EXP(rest), 1), *((part.argument, int(share.p)) for part, share in logs.items())])


def log(argument: Value) -> Value:
    return argument.argument if is_call(argument, EXP) else LOG(argument)


def lgamma(argument: Value) -> Value:
    argument = plain(argument)
    if type(argument) is fmpq and argument.q == 1 and 0 < argument.p <= LARGEST_FACTORIAL:
        return _log_factorial(int(argument.p) - 1)
    return LGAMMA(argument)


def real_power(base: Value, exponent: fmpq) -> Value:
    """Unless the exponent is whole, the base may not be negative."""
    base = plain(base)
    if exponent.q == 1:
        return power(base, int(exponent.p))
    if type(base) is fmpq and base > 0 and exponent.q <= LARGEST_ROOT:
        root = fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
        if root ** int(exponent.q) == base:
            return power(root, int(exponent.p))
    return power(_power(abs(exponent))(base), 1 if exponent > 0 else -1) if base != ONE else ONE


def asin(argument: Value) -> Value:
    return pi() * HALF * argument if type(argument) is fmpq and abs(argument) == 1 else ASIN(argument)


def sqrt(value: Value) -> Value:
    return real_power(value, HALF)


def pi() -> Value:
    return ATAN(ONE) * 4


@cache
def _log_factorial(number: int) -> Value:
    return LOG(fmpq(math.factorial(number)))


@cache
def _power(exponent: fmpq) -> Function:
    return Function(
        f"power {exponent}",
        lambda x: arb(0) if x.is_zero() else x ** arb(exponent),
        lambda x: real_power(x, exponent - 1) * exponent,
        1,
        _POSITIVE,
        _POSITIVE,
        closed=True,
        exact=(ZERO, ZERO),
        exponent=exponent,
    )


@cache
def polygamma(order: int) -> Function:
    def ball(x: arb) -> arb:
        return (-1) ** (order + 1) * arb.fac_ui(order) * arb(order + 1).zeta(x) if order else x.digamma()

    return Function(
        f"polygamma {order}", ball, lambda x: polygamma(order + 1)(x), (-1) ** order, domain=_POSITIVE
    )


_POSITIVE, _UNIT = Interval(0.0, math.inf), Interval(-1.0, 1.0)

EXP: Function = Function("exp", arb.exp, exp, 1, _POSITIVE, exact=(ZERO, ONE))
LOG = Function("log", arb.log, lambda x: power(x, -1), 1, domain=_POSITIVE, exact=(ONE, ZERO))
SIN: Function = Function("sin", arb.sin, lambda x: COS(x), 0, _UNIT, exact=(ZERO, ZERO), rate=arb.cos)
COS: Function = Function(
    "cos", arb.cos, lambda x: -SIN(x), 0, _UNIT, exact=(ZERO, ONE), rate=lambda x: -x.sin()
)
ATAN = Function(
    "atan", arb.atan, lambda x: power(x * x + 1, -1), 1, Interval(-1.5708, 1.5708), exact=(ZERO, ZERO)
)
ASIN = Function(
    "asin", arb.asin, lambda x: real_power(1 - x * x, -HALF), 1, domain=_UNIT, closed=True, exact=(ZERO, ZERO)
)
ERFC = Function(
    "erfc",
    arb.erfc,
    lambda x: divide(exp(-x * x) * -2, sqrt(pi())),
    -1,
    Interval(0.0, 2.0),
    exact=(ZERO, ONE),
)
ERF_INV: Function = Function(
    "erf_inv",
    arb.erfinv,
    lambda x: exp(power(ERF_INV(x), 2)) * sqrt(pi()) * HALF,
    1,
    domain=_UNIT,
    exact=(ZERO, ZERO),
)
LGAMMA = Function("lgamma", arb.lgamma, lambda x: polygamma(0)(x), 0, domain=_POSITIVE, rate=arb.digamma)

_FOLDING: dict[Function, Callable[[Value], Value]] = {EXP: exp, LOG: log, LGAMMA: lgamma}
