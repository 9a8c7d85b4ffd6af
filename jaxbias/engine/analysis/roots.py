"""Where observed meets a target along one parameter: a scan, bisection in each crossing, and a close look at dips."""

import math
from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxbias.engine.analysis.derivative import derivatives
from jaxbias.engine.analysis.quantity import Quantity, repeated
from jaxbias.engine.analysis.touches import Touches
from jaxbias.engine.evaluation.tracing import Arguments
from jaxbias.runtime.precision import default_rtol, relative_rounding
from jaxbias.runtime.settings import Settings

MOST_SCANNED, LEAST_SCANNED = 2**12, 2**6
MOST_DRAWS, LEAST_DRAWS = 2**20, 2**12
WORK_BUDGET = 2**34
MOST_SOLUTIONS = 64
ZOOMS = 4
# A stretch of no more points of the scan than this is one solution, blurred by rounding.
NARROW = 4


@dataclass(kw_only=True)
class Request:
    """What was solved for, and at which point. `error` is why that could not be done."""

    id: str
    for_: str
    log: bool
    subject: str
    labels: dict[str, str]
    target: float
    at: dict[str, Any]
    error: str | None
    warnings: Any


@dataclass
class Roots:
    positions: np.ndarray
    values: np.ndarray
    solutions: list[Any] = field(default_factory=list)
    jumps: list[float] = field(default_factory=list)
    """Where observed passes the target without meeting it."""
    plateau: tuple[float, float] | None = None
    """A stretch that meets the target throughout."""
    more: bool = False
    achieved: float | None = None
    half_width: float | None = None
    not_finite: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @property
    def reach(self) -> tuple[float, float] | None:
        finite = self.values[np.isfinite(self.values)]
        return (float(finite.min()), float(finite.max())) if finite.size else None


