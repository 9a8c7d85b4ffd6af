"""Rules that take a root, a logarithm or an exponential out of a lower bound, or split it on one of its factors."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.algebra import Algebra
from jaxbias.engine.prove.kernel.cases import split
from jaxbias.engine.prove.kernel.conditions import Signs, Truth, all_of, compare, has_sign
from jaxbias.engine.prove.kernel.functions import EXP, LOG, Call, exp, is_call, log
from jaxbias.engine.prove.kernel.nodes import replaced, size_of, substituted, walk
from jaxbias.engine.prove.kernel.reasoning import Goals, Reduction, Step
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import HALF, Value, linear_form

MOST_CALLS, HIGHEST_POWER = 3, 12
TAYLOR_DEGREES = 1, 3, 9


def by_a_factor(value: Value, signs: Signs, region: Region) -> Iterator[Reduction]:
    """Where a linear factor changes its sign, another may do so too."""
    algebra = Algebra(region)
    ((top, _),) = algebra.ratios_of([value])
    odd = [factor for factor, k in algebra.ring.factored(top)[1] if k % 2]
    for factor in map(algebra.term_of, odd) if len(odd) > 1 else ():
        is_linear = all(type(part) is terms.Variable for part in linear_form(factor)[1])
        if is_linear and not any(
            isinstance(region.truth(compare(factor, how)), bool) for how in (">=", "<=")
        ):
            step = Step("cases", "Take the cases in which {} is positive and negative.", [factor], region)
            yield Reduction(
                step, [(has_sign(value, signs), part) for part in split(region, compare(factor, ">="))]
            )
            return


def with_any_weights(goal: Truth, region: Region) -> Iterator[Reduction]:
    """Often all that matters of a softmax's exponentials is that they are positive."""
    shifted = [
        node
        for node in walk([goal], lambda node: () if _is_shifted(node) else node.children)
        if _is_shifted(node)
    ]
    wider, weights = region, {}
    for node in shifted:
        wider, weights[node] = wider.extended(node, 0.0)
    if weights:
        yield Reduction(
            Step("algebra", "Put any positive number for each exponential of a softmax."),
            [(replaced(goal, weights), wider.assuming(*(compare(own, ">") for own in weights.values())))],
        )


def _is_shifted(node: Any) -> bool:
    return is_call(node, EXP) and node.has_kinks


def without_roots(value: Value, signs: Signs, region: Region) -> Iterator[Reduction]:
    """a + b·√v is not negative if the one of its two terms that is the larger in size is not."""
    for root, a, b, divisor in _linear_in(value, region, lambda call: call.function.exponent == HALF, most=1):
        room = b * b * root.argument - a * a
        for larger, margin in ((b, room), (a, -room)):
            goals: Goals = [
                (compare(terms.divide(larger, divisor), ">="), region),
                (has_sign(margin, signs), region),
            ]
            yield Reduction(Step("algebra", "Move {} to one side, and square both.", [root], region), goals)


def in_roots(goal: Truth, region: Region) -> Iterator[Reduction]:
    """Where a root is taken of x ≥ 0, or of a product of such variables, x is written as a power of a new one."""
    degrees: dict[int, int] = {}
    for call in walk([goal, *region.live_facts]):
        if type(call) is not Call or call.function.exponent is None or not _is_a_product(call.argument):
            continue
        bases = [base for part in linear_form(call.argument)[1] for base in terms.powers_of(part)]
        if all(type(x) is terms.Variable and region.low[x.index] >= 0 for x in bases):
            degrees |= {
                x.index: math.lcm(degrees.get(x.index, 1), int(call.function.exponent.q)) for x in bases
            }
    wider, powers = region, {}
    for index, degree in degrees.items():
        wider, root = wider.with_range(index, 0.0, 0.0).extended("root", 0.0)
        powers[index] = root**degree
    if powers and 1 < max(degrees.values()) <= HIGHEST_POWER:
        facts = [
            *(substituted(fact, powers) for fact in region.facts),
            *itertools.starmap(region.bounds_on, powers.items()),
        ]
        step = Step("algebra", "Write each variable under a root as a power of that root.")
        yield Reduction(step, [(substituted(goal, powers), wider.assuming(*facts))])


