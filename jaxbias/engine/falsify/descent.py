"""Many starts on one landscape. They follow its gradient, and try random moves where that cannot help."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxbias.engine.falsify.gliding import ADAM
from jaxbias.engine.falsify.landscape import Landscape

FIRST_STEP, LAST_STEP = 0.2, 1e-3
STEPS_BETWEEN_JUMPS = 4
TRIES_TO_MEET_HYPOTHESES = 200

_adam_update = jax.jit(ADAM.update)


class Starts(NamedTuple):
    unit: np.ndarray
    slack: np.ndarray
    objective: np.ndarray
    direction: np.ndarray
    closeness: np.ndarray

    def replaced(self, where: np.ndarray, by: "Starts") -> "Starts":
        if where.all():
            return by
        return Starts(
            *(
                np.where(where if old.ndim == 1 else where[:, None], new, old)
                for old, new in zip(self, by, strict=True)
            )
        )


class Descent:
    def __init__(self, landscape: Landscape, seed: int, random: np.random.Generator) -> None:
        self.landscape, self.cube, self.seed, self.random = landscape, landscape.cube, seed, random
        self.evaluations = 0
        self.not_finite: np.ndarray | None = None
        """A point of the cube where the hypotheses are NaN, or that meets them and gives NaN or infinity."""
        self.out_of_bounds: np.ndarray | None = None
        self._round, self._may_glide = 0, True

    def scatter(self, count: int) -> np.ndarray | None:
        """Random points that meet the hypotheses, or None if none is found."""
        unit = self.cube.scatter(count, self.random)
        for attempt in range(TRIES_TO_MEET_HYPOTHESES):
            batch = self.cube.values(unit)
            slack, gradients = self.landscape.hypotheses(batch, count, self.seed)
            met = slack >= 0
            self._note_undefined(unit, np.isnan(slack))
            if met.all() or attempt == TRIES_TO_MEET_HYPOTHESES - 1 or (attempt > 10 and met.mean() > 0.5):
                break
            uphill = self.cube.pull_back(unit, batch, gradients)
            step = np.clip(unit + FIRST_STEP * 0.9 ** (attempt % 50) * uphill, 0, 1)
            guided = uphill.any(axis=1) & (attempt % 50 < 49) & (np.arange(count) % 4 > 0)
            moved = np.where(guided[:, None], step, self.random.random(unit.shape))
            unit = np.where(met[:, None], unit, moved)
        return (
            np.where(met[:, None], unit, unit[self.random.choice(np.flatnonzero(met), count)])
            if met.any()
            else None
        )

    def run_round(
        self, unit: np.ndarray, steps: int, reach: np.ndarray, tick: Callable[[float], None]
    ) -> Starts:
        """The closest that each start came to breaking the claim. `reach` scales each one's steps."""
        self._round += 1
        best = current = self._read(unit)
        lengths = np.geomspace(FIRST_STEP, LAST_STEP, steps - 1)
        if self._may_glide and current.direction.any(axis=1).all():
            found = self.landscape.glide(unit, np.outer(reach, lengths), self.seed, self._round)
            self._may_glide = found is not None and bool(found.is_smooth.all())
            if found is not None and self._may_glide:
                for closest in found.history[:, 1:].max(axis=0):
                    tick(float(closest))
                self.evaluations += len(unit) * (steps - 2)
                return self._read(found.unit)
        state: Any = ADAM.init(unit)
        caution = np.ones(len(unit))
        for step, length in enumerate(lengths):
            update, state = _adam_update(current.direction, state)
            stepped = np.clip(current.unit + (length * reach * caution)[:, None] * np.asarray(update), 0, 1)
            jumps_due = bool(self.cube.discrete.any()) and step % STEPS_BETWEEN_JUMPS == 0
            flat = np.asarray(~current.direction.any(axis=1))
            jumping = flat | jumps_due
            stepped[jumping] = self._jumped(current.unit[jumping], flat[jumping])
            trial = self._read(stepped)
            # A step may leave the hypotheses only where their gradient can lead it back.
            can_return = (trial.slack >= 0) & np.isfinite(trial.objective) | (
                trial.slack < 0
            ) & trial.direction.any(axis=1)
            no_worse = (trial.slack >= 0) & ((trial.objective >= current.objective) | (current.slack < 0))
            current = current.replaced(np.where(jumping, no_worse, can_return), trial)
            caution = np.where(
                jumping, caution, np.where(can_return, np.minimum(caution * 1.5, 1), caution / 2)
            )
            best = best.replaced((trial.closeness >= best.closeness) & (trial.slack >= 0), trial)
            tick(float(best.closeness.max()))
        return best

    def _jumped(self, unit: np.ndarray, flat: np.ndarray) -> np.ndarray:
        """Some coordinates moved, by any distance. On a slope, only those of integers."""
        movable = flat[:, None] | self.cube.discrete
        chance = np.maximum(
            self.random.random((len(unit), 1)) ** 2, 1 / np.maximum(movable.sum(axis=1, keepdims=True), 1)
        )
        distance = self.random.normal(size=unit.shape) * 10 ** self.random.uniform(-2.5, 0.5, (len(unit), 1))
        moved = unit + distance * movable * (self.random.random(unit.shape) < chance)
        return np.abs((moved + 1) % 2 - 1)

    def _read(self, unit: np.ndarray) -> Starts:
        batch, count = self.cube.values(unit), len(unit)
        slack, towards_hypotheses = self.landscape.hypotheses(batch, count, self.seed)
        reading = self.landscape.read(batch, count, self.seed, self._round)
        met = slack >= 0
        self.evaluations += int(met.sum())
        direction = self.cube.pull_back(unit, batch, reading.gradients)
        if not met.all():
            direction = np.where(
                met[:, None], direction, self.cube.pull_back(unit, batch, towards_hypotheses)
            )
        finite = np.isfinite(reading.gaps.excess).all(axis=1)
        self._note_undefined(unit, np.isnan(slack) | (met & ~finite))
        if self.out_of_bounds is None and (outside := met & self.landscape.out_of_bounds(reading)).any():
            self.out_of_bounds = unit[np.argmax(outside)]
        objective, closeness = (
            np.where(met & finite, a, -np.inf)
            for a in (reading.objective, self.landscape.closeness(reading.gaps))
        )
        return Starts(unit, slack, objective, direction, closeness)

    def _note_undefined(self, unit: np.ndarray, undefined: np.ndarray) -> None:
        if self.not_finite is None and undefined.any():
            self.not_finite = unit[np.argmax(undefined)]
