"""Rules that use up a hypothesis: an equation is solved for a variable, or an inequality's slack takes one's place."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.algebra import Algebra
from jaxbias.engine.prove.kernel.calculus import solved_for
from jaxbias.engine.prove.kernel.conditions import Sign, Signs, Truth, compare, has_sign
from jaxbias.engine.prove.kernel.functions import real_power
from jaxbias.engine.prove.kernel.nodes import substituted, support_of, variables_in
from jaxbias.engine.prove.kernel.ratios import monomials
from jaxbias.engine.prove.kernel.reasoning import Reduction, Step
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import Value, Variable, linear_form, variable

MOST_TRIED = 3


def equations_for(goal: Truth, region: Region) -> list[Sign]:
    tied = region.tied_to(support_of(goal))
    return [
        fact
        for fact in region.live_facts
        if type(fact) is Sign and fact.signs == Signs.ZERO and fact.support & tied
    ]


def without_linear_equations(goal: Truth, region: Region | None) -> tuple[Truth, Region | None]:
    """Each that has a variable as a term of its own is solved for the last such."""
    while region and (solution := _first_solution(region)):
        goal, region = _with_value(goal, region, *solution)
    return goal, region


def _first_solution(region: Region) -> tuple[int, Value] | None:
    solutions = (
        (index, found)
        for fact in region.facts
        if type(fact) is Sign and fact.signs == Signs.ZERO
        for index in variables_in(fact.support)[::-1]
        if (found := solved_for(fact, index)) is not None
    )
    return next(solutions, None)


def by_equations(goal: Truth, region: Region) -> Iterator[Reduction]:
    for fact in equations_for(goal, region)[:MOST_TRIED]:
        algebra, others = (
            Algebra(region),
            region.knowing_only(other for other in region.facts if other is not fact),
        )
        ((top, _),) = algebra.ratios_of([fact.term])
        yield from _by_scaling(goal, fact, algebra, top, region, others)
        used = [(at, atom) for at, atom in enumerate(algebra.atoms) if top.degrees()[at] > 0]
        linear = [
            (at, atom)
            for at, atom in used
            if type(atom) is Variable
            and top.degrees()[at] == 1
            and not any(x.support & atom.support for _, x in used if x is not atom)
        ]
        for at, atom in sorted(linear, key=lambda pair: -pair[1].index)[:1]:
            rest, factor = map(algebra.term_of, algebra.ring.by_power(top, at))
            solution, solvable = terms.divide(-rest, factor), others.assuming(compare(factor, "!="))
            yield Reduction(
                Step("equations", "By the hypothesis, {} = {}.", [atom, solution], region),
                [
                    (goal, others.assuming(compare(factor, "=="), compare(rest, "=="))),
                    _with_value(goal, solvable, atom.index, solution) if solvable else (True, None),
                ],
            )


def at_the_worst(value: Value, signs: Signs, region: Region) -> Iterator[Reduction]:
    """A value that is linear in x, and falls as x rises, is least where a hypothesis x ≤ f(y) is tight."""
    borders: dict[Any, tuple[Value, int]] = {}
    for fact, index, border, side in _borders(value, region):
        if not any(
            x.support & fact.support or support_of(own) >> index & 1 for x, (own, _) in borders.items()
        ):
            borders[variable(index)] = border, side
    if not borders or signs not in (Signs.POSITIVE, Signs.NOT_NEGATIVE):
        return
    algebra = Algebra(region)
    ((top, bottom),) = algebra.ratios_of([value])
    slopes = {
        at: top.derivative(at)
        for at, atom in enumerate(algebra.atoms)
        if atom in borders and top.degrees()[at] > 0
    }
    parts = [*map(algebra.term_of, [*slopes.values(), top.subs(dict.fromkeys(slopes, 0)), bottom])]
    if not slopes or any(support_of(part) & x.support for part in parts for x in borders):
        return
    *factors, rest, divisor = parts
    tight = [(factor, *borders[algebra.atoms[at]]) for at, factor in zip(slopes, factors, strict=True)]
    least = terms.divide(rest + terms.total(factor * border for factor, border, _ in tight), divisor)
    others = region.knowing_only(
        fact for fact in region.facts if not any(fact.support & x.support for x in borders)
    )
    goals = [
        *(compare(terms.divide(factor * side, divisor), ">=") for factor, _, side in tight),
        has_sign(least, signs),
    ]
    yield Reduction(
        Step("algebra", "The worst case is where the hypotheses are tight."),
        [(goal, others) for goal in goals],
    )


def _borders(root: Any, region: Region) -> Iterator[tuple[Sign, int, Value, int]]:
    """A fact, a variable of the root, its value where the fact is tight, and 1 if the variable is above that, or −1.

    The latest facts and variables come first, since a step of induction adds them.
    """
    for fact in region.live_facts[::-1]:
        if (
            type(fact) is Sign
            and fact.signs not in (Signs.ZERO, Signs.NOT_ZERO)
            and fact.support.bit_count() > 1
        ):
            for index in variables_in(fact.support & support_of(root))[::-1]:
                if region.name_of(index) != "slack" and (border := solved_for(fact, index)) is not None:
                    is_above = bool(fact.signs & Signs.POSITIVE) == (
                        linear_form(fact.term)[1][variable(index)] > 0
                    )
                    yield fact, index, border, 1 if is_above else -1


def by_slacks(goal: Truth, region: Region) -> Iterator[Reduction]:
    """Where x ≤ f(y), write x = f(y) − s with s ≥ 0. If x ≥ a too, first try a + t·(f(y) − a) with t up to 1."""
    tried = [goal]
    for with_shares in (True, False):
        changed, inside = _in_slacks(goal, region, with_shares=with_shares)
        if (changed, inside is None) not in [(each, False) for each in tried]:
            tried.append(changed)
            yield Reduction(
                Step("algebra", "Write it in how far each hypothesis is from tight."), [(changed, inside)]
            )


def _in_slacks(goal: Truth, region: Any, *, with_shares: bool) -> tuple[Truth, Region | None]:
    while region and (solution := next(_borders(goal, region), None)):
        fact, index, border, side = solution
        end = region.ends(index)[side > 0] if with_shares else None
        region, slack = region.extended("slack", 0.0, np.inf if end is None else 1.0)
        if end is not None:
            # Both bounds now hold by construction, and would only be in the way.
            low, high = region.low.copy(), region.high.copy()
            (high if side > 0 else low)[index] = side * np.inf
            bounds = fact, compare((end - variable(index)) * side, ">=")
            region = region.inside(low, high).knowing_only(x for x in region.facts if x not in bounds)
            region = region.assuming(compare((end - border) * side, ">="))
        value = border + slack * (side if end is None else end - border)
        goal, region = _with_value(goal, region, index, value) if region else (goal, None)
    return goal, region


def _with_value(goal: Truth, region: Region, index: int, value: Value) -> tuple[Truth, Region | None]:
    """The variable's ends become facts on the value, and the variable itself is left with no part."""
    if (key := (index, terms.node_of(value))) not in region.memory:
        facts = [substituted(fact, {index: value}) for fact in region.facts if fact.support >> index & 1]
        region.memory[key] = region.with_range(index, 0.0, 0.0).assuming(
            region.bounds_on(index, value), *facts
        )
    inside = region.memory[key]
    return substituted(goal, {index: value}), inside


