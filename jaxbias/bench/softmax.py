"""The softmax sweep: the recent mass and its derivative in α, at many values of α."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias import mechanisms
from jaxbias.bench.workload import Workload, in_batches, numerically, on_every_core
from jaxbias.engine.evaluation.compiled import CACHE_BATCH

POINTS = 2**18
TOKENS = 64
RECENT = 8
CACHE_BLOCK = 2048


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    alphas = np.linspace(0, 4, round(POINTS * scale), dtype=dtype)
    scores = np.random.default_rng(seed).normal(size=TOKENS).astype(dtype)
    bias = -np.arange(TOKENS, dtype=dtype) / 8
    return Workload(
        description=f"Recent mass and its derivative at {len(alphas):,} values of α, over {TOKENS} tokens",
        size=len(alphas),
        function=sweep,
        arguments=(given := (alphas, scores, bias)),
        job=on_every_core(sweep, *given),
        baselines={
            "vectorised NumPy": lambda: numpy_sweep(alphas, scores, bias),
            "hand-tuned NumPy": lambda: tuned_numpy_sweep(alphas, scores, bias),
        },
        compare=numerically,
    )


def sweep(alphas: Array, scores: Array, bias: Array) -> tuple[Array, Array]:
    def mass(alpha: Array) -> Array:
        return mechanisms.recent_mass(mechanisms.history_weights(scores, bias, alpha), RECENT)

    return in_batches(lambda alpha: jax.jvp(mass, (alpha,), (jnp.ones_like(alpha),)), alphas, CACHE_BATCH)


def numpy_sweep(alphas: np.ndarray, scores: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The whole grid at once, in place, with the derivative worked out by hand."""
    weights = np.multiply.outer(alphas, bias)
    weights += scores
    weights -= weights.max(axis=1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=1, keepdims=True)
    mass = weights[:, :RECENT].sum(axis=1)
    return mass, weights[:, :RECENT] @ bias[:RECENT] - mass * (weights @ bias)


def tuned_numpy_sweep(
    alphas: np.ndarray, scores: np.ndarray, bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Blocks that fit the cache, with all four sums folded into one matrix product."""
    is_recent = np.arange(TOKENS) < RECENT
    summing = np.array([np.ones(TOKENS), is_recent, bias, bias * is_recent], dtype=alphas.dtype)
    sums = np.empty((4, len(alphas)), dtype=alphas.dtype)
    for start in range(0, len(alphas), CACHE_BLOCK):
        logits = np.multiply.outer(bias, alphas[start : start + CACHE_BLOCK])
        logits += scores[:, None]
        logits -= logits.max(axis=0)
        sums[:, start : start + CACHE_BLOCK] = summing @ np.exp(logits, out=logits)
    total, recent, biased, recent_biased = sums
    return recent / total, (recent_biased - recent / total * biased) / total
