"""The two sides of a bound at any points, with their errors."""

import math
from typing import Any, NamedTuple

import numpy as np

from jaxbias.engine.claims.relations.base import Bound
from jaxbias.engine.claims.statistics import GROUPS, Quantile
from jaxbias.engine.evaluation.program import Points, Program
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.runtime.precision import underflow
from jaxbias.runtime.settings import FIRST_DRAWS

# A search is drawn to where rounding is worst, so a ratio counts only as far as it is clear of this many roundings.
ROUNDINGS = 16


class Sides(NamedTuple):
    """With the axes (point, output entry)."""

    bounded: np.ndarray
    scale: np.ndarray
    bounded_error: np.ndarray
    scale_error: np.ndarray
    doubtful: np.ndarray
    """The draws are too heavy-tailed, or too few, for the error to be trusted."""

    def heights(self, side: int, sign: int) -> np.ndarray:
        """The constant that each value surely needs, turned so that more is worse. −∞ for a scale of the other sign."""
        bounded, size = -side * self.bounded, sign * self.scale
        bounded = bounded - self.bounded_error
        size = np.where(size < 0, size, np.maximum(size + np.sign(bounded) * self.scale_error, 0))
        heights = np.where(size >= 0, bounded / np.abs(size), -np.inf)
        return np.where(np.isfinite(bounded) & np.isfinite(size) & ~np.isnan(heights), heights, -np.inf)


def plain_sides(bound: Bound, program: Program, points: Points) -> Sides:
    """Of a claim that is not random, without the errors."""
    bounded, scale = _by_point(points, *bound.sides(program.start_values(points)()))
    return Sides(bounded, scale, 0 * bounded, 0 * scale, np.zeros(bounded.shape, bool))


def rounded_sides(bound: Bound, program: Program, points: Points, *, cheaply: bool = False) -> Sides:
    values = program.start_values(points)()
    found = program.least_rounding(points) if cheaply else program.rounding(points)
    errors = {
        name: ROUNDINGS * np.nan_to_num(error) + underflow(program.trace.dtype)
        for name, error in found.items()
    }
    return _with_errors(bound, points, values, errors, False)


def sampled_sides(bound: Bound, program: Program, points: Points, numbers: range, risk: float) -> Sides:
    values, claim = program.start_values(points)(), program.claim
    if claim.relation.statistic:
        return _quantiles_of_the_ratio(bound, program, points, values["predicted"], numbers, risk)
    found, shape = program.summary(points, numbers, risk), values["predicted"].shape
    drawn = {"observed": found.value} | ({"predicted": found.predicted} if claim.paired else {})
    values |= {name: array.reshape(shape) for name, array in drawn.items()}
    doubtful = (found.heavy | (found.met < FIRST_DRAWS)).reshape(shape)
    return _with_errors(bound, points, values, {"observed": found.half_width.reshape(shape)}, doubtful)


def _with_errors(
    bound: Bound, points: Points, values: dict[str, Any], errors: dict[str, Any], doubtful: Any
) -> Sides:
    sides = np.array(bound.sides(values))
    moves = [
        np.maximum(
            *(np.abs(bound.sides(values | {name: values[name] + way * error}) - sides) for way in (1, -1))
        )
        for name, error in errors.items()
    ]
    return Sides(
        *_by_point(points, *sides, *np.sum(moves, axis=0), np.broadcast_to(doubtful, sides[0].shape))
    )


def _quantiles_of_the_ratio(
    bound: Bound, program: Program, points: Points, chances: np.ndarray, numbers: range, risk: float
) -> Sides:
    """A bound C·f is met with probability p just if C is past that quantile of observed / f."""
    chances = np.nan_to_num(chances).reshape(points.number, -1)
    rows = []
    for row, own in enumerate(chances):
        statistics = [Quantile(np.clip(chance, 1e-12, 1 - 1e-12)) for chance in own]
        kept, point, scale = [statistic.empty(1) for statistic in statistics], points.part(row, 1), 0 * own
        for first in numbers[::FIRST_DRAWS]:
            draws = {
                name: array[0]
                for name, array in program.draws(point, range(first, first + FIRST_DRAWS)).items()
            }
            if np.any((draws["formula"].min(axis=-1) < 0) & (draws["formula"].max(axis=-1) > 0)):
                raise ClaimFailure(
                    "The formula changes sign from draw to draw, so a larger constant need not be met more often"
                )
            bounded, scale = -bound.side * draws["observed"], draws["formula"].mean(axis=-1)
            draws["observed"] = np.where(bounded == 0, 0.0, bounded / np.abs(draws["formula"]))
            for entry, statistic in enumerate(statistics):
                own_draws = {name: array[entry].reshape(1, -1, GROUPS) for name, array in draws.items()}
                kept[entry] = statistic.merge(kept[entry], statistic.reduce(own_draws, None))
        found = [
            each.summarise(groups, risk, None, np.dtype(float))
            for each, groups in zip(statistics, kept, strict=True)
        ]
        value, width, met = np.transpose([(one.value[0], one.half_width[0], one.met[0]) for one in found])
        value = np.where(own > 0, -bound.side * value, math.nan)
        rows.append((value * np.abs(scale), scale, width * np.abs(scale), 0 * scale, met < FIRST_DRAWS))
    return Sides(*map(np.array, zip(*rows, strict=True)))


def _by_point(points: Points, *arrays: np.ndarray) -> list[np.ndarray]:
    return [np.reshape(array, (points.number, -1)) for array in arrays]
