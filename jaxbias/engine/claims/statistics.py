"""What a random claim is about. A statistic reduces the draws, and gives its own estimate and interval.

Draw i belongs to group i mod GROUPS. The groups' means give the spread of the overall mean, and their
extremes give the shape of the tails, so no draw is kept and nothing depends on the chunks.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import betaincinv, stdtrit

from jaxbias.engine.claims.tails import WIDENING_AT_THE_LIMIT, widening
from jaxbias.runtime.estimates import Estimate

GROUPS = 256

Bounds = tuple[float, float] | None
Groups = dict[str, np.ndarray]
"""What is kept of the draws: each of `Statistic.kept`, with the group as its last axis."""


class Reduction(NamedTuple):
    start: float
    merge: str
    """The name that NumPy and JAX both have for it."""


class Summary(NamedTuple):
    estimate: Estimate
    spread: np.ndarray
    """Of one draw."""
    constant: np.ndarray
    """All draws were equal, to rounding."""
    widening: np.ndarray
    """What the tails have multiplied the interval by. It is infinite where they are too heavy to trust it."""
    event: np.ndarray
    """The draws are 0 or 1, and the interval is exact."""

    @property
    def heavy(self) -> np.ndarray:
        return np.isinf(self.widening)


class Statistic(ABC):
    kept: ClassVar[Mapping[str, Reduction]]
    """It includes `highest` and `lowest`."""

    @abstractmethod
    def reduce(self, draws: Array, bounds: Bounds) -> dict[str, Array]:
        """Each of `kept`, from draws whose last two axes are the draw within its group, and the group."""

    @abstractmethod
    def summarise(self, groups: Groups, draws: int, risk: float, bounds: Bounds, rounding: float) -> Summary:
        """With an interval that misses the true value with chance `risk`. `rounding` is relative."""

    @abstractmethod
    def difference(
        self, groups: Groups, others: Groups, draws: int, risk: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The half width for the difference between two points that share their draws, and its spread."""

    @abstractmethod
    def of(self, draws: Any) -> Any:
        """The plain estimate over the first axis, which a search can differentiate."""

    def empty(self, *shape: int) -> Groups:
        return {name: np.full((*shape, GROUPS), reduction.start) for name, reduction in self.kept.items()}

    def merge(self, library: Any, groups: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: getattr(library, how.merge)(groups[name], more[name]) for name, how in self.kept.items()
        }


class Mean(Statistic):
    kept: ClassVar = {
        "total": Reduction(0.0, "add"),
        "squares": Reduction(0.0, "add"),
        "highest": Reduction(-np.inf, "maximum"),
        "lowest": Reduction(np.inf, "minimum"),
    }

    def reduce(self, draws: Array, bounds: Bounds) -> dict[str, Array]:
        total = draws.sum(axis=-2)
        # Of the draws mapped from their bounds onto [0, 1].
        squares = (
            jnp.sum(((draws - bounds[0]) / (bounds[1] - bounds[0])) ** 2, axis=-2)
            if bounds
            else jnp.zeros_like(total)
        )
        return {
            "total": total,
            "squares": squares,
            "highest": draws.max(axis=-2),
            "lowest": draws.min(axis=-2),
        }

    def summarise(self, groups: Groups, draws: int, risk: float, bounds: Bounds, rounding: float) -> Summary:
        highest, lowest = groups["highest"].max(axis=-1), groups["lowest"].min(axis=-1)
        constant = highest - lowest <= rounding * np.maximum(np.abs(highest), np.abs(lowest))
        mean = np.clip(groups["total"].sum(axis=-1) / draws, lowest, highest)
        standard_error, half_width = _skewed_normal(
            groups["total"] * (GROUPS / draws) - mean[..., None], risk
        )
        factor, spread = np.ones_like(mean), standard_error * math.sqrt(draws)
        event = _are_events(groups) & (~constant if bounds is None else bounds[0] >= 0 and bounds[1] <= 1)
        if bounds:
            half_width = _empirical_bernstein(groups, mean, draws, risk, bounds, rounding)
        else:
            above, below = (groups[end] - mean[..., None] for end in ("highest", "lowest"))
            factor = np.where(constant | event, 1.0, widening(above, below, standard_error * draws))
        estimate = Estimate.around(mean, half_width * np.minimum(factor, WIDENING_AT_THE_LIMIT))
        if event.any():
            low, high = _clopper_pearson(np.where(event, groups["total"].sum(axis=-1), 0), draws, risk)
            estimate = Estimate(
                mean, np.where(event, low, estimate.low), np.where(event, high, estimate.high)
            )
            # An event that has not been seen has a spread all the same.
            spread = np.where(event, np.sqrt(np.maximum(low * (1 - low), high * (1 - high))), spread)
        return Summary(estimate, spread, constant, factor, event)

    def difference(
        self, groups: Groups, others: Groups, draws: int, risk: float
    ) -> tuple[np.ndarray, np.ndarray]:
        means = (groups["total"] - others["total"]) * (GROUPS / draws)
        standard_error, half_width = _skewed_normal(means - means.mean(axis=-1, keepdims=True), risk)
        return half_width, standard_error * math.sqrt(draws)

    def of(self, draws: Any) -> Any:
        return draws.mean(axis=0)

    def __str__(self) -> str:
        return "mean"


def _are_events(groups: Groups) -> np.ndarray:
    """Draws between 0 and 1 would have to sum to a whole number in every group to pass for events."""
    ends = [(groups[end] == 0) | (groups[end] == 1) for end in ("highest", "lowest")]
    return np.all(ends[0] & ends[1] & (groups["total"] % 1 == 0), axis=-1)


def _clopper_pearson(hits: np.ndarray, draws: int, risk: float) -> tuple[np.ndarray, np.ndarray]:
    def least(count: np.ndarray) -> np.ndarray:
        return np.where(count > 0, betaincinv(np.maximum(count, 1), draws - count + 1, risk / 2), 0.0)

    return least(hits), 1 - least(draws - hits)


def _skewed_normal(deviations: np.ndarray, risk: float) -> tuple[np.ndarray, np.ndarray]:
    """The standard error and the half width of a mean, from its groups' deviations."""
    # In units of the largest, so that squares neither overflow nor underflow.
    unit = np.abs(deviations).max(axis=-1)
    deviations = deviations / np.where(unit > 0, unit, 1.0)[..., None]
    spread = deviations.std(axis=-1, ddof=1)
    standard_error = spread * unit / math.sqrt(GROUPS)
    cubes = np.mean(deviations * deviations * deviations, axis=-1)
    skewness = np.abs(cubes) / np.maximum(spread**3, 1e-300) / math.sqrt(GROUPS)
    quantile = -stdtrit(GROUPS - 1, risk / 2)
    # The Cornish–Fisher term: a skewed mean reaches further than a normal one.
    return standard_error, standard_error * (quantile + skewness * (2 * quantile**2 + 1) / 6)


def _empirical_bernstein(
    groups: Groups, mean: np.ndarray, draws: int, risk: float, bounds: tuple[float, float], rounding: float
) -> np.ndarray:
    """Theorem 4 of Maurer and Pontil, arXiv 0907.3740, on each side."""
    low, high = bounds
    mean_square = groups["squares"].sum(axis=-1) / draws
    variance = np.maximum(mean_square - ((mean - low) / (high - low)) ** 2, 0) + rounding * mean_square
    confidence = math.log(4 / risk) / (draws - 1)
    return (high - low) * (np.sqrt(2 * variance * confidence) + 7 * confidence / 3)