def _by_scaling(
    goal: Truth, fact: Sign, algebra: Algebra, top: Any, region: Region, others: Region
) -> Iterator[Reduction]:
    """If it says f = g, with f and g homogeneous, then f/g is 1. So multiply each variable by a root of that."""
    parts = defaultdict(list)
    for powers, share in monomials(top):
        parts[sum(k for _, k in powers)].append(algebra.monomial(powers) * share)
    if (
        len(parts) != 2
        or not all(type(atom) is Variable for atom in algebra.atoms)
        or fact.support.bit_count() < 2
    ):
        return
    (least, lower), (most, higher) = ((degree, terms.total(own)) for degree, own in sorted(parts.items()))
    ratio = terms.divide(-lower, higher)
    scaled = {
        index: variable(index) * real_power(ratio, fmpq(1, most - least))
        for index in variables_in(fact.support)
    }
    facts = (substituted(other, scaled) for other in others.facts if other.support.bit_count() > 1)
    alone = others.knowing_only(other for other in others.facts if other.support.bit_count() == 1)
    yield Reduction(
        Step("equations", "By the hypothesis, {} = 1, which makes both sides homogeneous.", [ratio], region),
        [
            (False, others.assuming(compare(lower, "=="), compare(higher, "=="))),
            (substituted(goal, scaled), alone.assuming(compare(higher, "!="), compare(ratio, ">"), *facts)),
        ],
    )
