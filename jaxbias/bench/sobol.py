"""Sobol indices, of two functions for which they are known exactly."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from jaxbias.bench.workload import Agreement, Workload
from jaxbias.engine.analysis.sobol import MOST_SAMPLES, DomainAnalysis
from jaxbias.engine.claims.axes import Range
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations import equals
from jaxbias.runtime.settings import Settings, no_progress

G_WEIGHTS = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])


class Known(NamedTuple):
    function: Callable[[Any, Any], Any]
    """Of an array library and a sequence of inputs."""
    ends: tuple[float, float]
    first: np.ndarray
    total: np.ndarray

    def claim(self) -> Claim:
        over = {f"x{at}": Range(*self.ends) for at in range(len(self.first))}
        return Claim("known", "", over, lambda **x: self.function(jnp, [x[name] for name in over]), equals(0))


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    known, samples = ishigami(), round(MOST_SAMPLES * scale)
    analysis, inputs = DomainAnalysis(known.claim(), None, Settings(precision=dtype.name)), len(known.first)

    def ours() -> np.ndarray:
        found = analysis.run(samples, seed, no_progress)
        return np.array([[index[0] for index in part.values()] for part in (found.first, found.total)])

    def scipy_indices() -> np.ndarray:
        uniform = stats.uniform(known.ends[0], known.ends[1] - known.ends[0])
        found = stats.sobol_indices(
            func=lambda x: known.function(np, x), n=samples, dists=[uniform] * inputs, rng=seed
        )
        return np.array([found.first_order, found.total_order])

    return Workload(
        description=f"Ishigami's first-order and total indices with intervals, from {samples:,} base points",
        size=samples,
        function=jax.vmap(lambda x: known.function(jnp, x)),
        arguments=(np.zeros((samples, inputs), dtype),),
        job=ours,
        calls=inputs + 2,
        baselines={"SciPy, without intervals": scipy_indices},
        compare=lambda mine, other: Agreement(
            float(np.abs(mine - other).max()), 2 / np.sqrt(samples), "absolute"
        ),
    )


def ishigami() -> Known:
    first, second, shared = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
    parts = np.array([[first, second, 0], [first + shared, second, shared]]) / (first + second + shared)
    return Known(
        lambda xp, x: xp.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * xp.sin(x[1]) ** 2, (-np.pi, np.pi), *parts
    )


def g_function() -> Known:
    def g(xp: Any, x: Any) -> Any:
        return math.prod(
            (xp.abs(4 * value - 2) + weight) / (1 + weight)
            for value, weight in zip(x, G_WEIGHTS, strict=True)
        )

    parts = 1 / (3 * (1 + G_WEIGHTS) ** 2)
    product = np.prod(1 + parts)
    return Known(g, (0.0, 1.0), parts / (product - 1), parts * product / (1 + parts) / (product - 1))
