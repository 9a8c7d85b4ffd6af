"""Truths that depend on variables. One that does not is a `bool`.

A condition on an undefined term is undefined. So is a conjunction with such a part, unless another part is false.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from enum import IntFlag
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.nodes import Node, every, interned, walk
from jaxbias.engine.prove.kernel.terms import Limit, Product, Value, linear_form, node_of, plain, scale

Truth = Any
"""A Condition or a bool."""


class Signs(IntFlag):
    NEGATIVE, ZERO, POSITIVE = 1, 2, 4
    NOT_POSITIVE, NOT_ZERO, NOT_NEGATIVE, ANY = 3, 5, 6, 7

    @classmethod
    def of(cls, number: Any) -> "Signs":
        """Those that a fraction or a ball may have."""
        return cls((not number >= 0) + 2 * (not (number < 0 or number > 0)) + 4 * (not number <= 0))

    @property
    def flipped(self) -> "Signs":
        return Signs(self >> 2 | self & 2 | (self & 1) << 2)

    def times(self, other: "Signs") -> "Signs":
        scaled = (other if self & 4 else 0) | (other.flipped if self & 1 else 0)
        return Signs(scaled | self & 2 if other else 0)

    def to_the(self, exponent: int) -> "Signs":
        signs = self & Signs.NOT_ZERO if exponent < 0 else self
        return signs if exponent % 2 else Signs(signs & 2 | 4 * bool(signs & 5))

    def within(self, other: "Signs") -> bool:
        return self & other == self


SIGNS = {
    "<": Signs.NEGATIVE,
    "==": Signs.ZERO,
    ">": Signs.POSITIVE,
    "<=": Signs.NOT_POSITIVE,
    "!=": Signs.NOT_ZERO,
    ">=": Signs.NOT_NEGATIVE,
}


class Possible(NamedTuple):
    """On each box, whether a condition may be true somewhere, and whether it may be false."""

    true: Any
    false: Any


class Condition(Node):
    children: tuple[Any, ...]

    @abstractmethod
    def negated(self, children: Sequence[Truth]) -> Truth:
        """From the negations of those children that are conditions."""


class Sign(Condition):
    """A term has one of some signs. The first part of the term has the factor 1."""

    def __init__(self, term: Any, signs: Signs) -> None:
        super().__init__([term])
        self.term, self.signs = term, signs

    def as_a_lower_bound(self) -> tuple[Value, Signs]:
        """A term and its signs. If they were negative, both are turned round."""
        is_upper = self.signs in (Signs.NEGATIVE, Signs.NOT_POSITIVE)
        return (-plain(self.term), self.signs.flipped) if is_upper else (plain(self.term), self.signs)

    def rebuilt(self, children: Sequence[Value]) -> Truth:
        return has_sign(children[0], self.signs)

    def negated(self, children: Sequence[Truth]) -> Truth:
        return _sign(self.term, self.signs ^ Signs.ANY)

    def ball(self, children: Sequence[arb]) -> bool | None:
        found = Signs.of(children[0])
        return True if found.within(self.signs) else None if found & self.signs else False

    def enclosure(self, children: Sequence[Interval]) -> Possible:
        low, high = map(np.asarray, children[0])
        may_be = {Signs.NEGATIVE: low < 0, Signs.ZERO: (low <= 0) & (high >= 0), Signs.POSITIVE: high > 0}
        true, false = (
            np.logical_or.reduce(np.broadcast_arrays(*(may_be[sign] for sign in signs)))
            for signs in (self.signs, self.signs ^ Signs.ANY)
        )
        return Possible(true, false)


class Junction(Condition):
    """All of its children are true, or, if `deciding` is True, at least one is."""

    def __init__(self, children: Sequence[Condition], deciding: bool) -> None:
        super().__init__(children)
        self.deciding = deciding

    @property
    def needed(self) -> Sequence[Node]:
        return ()

    def rebuilt(self, children: Sequence[Truth]) -> Truth:
        return _junction(children, self.deciding)

    def negated(self, children: Sequence[Truth]) -> Truth:
        return _junction(children, not self.deciding)

    def ball(self, children: Sequence[bool | None]) -> bool | None:
        return self.deciding if self.deciding in children else None if None in children else not self.deciding

    def enclosure(self, children: Sequence[Possible]) -> Possible:
        true, false = zip(*children, strict=True)
        one, each = (true, false) if self.deciding else (false, true)
        found = ~every(~mask for mask in one), every(each)
        return Possible(*(found if self.deciding else found[::-1]))


class Need(Condition):
    """What an operation needs of its operand. `otherwise` says what goes wrong, and `line` where."""

    def __init__(self, condition: Truth, otherwise: str, line: str | None) -> None:
        super().__init__([] if condition is False else [condition])
        self.condition, self.otherwise, self.line = condition, otherwise, line

    def rebuilt(self, children: Sequence[Truth]) -> Truth:
        return need(children[0], self.otherwise, self.line) if children else self

    def negated(self, children: Sequence[Truth]) -> Truth:
        return children[0] if children else True

    def ball(self, children: Sequence[bool | None]) -> bool | None:
        return children[0] if children else False

    def enclosure(self, children: Sequence[Possible]) -> Possible:
        return children[0] if children else Possible(np.False_, np.True_)


def compare(a: Value, how: str, b: Value = 0) -> Truth:
    return has_sign(a - b, SIGNS[how])


def has_sign(value: Value, signs: Signs) -> Truth:
    value = plain(value)
    if type(value) is fmpq:
        return bool(Signs.of(value) & signs)
    parts = linear_form(value)[1]
    lead = parts[min(parts, key=lambda child: child.serial)]
    term, signs = node_of(scale(value, 1 / lead)), signs if lead > 0 else signs.flipped
    if type(term) is Product and signs in (Signs.ZERO, Signs.NOT_ZERO):
        bases = (has_sign(base, signs) for base, exponent in term.powers.items() if exponent > 0)
        return _junction(bases, signs == Signs.ZERO)
    constant, parts = linear_form(term)
    if len(parts) + bool(constant) <= 2:
        first = min(parts, key=lambda child: child.serial)
        if (simpler := first.compared_with(first - term)) is not None:
            return has_sign(simpler, signs)
    condition = _sign(term, signs)
    decided = (
        condition.ball([ball_at(term, {})]) if isinstance(condition, Sign) and not term.support else None
    )
    return condition if decided is None else decided


def all_met(limits: Iterable[Limit]) -> Truth:
    return all_of(has_sign(limit[0], SIGNS[limit[1]]) if type(limit) is tuple else limit for limit in limits)


def need(condition: Truth, otherwise: str, line: str | None) -> Truth:
    if condition is True:
        return True
    return interned(
        (Need, condition and condition.serial, otherwise, line), lambda: Need(condition, otherwise, line)
    )


def all_of(parts: Iterable[Truth]) -> Truth:
    return _junction(parts, False)


def any_of(parts: Iterable[Truth]) -> Truth:
    return _junction(parts, True)


def negation(truth: Truth) -> Truth:
    if isinstance(truth, bool):
        return not truth
    found: dict[Node, Truth] = {}
    for node in walk([truth], _conditions_under):
        found[node] = node.negated([found[child] for child in _conditions_under(node)])
    return found[truth]


def conjuncts(truth: Truth) -> list[Truth]:
    return _joined(truth, False)


def disjuncts(truth: Truth) -> list[Truth]:
    return _joined(truth, True)


def ball_at(root: Any, values: Mapping[int, fmpq], known: dict[Node, Any] | None = None) -> Any:
    """At Arb's present precision. `known` keeps what was worked out at this point, for other roots."""
    if not isinstance(root, Node):
        return root if isinstance(root, bool) else arb(root)
    found = {} if known is None else known
    for node in walk([root], lambda node: (child for child in node.children if child not in found)):
        is_variable = node.support and not node.children
        found[node] = arb(values[node.index]) if is_variable else node.ball([found[c] for c in node.children])
    return found[root]


