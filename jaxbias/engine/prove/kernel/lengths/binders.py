"""What runs over an index from 0 up to a count: a sum, a maximum, a sorting, and "for every"."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, fmpq

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.algebra import Algebra
from jaxbias.engine.prove.kernel.budget import Budget
from jaxbias.engine.prove.kernel.calculus import solved_for
from jaxbias.engine.prove.kernel.conditions import (
    Condition,
    Possible,
    Signs,
    Truth,
    all_met,
    all_of,
    any_of,
    ball_at,
    compare,
    conjuncts,
    negation,
)
from jaxbias.engine.prove.kernel.functions import EXP, is_call
from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.kinks import Where, maximum, where
from jaxbias.engine.prove.kernel.nodes import (
    Node,
    interned,
    rewritten,
    substituted,
    support_of,
    walk,
)
from jaxbias.engine.prove.kernel.opaque import (
    POSITIONS,
    Fold,
    Opaque,
    definedness,
    enclosed,
    free_variables,
    point_of,
    support_of_all,
    unused,
    whole_in,
)
from jaxbias.engine.prove.kernel.ratios import monomials
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import (
    ONE,
    ZERO,
    Limit,
    Term,
    Value,
    Variable,
    derivative,
    node_of,
    plain,
    variable,
)

# In steps: those that are written out if their number is a constant, and those that are computed at a point.
MOST_UNROLLED, MOST_COMPUTED = 16, 40


class Binder(Node):
    """Its children are its count, any other argument, and the free variables of its body. The count is not negative."""

    def __init__(self, body: Any, index: int, arguments: Sequence[Any]) -> None:
        self.free = free_variables(support_of(body) & ~(1 << index))
        super().__init__([*arguments, *self.free])
        self.body, self.index, self.count = plain(body), index, plain(arguments[0])
        self._last: tuple[Any, list[Any]] = None, []

    @classmethod
    def made(cls, body: Any, index: int, *arguments: Value) -> Any:
        """The index gets a name that depends on the body alone, so that equal sums are one node."""
        (own,) = unused(1, support_of(body) & ~(1 << index))
        body, nodes = node_of(substituted(body, {index: variable(own)})), list(map(node_of, arguments))
        return interned(
            (cls, body.serial, own, *(node.serial for node in nodes)), lambda: cls(body, own, nodes)
        )

    @classmethod
    def of(cls, body: Any, index: int, *arguments: Value) -> Any:
        return cls.made(body, index, *arguments)

    @property
    def inner_support(self) -> int:
        return support_of_all(self.free)

    @property
    def family(self) -> Any:
        return type(self), node_of(self.body)

    @property
    def defined_if(self) -> Truth:
        return Every.of(definedness(self.body), self.index, self.count)

    def at(self, index: Value) -> Any:
        return plain(substituted(self.body, {self.index: index}))

    def rebuilt(self, children: Sequence[Any]) -> Any:
        (own,), first = unused(1, support_of_all(children)), len(children) - len(self.free)
        values = {free.index: child for free, child in zip(self.free, children[first:], strict=True)}
        return self.of(
            substituted(self.body, values | {self.index: variable(own)}), own, *map(plain, children[:first])
        )

    def _given(self, children: Sequence[Any]) -> dict[int, Any]:
        return {free.index: child for free, child in zip(self.free[::-1], children[::-1], strict=False)}

    def _balls(self, children: Sequence[arb]) -> list[Any] | None:
        if (count := whole_in(children[0], MOST_COMPUTED)) is None:
            return None
        # A sum inside another is asked for at the same point again and again.
        given = self._given(children)
        key = count, point_of(given.values())
        if key != self._last[0]:
            self._last = key, [ball_at(self.body, given | {self.index: fmpq(at)}) for at in range(count)]
        return self._last[1]

    def _enclosed(self, children: Sequence[Interval]) -> Interval:
        return enclosed(node_of(self.body), self._given(children) | {self.index: Interval(0.0, np.inf)})


class Total(Binder, Opaque, Fold):
    @classmethod
    def of(cls, body: Value, index: int, *arguments: Value) -> Value:
        return summed(body, index, arguments[0])

    def last_step(self) -> Value:
        return summed(self.body, self.index, self.count - 1) + self.at(self.count - 1)

    def slope(self, slopes: Sequence[Value]) -> Value:
        return terms.total(
            summed(derivative(self.body, index), self.index, self.count) * slope
            for index, slope in self._given(slopes).items()
            if not terms.is_zero(slope)
        )

    def continuous_if(self, index: int) -> list[Limit] | None:
        """It asks for a finite slope too."""
        # A case that the variable has no say in is the same all along a line.
        moving = [
            node
            for node in walk([self.body])
            if node.support >> index & 1
            and (type(node) is not Where or node.children[0].support >> index & 1)
        ]
        found = [node.continuous_if(index) if isinstance(node, Term) else None for node in moving]
        if None in found or support_of(self.count) >> index & 1:
            return None
        smooth = (limit for node in moving for limit in node.smooth_if())
        limits = all_met([*(limit for own in found for limit in own or ()), *smooth])
        return [Every.of(limits, self.index, self.count)]

    def ball(self, children: Sequence[arb]) -> arb:
        return arb.nan() if (balls := self._balls(children)) is None else sum(balls, arb(0))

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return children[0].within(Interval(0.0, np.inf)) * self._enclosed(children)


class Largest(Binder, Opaque, Fold):
    least_count = 1

    @classmethod
    def of(cls, body: Value, index: int, *arguments: Value) -> Value:
        if not support_of(body) >> index & 1:
            return plain(body)
        if few := _written_out(body, index, arguments[0]):
            return maximum(few)
        return cls.made(body, index, *arguments)

    @property
    def defined_if(self) -> Truth:
        return all_of([compare(self.count, ">=", 1), super().defined_if])

    def last_step(self) -> Value:
        return maximum([self.of(self.body, self.index, self.count - 1), self.at(self.count - 1)])

    def ball(self, children: Sequence[arb]) -> arb:
        return reduce(arb.max, self._balls(children) or [arb.nan()])

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return self._enclosed(children)


class Sorted(Binder, Opaque):
    """The entry that has a given place, from the least up. Past either end it is the one at that end."""

    @property
    def place(self) -> Value:
        return plain(self.children[1])

    @property
    def defined_if(self) -> Truth:
        return all_of([super().defined_if, definedness(self.at(ZERO))])

    def ball(self, children: Sequence[arb]) -> arb:
        balls, place = self._balls(children) or [], whole_in(children[1])
        if place is None or not balls or not all(ball.is_finite() for ball in balls):
            return arb.nan()
        place = min(max(place, 0), len(balls) - 1)
        return sorted(map(arb.lower, balls))[place].union(sorted(map(arb.upper, balls))[place])

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return self._enclosed(children)


class _Quantified(Binder, Condition):
    is_opaque = True

    def enclosure(self, children: Sequence[Any]) -> Possible:
        return Possible(np.True_, np.True_)

    def is_steady(self, enclosures: Sequence[Any], steady: Sequence[Any]) -> Any:
        return np.False_


class Every(_Quantified, Fold):
    @classmethod
    def of(cls, body: Truth, index: int, *arguments: Value) -> Truth:
        if (few := _written_out(body, index, arguments[0])) is not None:
            return all_of(few)
        return all_of(cls._of_one(part, index, arguments[0]) for part in conjuncts(body))

    @classmethod
    def _of_one(cls, part: Truth, index: int, count: Value) -> Truth:
        if not support_of(part) >> index & 1:
            return any_of([part, compare(count, "<=")])
        if solved_for(part, index) is not None and part.signs != Signs.NOT_ZERO:
            # What is linear in the index is true throughout if it is true at both ends.
            ends = (substituted(part, {index: end}) for end in (ZERO, count - 1))
            return any_of([all_of(ends), compare(count, "<=")])
        return cls.made(part, index, count)

    def last_step(self) -> Truth:
        return all_of([self.of(self.body, self.index, self.count - 1), self.at(self.count - 1)])

    def negated(self, children: Sequence[Truth]) -> Truth:
        return Some.made(negation(self.body), self.index, self.count)

    def ball(self, children: Sequence[arb]) -> bool | None:
        found = self._balls(children)
        return None if found is None else False if False in found else None if None in found else True


class Some(_Quantified):
    @classmethod
    def of(cls, body: Truth, index: int, *arguments: Value) -> Truth:
        return negation(Every.of(negation(body), index, *arguments))

    def negated(self, children: Sequence[Truth]) -> Truth:
        return Every.of(negation(self.body), self.index, self.count)

    def ball(self, children: Sequence[arb]) -> bool | None:
        found = self._balls(children)
        return None if found is None else True if True in found else None if None in found else False


def summed(body: Value, index: int, count: Value, needs: list[Truth] | None = None) -> Value:
    """By linearity, as multiples of sums whose bodies are products of what depends on the index.

    A factor that is taken out must exist even if no term has it. With `needs`, that is added to them. Without, it
    stays inside unless it exists everywhere.
    """
    if (few := _written_out(body, index, count)) is not None:
        return terms.total(few)

    def may_leave(factor: Value) -> bool:
        if needs is not None:
            needs.append(definedness(factor))
        return needs is not None or definedness(factor) is True

    return terms.total(
        factor * _of_one_product(inner, index, count) for factor, inner in _factored(body, index, may_leave)
    )


def _of_one_product(body: Value, index: int, count: Value) -> Value:
    """If the index must equal another position, as on a diagonal, just one term is left."""
    for factor in terms.powers_of(body) if support_of(body) >> index & 1 else ():
        which = factor.children[0] if _is_0_or_1(factor) else None
        place = solved_for(which, index) if getattr(which, "signs", None) == Signs.ZERO else None
        if type(place) is Variable and POSITIONS & place.support:
            inside = all_of([compare(place, ">="), compare(place, "<", count)])
            return where(inside, substituted(body, {index: place}), ZERO)
    return Total.made(body, index, count) if support_of(body) >> index & 1 else body * count


def _factored(body: Value, index: int, may_leave: Callable[[Value], bool]) -> Iterator[tuple[Value, Value]]:
    """Pairs whose products add up to the body. The first of each has no index."""
    bit = 1 << index

    def with_cases_as_factors(node: Any, children: list[Any]) -> Any:
        if type(node) is not Where:
            return node if node.is_opaque else node.rebuilt(children)
        which, *cases = children
        return terms.total(
            factor * _only_if(which, inner, is_first=not at)
            for at, case in enumerate(cases)
            for factor, inner in _expanded(plain(case), bit, may_leave)
        )

    if getattr(body, "has_kinks", False):
        body = rewritten(body, lambda node: node.has_kinks and node.support & bit, with_cases_as_factors)
    return _expanded(plain(body), bit, may_leave)


def _only_if(which: Truth, value: Value, *, is_first: bool) -> Value:
    if definedness(value) is not True:
        return where(which, value, ZERO) if is_first else where(which, ZERO, value)
    return value * (where(which, ONE, ZERO) if is_first else 1 - where(which, ONE, ZERO))


def _expanded(body: Value, bit: int, may_leave: Callable[[Value], bool]) -> Iterator[tuple[Value, Value]]:
    algebra = Algebra(Region.of_one_point(Budget(np.inf)))
    ((top, bottom),) = algebra.ratios_of([body])
    content, factors = algebra.ring.factored(bottom)
    divisors = [(algebra.term_of(factor), -k) for factor, k in factors]
    outer, inner = (
        terms.product(pair for pair in divisors if bool(support_of(pair[0]) & bit) == side)
        for side in (False, True)
    )
    groups: dict[Any, list[Value]] = defaultdict(list)
    for powers, share in monomials(top):
        own = tuple(
            (at, 1 if _is_0_or_1(algebra.atoms[at]) else k)
            for at, k in powers
            if algebra.atoms[at].support & bit
        )
        groups[own].append(
            algebra.monomial(pair for pair in powers if not algebra.atoms[pair[0]].support & bit) * share
        )
    for own, parts in groups.items():
        factor, rest = terms.total(parts) * outer * (1 / content), _merged(algebra.monomial(own) * inner)
        yield (factor, rest) if may_leave(factor) else (ONE, factor * rest)


def _merged(value: Value) -> Value:
    """With its exponentials as one, so that exp(−x) and 1/exp(x) give the same sum."""
    constant, parts = terms.linear_form(value)
    if constant or len(parts) != 1:
        return value
    ((part, share),) = parts.items()
    powers = terms.powers_of(part).items()
    exponent = terms.combination((base.argument, fmpq(k)) for base, k in powers if is_call(base, EXP))
    return (
        terms.product([(EXP(exponent), 1), *(pair for pair in powers if not is_call(pair[0], EXP))]) * share
    )


def _is_0_or_1(atom: Any) -> bool:
    return type(atom) is Where and atom.children[1:] == (node_of(ONE), node_of(ZERO))


def _written_out(body: Any, index: int, count: Value) -> list[Any] | None:
    if type(count := plain(count)) is not fmpq or count > MOST_UNROLLED:
        return None
    return [plain(substituted(body, {index: fmpq(at)})) for at in range(int(count.ceil()))]
