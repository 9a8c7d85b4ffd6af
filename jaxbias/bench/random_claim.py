"""The draws of a random claim, as the verifier takes and sums them: the README's claim, on its whole grid."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.bench.workload import Workload, statistically
from jaxbias.engine.claims.axes import Range
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations import equals
from jaxbias.engine.claims.statistics import GROUPS
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.program import Points
from jaxbias.runtime.settings import FIRST_DRAWS, Settings

SIDE, DRAWS = 17, 2**18
CACHE_VALUES = 2**15


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    return on_a_grid(SIDE, round(DRAWS * scale), seed, dtype)


def on_a_grid(side: int, draws: int, seed: int, dtype: np.dtype) -> Workload:
    draws, count = max(draws, FIRST_DRAWS), side * side
    over = {"sigma": Range(0.5, 1.0), "gap": Range(-1.0, 1.0)}
    claim = Claim("bench", "", over, odds, equals(0.0))
    program = Evaluator(claim, Settings(precision=dtype.name), points=count).program({})
    sigmas, gaps = np.reshape(np.meshgrid(np.linspace(0.5, 1, side), np.linspace(-1, 1, side)), (2, -1))
    points = Points.listed({"sigma": sigmas, "gap": gaps}, count, seed)

    def ours() -> np.ndarray:
        kept = claim.estimator.empty(count, 1)
        program.draw(points, range(draws), kept, np.arange(count), lambda: None)
        return np.asarray((kept["total"] / kept["count"])[:, 0].T)

    def batch(sigmas: Array, gaps: Array, keys: Array) -> Array:
        return jax.vmap(jax.vmap(odds, (0, 0, None)), (None, None, 0))(sigmas, gaps, keys).sum(axis=0)

    arguments = sigmas.astype(dtype), gaps.astype(dtype)
    return Workload(
        description=f"{draws:,} draws at each of {count:,} points, with their sums and extremes by group",
        size=draws,
        function=batch,
        arguments=(*arguments, jax.random.split(jax.random.key(seed), FIRST_DRAWS)),
        job=ours,
        calls=draws / FIRST_DRAWS,
        baselines={"vectorised NumPy": lambda: numpy_means(np.random.default_rng(seed), draws, *arguments)},
        compare=statistically,
    )


def odds(sigma: Array, gap: Array, key: Array) -> Array:
    return jnp.exp(gap + sigma * jax.random.normal(key))


def numpy_means(
    generator: np.random.Generator, draws: int, sigmas: np.ndarray, gaps: np.ndarray
) -> np.ndarray:
    """In place, in blocks that fit the cache. The points share their draws, and keep what ours do."""
    total, highest, lowest = (np.full((len(gaps), GROUPS), start) for start in (0.0, -np.inf, np.inf))
    size = min(draws, CACHE_VALUES)
    for _ in range(draws // size):
        noise = generator.standard_normal((size // GROUPS, GROUPS), gaps.dtype)
        values = np.empty_like(noise)
        for at, (sigma, gap) in enumerate(zip(sigmas, gaps, strict=True)):
            np.exp(np.add(np.multiply(noise, sigma, out=values), gap, out=values), out=values)
            total[at] += values.sum(axis=0)
            np.maximum(highest[at], values.max(axis=0), out=highest[at])
            np.minimum(lowest[at], values.min(axis=0), out=lowest[at])
    return total.T * GROUPS / draws
