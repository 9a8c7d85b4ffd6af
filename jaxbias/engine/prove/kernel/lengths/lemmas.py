"""What is known of the entries of an array of any length, and of sums and maxima over it, at the indices in a goal."""

import itertools
from collections.abc import Iterator
from typing import Any

from jaxbias.engine.prove.kernel.algebra import simplest
from jaxbias.engine.prove.kernel.conditions import Truth, all_of, compare
from jaxbias.engine.prove.kernel.kinks import Floor
from jaxbias.engine.prove.kernel.lengths.binders import Binder, Every, Largest, Some, Sorted, Total, summed
from jaxbias.engine.prove.kernel.lengths.elements import Element
from jaxbias.engine.prove.kernel.lengths.tuples import typical
from jaxbias.engine.prove.kernel.nodes import outside_the_opaque, replaced, support_of, variables_in, walk
from jaxbias.engine.prove.kernel.opaque import FIRST_POSITION, definedness, support_of_all, unused
from jaxbias.engine.prove.kernel.reasoning import Reasoner
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import (
    ONE,
    Value,
    combination,
    is_zero,
    linear_form,
    node_of,
    plain,
    variable,
)

MOST_INDICES, MOST_SUMS = 12, 8


def with_witnesses(goal: Truth, region: Region, reasoner: Reasoner) -> Region | None:
    """With a new index for the place of each maximum, and for each entry that is said to exist."""
    found: Region | None = region
    for node in [*outside_the_opaque([goal]), *region.facts]:
        is_placed = type(node) is Largest and reasoner.lemma(definedness(node), region)
        if found and (is_placed or (type(node) is Some and node in region.facts)):
            found, index = typical(node.count, found)
            found = found and found.assuming(
                compare(node, "==", node.at(index)) if is_placed else node.at(index)
            )
    return found


def facts_on_entries(goal: Truth, region: Region, reasoner: Reasoner) -> Iterator[Truth]:
    nodes = outside_the_opaque([goal, *region.facts])
    # The hypotheses on whole numbers say where an index is, and the others would only lead back here.
    plain_region = region.knowing_only(fact for fact in region.facts if not fact.has_opaque)

    tied = variables_in(region.tied_to(support_of(goal)) | support_of_all(region.facts) * (goal is False))
    wholes = [variable(index) for index in tied if region.is_whole(variable(index))]

    def at_its_indices(binder: Binder) -> Iterator[Any]:
        for index in _indices(binder, nodes, wholes):
            inside = all_of([compare(index, ">="), compare(index, "<", binder.count)])
            if _is_whole(index, region) and reasoner.lemma(inside, plain_region):
                yield binder.at(index)

    universal = [fact for fact in region.facts if type(fact) is Every]
    for fact in universal:
        yield from at_its_indices(fact)
    general = region.knowing_only([*plain_region.facts, *universal])
    for node in nodes:
        if type(node) is Largest and reasoner.lemma(definedness(node), general):
            yield from (compare(node, ">=", entry) for entry in at_its_indices(node))
            needs: list[Truth] = []
            total = summed(node.body, node.index, node.count, needs)
            if type(total) is not Total and reasoner.lemma(all_of(needs), general):
                yield compare(node * node.count, ">=", total)
        if type(node) is Total and (found := _sign_of(node, general, reasoner)):
            side, how = found
            yield compare(node * side, how)
            yield from (compare((node - entry) * side, ">=") for entry in at_its_indices(node))
    totals = [node for node in nodes if type(node) is Total][:MOST_SUMS]
    yield from _by_cauchy_schwarz(totals, general, reasoner)
    for total in totals:
        if (unsorted := _before_sorting(total)) is not None and reasoner.lemma(definedness(total), general):
            yield compare(total, "==", unsorted)
    yield from _term_by_term(totals, general, reasoner)
    for pair in itertools.permutations(nodes, 2):
        yield from _in_order(*pair, general, plain_region, reasoner)


def _indices(binder: Binder, nodes: list[Any], wholes: list[Value]) -> list[Value]:
    """The indices at which its body has an entry that is among the nodes. If it has cases, the `wholes` too."""
    own = variable(binder.index)
    found: dict[Value, None] = {}
    for pattern, node in itertools.product(_elements_in(binder.body), nodes):
        if type(node) is Element and node.children[0] is pattern.children[0]:
            for general, special in zip(pattern.indices, node.indices, strict=True):
                for side in (1, -1):
                    if not support_of(offset := general - own * side) & own.support:
                        found[node_of((special - offset) * side)] = None
    if getattr(binder.body, "has_kinks", False) or not _elements_in(binder.body):
        found |= dict.fromkeys(wholes)
    return list(map(plain, found))[:MOST_INDICES]


