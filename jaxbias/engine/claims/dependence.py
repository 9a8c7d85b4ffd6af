"""A claim's dependent ranges: their order, their envelopes, and their values at given points."""

import graphlib
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes import Axis, Range
from jaxbias.engine.claims.axes.dependent import Dependent
from jaxbias.engine.claims.ends import Ends, Point
from jaxbias.engine.claims.statistics.base import library_of
from jaxbias.errors import InputError
from jaxbias.runtime.checks import MAX_INTEGER
from jaxbias.runtime.precision import relative_rounding

SAMPLES_OF_AN_ENVELOPE = 2_048
# Whole numbers are their own coordinates, unless that would make the grid this many times as large.
MOST_SKIPPED = 8

Batch = dict[str, np.ndarray]


class Dependence:
    def __init__(
        self, over: Mapping[str, Axis], held_along: str | None, given_at: str | None, *, traced: bool
    ) -> None:
        """Along `held_along`, all other parameters must keep their values, so no range may follow it."""
        self.over = {name: axis.written for name, axis in over.items()}
        written = dict(self.over)
        ends = {
            name: Ends(name, written, given_at, traced=traced)
            for name, axis in written.items()
            if axis.depends
        }
        try:
            order = list(
                graphlib.TopologicalSorter({name: own.parents for name, own in ends.items()}).static_order()
            )
        except graphlib.CycleError as error:
            circle = " → ".join(f"`{name}`" for name in error.args[1])
            raise InputError(
                f"ranges depend on each other in a circle: {circle}. Give one of them fixed ends"
            ) from None
        self.ends = {name: ends[name] for name in order if name in ends}
        for name in self.ends:
            self.over[name] = self._bound(name, held=held_along in self.ancestors(name))

    def ancestors(self, name: str) -> list[str]:
        """What its ends depend on, however indirectly, each after its own."""
        parents = self.ends[name].parents if name in self.ends else []
        return list(
            dict.fromkeys([*(above for parent in parents for above in self.ancestors(parent)), *parents])
        )

    def placed(
        self, over: Mapping[str, Axis], static: Point, batch: Point, *, on_grid: bool = False
    ) -> Batch:
        """With values in place of shares. On a grid, a value that repeats the one before it is put out of range."""
        batch = dict(batch)
        for name in self._following(over, batch):
            shares, axis = batch[name], over[name]
            low, high = self._ends_beside(name, static, batch)
            batch[name] = _between(axis, low, high, shares)
            if on_grid and axis.size > 1:
                before = _between(axis, low, high, np.maximum(shares - 1 / (axis.size - 1), 0))
                outside = (2 * np.abs(np.nan_to_num(high, posinf=0)) + 1).astype(batch[name].dtype)
                batch[name] = np.where((shares > 0) & (batch[name] == before), outside, batch[name])
        return batch

    def shares(self, over: Mapping[str, Axis], static: Point, batch: Point) -> Batch:
        """The inverse of `placed`."""
        found = dict(batch)
        for name in self._following(over, batch):
            low, high, value = (
                _spacing(over[name], x) for x in (*self._ends_beside(name, static, batch), batch[name])
            )
            found[name] = np.nan_to_num((value - low) / np.where(high > low, high - low, 1.0))
        return found

    def pull_back(self, over: Mapping[str, Axis], static: Point, batch: Point, gradients: Point) -> Batch:
        """A gradient in the values as one in the shares. A parameter that moves an end moves the value too."""
        gradients, shares = dict(gradients), self.shares(over, static, batch)
        for name in reversed(self._following(over, gradients)):
            (low, high), share, log = self._ends_beside(name, static, batch), shares[name], over[name].log
            by_spacing = np.nan_to_num(gradients[name]) * (batch[name] if log else 1)
            weights = [
                by_spacing * part / (end if log else 1) for part, end in ((1 - share, low), (share, high))
            ]
            summed = np.stack([weight.reshape(len(share), -1).sum(axis=1) for weight in weights], axis=1)
            for parent, slope in self.ends[name].slopes(static, batch, summed).items():
                gradients[parent] = gradients.get(parent, 0) + slope
            gradients[name] = by_spacing * (_spacing(over[name], high) - _spacing(over[name], low))
        return gradients

    def slack(self, point: Point, assumed: Any) -> Any:
        """The value of `assume`, made negative outside a range, and NaN where an end is not finite."""
        library = library_of(assumed)
        for name, ends in reversed(self.ends.items()):
            (low, high), value = ends.at(point), point[name]
            room = library.minimum(value - low, high - value) + relative_rounding(low.dtype) * (
                abs(low) + abs(high)
            )
            assumed = library.where(room < 0, room, library.where(assumed < 0, assumed, assumed + 0 * room))
        return assumed

    def clipped(self, point: Point, names: Iterable[str]) -> dict[str, Any]:
        """These traced parameters, each moved into its range, from which rounding may have put it a little out."""
        moved = dict(point)
        for name, ends in self.ends.items():
            if self.over[name].continuous:
                moved[name] = moved[name].clip(*ends.at(moved))
        return {name: moved[name] for name in names}

    def at(self, name: str, point: Point) -> Axis:
        """The range as it is at one point."""
        ends = self.ends[name]
        static = {
            other: self.over[other].pinned(point[other]).only_value(())
            for other in ends.parents
            if self.over[other].static
        }
        batch = {other: np.asarray(point[other])[None] for other in ends.parents if other not in static}
        low, high = _inner(ends.line, *ends.at_points(static, batch, 1)[:, 0])
        if not (np.isfinite(high - low) and low <= high):
            raise InputError(
                f"the range of `{name}` is empty at this point: it runs from {low:g} to {high:g}"
            )
        return replace(ends.line, low=low, high=high)  # type: ignore[type-var]

    def _following(self, over: Mapping[str, Axis], present: Iterable[str]) -> list[str]:
        return [name for name in self.ends if over[name].follows and name in present]

    def _ends_beside(self, name: str, static: Point, batch: Point) -> np.ndarray:
        """Shaped to broadcast against its values, which may come in pairs."""
        count, *more = np.shape(batch[name])
        return self.ends[name].at_points(static, batch, count).reshape(2, count, *[1] * len(more))

    def _bound(self, name: str, *, held: bool) -> Dependent:
        line: Any = self.over[name]
        low, high = _inner(line, *self._sampled_ends(name))
        usable = np.isfinite(high - low) & (low <= high) & ((low > 0) | (not line.log))
        if not usable.any():
            why = (
                "a log range must start above 0"
                if line.log and np.all(low <= 0)
                else "its low end is above its high end"
            )
            why = why if np.isfinite(high - low).any() else "an end is NaN or infinite"
            raise InputError(f"the range of `{name}` is empty at every point tried: {why}")
        low, high = low[usable], high[usable]
        outer, widest = (
            replace(line, low=low.min(), high=high.max()),
            int(min(np.max(high - low), MAX_INTEGER)) + 1,
        )
        if held or outer.fixed or (line.points is None and outer.size <= MOST_SKIPPED * widest):
            return Dependent(line, outer, None)
        points = line.points if line.continuous else min(line.points or widest, widest)
        return Dependent(line, outer, Range(0.0, float(points > 1), points=points))

    def _sampled_ends(self, name: str) -> np.ndarray:
        names, random = self.ancestors(name), np.random.default_rng(0)
        names = list(
            dict.fromkeys([*names, *(size for other in names for size in self.over[other].size_names)])
        )
        choices: dict[str, Any] = {other: self.over[other] for other in names if self.over[other].static}
        for other in set(names) - set(choices):
            if not (self.over[other].ordered or self.over[other].continuous):
                raise InputError(
                    f"the range of `{name}` cannot depend on `{other}`, which is {self.over[other]}"
                )
        found = []
        for values in itertools.product(*(axis.values for axis in choices.values())):
            static = dict(zip(choices, values, strict=True))
            sample = {
                other: _sample(self.over[other], static, random) for other in names if other not in static
            }
            batch = self.placed(self.over, static, sample)
            ends = self.ends[name].at_points(static, batch, SAMPLES_OF_AN_ENVELOPE)
            for other in self.ends.keys() & batch.keys():
                low, high = self._ends_beside(other, static, batch)
                ends = np.where((low <= batch[other]) & (batch[other] <= high), ends, np.nan)
            found.append(ends)
        return np.concatenate(found, axis=1)


