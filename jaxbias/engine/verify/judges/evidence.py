"""What goes into a judge, and what comes out. All arrays have a block's shape, then the output's."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np


class _Arrays:
    def moved(self, source: int, destination: int) -> Self:
        """The same, with one axis moved in every array."""
        this: Any = self
        arrays = {field.name: getattr(self, field.name) for field in fields(this)}
        moved = {
            name: np.moveaxis(a, source, destination)
            for name, a in arrays.items()
            if isinstance(a, np.ndarray)
        }
        return replace(this, **moved)


@dataclass(frozen=True, kw_only=True)
class Evidence(_Arrays):
    valid: np.ndarray
    """Meets the hypotheses and is finite. Values elsewhere are NaN or meaningless."""
    observed: np.ndarray
    predicted: np.ndarray | None = None
    remainder: np.ndarray | None = None
    half_width: np.ndarray | None = None
    """Of the confidence interval, if the claim is random."""
    agree_width: np.ndarray | float = 0.0
    """The uncertainty that stands in the way of agreeing: infinite where nothing can be trusted."""
    refute_width: np.ndarray | float = 0.0
    """The uncertainty that stands in the way of refuting."""

    @property
    def magnitude(self) -> np.ndarray:
        size = np.abs(self.observed)
        if self.predicted is not None:
            np.maximum(size, np.abs(self.predicted), out=size)
        size[~self.valid] = 0
        return size


@dataclass(frozen=True, kw_only=True)
class Judgement(_Arrays):
    reference: np.ndarray
    """What each value was held against: the formula, or the running extreme."""
    margin: np.ndarray
    """In tolerances, and negative where the relation is missed. NaN where nothing was judged."""
    broken: np.ndarray
    undecided: np.ndarray
    against: np.ndarray | None = None
    """For a monotone relation, the index along the line of the running extreme."""
    slope: np.ndarray | None = None
    """For an order of approximation, the fitted slope."""


def in_tolerances(excess: np.ndarray, allowed: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """The margin: 1 where a value is on its reference, 0 at the edge of the tolerance."""
    margin = excess / allowed
    np.clip(np.subtract(1, margin, out=margin), -1e300, 1e300, out=margin)
    margin[~judged] = np.nan
    return margin
