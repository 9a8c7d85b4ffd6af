"""A bound's two sides over a grid: where a search starts, what a figure shows, and what an order is fitted to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.evaluator import Evaluator, PointFailure
from jaxbias.engine.evaluation.grid import Grid
from jaxbias.engine.evaluation.program import Points, Program
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.search.cube import Batch
from jaxbias.engine.tighten.ratios import Sides, plain_sides, rounded_sides, sampled_sides
from jaxbias.engine.verify.edges import edge_axes
from jaxbias.runtime.settings import FIRST_DRAWS
from jaxbias.runtime.wording import format_point

WORK_OF_THE_DRAWS = 2**34
MOST_DRAWS = 2**22
RISK = 0.05


@dataclass
class GridSides:
    """At each point of the grid, the entry that needs the largest constant. NaN outside the hypotheses."""

    grid: Grid
    bounded: np.ndarray
    scale: np.ndarray
    noise: np.ndarray
    signs: set[int] = field(default_factory=set)
    """Those that the scale has been seen to have."""
    known: dict[tuple[int, ...], list[tuple[Batch, int]]] = field(default_factory=dict)
    """For each static choice, the points of the grid and the extreme points that meet the hypotheses."""


def grid_sides(evaluator: Evaluator) -> GridSides:
    claim, seed = evaluator.claim, evaluator.settings.seed
    most = claim.budget.ratio_grid
    grid = Grid(claim.narrowed(_coarser(claim, most)), seed)
    found, bound = GridSides(grid, *np.full((3, *grid.shape), np.nan)), claim.relation.as_bound()
    edges = edge_axes(claim, most // 4)
    for each in [grid, *([Grid(claim.narrowed(edges), seed, at_edges=True)] if edges else [])]:
        for block in each.by_choice():
            try:
                parts = list(evaluator.parts(each, block, evaluator.hypotheses(each, block)))
            except PointFailure as failure:
                raise ClaimFailure(f"At {format_point(each.point(failure.index))}, {failure}") from None
            for program, points, rows, first in parts:
                batch = points.take(np.arange(points.number))
                found.known.setdefault(each.static_of(first), []).append((batch, points.number))
                if each is not grid:
                    continue
                sides = _sides(program, points, grid.size)
                _require_finite(program, sides, batch)
                found.signs |= {sign for sign in (1, -1) if np.any(sign * sides.scale > sides.scale_error)}
                heights = np.maximum(*(sides.heights(bound.side, sign) for sign in (1, -1)))
                at = tuple(
                    np.transpose(
                        np.transpose(np.unravel_index(rows, block.shape))
                        + block.index((0,) * len(grid.shape))
                    )
                )
                for kept, array in zip((found.bounded, found.scale, found.noise), sides, strict=False):
                    kept[at] = array[np.arange(points.number), heights.argmax(axis=1)]
    return found


def worst_errors(claim: Claim, seen: GridSides) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """For an approximation: each distance from the limit, the largest error there, and that error's noise."""
    if (limit := claim.relation.limit) is None:
        return None
    distances = np.abs(limit.distance(seen.grid.numbers(limit.name)))
    usable = (distances > 0) & np.isfinite(distances + seen.bounded)
    distances, errors, noise = (array[usable] for array in (distances, seen.bounded, seen.noise))
    order = np.lexsort((noise - errors, distances))
    chosen = order[np.unique(distances[order], return_index=True)[1]]
    return distances[chosen], errors[chosen], noise[chosen]


def _sides(program: Program, points: Points, in_all: int) -> Sides:
    claim, bound = program.claim, program.claim.relation.as_bound()
    if claim.random:
        affordable = WORK_OF_THE_DRAWS / (program.trace_at(points).draw_work + 64) / in_all
        draws = np.clip(
            2 ** math.floor(math.log2(max(affordable, 1))),
            FIRST_DRAWS,
            MOST_DRAWS if claim.relation.limit else 2**16,
        )
        return sampled_sides(bound, program, points, range(int(draws)), RISK)
    if claim.traced or claim.relation.limit:
        return rounded_sides(bound, program, points, cheaply=not claim.traced and in_all > 256)
    return plain_sides(bound, program, points)


def _require_finite(program: Program, sides: Sides, batch: Batch) -> None:
    """As on `verify`'s grid. A chance of 0 has no quantile, and that is no fault."""
    undefined = ~(np.isfinite(sides.bounded + sides.scale) | (sides.scale == 0)).all(axis=1)
    if undefined.any() and not (program.claim.relation.statistic and not undefined.all()):
        point = {name: values[np.argmax(undefined)] for name, values in batch.items()}
        what = program.raised_at(point) or "observed or the formula is NaN or infinite"
        raise ClaimFailure(f"At {format_point(program.claim.label({**program.static, **point}))}, {what}")


def _coarser(claim: Claim, most: int) -> Mapping[str, Axis]:
    """The largest axis is halved until the grid fits. That of a limit goes last."""
    over: dict[str, Any] = dict(claim.over)
    while math.prod(axis.size for axis in over.values()) > most:
        halved = {
            name: axis.coarser(max(axis.size // 2 + 1, 2) if axis.size > 3 else 2)
            for name, axis in over.items()
        }
        shrinking = [name for name in over if halved[name].size < over[name].size]
        if not shrinking:
            break
        name = max(
            shrinking, key=lambda name: over[name].size / (8 if name == claim.relation.named_axis else 1)
        )
        over[name] = halved[name]
    return over
