"""Terms with cases: `where`, the maximum and the floor."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, fmpq

from jaxbias.engine.prove.kernel.conditions import Truth, ball_at, compare
from jaxbias.engine.prove.kernel.fractions import exactly
from jaxbias.engine.prove.kernel.functions import EXP, exp, is_call
from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.nodes import Node, has_opaque, interned, support_of, walk
from jaxbias.engine.prove.kernel.terms import (
    ZERO,
    Limit,
    Term,
    Value,
    combination,
    is_zero,
    linear_form,
    multiply,
    node_of,
    plain,
    powers_of,
    product,
)

# A floor that takes no more values than this is written out in cases.
MOST_STEPS = 16
MOST_RIVALS_TRIED, MOST_RIVALS_COMPARED = 3, 12


class Kink(Term):
    is_kink = True

    @abstractmethod
    def settled(self, children: Sequence[Any], known: Any) -> Value:
        """Rebuilt without the cases that cannot arise. `known` gives a condition's `truth` and a term's `range_of`."""

    @property
    @abstractmethod
    def question(self) -> Truth | None:
        """A condition whose answer removes a case. It is defined wherever this term is."""


class Where(Kink):
    @property
    def needed(self) -> Sequence[Node]:
        return self.children[:1]

    @property
    def question(self) -> Truth:
        return self.children[0]

    def rebuilt(self, children: Sequence[Any]) -> Value:
        return where(*children)

    def settled(self, children: Sequence[Any], known: Any) -> Value:
        return where(known.truth(children[0]), *children[1:])

    def slope(self, slopes: Sequence[Value]) -> Value:
        return where(self.children[0], *slopes[1:])

    def ball(self, children: Sequence[Any]) -> arb:
        return arb.nan() if children[0] is None else children[1 if children[0] else 2]

    def enclosure(self, children: Sequence[Any]) -> Interval:
        possible, first, second = children
        return first.hull(second).where(possible.false, first).where(possible.true, second)

    def is_steady(self, enclosures: Sequence[Any], steady: Sequence[Any]) -> Any:
        return steady[0] & (~enclosures[0].false & steady[1] | ~enclosures[0].true & steady[2])

    def continuous_if(self, index: int) -> None:
        return None


class Maximum(Kink):
    @property
    def question(self) -> Truth:
        return compare(plain(self.children[0]), ">=", plain(self.children[1]))

    def is_at_least(self, other: Value) -> bool:
        return node_of(other) in self.children

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return maximum(children)

    def settled(self, children: Sequence[Value], known: Any) -> Value:
        def beats(one: Value, other: Value) -> bool:
            if (support_of(one) | support_of(other)).bit_count() > 1 and len(children) > MOST_RIVALS_COMPARED:
                return known.range_of(one)[0] >= known.range_of(other)[1]
            return known.truth(compare(one, ">=", other)) is True

        if (factored := _by_common_factor(children, lambda base: known.range_of(base)[0] >= 0)) is not None:
            return factored
        first, second, *others = map(plain, children)
        answer = known.truth(compare(first, ">=", second))
        rivals = [*([first if answer else second] if isinstance(answer, bool) else [first, second]), *others]
        kept: list[Value] = []
        for rival in sorted(rivals, key=lambda rival: -np.nan_to_num(sum(known.range_of(rival)))):
            if not any(beats(leader, rival) for leader in kept[:MOST_RIVALS_TRIED]):
                kept = [rival] if len(kept) == 1 and beats(rival, kept[0]) else [*kept, rival]
        return maximum(kept)

    def slope(self, slopes: Sequence[Value]) -> Value:
        children, result = list(map(plain, self.children)), slopes[-1]
        for at in reversed(range(len(children) - 1)):
            result = where(compare(children[at], ">=", maximum(children[at + 1 :])), slopes[at], result)
        return result

    def ball(self, children: Sequence[arb]) -> arb:
        return reduce(arb.max, children)

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return Interval(*(reduce(np.maximum, ends) for ends in zip(*children, strict=True)))


class Floor(Kink):
    @property
    def question(self) -> None:
        return None

    @property
    def rounded_down(self) -> Value:
        return self.children[0]

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return floor(children[0])

    def settled(self, children: Sequence[Value], known: Any) -> Value:
        low, high = np.floor(known.range_of(children[0]))
        if not high - low <= MOST_STEPS:
            return floor(children[0])
        result = exactly(low)
        for step in range(int(low) + 1, int(high) + 1):
            result = where(known.truth(compare(children[0], ">=", fmpq(step))), fmpq(step), result)
        return result

    def slope(self, slopes: Sequence[Value]) -> Value:
        return ZERO

    def ball(self, children: Sequence[arb]) -> arb:
        return children[0].floor()

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return Interval(*map(np.floor, children[0]))

    def is_steady(self, enclosures: Sequence[Interval], steady: Sequence[Any]) -> Any:
        return steady[0] & (np.floor(enclosures[0].low) == np.floor(enclosures[0].high))

    def continuous_if(self, index: int) -> list[Limit] | None:
        return None


def where(condition: Truth, first: Value, second: Value) -> Value:
    if isinstance(condition, bool):
        return plain(first if condition else second)
    # JAX's sorting writes where(x == 0, 0, x), to lose the sign of a zero.
    if is_zero(plain(first)) and compare(second, "==") is condition:
        return plain(second)
    first, second = (
        own.children[at] if type(own) is Where and own.children[0] is condition else own
        for at, own in enumerate(map(node_of, (first, second)), 1)
    )
    return plain(first) if first is second else _made(Where, [condition, first, second], tuple)


def maximum(values: Iterable[Value]) -> Value:
    flat = [plain(one) for value in values for one in (value.children if type(value) is Maximum else [value])]
    numbers = [value for value in flat if type(value) is fmpq]
    terms = [value for value in flat if type(value) is not fmpq]
    if not terms:
        return max(numbers)
    rivals = list(dict.fromkeys(map(node_of, [*terms, *[max(numbers, default=ZERO)] * bool(numbers)])))
    if len(constants := [rival for rival in rivals if not rival.support]) > 1:
        best = max(constants, key=lambda rival: float(ball_at(rival, {})))
        beaten = {rival for rival in constants if rival is not best and _at_least(best, rival)}
        rivals = [rival for rival in rivals if rival not in beaten]
    if has_opaque(*rivals):
        rivals = [own for own in rivals if not any(_is_plainly_above(x, own) for x in rivals if x is not own)]
    if len(rivals) == 1:
        return plain(rivals[0])
    # Together, these three turn the largest weight of a softmax into the reciprocal of a sum.
    if all(is_call(rival, EXP) for rival in rivals):
        return exp(maximum(rival.argument for rival in rivals))
    forms = [linear_form(rival)[1] for rival in rivals]
    shared = {
        part: k for part, k in forms[0].items() if part.is_kink and all(own.get(part) == k for own in forms)
    }
    if shared:
        common = combination(shared.items())
        return maximum(plain(rival) - common for rival in rivals) + common
    factored = _by_common_factor(rivals, _is_plainly_positive)
    return _made(Maximum, rivals, frozenset) if factored is None else factored


def floor(value: Value) -> Value:
    value = plain(value)
    if type(value) is fmpq:
        return fmpq(value.floor())
    whole = None if value.support else ball_at(value, {}).floor().unique_fmpz()
    return _made(Floor, [node_of(value)], tuple) if whole is None else fmpq(whole)


def open_kinks(roots: Iterable[Any]) -> list[Kink]:
    """Those that are defined wherever the roots are, each after those under it."""
    needed = walk(roots, lambda node: (child for child in node.needed if child.has_kinks))
    return [node for node in needed if node.is_kink and node.support and node.question is not None]


def first_question(roots: Iterable[Any]) -> Truth | None:
    return next((kink.question for kink in open_kinks(roots) if not isinstance(kink.question, bool)), None)


def _by_common_factor(rivals: Sequence[Value], is_not_negative: Callable[[Any], bool]) -> Value | None:
    """max(c·a, c·b) is c·max(a, b), if c ≥ 0."""
    powers = []
    for constant, parts in map(linear_form, rivals):
        if constant or len(parts) != 1:
            return None
        (part,) = parts
        powers.append(powers_of(part))
    shared = [(base, k) for base, k in powers[0].items() if all(own.get(base) == k for own in powers)]
    shared = [(base, k) for base, k in shared if base.support and is_not_negative(base)]
    if not shared:
        return None
    return multiply(
        product(shared), maximum(product([(rival, 1), *((b, -k) for b, k in shared)]) for rival in rivals)
    )


def _is_plainly_positive(value: Value) -> bool:
    constant, parts = linear_form(value)
    return constant >= 0 and all(is_call(part, EXP) and share > 0 for part, share in parts.items())


def _is_plainly_above(first: Term, second: Term) -> bool:
    return first.is_at_least(plain(second)) or node_of(-second).is_at_least(plain(-first))


def _at_least(first: Value, second: Value) -> bool:
    return compare(plain(first), ">=", plain(second)) is True


def _made(kind: Any, children: list[Any], group: Callable[[Any], Any]) -> Value:
    return interned((kind, group(child.serial for child in children)), lambda: kind(children))
