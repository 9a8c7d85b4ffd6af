"""That a term never falls along a variable, from its derivative."""

from collections.abc import Iterator
from typing import Any

from jaxbias.engine.prove.kernel import calculus
from jaxbias.engine.prove.kernel.budget import TooLarge
from jaxbias.engine.prove.kernel.cases import split
from jaxbias.engine.prove.kernel.conditions import Signs
from jaxbias.engine.prove.kernel.kinks import open_kinks
from jaxbias.engine.prove.kernel.nodes import size_of, walk
from jaxbias.engine.prove.kernel.reasoning import Goals
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.signs import SignFinder
from jaxbias.engine.prove.kernel.solver import TALL, Solver
from jaxbias.engine.prove.kernel.terms import Value, combination, linear_form


def goals_on_slopes(
    value: Value, index: int, region: Region, solver: Solver, *, strict: bool
) -> Goals | None:
    """Those that are left to show, once it is shown to have no jump or pole. None if it may have one."""
    bit, value = 1 << index, _tidied(region.simplified(value), index, region)
    line = calculus.along(region, index)
    goals = calculus.rising(value, index, line, Signs.POSITIVE if strict else Signs.NOT_NEGATIVE)
    if goals is None:
        # A case that the variable has no say in is the same all along the line.
        questions: Iterator[Any] = (kink.question for kink in open_kinks([value]) if kink.support & bit)
        question = next(
            (q for q in questions if not isinstance(region.truth(q), bool) and not q.support & bit), None
        )
        if question is None:
            return None
        found = [
            goals_on_slopes(value, index, part, solver, strict=strict) for part in split(region, question)
        ]
        return None if None in found else [goal for part in found for goal in part or ()]
    if not solver.shown(goals[:-1]):
        return None
    if strict and (weaker := calculus.rising_strictly(value, index, line)) and solver.shown(weaker[:-1]):
        return weaker[-1:]
    return goals[-1:]


def _tidied(value: Value, index: int, region: Region) -> Value:
    """A softmax subtracts its largest logit, which cancels. The result is equal wherever the value is defined."""

    def kinks(term: Value) -> int:
        return sum((node.is_kink or node.is_opaque) and node.support >> index & 1 for node in walk([term]))

    if not kinks(value) and getattr(value, "height", 0) <= TALL:
        return value
    try:
        simplest = SignFinder(value, region).simplest
    except TooLarge:
        constant, parts = linear_form(value)
        if len(parts) < 2:
            return value
        return combination(((_tidied(part, index, region), share) for part, share in parts.items()), constant)
    return simplest if kinks(simplest) < kinks(value) or size_of(simplest) < size_of(value) else value
