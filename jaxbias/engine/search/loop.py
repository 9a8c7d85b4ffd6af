"""The loop of every search. Many starts climb an objective side by side, and a kind of step says where they go."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from jaxbias.engine.search.objective import Objective, Reading

TRIES_TO_MEET_HYPOTHESES = 200


class Steps(ABC):
    def __init__(self, objective: Objective, random: np.random.Generator) -> None:
        self.objective, self.cube, self.random = objective, objective.cube, random

    @abstractmethod
    def propose(self, current: Reading, progress: float) -> np.ndarray | None:
        """Points of the cube, with the axes (start, try, coordinate). None if there is no more to try."""

    def accept(self, current: Reading, chosen: Reading) -> np.ndarray:
        """Which starts move to the highest of their tries."""
        return chosen.height > current.height


def climb(
    steps: Steps,
    starts: Reading,
    count: int,
    watch: Callable[[Reading, Reading], None] = lambda tried, best: None,
) -> Reading:
    """The highest point that each start reached in so many steps."""
    best = current = starts
    for progress in np.linspace(0, 1, count).tolist():
        if (trials := steps.propose(current, progress)) is None:
            break
        number, tries, size = trials.shape
        chosen = tried = steps.objective.read(
            trials.reshape(number * tries, size), np.repeat(current.by_share, tries)
        )
        if tries > 1:
            chosen = tried.take(
                np.arange(number) * tries + tried.height.reshape(number, tries).argmax(axis=1)
            )
        current = current.replaced(steps.accept(current, chosen), chosen)
        best = best.replaced((chosen.height >= best.height) & (chosen.slack >= 0), chosen)
        watch(tried, best)
    return best


def scatter(objective: Objective, count: int, random: np.random.Generator) -> np.ndarray | None:
    """Random points that meet the hypotheses, whose gradient leads most of the others in. None if none is found."""
    unit = objective.cube.scatter(count, random)
    for attempt in range(TRIES_TO_MEET_HYPOTHESES):
        slack, uphill = objective.hypotheses(unit, objective.cube.values(unit))
        met = slack >= 0
        if objective.undefined is None and np.isnan(slack).any():
            objective.undefined = unit[np.argmax(np.isnan(slack))]
        if met.all() or (attempt > 10 and met.mean() > 0.5):
            break
        guided = uphill.any(axis=1) & (attempt % 50 < 49) & (np.arange(count) % 4 > 0)
        moved = np.where(
            guided[:, None],
            np.clip(unit + 0.2 * 0.9 ** (attempt % 50) * uphill, 0, 1),
            random.random(unit.shape),
        )
        unit = np.where(met[:, None], unit, moved)
    return (
        np.where(met[:, None], unit, unit[random.choice(np.flatnonzero(met), count)]) if met.any() else None
    )
