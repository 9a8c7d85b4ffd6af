"""Where something is to be shown: a box, and facts that are true at the points that matter."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel.advice import Tactics
from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.budget import Budget
from jaxbias.engine.prove.kernel.conditions import (
    Condition,
    Junction,
    Sign,
    Signs,
    Truth,
    all_of,
    compare,
    conjuncts,
    has_sign,
    negation,
)
from jaxbias.engine.prove.kernel.fractions import float_beside, stands_for
from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.nodes import Node, rewritten, substituted, support_of, variables_in
from jaxbias.engine.prove.kernel.terms import Value, Variable, linear_form, variable

MOST_REMEMBERED = 8


@dataclass(frozen=True, eq=False)
class Region:
    """Each end is a float, which `stands_for` a fraction, or is infinite."""

    low: np.ndarray
    high: np.ndarray
    whole: np.ndarray
    """Which variables take whole numbers only."""
    budget: Budget
    tactics: Tactics
    facts: tuple[Any, ...] = ()
    added: tuple[Any, ...] = ()
    """For a reader: a name for each of the last variables, which rules have added, or the term that it stands for."""

    @classmethod
    def of_one_point(cls, budget: Budget) -> "Region":
        """With no variable there is nothing to choose, and so no tactic."""
        return cls(np.zeros(0), np.zeros(0), np.zeros(0, bool), budget, cast(Tactics, None))

    @cached_property
    def enclosures(self) -> Enclosures:
        return Enclosures(Interval.standing_for(self.low, self.high), self.budget)

    def range_of(self, value: Value) -> tuple[float, float]:
        low, high = self.enclosures.of(value)
        return float(low), float(high)

    def ends(self, index: int) -> tuple[Any, Any]:
        """Fractions, or None where there is no end."""
        low, high = (self.low[index], self.high[index]) if index < len(self.low) else (-np.inf, np.inf)
        first, last = (stands_for(float(end)) if np.isfinite(end) else None for end in (low, high))
        return first, last

    def bounds_on(self, index: int, value: Value, how: str = ">=") -> Truth:
        """That the value is between this variable's ends."""
        ends = zip(self.ends(index), (1, -1), strict=True)
        return all_of(compare((value - end) * side, how) for end, side in ends if end is not None)

    @property
    def endless(self) -> int:
        """A bit for each variable that lacks an end."""
        return sum(1 << int(index) for index in np.flatnonzero(np.isinf(self.low) | np.isinf(self.high)))

    def tied_to(self, support: int) -> int:
        """With the variables that live facts tie to these."""
        before = None
        while support != before:
            before = support
            for fact in self.live_facts:
                support |= fact.support if fact.support & support or not support else 0
        return support

    def extended(
        self, name: Any, low: float = -np.inf, high: float = np.inf, *, whole: bool = False
    ) -> tuple["Region", Variable]:
        """With one more variable."""
        ends = np.append(self.low, low), np.append(self.high, high), np.append(self.whole, whole)
        return Region(*ends, self.budget, self.tactics, self.facts, (*self.added, name)), variable(
            len(self.low)
        )

    def name_of(self, index: int) -> Any:
        """None for one of the claim's own variables."""
        at = index - len(self.low) + len(self.added)
        return self.added[at] if 0 <= at < len(self.added) else None

    def with_range(self, index: int, low: float, high: float, *, whole: bool = False) -> "Region":
        """For a variable that gets another meaning, and so loses its facts."""
        ends = self.low.copy(), self.high.copy(), self.whole.copy()
        for array, value in zip(ends, (low, high, whole), strict=True):
            array[index] = value
        facts = tuple(fact for fact in self.facts if not fact.support >> index & 1)
        return Region(*ends, self.budget, self.tactics, facts, self.added)

    def is_whole(self, value: Value) -> bool:
        """Whether it is a sum of whole multiples of whole variables."""
        constant, parts = linear_form(value)
        return constant.q == 1 and all(
            type(part) is Variable
            and part.index < len(self.whole)
            and self.whole[part.index]
            and share.q == 1
            for part, share in parts.items()
        )

    def truth(self, condition: Truth) -> Truth:
        """True if it is nowhere false, False if it is nowhere true, and otherwise itself."""
        if isinstance(condition, bool):
            return condition
        is_whole = type(condition) is Junction or condition.is_opaque
        if is_whole and self.facts and (condition in self.facts or negation(condition) in self.facts):
            return condition in self.facts
        if type(condition) is Junction:
            return condition.rebuilt([self.truth(part) for part in condition.children])
        if type(condition) is Sign:
            signs = self.signs_of(condition.term)
            return True if signs.within(condition.signs) else condition if signs & condition.signs else False
        possible = self.enclosures.of(condition)
        return True if not possible.false else condition if possible.true else False

    def signs_of(self, term: Node) -> Signs:
        constant, parts = linear_form(term)
        (only, share), *others = parts.items() or [(None, 0)]
        ends: Any = self.range_of(term)
        if type(only) is Variable and not others:
            own = self.ends(only.index)[:: 1 if share > 0 else -1]
            ends = [
                side if end is None else end * share + constant
                for end, side in zip(own, (-1, 1), strict=True)
            ]
        low, high = ends
        return Signs((low < 0) + 2 * (low <= 0 <= high) + 4 * (high > 0)) & self._stated.get(term, Signs.ANY)

    def excludes(self, index: int, value: fmpq) -> bool:
        return self.truth(has_sign(variable(index) - value, Signs.ZERO)) is False

    def simplified(self, root: Any) -> Any:
        """Without the variables that have one value here, and without the cases that cannot arise."""
        own = variables_in(support_of(root) & (1 << len(self.low)) - 1)
        pinned = [index for index in own if self.low[index] == self.high[index]]
        root = substituted(root, {index: self.ends(index)[0] for index in pinned})

        def settled(node: Any, children: list[Any]) -> Any:
            if node not in known:
                self.budget.check()
                known[node] = node.settled(children, self) if node.is_kink else node.rebuilt(children)
            return known[node]

        known = self.memory.setdefault("simplified", {})
        return rewritten(root, lambda node: node.has_kinks, settled)

    @cached_property
    def key(self) -> Any:
        """It is the same for regions that are."""
        return frozenset(self.facts), self.low.tobytes(), self.high.tobytes(), self.whole.tobytes()

    @cached_property
    def memory(self) -> dict[Any, Any]:
        """What was worked out here. The cases of a claim share a region, and most of their terms."""
        return {}

    def assuming(self, *truths: Truth) -> "Region | None":
        """None if no point is left."""
        if truths not in self.memory:
            if len(self.memory) > MOST_REMEMBERED:
                self.memory.clear()
            self.memory[truths] = self._narrowed(truths)
        return self.memory[truths]

    def _narrowed(self, truths: Iterable[Truth]) -> "Region | None":
        new = [part for truth in truths for part in conjuncts(truth)]
        facts = conjuncts(all_of([*self.facts, *new, *map(self._tightened, new)]))
        if False in facts:
            return None
        low, high = self.low.copy(), self.high.copy()
        for fact in facts:
            _narrow(fact, low, high, self.whole)
        if np.any(low > high):
            return None
        same_box = np.array_equal(low, self.low) and np.array_equal(high, self.high)
        region = replace(self, low=low, high=high, facts=tuple(facts))
        if same_box:
            vars(region)["enclosures"] = self.enclosures
        return region if all(region.enclosures.of(fact).true for fact in facts) else None

    def _tightened(self, fact: Truth) -> Truth:
        """Of whole numbers, i < j is i ≤ j − 1."""
        is_strict = type(fact) is Sign and fact.signs in (Signs.POSITIVE, Signs.NEGATIVE)
        if not (is_strict and fact.support.bit_count() > 1 and self.is_whole(fact.term)):
            return fact
        return compare(fact.term * (1 if fact.signs == Signs.POSITIVE else -1), ">=", 1)

    def inside(self, low: np.ndarray, high: np.ndarray) -> "Region":
        return replace(self, low=low, high=high)

    def knowing_only(self, facts: Iterable[Condition]) -> "Region":
        region = replace(self, facts=tuple(facts))
        vars(region)["enclosures"] = self.enclosures
        return region

    @cached_property
    def live_facts(self) -> list[Any]:
        """Those that leave out some of the box."""
        return [fact for fact in self.facts if self.enclosures.of(fact).false and not self._is_an_end(fact)]

    @cached_property
    def _stated(self) -> dict[Node, Signs]:
        return {fact.term: fact.signs for fact in self.facts if type(fact) is Sign}

    def _is_an_end(self, fact: Condition) -> bool:
        bound = _as_bound(fact)
        if bound is None or bound[2] == Signs.NOT_ZERO:
            return False
        ends = zip(self.ends(bound[0]), (-1, 1), strict=True)
        return all(Signs.of(side if end is None else end - bound[1]) & bound[2] for end, side in ends)


def _as_bound(fact: Condition) -> tuple[int, fmpq, Signs] | None:
    """A variable, a number, and the signs of their difference, if that is all it says."""
    if type(fact) is not Sign:
        return None
    constant, parts = linear_form(fact.term)
    only, *others = parts
    return (only.index, -constant, fact.signs) if type(only) is Variable and not others else None


def _narrow(fact: Condition, low: np.ndarray, high: np.ndarray, whole: np.ndarray) -> None:
    if (bound := _as_bound(fact)) is None:
        return
    index, value, signs = bound
    least = most = value
    if whole[index]:
        closed = bool(signs & Signs.ZERO)
        least = fmpq(value.ceil() if closed else value.floor() + 1)
        most = fmpq(value.floor() if closed else value.ceil() - 1)
    if not signs & Signs.NEGATIVE:
        low[index] = max(low[index], float_beside(least, -1))
    if not signs & Signs.POSITIVE:
        high[index] = min(high[index], float_beside(most, 1))
