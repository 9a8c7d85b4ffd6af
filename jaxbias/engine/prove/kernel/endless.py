"""A region with no end, mapped onto boxes."""

import itertools

import numpy as np

from jaxbias.engine.prove.kernel.conditions import Truth, compare
from jaxbias.engine.prove.kernel.nodes import substituted, support_of, variables_in
from jaxbias.engine.prove.kernel.reasoning import Goals
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import variable

MOST_MAPPED = 4


def without_the_untied(goal: Truth, region: Region) -> Region:
    """A variable with no end that has no bearing on the goal gets one value, and loses its facts."""
    for index in variables_in(region.endless & ~region.tied_to(support_of(goal))):
        value = float(np.clip(0, region.low[index], region.high[index]))
        region = region.with_range(index, value, value)
    return region


def on_boxes(goal: Truth, region: Region) -> Goals | None:
    """Each half-line is its end, plus or minus t/(1 − t) for t from 0 up to 1. A whole line is two of them."""
    indices = variables_in(region.endless)
    if len(indices) > MOST_MAPPED:
        return None
    halves, box, goals = [], region.knowing_only(()), []
    for index in indices:
        (low, high), away = region.ends(index), variable(index) / (1 - variable(index))
        ends = [low + away] if low is not None else [high - away] if high is not None else [away, -away]
        halves.append([(index, value) for value in ends])
        box = box.with_range(index, 0.0, 1.0)
    for values in map(dict, itertools.product(*halves)):
        facts = [substituted(fact, values) for fact in region.facts]
        goals.append(
            (
                substituted(goal, values),
                box.assuming(*facts, *(compare(variable(at), "<", 1) for at in indices)),
            )
        )
    return goals