def _conditions_under(node: Node) -> Sequence[Node]:
    return () if isinstance(node, Sign) or node.is_opaque else node.children


def _joined(truth: Truth, deciding: bool) -> list[Truth]:
    def joins(node: Any) -> bool:
        return type(node) is Junction and node.deciding == deciding

    if isinstance(truth, bool):
        return [truth] * (truth == deciding)
    return [
        node for node in walk([truth], lambda node: node.children if joins(node) else ()) if not joins(node)
    ]


def _sign(term: Any, signs: Signs) -> Truth:
    if signs in (0, Signs.ANY):
        return bool(signs)
    return interned((Sign, term.serial, int(signs)), lambda: Sign(term, signs))


def _junction(parts: Iterable[Truth], deciding: bool) -> Truth:
    """Signs of one term are merged, so that x ≥ 0 and x ≤ 0 is x = 0."""
    kept: dict[Node, Truth] = {}
    for part in parts:
        key = part.term if type(part) is Sign else part
        if type(part) is Sign and key in kept:
            earlier = kept.pop(key).signs
            part = _sign(key, earlier | part.signs if deciding else earlier & part.signs)
        if part is deciding:
            return deciding
        if not isinstance(part, bool):
            kept[key] = part
    children = list(kept.values())
    if len(children) < 2:
        return children[0] if children else not deciding
    key = Junction, deciding, frozenset(child.serial for child in children)
    return interned(key, lambda: Junction(children, deciding))
