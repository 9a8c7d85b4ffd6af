"""Confidence intervals for a mean, and the tail check that says whether one can be trusted."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from jaxbias.engine.drawing import GROUPS, Groups

SAFE_TAIL_SHAPE, MAX_TAIL_SHAPE = 0.2, 0.5
WIDENING_AT_THE_LIMIT = 4
FEW_DISTINCT_VALUES = GROUPS // 8
# A tail also passes if its largest draw moves the mean by at most this many standard errors.
NEGLIGIBLE_AMONG_FEW = 0.1
NEGLIGIBLE = 0.01


class Estimate(NamedTuple):
    mean: np.ndarray
    half_width: np.ndarray
    constant: np.ndarray
    """All draws were equal, to rounding."""
    heavy: np.ndarray
    """The tail check failed, so the interval is not to be trusted."""


def estimate(
    groups: Groups, draws: int, risk: float, bounds: tuple[float, float] | None, rounding: float
) -> Estimate:
    """The mean, with an interval that misses it with chance `risk`. `rounding` is relative."""
    highest, lowest = groups.highest.max(axis=-1), groups.lowest.min(axis=-1)
    constant = highest - lowest <= rounding * np.maximum(np.abs(highest), np.abs(lowest))
    mean = np.clip(groups.total.sum(axis=-1) / draws, lowest, highest)
    if bounds:
        half_width = _empirical_bernstein(groups, mean, draws, risk, bounds, rounding)
        return Estimate(mean, half_width, constant, np.zeros_like(constant))

    # In units of the draws' range, so that squares neither overflow nor underflow.
    unit = np.where(constant, 1.0, highest - lowest)
    deviations = (groups.total * (GROUPS / draws) - mean[..., None]) / unit[..., None]
    spread = deviations.std(axis=-1, ddof=1)
    standard_error = spread * unit / math.sqrt(GROUPS)
    skewness = np.abs(np.mean(deviations**3, axis=-1)) / np.maximum(spread**3, 1e-300) / math.sqrt(GROUPS)
    quantile = -stdtrit(GROUPS - 1, risk / 2)
    # The Cornish–Fisher term: a skewed mean reaches further than a normal one.
    half_width = standard_error * (quantile + skewness * (2 * quantile**2 + 1) / 6)
    excursions = groups.highest - mean[..., None], mean[..., None] - groups.lowest
    shape = np.maximum(*(_shape_that_matters(side, standard_error * draws) for side in excursions))
    # A heavy tail passes the check just when its large draws are missing, and its mean is then off by more
    # than its spread shows. So an interval widens as k̂ nears the limit.
    half_width *= np.interp(shape, [SAFE_TAIL_SHAPE, MAX_TAIL_SHAPE], [1, WIDENING_AT_THE_LIMIT])
    return Estimate(mean, half_width, constant, ~(shape < MAX_TAIL_SHAPE) & ~constant)


def tail_shape(sorted_maxima: np.ndarray) -> np.ndarray:
    """The Pareto shape k̂, from the L-skewness of block maxima, which share it (Hosking et al., 1985)."""
    count = sorted_maxima.shape[-1]
    rank = np.arange(count)
    values = sorted_maxima - sorted_maxima[..., :1]
    first, second = rank / (count - 1), rank * (rank - 1) / ((count - 1) * (count - 2))
    scale, skew = values @ (2 * first - 1), values @ (6 * second - 6 * first + 1)
    c = 2 / (3 + skew / np.where(scale > 0, scale, 1.0)) - math.log(2) / math.log(3)
    return np.where(scale > 0, -(7.8590 * c + 2.9554 * c**2), -np.inf)


def _shape_that_matters(excursions: np.ndarray, error_of_sum: np.ndarray) -> np.ndarray:
    maxima = np.sort(excursions, axis=-1)
    # Ties and near ties make k̂ meaningless: counts whose maxima are nearly all 7, with a few 8s, look heavy.
    few_values = np.count_nonzero(np.diff(maxima, axis=-1), axis=-1) < FEW_DISTINCT_VALUES
    negligible = np.where(few_values, NEGLIGIBLE_AMONG_FEW, NEGLIGIBLE) * error_of_sum
    return np.where(maxima[..., -1] < negligible, -np.inf, tail_shape(maxima))


def _empirical_bernstein(
    groups: Groups, mean: np.ndarray, draws: int, risk: float, bounds: tuple[float, float], rounding: float
) -> np.ndarray:
    """Theorem 4 of Maurer and Pontil, arXiv 0907.3740, on each side."""
    low, high = bounds
    mean_square = groups.squares.sum(axis=-1) / draws
    variance = np.maximum(mean_square - ((mean - low) / (high - low)) ** 2, 0) + rounding * mean_square
    confidence = math.log(4 / risk) / (draws - 1)
    return (high - low) * (np.sqrt(2 * variance * confidence) + 7 * confidence / 3)
