"""The unit cube that a search moves in, and the parameters that its points stand for."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim

LEAST_GAP = 1 / 128

Batch = dict[str, np.ndarray]
"""The traced parameters of many points."""


class Cube:
    """A monotone claim is about two points of a line, so its `paired` parameter holds both, in order."""

    def __init__(self, claim: Claim, static: Mapping[str, Any]) -> None:
        self.shapes = claim.shapes(static)
        self.axes = {name: claim.over[name].widened() for name in self.shapes}
        self.paired = claim.relation.along if claim.relation.along in self.shapes else None
        if self.paired:
            self.shapes[self.paired] = (2,)
        sizes = [math.prod(shape) for shape in self.shapes.values()]
        self.size = sum(sizes)
        self._columns = {
            name: slice(end - size, end)
            for name, size, end in zip(self.shapes, sizes, np.cumsum(sizes), strict=True)
        }
        self.discrete = np.repeat(
            [not a.continuous and a.size > 1 for a in self.axes.values()], sizes
        ).astype(bool)

    def values(self, unit: np.ndarray) -> Batch:
        batch = {name: axis.from_unit(self._part(unit, name)) for name, axis in self.axes.items()}
        if self.paired:
            axis = self.axes[self.paired]
            ends = axis.from_unit(np.sort(self._part(unit, self.paired)) * (1 - LEAST_GAP) + [0, LEAST_GAP])
            if not axis.continuous:
                ends[:, 0] = np.minimum(ends[:, 0], axis.limits[1] - 1)
                ends[:, 1] = np.maximum(ends[:, 1], ends[:, 0] + 1)
            batch[self.paired] = ends
        return batch

    def pull_back(self, unit: np.ndarray, batch: Batch, gradients: Batch) -> np.ndarray:
        """A gradient in the cube, scaled so that its largest entry is 1: only its direction is of use."""
        total = np.zeros_like(unit)
        for name, gradient in gradients.items():
            axis, part = self.axes[name], self._part(unit, name)
            gradient = axis.pull_back(part, batch[name], gradient)
            if name == self.paired:
                gradient = np.where(part[:, :1] > part[:, 1:], gradient[:, ::-1], gradient)
            total[:, self._columns[name]] = gradient.reshape(len(unit), -1)
        total = np.where(np.isfinite(total), total, 0.0)
        largest = np.abs(total).max(axis=1, keepdims=True, initial=0.0)
        return total / np.where(largest > 0, largest, 1.0)

    def neighbours(self, batch: Batch, count: int, random: np.random.Generator) -> Batch:
        """What a grid would put beside each point: a step away on a line, and another sample of a vector."""
        others = self.values(random.random((count, self.size)))
        for name, axis in self.axes.items():
            if axis.ordered:
                step, (low, high) = (
                    random.choice([-1, 0, 1], batch[name].shape) / max(axis.size - 1, 1),
                    axis.limits,
                )
                moved = batch[name] * (high / low) ** step if axis.log else batch[name] + step * (high - low)
                moved = np.clip(moved, low, high)
                others[name] = moved if axis.continuous else np.rint(moved).astype(int)
        return others

    def _part(self, unit: np.ndarray, name: str) -> np.ndarray:
        return unit[:, self._columns[name]].reshape(len(unit), *self.shapes[name])
