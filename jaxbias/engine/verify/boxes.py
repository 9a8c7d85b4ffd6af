"""A few of the prover's boxes before `holds`. They find poles, jumps and narrow windows that no grid meets."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.kernel.attempt import BITS, plans
from jaxbias.engine.prove.kernel.bisection import Bisection, Boxes
from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.budget import CountedBudget, NoRule, OutOfTime, TooLarge
from jaxbias.engine.prove.kernel.conditions import Sign, Signs, conjuncts
from jaxbias.engine.prove.kernel.counterexamples import Examiner, Refuted
from jaxbias.engine.prove.kernel.intervals import Interval, middle, point
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.statement import Demand, Statement
from jaxbias.engine.prove.kernel.terms import Value, derivative
from jaxbias.engine.verify.result import ClaimResult

MOST_VARIABLES = 3
# In bytes touched at one point, and in counted seconds.
MOST_WORK, SECONDS = 2**12, 0.1
BOXES, HALVINGS = 2**10, 40


def failure_in_boxes(evaluator: Evaluator, result: ClaimResult, seed: int) -> Refuted | None:
    """For a cheap claim in a few variables, which `result` has found to hold."""
    claim = evaluator.claim
    if not claim.is_provable or claim.random or claim.endless:
        return None
    if evaluator.settings.precision != "float64" or not result.worst:
        return None
    static = result.record.grid.static_at(result.worst.index)
    variables = sum(
        math.prod(shape) for name, shape in claim.shapes(static).items() if claim.over[name].has_gaps
    )
    if not 0 < variables <= MOST_VARIABLES or evaluator.program(static).trace.work > MOST_WORK:
        return None
    tolerant = claim.narrowed({}, replace(claim.relation, rtol=result.rtol))
    statement = Statement(
        tolerant, seed, plans(claim)[0], CountedBudget(SECONDS), tactics, evaluator.functions
    )
    try:
        with precise(BITS), suppress(NoRule, OutOfTime, TooLarge, RecursionError):
            for case in statement.cases():
                for demand in case.demands:
                    for suspect in _suspects(demand, claim.relation.direction_of_line):
                        Examiner(claim, case).demand(demand, suspect)
    except Refuted as found:
        return found
    return None


def _suspects(demand: Demand, direction: int) -> Iterator[np.ndarray]:
    if (region := demand.region) is None:
        return
    if demand.pair:
        # A trend fails at a jump, or where its slope has the wrong sign. The later point is left at its end.
        value, (along, later) = demand.predicted.value * direction, (each.index for each in demand.pair)
        region = region.knowing_only(fact for fact in region.facts if not fact.support >> later & 1)
        yield from _worst_jump(value, along, region)
        values = [derivative(value, along)]
    else:
        sides = {Signs.NOT_NEGATIVE: 1, Signs.NOT_POSITIVE: -1}
        values = [
            goal.term * sides[goal.signs]
            for goal in conjuncts(demand.goal)
            if type(goal) is Sign and goal.signs in sides
        ]
    for value in values:
        remaining = Bisection(value, Signs.NOT_NEGATIVE, region).run(
            Boxes.of(region), BOXES, 2.0**-HALVINGS, lambda *_: None
        )
        yield from [] if remaining.failure is None else [remaining.failure]


def _worst_jump(value: Value, along: int, region: Region) -> Iterator[np.ndarray]:
    """Just before the largest fall across a jump or a pole, on a few lines along one variable."""
    low = tactics.probes(region.low, region.high, region.whole)[:, :4]
    high = low.copy()
    low[along], high[along] = region.low[along], region.high[along]
    for _ in range(0 if region.whole[along] else HALVINGS):
        kept = np.flatnonzero(
            ~np.broadcast_to(Enclosures(Interval(low, high), region.budget).is_steady(value), low.shape[1])
        )
        if not kept.size:
            return
        low, high = (np.tile(end[:, kept[:: len(kept) // 64 + 1]], 2) for end in (low, high))
        half, cut = low.shape[1] // 2, middle(low[along], high[along])
        high[along, :half], low[along, half:] = cut[:half], cut[half:]
    before, after = (Enclosures(point(end), region.budget).stacked([value]).at(0) for end in (low, high))
    if (falls := before.low - after.high).max() > 0:
        yield low[:, falls.argmax()]
