"""Real numbers that depend on variables: sums and products of them. A rational constant is an `fmpq`."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any

from flint import arb, fmpq

from jaxbias.engine.prove.kernel.budget import TooLarge
from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.nodes import Node, every, interned, key_of, support_of, walk

MOST_BITS = 2**22
ZERO, ONE, MINUS_ONE, HALF = fmpq(0), fmpq(1), fmpq(-1), fmpq(1, 2)

Value = Any
"""A Term or an fmpq."""
Limit = Any
"""A value with the sign that it must have, which is ">", ">=" or "!=". Or else a condition."""


class Term(Node):
    children: tuple[Any, ...]
    is_polynomial = False

    @abstractmethod
    def slope(self, slopes: Sequence[Value]) -> Value:
        """Its derivative, from those of its children, wherever it has one."""

    def continuous_if(self, index: int) -> list[Limit] | None:
        """What makes it defined and continuous in that variable, if its children are. None if it may jump."""
        return []

    def smooth_if(self) -> list[Limit]:
        """What else gives it a finite slope."""
        return []

    def compared_with(self, other: Value) -> Value | None:
        """A simpler value that has the sign of itself less the other."""
        return None

    @property
    def rounded_down(self) -> Value | None:
        """What it is the floor of."""
        return None

    def is_at_least(self, other: Value) -> bool:
        """Whether its form alone shows that."""
        return False

    def times_its_argument(self, own: Interval) -> Interval | None:
        """For a logarithm: an enclosure of u·log u, which has a bound at 0 where log u has none."""
        return None

    def __add__(self, other: Value) -> Value:
        return add(self, _coerced(other))

    def __mul__(self, other: Value) -> Value:
        return multiply(self, _coerced(other))

    def __neg__(self) -> Value:
        return scale(self, MINUS_ONE)

    def __sub__(self, other: Value) -> Value:
        return add(self, -_coerced(other))

    def __truediv__(self, other: Value) -> Value:
        return divide(self, _coerced(other))

    def __pow__(self, exponent: int) -> Value:
        return power(self, exponent)

    def __rsub__(self, other: Value) -> Value:
        return add(-self, _coerced(other))

    __radd__, __rmul__ = __add__, __mul__


class Variable(Term):
    is_polynomial = True

    def __init__(self, index: int) -> None:
        super().__init__(())
        self.index, self.support = index, 1 << index

    def _given(self, children: Sequence[Any]) -> Any:
        raise TypeError("a variable's value is given, not computed")

    rebuilt = ball = enclosure = slope = _given  # type: ignore[assignment]


class Rounded(Term):
    """A literal that was computed and rounded: one number, of which only a range is known."""

    def __init__(self, centre: fmpq, radius: fmpq) -> None:
        super().__init__(())
        self.centre, self.radius = centre, radius

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return self

    def slope(self, slopes: Sequence[Value]) -> Value:
        return ZERO

    def ball(self, children: Sequence[arb]) -> arb:
        return arb(self.centre, self.radius)

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return Interval.of(self.centre - self.radius).hull(Interval.of(self.centre + self.radius))


class Sum(Term):
    """A constant plus multiples of terms, none of which is a sum. It is interned only once it is a child."""

    def __init__(self, constant: fmpq, parts: dict[Any, fmpq]) -> None:
        super().__init__(list(parts))
        self.constant, self.parts = constant, parts

    @cached_property
    def is_polynomial(self) -> bool:  # type: ignore[override]
        return all(child.is_polynomial for child in self.children)

    @cached_property
    def _rounded(self) -> list[Interval]:
        return [Interval.of(number) for number in (self.constant, *self.parts.values())]

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return combination(zip(children, self.parts.values(), strict=True), self.constant)

    def slope(self, slopes: Sequence[Value]) -> Value:
        return combination(zip(slopes, self.parts.values(), strict=True))

    def ball(self, children: Sequence[arb]) -> arb:
        return sum(map(arb.__mul__, children, self.parts.values()), arb(self.constant))

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        constant, *factors = self._rounded
        scaled = [*map(Interval.scaled, children, factors), *[constant] * bool(self.constant or not children)]
        found = sum(scaled[1:], scaled[0])
        return found.within(self._by_form) if self._by_form else found

    @cached_property
    def _by_form(self) -> Interval | None:
        """A maximum less one of its parts is not negative, and a remainder is less than its divisor."""
        kinks = [(child, share) for child, share in self.parts.items() if child.is_kink]
        for child, share in kinks[-2:]:
            if (inner := child.rounded_down) and type(rest := self + (inner - child) * share) is fmpq:
                return Interval.of(rest).hull(Interval.of(rest - share))
            if child.is_at_least(child - self * (1 / share)):
                return Interval(0.0, math.inf) if share > 0 else Interval(-math.inf, 0.0)
        return None


class Product(Term):
    """Whole powers of terms, none of which is a product."""

    def __init__(self, powers: dict[Any, int]) -> None:
        super().__init__(list(powers))
        self.powers = powers
        self.is_polynomial = all(base.is_polynomial and exponent > 0 for base, exponent in powers.items())

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return product(zip(children, self.powers.values(), strict=True))

    def slope(self, slopes: Sequence[Value]) -> Value:
        return combination(
            (product([*{**self.powers, base: exponent - 1}.items(), (slope, 1)]), fmpq(exponent))
            for (base, exponent), slope in zip(self.powers.items(), slopes, strict=True)
            if not is_zero(slope)
        )

    def ball(self, children: Sequence[arb]) -> arb:
        return math.prod(map(_ball_power, children, self.powers.values()), start=arb(1))

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        enclosures = dict(zip(self.powers, children, strict=True))
        found = _enclosed(enclosures, self.powers)
        for base, exponent in self.powers.items():
            inner = powers_of(base.children[0]) if exponent == 1 and len(base.children) == 1 else {}
            if inner and all(self.powers.get(own, 0) >= k > 0 for own, k in inner.items()):
                rest = {own: k - inner.get(own, 0) for own, k in self.powers.items() if own is not base}
                tamed = base.times_its_argument(enclosures[base])
                found = found.within(tamed * _enclosed(enclosures, rest)) if tamed else found
        return found

    def is_steady(self, enclosures: Sequence[Interval], steady: Sequence[Any]) -> Any:
        divisors = (
            base for base, exponent in zip(enclosures, self.powers.values(), strict=True) if exponent < 0
        )
        return every([*steady, *((base.low > 0) | (base.high < 0) for base in divisors)])

    def continuous_if(self, index: int) -> list[Limit]:
        return [(base, "!=") for base, exponent in self.powers.items() if exponent < 0]


def variable(index: int) -> Variable:
    return interned(index, lambda: Variable(index))


def within(centre: fmpq, radius: fmpq) -> Value:
    return (
        interned((Rounded, *key_of(centre), *key_of(radius)), lambda: Rounded(centre, radius))
        if radius
        else centre
    )


def node_of(value: Value) -> Any:
    """The one node that stands for it."""
    if type(value) is fmpq:
        return interned(key_of(value), lambda: Sum(value, {}))
    if type(value) is not Sum:
        return value
    parts = frozenset((child.serial, *key_of(factor)) for child, factor in value.parts.items())
    return interned((key_of(value.constant), parts) if parts else key_of(value.constant), lambda: value)


def plain(value: Value) -> Value:
    """A node that is a rational constant, as that."""
    return value.constant if type(value) is Sum and not value.parts else value


def is_zero(value: Value) -> bool:
    return type(value) is fmpq and not value


def powers_of(node: Any) -> Mapping[Any, int]:
    return node.powers if type(node) is Product else {node: 1}


def linear_form(value: Value) -> tuple[fmpq, Mapping[Any, fmpq]]:
    if type(value) is fmpq:
        return value, {}
    return (value.constant, value.parts) if type(value) is Sum else (ZERO, {value: ONE})


def combination(pairs: Iterable[tuple[Value, fmpq]], constant: fmpq = ZERO) -> Value:
    parts: dict[Any, fmpq] = {}
    for value, factor in pairs:
        own, children = linear_form(value)
        constant = constant + own * factor
        for child, share in children.items():
            parts[child] = parts[child] + share * factor if child in parts else share * factor
    parts = {child: share for child, share in parts.items() if share}
    if len(parts) == 1 and not constant and ONE in parts.values():
        return next(iter(parts))
    return Sum(constant, parts) if parts else constant


def total(values: Iterable[Value]) -> Value:
    found = [value for value in values if type(value) is not fmpq or value]
    return combination((value, ONE) for value in found) if len(found) > 1 else found[0] if found else ZERO


def add(a: Value, b: Value) -> Value:
    if type(a) is fmpq:
        return a + b if type(b) is fmpq else combination([(b, ONE)], a) if a else b
    return a if is_zero(b) else combination([(a, ONE), (b, ONE)])


def scale(value: Value, factor: fmpq) -> Value:
    if type(value) is fmpq:
        return _bounded(value * factor)
    return combination([(value, factor)]) if factor else ZERO


def multiply(a: Value, b: Value) -> Value:
    return scale(b, a) if type(a) is fmpq else scale(a, b) if type(b) is fmpq else product([(a, 1), (b, 1)])


def power(base: Value, exponent: int) -> Value:
    if type(base) is fmpq and (base or exponent >= 0):
        if (base.height_bits() - 1) * abs(exponent) > MOST_BITS:
            raise TooLarge(_TOO_MANY_BITS)
        return base**exponent
    return product([(base, exponent)])


def divide(a: Value, b: Value) -> Value:
    return multiply(a, power(b, -1))


def product(pairs: Iterable[tuple[Value, int]]) -> Value:
    factor, powers = ONE, {}  # type: fmpq, dict[Any, int]
    for value, exponent in pairs:
        value = plain(value)
        if type(value) is fmpq and (value or exponent >= 0):
            factor = _bounded(factor * power(value, exponent))
            continue
        if type(value) is Sum and len(value.parts) == 1 and not value.constant:
            ((value, share),) = value.parts.items()
            factor = _bounded(factor * power(share, exponent))
        for base, own in powers_of(node_of(value)).items():
            powers[base] = powers.get(base, 0) + own * exponent
    powers = {base: exponent for base, exponent in powers.items() if exponent}
    if not powers or not factor:
        return factor
    if len(powers) == 1 and 1 in powers.values():
        return scale(plain(next(iter(powers))), factor)
    node = interned(
        frozenset((base.serial, exponent) for base, exponent in powers.items()), lambda: Product(powers)
    )
    return node if factor == ONE else Sum(ZERO, {node: factor})


def derivative(value: Value, index: int) -> Value:
    """Taken from the value itself, so that no `stop_gradient` or custom rule has a say."""
    bit = 1 << index
    if not support_of(value) & bit:
        return ZERO
    slopes: dict[Node, Value] = {variable(index): ONE}
    for node in walk(
        [value], lambda node: (c for c in node.children if c.support & bit and isinstance(c, Term))
    ):
        if node.children:
            slopes[node] = node.slope([slopes.get(child, ZERO) for child in node.children])
    return slopes[value]


_TOO_MANY_BITS = f"an exact number in it grows past {MOST_BITS:,} bits"


def _bounded(number: fmpq) -> fmpq:
    if number.height_bits() > MOST_BITS:
        raise TooLarge(_TOO_MANY_BITS)
    return number


def _enclosed(enclosures: Mapping[Any, Interval], powers: Mapping[Any, int]) -> Interval:
    factors = [enclosures[base] ** exponent for base, exponent in powers.items() if exponent]
    return reduce(Interval.__mul__, factors) if factors else Interval(1.0, 1.0)


def _coerced(value: Value) -> Value:
    return value if isinstance(value, Term) else fmpq(value)


def _ball_power(base: arb, exponent: int) -> arb:
    """Arb's own power of a ball around 0 is NaN."""
    if exponent < 0 or not base.contains(0):
        return base**exponent
    return base if exponent == 1 else arb(0, (abs(base).upper() ** exponent).upper())
