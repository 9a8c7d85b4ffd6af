"""The unit cube that a search moves in, and the parameters that its points stand for."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim

NUDGE = 1e-4

Batch = dict[str, np.ndarray]
"""The traced parameters of many points."""


class Cube:
    """A monotone claim is about two points of a line, so its `paired` parameter holds both, in order."""

    def __init__(self, claim: Claim, static: Mapping[str, Any], *, widened: bool) -> None:
        shapes, self._static, self._dependence = claim.shapes(static), static, claim.dependence
        self._claim = claim
        self.axes = {name: claim.over[name].widened() if widened else claim.over[name] for name in shapes}
        self.shapes = {name: self.axes[name].unit_shape(shape) for name, shape in shapes.items()}
        self.paired = claim.relation.along if claim.relation.along in self.shapes else None
        if self.paired:
            self.shapes[self.paired] = (2,)
        sizes = [math.prod(shape) for shape in self.shapes.values()]
        self.size = sum(sizes)
        self.columns = {
            name: slice(end - size, end)
            for name, size, end in zip(self.shapes, sizes, np.cumsum(sizes), strict=True)
        }
        self.discrete = np.repeat(
            [not a.continuous and a.size > 1 for a in self.axes.values()], sizes
        ).astype(bool)
        self.moving = (
            np.repeat([not axis.fixed for axis in self.axes.values()], sizes).astype(bool) & ~self.discrete
        )
        self._on_a_line = np.repeat([axis.ordered for axis in self.axes.values()], sizes).astype(bool)
        self._least_gap = claim.budget.least_gap

    def values(self, unit: np.ndarray) -> Batch:
        batch = {name: axis.from_unit(self._part(unit, name)) for name, axis in self.axes.items()}
        if self.paired:
            apart = np.sort(self._part(unit, self.paired)) * (1 - self._least_gap) + [0, self._least_gap]
            batch[self.paired] = self.axes[self.paired].from_unit(apart)
        batch = self._claim.placed(self.axes, self._static, batch)
        if self.paired and not self.axes[self.paired].continuous:
            ends = batch[self.paired]
            ends[:, 0] = np.minimum(ends[:, 0], self.axes[self.paired].limits[1] - 1)
            ends[:, 1] = np.maximum(ends[:, 1], ends[:, 0] + 1)
        return batch

    def pull_back(self, unit: np.ndarray, batch: Batch, gradients: Batch) -> np.ndarray:
        """A gradient in the cube, scaled so that its largest entry is 1: only its direction is of use."""
        total = np.zeros_like(unit)
        for name, gradient in self._dependence.pull_back(self.axes, self._static, batch, gradients).items():
            axis, part = self.axes[name], self._part(unit, name)
            gradient = axis.pull_back(part, batch[name], gradient)
            if name == self.paired:
                gradient = np.where(part[:, :1] > part[:, 1:], gradient[:, ::-1], gradient)
            total[:, self.columns[name]] = gradient.reshape(len(unit), -1)
        total = np.where(np.isfinite(total), total, 0.0)
        largest = np.abs(total).max(axis=1, keepdims=True, initial=0.0)
        return total / np.where(largest > 0, largest, 1.0)

    def units(self, batch: Batch, count: int) -> np.ndarray:
        """Points of the cube near these. A paired parameter, given once, gets a neighbour before it."""
        unit, batch = np.empty((count, self.size)), self._dependence.shares(self.axes, self._static, batch)
        for name, axis in self.axes.items():
            part = axis.to_unit(batch[name]).reshape(count, -1)
            unit[:, self.columns[name]] = part - [1 / axis.size, 0] if name == self.paired else part
        return np.clip(unit, 0, 1)

    def scatter(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Random points. Every other pair is close together, since a wide one steps over a narrow dip."""
        unit = random.random((count, self.size))
        if self.paired:
            pairs = unit[1::2, self.columns[self.paired]]
            pairs[:, 1] = np.minimum(pairs[:, 0] + 10 ** (-1 - 2 * pairs[:, 1]), 1)
        return unit

    def nudged(self, unit: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A little way inside, and off any single point or face. The ends of a line are on every grid, and stay."""
        moved = unit + NUDGE * (random.random(unit.shape) - unit)
        return np.where(self._on_a_line & (unit % 1 == 0), unit, moved)

    def _part(self, unit: np.ndarray, name: str) -> np.ndarray:
        return unit[:, self.columns[name]].reshape(len(unit), *self.shapes[name])
