"""A quantile, with an interval from order statistics. It needs nothing of the law: no mean, and no density."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxbias.engine.claims.statistics.base import (
    Bounds,
    Draws,
    Groups,
    Statistic,
    Summary,
    counted,
    library_of,
)
from jaxbias.runtime.checks import proper_fraction

# In standard errors of the rank. An interval reaches some 6 of them, from a rank that wanders as far.
REACH = 14
DRAWS_FOR_A_SPREAD = 1_024
NORMAL_QUARTILES = 1.349


class Window:
    """The order statistics around a quantile. Draws further out are only counted, so some 14·√n are kept."""

    def __init__(self, level: float) -> None:
        self._level, self._count, self._below = level, 0, 0
        self._low, self._high = -math.inf, math.inf
        self._values: np.ndarray = np.zeros(0)
        self._repeats: np.ndarray = np.zeros(0)
        self._unsorted: list[np.ndarray] = []
        self._waiting = 0
        self._first = np.zeros(0)

    def add(self, draws: np.ndarray) -> None:
        if len(self._first) < DRAWS_FOR_A_SPREAD:
            self._first = np.concatenate([self._first, draws[: DRAWS_FOR_A_SPREAD - len(self._first)]])
        below = draws < self._low
        self._count, self._below = self._count + len(draws), self._below + int(np.count_nonzero(below))
        self._unsorted.append(draws[~below & (draws <= self._high)])
        self._waiting += len(self._unsorted[-1])
        if self._waiting > len(self._values) + DRAWS_FOR_A_SPREAD:
            self._narrow()

    def at(self, ranks: np.ndarray) -> np.ndarray:
        """The order statistics of these ranks, counted from 1. Beyond those that are known, they are infinite."""
        self._narrow()
        places = np.searchsorted(self._below + np.r_[0, np.cumsum(self._repeats)], ranks)
        return np.r_[-np.inf, self._values, np.inf][places]

    @property
    def spread(self) -> float:
        """From the quartiles, scaled to be the deviation of a normal law."""
        quartiles = np.quantile(self._first, [0.25, 0.75], method="nearest") if len(self._first) else [0.0]
        return float(np.nan_to_num(np.ptp(quartiles), posinf=0)) / NORMAL_QUARTILES

    def _narrow(self) -> None:
        if not self._waiting:
            return
        values, places = np.unique(np.concatenate([self._values, *self._unsorted]), return_inverse=True)
        repeats = np.bincount(places, np.r_[self._repeats, np.ones(self._waiting)])
        ranks = self._below + np.cumsum(repeats)
        reach = REACH * (math.sqrt(self._count * self._level * (1 - self._level)) + REACH / 2)
        first, last = np.searchsorted(ranks[:-1], self._count * self._level + np.array([-reach, reach]))
        self._low = values[first] if first else self._low
        self._high = values[last] if last < len(values) - 1 else self._high
        self._below += int(repeats[:first].sum())
        self._values, self._repeats = values[first : last + 1].copy(), repeats[first : last + 1].copy()
        self._unsorted, self._waiting = [], 0


@dataclass(frozen=True)
class Quantile(Statistic):
    """The least x with P(X ≤ x) ≥ q, for `statistic=`. It works where no mean exists, and a draw may be infinite.

    The interval lies between two order statistics. Where the law has a gap at q, as a die has at its median,
    `equals` is `inconclusive`. Against a formula that names `key`, the two intervals are added.

    Args:
        q: Between 0 and 1. The median is 0.5.

    Example:
        >>> import jax, jaxbias as jb
        >>> median = jb.Claim(
        ...     "median", "A Cauchy law has its median at its centre.", {"centre": jb.Range(2.0, 3.0, points=2)},
        ...     lambda centre, key: centre + jax.random.cauchy(key), jb.equals(lambda centre: centre),
        ...     statistic=jb.Quantile(0.5),
        ... )
        >>> jb.verify(median).verdict
        'holds'
    """

    q: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "q", proper_fraction(self.q, "a quantile's q"))

    @property
    def on_device(self) -> bool:
        return False

    def empty(self, *shape: int) -> Groups:
        windows = [Window(self.q) for _ in range(math.prod(shape))]
        return super().empty(*shape) | {"window": np.array(windows, dtype=object).reshape(*shape, 1)}

    def reduce(self, draws: Draws, bounds: Bounds) -> dict[str, Any]:
        return super().reduce(draws, bounds) | {"draws": counted(draws, draws["observed"], np.nan)}

    def merge(self, groups: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
        windows = groups["window"]
        for window, draws in zip(windows.flat, more["draws"].reshape(windows.size, -1), strict=True):
            window.add(draws[~np.isnan(draws)])
        return super().merge(groups, more) | {"window": windows}

    def summarise(self, groups: Groups, risk: float, bounds: Bounds, dtype: np.dtype) -> Summary:
        from scipy.stats import binom

        count, windows = groups["count"].sum(axis=-1), groups["window"]
        ranks = (
            np.ceil(count * self.q),
            binom.ppf(risk / 2, count, self.q),
            binom.isf(risk / 2, count, self.q) + 1,
        )
        found = [
            [*window.at(own), window.spread]
            for window, own in zip(windows.flat, np.stack(ranks, axis=-1).reshape(-1, 3), strict=True)
        ]
        value, low, high, spread = np.transpose(found).reshape(4, *count.shape)
        highest, lowest = groups["highest"].max(axis=-1), groups["lowest"].min(axis=-1)
        value = np.where(np.isnan(highest), np.nan, value)
        return Summary(value, low, high, count, spread, highest - lowest, guaranteed=True).unless_empty()

    def of(self, draws: Draws) -> dict[str, Any]:
        observed = draws["observed"]
        return {
            "observed": library_of(observed).nanquantile(counted(draws, observed, np.nan), self.q, axis=-1)
        }

    def __str__(self) -> str:
        return "median" if self.q == 0.5 else f"{self.q:.10g} quantile"
