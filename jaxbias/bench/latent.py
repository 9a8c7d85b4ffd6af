"""Latent noise: the concentration of attention under correlated noise in its logits, at many noise levels."""

import jax
import numpy as np
from jax import Array

from jaxbias import mechanisms
from jaxbias.bench.workload import Workload, in_batches, on_every_core, statistically

DRAWS = 2**14
LEVELS = 32
TOKENS = 32
SOURCES = 8
CACHE_DRAWS = 128


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    draws, random = round(DRAWS * scale), np.random.default_rng(seed)
    tables = (
        np.linspace(0.1, 3, LEVELS),
        random.normal(size=TOKENS),
        random.normal(size=(TOKENS, SOURCES)) / SOURCES**0.5,
    )
    arguments = tuple(table.astype(dtype) for table in tables)
    return Workload(
        description=f"{draws:,} draws at each of {LEVELS} noise levels, "
        f"over {TOKENS} tokens with {SOURCES} sources of noise",
        size=draws,
        function=simulate,
        arguments=(given := (jax.random.split(jax.random.key(seed), draws), *arguments)),
        job=on_every_core(simulate, *given, draws=True),
        baselines={
            "vectorised NumPy": lambda: numpy_simulate(np.random.default_rng(seed), draws, *arguments)
        },
        compare=statistically,
    )


def simulate(keys: Array, levels: Array, mean: Array, factor: Array) -> Array:
    def at_levels(key: Array) -> Array:
        noise = mechanisms.noisy_logits(key, 0 * mean, factor)
        return mechanisms.hhi(jax.nn.softmax(mean + levels[:, None] * noise))

    return in_batches(at_levels, keys, CACHE_DRAWS)


def numpy_simulate(
    generator: np.random.Generator, draws: int, levels: np.ndarray, mean: np.ndarray, factor: np.ndarray
) -> np.ndarray:
    weights = (
        levels[:, None] * (generator.standard_normal((draws, SOURCES), mean.dtype) @ factor.T)[:, None, :]
    )
    weights += mean
    weights -= weights.max(axis=-1, keepdims=True)
    np.exp(weights, out=weights)
    return np.einsum("dlt,dlt->dl", weights, weights) / weights.sum(axis=-1) ** 2
