"""Three kinds of step: along a gradient, along differences, and by evolution."""

from typing import Any

import numpy as np

from jaxbias.engine.search.loop import Steps
from jaxbias.engine.search.objective import Objective, Reading
from jaxbias.runtime.precision import relative_rounding

# As shares of the cube.
FIRST_STEP, LAST_STEP = 0.2, 1e-3
# Adam's. They are short, because the gradient is rescaled at every step and a round is brief.
MEMORIES = 0.6, 0.9
STEPS_BETWEEN_JUMPS = 4
# Each of four directions is tried at these multiples of the last step that helped.
MULTIPLES = np.array([8, 3, 1, 1 / 3, 1 / 10, 1 / 40])
JUMPS = 8
TRIES_OF_A_STEP = 4 * len(MULTIPLES) + JUMPS


class ByGradient(Steps):
    """Adam, with steps that shrink. A start jumps at random where there is no gradient, as for whole numbers."""

    def __init__(self, objective: Objective, random: np.random.Generator, reach: Any) -> None:
        """`reach` scales each start's steps."""
        super().__init__(objective, random)
        self._reach, self._taken = reach, 0
        self._mean: Any = 0.0
        self._square: Any = 0.0
        self._caution: Any = 1.0

    def propose(self, current: Reading, progress: float) -> np.ndarray:
        (first, second), gradient, self._taken = MEMORIES, current.gradient, self._taken + 1
        self._mean = first * self._mean + (1 - first) * gradient
        self._square = second * self._square + (1 - second) * gradient**2
        length = FIRST_STEP * (LAST_STEP / FIRST_STEP) ** progress * self._reach * self._caution
        length *= (1 - second**self._taken) ** 0.5 / (1 - first**self._taken)
        unit = np.clip(
            current.unit + np.reshape(length, (-1, 1)) * self._mean / (np.sqrt(self._square) + 1e-8), 0, 1
        )
        flat = np.asarray(~gradient.any(axis=1))
        self._jumping = jumping = flat | (self.cube.discrete.any() and self._taken % STEPS_BETWEEN_JUMPS == 1)
        if jumping.any():
            jumps = _jumps(flat[jumping, None] | self.cube.discrete, self.random, 0.5)
            # Reflected at the faces, so that the jumps do not pile up there.
            unit[jumping] = np.abs((current.unit[jumping] + jumps + 1) % 2 - 1)
        return unit[:, None]

    def accept(self, current: Reading, chosen: Reading) -> np.ndarray:
        """A step may leave the hypotheses only where their gradient can lead it back. A jump must do no harm."""
        can_return = np.isfinite(chosen.height) | ((chosen.slack < 0) & chosen.gradient.any(axis=1))
        eased = np.where(can_return, np.minimum(self._caution * 1.5, 1), self._caution / 2)
        self._caution = np.where(self._jumping, self._caution, eased)
        return np.where(self._jumping, (chosen.slack >= 0) & (chosen.height >= current.height), can_return)


class ByDifferences(Steps):
    """Along the slope, its signs, the way it came and the edge of the hypotheses, and jumps. Nothing is compiled."""

    def __init__(self, objective: Objective, random: np.random.Generator, probes: int) -> None:
        """The slope is taken along so many coordinates."""
        super().__init__(objective, random)
        self._probes, self._reach = probes, np.array([1 / 8])
        self._trail: list[np.ndarray] = []

    def propose(self, current: Reading, progress: float) -> np.ndarray:
        unit, reach = current.unit, self._reach[:, None]
        slope, inward = self._slopes(current)
        slope = np.where((unit <= 0) & (slope < 0) | (unit >= 1) & (slope > 0), 0.0, slope)
        slope, inward = _unit_length(slope), _unit_length(inward)
        sliding = _unit_length(slope - inward * np.sum(slope * inward, axis=1, keepdims=True))
        # A little inwards, since the edge may curve away.
        sliding = np.where(inward.any(axis=1, keepdims=True), sliding + reach * inward, slope**3)
        self._trail = [*self._trail[-2:], unit]
        directions = np.stack([slope, np.sign(slope), unit - self._trail[0], sliding], axis=1)
        directions /= np.maximum(np.abs(directions).max(axis=2, keepdims=True), 1e-300)
        steps = (directions[:, :, None] * (reach * MULTIPLES)[:, None, :, None]).reshape(
            len(unit), -1, self.cube.size
        )
        jumps = _jumps(np.ones((len(unit), JUMPS, self.cube.size), bool), self.random, 0.0)
        return np.clip(unit[:, None] + np.concatenate([steps, jumps], axis=1), 0, 1)

    def accept(self, current: Reading, chosen: Reading) -> np.ndarray:
        better = super().accept(current, chosen)
        self._reach = np.clip(
            np.where(better, np.abs(chosen.unit - current.unit).max(axis=1), self._reach / 10), 1e-8, 1
        )
        return better

    def _slopes(self, current: Reading) -> np.ndarray:
        """Of the height, and of the hypotheses."""
        slopes, probes = np.zeros((2, *current.unit.shape)), self._probes
        if not probes:
            return slopes
        columns = self.random.choice(np.flatnonzero(self.cube.moving), probes, replace=False)
        step = 0.03 if self.objective.claim.random else relative_rounding(self.objective.dtype) ** 0.5
        steps = np.where(current.unit[:, columns] > 0.5, -step, step)
        moved = np.repeat(current.unit[:, None], probes, axis=1)
        moved[:, np.arange(probes), columns] += steps
        probed = self.objective.read(moved.reshape(-1, self.cube.size), np.repeat(current.by_share, probes))
        rises = (
            np.reshape([probed.height, probed.slack], (2, -1, probes))
            - np.array([current.height, current.slack])[..., None]
        )
        slopes[:, :, columns] = np.nan_to_num(rises / steps, posinf=0, neginf=0)
        return slopes


class ByEvolution(Steps):
    """Differential evolution: most coordinates come from the best point, plus a difference of two others."""

    def propose(self, current: Reading, progress: float) -> np.ndarray | None:
        unit, height, random = current.unit, current.height, self.random
        if np.ptp(height) <= 1e-10 * abs(height.max()):
            return None
        first = random.permutation(len(unit))
        second = (first + random.integers(1, len(unit), len(unit))) % len(unit)
        mutant = unit[height.argmax()] + random.uniform(0.5, 1) * (unit[first] - unit[second])
        return np.clip(np.where(random.random(unit.shape) < 0.9, mutant, unit), 0, 1)[:, None]


def _jumps(movable: np.ndarray, random: np.random.Generator, farthest: float) -> np.ndarray:
    """Some of the coordinates that may move, by any distance up to 10^farthest."""
    rows = (*movable.shape[:-1], 1)
    chance = np.maximum(random.random(rows) ** 2, 1 / np.maximum(movable.sum(axis=-1, keepdims=True), 1))
    distance = random.normal(size=movable.shape) * 10 ** random.uniform(-2.5, farthest, rows)
    return distance * movable * (random.random(movable.shape) < chance)


def _unit_length(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-300)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
