"""A claim's values at single points, as exact formulas. Algebra settles a tie there, which no ball can."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import arb

from jaxbias.engine.evaluation.program import Site
from jaxbias.engine.prove.kernel.budget import Budget, NoRule, OutOfTime, TooLarge
from jaxbias.engine.prove.kernel.conditions import ball_at
from jaxbias.engine.prove.kernel.entries import Undecided, as_partial, finite
from jaxbias.engine.prove.kernel.points import simplest, truth_at, without_ties
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.unfolding import Unfolding


class Unsettled(Exception):
    pass


def settle(
    sites: Sequence[Site], combine: Callable[[list[Any]], dict[str, Any]], budget: Budget
) -> dict[str, arb]:
    """What `combine` makes of the outputs at each site, as balls. What cancels is exactly 0."""
    try:
        found = combine([_outputs(site, budget) for site in sites])
        if not all(truth_at(entry.needs, {}, budget) for entry in found.values()):
            raise Unsettled
        balls = {
            name: ball_at(simplest(without_ties(entry.value, budget), budget), {})
            for name, entry in found.items()
        }
    except (NoRule, OutOfTime, TooLarge, RecursionError, Undecided):
        raise Unsettled from None
    if not all(ball.is_finite() for ball in balls.values()):
        raise Unsettled
    return balls


def _outputs(site: Site, budget: Budget) -> dict[str, np.ndarray]:
    program, region = site.program.exact, Region.of_one_point(budget)
    if program.has_equations or not all(axis.separable for axis in site.program.claim.over.values()):
        raise Unsettled  # A float is not exactly on an equation, a sphere or a simplex.
    unfolding = Unfolding(program.named, region)
    outputs = unfolding.run(program.jaxpr, *program.inputs(unfolding, site.arguments).values(), site.root)
    partials = np.frompyfunc(lambda entry: as_partial(finite(entry)), 1, 1)
    return {
        name: np.asarray(partials(array), object) for name, array in zip(program.shapes, outputs, strict=True)
    }
