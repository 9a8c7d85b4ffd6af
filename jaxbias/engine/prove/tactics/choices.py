"""Choosing the next step of a proof. Each choice is sound whichever way it falls."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel import calculus
from jaxbias.engine.prove.kernel.algebra import Coarse
from jaxbias.engine.prove.kernel.bisection import Bisection, Boxes
from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.conditions import Sign, Signs, Truth, all_of, ball_at, compare
from jaxbias.engine.prove.kernel.fractions import exactly, simplest_between, stands_for
from jaxbias.engine.prove.kernel.functions import Call
from jaxbias.engine.prove.kernel.intervals import Interval, middle, point
from jaxbias.engine.prove.kernel.nodes import has_opaque, size_of, substituted, support_of, variables_in, walk
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import Product, Value, derivative, is_zero, variable
from jaxbias.engine.prove.tactics import hints

TRIAL_BOXES = 2**8
MANY_DIVISORS, LARGEST_COARSE = 4, 200
NARROW = 1 / 4
LONGEST_PROBE = 12
MOST_CONVEX, MOST_PAIRED, MOST_TOUCHING = 12, 6, 4


def failure(goal: Truth, region: Region, longest: float = LONGEST_PROBE) -> np.ndarray | None:
    """One of a few points at which the facts are true and the goal is false. No count there is past `longest`."""
    points, found = _probed(region)
    if has_opaque(goal, *region.facts):
        return next(
            (
                row
                for row in points.T
                if abs(row[region.whole]).max(initial=0) <= longest and _fails_at(goal, region, row)
            ),
            None,
        )
    fails = np.broadcast_to(~found.of(all_of(region.facts)).false & ~found.of(goal).true, points.shape[1:])
    return points[:, fails.argmax()] if fails.any() else None


def _fails_at(goal: Truth, region: Region, numbers: np.ndarray) -> bool:
    """Intervals know little of an opaque term, so it is computed."""
    region.budget.check()
    at = dict(enumerate(map(stands_for, numbers.tolist())))
    known = region.memory.setdefault(("balls", numbers.tobytes()), {})
    facts = sorted(region.facts, key=has_opaque)
    return all(ball_at(fact, at, known) for fact in facts) and ball_at(goal, at, known) is False


def coarseness(value: Value) -> Coarse:
    """A stack of softmaxes has a vast common denominator. In one alone, no exponential is above 1."""
    nodes = walk([value])
    powers = (pair for node in nodes if type(node) is Product for pair in node.powers.items())
    if len({base for base, k in powers if k < 0 and base.support.bit_count() > 2}) >= MANY_DIVISORS:
        return Coarse.RECIPROCALS
    shifted = len(nodes) < LARGEST_COARSE and any(type(node) is Call and node.has_kinks for node in nodes)
    return Coarse.CALLS if shifted else Coarse.NOT


def fact_multiple(value: Value, fact: Any, hull: Region) -> fmpq | None:
    """A simple multiple of the fact's term that has about the value's slope in the middle of the hull."""
    indices = variables_in(support_of(value) | fact.support)
    if type(fact) is not Sign or not 0 < len(indices) <= MOST_CONVEX:
        return None
    centre = Enclosures(point(middle(hull.low, hull.high)), hull.budget)
    slopes = (middle(*centre.stacked(derivative(term, at) for at in indices)) for term in (value, fact.term))
    found = exactly(hints.multiplier(next(slopes), next(slopes), np.ones(len(indices))))
    return simplest_between(found - abs(found) / 64, found + abs(found) / 64)


def better_form(forms: list[Value], signs: Signs, region: Region) -> int:
    """The place of the term of which a few boxes leave the least. Any of them would do."""
    sizes = list(map(size_of, forms))
    tried = [at for at, size in enumerate(sizes) if size <= 20 * min(sizes) + 20]

    def left(at: int) -> float:
        remaining = Bisection(forms[at], signs, region).run(
            Boxes.of(region), TRIAL_BOXES, 2.0**-16, lambda how, boxes: None
        )
        return remaining.left.share_of(region) * sizes[at]

    return min(tried, key=left) if len(tried) > 1 else tried[0]


def centres(value: Value, hull: Region, whole: Region) -> Iterator[dict[int, fmpq]]:
    """Points, or faces, at which a bound that is convex may touch."""
    centre, narrow = _centre(value, hull, whole)
    for chosen in [narrow, list(centre)][: 1 + (len(narrow) < len(centre))]:
        if 0 < len(chosen) <= MOST_CONVEX:
            yield {index: centre[index] for index in chosen}


def bases(value: Value, hull: Region, whole: Region) -> Iterator[tuple[int, Value]]:
    """A variable, and a value of it at which a bound may touch: on a constraint, a face or a diagonal."""
    centre, narrow = _centre(value, hull, whole)
    for fact, index in itertools.product(hull.live_facts, centre):
        if support_of(base := calculus.solved_for(fact, index)):
            yield index, base
    yield from centre.items()
    for index, at in centre.items():
        ends = (end for end in hull.ends(index) if index not in narrow or end in whole.ends(index))
        yield from ((index, end) for end in ends if end != at)
    yield from _diagonals(value, hull, list(centre)[:MOST_PAIRED])


def zeros_at_an_end(value: Value, region: Region) -> Iterator[tuple[int, fmpq]]:
    """In one variable. A bound that touches to a high order has such a zero in each of its first derivatives."""
    indices = variables_in(support_of(value))
    for end in region.ends(indices[0]) if len(indices) == 1 else ():
        if end is not None and is_zero(substituted(value, {indices[0]: end})):
            yield indices[0], end


def touching(value: Value, region: Region) -> Iterator[tuple[int, Value]]:
    """For a goal that is no polynomial: a variable, and a value at which the goal is 0 whatever the others are."""
    indices = variables_in(support_of(value))
    if len(indices) > MOST_TOUCHING or not any(type(node) is Call for node in walk([value])):
        return
    for index in indices:
        for base in dict.fromkeys([*region.ends(index), fmpq(0), fmpq(1)]):
            if (
                base is not None
                and region.bounds_on(index, base)
                and _seems_zero(substituted(value, {index: base}), region)
            ):
                yield index, base
    yield from _diagonals(value, region, indices)


def _seems_zero(value: Value, region: Region) -> bool:
    points, found = _probed(region)
    low, high = (np.broadcast_to(end, points.shape[1:])[:2] for end in found.of(value))
    return bool(np.all((low <= 0) & (high >= 0) & (high - low < 1e-6)))


def _centre(value: Value, hull: Region, whole: Region) -> tuple[dict[int, fmpq], list[int]]:
    """The simplest point of the hull, from its narrowest variable on, and those in which it is narrow."""
    widths = (hull.high - hull.low) / np.where(whole.high > whole.low, whole.high - whole.low, 1)
    indices = sorted(variables_in(support_of(value)), key=lambda index: widths[index])
    simplest = hints.simplest(hull.low, hull.high).tolist()
    return {index: stands_for(simplest[index]) for index in indices}, [
        i for i in indices if widths[i] < NARROW
    ]


def _diagonals(value: Value, region: Region, indices: list[int]) -> Iterator[tuple[int, Value]]:
    for first, second in itertools.permutations(indices, 2):
        if failure(compare(substituted(value, {first: variable(second)}), "=="), region) is None:
            yield first, variable(second)


def _probed(region: Region) -> tuple[np.ndarray, Enclosures]:
    if "probed" not in region.memory:
        points = hints.probes(region.low, region.high, region.whole)
        region.memory["probed"] = points, Enclosures(Interval.standing_for(points, points), region.budget)
    return region.memory["probed"]
