"""The numbers that a formula is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy
from scipy.stats import chi2

from jaxbias.engine.discover.text import evaluated

# Values without noise must agree to this share of their size, and a small one to this share of a typical one.
EXACT, NEAR_ZERO = 1e-9, 1e-13
RISK = 1e-4
FEW_VALUES = 16


@dataclass(frozen=True)
class Table:
    """A row for each point, and a column of `x` and of `slopes` for each variable."""

    variables: Sequence[sympy.Expr]
    x: np.ndarray
    y: np.ndarray
    slopes: np.ndarray
    """Of y. They are NaN for a variable that has no derivative."""
    errors: np.ndarray | None = None
    """The standard error of each y, if it is noisy."""

    @property
    def is_noisy(self) -> bool:
        return self.errors is not None

    @property
    def has_slope(self) -> np.ndarray:
        return np.isfinite(self.slopes).all(axis=0)

    @property
    def counts(self) -> np.ndarray:
        """Of each variable's distinct values."""
        return np.array([len(np.unique(column)) for column in self.x.T], int)

    def with_values_held_out(self) -> "Table":
        """Without the largest value of each variable that has few. A polynomial can pass through any few values."""
        few = (self.counts > 2) & (self.counts <= FEW_VALUES)
        kept = (self.x[:, few] < self.x[:, few].max(axis=0, initial=-np.inf)).all(axis=1)
        errors = None if self.errors is None else self.errors[kept]
        return (
            Table(self.variables, self.x[kept], self.y[kept], self.slopes[kept], errors)
            if kept.sum() > 3
            else self
        )

    def through(self, values: np.ndarray, rates: np.ndarray) -> "Table":
        """With f(y) in place of y, given f and its derivative."""
        errors = None if self.errors is None else self.errors * abs(rates)
        return replace(self, y=values, slopes=self.slopes * rates[:, None], errors=errors)

    def at(self, formula: sympy.Expr) -> np.ndarray:
        return np.broadcast_to(
            evaluated(formula, dict(zip(self.variables, self.x.T, strict=True))), self.y.shape
        )

    def agrees_with(self, formula: sympy.Expr) -> bool:
        misses = abs(self.at(formula) - self.y)
        if self.errors is None:
            return bool((misses <= EXACT * abs(self.y) + NEAR_ZERO * np.median(abs(self.y))).all())
        return bool(((misses / self.errors) ** 2).sum() <= chi2.isf(RISK, len(misses)))
