"""Induction on a whole variable that counts the steps of loops, or the terms of sums.

The claim itself is tried as the invariant, and so is what each step keeps: a sign, a value, a side of the start, or
the sum of a row.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel.conditions import Truth, all_of, compare
from jaxbias.engine.prove.kernel.lengths.binders import Every
from jaxbias.engine.prove.kernel.loops.recurrence import State
from jaxbias.engine.prove.kernel.nodes import outside_the_opaque, replaced, substituted, support_of
from jaxbias.engine.prove.kernel.opaque import Fold, definedness
from jaxbias.engine.prove.kernel.reasoning import Reduction, Step
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import Variable, linear_form, node_of

MOST_STEPS_APART, MOST_UNROLLED = 8, 2**12


def inductions(goal: Truth, region: Region) -> Iterator[Reduction]:
    counts = (_counted_by(node) for node in outside_the_opaque([goal]) if isinstance(node, Fold))
    for own in dict.fromkeys(filter(None, counts)):
        first, index = region.ends(own.index)[0], own.index
        if first is None or not region.whole[index]:
            continue
        # A fact about the variable need not hold at its earlier values, unless it is about every entry up to there.
        line = region.with_range(index, region.low[index], np.inf, whole=True)
        kept = [fact for fact in region.facts if type(fact) is Every and _counted_by(fact) is own]

        def at(value: Any, truths: list[Truth], index: int = index) -> Truth:
            return substituted(all_of(truths), {index: value})

        # What is nowhere false may still have no value, and the next step could then not rely on it.
        claimed = [definedness(goal), goal]
        base = line.with_range(index, line.low[index], line.low[index], whole=True).assuming(at(first, kept))
        yield Reduction(
            Step(
                "induction",
                "By induction on {}: it is true at {}, and each step keeps it.",
                [own, first],
                region,
            ),
            [
                (at(first, claimed), base),
                (at(own + 1, claimed), line.assuming(*kept, at(own + 1, kept), *claimed)),
            ],
        )


def aligned(goal: Truth, region: Region) -> tuple[Truth, Region | None]:
    """With the last steps of a loop or a sum written out, until it has the count of the shortest of its family."""
    for _ in range(MOST_STEPS_APART):
        families = defaultdict(list)
        for node in outside_the_opaque([goal, *region.facts]):
            if isinstance(node, Fold) and type(node) is not Every:
                varying = node_of(node.count - linear_form(node.count)[0])
                families[node.family, varying].append(node)
        longer: dict[Any, Any] = {}
        for nodes in families.values():
            shortest = min(nodes, key=lambda node: linear_form(node.count)[0])
            if region.truth(compare(shortest.count, ">=", shortest.least_count)) is True:
                gaps = {node: linear_form(node.count - shortest.count)[0] for node in nodes}
                longer |= {
                    node: node.last_step() for node, gap in gaps.items() if 0 < gap <= MOST_STEPS_APART
                }
        if not longer:
            break
        goal, narrower = (
            replaced(goal, longer),
            region.knowing_only(()).assuming(*(replaced(fact, longer) for fact in region.facts)),
        )
        if narrower is None:
            return goal, None
        region = narrower
    return goal, region


def unrolled(goal: Truth, region: Region) -> Iterator[Reduction]:
    """A loop of a fixed length, whose invariants were not enough."""
    fixed = [node for node in outside_the_opaque([goal]) if type(node) is State and type(node.count) is fmpq]
    if fixed and all(node.count <= MOST_UNROLLED for node in fixed):
        ends = {
            key: key[0].after(key[1], most_unrolled=MOST_UNROLLED)
            for key in {(x.recurrence, x.count) for x in fixed}
        }
        steps = {node: ends[node.recurrence, node.count][node.entry] for node in fixed}
        yield Reduction(Step("algebra"), [(replaced(goal, steps), region)])


def _counted_by(fold: Any) -> Variable | None:
    """The variable that is its count, but for a constant, and is nowhere else in it."""
    (own, share), *others = linear_form(fold.count)[1].items() or [(None, 0)]
    return (
        own
        if type(own) is Variable and share == 1 and not others and not fold.inner_support & support_of(own)
        else None
    )
