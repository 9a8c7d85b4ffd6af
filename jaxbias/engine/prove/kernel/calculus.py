"""Rules that reduce a goal to goals on derivatives. Each gives the goals that together imply it, or None."""

from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel.conditions import Sign, Signs, all_met, compare, has_sign
from jaxbias.engine.prove.kernel.fractions import beyond, float_beside
from jaxbias.engine.prove.kernel.nodes import Node, rewritten, substituted, support_of, variables_in, walk
from jaxbias.engine.prove.kernel.opaque import definedness
from jaxbias.engine.prove.kernel.reasoning import Goals
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.taylor import Expansion, is_convex
from jaxbias.engine.prove.kernel.terms import Term, Value, derivative, linear_form, node_of, variable


def solved_for(fact: Any, index: int) -> Value | None:
    """If a fact is linear in the variable, the value of that at which its term is 0."""
    own, parts = variable(index), linear_form(fact.term)[1] if type(fact) is Sign else {}
    if own not in parts or any(part.support >> index & 1 for part in parts if part is not own):
        return None
    return own - fact.term * (1 / parts[own])


def along(region: Region, index: int) -> Region:
    """A region that holds the segment between any two points of this one that differ in that variable alone."""
    facts = (
        fact
        for fact in region.facts
        if not fact.support >> index & 1
        or (solved_for(fact, index) is not None and fact.signs != Signs.NOT_ZERO)
    )
    line = replace(region, facts=tuple(facts), whole=region.whole & (np.arange(len(region.low)) != index))
    return region if line.facts == region.facts and not region.whole[index] else line


def rising(value: Value, index: int, line: Region, signs: Signs) -> Goals | None:
    """That it never falls along the variable, or rises if the signs are POSITIVE. `line` comes from `along`.

    A derivative's sign says nothing across a jump or a pole, so the value must be continuous on the whole segment,
    and have a derivative inside it. The last goal is the one on the derivative.
    """
    bit = 1 << index
    moving = [node for node in walk([value], lambda node: _moving(node, bit)) if node.support & bit]
    continuous = [node.continuous_if(index) if isinstance(node, Term) else None for node in moving]
    if any(limits is None for limits in continuous):
        return None
    inside = line.assuming(line.bounds_on(index, variable(index), ">"))
    return [
        (all_met(limit for limits in continuous for limit in limits or ()), line),
        (all_met(limit for node in moving for limit in node.smooth_if()), inside),
        (has_sign(derivative(value, index), signs), inside),
    ]


def rising_strictly(value: Value, index: int, line: Region) -> Goals | None:
    """What never falls, and is analytic, rises strictly unless it is constant."""
    bit, (low, high) = 1 << index, line.ends(index)
    low = (fmpq(0) if high is None else high - 1) if low is None else low
    high = low + 1 if high is None else high
    has_kinks = any((node.is_kink or node.is_opaque) and node.support & bit for node in walk([value]))
    goals = None if has_kinks else rising(value, index, _without(line, bit), Signs.NOT_NEGATIVE)
    ends = compare(substituted(value, {index: high}), ">", substituted(value, {index: low}))
    return goals and [(ends, _without(line, bit)), *goals]


def step_by_step(value: Value, index: int, region: Region, signs: Signs) -> Goals:
    """That it never falls along a whole variable, or rises if the signs are POSITIVE."""
    line, own = replace(along(region, index), whole=region.whole), variable(index)
    later = (substituted(fact, {index: own + 1}) for fact in line.facts)
    return [
        (definedness(value), line),
        (
            has_sign(substituted(value, {index: own + 1}) - value, signs),
            line.assuming(*later, line.bounds_on(index, own + 1)),
        ),
    ]


