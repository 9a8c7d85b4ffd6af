"""Which rules the solver tries on a lower bound, and in what order."""

from collections.abc import Iterator

from jaxbias.engine.prove.kernel import calculus, rewriting
from jaxbias.engine.prove.kernel.cases import cases_of
from jaxbias.engine.prove.kernel.conditions import Signs, has_sign, negation
from jaxbias.engine.prove.kernel.equations import at_the_worst, by_equations, by_slacks
from jaxbias.engine.prove.kernel.functions import Call
from jaxbias.engine.prove.kernel.nodes import support_of, walk
from jaxbias.engine.prove.kernel.reasoning import Goals, Reduction, Step
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import Value, variable

MANY_FACTS, MOST_INNER_TERMS = 3, 3


def before_algebra(value: Value, signs: Signs, region: Region) -> Iterator[Reduction]:
    """A step of induction is most often linear in what it knows, and algebra is slow to divide by many facts."""
    goal = has_sign(value, signs)
    yield from rewriting.with_any_weights(goal, region)
    if len(region.live_facts) >= MANY_FACTS:
        yield from at_the_worst(value, signs, region)
        yield from by_slacks(goal, region)


def after_algebra(
    value: Value, remainder: Value, signs: Signs, region: Region, *, with_rules: bool, is_outermost: bool
) -> Iterator[Reduction]:
    """`remainder` is the value without the factors whose sign is known."""
    goal = has_sign(value, signs)
    yield from by_equations(goal, region)
    if signs == Signs.NOT_ZERO:
        for side in signs if region.endless else ():
            yield Reduction(Step("algebra"), [(has_sign(value, side), region)])
    elif with_rules or region.endless & region.tied_to(support_of(value)):
        if is_outermost:
            yield from rewriting.in_roots(goal, region)
        yield from rewriting.by_a_factor(remainder, signs, region)
        if len(region.live_facts) < MANY_FACTS or not with_rules:
            yield from by_slacks(goal, region)
        for rule in (rewriting.without_roots, rewriting.without_logarithms, rewriting.by_tangents):
            yield from rule(remainder, signs, region)
        for form, condition in rewriting.in_logarithms(remainder, region) if is_outermost else ():
            step = Step("algebra", "Take the logarithm of both sides.")
            yield Reduction(step, [(condition, region), (has_sign(form, signs), region)])
        for index, base in region.tactics.touching(value, region):
            step = Step(
                "derivatives",
                "It is true where {} = {}, and grows from there.",
                [variable(index), base],
                region,
            )
            yield Reduction(step, calculus.from_base(value, signs, region, index, base))


def where_it_touches(
    value: Value, signs: Signs, hull: Region, whole: Region
) -> Iterator[tuple[str, Goals | None]]:
    """On the hull of the boxes that branch and bound has left."""
    if (parts := cases_of(value, hull)) is not None:
        yield "cases", [(has_sign(value, signs), part) for part in parts]
    if signs == Signs.NOT_ZERO:
        for side in signs:
            yield "boxes", [(has_sign(value, side), hull)]
        return
    calls = [node for node in walk([value], lambda node: node.needed) if type(node) is Call]
    for inner in [call.argument for call in calls if call.support.bit_count() > 1][:MOST_INNER_TERMS]:
        yield "boxes", calculus.in_its_own_variable(value, signs, hull, inner)
    for centre in hull.tactics.centres(value, hull, whole):
        yield "convexity", calculus.from_convexity(value, signs, hull, centre)
    for fact in hull.live_facts:
        yield (
            "algebra",
            [(negation(fact), hull.knowing_only(other for other in hull.facts if other is not fact))],
        )
        if multiple := hull.tactics.fact_multiple(value, fact, hull):
            yield "algebra", calculus.with_multiplier(value, signs, hull, fact, multiple)
    for index, base in hull.tactics.bases(value, hull, whole):
        yield "derivatives", calculus.from_base(value, signs, hull, index, base)
