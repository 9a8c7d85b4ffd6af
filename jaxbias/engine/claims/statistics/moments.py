"""The mean and the variance. Each is a sum over the groups, whose deviations give its interval."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from jaxbias.engine.claims.statistics.base import (
    GROUPS,
    SUM,
    Bounds,
    Draws,
    Groups,
    Statistic,
    Summary,
    average,
    counted,
    library_of,
)
from jaxbias.engine.claims.statistics.intervals import (
    clopper_pearson,
    empirical_bernstein,
    skewed_normal,
    spread_of_event,
)
from jaxbias.engine.claims.statistics.tails import WIDENING_AT_THE_LIMIT, widening
from jaxbias.runtime.precision import relative_rounding

# Past this many times the variance, the squares' own spread keeps any budget from resolving it.
RARE = 6


class _Moment(Statistic):
    kept: ClassVar = {**Statistic.kept, "total": SUM, "squares": SUM}

    def normal(self, groups: Groups, risk: float, dtype: np.dtype) -> Summary:
        """With a normal interval, widened as the tails ask."""
        count, (value, deviations) = _count(groups), self._estimate(groups)
        highest, lowest = groups["highest"].max(axis=-1), groups["lowest"].min(axis=-1)
        constant = highest - lowest <= relative_rounding(dtype) * np.maximum(np.abs(highest), np.abs(lowest))
        standard_error, half_width = skewed_normal(deviations, risk)
        mean = _mean(groups)[..., None]
        above, below = (
            np.where(groups["count"] > 0, groups[end] - mean, 0.0) for end in ("highest", "lowest")
        )
        factor = np.where(constant, 1.0, widening(*self._excursions(above, below), standard_error * count))
        half_width = (half_width + self._bend(groups, None, risk)) * np.minimum(factor, WIDENING_AT_THE_LIMIT)
        return Summary(
            np.where(np.isfinite(highest - lowest), value, np.nan),
            value - half_width,
            value + half_width,
            met=groups["count"].sum(axis=-1),
            spread=standard_error * np.sqrt(count),
            range=highest - lowest,
            constant=constant,
            widening=factor,
        )

    def difference(self, groups: Groups, others: Groups, risk: float) -> tuple[np.ndarray, np.ndarray]:
        standard_error, half_width = skewed_normal(
            self._estimate(groups)[1] - self._estimate(others)[1], risk
        )
        fewer = np.minimum(_count(groups), _count(others))
        return half_width + self._bend(groups, others, risk), standard_error * np.sqrt(fewer)

    @abstractmethod
    def _estimate(self, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
        """The value, and each group's deviation from it."""

    def _excursions(self, above: np.ndarray, below: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each group's extremes of what is averaged, from those of the draws about their mean."""
        return above, below

    def _bend(self, groups: Groups, others: Groups | None, risk: float) -> Any:
        """What the groups' deviations, which are of first order, leave out of a half width."""
        return 0.0


@dataclass(frozen=True)
class Mean(_Moment):
    """The expectation E[X] of `observed`. A random claim is about it unless `statistic=` says otherwise."""

    additive = True

    def reduce(self, draws: Draws, bounds: Bounds) -> dict[str, Any]:
        observed = draws["observed"]
        total = counted(draws, observed, 0).sum(axis=-2)
        # Of the draws mapped from their bounds onto [0, 1].
        squares = (
            counted(draws, ((observed - bounds[0]) / (bounds[1] - bounds[0])) ** 2, 0).sum(axis=-2)
            if bounds
            else library_of(total).zeros_like(total)
        )
        return super().reduce(draws, bounds) | {"total": total, "squares": squares}

    def summarise(self, groups: Groups, risk: float, bounds: Bounds, dtype: np.dtype) -> Summary:
        found, count = self.normal(groups, risk, dtype), _count(groups)
        event = _are_events(groups) & (
            ~found.constant if bounds is None else bounds[0] >= 0 and bounds[1] <= 1
        )
        if bounds:
            width, mean_square = bounds[1] - bounds[0], groups["squares"].sum(axis=-1) / count
            variance = np.maximum(mean_square - ((found.value - bounds[0]) / width) ** 2, 0)
            reach = width * empirical_bernstein(
                variance + relative_rounding(dtype) * mean_square, count, risk
            )
            found = found._replace(
                low=found.value - reach, high=found.value + reach, widening=1.0, guaranteed=True
            )
        if event.any():
            low, high = clopper_pearson(np.where(event, groups["total"].sum(axis=-1), 0), count, risk)
            exact: dict[str, Any] = {
                "low": low,
                "high": high,
                "spread": spread_of_event(low, high),
                "widening": 1.0,
            }
            found = found._replace(
                event=event,
                **{name: np.where(event, new, getattr(found, name)) for name, new in exact.items()},
            )
        return found.unless_empty()

    def of(self, draws: Draws) -> dict[str, Any]:
        return {"observed": average(draws, draws["observed"])}

    def from_moments(self, moment: Callable[[int], Any]) -> Any:
        return moment(1)

    def _estimate(self, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
        mean = _mean(groups)
        return mean, _deviations(groups, groups["total"], mean)

    def __str__(self) -> str:
        return "mean"


@dataclass(frozen=True)
class Variance(_Moment):
    """The variance E[(X − E[X])²] of `observed`, for `statistic=`.

    Its interval needs a finite fourth moment. Draws whose squares are too heavy-tailed give `inconclusive`.

    Example:
        >>> import jax, jaxbias as jb
        >>> scaled = jb.Claim(
        ...     "scaled", "Var(sZ) = s².", {"s": jb.Range(1.0, 2.0, points=2)},
        ...     lambda s, key: s * jax.random.normal(key), jb.equals(lambda s: s**2), statistic=jb.Variance(),
        ... )
        >>> jb.verify(scaled).verdict
        'holds'
    """

    heavy_tail = "k̂ ≥ 0.5 for their squares"

    def reduce(self, draws: Draws, bounds: Bounds) -> dict[str, Any]:
        """Squares are taken about each group's own mean, so that a large mean cancels nothing."""
        kept = super().reduce(draws, bounds) | {"total": counted(draws, draws["observed"], 0).sum(axis=-2)}
        squares = (draws["observed"] - _means(kept)[..., None, :]) ** 2
        return kept | {"squares": counted(draws, squares, 0).sum(axis=-2)}

    def merge(self, groups: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
        merged = super().merge(groups, more)
        weight = groups["count"] * more["count"] / merged["count"].clip(1)
        return merged | {"squares": merged["squares"] + weight * (_means(groups) - _means(more)) ** 2}

    def summarise(self, groups: Groups, risk: float, bounds: Bounds, dtype: np.dtype) -> Summary:
        found = self.normal(groups, risk, dtype)
        value, low, high = (np.where(found.constant, 0 * found.value, end) for end in found.estimate.values())
        # A variance is its own scale, unless it comes from draws that are rare but bounded, as an event's does.
        rare = (found.spread > RARE * value) & (found.widening == 1)
        return found._replace(
            value=value, low=low, high=high, spread=np.where(rare, found.spread, value)
        ).unless_empty()

    def of(self, draws: Draws) -> dict[str, Any]:
        observed = draws["observed"]
        count = draws["given"].sum(axis=-1) if "given" in draws else observed.shape[-1]
        squares = (observed - average(draws, observed)[..., None]) ** 2
        return {"observed": average(draws, squares) * count / (count - 1)}

    def from_moments(self, moment: Callable[[int], Any]) -> Any:
        return moment(2) - moment(1) ** 2

    def miss_of_draws(self, excess: np.ndarray, found: Summary) -> np.ndarray:
        return np.abs(excess) / (np.sqrt(found.value) + np.sqrt(np.abs(excess)))

    def blurred(self, blur: np.ndarray, found: Summary) -> np.ndarray:
        return blur * (2 * np.sqrt(found.value) + blur)

    def _estimate(self, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
        squares = groups["squares"] + groups["count"] * (_means(groups) - _mean(groups)[..., None]) ** 2
        count, total = _count(groups), squares.sum(axis=-1)
        return total / np.maximum(count - 1, 1), _deviations(groups, squares, total / count)

    def _excursions(self, above: np.ndarray, below: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.maximum(above**2, below**2), np.zeros_like(below)

    def _bend(self, groups: Groups, others: Groups | None, risk: float) -> Any:
        """The square of the mean's error. For a fair coin it is all the error there is."""
        own, other = (0.0 if each is None else Mean()._estimate(each)[1] for each in (groups, others))
        return skewed_normal(np.subtract(own, other), risk)[1] * skewed_normal(np.add(own, other), risk)[1]

    def __str__(self) -> str:
        return "variance"


def _count(groups: Groups) -> np.ndarray:
    return np.maximum(groups["count"].sum(axis=-1), 1)


def _means(groups: Mapping[str, Any]) -> Any:
    return groups["total"] / groups["count"].clip(1)


def _mean(groups: Groups) -> np.ndarray:
    mean = groups["total"].sum(axis=-1) / _count(groups)
    return np.clip(mean, groups["lowest"].min(axis=-1), groups["highest"].max(axis=-1))


def _deviations(groups: Groups, sums: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Those of a ratio of two sums, since `given` makes the groups' counts random too."""
    return (sums - groups["count"] * value[..., None]) * (GROUPS / _count(groups))[..., None]


def _are_events(groups: Groups) -> np.ndarray:
    """Draws between 0 and 1 would have to sum to a whole number in every group to pass for events."""
    ends = [(groups[end] == 0) | (groups[end] == 1) for end in ("highest", "lowest")]
    return np.all((ends[0] & ends[1] & (groups["total"] % 1 == 0)) | (groups["count"] == 0), axis=-1)