def from_base(value: Value, signs: Signs, region: Region, index: int, base: Value) -> Goals | None:
    """It has its sign where the variable equals `base`, and only grows from there."""
    own, bit, (least, most) = variable(index), 1 << index, region.range_of(base)
    solved = (node_of(found) for fact in region.facts if (found := solved_for(fact, index)) is not None)
    is_defined = node_of(base).is_polynomial or node_of(base) in solved
    if (
        not (_is_a_lower_bound(signs) and is_defined)
        or support_of(base) & bit
        or not (np.isfinite(most - least) or region.endless & bit)
    ):
        return None
    if type(base) is fmpq:
        least, most = float_beside(base, -1), float_beside(base, 1)
    else:
        least, most = beyond(least, most)
    low, high, free = region.low.copy(), region.high.copy(), along(_without(region, bit), index)
    low[index], high[index] = min(low[index], least), max(high[index], most)
    off_the_base = signs == Signs.POSITIVE and region.truth(compare(own, "!=", base)) is True
    goals: Goals = [
        (has_sign(substituted(value, {index: base}), Signs.NOT_NEGATIVE if off_the_base else signs), free)
    ]
    for side in (1, -1):
        if region.assuming(compare((own - base) * side, ">")) is None:
            continue
        line = free.inside(low, high).assuming(compare((own - base) * side, ">="))
        wanted = Signs.POSITIVE if off_the_base else Signs.NOT_NEGATIVE
        if line is None or (found := rising(value * side, index, line, wanted)) is None:
            return None
        closed, *others = found
        goals += [
            closed,
            *((goal, part and part.assuming(compare(own, "!=", base))) for goal, part in others),
        ]
    return goals


def from_convexity(value: Value, signs: Signs, region: Region, centre: dict[int, fmpq]) -> Goals | None:
    """It is convex in these variables, so it lies above its tangent at the centre, which is a point of the box."""
    expansion = Expansion(value, list(centre), second_order=True)
    hessian = expansion.curvature(region.enclosures)
    if not _is_a_lower_bound(signs) or hessian is None or not is_convex(hessian):
        return None
    free = _without(region, sum(1 << index for index in centre))
    goals: Goals = [(has_sign(substituted(value, centre), signs), free)]
    for (index, at), slope in zip(centre.items(), expansion.gradient, strict=True):
        low, high = region.ends(index)
        allowed = Signs.ZERO | Signs.POSITIVE * (at == low) | Signs.NEGATIVE * (at == high)
        goals.append((has_sign(substituted(slope, centre), Signs(allowed)), free))
    return goals if all(region.bounds_on(index, at) for index, at in centre.items()) else None


def with_multiplier(value: Value, signs: Signs, region: Region, fact: Sign, multiple: fmpq) -> Goals | None:
    """Where λg ≥ 0, f is at least f − λg."""
    if (
        not _is_a_lower_bound(signs)
        or fact not in region.facts
        or not fact.signs.times(Signs.of(multiple)).within(Signs.NOT_NEGATIVE)
    ):
        return None
    others = region.knowing_only(other for other in region.facts if other is not fact)
    return [(has_sign(value - fact.term * multiple, signs), others)]


def in_its_own_variable(value: Value, signs: Signs, region: Region, inner: Term) -> Goals | None:
    """With one variable, which has the range of an inner term, in place of several that enter only through that.

    The inner term must be defined wherever the value is.
    """
    part, share = next(iter(linear_form(inner)[1].items()))
    fresh, ends = variable(len(region.low)), region.range_of(inner)
    solved = part + (fresh - inner) * (1 / share)
    if part.has_kinks or solved.support & part.support or not np.isfinite(ends).all():
        return None
    changed = rewritten(
        value,
        lambda node: node.support & part.support,
        lambda node, children: solved if node is part else node.rebuilt(children) if children else node,
    )
    gone = variables_in(support_of(value) & ~support_of(changed))
    if len(gone) < 2:
        return None
    low, high, index = region.low.copy(), region.high.copy(), gone[0]
    low[index], high[index] = beyond(*ends)
    wider = along(_without(region, 1 << index), index).inside(low, high)
    return [(has_sign(substituted(changed, {fresh.index: variable(index)}), signs), wider)]


def _is_a_lower_bound(signs: Signs) -> bool:
    """What only grows from a value other than 0 may yet pass through 0."""
    return signs in (Signs.POSITIVE, Signs.NOT_NEGATIVE)


def _moving(node: Node, bit: int) -> list[Node]:
    return [child for child in node.children if support_of(child) & bit]


def _without(region: Region, support: int) -> Region:
    return region.knowing_only(fact for fact in region.facts if not fact.support & support)
