"""Means with their 95% intervals."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

RESAMPLES = 200

Estimate = dict[str, float]
"""`value`, `low` and `high`. The ends are NaN where there is too little to tell."""


def mean_of(values: np.ndarray) -> Estimate:
    values = np.asarray(values, float)
    count = len(values)
    mean = float(values.mean()) if count else np.nan
    reach = float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count)) if count > 1 else np.nan
    return {"value": mean, "low": mean - reach, "high": mean + reach}


def bootstrapped(statistic: Callable[[np.ndarray], float], count: int) -> Estimate:
    """`statistic` takes the numbers of the users to use. The resamples give only a spread: their mean is biased."""
    random = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        value = float(statistic(np.arange(count)))
        reach = 1.96 * float(
            np.std([statistic(random.integers(count, size=count)) for _ in range(RESAMPLES)])
        )
    return {"value": value, "low": value - reach, "high": value + reach}
