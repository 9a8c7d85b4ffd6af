"""From a float that is beside an equation to a ball that has a point exactly on it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from flint import arb, ctx

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.evaluation.arithmetic.balls import NoBallForm

MOST_ENTRIES_TRIED, SECANT_STEPS = 8, 16
# As a share of the entry: the first step, and how far it may move in all.
FIRST_STEP, FURTHEST = 2.0**-60, 2.0**-20

Inputs = list[np.ndarray]


def onto_equations(
    residuals: Callable[[Inputs], np.ndarray], inputs: Inputs, axes: Sequence[Axis]
) -> Inputs | None:
    """With one entry widened so that the residual changes its sign there. None if no entry will do."""
    found = residuals(inputs)
    if all(ball.is_zero() for ball in found):
        return inputs
    if len(found) > 1:
        raise NoBallForm("several equations at once")
    entries = [
        (which, at)
        for which, axis in enumerate(axes)
        if axis.continuous and axis.separable
        for at in np.ndindex(inputs[which].shape)
    ]

    def with_entry(which: int, at: tuple[int, ...], ball: arb) -> Inputs:
        changed = inputs[which].copy()
        changed[at] = ball
        return [*inputs[:which], changed, *inputs[which + 1 :]]

    middles: dict[Any, arb] = {(which, at): inputs[which].item(at).mid() for which, at in entries}
    for which, at in sorted(middles, key=lambda entry: -abs(middles[entry]))[:MOST_ENTRIES_TRIED]:
        axis, moved = axes[which], partial(with_entry, which, at)
        root = _bracket(lambda ball: residuals(moved(ball))[0], middles[which, at])  # noqa: B023
        low, high = (float(np.broadcast_to(end, inputs[which].shape)[at]) for end in axis.limits)
        if root is not None and (axis.fixed or low <= root <= high):
            return moved(root)
    return None


def _bracket(residual: Callable[[arb], Any], start: arb) -> arb | None:
    """Balls decide no comparison that could go either way, so a finite residual on the result has no jump there."""
    before, x = (start * (1 + arb(FIRST_STEP))).mid(), start
    earlier = residual(before).mid()
    for _ in range(SECANT_STEPS):
        if (now := residual(x).mid()) == earlier or not now.is_finite():
            break
        before, earlier, x = x, now, (x - now * (x - before) / (now - earlier)).mid()
    if not abs(x - start) <= FURTHEST * abs(start):
        return None
    # A rounded constant in the equation blurs its root.
    for bits in (ctx.prec - 32, 44, 30):
        radius = abs(x) * arb(2) ** -bits
        ends = (x - radius).mid(), (x + radius).mid()
        if residual(ends[0]) * residual(ends[1]) < 0 and residual(ends[0].union(ends[1])).is_finite():
            return ends[0].union(ends[1])
    return None