class Line:
    """Observed as a function of one parameter. A random one is its statistic over fixed draws."""

    def __init__(self, quantity: Quantity, name: str) -> None:
        axis = quantity.claim.over[name]
        self.quantity, self.name, self.axis = quantity, name, axis
        affordable = 2 ** math.floor(math.log2(max(WORK_BUDGET / quantity.work, 1)))
        random = quantity.claim.random
        self.draws = int(np.clip(affordable // (2 * LEAST_SCANNED), LEAST_DRAWS, MOST_DRAWS)) if random else 1
        self.scanned = 1 + (
            LEAST_SCANNED if random else int(np.clip(affordable // 8, LEAST_SCANNED, MOST_SCANNED))
        )
        self.grid = np.unique(axis.from_unit(np.linspace(0, 1, self.scanned)))

    def all_roots(self, point: Arguments, target: float, settings: Settings) -> Roots:
        found = self._scan(point)
        if found.not_finite.size or not np.isfinite(found.values).any():
            return found
        x, misses = found.positions, found.values - target
        signs = np.where(
            np.abs(misses) <= relative_rounding(settings.dtype) * abs(target), 0, np.sign(misses)
        )
        hits, crossings = np.flatnonzero(signs == 0), np.flatnonzero(signs[:-1] * signs[1:] < 0)
        stretches = np.split(hits, np.flatnonzero(np.diff(hits) > 1) + 1) if hits.size else []
        wide = [
            s for s in stretches if np.isin(x[s], self.grid).sum() > (NARROW if self.axis.continuous else 1)
        ]
        found.plateau = (x[wide[0][0]].item(), x[wide[0][-1]].item()) if wide else None
        # A curve that touches the target is on it, to rounding, for a little way on both sides.
        found.solutions = [
            x[s[0] if any(s is one for one in wide) else s[len(s) // 2]].item() for s in stretches
        ]
        found.more = len(crossings) + len(stretches) > MOST_SOLUTIONS
        for at in crossings[:MOST_SOLUTIONS]:
            if not self.axis.continuous:
                found.solutions.append(self._first_past(point, target, x[at], x[at + 1], signs[at]))
                continue
            root = float(self._crossing(point, target, x[at], x[at + 1], signs[at + 1]))
            around = self._values(point, self._around(root, self._step(root), np)) - target
            (
                found.solutions if self._is_met(around, misses[at + 1] - misses[at], target) else found.jumps
            ).append(root)
        if self.axis.continuous and not self.quantity.claim.random:
            touches = Touches(
                lambda at: self._values(point, at) - target, self.axis.limits, self._step, target
            )
            roots = found.solutions + touches.find(x, misses * np.abs(signs))
            found.solutions = touches.distinct(roots, keep=found.plateau[0] if found.plateau else None)
            found.jumps = [
                jump for jump in found.jumps if not any(touches.same(jump, root) for root in roots)
            ]
        found.solutions = sorted(found.solutions)[:MOST_SOLUTIONS]
        if found.solutions:
            found.achieved = self._values(point, np.array(found.solutions[:1])).item()
            found.half_width = self._uncertainty(
                {**point, self.name: np.array(found.solutions[0])}, target, settings
            )
        return found

    def _step(self, x: float) -> float:
        """Of the scan's grid, there."""
        at = int(np.clip(np.searchsorted(self.grid, x), 1, len(self.grid) - 1))
        return float(self.grid[at] - self.grid[at - 1])

    def _around(self, x: Any, step: Any, library: Any) -> Any:
        """The point, and one on each side that is near in the range and far in roundings."""
        reach = jnp.finfo(float).eps ** 0.5 * (abs(x) + step)
        return library.clip(x + reach * np.array([0, -1, 1]), *self.axis.limits)

    def _scan(self, point: Arguments) -> Roots:
        """The grid, and more points where a solution could hide: at the extremes and the hypotheses' edges."""
        x = self.grid
        values, met = self._values(point, x), self._met(point, x)
        if (finite := np.flatnonzero(np.isfinite(values))).size:
            # Towards an end that is infinite, floats overflow sooner or later.
            low, high = np.isinf(self.axis.limits)
            kept = slice(finite[0] if low else None, finite[-1] + 1 if high else None)
            x, values, met = x[kept], values[kept], met[kept]
        for _ in range(0 if self.quantity.claim.random or not np.isfinite(values).any() else ZOOMS):
            slopes = np.sign(np.diff(values))
            turns = np.flatnonzero(slopes[:-1] * slopes[1:] < 0) + 1
            centres = np.r_[np.nanargmin(values), np.nanargmax(values), np.flatnonzero(np.diff(met)), turns][
                :16
            ]
            more = np.linspace(x[np.maximum(centres - 1, 0)], x[np.minimum(centres + 1, len(x) - 1)], 64)
            more = np.setdiff1d(more.astype(x.dtype), x)
            if more.size:
                order = np.argsort(np.r_[x, more])
                x, values, met = (
                    np.r_[a, b][order]
                    for a, b in (
                        (x, more),
                        (values, self._values(point, more)),
                        (met, self._met(point, more)),
                    )
                )
        return Roots(x, values, not_finite=x[met & ~np.isfinite(values)])

    def _met(self, point: Arguments, x: np.ndarray) -> np.ndarray:
        return self.quantity.meets_hypotheses(repeated(point, len(x)) | {self.name: x}, len(x))

    def _values(self, point: Arguments, x: np.ndarray) -> np.ndarray:
        values = self.quantity.means(repeated(point, len(x)) | {self.name: x}, len(x), 0, self.draws)
        return np.where(self._met(point, x), values, np.nan)

    def _first_past(self, point: Arguments, target: float, before: int, past: int, side: float) -> int:
        while past - before > 1:
            x = np.unique(np.linspace(before, past, LEAST_SCANNED).astype(int))
            at = int(np.argmax(side * (self._values(point, x) - target) <= 0))
            before, past = x[at - 1], x[at]
        return int(past)

    def _is_met(self, around: Any, across_bracket: Any, target: Any) -> Any:
        """Bisection ends at a jump or a pole as it does at a root, but the miss there is as large as beside it."""
        rtol, (miss, left, right) = default_rtol(jnp.result_type(float)), abs(around)
        share = 0.1 if self.quantity.claim.random else rtol**0.5
        return (miss <= share * abs(across_bracket) + rtol * abs(target)) | (
            (miss < left / 4) & (miss < right / 4)
        )

    def _crossing(self, point: Arguments, target: float, low: float, high: float, rising: float) -> float:
        for _ in range(self._halvings):
            middle = (low + high) / 2
            past = rising * (self._values(point, np.array([middle])).item() - target) >= 0
            low, high = (low, middle) if past else (middle, high)
        return (low + high) / 2

    @property
    def _halvings(self) -> int:
        return 16 if self.quantity.claim.random else jnp.finfo(float).nmant + 8

    def _uncertainty(self, solved: Arguments, target: float, settings: Settings) -> float | None:
        """How far sampling noise could move a random claim's solution. Infinite if that cannot be said."""
        if not self.quantity.claim.random or not self.axis.continuous:
            return None
        mean = self.quantity.estimate(solved)
        slope = derivatives(self.quantity, solved, settings, names=[self.name])[self.name]
        if np.any(mean.heavy) or slope.value is None or slope.half_width is None:
            return math.inf
        least = float(abs(slope.value) - slope.half_width)
        return (abs(mean.value.item() - target) + mean.half_width.item()) / least if least > 0 else math.inf
