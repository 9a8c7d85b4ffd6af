"""The rule for an order of approximation: on each line, the error over the rate must stay bounded."""

from typing import Literal

import numpy as np

from jaxbias.engine.judge.trends import Trend

# The noise of a value in a trend, in estimated roundings.
ROUNDINGS_OF_NOISE = 4
# An error that stops falling below the range is more likely the floor of a numerical method than a missed term.
STILL_FALLING = 0.25
# A rate whose slope moves by more than this has a slow factor, such as a logarithm.
NO_POWER = 1e-3
# A rate with a slope below the first must fall by the second over the range. Otherwise a wrong limit, which only
# adds a constant to the error, fits as well as the right one.
GENTLE_SLOPE, LEAST_FALL = 0.25, 10.0

BOUNDED = "settles", "fades", "silent"


def is_slow(sizes: np.ndarray, rates: np.ndarray) -> bool:
    return bool(np.ptp(np.diff(np.log(rates)) / np.diff(np.log(sizes))) > NO_POWER)


def hardly_falls(sizes: np.ndarray, rates: np.ndarray) -> bool:
    """`sizes` ascend, so the limit is at the start. A rate that does not fall at all claims no limit."""
    fall = rates[-1] / rates[0]
    return bool(1 < fall < min(LEAST_FALL, (sizes[-1] / sizes[0]) ** GENTLE_SLOPE))


def of_a_sample(seen: Trend, ratios: np.ndarray, *, may_refute: bool) -> Trend:
    """For the worst error of a sample, which wanders. It is enough that the half nearer the limit sets no record.

    Its wandering could also hide a bend, so only the extreme points of a vector may refute.
    """
    near, far = (half.max() for half in np.array_split(ratios, [len(ratios) // 2]))
    settles = seen.kind == "unclear" and len(ratios) > 2 and near <= far
    return seen._replace(kind="settles" if settles else seen.kind, steady=seen.steady and may_refute)


def rule(
    seen: Trend, beyond: Trend | None, order: float, *, agrees: bool = True, is_flat: bool = False
) -> Literal["met", "broken", "undecided"]:
    """From the trend on the range, and the one with points beyond it, if balls could follow it there.

    `agrees` says that an error which is all noise may be taken for none, and `is_flat` that the rate `hardly_falls`.
    """
    diverges = beyond is not None and beyond.kind == "grows"
    if seen.kind == "silent" and not agrees:
        return "undecided"
    if seen.kind in BOUNDED:
        if beyond is None or (is_flat and diverges):
            return "undecided" if is_flat and seen.kind != "silent" else "met"
        return "undecided" if diverges and order - beyond.growth > STILL_FALLING else "met"
    if beyond is not None and beyond.kind in BOUNDED:
        return "met"
    return (
        "broken" if seen.kind == "grows" and (diverges or (beyond is None and seen.steady)) else "undecided"
    )
