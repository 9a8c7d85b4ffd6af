"""A grid of a domain's extreme points: those of each vector, against each other and the round numbers of each range."""

import math

import numpy as np

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.claim import Claim

EXTREMES_OF_AN_AXIS = 6, 128
LONGEST_LINE = 257
COUPLED_VALUES = 1024


def edge_axes(claim: Claim, affordable: int) -> dict[str, Axis] | None:
    """Of about `affordable` points. None if they would add nothing to the claim's own grid, or be far too many."""
    along, budget = claim.relation.along, claim.budget
    sampled = [name for name, axis in claim.over.items() if axis.sampled and not axis.fixed]
    lines = [name for name, axis in claim.over.items() if axis.has_gaps and name not in (*sampled, along)]
    room = budget.landmarks[bool(sampled)]
    if not (sampled or (lines and room > 1)):
        return None
    for landmarks in (_share(room, len(lines), 3, 4 if sampled else 32), 2, 1):
        over = {
            name: axis.coarser(LONGEST_LINE) if name == along else axis.extremes(landmarks)
            for name, axis in claim.over.items()
        }
        coupled = [name for name in claim.coupled if name in lines and budget.coupled_values]
        along_the_range = _share(COUPLED_VALUES, len(coupled), 8, budget.coupled_values)
        over |= {name: claim.over[name].towards_its_ends(along_the_range) for name in coupled}
        others = math.prod(axis.size for name, axis in over.items() if name not in sampled)
        each = _share(min(affordable, 2**16) / others, len(sampled), *EXTREMES_OF_AN_AXIS)
        # Many vectors would make too many combinations, so only the first few get more than their centre and ends.
        counts = (each if rank < 4 else 3 if rank < 7 else 1 for rank in range(len(sampled)))
        over |= {name: claim.over[name].extremes(count) for name, count in zip(sampled, counts, strict=True)}
        if math.prod(axis.size for axis in over.values()) <= budget.extremes:
            return over
    return None


def _share(combinations: float, axes: int, least: int, most: int) -> int:
    return int(np.clip(combinations ** (1 / max(axes, 1)), least, most))
