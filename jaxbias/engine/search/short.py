"""The short search that follows a grid."""

import numpy as np

from jaxbias.engine.claims.axes.corners import corners
from jaxbias.engine.search.loop import climb
from jaxbias.engine.search.objective import LOWEST, Objective, Reading
from jaxbias.engine.search.steps import TRIES_OF_A_STEP, ByDifferences

MOST_STEPS, MOST_STARTS = 14, 8


def short_search(
    objective: Objective, known: np.ndarray, points: int, random: np.random.Generator
) -> Reading:
    """All that miss, of about so many points. It starts from those `known` to be near a miss, and from a scatter."""
    cube, scattered = objective.cube, max(points // 4, 8)
    inside = cube.nudged(corners(cube.size, scattered // 4, random), random)
    pool = objective.read(np.concatenate([known, inside, cube.scatter(scattered, random)]))
    missed = [pool.take(pool.miss >= 0)]
    # Where every value sits on its reference, as in an identity, there is nothing to climb.
    if np.any(pool.share > LOWEST):
        probes = min(int(cube.moving.sum()), max(points // (2 * MOST_STEPS), 8))
        steps = max(points - len(pool.unit), 0) // (probes + TRIES_OF_A_STEP)
        starts = _highest_apart(pool, int(np.clip(steps // MOST_STEPS, 2, MOST_STARTS)))
        count = min(steps // len(starts.unit), MOST_STEPS)
        climb(
            ByDifferences(objective, random, probes),
            starts,
            count,
            lambda tried, _: missed.append(tried.take(tried.miss >= 0)),
        )
    return Reading(*map(np.concatenate, zip(*missed, strict=True)))


def _highest_apart(pool: Reading, count: int) -> Reading:
    """The highest points that are not near each other. A bound that touches would otherwise draw them all."""
    distance, chosen, by_share = np.full(len(pool.unit), np.inf), [], np.arange(count) % 2 == 0
    for turn in range(count):
        apart = distance >= np.quantile(distance, 0.3) if turn > 1 else True
        chosen.append(np.argmax(np.where(apart, pool.share if by_share[turn] else pool.miss, -np.inf)))
        distance = np.minimum(distance, np.linalg.norm(pool.unit - pool.unit[chosen[-1]], axis=1))
    return pool.take(chosen)._replace(by_share=by_share)
