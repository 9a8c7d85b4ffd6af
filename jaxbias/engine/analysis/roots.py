"""Where observed meets a target along one parameter: a scan, bisection in each crossing, and a close look at dips."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optimistix
from jax import Array

from jaxbias.engine.analysis.derivative import DIFFERENCE_STEP, derivatives, expectation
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


class Line:
    """Observed as a function of one parameter. A random one is its mean over fixed draws."""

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

    def first_root(self, point: Arguments, target: Any) -> Array:
        """Pure JAX, and differentiable in the point and the target. NaN if the target is out of reach."""
        fixed, level = jax.lax.stop_gradient((point, target))

        def scan(x: Array) -> Array:
            here = {**fixed, self.name: x}
            return jnp.where(
                self.quantity.hypotheses(here) >= 0, self.quantity.mean(here, 0, self.draws) - level, jnp.nan
            )

        grid = jnp.asarray(self.grid)
        misses = jax.lax.map(scan, grid, batch_size=LEAST_SCANNED)
        # An end of the range, such as π, may be a root to within its own rounding.
        ends, inner = np.array([0, -1]), np.array([1, -2])
        blur = (
            jnp.abs((misses[ends] - misses[inner]) / (grid[ends] - grid[inner]) * grid[ends])
            * 4
            * jnp.finfo(float).eps
        )
        on_end = jnp.zeros(len(grid), bool).at[ends].set(jnp.abs(misses[ends]) <= blur)
        signs = jnp.where(on_end, 0, jnp.sign(misses))
        crossing = signs[:-1] * signs[1:] <= 0
        at = jnp.argmax(crossing)
        root = self._bisect(
            point, target, grid[at], grid[at + 1], jnp.where(misses[at + 1] >= misses[at], 1.0, -1.0)
        )
        around = jax.vmap(scan)(self._around(jax.lax.stop_gradient(root), grid[at + 1] - grid[at], jnp))
        met = crossing.any() & self._is_met(around, misses[at + 1] - misses[at], level)
        return root * jnp.where(met, 1.0, jnp.nan)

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
        bisect = jax.jit(self._bisect)
        for at in crossings[:MOST_SOLUTIONS]:
            if not self.axis.continuous:
                found.solutions.append(self._first_past(point, target, x[at], x[at + 1], signs[at]))
                continue
            root = float(bisect(point, target, x[at], x[at + 1], signs[at + 1]))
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

    def _bisect(self, point: Arguments, target: Any, low: Any, high: Any, rising: Any) -> Array:
        mean = (
            self._differenced_mean()
            if self.quantity.claim.random
            else lambda at: self.quantity.mean(at, 0, 1)
        )

        def search(miss: Callable[[Array], Array], start: Array) -> Array:
            solver: Any = optimistix.Bisection(rtol=0.0, atol=0.0, flip=False)  # type: ignore[call-arg]
            steps = 16 if self.quantity.claim.random else jnp.finfo(float).nmant + 8
            bracket = {"lower": low, "upper": high}
            return optimistix.root_find(
                lambda x, _: rising * miss(x), solver, start, options=bracket, max_steps=steps, throw=False
            ).value

        # JAX's own implicit rule gives NaN where there is no root. Optimistix's would raise for a whole batch.
        return jax.lax.custom_root(
            lambda x: mean({**point, self.name: x}) - target,
            (low + high) / 2,
            search,
            lambda slope, y: y / slope(jnp.ones_like(y)),
        )

    def _differenced_mean(self) -> Callable[[Arguments], Array]:
        """The mean, whose derivatives are differences on shared draws: those are right for discrete draws too."""
        quantity = self.quantity

        @jax.custom_jvp
        def mean(point: Arguments) -> Array:
            return quantity.mean(point, 0, self.draws)

        def slope(point: Arguments, name: str) -> Array:
            axis, start = quantity.claim.over[name], point[name]

            def along(unit: Array) -> Array:
                step = DIFFERENCE_STEP * axis.scale(start) * unit.reshape(start.shape)
                below, above = (jnp.clip(start + side * step, *axis.leeway) for side in (-1, 1))
                return (mean({**point, name: above}) - mean({**point, name: below})) / jnp.sum(above - below)

            return jax.lax.map(along, jnp.eye(start.size)).reshape(start.shape)

        @mean.defjvp
        def _(primals: Any, tangents: Any) -> tuple[Array, Array]:
            (point,), (tangent,) = primals, tangents
            moving = [name for name in point if quantity.claim.over[name].continuous]
            return mean(point), sum(
                (jnp.vdot(slope(point, name), tangent[name]) for name in moving), jnp.zeros(())
            )

        return mean

    def _uncertainty(self, solved: Arguments, target: float, settings: Settings) -> float | None:
        """How far sampling noise could move a random claim's solution. Infinite if that cannot be said."""
        if not self.quantity.claim.random or not self.axis.continuous:
            return None
        mean, _ = expectation(lambda key: self.quantity.at_key(solved, key), self.quantity.work, settings)
        slope = derivatives(self.quantity, solved, settings, names=[self.name])[self.name]
        if mean.heavy.any() or slope.value is None or slope.half_width is None:
            return math.inf
        least = float(abs(slope.value) - slope.half_width)
        return (
            (abs(mean.estimate.value.item() - target) + mean.estimate.half_width.item()) / least
            if least > 0
            else math.inf
        )
