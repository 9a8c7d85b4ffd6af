"""Each value against the running extreme of the values before it, along the first axis."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxbias.engine.claims.relations import Monotone
from jaxbias.engine.evaluation.tolerance import Tolerance, relative_rounding
from jaxbias.engine.verify.judges.evidence import Evidence, Judgement, in_tolerances


class Leader(NamedTuple):
    """The running maximum before each value, and its position on the line. It is −∞ before the first."""

    value: np.ndarray
    position: np.ndarray


def judge_monotone(
    evidence: Evidence,
    tolerance: Tolerance,
    relation: Monotone,
    start: int = 0,
    earlier: Leader | None = None,
) -> tuple[Judgement, Leader]:
    """Also returns the leader at the end, to pass as `earlier` with the next piece of a long line."""
    valid, values = evidence.valid, relation.direction * evidence.observed
    leader, last = _leaders(values, valid, start, earlier)
    # For exact values these three are the same. For intervals, each side takes its own worst case.
    highest_top, highest_floor = leader, leader
    if evidence.half_width is not None:
        highest_top, _ = _leaders(values + evidence.agree_width, valid, start, None)
        highest_floor, _ = _leaders(values - evidence.refute_width, valid, start, None)

    judged = valid & (leader.value > -np.inf)
    reference = np.where(judged, leader.value, np.nan)
    allowed = tolerance.allowed(reference)
    certain_fall = highest_floor.value - (values + evidence.refute_width)
    possible_fall = highest_top.value - (values - evidence.agree_width)
    broken = judged & (certain_fall > allowed + tolerance.doubt(reference))
    if earlier is not None or evidence.half_width is None:
        against = leader.position
    else:
        against = np.where(broken, highest_floor.position, leader.position)
        reference = np.where(broken, np.take_along_axis(values, against, axis=0), reference)
    margin = in_tolerances(reference - values, allowed, judged)

    met = possible_fall <= allowed
    if relation.strict:
        met = -possible_fall > tolerance.rounding
        if not _fades_into_rounding(values, reference, tolerance):
            broken |= judged & (certain_fall >= 0) & (values == reference)
        margin = np.where(met | (margin < 0), margin, np.minimum(margin, 0.0))
    return Judgement(
        reference=relation.direction * reference,
        margin=margin,
        broken=broken,
        undecided=judged & ~met & ~broken,
        against=against,
    ), last


def _leaders(
    values: np.ndarray, valid: np.ndarray, start: int, earlier: Leader | None
) -> tuple[Leader, Leader]:
    if earlier is None:
        earlier = Leader(np.full(values.shape[1:], -np.inf), np.zeros(values.shape[1:], dtype=int))
    line = np.concatenate([earlier.value[None], np.where(valid, values, -np.inf)])
    running = np.maximum.accumulate(line, axis=0)
    steps = np.arange(start - 1, start + len(values)).reshape(-1, *[1] * (values.ndim - 1))
    index = np.where(line == running, steps, -1)
    index[0] = earlier.position
    index = np.maximum.accumulate(index, axis=0)
    return Leader(running[:-1], index[:-1]), Leader(running[-1], index[-1])


def _fades_into_rounding(values: np.ndarray, reference: np.ndarray, tolerance: Tolerance) -> bool:
    """Whether some steps are nearly too small to see, so that a tie may be saturation, as of tanh."""
    step = np.abs(values - reference)
    underflow = float(jnp.finfo(tolerance.inner_dtype).tiny) ** 0.75
    faint = np.sqrt(relative_rounding(tolerance.inner_dtype)) * np.abs(values) + underflow
    return bool(np.any((step > 0) & (step < faint)))
