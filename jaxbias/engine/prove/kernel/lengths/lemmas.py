"""What is known of the entries of an array of any length, and of sums and maxima over it, at the indices in a goal."""

import itertools
from collections.abc import Iterator
from typing import Any

from jaxbias.engine.prove.kernel.conditions import Truth, all_of, compare
from jaxbias.engine.prove.kernel.lengths.binders import Binder, Every, Largest, Some, Sorted, Total
from jaxbias.engine.prove.kernel.lengths.elements import Element
from jaxbias.engine.prove.kernel.lengths.tuples import typical
from jaxbias.engine.prove.kernel.nodes import outside_the_opaque, support_of, walk
from jaxbias.engine.prove.kernel.opaque import definedness
from jaxbias.engine.prove.kernel.reasoning import Reasoner
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import Value, node_of, plain, variable

MOST_INDICES = 12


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

    def at_its_indices(binder: Binder) -> Iterator[Any]:
        for index in _indices(binder, nodes):
            if reasoner.lemma(
                all_of([compare(index, ">="), compare(index, "<", binder.count)]), plain_region
            ):
                yield binder.at(index)

    universal = [fact for fact in region.facts if type(fact) is Every]
    for fact in universal:
        yield from at_its_indices(fact)
    general = region.knowing_only([*plain_region.facts, *universal])
    for node in nodes:
        if type(node) is Largest and reasoner.lemma(definedness(node), general):
            yield from (compare(node, ">=", entry) for entry in at_its_indices(node))
        if type(node) is Total and (found := _sign_of(node, general, reasoner)):
            side, how = found
            yield compare(node * side, how)
            yield from (compare((node - entry) * side, ">=") for entry in at_its_indices(node))
    for pair in itertools.permutations(nodes, 2):
        yield from _in_order(*pair, general, plain_region, reasoner)


def _indices(binder: Binder, nodes: list[Any]) -> list[Value]:
    """The values of its index at which its body has an entry that is among the nodes."""
    own, found = variable(binder.index), {}
    for pattern, node in itertools.product(_elements_in(binder.body), nodes):
        if type(node) is Element and node.children[0] is pattern.children[0]:
            for general, special in zip(pattern.indices, node.indices, strict=True):
                for side in (1, -1):
                    if not support_of(offset := general - own * side) & own.support:
                        found[node_of((special - offset) * side)] = None
    return list(map(plain, found))[:MOST_INDICES]


def _elements_in(body: Any) -> list[Element]:
    return [node for node in walk([body]) if type(node) is Element]


def _sign_of(total: Total, region: Region, reasoner: Reasoner) -> tuple[int, str] | None:
    """A side of 0 on which all its terms are, and whether it is strictly there."""
    key = total, region.facts, region.low.tobytes(), region.high.tobytes()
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
