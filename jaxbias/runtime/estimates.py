"""A number with its interval, and ways to get one at 95%."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, logit, stdtrit

RESAMPLES = 200


class Estimate(dict[str, Any]):
    """Of a number or an array. The ends are NaN where there is too little to tell. Results store it as a dict."""

    def __init__(self, value: Any, low: Any, high: Any) -> None:
        super().__init__(value=value, low=low, high=high)

    @classmethod
    def around(cls, value: Any, half_width: Any) -> "Estimate":
        return cls(value, value - half_width, value + half_width)

    @property
    def value(self) -> Any:
        return self["value"]

    @property
    def low(self) -> Any:
        return self["low"]

    @property
    def high(self) -> Any:
        return self["high"]

    @property
    def half_width(self) -> Any:
        """None if there is no interval."""
        return None if np.isnan(self.high).all() else (self.high - self.low) / 2

    def clipped(self, low: float, high: float) -> "Estimate":
        return self.map(lambda end: np.clip(end, low, high))

    def map(self, change: Callable[[Any], Any]) -> "Estimate":
        return Estimate(*map(change, self.values()))


def mean_of(values: np.ndarray) -> Estimate:
    values = np.asarray(values, float)
    count = len(values)
    mean = float(values.mean()) if count else np.nan
    reach = float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count)) if count > 1 else np.nan
    return Estimate.around(mean, reach)


def bootstrapped(statistic: Callable[[np.ndarray], float], count: int) -> Estimate:
    """`statistic` takes the numbers of the cases to use. The resamples give only a spread: their mean is biased."""
    random = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        value = float(statistic(np.arange(count)))
        reach = 1.96 * float(
            np.std([statistic(random.integers(count, size=count)) for _ in range(RESAMPLES)])
        )
    return Estimate.around(value, reach)


def jackknife_variance(without_each: np.ndarray) -> Any:
    """Of a statistic, from its values without each group in turn, which lie along the first axis."""
    return (len(without_each) - 1) * np.var(without_each, axis=0)


def jackknifed(value: Any, without_each: np.ndarray) -> Estimate:
    if (count := len(without_each)) < 2:
        return Estimate.around(value, np.nan)
    return Estimate.around(value, stdtrit(count - 1, 0.975) * np.sqrt(jackknife_variance(without_each)))


def share_of(values: np.ndarray) -> Estimate:
    """The mean of values from 0 to 1. Its interval is even in the log-odds, and so stays between them."""
    mean = mean_of(values)
    if not 0 < mean.value < 1:
        return mean
    reach = (mean.high - mean.value) / (mean.value * (1 - mean.value))
    return Estimate(mean.value, *map(float, expit(logit(mean.value) + np.array([-reach, reach]))))


def positive_mean_of(values: np.ndarray) -> Estimate:
    """Its interval is even in the logarithm, and so stays above 0."""
    mean = mean_of(values)
    factor = float(np.exp((mean.high - mean.value) / mean.value)) if mean.value > 0 else 1.0
    return Estimate(mean.value, mean.value / factor, mean.value * factor)


def paired_mean(differences: np.ndarray, risk: float = 0.05, noise: float = 0.0) -> Estimate:
    """Along the first axis. A few outcomes can agree by luck, so one more trial of variance `noise` is counted."""
    count, mean = len(differences), differences.mean(axis=0)
    if count < 2:
        return Estimate.around(mean, np.nan)
    variance = differences.var(axis=0, ddof=1) + noise / (count - 1)
    return Estimate.around(mean, stdtrit(count - 1, 1 - risk / 2) * np.sqrt(variance / count))
