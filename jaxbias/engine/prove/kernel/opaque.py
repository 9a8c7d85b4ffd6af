"""Terms that algebra cannot look into, such as a sum of any length. A rule must first say what is known of each.

Each can still be computed at a point, so the guard and the counterexamples need nothing new.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from flint import arb, ctx

from jaxbias.engine.prove.kernel.conditions import Need, Truth, all_met, all_of, any_of, negation
from jaxbias.engine.prove.kernel.fractions import beyond
from jaxbias.engine.prove.kernel.intervals import ALL_REALS, Interval
from jaxbias.engine.prove.kernel.kinks import Where
from jaxbias.engine.prove.kernel.nodes import Node, support_of, variables_in, walk
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ZERO, Limit, Term, Value, Variable, variable

# After a region's variables come one for each axis of an array, and then those that a sum or a loop binds.
FIRST_POSITION = 2**13
FIRST_BOUND = FIRST_POSITION + 64
POSITIONS = (1 << FIRST_BOUND) - (1 << FIRST_POSITION)


class Opaque(Term):
    is_opaque = True

    def slope(self, slopes: Sequence[Value]) -> Value:
        """It is never steady or continuous, so no rule relies on this."""
        return ZERO

    def continuous_if(self, index: int) -> list[Limit] | None:
        return None

    def is_steady(self, enclosures: Sequence[Any], steady: Sequence[Any]) -> Any:
        return np.False_

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return ALL_REALS

    def span(self, region: Region) -> tuple[float, float]:
        """Ends for a variable that stands for it."""
        return beyond(*region.range_of(self))

    @property
    def defined_if(self) -> Truth:
        return True


class Fold:
    """What is built up in `count` steps: a sum, a maximum, a loop."""

    count: Value
    least_count = 0

    @property
    @abstractmethod
    def family(self) -> Any:
        """It is the same for those that differ in their counts alone."""

    @property
    @abstractmethod
    def inner_support(self) -> int:
        """Of all but its count."""

    @abstractmethod
    def last_step(self) -> Any:
        """Itself, from the one whose count is 1 less. That count must be at least `least_count`."""


def definedness(root: Any) -> Truth:
    """A condition that exists everywhere, and under which the root does."""
    found: dict[Node, Truth] = {}
    for node in walk([root]):
        parts = [found[child] for child in node.children]
        if type(node) is Where:
            which = node.children[0]
            parts[1:] = any_of([negation(which), parts[1]]), any_of([which, parts[2]])
        elif node.is_opaque:
            parts.append(node.defined_if)
        elif isinstance(node, Term) and not node.is_kink:
            parts.append(all_met(node.continuous_if(0) or ()))
        found[node] = all_of(parts)
    return found.get(root, True) if isinstance(root, Node) else True


def without_needs(truth: Truth) -> Truth:
    """The same condition, less the words that say what goes wrong."""
    found: dict[Node, Truth] = {}
    for node in walk(
        [truth], lambda node: () if node.is_opaque else (c for c in node.children if not isinstance(c, Term))
    ):
        children = [found.get(child, child) for child in node.children]
        if type(node) is Need:
            found[node] = children[0] if children else False
        else:
            found[node] = node if list(node.children) == children else node.rebuilt(children)
    return found.get(truth, truth)


def unused(count: int, taken: int) -> list[int]:
    """The first variables to bind that are not in this support."""
    free = (
        index
        for index in range(FIRST_BOUND, FIRST_BOUND + count + taken.bit_count())
        if not taken >> index & 1
    )
    return list(free)[:count]


def support_of_all(values: Iterable[Any]) -> int:
    support = 0
    for value in values:
        support |= support_of(value)
    return support


def free_variables(support: int) -> list[Variable]:
    return list(map(variable, variables_in(support)))


def enclosed(root: Any, sides: Mapping[int, Interval]) -> Any:
    """A variable that is not given may be any number."""
    found: dict[Node, Any] = {}
    for node in walk([root]):
        is_given = type(node) is Variable
        found[node] = (
            sides.get(node.index, ALL_REALS)
            if is_given
            else node.enclosure([found[c] for c in node.children])
        )
    return found[root]


def point_of(balls: Iterable[arb]) -> tuple[Any, ...]:
    """It is the same for balls that are, at one precision."""
    return ctx.prec, *(
        (ball.mid().man_exp(), ball.rad().man_exp()) if ball.is_finite() else None for ball in balls
    )


def whole_in(ball: arb, most: float = np.inf) -> int | None:
    """The whole number that it is exactly, unless that is too large to count up to."""
    number = ball.unique_fmpz() if ball.is_exact() else None
    return int(number) if number is not None and int(number) <= most else None
