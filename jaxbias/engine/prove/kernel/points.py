"""The truth of a condition, or the value of a term, at one point."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from flint import arb, fmpq

from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.prove.kernel.budget import Budget, TooLarge
from jaxbias.engine.prove.kernel.conditions import Sign, Truth, ball_at, has_sign
from jaxbias.engine.prove.kernel.kinks import Floor
from jaxbias.engine.prove.kernel.nodes import Node, rewritten, substituted
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.signs import SignFinder
from jaxbias.engine.prove.kernel.terms import Value

MOST_BITS, ACCURATE_BITS = 4096, 60


def truth_at(condition: Truth, point: Mapping[int, fmpq], budget: Budget) -> bool | None:
    """None if it cannot be told. If the condition is undefined there, the answer means nothing."""
    if (found := ball_at(condition, point)) is not None:
        return found
    with suppress(TooLarge):
        condition = without_ties(substituted(condition, point), budget)
    with precise(MOST_BITS):
        return ball_at(condition, point)


def without_ties(root: Any, budget: Budget) -> Any:
    """A term or condition with no variable, after algebra has settled the ties that no ball can."""

    def decided(node: Node, children: list[Any]) -> Any:
        rebuilt = node.rebuilt([simplest(children[0], budget)] if type(node) is Floor else children)
        return has_sign(simplest(rebuilt.term, budget), rebuilt.signs) if type(rebuilt) is Sign else rebuilt

    return rewritten(root, lambda node: node.children, decided)


def simplest(value: Value, budget: Budget) -> Value:
    budget.check()
    return SignFinder(value, Region.of_one_point(budget)).simplest


def value_at(value: Value, point: Mapping[int, fmpq]) -> arb:
    """Balls alone cannot tell which case is taken at a tie, and fractions can."""
    ball = ball_at(value, point)
    if ball.rel_accuracy_bits() <= ACCURATE_BITS:
        with suppress(TooLarge):
            return ball_at(without_ties(substituted(value, point), Budget(math.inf)), {})
    return ball