def _is_a_product(value: Value) -> bool:
    constant, parts = linear_form(value)
    return not constant and len(parts) == 1


def without_logarithms(value: Value, signs: Signs, region: Region) -> Iterator[Reduction]:
    """r + Σ c·log u has the sign of exp(r)·Π u^c − 1."""
    algebra = Algebra(region)
    ((top, bottom),) = algebra.ratios_of([value])
    if not bottom.is_one():
        return
    simplest = algebra.term_of(top)
    logs = {part: share for part, share in linear_form(simplest)[1].items() if is_call(part, LOG)}
    whole = math.lcm(*(int(share.q) for share in logs.values()))
    if any(part.support for part in logs) and all(
        abs(share * whole) <= HIGHEST_POWER for share in logs.values()
    ):
        step = Step("algebra", "Take the exponential of both sides.")
        yield Reduction(step, [(has_sign(exp(simplest * whole) - 1, signs), region)])


def in_logarithms(value: Value, region: Region) -> Iterator[tuple[Value, Truth]]:
    """If a and b are positive, a − b·exp(u) has the sign of log(a/b) − u. If both are negative, the opposite one."""
    for call, a, b, divisor in _linear_in(value, region, lambda call: call.function is EXP, most=1):
        for side in (1, -1):
            condition = all_of([compare(terms.divide(x * side, divisor), ">") for x in (a, -b)])
            if region.truth(condition) is not False:
                yield (log(terms.divide(a, -b)) - call.argument) * side, condition


def by_tangents(value: Value, signs: Signs, region: Region) -> Iterator[Reduction]:
    """exp lies above its tangents and its Taylor polynomials of odd degree. And 1 − 1/u ≤ log u ≤ u − 1."""
    logs = [node for node in walk([value], lambda node: node.needed) if is_call(node, LOG)][:MOST_CALLS]

    def bounds(call: Call, a: Value, b: Value) -> Iterator[tuple[str, Value, Value]]:
        """Words, what must not be negative, and a lower bound on a + b·call, or on that over the call."""
        u = call.argument
        if call.function is LOG:
            yield "log(u) ≥ 1 − 1/u", b, a + b * (1 - terms.power(u, -1))
            yield "log(u) ≤ u − 1", -b, a + b * (u - 1)
            return
        for degree in TAYLOR_DEGREES:
            up, down = (
                terms.total((u * side) ** k / math.factorial(k) for k in range(1, degree + 1)) + 1
                for side in (1, -1)
            )
            text = "exp(u) ≥ 1 + u" + f" + … + u^{degree}/{degree}!" * (degree > 1)
            yield from ((text, b, a + b * up), (text, a, a * down + b))
        yield from (("exp(u) ≥ v·(1 + u − log(v))", b, a + b * at.argument * (1 + u - at)) for at in logs)

    for call, a, b, divisor in _linear_in(
        value, region, lambda call: call.function in (EXP, LOG), most=MOST_CALLS
    ):
        for text, weight, bound in bounds(call, a, b):
            yield Reduction(
                Step("convexity", f"Bound {{}} by {text}.", [call], region),
                [
                    (compare(terms.divide(weight, divisor), ">="), region),
                    (has_sign(terms.divide(bound, divisor), signs), region),
                ],
            )


def _linear_in(
    value: Value, region: Region, wanted: Any, *, most: int
) -> Iterator[tuple[Call, Value, Value, Value]]:
    """Calls c, the largest first, with the a, b and d for which the value is (a + b·c)/d."""
    algebra = Algebra(region)
    ((top, bottom),) = algebra.ratios_of([value])
    calls = [
        (atom, at)
        for at, atom in enumerate(algebra.atoms)
        if type(atom) is Call and atom.support and wanted(atom) and top.degrees()[at] == 1
    ]
    for call, at in sorted(calls, key=lambda pair: -size_of(pair[0]))[:most]:
        a, b = map(algebra.term_of, algebra.ring.by_power(top, at))
        yield call, a, b, algebra.term_of(bottom)
