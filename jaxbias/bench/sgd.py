"""SGD dynamics: many runs of sampled training of the keys, at each of many learning rates."""

import jax
import numpy as np
from jax import Array

from jaxbias import mechanisms
from jaxbias.bench.workload import Workload, in_batches, on_every_core, statistically

RUNS = 512
RATES = 16
STEPS = 200
NOISE = 0.5
FREQUENCIES = np.array([0.5, 0.3, 0.15, 0.05])
CACHE_RUNS = 512


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    runs, rates = max(round(RUNS * scale), 32), np.geomspace(0.002, 0.2, RATES, dtype=dtype)
    frequencies, embeddings = FREQUENCIES.astype(dtype), np.eye(len(FREQUENCIES), dtype=dtype)
    return Workload(
        description=f"{runs:,} runs at each of {RATES} learning rates: {STEPS} steps on {len(frequencies)} keys",
        size=runs,
        function=simulate,
        arguments=(given := (jax.random.split(jax.random.key(seed), runs), rates, frequencies, embeddings)),
        job=on_every_core(simulate, *given, draws=True),
        baselines={
            "vectorised NumPy": lambda: numpy_simulate(np.random.default_rng(seed), runs, rates, embeddings)
        },
        compare=statistically,
    )


def simulate(keys: Array, rates: Array, frequencies: Array, embeddings: Array) -> Array:
    """The log amplification of the first token over the third, for each run and rate."""

    def final(key: Array, rate: Array) -> Array:
        trained = mechanisms.train_keys(
            key, frequencies, embeddings, noise=NOISE, learning_rate=rate, steps=STEPS
        )
        return mechanisms.log_amplification(trained, embeddings[0] + embeddings[2], frequencies, 0, 2)

    return in_batches(lambda key: jax.vmap(final, in_axes=(None, 0))(key, rates), keys, CACHE_RUNS)


def numpy_simulate(
    generator: np.random.Generator, runs: int, rates: np.ndarray, embeddings: np.ndarray
) -> np.ndarray:
    """The gradient is worked out by hand, and the rates share their draws, as ours do."""
    tokens, width = embeddings.shape
    keys, prior = (
        np.zeros((runs, len(rates), tokens, width), rates.dtype),
        np.log(FREQUENCIES, dtype=rates.dtype),
    )
    for _ in range(STEPS):
        drawn = generator.choice(tokens, runs, p=FREQUENCIES)
        queries = (
            embeddings[drawn] + NOISE * generator.standard_normal((runs, width), rates.dtype)
        ) / width**0.5
        mass = np.einsum("rltw,rw->rlt", keys, queries) + prior
        mass = np.exp(mass - mass.max(axis=-1, keepdims=True))
        mass /= mass.sum(axis=-1, keepdims=True)
        mass[np.arange(runs), :, drawn] -= 1
        keys -= (rates[:, None] * mass)[..., None] * queries[:, None, None, :]
    return (keys[:, :, 0] - keys[:, :, 2]) @ (embeddings[0] + embeddings[2]) / width**0.5
