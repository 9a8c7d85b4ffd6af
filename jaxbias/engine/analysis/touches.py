"""Where a curve meets its target without crossing it: at a turn, at a cusp, or at an end of the range."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxbias.runtime.precision import relative_rounding

MOST_DIPS = 64
# Each look narrows a dip 32 times, so that together they reach the spacing of floats.
LOOKS, POINTS = 11, 65
JITTER = np.arange(-8, 9)


class Touches:
    def __init__(
        self,
        miss: Callable[[np.ndarray], np.ndarray],
        limits: tuple[Any, Any],
        step: Callable[[float], float],
        target: float,
    ) -> None:
        """`miss` is the curve less the target, and `step` is the spacing of the scan at a point."""
        self._miss, self._limits, self._step = miss, limits, step
        self._dtype = jnp.result_type(float)
        self._eps, self._blur = (
            float(jnp.finfo(self._dtype).eps),
            relative_rounding(self._dtype) * abs(target),
        )

    def find(self, x: np.ndarray, misses: np.ndarray) -> list[float]:
        """From a scan, in which what is on the target already is 0."""
        size = np.pad(np.fmin(np.abs(misses), np.inf), 1, constant_values=np.inf)
        dips = np.flatnonzero((size[1:-1] < size[:-2]) & (size[1:-1] <= size[2:]) & (size[1:-1] > 0))
        roots = []
        for at in dips[np.argsort(size[dips + 1])][:MOST_DIPS]:
            beside = [max(at - 1, 0), min(at + 1, len(x) - 1)]
            if not np.any(np.sign(misses[beside]) * np.sign(misses[at]) <= 0):
                roots.append(self._bottom(*x[beside]))
        return list(filter(self._is_on_target, roots))

    def distinct(self, roots: list[float], keep: float | None) -> list[float]:
        """Rounding can split one root into several, with nothing but noise between them."""
        groups: list[list[float]] = []
        for root in sorted(roots):
            if groups and self.same(groups[-1][-1], root):
                groups[-1].append(root)
            else:
                groups.append([root])
        return [keep if keep in group else self._polished((group[0] + group[-1]) / 2) for group in groups]

    def same(self, one: float, other: float) -> bool:
        apart, step = abs(one - other), self._step(one)
        return apart < 4 * self._eps**0.5 * (abs(one) + step) or (
            apart < step and self._is_on_target((one + other) / 2)
        )

    def _bottom(self, low: float, high: float) -> float:
        for _ in range(LOOKS):
            line = np.linspace(low, high, POINTS)
            off = np.fmin(np.abs(self._miss(line)), np.inf)
            least = np.flatnonzero(off == off.min())
            low, high = line[max(least[0] - 1, 0)], line[min(least[-1] + 1, POINTS - 1)]
        return float(line[least[len(least) // 2]])

    def _is_on_target(self, x: float) -> bool:
        """Whether the miss is no more than the next few floats move the curve by. One large move is a jump."""
        misses = self._at(x + JITTER * self._eps * max(abs(x), self._step(x)))
        moves = np.sort(np.nan_to_num(np.abs(np.diff(misses))))
        return bool(abs(misses[len(JITTER) // 2]) <= len(JITTER) * moves[-3] + self._blur)

    def _polished(self, x: float) -> float:
        """At a smooth turn, half the digits are lost to rounding. A parabola through wider points has them."""
        step = self._step(x) / 32
        left, here, right = self._at(x + step * np.array([-1, 0, 1]))
        inside = self._limits[0] + step < x < self._limits[1] - step
        if not (inside and left * right > 0 and abs(left - right) < abs(left + right) / 8):
            return x
        vertex = float(x - step * (right - left) / (2 * (left - 2 * here + right)))
        # Where the curve can tell the two apart, the root was sharp already.
        return (
            vertex
            if abs(self._at(np.array([vertex]))[0]) <= abs(here) + self._blur or self._is_on_target(vertex)
            else x
        )

    def _at(self, x: np.ndarray) -> np.ndarray:
        return self._miss(np.clip(x, *self._limits))
