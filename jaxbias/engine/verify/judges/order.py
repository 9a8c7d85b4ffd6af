"""The order of an approximation: the log–log slope of its error, along the first axis."""

import numpy as np

from jaxbias.engine.evaluation.tolerance import Tolerance
from jaxbias.engine.verify.judges.evidence import Evidence, Judgement

# Higher-order terms bend the line, so a fitted slope may fall this far short of the order.
SLOPE_SLACK = 0.1
# An error enters the fit once it is this many times its own uncertainty.
CLEAR = 32
WINDOW_RATIO = 4
WINDOW_POINTS = 3


def judge_order(evidence: Evidence, tolerance: Tolerance, coordinates: np.ndarray, order: float) -> Judgement:
    """Fit each line where its error first stands clear of the tolerance, which is nearest the limit."""
    predicted = evidence.predicted
    assert predicted is not None
    size = np.abs(coordinates).astype(float).reshape(-1, *[1] * (predicted.ndim - 1))
    signed = evidence.observed - predicted
    error, allowed = np.abs(signed), tolerance.allowed(predicted)
    noise = tolerance.rounding + tolerance.doubt(predicted) + evidence.refute_width
    within = ~evidence.valid | (error + evidence.agree_width <= allowed)
    beyond = evidence.valid & (error - evidence.refute_width > allowed + tolerance.doubt(predicted))

    window = _window(beyond & (size > 0) & (error > CLEAR * noise), size)
    count = window.sum(axis=0)
    log_size, log_error = np.log(np.where(window, size, 1.0)), np.log(np.where(window, error, 1.0))
    centred = np.where(window, log_size - log_size.sum(axis=0) / count, 0.0)
    weights = centred / np.sum(centred**2, axis=0)
    slope = np.sum(weights * log_error, axis=0)
    slope_noise = np.sum(np.abs(weights) * np.where(window, noise / (error - noise), 0.0), axis=0)

    first = np.argmin(np.where(window, size, np.inf), axis=0, keepdims=True)
    first_size, first_error = (
        np.take_along_axis(np.exp(logs), first, axis=0) for logs in (log_size, log_error)
    )
    required = order - SLOPE_SLACK
    envelope = allowed + 2 * first_error * (size / first_size) ** required
    below_window_agrees = np.all(
        within | (size >= first_size) | (error + evidence.agree_width <= envelope), axis=0
    )
    met = np.all(within, axis=0) | ((slope - slope_noise >= required) & below_window_agrees)

    one_sign = np.abs(np.sum(np.sign(signed), axis=0, where=window)) == count
    limit_slope = np.maximum(slope, _slope_at_zero(window, size, log_size, log_error))
    too_low = (count >= WINDOW_POINTS) & one_sign & (limit_slope + slope_noise < required)

    # A line's verdict sits at the first point of its fit, or at its worst point if it has no fit.
    worst = np.argmax(np.where(evidence.valid, error / allowed, -1.0), axis=0, keepdims=True)
    line_point = np.arange(len(size)).reshape(size.shape) == np.where(count > 0, first, worst)
    judged = line_point & evidence.valid & (np.sum(evidence.valid & (size > 0), axis=0) > 1)
    wrong_at_zero = beyond & (size == 0)
    margin = np.where(np.isfinite(slope), (slope - required) / SLOPE_SLACK, np.where(met, 1.0, 0.0))
    broken = (judged & too_low) | wrong_at_zero
    return Judgement(
        reference=predicted,
        margin=np.where(
            wrong_at_zero, 1 - np.minimum(error / allowed, 1e300), np.where(judged, margin, np.nan)
        ),
        broken=broken,
        undecided=judged & ~met & ~broken,
        slope=np.where(judged, slope, np.nan),
    )


def _window(clear: np.ndarray, size: np.ndarray) -> np.ndarray:
    candidates = np.where(clear, size, np.inf)
    smallest = np.sort(candidates, axis=0)[:WINDOW_POINTS]
    return clear & (candidates <= np.maximum(smallest[0] * WINDOW_RATIO, smallest[-1]))


def _slope_at_zero(
    window: np.ndarray, size: np.ndarray, log_size: np.ndarray, log_error: np.ndarray
) -> np.ndarray:
    """The local slope, extrapolated to 0. If it still climbs there, the grid is too far from the limit."""
    by_size = np.argsort(np.where(window, size, np.inf), axis=0)
    last = np.maximum(window.sum(axis=0, keepdims=True) - 1, 0)
    anchors = np.take_along_axis(by_size, np.concatenate([0 * last, last // 2, last]), axis=0)
    x, y = (np.take_along_axis(logs, anchors, axis=0) for logs in (log_size, log_error))
    near, far = np.diff(y, axis=0) / np.diff(x, axis=0)
    near_size, far_size = np.exp((x[:-1] + x[1:]) / 2)
    return near + np.maximum(near - far, 0) * near_size / (far_size - near_size)
