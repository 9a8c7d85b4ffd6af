"""Sampled retraining: many runs of the fresh regime, at each of many shares."""

import jax
import numpy as np
from jax import Array

from jaxbias import mechanisms
from jaxbias.bench.workload import Workload, in_batches, on_every_core, statistically

RUNS = 256
SHARES = 33
ROUNDS = 10
ITEMS = 100
EVENTS = 1_000
CACHE_RUNS = 1


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    runs = max(round(RUNS * scale), 32)
    zipf = 1 / np.arange(1, ITEMS + 1)
    organic, shares = zipf / zipf.sum(), np.linspace(0, 1, SHARES)
    return Workload(
        description=f"{runs:,} runs at each of {SHARES} shares: "
        f"{ROUNDS} rounds of {EVENTS:,} events over {ITEMS} items",
        size=runs,
        function=simulate,
        arguments=(
            given := (
                jax.random.split(jax.random.key(seed), runs),
                organic.astype(dtype),
                shares.astype(dtype),
            )
        ),
        job=on_every_core(simulate, *given, draws=True),
        baselines={
            "vectorised NumPy": lambda: numpy_simulate(np.random.default_rng(seed), runs, organic, shares)
        },
        compare=statistically,
    )


def simulate(keys: Array, organic: Array, shares: Array) -> Array:
    """The final concentration of each run at each share."""

    def final(key: Array, share: Array) -> Array:
        return mechanisms.hhi(
            mechanisms.retrain_fresh(key, organic, events=EVENTS, share=share, rounds=ROUNDS)[-1]
        )

    return in_batches(lambda key: jax.vmap(final, in_axes=(None, 0))(key, shares), keys, CACHE_RUNS)


def numpy_simulate(
    generator: np.random.Generator, runs: int, organic: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    models = np.broadcast_to(organic, (runs, len(shares), ITEMS))
    organic_part = (1 - shares[:, None]) * organic
    for _ in range(ROUNDS):
        models = generator.multinomial(EVENTS, organic_part + shares[:, None] * models) / EVENTS
    return np.einsum("rsi,rsi->rs", models, models)
