"""A product of k sums is one sum over k-tuples. Made symmetric, its sign can be settled on one typical tuple."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.algebra import Algebra, simplest
from jaxbias.engine.prove.kernel.conditions import Signs, all_of, compare, has_sign
from jaxbias.engine.prove.kernel.functions import exp, log
from jaxbias.engine.prove.kernel.lengths.binders import Every, Total, summed
from jaxbias.engine.prove.kernel.nodes import outside_the_opaque
from jaxbias.engine.prove.kernel.opaque import FIRST_POSITION, definedness
from jaxbias.engine.prove.kernel.ratios import monomials
from jaxbias.engine.prove.kernel.reasoning import Goals, Reasoner, Reduction, Step
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ONE, Value, node_of, variable

LONGEST_TUPLE = 4
_NAMES = "ijlmopqr"
_TUPLES = "", "the entries", "pairs", "triples", "fours"

Products = list[tuple[Value, list[Total]]]
"""Each is a factor and the sums that it multiplies."""


class _Unit(NamedTuple):
    """Σ of this is 1: the mean of the shares that an entry has in each of some positive sums."""

    sums: tuple[Total, ...]

    def at(self, index: Value) -> Value:
        return terms.total(terms.divide(own.at(index), own) for own in self.sums) * fmpq(1, len(self.sums))


def typical(count: Value, region: Region) -> tuple[Region | None, Value]:
    """With a new variable for any index below the count."""
    name = next((name for name in _NAMES if name not in region.added), f"i{len(region.added)}")
    region, index = region.extended(name, 0, whole=True)
    return region.assuming(compare(index, "<", count)), index


def by_tuples(value: Value, signs: Signs, region: Region, reasoner: Reasoner) -> Iterator[Reduction]:
    algebra = Algebra(region)
    ((top, bottom),) = algebra.ratios_of([value])
    sums = [
        atom
        for atom, degree in zip(algebra.atoms, top.degrees(), strict=False)
        if degree > 0 and type(atom) is Total
    ]
    if not sums:
        return
    content, factors = algebra.ring.factored(bottom)
    for divisor in (algebra.term_of(factor) for factor, k in factors if k % 2 and signs != Signs.ZERO):
        if not reasoner.lemma(compare(divisor, ">="), region):
            if not reasoner.lemma(compare(divisor, "<="), region):
                return
            content = -content
    for count in dict.fromkeys(node_of(own.count) for own in sums):
        chosen, count = (
            {algebra.atoms.index(own) for own in sums if node_of(own.count) is count},
            terms.plain(count),
        )
        products = [
            (
                algebra.monomial(pair for pair in powers if pair[0] not in chosen) * (share * content),
                [algebra.atoms[at] for at, k in powers if at in chosen for _ in range(k)],
            )
            for powers, share in monomials(top)
        ]
        if max(len(own) for _, own in products) > LONGEST_TUPLE:
            continue
        # The sums that algebra has brought into the open must have a value, as must each of their terms.
        exists: Goals = [(all_of(definedness(algebra.atoms[at]) for at in chosen), region)]
        stated = [
            own
            for own in outside_the_opaque(region.facts)
            if type(own) is Total and node_of(own.count) is node_of(count)
        ]
        is_even = len({len(own) for _, own in products}) == 1
        units = [(own,) for own in stated] + [tuple(stated)] * (len(stated) > 1)
        for unit in [None, *map(_Unit, [] if is_even else units)]:
            step, goals = _of_one_degree(products, unit, count, signs, region)
            yield Reduction(step, exists + goals)
        if signs == Signs.NOT_NEGATIVE and max(len(own) for _, own in products) > 1:
            step, goals = _by_distinct_entries(products, count, region)
            yield Reduction(step, exists + goals)


def by_jensen(value: Value, signs: Signs, region: Region) -> Iterator[Reduction]:
    """For weights w > 0 with the sum W, and any u: Σwu/W ≤ log(Σw·exp(u)/W). It serves for entropies."""
    algebra = Algebra(region)
    ((top, bottom),) = algebra.ratios_of([value])
    sums = [atom for atom in algebra.atoms if type(atom) is Total]
    inside = outside_the_opaque(atom for atom in algebra.atoms if type(atom) is not Total)
    index = variable(FIRST_POSITION)
    for count in dict.fromkeys(node_of(own.count) for own in sums) if signs != Signs.ZERO else ():
        own = [each for each in sums if node_of(each.count) is count]
        linear = [
            each
            for each in own
            if (top.degrees()[at := algebra.atoms.index(each)], bottom.degrees()[at]) == (1, 0)
            and each not in inside
        ]
        rest = top.subs({algebra.atoms.index(each): 0 for each in linear})
        parts = [top.derivative(algebra.atoms.index(each)) for each in linear]
        if not linear or any(
            part.degrees()[algebra.atoms.index(each)] > 0 for part in parts for each in linear
        ):
            continue
        divisor, count = algebra.term_of(bottom), terms.plain(count)
        each_term = terms.total(
            algebra.term_of(part) * each.at(index) for part, each in zip(parts, linear, strict=True)
        )
        for weight, total in [(ONE, count), *((each.at(index), each) for each in own if each not in linear)]:
            needs: list[Any] = []
            exponent = simplest(-each_term * total * terms.power(divisor * weight, -1), region)
            mean = terms.divide(summed(weight * exp(exponent), index.index, count, needs), total)
            bound = terms.divide(algebra.term_of(rest), divisor) - log(mean)
            positive = Every.of(all_of([compare(weight, ">"), definedness(exponent)]), index.index, count)
            yield Reduction(
                Step("sums", "By Jensen's inequality, with the weights {}.", [weight], region),
                [
                    (all_of([compare(count, ">=", 1), positive, *needs, definedness(bound)]), region),
                    (has_sign(bound, signs), region),
                ],
            )


def _of_one_degree(
    products: Products, unit: _Unit | None, count: Value, signs: Signs, region: Region
) -> tuple[Step, Goals]:
    """A product with too few sums is multiplied by one that is 1. By default that is Σ1 over the count."""
    degrees = [len(own) for _, own in products]
    degree, size = max(degrees), ONE if unit else count
    inside, indices = _in_order(degree, count, region, "<=")
    term = terms.total(
        factor
        * terms.power(size, len(own) - min(degrees))
        * _symmetric([[each] for each in own] + [[unit] if unit else []] * (degree - len(own)), indices)
        for factor, own in products
    )
    is_uneven, is_strict = min(degrees) < degree, not signs & Signs.ZERO
    sizes = all_of(
        [compare(size, ">") if is_uneven else True, compare(count, ">=", 1) if is_strict else True]
    )
    text = f"But for a positive factor, it is a sum over {_TUPLES[degree]}, of {{}}."
    positive = all_of(all_of([definedness(own), compare(own, ">")]) for own in (unit.sums if unit else ()))
    goals: Goals = [(sizes, region), (positive, region), (has_sign(term, signs), inside)]
    return Step("sums", text, [term], inside), goals


def _by_distinct_entries(products: Products, count: Value, region: Region) -> tuple[Step, Goals]:
    """The tuples are grouped by which of their indices are equal."""
    by_size: dict[int, list[tuple[Value, list[list[Total]]]]] = defaultdict(list)
    for factor, own in products:
        for blocks in partitions(own):
            by_size[len(blocks)].append((factor, blocks))
    goals: Goals = []
    for size, parts in sorted(by_size.items()):
        inside, indices = _in_order(size, count, region, "<")
        term = terms.total(factor * _symmetric(blocks, indices) for factor, blocks in parts)
        goals.append((compare(term, ">="), inside))
    text = (
        f"But for a positive factor, it is sums over distinct entries. That over {_TUPLES[size]} is of {{}}."
    )
    return Step("sums", text, [term], inside), goals


def _in_order(size: int, count: Value, region: Any, how: str) -> tuple[Region | None, list[Value]]:
    """A symmetric term need only be shown for indices that rise."""
    indices: list[Value] = []
    for _ in range(size):
        inside, index = typical(count, region) if region else (None, fmpq(0))
        region = inside and inside.assuming(*(compare(earlier, how, index) for earlier in indices[-1:]))
        indices.append(index)
    return region, indices


def _symmetric(blocks: Sequence[Sequence[Total | _Unit]], indices: Sequence[Value]) -> Value:
    """The sum, over each way to give every block its own index, of the product of all their terms."""
    return terms.total(
        math.prod(
            (each.at(index) for block, index in zip(blocks, order, strict=True) for each in block), start=ONE
        )
        for order in itertools.permutations(indices)
    )


def partitions(items: Sequence[Total]) -> Iterator[list[list[Total]]]:
    if not items:
        yield []
        return
    for blocks in partitions(items[1:]):
        yield [[items[0]], *blocks]
        for at, block in enumerate(blocks):
            yield [*blocks[:at], [items[0], *block], *blocks[at + 1 :]]