def _is_whole(index: Value, region: Region) -> bool:
    """A lemma on every index says nothing of a number between two."""
    constant, parts = linear_form(index)
    return region.is_whole(
        combination(((part, share) for part, share in parts.items() if type(part) is not Floor), constant)
    ) and all(share.q == 1 for share in parts.values())


def _elements_in(body: Any) -> list[Element]:
    return [node for node in walk([body]) if type(node) is Element]


def _sign_of(total: Total, region: Region, reasoner: Reasoner) -> tuple[int, str] | None:
    """A side of 0 on which all its terms are, and whether it is strictly there."""
    key = total, region.key
    if key not in reasoner.memory:
        reasoner.memory[key] = None
        inside, index = typical(total.count, region)
        term = total.at(index)
        for side in (1, -1) if reasoner.lemma(definedness(term), inside) else ():
            if reasoner.lemma(compare(term * side, ">="), inside):
                is_strict = region.truth(compare(total.count, ">=", 1)) is True and reasoner.lemma(
                    compare(term * side, ">"), inside
                )
                reasoner.memory[key] = side, ">" if is_strict else ">="
                break
    return reasoner.memory[key]


def _before_sorting(total: Total) -> Value | None:
    """The same sum, if each term is one function of an entry of a sorted array."""
    own, (other,) = variable(total.index), unused(1, support_of(total.body))
    for node in (node for node in outside_the_opaque([total.body]) if type(node) is Sorted):
        term = replaced(total.body, {node: node.at(variable(other))})
        if node.children[:2] == (total.children[0], own) and not support_of(term) & own.support:
            return summed(term, other, total.count)
    return None


def _term_by_term(totals: list[Total], region: Region, reasoner: Reasoner) -> Iterator[Truth]:
    """Of two sums over the same entries."""
    for a, b in itertools.permutations(totals, 2):
        if a.children[0] is b.children[0] and a.inner_support == b.inner_support:
            inside, index = typical(a.count, region)
            first, second = a.at(index), b.at(index)
            if reasoner.lemma(
                all_of([definedness(first), definedness(second), compare(first, ">=", second)]), inside
            ):
                yield compare(a, ">=", b)


def _by_cauchy_schwarz(totals: list[Total], region: Region, reasoner: Reasoner) -> Iterator[Truth]:
    """If a, b ≥ 0 and c² = ab at each index, then (Σc)² ≤ Σa·Σb. The count is the sum of 1."""
    index = variable(FIRST_POSITION)
    for count in dict.fromkeys(node_of(total.count) for total in totals):
        own = [total for total in totals if node_of(total.count) is count]
        bodies = {count: ONE} | {total: total.at(index) for total in own}
        positive = [count, *(total for total in own if (_sign_of(total, region, reasoner) or [0])[0] > 0)]
        for (a, b), c in itertools.product(itertools.combinations(positive, 2), bodies):
            is_square = c not in (a, b) and is_zero(
                simplest(bodies[a] * bodies[b] - bodies[c] * bodies[c], region)
            )
            if is_square and reasoner.lemma(all_of([definedness(c), compare(plain(count), ">=")]), region):
                yield compare(plain(a) * b, ">=", plain(c) * plain(c))


def _in_order(
    first: Any, second: Any, region: Region, plain_region: Region, reasoner: Reasoner
) -> Iterator[Truth]:
    """Two entries of one sequence are in order if each step between them is."""
    if type(first) is not type(second) or type(first) not in (Element, Sorted, Total):
        return
    differing = [
        at
        for at, pair in enumerate(zip(first.children, second.children, strict=False))
        if pair[0] is not pair[1]
    ]
    if len(first.children) != len(second.children) or len(differing) != 1:
        return
    (at,) = differing
    low, high = plain(first.children[at]), plain(second.children[at])

    def entry(index: Value) -> Value:
        return first.rebuilt([*first.children[:at], index, *first.children[at + 1 :]])

    is_stated = type(first) is not Element or any(type(fact) is Every for fact in region.facts)
    if not (is_stated and region.is_whole(low) and region.is_whole(high) and entry(high) is second):
        return
    if not reasoner.lemma(compare(low, "<=", high), plain_region):
        return
    if type(first) is Sorted and at == 1:
        if reasoner.lemma(all_of(map(definedness, (first, second))), region):
            yield compare(first, "<=", second)
        return
    # Neighbours would only lead back to this question.
    if not support_of(high - low) and abs(high - low) <= 1:
        return
    between, index = region.extended("k", whole=True)
    inside = between.assuming(compare(index, ">=", low), compare(index, "<", high))
    for how in (">=", "<="):
        step = all_of(
            [
                definedness(entry(index)),
                definedness(entry(index + 1)),
                compare(entry(index), how, entry(index + 1)),
            ]
        )
        if reasoner.lemma(step, inside):
            yield compare(first, how, second)
            return