def _sample(axis: Axis, static: Point, random: np.random.Generator) -> np.ndarray:
    """Half are at extreme points, a quarter on the grid, and a quarter anywhere."""
    shape, quarter = axis.shape_at(static), SAMPLES_OF_AN_ENVELOPE // 4
    parts = [
        grid.table(shape, 0, "")(random.integers(grid.size, size=count))
        for grid, count in ((axis.extremes(32 if shape else 2), 2 * quarter), (axis, quarter))
    ]
    return random.permutation(
        np.concatenate([*parts, axis.from_unit(random.random((quarter, *axis.unit_shape(shape))))])
    )


def _inner(line: Axis, low: Any, high: Any) -> tuple[Any, Any]:
    """The first and the last value. An end such as 0.1 · n may be a whole number but for rounding."""
    if line.continuous:
        return low, high
    slack = relative_rounding(np.dtype(float))
    return np.ceil(low - slack * np.abs(low)), np.floor(high + slack * np.abs(high))


def _spacing(axis: Axis, values: np.ndarray) -> np.ndarray:
    return np.log(values) if axis.log else values


def _between(axis: Axis, low: np.ndarray, high: np.ndarray, shares: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        low, high = _inner(axis, low, high)
        values = low * (high / low) ** shares if axis.log else low + (high - low) * shares
        values = np.where(shares == 1, high, values)
        return (
            values if axis.continuous else np.rint(np.nan_to_num(values, posinf=0, neginf=0)).astype(np.int64)
        )
