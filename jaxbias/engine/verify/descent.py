"""A short search off the grid. It takes differences in place of gradients, so that nothing new is compiled."""

from typing import NamedTuple

import numpy as np

from jaxbias.engine.claims.axes.corners import corners
from jaxbias.engine.evaluation.terrain import Terrain
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.precision import relative_rounding

MOST_ROUNDS = 14
MOST_STARTS = 8
# Each direction is tried at these multiples of the last step that helped.
STEPS = np.array([8, 3, 1, 1 / 3, 1 / 10, 1 / 40])
DIRECTIONS = 4
JUMPS = 8
TRIES = DIRECTIONS * len(STEPS) + JUMPS
FIRST_REACH = 1 / 8


class Heights(NamedTuple):
    """At points of the cube. Both are above 0 where the claim is missed, and −∞ outside the hypotheses."""

    unit: np.ndarray
    slack: np.ndarray
    absolute: np.ndarray
    relative: np.ndarray
    """Entries that sit on their reference are left out, since one that always does would hide the rest."""

    def take(self, rows: np.ndarray) -> "Heights":
        return Heights(*(array[rows] for array in self))

    def climbed(self, relative: np.ndarray) -> np.ndarray:
        return np.where(relative, self.relative, self.absolute)


class ShortDescent:
    def __init__(self, terrain: Terrain, random: np.random.Generator) -> None:
        self._terrain, self._cube, self._random = terrain, terrain.cube, random
        self._moving = np.flatnonzero(self._cube.free & ~self._cube.discrete)
        self.evaluations = 0
        self.undefined: np.ndarray | None = None
        """A point of the cube that meets the hypotheses and gives NaN or infinity."""
        self._all_rounding = True
        self._missed: list[Heights] = []

    def run(self, known: np.ndarray, budget: int) -> Heights:
        """The points that miss, in about `budget` tries, from those `known` to be near a miss and from a scatter."""
        self._climb(known, budget)
        return Heights(*map(np.concatenate, zip(*self._missed, strict=True)))

    def _climb(self, known: np.ndarray, budget: int) -> None:
        size, random, scattered = self._cube.size, self._random, max(budget // 4, 8)
        inside = self._cube.nudged(corners(size, scattered // 4, random), random)
        pool = self.read(np.concatenate([known, inside, self._cube.scatter(scattered, random)]))
        if self._all_rounding or not np.isfinite(pool.absolute).any():
            return
        probes = min(len(self._moving), max(budget // (2 * MOST_ROUNDS), 8))
        affordable = (budget - len(pool.unit)) // (probes + TRIES)
        starts = int(np.clip(affordable // MOST_ROUNDS, 2, MOST_STARTS))
        relative = np.arange(starts) % 2 == 0
        best = pool.take(self._choose(pool, relative))
        reach, trail = np.full(starts, FIRST_REACH), [best.unit] * 2
        for _ in range(min(affordable // starts, MOST_ROUNDS)):
            trials = self._trials(best, relative, reach, best.unit - trail[-2], probes)
            tried = self.read(trials.reshape(-1, size))
            heights = tried.climbed(np.repeat(relative, TRIES)).reshape(starts, TRIES)
            chosen = tried.take(np.arange(starts) * TRIES + heights.argmax(axis=1))
            better = chosen.climbed(relative) > best.climbed(relative)
            reach = np.clip(
                np.where(better, np.abs(chosen.unit - best.unit).max(axis=1), reach / 10), 1e-8, 1
            )
            trail.append(best.unit)
            best = Heights(*(np.where(better, new.T, old.T).T for old, new in zip(best, chosen, strict=True)))

    def read(self, unit: np.ndarray) -> Heights:
        batch, count = self._cube.values(unit), len(unit)
        slack, (absolute, relative) = self._terrain.slack(batch, count), np.full((2, count), -np.inf)
        undefined, rows = np.isnan(slack), np.flatnonzero(slack >= 0)
        if rows.size:
            gaps = self._terrain.gaps(rows_of(batch)(rows), len(rows))
            beyond, finite = gaps.excess - gaps.allowed, np.isfinite(gaps.excess).all(axis=1)
            apart = (
                np.abs(gaps.excess) > relative_rounding(self._terrain.evaluator.settings.dtype) * gaps.size
            )
            # Against 0 every gap is the whole value, so the plain one has to lead.
            shares = np.where(
                apart & np.isfinite(beyond), beyond / gaps.size + 1e-6 * np.tanh(beyond), -np.inf
            )
            absolute[rows], relative[rows] = (
                np.where(finite, a.max(axis=1), -np.inf) for a in (beyond, shares)
            )
            undefined[rows] = ~finite
            self._all_rounding &= not np.any(np.abs(gaps.excess) > 1e-3 * gaps.allowed)
            self.evaluations += len(rows) * self._terrain.length
        if undefined.any() and (self.undefined is None or _on_faces(self.undefined)):
            self.undefined = min(unit[undefined], key=_on_faces)
        heights = Heights(unit, slack, absolute, relative)
        self._missed.append(heights.take(absolute >= 0))
        return heights

    def _choose(self, pool: Heights, relative: np.ndarray) -> np.ndarray:
        """The highest points that are not near each other. A bound that touches would otherwise draw them all."""
        distance, chosen = np.full(len(pool.unit), np.inf), []
        for turn, by_share in enumerate(relative):
            heights = np.nan_to_num(pool.climbed(by_share), neginf=-1e300)
            apart = distance >= np.quantile(distance, 0.3) if turn > 1 else True
            chosen.append(np.argmax(np.where(apart & np.isfinite(pool.absolute), heights, -np.inf)))
            distance = np.minimum(distance, np.linalg.norm(pool.unit - pool.unit[chosen[-1]], axis=1))
        return np.array(chosen)

    def _trials(
        self, best: Heights, relative: np.ndarray, reach: np.ndarray, momentum: np.ndarray, probes: int
    ) -> np.ndarray:
        """For each start: steps along the slope, its signs, the way it came and the hypotheses' edge, and jumps."""
        unit, random = best.unit, self._random
        slope, inward = self._slopes(best, relative, probes)
        slope = np.where((unit <= 0) & (slope < 0) | (unit >= 1) & (slope > 0), 0.0, slope)
        slope, inward = (_unit_length(vectors) for vectors in (slope, inward))
        sliding = _unit_length(slope - inward * np.sum(slope * inward, axis=1, keepdims=True))
        # A little inwards, since the edge may curve away.
        sliding = np.where(inward.any(axis=1, keepdims=True), sliding + reach[:, None] * inward, slope**3)
        directions = np.stack([slope, np.sign(slope), momentum, sliding], axis=1)
        directions /= np.maximum(np.abs(directions).max(axis=2, keepdims=True), 1e-300)
        steps = directions[:, :, None] * np.multiply.outer(reach, STEPS)[:, None, :, None]
        shape = (len(unit), JUMPS, self._cube.size)
        jumps = random.normal(size=shape) * 10 ** random.uniform(-2.5, 0, (*shape[:2], 1))
        jumps *= random.random(shape) < np.maximum(random.random((*shape[:2], 1)) ** 2, 1 / shape[2])
        return np.clip(
            unit[:, None] + np.concatenate([steps.reshape(len(unit), -1, shape[2]), jumps], axis=1), 0, 1
        )

    def _slopes(self, best: Heights, relative: np.ndarray, probes: int) -> tuple[np.ndarray, np.ndarray]:
        """Of what is climbed, and of the hypotheses. In many dimensions, along some coordinates only."""
        slopes, starts = np.zeros((2, *best.unit.shape)), len(best.unit)
        if not probes:
            return slopes[0], slopes[1]
        columns = self._random.choice(self._moving, probes, replace=False)
        step = (
            0.03
            if self._terrain.claim.random
            else relative_rounding(self._terrain.evaluator.settings.dtype) ** 0.5
        )
        steps = np.where(best.unit[:, columns] > 0.5, -step, step)
        moved = np.repeat(best.unit[:, None], probes, axis=1)
        moved[:, np.arange(probes), columns] += steps
        probed = self.read(moved.reshape(starts * probes, -1))
        pairs = (
            (probed.climbed(np.repeat(relative, probes)), best.climbed(relative)),
            (probed.slack, best.slack),
        )
        for slope, (there, here) in zip(slopes, pairs, strict=True):
            slope[:, columns] = np.nan_to_num(
                (there.reshape(starts, probes) - here[:, None]) / steps, posinf=0, neginf=0
            )
        return slopes[0], slopes[1]


def _unit_length(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-300)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


def _on_faces(unit: np.ndarray) -> int:
    return int(np.count_nonzero(unit % 1 == 0))
