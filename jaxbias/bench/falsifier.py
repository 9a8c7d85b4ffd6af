"""The falsifier on a true claim, so that it spends its whole budget: a smooth maximum in 100 dimensions."""

import jax
import numpy as np
from jax import Array
from scipy.special import logsumexp

from jaxbias.bench.workload import Agreement, Workload
from jaxbias.engine.claims.axes import Box
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations import at_least
from jaxbias.engine.falsify.falsifier import Falsifier
from jaxbias.runtime.settings import Settings

STARTS = 256
STEPS = 300
DIMENSIONS = 100
PLANES = 512


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    starts = max(round(STARTS * scale), 4)
    planes = np.random.default_rng(seed).normal(size=(PLANES, DIMENSIONS)).astype(dtype)

    def height(x: Array) -> Array:
        return jax.nn.logsumexp(planes @ x)

    claim = Claim("bench", "", {"x": Box(-1.0, 1.0, DIMENSIONS)}, height, at_least(0.0))
    falsifier = Falsifier(claim, Settings(precision=dtype.name), starts=starts, steps=STEPS)
    return Workload(
        description=f"{starts} starts of {STEPS} steps in {DIMENSIONS} dimensions",
        size=starts,
        function=jax.vmap(jax.value_and_grad(height)),
        arguments=(np.zeros((starts, DIMENSIONS), dtype),),
        job=lambda: falsifier.run(seed).gap,
        calls=STEPS,
        baselines={
            "NumPy, with the gradient by hand": lambda: numpy_descent(
                np.random.default_rng(seed), starts, planes
            )
        },
        compare=lambda mine, other: Agreement(abs(mine / other - 1), 0.01, "relative"),
    )


def numpy_descent(generator: np.random.Generator, starts: int, planes: np.ndarray) -> float:
    """The least height that Adam finds."""
    x = generator.uniform(-1, 1, (starts, DIMENSIONS)).astype(planes.dtype)
    mean, square, weights = np.zeros_like(x), np.zeros_like(x), np.empty((starts, PLANES), x.dtype)
    for length in np.geomspace(0.4, 2e-3, STEPS).tolist():
        np.matmul(x, planes.T, out=weights)
        weights -= weights.max(axis=1, keepdims=True)
        gradient = np.exp(weights, out=weights) @ planes / weights.sum(axis=1, keepdims=True)
        mean, square = 0.6 * mean + 0.4 * gradient, 0.9 * square + 0.1 * gradient**2
        x = np.clip(x - length * mean / (np.sqrt(square) + 1e-8), -1, 1)
    return float(logsumexp(x @ planes.T, axis=1).min())
